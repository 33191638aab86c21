//! A reusable barrier in one word, after the one in LLVM's OpenMP device runtime.
//!
//! This file holds its interface, `rounds` its protocol, and `state` the word.

mod outcome;
mod rounds;
mod state;

use std::sync::Arc;
use std::thread;
use std::time::Duration;

pub use self::outcome::{BrokenBarrier, Round};
use self::rounds::Rounds;
use self::state::State;
use crate::Backoff;
use crate::cpus::cpus;

/// Makes a number of threads wait for each other, round after round.
///
/// What a party wrote before it arrived is visible to all when their waits return. A waiter polls
/// for up to 50 µs and then parks; with more parties than CPUs, it yields as it polls. If more
/// threads come than there are parties, the later ones make up the next round.
///
/// A clone is another handle on the same barrier, and a party may drop its handle as soon as its
/// wait returns, while the others are still on their way out.
///
/// ```
/// use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
///
/// let (barrier, arrived) = (tussah_sync::Barrier::new(3), AtomicU32::new(0));
/// std::thread::scope(|threads| {
///     for _ in 0..3 {
///         threads.spawn(|| {
///             let _guard = barrier.poison_on_panic();
///             arrived.fetch_add(1, Relaxed);
///             barrier.wait().expect("no party failed");
///             assert_eq!(arrived.load(Relaxed), 3);
///         });
///     }
/// });
/// ```
#[derive(Clone, Debug)]
pub struct Barrier {
    rounds: Arc<Rounds>,
    backoff: Backoff,
}

impl Barrier {
    /// The most parties that a barrier can have: 2²⁹ - 1.
    ///
    /// ```
    /// let barrier = tussah_sync::Barrier::new(tussah_sync::Barrier::MAX_PARTIES);
    /// ```
    pub const MAX_PARTIES: usize = state::MAX_PARTIES;

    /// Makes a barrier whose rounds end when `parties` threads have arrived.
    ///
    /// # Panics
    ///
    /// If `parties` is zero, or more than [`MAX_PARTIES`](Self::MAX_PARTIES).
    ///
    /// ```
    /// assert!(tussah_sync::Barrier::new(1).wait().is_ok());
    /// ```
    #[track_caller]
    pub fn new(parties: usize) -> Self {
        assert!(
            (1..=Self::MAX_PARTIES).contains(&parties),
            "a Barrier takes 1 to {} parties, but {parties} were asked for",
            Self::MAX_PARTIES,
        );
        let polite = Backoff::WATCHING.yield_after(Duration::ZERO);
        let backoff = if parties > cpus() { polite } else { Backoff::WATCHING };
        Self { rounds: Arc::new(Rounds::new(parties)), backoff }
    }

    /// Sets how a waiter at this handle polls before it parks.
    ///
    /// ```
    /// # use {std::time::Duration, tussah_sync::{Backoff, Barrier}};
    /// let patient = Barrier::new(2).with_backoff(Backoff::new(Duration::from_millis(1)));
    /// ```
    #[must_use]
    pub fn with_backoff(self, backoff: Backoff) -> Self {
        Self { backoff, ..self }
    }

    /// Arrives, and waits for the round to end.
    ///
    /// # Errors
    ///
    /// If the barrier is cancelled or poisoned before then.
    ///
    /// # Panics
    ///
    /// If every party has [left](Self::leave).
    ///
    /// ```
    /// let barrier = tussah_sync::Barrier::new(2);
    /// std::thread::scope(|threads| {
    ///     let other = threads.spawn(|| barrier.wait().unwrap().is_leader());
    ///     assert_ne!(barrier.wait().unwrap().is_leader(), other.join().unwrap());
    /// });
    /// ```
    #[inline]
    #[track_caller]
    pub fn wait(&self) -> Result<Round, BrokenBarrier> {
        let (rounds, backoff) = (self.keep_alive(), self.backoff.fresh());
        rounds.wait(rounds.arrive(), backoff)
    }

