//! The way into a loop, a scope or a team, whose descriptor is on its owner's stack.
//!
//! Loading a pointer to the descriptor and then counting oneself in there would be a use after
//! free. So the count is here, in memory that the pool owns: a thread enters first and reads the
//! pointer second, and the owner leaves only once the gate is quiet.
//!
//! ```text
//!  63                  2    1        0
//! +---------------------+------+----------+
//! | threads inside      | ajar | inviting |     quiet: the whole word is zero
//! +---------------------+------+----------+
//! ```
//!
//! Only the owner, or a thread working for one that is inside, may invite. So a gate that its owner
//! sees quiet stays quiet, and needs no generation: whoever enters later enters the later call.
//!
//! A gate is *ajar* for workers that have left a loop for other work, and may come back. Nobody is
//! woken for that, and nobody else looks for it.

use super::latch::{CallId, Sleeper};
use super::races::race_point;
use crate::shim::UnsafeCell;
use crate::shim::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::shim::atomic::{AtomicUsize, fence};

const INVITING: usize = 1;
const AJAR: usize = 2;
const ONE_INSIDE: usize = 4;

pub(super) struct Gate<T> {
    word: AtomicUsize,
    /// Written by the owner while the gate is quiet, and read by those inside.
    offer: UnsafeCell<Option<T>>,
}

// SAFETY: the word orders every access to `offer`, which is only copied out.
unsafe impl<T: Send> Sync for Gate<T> {}

impl<T: Copy> Gate<T> {
    pub(super) fn new() -> Self {
        Self { word: AtomicUsize::new(0), offer: UnsafeCell::new(None) }
    }

    pub(super) fn call(&self) -> CallId {
        CallId::of(self)
    }

    /// Sets what those who enter will get.
    ///
    /// # Safety
    ///
    /// Only the owner may call this, after it has seen the gate quiet and before any invitation.
    pub(super) unsafe fn set_offer(&self, offer: T) {
        // SAFETY: nobody is inside, and nobody can enter.
        self.offer.with_mut(|cell| unsafe { *cell = Some(offer) });
    }

    /// Lets threads in. The caller must announce it, after the fence that this ends with.
    pub(super) fn invite(&self) {
        // Release: pairs with the Acquires in `enter_if` and `is_inviting`.
        self.word.fetch_or(INVITING, Release);
        race_point();
        // Pairs with the fences of threads that are going to sleep.
        fence(SeqCst);
    }

    /// Invites for work that the caller has just queued, unless an invitation stands. Returns
    /// whether the caller must announce it.
    #[inline]
    pub(super) fn invite_for_new_work(&self) -> bool {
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
    pub(super) fn retract(&self) {
        if self.is_inviting() {
            // Relaxed: this publishes nothing.
            self.word.fetch_and(!INVITING, Relaxed);
        }
    }

    /// Retracts, then invites again if `has_work`. Returns whether it did, in which case the caller
    /// must announce it.
    pub(super) fn retract_unless(&self, has_work: impl FnOnce() -> bool) -> bool {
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
    pub(super) fn is_inviting(&self) -> bool {
        // Acquire: pairs with the Release in `invite`, for the slot's lineage.
        self.word.load(Acquire) & INVITING != 0
    }

    pub(super) fn is_quiet(&self) -> bool {
        // Acquire: pairs with the Release in `leave`, for all that was done inside.
        self.word.load(Acquire) == 0
    }

    /// Only a thread inside may call this, and the owner must `shut` the gate after it.
    pub(super) fn set_ajar(&self) {
        // Relaxed: every write to the word is a read-modify-write, so whoever enters by this still
        // pairs with the invitation.
        self.word.fetch_or(AJAR, Relaxed);
    }

    pub(super) fn shut(&self) {
        // Relaxed: this publishes nothing.
        self.word.fetch_and(!AJAR, Relaxed);
    }

    /// Enters if invited, and returns the offer. It stays valid until the matching `leave`.
    pub(super) fn enter(&self) -> Option<T> {
        self.enter_if(INVITING)
    }

    /// As `enter`, if the gate is ajar.
    pub(super) fn enter_again(&self) -> Option<T> {
        self.enter_if(AJAR)
    }

    #[inline]
    fn enter_if(&self, bit: usize) -> Option<T> {
        race_point();
        let admit = |word| (word & bit != 0).then_some(word + ONE_INSIDE);
        // Acquire: pairs with the Release in `invite`, for the offer and what it points to.
        self.word.fetch_update(Acquire, Relaxed, admit).ok()?;
        race_point();
        // SAFETY: the gate is not quiet while this thread is inside, so the owner is not writing.
        self.offer.with(|cell| unsafe { *cell })
    }

    /// Leaves, and wakes the `owner` if that made the gate quiet.
    pub(super) fn leave(&self, owner: &Sleeper) {
        // Release: pairs with the Acquire in `is_quiet`.
        if self.word.fetch_sub(ONE_INSIDE, Release) == ONE_INSIDE {
            // Pairs with the fence in `Sleeper::sleep_unless`.
            fence(SeqCst);
            race_point();
            owner.wake(self.call());
        }
    }
}
