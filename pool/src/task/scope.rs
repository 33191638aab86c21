//! Tasks that may borrow from the stack, because their scope waits for them.

use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::{fmt, ptr};

use super::current::BroadcastContext;
use super::scope_core::ScopeCore;
use crate::context::{Cancelled, trace};
use crate::scheduler::Order;
use crate::scheduler::{
    CallersSpan, Entry, Registry, Task, discard, spare_for_scope, with_registry, with_slot,
};

/// Spawns tasks that may borrow anything that outlives `'scope`. See [`scope`].
///
/// ```
/// fn visit<'scope>(scope: &tussah::Scope<'scope>, cells: &'scope mut [u32]) {
///     if let Some((first, rest)) = cells.split_first_mut() {
///         scope.spawn(|scope| visit(scope, rest));
///         *first += 1;
///     }
/// }
///
/// let mut cells = [0; 4];
/// tussah::scope(|scope| visit(scope, &mut cells));
/// assert_eq!(cells, [1; 4]);
/// ```
pub struct Scope<'scope> {
    /// Alive for as long as this value, which user code only ever borrows.
    core: *const ScopeCore<'static>,
    /// Invariant: a shorter `'scope` would let a task borrow from the body's own frame.
    invariant: PhantomData<fn(&'scope ()) -> &'scope ()>,
}

// SAFETY: it stands for a shared reference to a `ScopeCore`, which is `Sync` as a `RegionWork`.
unsafe impl Send for Scope<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Scope<'_> {}

impl<'scope> Scope<'scope> {
    fn at(core: *const ()) -> Self {
        Self { core: core.cast(), invariant: PhantomData }
    }

    #[inline]
    fn unless_skipped(&self, task: impl FnOnce(&Self)) {
        if !self.core.is_null() {
            task(self);
        }
    }

    /// Queues `body` to run before the scope ends. It gets the scope, to spawn more.
    ///
    /// Tasks run in no promised order. A task descends from its scope, so it has the scope's
    /// [priority](crate::background) and [tokens](crate::CancelToken), wherever it is spawned.
    ///
    /// ```
    /// let (mut left, mut right) = (0, 0);
    /// tussah::scope(|scope| {
    ///     scope.spawn(|_| left = 1);
    ///     scope.spawn(|_| right = 2);
    /// });
    /// assert_eq!(left + right, 3);
    /// ```
    #[inline]
    pub fn spawn<BODY>(&self, body: BODY)
    where
        BODY: FnOnce(&Scope<'scope>) + Send + 'scope,
    {
        let task = Task::new(move |core| Scope::at(core).unless_skipped(body));
        // SAFETY: the core outlives `self`. The task borrows for `'scope`, which is a parameter of
        // the call that waits for it, and so outlives that call.
        unsafe { (*self.core).spawn(task) };
    }

    /// Has each of the pool's workers call `body` before the scope ends, as
    /// [`broadcast`](crate::broadcast) does.
    ///
    /// ```
    /// tussah::scope(|scope| scope.spawn_broadcast(|_, at| println!("{}", at.index())));
    /// ```
    pub fn spawn_broadcast<BODY>(&self, body: BODY)
    where
        BODY: Fn(&Scope<'scope>, BroadcastContext<'_>) + Send + Sync + 'scope,
    {
        let body = Arc::new(body);
        let make = || {
            let body = Arc::clone(&body);
            Task::new(move |core| {
                Scope::at(core).unless_skipped(|scope| body(scope, BroadcastContext::here()))
            })
        };
        // SAFETY: as in `spawn`.
        unsafe { (*self.core).broadcast(&make) };
    }
}

impl fmt::Debug for Scope<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}

/// Calls `op` with a [`Scope`], and returns its result once every task spawned there has ended.
///
/// `op` runs on this thread, unless the pool has its callers
/// [hand over](crate::ThreadPoolBuilder::caller_works). It may block on its own tasks, which the
/// workers run meanwhile. Afterwards its thread runs the scope's tasks too, its own newest first,
/// and no others.
///
/// # Panics
///
/// Every task always runs. If `op` or any task panics, the first panic is resumed at the end.
///
/// ```
/// let mut squares = [0; 8];
/// tussah::scope(|scope| {
///     for (index, square) in squares.iter_mut().enumerate() {
///         scope.spawn(move |_| *square = index * index);
///     }
/// });
/// assert_eq!(squares[7], 49);
/// ```
pub fn scope<'scope, OP, R>(op: OP) -> R
where
    OP: FnOnce(&Scope<'scope>) -> R + Send,
    R: Send,
{
    with_slot(|slot| scope_in(slot.registry(), Order::Lifo, false, op))
}

/// As [`scope`], but once a [token](crate::CancelToken) that is over this call is cancelled, tasks
/// that have not begun are dropped instead of run.
///
/// # Errors
///
/// If a task was dropped for that reason.
///
/// ```
/// let token = tussah::CancelToken::new();
/// let outcome = token.run(|| {
///     tussah::cancellable_scope(|scope| {
///         token.cancel();
///         scope.spawn(|_| unreachable!());
///     })
/// });
/// assert_eq!(outcome, Err(tussah::Cancelled));
/// ```
pub fn cancellable_scope<'scope, OP, R>(op: OP) -> Result<R, Cancelled>
where
    OP: FnOnce(&Scope<'scope>) -> R + Send,
    R: Send,
{
    let skipped = AtomicBool::new(false);
    let result = scope(|scope| {
        // SAFETY: the core outlives `scope`, and the flag outlives the call that has the core.
        unsafe { (*scope.core).make_cancellable(&skipped) };
        op(scope)
    });
    if skipped.into_inner() { Err(Cancelled) } else { Ok(result) }
}

/// As [`scope`], but `op` need not be `Send`: it runs on this thread even if the pool has its
/// callers [hand over](crate::ThreadPoolBuilder::caller_works).
///
/// ```
/// let local = std::rc::Rc::new(20);
/// let mut doubled = 0;
/// tussah::in_place_scope(|scope| {
///     let (value, doubled) = (*local, &mut doubled);
///     scope.spawn(move |_| *doubled = 2 * value);
/// });
/// assert_eq!(doubled, 40);
/// ```
pub fn in_place_scope<'scope, OP, R>(op: OP) -> R
where
    OP: FnOnce(&Scope<'scope>) -> R,
{
    with_registry(|registry| scope_in(registry, Order::Lifo, false, op))
}

/// Runs `op` here, with a scope whose tasks go to `registry`.
#[inline]
pub(crate) fn scope_in<'scope, R>(
    registry: &Registry,
    order: Order,
    is_rayons: bool,
    op: impl FnOnce(&Scope<'scope>) -> R,
) -> R {
    // Boxed, since a recursion has this frame at each level.
    let mut span = trace::is_on().then(Box::<CallersSpan>::default);
    if let Some(span) = &mut span {
        // SAFETY: it is a local of this call.
        unsafe { span.carry() };
    }
    let mut result = None;
    if !is_rayons {
        spare_for_scope(registry);
    }
    let panic = ScopeCore::run(&Entry::new(registry, is_rayons), order, is_rayons, |core| {
        result = Some(op(&Scope::at(ptr::from_ref(core).cast())));
    });
    if let Some(payload) = panic {
        discard(result);
        std::panic::resume_unwind(payload);
    }
    result.expect("the body returned, since it did not panic")
}
