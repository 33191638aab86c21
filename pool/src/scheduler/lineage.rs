//! Which calls a piece of work descends from: the basis of isolation.
//!
//! A call costs nothing here until another thread takes part of it. That thread then puts a
//! [`Frame`] on its own stack, naming the call and the frame in which the call was made. So the
//! frames above some work name exactly the calls whose owners may be waiting for it.
//!
//! A frame outlives all work below it, because calls do not return before their descendants end.
//! Hence whoever runs some work, or keeps it from ending, may walk its frames.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use super::latch::{CallId, Sleeper};
use super::slot::Slot;

/// Says that this thread is running part of another thread's call.
pub(super) struct Frame {
    pub(super) call: CallId,
    /// Where the call's owner sleeps. It is in a slot that the owner holds, perhaps in another pool.
    pub(super) owner: *const Sleeper,
    pub(super) parent: *const Frame,
}

/// Where a slot's work comes from.
#[derive(Clone, Copy)]
pub(super) struct Lineage {
    /// The innermost frame, or null.
    pub(super) frame: *const Frame,
    /// The slot, in this pool, of the thread that made the outermost call into this pool.
    pub(super) root: *const Slot,
    /// The address of the outermost slot in any pool. Work of another origin is surely unrelated.
    pub(super) origin: usize,
}

impl Lineage {
    /// The lineage of a call that descends from nothing.
    pub(super) fn rooted_at(slot: &Slot) -> Self {
        Self { frame: ptr::null(), root: slot, origin: ptr::from_ref(slot).addr() }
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
/// All accesses are `Relaxed`: publishing a fork or an invitation releases them. A thread that has
/// pinned such work reads the true lineage. Any other may read a mixture of several, and may use
/// it only as a hint.
#[derive(Default)]
pub(super) struct SharedLineage {
    frame: AtomicPtr<Frame>,
    root: AtomicPtr<Slot>,
    origin: AtomicUsize,
}

impl SharedLineage {
    #[inline]
    pub(super) fn get(&self) -> Lineage {
        Lineage {
            frame: self.frame.load(Relaxed),
            root: self.root.load(Relaxed),
            origin: self.origin.load(Relaxed),
        }
    }

    #[inline]
    pub(super) fn set(&self, lineage: Lineage) {
        let old = self.get();
        // A caller's next call mostly has the same lineage, and searchers have this line cached.
        if old.frame != lineage.frame || old.root != lineage.root || old.origin != lineage.origin {
            self.frame.store(lineage.frame.cast_mut(), Relaxed);
            self.root.store(lineage.root.cast_mut(), Relaxed);
            self.origin.store(lineage.origin, Relaxed);
        }
    }
}
