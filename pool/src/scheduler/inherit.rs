//! Giving the rest of a call another ambient, which the work that it publishes inherits.
//!
//! All open work in a slot has one lineage, and so one ambient. A thread that changes its own
//! therefore goes on in a further slot.

use super::context::{self, Guest};
use super::unwind::discard;
use crate::ambient::trace::{self, Traced};
use crate::ambient::{Ambient, AmbientRef, Installed};

/// Calls `body` with `ambient`.
pub(crate) fn with_ambient<R>(ambient: Ambient<'_>, body: impl FnOnce() -> R) -> R {
    // SAFETY: the guard is a local of this call, and is dropped before the ambient.
    let _within = unsafe { Within::new(&ambient) };
    body()
}

struct Within {
    /// They are dropped in this order.
    _current: Option<context::Working>,
    _guest: Option<Guest<'static>>,
    _installed: Installed,
}

impl Within {
    /// # Safety
    ///
    /// As for `AmbientRef::install`.
    unsafe fn new(ambient: &Ambient<'_>) -> Self {
        let ambient = AmbientRef::to(ambient);
        // SAFETY: the slot, and so its pool, outlives the calling function.
        let guest = unsafe { context::current_slot() }.map(|outer| {
            let guest = Guest::in_new_slot(outer.registry());
            guest.slot().lineage.set(outer.lineage.get().with(ambient));
            guest
        });
        // SAFETY: both guards are dropped with this one, the first before its guest.
        let (_current, _installed) =
            unsafe { (guest.as_ref().map(|guest| guest.begin_work()), ambient.install()) };
        Self { _current, _guest: guest, _installed }
    }
}

/// Has the work that this thread publishes run in its current span, until it is dropped.
///
/// It is a guard, so that generic code has one path whether or not anything is traced.
pub(crate) struct CallersSpan(Option<(Within, *mut Carried)>);

struct Carried {
    traced: Traced,
    ambient: Ambient<'static>,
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
        // SAFETY: the outer ambient outlives the function that drops this one.
        let outer: Ambient<'static> = unsafe { AmbientRef::current().get() };
        let traced = Traced::current_unless(outer.traced)?;
        let carried = Box::into_raw(Box::new(Carried { traced, ambient: outer }));
        // SAFETY: the box stays where it is until `drop`, which ends the `Within` first.
        let within = unsafe {
            (*carried).ambient.traced = Some(&(*carried).traced);
            Within::new(&(*carried).ambient)
        };
        Some(Box::new(Self(Some((within, carried)))))
    }
}

impl Drop for CallersSpan {
    #[inline(never)]
    fn drop(&mut self) {
        if let Some((within, carried)) = self.0.take() {
            drop(within);
            // SAFETY: it came from `into_raw`, and all work that had the ambient has ended.
            discard(unsafe { Box::from_raw(carried) });
        }
    }
}
