//! Giving the rest of a call another task context, which the work that it publishes inherits.
//!
//! All open work in a slot has one context. A thread that changes its own therefore goes on in a
//! further slot.

use std::ptr;

use crate::context::trace::{self, Traced};
use crate::context::{ContextRef, Installed, TaskContext};
use crate::scheduler::base::unwind::discard;
use crate::scheduler::pool::local::{Current, Local, SlotGuard};

/// Calls `body` with `context`.
pub(crate) fn with_context<R>(context: TaskContext<'_>, body: impl FnOnce() -> R) -> R {
    // SAFETY: the guard is a local of this call, and is dropped before the context.
    let _within = unsafe { Within::new(&context) };
    body()
}

/// Keeps a context installed, in a further slot if this thread is in a pool.
struct Within {
    /// They are dropped in this order.
    _current: Option<Current>,
    _slot: Option<SlotGuard<'static>>,
    _installed: Installed,
}

impl Within {
    /// # Safety
    ///
    /// As for `ContextRef::install`.
    unsafe fn new(context: &TaskContext<'_>) -> Self {
        let context = ContextRef::to(context);
        // SAFETY: the slot, and so its pool, outlives the calling function.
        let slot = unsafe { Local::current() }.map(|outer| {
            let slot = SlotGuard::take(outer.registry());
            slot.local().slot().ancestry.set(outer.slot().ancestry.get().with(context));
            slot
        });
        // SAFETY: the guard is dropped with this one, before its slot.
        let _current = slot.as_ref().map(|slot| unsafe { slot.local().make_current() });
        // SAFETY: the guard is dropped with this one.
        let _installed = unsafe { context.install() };
        Self { _current, _slot: slot, _installed }
    }
}

/// Has the work that this thread publishes run in its current span, from `carry` until it is
/// dropped.
///
/// It is a guard, so that generic code has one path whether or not anything is traced.
#[derive(Default)]
pub(crate) struct CallersSpan(Option<Carried>);

/// Each field refers to the next.
struct Carried {
    within: Option<Within>,
    context: TaskContext<'static>,
    traced: Traced,
}

impl CallersSpan {
    /// # Safety
    ///
    /// The calling function must not move or use `self` after this. It must drop it after every
    /// later guard of the scheduler's, and before any earlier one.
    #[inline]
    pub(crate) unsafe fn carry(&mut self) {
        if trace::is_on() {
            // SAFETY: passed on to the caller.
            unsafe { self.carry_if_new(Traced::current_unless) };
        }
    }

    /// As `carry`, for a call whose closures are shared among threads, and so cannot own the span's
    /// guard. It spares the subscriber two calls.
    ///
    /// # Safety
    ///
    /// As for `carry`.
    #[inline]
    pub(crate) unsafe fn borrow(&mut self) {
        // SAFETY: passed on to the caller.
        unsafe { self.carry_if_new(Traced::borrow_current_unless) };
    }

    /// # Safety
    ///
    /// As for `carry`.
    #[cold]
    #[inline(never)]
    unsafe fn carry_if_new(&mut self, current_unless: fn(Option<&Traced>) -> Option<Traced>) {
        // SAFETY: the outer context outlives the function that drops this one.
        let outer: TaskContext<'static> = unsafe { ContextRef::current().get() };
        let Some(traced) = current_unless(outer.traced) else { return };
        let Carried { within, context, traced } =
            self.0.insert(Carried { within: None, context: outer, traced });
        // SAFETY: both stay where they are until `end`, which drops the `Within` first.
        unsafe {
            context.traced = Some(&*ptr::from_ref(traced));
            *within = Some(Within::new(context));
        }
    }

    #[cold]
    #[inline(never)]
    fn end(&mut self) {
        // Nothing may refer to the `Carried` when it moves.
        if let Some(carried) = &mut self.0 {
            carried.within = None;
            carried.context.traced = None;
        }
        discard(self.0.take());
    }
}

impl Drop for CallersSpan {
    #[inline]
    fn drop(&mut self) {
        if self.0.is_some() {
            self.end();
        }
    }
}
