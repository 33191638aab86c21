//! Running a closure once on each of a pool's threads.

use std::marker::PhantomData;
use std::sync::{Mutex, PoisonError};

use tussah::unstable::{self, Order, Pool};

use crate::current::{current_num_threads, current_thread_index, with_pool};
use crate::spawn::unobserved;

/// Calls `op` on each thread of the current pool, or else the global one, and returns the results
/// by index. A thread gets to it after the jobs that it has queued itself, and takes broadcasts in
/// order.
///
/// # Panics
///
/// If any call does, once all have ended.
///
/// ```
/// let indices = rayon_core::broadcast(|context| context.index());
/// assert!(indices.into_iter().eq(0..rayon_core::current_num_threads()));
/// ```
pub fn broadcast<OP, R>(op: OP) -> Vec<R>
where
    OP: Fn(BroadcastContext<'_>) -> R + Sync,
    R: Send,
{
    with_pool(|pool| broadcast_in(pool, op))
}

/// As [`broadcast`], but it returns at once. Panics are treated as those of
/// [`spawn`](crate::spawn).
///
/// ```
/// rayon_core::spawn_broadcast(|context| println!("thread {}", context.index()));
/// ```
pub fn spawn_broadcast<OP>(op: OP)
where
    OP: Fn(BroadcastContext<'_>) + Send + Sync + 'static,
{
    with_pool(|pool| spawn_broadcast_in(pool, op));
}

pub(crate) fn broadcast_in<R: Send>(
    pool: Pool<'_>,
    op: impl Fn(BroadcastContext<'_>) -> R + Sync,
) -> Vec<R> {
    let results: Vec<_> = (0..pool.num_indices()).map(|_| Mutex::new(None)).collect();
    let each = |_: &tussah::Scope<'_>| {
        let context = BroadcastContext::here();
        let (cell, result) = (&results[context.index], op(context));
        *cell.lock().unwrap_or_else(PoisonError::into_inner) = Some(result);
    };
    pool.scope(Order::Lifo, |scope| unstable::broadcast(scope, each));
    results.into_iter().filter_map(|cell| cell.into_inner().ok().flatten()).collect()
}

pub(crate) fn spawn_broadcast_in(
    pool: Pool<'_>,
    op: impl Fn(BroadcastContext<'_>) + Send + Sync + 'static,
) {
    pool.spawn_broadcast(move || unobserved(|| op(BroadcastContext::here())));
}

/// What a broadcast tells each of its calls.
///
/// ```
/// fn is_last(context: rayon_core::BroadcastContext<'_>) -> bool {
///     context.index() + 1 == context.num_threads()
/// }
/// assert_eq!(rayon_core::broadcast(is_last).last(), Some(&true));
/// ```
#[derive(Debug)]
pub struct BroadcastContext<'a> {
    index: usize,
    num_threads: usize,
    stays_here: PhantomData<&'a mut dyn Fn()>,
}

impl BroadcastContext<'_> {
    pub(crate) fn here() -> Self {
        let index = current_thread_index().expect("a broadcast has an index");
        Self { index, num_threads: current_num_threads(), stays_here: PhantomData }
    }

    /// The index of the thread that this call is on.
    ///
    /// ```
    /// assert_eq!(rayon_core::broadcast(|context| context.index())[0], 0);
    /// ```
    #[inline]
    pub fn index(&self) -> usize {
        self.index
    }

    /// The number of calls that the broadcast makes.
    ///
    /// ```
    /// let counts = rayon_core::broadcast(|context| context.num_threads());
    /// assert_eq!(counts[0], counts.len());
    /// ```
    #[inline]
    pub fn num_threads(&self) -> usize {
        self.num_threads
    }
}
