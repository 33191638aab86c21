//! Joins, scopes and detached tasks, on the scheduler.

mod join;
mod scope;
mod scope_core;

pub use join::join;
pub(crate) use scope::scope_in;
pub use scope::{Scope, in_place_scope, scope};

use crate::scheduler::with_registry;

/// Queues `func` in the current pool and returns at once.
///
/// The task is detached: no call waits for it, and no waiting thread runs it. Workers take detached
/// tasks oldest first. If it panics, the payload goes to the pool's
/// [`panic_handler`](crate::ThreadPoolBuilder::panic_handler).
///
/// ```
/// let (sender, receiver) = std::sync::mpsc::channel();
/// tussah::spawn(move || sender.send(6 * 7).unwrap());
/// assert_eq!(receiver.recv(), Ok(42));
/// ```
pub fn spawn<F>(func: F)
where
    F: FnOnce() + Send + 'static,
{
    with_registry(|registry| registry.spawn(Box::new(func)));
}
