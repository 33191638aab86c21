//! The reference count of a region: a loop, a scope or a team, whose body is on its owner's stack.
//!
//! Loading a pointer to the body and then counting oneself in there would be a use after free. So
//! the count is here, in memory that the pool owns: a thread enters first and reads the pointer
//! second, and the owner returns only once the word is zero.
//!
//! ```text
//!  63          32 31    1     0
//! +--------------+-------+----------+
//! | participants | lanes | inviting |     closed: the whole word is zero
//! +--------------+-------+----------+
//! ```
//!
//! A scope never sets the `inviting` bit. Each lane that has tasks of the scope is an invitation.
//!
//! Only the owner, or a thread working for a participant, may invite. So a region that its owner
//! sees closed stays closed, and needs no generation: whoever enters later enters the later call.

use super::latch::{CallId, Sleeper};
use crate::scheduler::base::races::race_point;
use crate::shim::UnsafeCell;
use crate::shim::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::shim::atomic::{AtomicU64, fence};

const INVITING: u64 = 1;
const ONE_LANE: u64 = 2;
const ONE_INSIDE: u64 = 1 << 32;

pub(crate) struct RefCount<T> {
    word: AtomicU64,
    /// Written by the owner while the region is closed, and read by those inside.
    body: UnsafeCell<Option<T>>,
}

// SAFETY: the word orders every access to `body`, which is only copied out.
unsafe impl<T: Send> Sync for RefCount<T> {}

impl<T: Copy> RefCount<T> {
    pub(crate) fn new() -> Self {
        Self { word: AtomicU64::new(0), body: UnsafeCell::new(None) }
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
        // Release: pairs with the Acquires in `enter_by` and `is_inviting`.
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
        self.word.load(Acquire) % ONE_INSIDE != 0
    }

    #[inline]
    pub(crate) fn is_closed(&self) -> bool {
        // Acquire: pairs with the Release in `leave`, for all that was done inside.
        self.word.load(Acquire) == 0
    }

    /// Counts in `participants` that will come later, each of which will `leave`. The region must
    /// not be able to close meanwhile.
    #[inline]
    pub(crate) fn add(&self, participants: usize) {
        // Relaxed: this publishes nothing.
        self.word.fetch_add(participants as u64 * ONE_INSIDE, Relaxed);
    }

    /// As `invite`, but with no fence. The lane must be locked.
    #[inline]
    pub(crate) fn add_lane(&self) {
        // Release: pairs with the Acquires in `enter_by` and `is_inviting`.
        self.word.fetch_add(ONE_LANE, Release);
    }

    /// Undoes `add_lane`. It wakes nobody, so only the owner or a thread inside may call this.
    #[inline]
    pub(crate) fn remove_lane(&self) {
        // Relaxed: this thread has yet to leave, or is the one that waits.
        self.word.fetch_sub(ONE_LANE, Relaxed);
    }

    /// # Safety
    ///
    /// The region must count this thread, and its `set_body` must come before this.
    #[inline]
    pub(crate) unsafe fn body(&self) -> T {
        // SAFETY: the region is not closed, so the owner is not writing.
        self.body.with(|cell| unsafe { *cell }).expect("an open region has a body")
    }

    /// Enters a loop or a team if invited, and returns the body. It stays valid until the matching
    /// `leave`.
    #[inline]
    pub(crate) fn enter(&self) -> Option<T> {
        // SAFETY: this thread is inside, and the invitation came after `set_body`.
        self.enter_by(INVITING).then(|| unsafe { self.body() })
    }

    /// Enters a scope that has tasks, only to keep it open until the matching `leave`.
    pub(crate) fn pin(&self) -> bool {
        self.enter_by(ONE_INSIDE - ONE_LANE)
    }

    #[inline]
    fn enter_by(&self, invitations: u64) -> bool {
        race_point();
        let admit = |word| (word & invitations != 0).then_some(word + ONE_INSIDE);
        // Acquire: pairs with the Releases in `invite` and `add_lane`, for the body and what it
        // points to.
        let has_entered = self.word.fetch_update(Acquire, Relaxed, admit).is_ok();
        race_point();
        has_entered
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
