//! A condition variable for lock-free predicates, after Dmitry Vyukov's design in Eigen.
//!
//! The waiter writes the state word, fences, and reads the predicate. The notifier writes the
//! predicate, fences, and reads the state word. One of the two fences comes first, so either the
//! waiter sees the predicate or the notifier sees the waiter.
//!
//! This file holds the notifier's side, `waiter` the waiter's, and `state` the word they share.

#[cfg(all(test, loom))]
mod models;
mod records;
mod state;
mod waiter;

use std::fmt;

use crossbeam_utils::CachePadded;

use self::records::Records;
use self::state::{Link, State};
pub use self::waiter::{Prewait, Waiter};
use crate::shim::atomic::Ordering::{AcqRel, Acquire, Relaxed, SeqCst};
use crate::shim::atomic::{AtomicU64, fence};

/// Lets threads sleep until a lock-free predicate holds, at almost no cost to those who make it
/// hold.
///
/// A waiter checks its predicate, calls [`prewait`](Waiter::prewait), checks again, and then calls
/// [`cancel_wait`](Prewait::cancel_wait) if it holds or [`commit_wait`](Prewait::commit_wait) to
/// sleep. A notifier makes the predicate true and then calls [`notify_one`](Self::notify_one) or
/// [`notify_all`](Self::notify_all). With nobody waiting, that is a fence and a load.
///
/// ```
/// use std::sync::atomic::{AtomicBool, Ordering};
/// use tussah_sync::EventCount;
///
/// let event = EventCount::new(1);
/// let ready = AtomicBool::new(false);
///
/// std::thread::scope(|threads| {
///     threads.spawn(|| {
///         let mut waiter = event.waiter().unwrap();
///         while !ready.load(Ordering::Acquire) {
///             let prewait = waiter.prewait();
///             if ready.load(Ordering::Acquire) {
///                 prewait.cancel_wait();
///             } else {
///                 prewait.commit_wait();
///             }
///         }
///     });
///     ready.store(true, Ordering::Release);
///     event.notify_one();
/// });
/// ```
///
/// # All waiters must wait for the same thing
///
/// A notification to a thread in prewait is an anonymous signal, which the next thread to commit
/// takes. That is correct only where any waiter can act on any notification, as the consumers of a
/// queue can. Suppose that A prewaits for generation 1, and B advances the generation, notifies
/// all, and waits for generation 2. B's commit can take A's signal, and A then sleeps for good.
/// Give waiters with different predicates a [`WaitSet`](crate::WaitSet), or a
/// [`Parker`](crate::Parker) each.
pub struct EventCount {
    state: CachePadded<AtomicU64>,
    records: Records,
}

impl EventCount {
    /// The most waiters that one `EventCount` can have: 16,383.
    ///
    /// ```
    /// assert_eq!(tussah_sync::EventCount::MAX_WAITERS, 16_383);
    /// ```
    pub const MAX_WAITERS: usize = state::MAX_RECORDS;

    /// Makes an `EventCount` with room for `waiters` [`Waiter`]s at a time. Any number of threads
    /// may notify. Memory for waiters is taken as they come.
    ///
    /// # Panics
    ///
    /// If `waiters` is more than [`MAX_WAITERS`](Self::MAX_WAITERS).
    ///
    /// ```
    /// let event = tussah_sync::EventCount::new(8);
    /// assert!(!event.has_waiters());
    /// ```
    #[track_caller]
    pub fn new(waiters: usize) -> Self {
        assert!(
            waiters <= Self::MAX_WAITERS,
            "an EventCount holds at most {} waiters, but {waiters} were asked for",
            Self::MAX_WAITERS,
        );
        Self {
            state: CachePadded::new(AtomicU64::new(State::QUIET.pack())),
            records: Records::new(waiters),
        }
    }