    /// Arrives without waiting, so that this thread can work while the others catch up.
    ///
    /// # Panics
    ///
    /// If every party has [left](Self::leave).
    ///
    /// ```
    /// let barrier = tussah_sync::Barrier::new(2);
    /// std::thread::scope(|threads| {
    ///     threads.spawn(|| barrier.wait());
    ///     let arrival = barrier.arrive();
    ///     // Work that needs nothing of the others goes here.
    ///     arrival.wait().unwrap();
    /// });
    /// ```
    #[inline]
    #[track_caller]
    pub fn arrive(&self) -> Arrival<'_> {
        Arrival { barrier: self, arrived: self.rounds.arrive() }
    }

    /// Arrives for the last time, without waiting. Later rounds need one party fewer. The caller
    /// must be a party that the current round still needs.
    ///
    /// # Panics
    ///
    /// If every party has left already.
    ///
    /// ```
    /// let barrier = tussah_sync::Barrier::new(2);
    /// barrier.leave();
    /// assert!(barrier.wait().is_ok() && barrier.wait().is_ok());
    /// ```
    #[track_caller]
    pub fn leave(&self) {
        self.keep_alive().leave();
    }

    /// Releases all who wait, now or later, with [`BrokenBarrier::Cancelled`]. A barrier stays
    /// broken, and keeps its first reason.
    ///
    /// ```
    /// # use tussah_sync::{Barrier, BrokenBarrier};
    /// let barrier = Barrier::new(2);
    /// let arrival = barrier.arrive();
    /// barrier.cancel();
    /// assert_eq!(arrival.wait(), Err(BrokenBarrier::Cancelled));
    /// ```
    pub fn cancel(&self) {
        self.keep_alive().break_with(BrokenBarrier::Cancelled);
    }

    /// As [`cancel`](Self::cancel), with [`BrokenBarrier::Poisoned`].
    ///
    /// ```
    /// # use tussah_sync::{Barrier, BrokenBarrier};
    /// let barrier = Barrier::new(2);
    /// barrier.poison();
    /// assert_eq!(barrier.wait(), Err(BrokenBarrier::Poisoned));
    /// ```
    pub fn poison(&self) {
        self.keep_alive().break_with(BrokenBarrier::Poisoned);
    }

    /// Returns a guard that poisons the barrier if a panic unwinds through it.
    ///
    /// ```
    /// # use tussah_sync::{Barrier, BrokenBarrier};
    /// let barrier = Barrier::new(2);
    /// std::thread::scope(|threads| {
    ///     let failing = threads.spawn(|| {
    ///         let _guard = barrier.poison_on_panic();
    ///         panic!("it never arrives");
    ///     });
    ///     assert_eq!(barrier.wait(), Err(BrokenBarrier::Poisoned));
    ///     assert!(failing.join().is_err());
    /// });
    /// ```
    pub fn poison_on_panic(&self) -> PoisonGuard<'_> {
        PoisonGuard { barrier: self, was_panicking: thread::panicking() }
    }

    /// Why the barrier is broken, if it is.
    ///
    /// ```
    /// assert_eq!(tussah_sync::Barrier::new(2).broken(), None);
    /// ```
    #[inline]
    pub fn broken(&self) -> Option<BrokenBarrier> {
        self.rounds.state().broken
    }

    /// For a call that releases other threads. Code that is ported from POSIX barriers may free the
    /// one handle on the first thread out, through a raw pointer, and this makes that harmless.
    #[inline]
    fn keep_alive(&self) -> Arc<Rounds> {
        Arc::clone(&self.rounds)
    }
}

/// An arrival at a [`Barrier`] that has not waited yet. It counts even if it is dropped.
///
/// ```
/// let barrier = tussah_sync::Barrier::new(2);
/// let first: tussah_sync::Arrival<'_> = barrier.arrive();
/// drop(barrier.arrive());
/// assert!(first.wait().is_ok());
/// ```
#[derive(Debug)]
#[must_use = "a thread that arrives again without waiting may count twice in one round"]
pub struct Arrival<'a> {
    barrier: &'a Barrier,
    arrived: State,
}

impl Arrival<'_> {
    /// Waits for the round of this arrival to end.
    ///
    /// # Errors
    ///
    /// If the barrier is cancelled or poisoned before then.
    ///
    /// ```
    /// assert!(tussah_sync::Barrier::new(1).arrive().wait().is_ok());
    /// ```
    #[inline]
    pub fn wait(self) -> Result<Round, BrokenBarrier> {
        self.barrier.rounds.wait(self.arrived, self.barrier.backoff.fresh())
    }

    /// Whether [`wait`](Self::wait) would return at once.
    ///
    /// ```
    /// let barrier = tussah_sync::Barrier::new(2);
    /// let first = barrier.arrive();
    /// assert!(!first.is_ready());
    /// assert!(barrier.arrive().is_ready() && first.is_ready());
    /// ```
    pub fn is_ready(&self) -> bool {
        self.barrier.rounds.outcome(self.arrived).is_some()
    }
}

/// Poisons a [`Barrier`] if a panic unwinds through it. From [`Barrier::poison_on_panic`].
///
/// ```
/// let barrier = tussah_sync::Barrier::new(2);
/// let guard: tussah_sync::PoisonGuard<'_> = barrier.poison_on_panic();
/// drop(guard);
/// assert_eq!(barrier.broken(), None);
/// ```
#[derive(Debug)]
#[must_use = "the guard protects only the code that runs while it lives"]
pub struct PoisonGuard<'a> {
    barrier: &'a Barrier,
    was_panicking: bool,
}

impl Drop for PoisonGuard<'_> {
    fn drop(&mut self) {
        if thread::panicking() && !self.was_panicking {
            self.barrier.poison();
        }
    }
}
