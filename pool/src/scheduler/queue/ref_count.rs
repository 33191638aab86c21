//! The reference count of a region: a loop, a scope or a team, whose body is on its owner's stack.
//!
//! Loading a pointer to the body and then counting oneself in there would be a use after free. So
//! the count is here, in memory that the pool owns: a thread enters first and reads the pointer
//! second, and the owner returns only once the word is zero.
//!
//! ```text
//!  63                  1     0
//! +---------------------+----------+
//! | participants        | inviting |     closed: the whole word is zero
//! +---------------------+----------+
//! ```
//!
//! Only the owner, or a thread working for a participant, may invite. So a region that its owner
//! sees closed stays closed, and needs no generation: whoever enters later enters the later call.

use super::latch::{CallId, Sleeper};
use crate::scheduler::base::races::race_point;
use crate::shim::UnsafeCell;
use crate::shim::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::shim::atomic::{AtomicUsize, fence};

const INVITING: usize = 1;
const ONE_INSIDE: usize = 2;

pub(crate) struct RefCount<T> {
    word: AtomicUsize,
    /// Written by the owner while the region is closed, and read by those inside.
    body: UnsafeCell<Option<T>>,
}

// SAFETY: the word orders every access to `body`, which is only copied out.
unsafe impl<T: Send> Sync for RefCount<T> {}

impl<T: Copy> RefCount<T> {
    pub(crate) fn new() -> Self {
        Self { word: AtomicUsize::new(0), body: UnsafeCell::new(None) }
    }

    pub(crate) fn call(&self) -> CallId {
        CallId::of(self)
    }

    /// Sets what those who enter will get.
    ///
    /// # Safety
    ///
    /// Only the owner may call this, after it has seen the region closed and before any invitation.
    pub(crate) unsafe fn set_body(&self, body: T) {
        // SAFETY: nobody is inside, and nobody can enter.
        self.body.with_mut(|cell| unsafe { *cell = Some(body) });
    }

    /// Lets threads in. The caller must announce it, after the fence that this ends with.
    pub(crate) fn invite(&self) {
        // Release: pairs with the Acquires in `enter` and `is_inviting`.
        self.word.fetch_or(INVITING, Release);
        race_point();
        // Pairs with the fences of threads that are going to sleep.
        fence(SeqCst);
    }

    /// Invites for work that the caller has just queued, unless an invitation stands. Returns
    /// whether the caller must announce it.
    #[inline]
    pub(crate) fn invite_for_new_work(&self) -> bool {
        // Pairs with the fence in `retract_unless`: either this sees the retraction, or the
        // retracting thread sees the work.
        fence(SeqCst);
        let needed = !self.is_inviting();
        race_point();
        if needed {
            self.invite();
        }
        needed
    }

    /// Lets no more threads in. Only the owner or a thread inside may call this.
    pub(crate) fn retract(&self) {
        if self.is_inviting() {
            // Relaxed: this publishes nothing.
            self.word.fetch_and(!INVITING, Relaxed);
        }
    }

    /// Retracts, then invites again if `has_work`. Returns whether it did, in which case the caller
    /// must announce it.
    pub(crate) fn retract_unless(&self, has_work: impl FnOnce() -> bool) -> bool {
        race_point();
        self.retract();
        // Pairs with the fence in `invite_for_new_work`.
        fence(SeqCst);
        let more = has_work();
        race_point();
        if more {
            self.invite();
        }
        more
    }

    #[inline]
    pub(crate) fn is_inviting(&self) -> bool {
        // Acquire: pairs with the Release in `invite`, for the slot's ancestry.
        self.word.load(Acquire) & INVITING != 0
    }

    pub(crate) fn is_closed(&self) -> bool {
        // Acquire: pairs with the Release in `leave`, for all that was done inside.
        self.word.load(Acquire) == 0
    }

    /// Counts in `participants` that will come later, and each `leave`. Only the owner or a thread
    /// inside may call this.
    pub(crate) fn add(&self, participants: usize) {
        // Relaxed: this publishes nothing.
        self.word.fetch_add(participants * ONE_INSIDE, Relaxed);
    }

    /// Enters if invited, and returns the body. It stays valid until the matching `leave`.
    #[inline]
    pub(crate) fn enter(&self) -> Option<T> {
        race_point();
        let admit = |word| (word & INVITING != 0).then_some(word + ONE_INSIDE);
        // Acquire: pairs with the Release in `invite`, for the body and what it points to.
        self.word.fetch_update(Acquire, Relaxed, admit).ok()?;
        race_point();
        // SAFETY: the region is not closed while this thread is inside, so the owner is not
        // writing.
        self.body.with(|cell| unsafe { *cell })
    }

    /// Leaves, and wakes the `owner` if that made the region closed.
    pub(crate) fn leave(&self, owner: &Sleeper) {
        // Release: pairs with the Acquire in `is_closed`.
        if self.word.fetch_sub(ONE_INSIDE, Release) == ONE_INSIDE {
            // Pairs with the fence in `Sleeper::sleep_unless`.
            fence(SeqCst);
            race_point();
            owner.wake(self.call());
        }
    }
}
