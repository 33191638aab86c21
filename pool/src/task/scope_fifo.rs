//! Scopes whose tasks start in the order of their spawning.

use std::fmt;

use super::current::BroadcastContext;
use super::scope::{Scope, scope_in};
use crate::scheduler::Order;
use crate::scheduler::{Registry, with_registry, with_slot};

/// As a [`Scope`], but each thread's tasks start oldest first. See [`scope_fifo`].
///
/// ```
/// fn by_levels<'scope>(scope: &tussah::ScopeFifo<'scope>, depth: u32) {
///     for _child in 0..depth.min(2) {
///         scope.spawn_fifo(move |scope| by_levels(scope, depth - 1));
///     }
/// }
/// tussah::scope_fifo(|scope| by_levels(scope, 5));
/// ```
#[repr(transparent)]
pub struct ScopeFifo<'scope>(Scope<'scope>);

impl<'scope> ScopeFifo<'scope> {
    fn of<'a>(scope: &'a Scope<'scope>) -> &'a Self {
        // SAFETY: it is a transparent wrapper.
        unsafe { &*std::ptr::from_ref(scope).cast() }
    }

    /// Queues `body` behind the tasks that this thread has spawned on the scope. Threads take them
    /// from the front, one at a time.
    ///
    /// ```
    /// let mut done = false;
    /// tussah::scope_fifo(|scope| scope.spawn_fifo(|_| done = true));
    /// assert!(done);
    /// ```
    pub fn spawn_fifo<BODY>(&self, body: BODY)
    where
        BODY: FnOnce(&ScopeFifo<'scope>) + Send + 'scope,
    {
        self.0.spawn(move |scope| body(Self::of(scope)));
    }

    /// As [`Scope::spawn_broadcast`].
    ///
    /// ```
    /// tussah::scope_fifo(|scope| scope.spawn_broadcast(|_, at| println!("{}", at.index())));
    /// ```
    pub fn spawn_broadcast<BODY>(&self, body: BODY)
    where
        BODY: Fn(&ScopeFifo<'scope>, BroadcastContext<'_>) + Send + Sync + 'scope,
    {
        self.0.spawn_broadcast(move |scope, context| body(Self::of(scope), context));
    }
}

impl fmt::Debug for ScopeFifo<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScopeFifo").finish_non_exhaustive()
    }
}

/// As [`scope`](crate::scope), but each thread's tasks start oldest first, so recursion goes
/// breadth first.
///
/// ```
/// let mut halves = [0; 2];
/// tussah::scope_fifo(|scope| halves.iter_mut().for_each(|half| scope.spawn_fifo(|_| *half = 1)));
/// assert_eq!(halves, [1, 1]);
/// ```
pub fn scope_fifo<'scope, OP, R>(op: OP) -> R
where
    OP: FnOnce(&ScopeFifo<'scope>) -> R + Send,
    R: Send,
{
    with_slot(|slot| scope_fifo_in(slot.registry(), op))
}

/// As [`in_place_scope`](crate::in_place_scope), but each thread's tasks start oldest first.
///
/// ```
/// let local = std::rc::Rc::new(1);
/// tussah::in_place_scope_fifo(|scope| (0..*local).for_each(|_| scope.spawn_fifo(|_| ())));
/// ```
pub fn in_place_scope_fifo<'scope, OP, R>(op: OP) -> R
where
    OP: FnOnce(&ScopeFifo<'scope>) -> R,
{
    with_registry(|registry| scope_fifo_in(registry, op))
}

pub(crate) fn scope_fifo_in<'scope, R>(
    registry: &Registry,
    op: impl FnOnce(&ScopeFifo<'scope>) -> R,
) -> R {
    scope_in(registry, Order::Fifo, false, |scope| op(ScopeFifo::of(scope)))
}