    /// Claims the right to wait, until the result is dropped. Returns `None` if it found every
    /// record claimed. This searches the records, so keep the result for repeated waits.
    ///
    /// ```
    /// let event = tussah_sync::EventCount::new(1);
    /// let first = event.waiter();
    /// assert!(first.is_some() && event.waiter().is_none());
    /// drop(first);
    /// assert!(event.waiter().is_some());
    /// ```
    pub fn waiter(&self) -> Option<Waiter<'_>> {
        Some(Waiter::new(self, self.records.claim()?))
    }

    /// Whether a notification would have reached anyone a moment ago.
    ///
    /// This is a load with no fence. It sees every earlier [`prewait`](Waiter::prewait) only if a
    /// `SeqCst` fence comes before it.
    ///
    /// ```
    /// let event = tussah_sync::EventCount::new(1);
    /// let mut waiter = event.waiter().unwrap();
    /// let prewait = waiter.prewait();
    /// assert!(event.has_waiters());
    /// ```
    #[inline]
    pub fn has_waiters(&self) -> bool {
        State::unpack(self.state.load(Relaxed)).has_waiters()
    }

    /// Signals one thread that is in prewait, or else wakes the newest sleeper. Returns whether
    /// there was either.
    ///
    /// Each `true` is matched by exactly one [`commit_wait`](Prewait::commit_wait) that returns or
    /// one [`cancel_wait`](Prewait::cancel_wait) that returns `true`.
    ///
    /// ```
    /// let event = tussah_sync::EventCount::new(1);
    /// assert!(!event.notify_one());
    ///
    /// let mut waiter = event.waiter().unwrap();
    /// let prewait = waiter.prewait();
    /// assert!(event.notify_one());
    /// prewait.commit_wait(); // Returns at once.
    /// ```
    #[inline]
    pub fn notify_one(&self) -> bool {
        // Pairs with the fence in `Waiter::prewait`.
        fence(SeqCst);
        self.has_waiters() && self.signal_or_pop()
    }

    /// Signals every thread that is in prewait and wakes every sleeper. Returns how many there
    /// were, each of which is matched as a `true` of [`notify_one`](Self::notify_one) is.
    ///
    /// ```
    /// let event = tussah_sync::EventCount::new(2);
    /// let (mut a, mut b) = (event.waiter().unwrap(), event.waiter().unwrap());
    /// let (a, b) = (a.prewait(), b.prewait());
    /// assert_eq!(event.notify_all(), 2);
    /// a.commit_wait();
    /// b.commit_wait();
    /// ```
    #[inline]
    pub fn notify_all(&self) -> usize {
        // Pairs with the fence in `Waiter::prewait`.
        fence(SeqCst);
        if self.has_waiters() { self.signal_and_pop_all() } else { 0 }
    }

    #[cold]
    fn signal_or_pop(&self) -> bool {
        let before = self.transition(|state| {
            if state.signals < state.prewaits {
                Some(State { signals: state.signals + 1, ..state })
            } else {
                Some(State { top: self.below(state.top.index()?), ..state })
            }
        });
        if let Some(top) = before.top.index().filter(|_| before.signals == before.prewaits) {
            self.records[top].parker.unpark();
        }
        before.has_waiters()
    }

    #[cold]
    fn signal_and_pop_all(&self) -> usize {
        let before = self.transition(|state| {
            let all = State { top: Link::END, signals: state.prewaits, ..state };
            state.has_waiters().then_some(all)
        });
        let (mut link, mut woken) = (before.top, (before.prewaits - before.signals) as usize);
        while let Some(index) = link.index() {
            // Read the link first: once woken, its owner may sleep again and overwrite it.
            link = self.below(index);
            self.records[index].parker.unpark();
            woken += 1;
        }
        woken
    }

    fn below(&self, index: usize) -> Link {
        // Relaxed: the push that published this link released it through the state word.
        Link(self.records[index].below.load(Relaxed))
    }

    /// Applies `step` atomically, unless it returns `None`. Returns the state it was applied to.
    fn transition(&self, mut step: impl FnMut(State) -> Option<State>) -> State {
        let step = |word| step(State::unpack(word)).map(State::pack);
        // Every transition pairs with those before and after it. That carries a sleeper's link to
        // the notifier, and the notifier's predicate to whoever takes its signal. Loom cannot see
        // the swap's own Acquire within its bounds: it adds to the load's only if other threads
        // change the word and change it back between the two.
        let (Ok(word) | Err(word)) = self.state.fetch_update(AcqRel, Acquire, step);
        State::unpack(word)
    }
}

impl fmt::Debug for EventCount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EventCount")
            .field("capacity", &self.records.len())
            .field("has_waiters", &self.has_waiters())
            .finish()
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::thread;

    use super::*;

    /// A notifier may read the top and its link, and stall while that sleeper is woken and sleeps
    /// again above another link. Its pop must then fail, so the state word must have changed.
    #[test]
    fn a_record_that_sleeps_again_changes_the_state_word() {
        let event = EventCount::new(1);
        event.records[0].epoch.store(state::LAST_EPOCH, Relaxed);
        let wake_once_asleep = |()| loop {
            let state = State::unpack(event.state.load(Acquire));
            if state.top.index().is_some() {
                assert!(event.notify_one());
                return state;
            }
            thread::yield_now();
        };
        let [before_wrap, after_wrap] = thread::scope(|threads| {
            threads.spawn(|| {
                let mut waiter = event.waiter().unwrap();
                (0..2).for_each(|_| waiter.prewait().commit_wait());
            });
            [(); 2].map(wake_once_asleep)
        });
        assert_ne!(before_wrap.pack(), after_wrap.pack());
    }
}
