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
//!
//! # Forks without fences
//!
//! Those fences are most of a join's cost, and thieves want only the oldest forks. So where the
//! system has an asymmetric fence, the deque is split as in Lace. The forks below `public` are
//! popped as above. The others are *private*: the owner stores `bottom`, and sees that `gate` is
//! not above the fork.
//!
//! A thief that takes a fork raises the gate to `ASKED`. At its next push or pop, the owner sees
//! that, and moves the split. If it is busy in a leaf, thieves may run out of public forks. One of
//! them then issues the heavy fence, after which the owner must see the gate, and so all are
//! public.
//!
//! That costs as much as a few thousand fences, so the owner then keeps its fences for that long. A
//! program whose leaves often hold forks up is thus at most twice as slow as with fences alone.
//!
//! The push of the first private fork has a fence too. So the thief of the last public one sees
//! that there are more, and nobody needs the heavy fence to go to sleep.

use std::array;
use std::sync::{PoisonError, TryLockError};

use crossbeam_utils::CachePadded;

use super::lanes::Seq;
use crate::os::{barrier, clock};
use crate::scheduler::base::races::race_point;
use crate::shim::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::shim::atomic::{AtomicPtr, AtomicU64, AtomicUsize, fence};
use crate::shim::{Mutex, UnsafeCell};
use crate::tuning::{BARRIER_FORKS, CHUNK_NANOS, COSTLY_FORKS, PUBLIC_FORKS};

/// Values of `gate` and `public` that are above every fork: until the owner has answered, and for
/// as long as it has no private forks.
const ASKED: usize = usize::MAX;
const ALL: usize = usize::MAX - 1;

/// The bit of a cell that says that its fork has a sequence number. The next push to that cell
/// overwrites it.
const HAS_SEQ: usize = 1;

/// Forks must have even addresses. The deque holds `NEAR` of them before it allocates.
pub(crate) struct ForkDeque<T, const NEAR: usize> {
    bottom: AtomicUsize,
    top: AtomicUsize,
    claim: AtomicUsize,
    /// Both are written under the lock, and are `Relaxed`. `gate` is `public`, or else `ASKED`.
    gate: AtomicUsize,
    public: AtomicUsize,
    /// The owner's count of the forks that could have been private.
    fenced: AtomicUsize,
    /// The owner's count of how many more such forks are fenced because a thief has needed the
    /// heavy fence.
    fences_owed: AtomicUsize,
    near: CachePadded<[AtomicPtr<T>; NEAR]>,
    seqs: [AtomicU64; NEAR],
    /// The cells and sequence numbers after the first `NEAR`. The owner adds to them under the
    /// lock. It reads them freely, and thieves read them under the lock.
    far: UnsafeCell<Vec<(AtomicPtr<T>, AtomicU64)>>,
    lock: Mutex<()>,
}

// SAFETY: `far` is the only field that is not `Sync`, and its comment says who may touch it.
unsafe impl<T, const NEAR: usize> Sync for ForkDeque<T, NEAR> {}

/// What a thief does if another thread has the lock.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effort {
    /// Gives up. `None` then proves nothing.
    Glance,
    /// Waits its turn, but still leaves work that may be brief to its owner.
    Patient,
    /// Waits its turn. `None` then means that there was no fork for it.
    Thorough,
}

