//! Running a closure once on each of a pool's threads.

use std::sync::Arc;

use tussah_sync::Lock;

use super::current::BroadcastContext;
use super::scope::{Scope, scope_in};
use crate::scheduler::rayon::broadcast;
use crate::scheduler::{Order, Registry, Restriction, TaskBody, with_registry};

/// Calls `op` on each worker of the current pool, and returns the results by
/// [index](crate::current_thread_index).
///
/// A worker makes its call when it is idle, yields or waits, and takes broadcasts in order. That is
/// a way out of isolation, so `op` must not take a lock that is held across a parallel call. From
/// the first broadcast on, calls from outside the pool run on the workers only, and so find what
/// `op` has left in their thread-locals. A caller that is at work already, as in `install`, makes
/// the call of a busy worker itself.
///
/// # Panics
///
/// If any call does, once all have ended.
///
/// ```
/// let indices = tussah::broadcast(|context| context.index());
/// assert!(indices.into_iter().eq(0..tussah::current_num_threads()));
/// ```
pub fn broadcast<OP, R>(op: OP) -> Vec<R>
where
    OP: Fn(BroadcastContext<'_>) -> R + Sync,
    R: Send,
{
    with_registry(|registry| broadcast_in(registry.restrict(Restriction::ToWorkers), op))
}

/// As [`broadcast`], but it returns at once. Panics are treated as those of
/// [`spawn`](crate::spawn).
///
/// ```
/// tussah::spawn_broadcast(|context| println!("thread {}", context.index()));
/// ```
pub fn spawn_broadcast<OP>(op: OP)
where
    OP: Fn(BroadcastContext<'_>) + Send + Sync + 'static,
{
    with_registry(|registry| spawn_broadcast_in(registry.restrict(Restriction::ToWorkers), op));
}

pub(crate) fn broadcast_in<R: Send>(
    registry: &Registry,
    op: impl Fn(BroadcastContext<'_>) -> R + Sync,
) -> Vec<R> {
    let results: Vec<_> = (0..registry.indices().len()).map(|_| Lock::new(None)).collect();
    let each = |_: &Scope<'_>, context: BroadcastContext<'_>| {
        let cell = &results[context.index()];
        let result = op(context);
        *cell.lock() = Some(result);
    };
    scope_in(registry, Order::Lifo, true, |scope| scope.spawn_broadcast(each));
    results.into_iter().filter_map(Lock::into_inner).collect()
}

pub(crate) fn spawn_broadcast_in(
    registry: &Registry,
    op: impl Fn(BroadcastContext<'_>) + Send + Sync + 'static,
) {
    let op = Arc::new(op);
    broadcast::spawn(registry, || {
        let op = Arc::clone(&op);
        Box::new(move |_: &dyn Fn()| op(BroadcastContext::here())) as TaskBody
    });
}
