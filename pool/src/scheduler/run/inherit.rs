//! Giving the rest of a call another task context, which the work that it publishes inherits.
//!
//! All open work in a slot has one ancestry, and so one context. A thread that changes its own
//! therefore goes on in a further slot.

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
        // SAFETY: both guards are dropped with this one, the first before its slot.
        let (_current, _installed) =
            unsafe { (slot.as_ref().map(|slot| slot.local().make_current()), context.install()) };
        Self { _current, _slot: slot, _installed }
    }
}

/// Has the work that this thread publishes run in its current span, until it is dropped.
///
/// It is a guard, so that generic code has one path whether or not anything is traced.
pub(crate) struct CallersSpan(Option<(Within, *mut Carried)>);

struct Carried {
    traced: Traced,
    context: TaskContext<'static>,
}

impl CallersSpan {
    /// # Safety
    ///
    /// The calling function must drop the result, after every later guard of the scheduler's and
    /// before any earlier one.
    #[inline]
    pub(crate) unsafe fn carry() -> Option<Box<Self>> {
        // SAFETY: passed on to the caller.
        if trace::is_on() { unsafe { Self::carry_if_new() } } else { None }
    }

    /// # Safety
    ///
    /// As for `carry`.
    #[cold]
    #[inline(never)]
    unsafe fn carry_if_new() -> Option<Box<Self>> {
        // SAFETY: the outer context outlives the function that drops this one.
        let outer: TaskContext<'static> = unsafe { ContextRef::current().get() };
        let traced = Traced::current_unless(outer.traced)?;
        let carried = Box::into_raw(Box::new(Carried { traced, context: outer }));
        // SAFETY: the box stays where it is until `drop`, which ends the `Within` first.
        let within = unsafe {
            (*carried).context.traced = Some(&(*carried).traced);
            Within::new(&(*carried).context)
        };
        Some(Box::new(Self(Some((within, carried)))))
    }
}

impl Drop for CallersSpan {
    #[inline(never)]
    fn drop(&mut self) {
        if let Some((within, carried)) = self.0.take() {
            drop(within);
            // SAFETY: it came from `into_raw`, and all work that had the context has ended.
            discard(unsafe { Box::from_raw(carried) });
        }
    }
}