impl<T, const NEAR: usize> ForkDeque<T, NEAR> {
    pub(crate) fn new() -> Self {
        Self {
            bottom: AtomicUsize::new(0),
            top: AtomicUsize::new(0),
            claim: AtomicUsize::new(0),
            gate: AtomicUsize::new(ALL),
            public: AtomicUsize::new(ALL),
            fenced: AtomicUsize::new(0),
            fences_owed: AtomicUsize::new(0),
            near: CachePadded::new(array::from_fn(|_| AtomicPtr::default())),
            seqs: array::from_fn(|_| AtomicU64::default()),
            far: UnsafeCell::new(Vec::new()),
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

    /// Whether a thief could take a fork. It cannot take a private one once the heavy fence has
    /// been refused, and the owner announces those when it makes them public.
    pub(crate) fn is_open(&self) -> bool {
        !self.is_empty() && (barrier::is_on() || !self.is_oldest_private())
    }

    fn is_oldest_private(&self) -> bool {
        barrier::MAY_EXIST && self.top.load(Relaxed) >= self.public.load(Relaxed)
    }

    /// The position of the next fork. To any thread but the owner it is a hint.
    #[inline]
    pub(crate) fn next_position(&self) -> usize {
        self.bottom.load(Relaxed)
    }

    /// The position of the oldest open fork, if there is one. It is a hint.
    pub(crate) fn oldest_position(&self) -> usize {
        self.top.load(Relaxed)
    }

    /// Gives the sequence number `next` to the open forks that have none. A fork gets one only when
    /// a task may follow it, so a `join` pays nothing.
    ///
    /// # Safety
    ///
    /// Only the owner may call this.
    #[inline]
    pub(crate) unsafe fn number_new(&self, next: impl Fn() -> Seq) {
        let number_if_new = |cell: &AtomicPtr<T>, seq: &AtomicU64| {
            let fork = cell.load(Relaxed);
            let is_new = fork.addr() & HAS_SEQ == 0;
            if is_new {
                seq.store(next(), Relaxed);
                // Release: pairs with the Acquire in `read`.
                cell.store(fork.map_addr(|address| address | HAS_SEQ), Release);
            }
            is_new
        };
        for position in (self.oldest_position()..self.next_position()).rev() {
            // SAFETY: this thread is the owner.
            let was_new = unsafe { self.with_cell(position, number_if_new) };
            if was_new != Some(true) {
                break;
            }
        }
    }

    /// The sequence number of the oldest open fork, if it has one. It is a hint, but it misses no
    /// fork that was numbered before a task that this thread has seen.
    #[inline]
    pub(crate) fn oldest_seq(&self) -> Option<Seq> {
        let position = self.oldest_position();
        if position >= self.next_position() {
            return None;
        }
        let _guard = (position >= NEAR).then(|| self.lock.lock());
        // SAFETY: this thread holds the lock, unless the position is near.
        unsafe { self.with_cell(position, read) }?.1
    }

    /// Publishes `fork`, and returns its position. It calls `announce`, after a `SeqCst` fence, if
    /// no older fork stands for this one.
    ///
    /// If the owner sees an older fork that a thief is just taking, the thief will see this one, or
    /// another that is older: see `steal`.
    ///
    /// # Safety
    ///
    /// Only the owner may call this.
    #[inline]
    pub(crate) unsafe fn push(&self, fork: *const T, announce: impl FnOnce()) -> usize {
        let position = self.bottom.load(Relaxed);
        match self.near.get(position) {
            Some(cell) => cell.store(fork.cast_mut(), Relaxed),
            // SAFETY: this thread is the owner.
            None => unsafe { self.store_far(position, fork.cast_mut()) },
        }
        if self.set_bottom(position + 1) >= position && self.end_fenced_push(position) {
            announce();
        }
        position
    }

    /// Returns whether the owner must announce its forks.
    #[cfg_attr(any(target_os = "linux", windows), cold, inline(never))]
    fn end_fenced_push(&self, position: usize) -> bool {
        // Pairs with the last fence in `steal`, and with those of threads that are going to sleep.
        fence(SeqCst);
        race_point();
        let top = self.top.load(Relaxed);
        if barrier::MAY_EXIST && position > top + PUBLIC_FORKS {
            let fenced = self.fenced.load(Relaxed).wrapping_add(1);
            self.fenced.store(fenced, Relaxed);
            if fenced == COSTLY_FORKS {
                barrier::demand();
            }
            self.fences_owed.store(self.fences_owed.load(Relaxed).saturating_sub(1), Relaxed);
        }
        self.answer() || top == position
    }

    /// Withdraws the fork at `position`. Returns `false` if a thief has taken it. It may call
    /// `announce` for older forks, as `push` does.
    ///
    /// # Safety
    ///
    /// Only the owner may call this, for its newest fork.
    #[inline]
    pub(crate) unsafe fn pop(&self, position: usize, announce: impl FnOnce()) -> bool {
        self.set_bottom(position) <= position || self.end_fenced_pop(position, announce)
    }

    #[cfg_attr(any(target_os = "linux", windows), cold, inline(never))]
    fn end_fenced_pop(&self, position: usize, announce: impl FnOnce()) -> bool {
        // Pairs with the first fence in `steal`.
        fence(SeqCst);
        race_point();
        // Acquire: pairs with the Release of a thief that looked and left, whose reads of the
        // fork's surroundings must come before the owner frees them.
        let has_won = self.claim.load(Acquire) <= position || self.settle(position);
        if self.answer() {
            announce();
        }
        has_won
    }

    /// Moves the split, if a thief has asked or the asymmetric fence has come or gone. Returns
    /// whether the owner must announce forks that no thief could take, and has then fenced.
    #[inline]
    fn answer(&self) -> bool {
        let is_due = |gate| gate == ASKED || (gate == ALL) == self.may_split();
        barrier::MAY_EXIST && is_due(self.gate.load(Relaxed)) && self.move_split()
    }

    #[inline]
    fn may_split(&self) -> bool {
        barrier::is_on() && self.fences_owed.load(Relaxed) == 0
    }

    #[cold]
    fn move_split(&self) -> bool {
        let guard = self.lock.lock();
        let were_private = self.is_oldest_private() && !self.is_empty();
        if self.public.load(Relaxed) == ASKED {
            self.fences_owed.store(BARRIER_FORKS, Relaxed);
        }
        let split = if self.may_split() { self.top.load(Relaxed) + PUBLIC_FORKS } else { ALL };
        self.public.store(split, Relaxed);
        self.gate.store(split, Relaxed);
        drop(guard);
        if were_private {
            // Pairs with the fences of threads that are going to sleep. Loom cannot see it, since
            // its stand-in for the barrier's state has no stale values.
            fence(SeqCst);
        }
        were_private
    }

    /// Takes the oldest open fork if `admit`, which gets its sequence number, returns `Some`. The
    /// fork cannot be popped while `admit` runs.
    ///
    /// A steal ends with a `SeqCst` fence. The thief must then announce the remaining forks, if
    /// any, because their owner may have taken them to be announced already.
    pub(crate) fn steal<A>(
        &self,
        effort: Effort,
        admit: impl FnOnce(Option<Seq>) -> Option<A>,
    ) -> Option<(*const T, A)> {
        if self.is_oldest_private() {
            // An owner that is forking answers in less time than the heavy fence takes.
            clock::linger(clock::now(), CHUNK_NANOS / 2, || !self.is_oldest_private());
        }
        let guard = match self.lock.try_lock() {
            Ok(guard) => guard,
            Err(TryLockError::WouldBlock) if effort == Effort::Glance => return None,
            Err(TryLockError::WouldBlock) => {
                self.lock.lock().unwrap_or_else(PoisonError::into_inner)
            }
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
        };
        if self.is_oldest_private() {
            // Whoever took the last public fork has raised the gate.
            let may_try = !self.is_empty() && (effort != Effort::Glance || !barrier::is_busy());
            race_point();
            if !may_try || !barrier::heavy() {
                return None;
            }
            self.public.store(ASKED, Relaxed);
        }
        let position = self.top.load(Relaxed);
        // Relaxed: it lets the owner pop only newer forks, at which no thief has looked since the
        // owner last had the lock.
        self.claim.store(position + 1, Relaxed);
        race_point();
        // Pairs with the fence in `end_fenced_pop`.
        fence(SeqCst);
        // Acquire: pairs with the Release in `set_bottom`, for the cell and the fork behind it.
        let open = self.bottom.load(Acquire) > position;
        race_point();
        // SAFETY: this thread holds the lock.
        let fork = open.then(|| unsafe { self.with_cell(position, read) }).flatten();
        let Some((fork, admission)) = fork.and_then(|(fork, seq)| Some((fork, admit(seq)?))) else {
            // Release: pairs with the Acquire in `end_fenced_pop`.
            self.claim.store(position, Release);
            return None;
        };
        // Release: pairs with the Acquire in `is_empty`. Loom cannot see it, as there.
        self.top.store(position + 1, Release);
        self.ask();
        drop(guard);
        race_point();
        // Pairs with the fence in `end_fenced_push`.
        fence(SeqCst);
        Some((fork, admission))
    }

    /// Has the owner move the split, if there is one. The lock must be held.
    fn ask(&self) {
        if barrier::MAY_EXIST && self.gate.load(Relaxed) != ALL {
            self.gate.store(ASKED, Relaxed);
        }
    }

    /// Stores `bottom`, and returns the gate as it is after that.
    #[inline]
    fn set_bottom(&self, bottom: usize) -> usize {
        // Release: pairs with the Acquires in `steal` and `is_empty`.
        self.bottom.store(bottom, Release);
        // Pairs with the heavy fence in `steal`.
        barrier::light();
        race_point();
        if barrier::MAY_EXIST { self.gate.load(Relaxed) } else { ALL }
    }

    /// Decides who has the fork at `position`, after the owner saw a claim on it. Returns `true` if
    /// the owner has it.
    #[cold]
    fn settle(&self, position: usize) -> bool {
        let _guard = self.lock.lock();
        let stolen = self.top.load(Relaxed) > position;
        if stolen {
            self.top.store(position, Relaxed);
            self.claim.store(position, Relaxed);
            self.ask();
        }
        !stolen
    }

    /// # Safety
    ///
    /// Only the owner may call this, for a cell that exists or is the next.
    #[cold]
    #[inline(never)]
    unsafe fn store_far(&self, position: usize, fork: *mut T) {
        // SAFETY: this thread is the owner.
        if unsafe { self.with_cell(position, |cell, _| cell.store(fork, Relaxed)) }.is_none() {
            let _guard = self.lock.lock();
            // SAFETY: the lock keeps thieves out, and the only other reader is this thread.
            self.far.with_mut(|far| unsafe { &mut *far }.push((AtomicPtr::new(fork), 0.into())));
        }
    }

    /// Calls `body` with the cell and the sequence number at `position`, if there has been a fork
    /// there.
    ///
    /// # Safety
    ///
    /// Unless the position is near, this thread must be the owner or hold the lock.
    #[inline]
    unsafe fn with_cell<R>(
        &self,
        position: usize,
        body: impl FnOnce(&AtomicPtr<T>, &AtomicU64) -> R,
    ) -> Option<R> {
        let Some(far) = position.checked_sub(NEAR) else {
            return Some(body(&self.near[position], &self.seqs[position]));
        };
        // SAFETY: only the owner changes `far`, under the lock.
        self.far.with(|all| unsafe { &*all }.get(far).map(|(cell, seq)| body(cell, seq)))
    }
}

/// The fork in a `cell`, and its `seq` if it has one.
#[inline]
fn read<T>(cell: &AtomicPtr<T>, seq: &AtomicU64) -> (*const T, Option<Seq>) {
    // Acquire: pairs with the Release in `number_new`, for the sequence number.
    let fork = cell.load(Acquire);
    let seq = (fork.addr() & HAS_SEQ != 0).then(|| seq.load(Relaxed));
    (fork.map_addr(|address| address & !HAS_SEQ), seq)
}
