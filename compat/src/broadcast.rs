//! Running a closure once on each of a pool's threads.

use tussah::BroadcastContext;

use crate::current::with_pool;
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
    with_pool(|pool| pool.broadcast(op))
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
    with_pool(|pool| pool.spawn_broadcast(move |context| unobserved(|| op(context))));
}
