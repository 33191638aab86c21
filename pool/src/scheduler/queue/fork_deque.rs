//! One thread's open forks: a stack that its owner pushes and pops, and that thieves take from the
//! old end. It follows the THE protocol of Cilk-5.
//!
//! ```text
//!   0          top       bottom
//!   | stolen    | open    |         claim == top, or top + 1 while a thief looks
//! ```
//!
//! A thief takes the lock and raises `claim` over the oldest open fork. The owner cannot get past
//! that fork now, so it and every call around it stay alive, and the thief can safely ask whose it
//! is. It then raises `top` to take it, or lowers `claim` to leave it. A Chase-Lev deque cannot
//! look before it takes, which isolation needs.
//!
//! The owner lowers `bottom`, fences and reads `claim`; the thief raises `claim`, fences and reads
//! `bottom`. If they want the same fork, at least one sees the other, and the lock decides.

use std::sync::{PoisonError, TryLockError};

use crate::scheduler::base::races::race_point;
use crate::shim::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::shim::atomic::{AtomicPtr, AtomicUsize, fence};
use crate::shim::{Mutex, UnsafeCell};

pub(crate) struct ForkDeque<T> {
    bottom: AtomicUsize,
    top: AtomicUsize,
    claim: AtomicUsize,
    /// Replaced by the owner under the lock. The owner reads it freely, thieves under the lock.
    cells: UnsafeCell<Vec<AtomicPtr<T>>>,
    lock: Mutex<()>,
}

// SAFETY: `cells` is the only field that is not `Sync`, and its comment says who may touch it.
unsafe impl<T> Sync for ForkDeque<T> {}

/// What a thief does if another thread has the lock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effort {
    /// Gives up. `None` then proves nothing.
    Glance,
    /// Waits its turn. `None` then means that there was no fork for it.
    Thorough,
}

impl<T> ForkDeque<T> {
    pub(crate) fn new(capacity: usize) -> Self {
        Self {
            bottom: AtomicUsize::new(0),
            top: AtomicUsize::new(0),
            claim: AtomicUsize::new(0),
            cells: UnsafeCell::new((0..capacity).map(|_| AtomicPtr::default()).collect()),
            lock: Mutex::new(()),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        // Acquire: pairs with the Release in `set_bottom`, for the slot's ancestry.
        let bottom = self.bottom.load(Acquire);
        // Acquire: pairs with the Release in `steal`. An owner that sees no open fork may change
        // the ancestry, which the last thief must have read by then. Loom cannot see it, since its
        // loads never read a later store.
        bottom <= self.top.load(Acquire)
    }

    /// The place of the next fork. To any thread but the owner it is a hint.
    #[inline]
    pub(crate) fn next_place(&self) -> usize {
        self.bottom.load(Relaxed)
    }

    /// The place of the oldest open fork, if there is one. It is a hint.
    pub(crate) fn oldest_place(&self) -> usize {
        self.top.load(Relaxed)
    }

    /// Publishes `fork`, and ends with a `SeqCst` fence. Returns its place, and whether it is the
    /// only open fork, which the owner must then announce.
    ///
    /// If the owner sees an older fork that a thief is just taking, the thief will see this one:
    /// see `steal`.
    ///
    /// # Safety
    ///
    /// Only the owner may call this.
    #[inline]
    pub(crate) unsafe fn push(&self, fork: *const T) -> (usize, bool) {
        let place = self.bottom.load(Relaxed);
        // SAFETY: only the owner, which is this thread, writes to `cells`.
        let stored = self.cells.with(|cells| match unsafe { &*cells }.get(place) {
            Some(cell) => {
                cell.store(fork.cast_mut(), Relaxed);
                true
            }
            None => false,
        });
        if !stored {
            // SAFETY: this thread is the owner.
            unsafe { self.append(fork) };
        }
        self.set_bottom(place + 1);
        race_point();
        (place, self.top.load(Relaxed) == place)
    }

    /// Withdraws the fork at `place`. Returns `false` if a thief has taken it.
    ///
    /// # Safety
    ///
    /// Only the owner may call this, for its newest fork.
    #[inline]
    pub(crate) unsafe fn pop(&self, place: usize) -> bool {
        self.set_bottom(place);
        race_point();
        // Acquire: pairs with the Release of a thief that looked and left, whose reads of the
        // fork's surroundings must come before the owner frees them.
        self.claim.load(Acquire) <= place || self.settle(place)
    }

    /// Takes the oldest open fork if `admit` returns `Some`. The fork cannot be popped while
    /// `admit` runs.
    ///
    /// A steal ends with a `SeqCst` fence. The thief must then announce the remaining forks, if
    /// any, because their owner may have taken them to be announced already.
    pub(crate) fn steal<A>(
        &self,
        effort: Effort,
        admit: impl FnOnce() -> Option<A>,
    ) -> Option<(*const T, A)> {
        let guard = match self.lock.try_lock() {
            Ok(guard) => guard,
            Err(TryLockError::WouldBlock) if effort == Effort::Glance => return None,
            Err(TryLockError::WouldBlock) => {
                self.lock.lock().unwrap_or_else(PoisonError::into_inner)
            }
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
        };
        let place = self.top.load(Relaxed);
        // Relaxed: it lets the owner pop only newer forks, at which no thief has looked since the
        // owner last had the lock.
        self.claim.store(place + 1, Relaxed);
        race_point();
        // Pairs with the fence in `set_bottom`, on behalf of `pop`.
        fence(SeqCst);
        // Acquire: pairs with the Release in `set_bottom`, for the cell and the fork behind it.
        let open = self.bottom.load(Acquire) > place;
        race_point();
        let Some(admission) = open.then(admit).flatten() else {
            // Release: pairs with the Acquire in `pop`.
            self.claim.store(place, Release);
            return None;
        };
        // SAFETY: this thread holds the lock, so the owner is not replacing `cells`.
        let fork = self.cells.with(|cells| unsafe { &*cells }[place].load(Relaxed));
        // Release: pairs with the Acquire in `is_empty`. Loom cannot see it, as there.
        self.top.store(place + 1, Release);
        drop(guard);
        race_point();
        // Pairs with the fence in `set_bottom`, on behalf of `push`.
        fence(SeqCst);
        Some((fork, admission))
    }

    #[inline]
    fn set_bottom(&self, bottom: usize) {
        // Release: pairs with the Acquires in `steal` and `is_empty`.
        self.bottom.store(bottom, Release);
        // Pairs with the fences in `steal`, and with those of threads that are going to sleep.
        fence(SeqCst);
    }

    /// Decides who has the fork at `place`, after the owner saw a claim on it.
    #[cold]
    fn settle(&self, place: usize) -> bool {
        let _guard = self.lock.lock();
        let stolen = self.top.load(Relaxed) > place;
        if stolen {
            self.top.store(place, Relaxed);
            self.claim.store(place, Relaxed);
        }
        !stolen
    }

    /// # Safety
    ///
    /// Only the owner may call this, and only when every cell is in use.
    #[cold]
    unsafe fn append(&self, fork: *const T) {
        let _guard = self.lock.lock();
        // SAFETY: the lock keeps thieves out, and the only other reader is this thread.
        self.cells.with_mut(|cells| unsafe { &mut *cells }.push(AtomicPtr::new(fork.cast_mut())));
    }
}
