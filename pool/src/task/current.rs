//! What a thread can ask of the pool whose work it is doing: its index, and other work to run.

use std::marker::PhantomData;

use crate::scheduler::rayon::{index, yielding};
use crate::scheduler::{Local, Registry, Restriction, with_registry};

#[inline]
fn if_in_a_pool<R>(body: impl FnOnce(&Registry) -> Option<R>) -> Option<R> {
    // SAFETY: the reference stays within this call.
    body(unsafe { Local::current() }?.registry())
}

/// A number that no other thread has while this one runs the pool's work, or `None` outside that.
///
/// It is below the size that the pool had at the first such request. There are only that many, so
/// from then on the pool runs as rayon's does: calls from outside hand over to the workers, each of
/// which has its own number, and a scope's body counts as one of those.
/// [`Scratch`](crate::sync::Scratch) gives each thread a value without that cost.
///
/// A caller that is at work already borrows a number. If more threads are than the pool's size, the
/// last to ask waits for one. So until that caller's call has ended, do not ask under a lock that
/// the others take, or build the pool with
/// [`caller_works(false)`](crate::ThreadPoolBuilder::caller_works).
///
/// ```
/// use tussah::prelude::*;
///
/// assert_eq!(tussah::current_thread_index(), None);
/// let index = |_| tussah::current_thread_index().unwrap();
/// assert!((0..100).into_par_iter().map(index).all(|index| index < tussah::current_num_threads()));
/// ```
#[inline]
pub fn current_thread_index() -> Option<usize> {
    if_in_a_pool(|registry| index::current(registry.restrict(Restriction::ToSize)))
}

/// What came of a yield.
///
/// ```
/// assert_eq!(tussah::scope(|_| tussah::yield_local()), Some(tussah::Yield::Idle));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Yield {
    /// There was work. A piece of it was run, unless the thread is deep in [yields](yield_now).
    Executed,
    /// There was none.
    Idle,
}

pub(crate) fn yield_in(registry: &Registry, is_local: bool) -> Option<Yield> {
    let has_run = yielding::yield_now(registry, is_local)?;
    Some(if has_run { Yield::Executed } else { Yield::Idle })
}

/// Runs one task, fork or call that is queued in the current pool, on this thread. It is `None`
/// outside any pool.
///
/// This is a way out of isolation: that work may be anyone's, and may want a lock that this thread
/// holds.
///
/// It runs on this thread's stack. So a task that is on top of `32 * k` yields has to yield `k³`
/// times before it gets anything but the tasks that it has spawned.
///
/// ```
/// assert_eq!(tussah::yield_now(), None);
/// ```
pub fn yield_now() -> Option<Yield> {
    if_in_a_pool(|registry| yield_in(registry, false))
}

/// As [`yield_now`], but only for this thread's own forks and tasks, or a broadcast.
///
/// ```
/// let (sender, receiver) = std::sync::mpsc::channel();
/// tussah::scope(move |scope| {
///     scope.spawn(move |_| sender.send(()).unwrap());
///     while receiver.try_recv().is_err() {
///         tussah::yield_local();
///     }
/// });
/// ```
pub fn yield_local() -> Option<Yield> {
    if_in_a_pool(|registry| yield_in(registry, true))
}

/// What a broadcast tells each of its calls.
///
/// ```
/// fn is_last(context: tussah::BroadcastContext<'_>) -> bool {
///     context.index() + 1 == context.num_threads()
/// }
/// assert_eq!(tussah::broadcast(is_last).last(), Some(&true));
/// ```
#[derive(Debug)]
pub struct BroadcastContext<'a> {
    index: usize,
    num_threads: usize,
    stays_here: PhantomData<&'a mut dyn Fn()>,
}

impl BroadcastContext<'_> {
    pub(super) fn here() -> Self {
        with_registry(|registry| Self {
            index: index::current(registry).expect("a broadcast has an index"),
            num_threads: registry.indices().len(),
            stays_here: PhantomData,
        })
    }

    /// The index of the thread that this call is on.
    ///
    /// ```
    /// assert_eq!(tussah::broadcast(|context| context.index())[0], 0);
    /// ```
    #[inline]
    pub fn index(&self) -> usize {
        self.index
    }

    /// The number of calls that the broadcast makes.
    ///
    /// ```
    /// let counts = tussah::broadcast(|context| context.num_threads());
    /// assert_eq!(counts[0], counts.len());
    /// ```
    #[inline]
    pub fn num_threads(&self) -> usize {
        self.num_threads
    }
}
