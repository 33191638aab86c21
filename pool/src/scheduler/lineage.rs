//! Which calls a piece of work descends from: the basis of isolation.
//!
//! A call costs nothing here until another thread takes part of it. That thread then puts a
//! [`Frame`] on its own stack, naming the call and the frame in which the call was made. So the
//! frames above some work name exactly the calls whose owners may be waiting for it.
//!
//! A frame outlives all work below it, because calls do not return before their descendants end.
//! Hence whoever runs some work, or keeps it from ending, may walk its frames.

use std::ptr;

use super::latch::{CallId, Sleeper};
use super::places::{Lender, Places, Room};
use super::registry::Registry;
use crate::ambient::AmbientRef;
use crate::shim::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::shim::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

/// Says that this thread is running part of another thread's call.
pub(super) struct Frame {
    pub(super) call: CallId,
    /// Where the call's owner sleeps. It is in a slot that the owner holds, perhaps in another
    /// pool.
    pub(super) owner: *const Sleeper,
    pub(super) parent: *const Frame,
}

/// Where a slot's work comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Lineage {
    /// The innermost frame, or null.
    pub(super) frame: *const Frame,
    /// The places of the call by which the work last entered this pool. Null only in a slot that
    /// was never used.
    places: *const Places,
    /// The enclosing scope in this pool that may be lending its place, or null.
    lender: *const Lender,
    /// The address of the outermost call's places in any pool. Work of another origin is unrelated.
    pub(super) origin: usize,
    /// Like a frame, it outlives the work.
    pub(super) ambient: AmbientRef,
    /// Whether the work is, or descends in this pool from, `open` work.
    pub(super) is_open: bool,
}

impl Lineage {
    /// The lineage of a call that enters a pool, where it has `places`, from `outer` or from
    /// nothing.
    #[inline]
    pub(super) fn entering(places: &Places, outer: Option<Self>, ambient: AmbientRef) -> Self {
        let own = (ptr::null(), ptr::from_ref(places).addr());
        let (frame, origin) = outer.map_or(own, |outer| (outer.frame, outer.origin));
        Self { frame, places, lender: ptr::null(), origin, ambient, is_open: false }
    }

    pub(super) fn with(self, ambient: AmbientRef) -> Self {
        Self { ambient, ..self }
    }

    pub(super) fn opened(self, is_open: bool) -> Self {
        Self { is_open, ..self }
    }

    pub(super) fn is_in(self, places: &Places) -> bool {
        ptr::eq(self.places, places)
    }

    /// The lineage of work that is run in `frame`.
    pub(super) fn within(self, frame: &Frame) -> Self {
        Self { frame, ..self }
    }

    /// The lineage of the tasks of a scope that was opened here. Of two scopes that both lend, the
    /// outer is kept, since its body is likely to run for longer.
    ///
    /// # Safety
    ///
    /// As for `room`.
    pub(super) unsafe fn under(self, lender: &Lender) -> Self {
        // SAFETY: passed on to the caller.
        let outer_lends = || unsafe { self.lender.as_ref() }.is_some_and(Lender::lends);
        if lender.lends() && !outer_lends() { Self { lender, ..self } } else { self }
    }

    /// How many workers may join the work.
    ///
    /// # Safety
    ///
    /// The lineage must have been read from a slot that has been used, in `registry`.
    pub(super) unsafe fn room(self, registry: &Registry) -> Room<'_> {
        let size = &registry.size;
        // SAFETY: both point into slots of that same pool, which live as long as it does, and the
        // Acquires in `SharedLineage::get` have seen those slots made.
        unsafe { Room { places: &*self.places, lender: self.lender.as_ref(), size } }
    }

    /// Whether the work descends from `call`.
    ///
    /// # Safety
    ///
    /// Work of this lineage must stay unfinished during the call.
    pub(super) unsafe fn descends_from(self, call: CallId) -> bool {
        // SAFETY: passed on to the caller.
        unsafe { self.frames() }.any(|frame| frame.call == call)
    }

    /// Wakes every thread that sleeps on a call that the work descends from.
    ///
    /// # Safety
    ///
    /// Work of this lineage must stay unfinished during the call.
    pub(super) unsafe fn wake_ancestors(self) {
        // SAFETY: passed on to the caller.
        for frame in unsafe { self.frames() } {
            // SAFETY: the frame's call is in progress, so its owner keeps that slot's pool alive.
            unsafe { &*frame.owner }.wake(frame.call);
        }
    }

    /// # Safety
    ///
    /// Work of this lineage must stay unfinished for `'a`.
    unsafe fn frames<'a>(self) -> impl Iterator<Item = &'a Frame> {
        // SAFETY: each frame outlives the work below it, and is never written after it is made.
        let follow = |frame: *const Frame| unsafe { frame.as_ref() };
        std::iter::successors(follow(self.frame), move |frame| follow(frame.parent))
    }
}

/// A slot's lineage. Its owner changes it only while the slot has no open work.
///
/// Publishing a fork or an invitation releases it, so a thread that has pinned such work reads the
/// true lineage. Any other may read a mixture of several. It may then use the parts that point into
/// the pool as hints, and must not follow `frame` or `ambient`.
#[derive(Default)]
pub(super) struct SharedLineage {
    frame: AtomicPtr<Frame>,
    places: AtomicPtr<Places>,
    lender: AtomicPtr<Lender>,
    origin: AtomicUsize,
    ambient: AtomicPtr<()>,
    is_open: AtomicBool,
}

impl SharedLineage {
    #[inline]
    pub(super) fn is_open(&self) -> bool {
        self.is_open.load(Relaxed)
    }

    #[inline]
    pub(super) fn get(&self) -> Lineage {
        Lineage {
            frame: self.frame.load(Relaxed),
            // Acquire: pairs with the Releases in `set`. A hint may point into a slot that is newer
            // than the work that led this thread here.
            places: self.places.load(Acquire),
            lender: self.lender.load(Acquire),
            origin: self.origin.load(Relaxed),
            ambient: AmbientRef(self.ambient.load(Relaxed)),
            is_open: self.is_open(),
        }
    }

    #[inline]
    pub(super) fn set(&self, lineage: Lineage) {
        // An outside caller's next call has the same lineage, and searchers have this line cached.
        // A frame or an ambient is always stored: one at the old address is still another object.
        if !lineage.frame.is_null() || lineage.ambient != AmbientRef::NONE || lineage != self.get()
        {
            self.frame.store(lineage.frame.cast_mut(), Relaxed);
            // A new slot gets its first lineage back after a visit. A searcher that saw the visit's
            // work may be about to follow this hint, so it never turns null again.
            if !lineage.places.is_null() {
                // Release: pairs with the Acquire in `get`.
                self.places.store(lineage.places.cast_mut(), Release);
            }
            // Release: pairs with the Acquire in `get`.
            self.lender.store(lineage.lender.cast_mut(), Release);
            self.origin.store(lineage.origin, Relaxed);
            self.ambient.store(lineage.ambient.0.cast_mut(), Relaxed);
            self.is_open.store(lineage.is_open, Relaxed);
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::scheduler::places::Head;

    #[test]
    fn a_slot_that_has_been_used_always_points_to_places() {
        let (shared, places) = (SharedLineage::default(), Places::new(Head::Caller));
        let unused = shared.get();
        shared.set(Lineage::entering(&places, None, AmbientRef::NONE));
        shared.set(unused);
        assert!(!shared.get().places.is_null());
    }
}
