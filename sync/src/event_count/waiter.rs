//! The waiter's side of the EventCount: prewait, and then cancel or commit.

use std::time::Duration;

use super::EventCount;
use super::state::{Link, State};
use crate::Parker;
use crate::on_unwind::on_unwind;
use crate::shim::atomic::Ordering::{Relaxed, Release, SeqCst};
use crate::shim::atomic::fence;

/// The right to wait on an [`EventCount`], from [`EventCount::waiter`].
///
/// ```
/// let event = tussah_sync::EventCount::new(1);
/// let mut waiter = event.waiter().unwrap();
/// waiter.wait_until(|| true);
/// ```
#[derive(Debug)]
pub struct Waiter<'event> {
    event: &'event EventCount,
    index: usize,
    /// Whether the state word counts this waiter as in prewait. Kept here rather than in the
    /// guard, so that a forgotten guard cannot get one waiter counted twice.
    in_prewait: bool,
}

impl<'event> Waiter<'event> {
    pub(super) fn new(event: &'event EventCount, index: usize) -> Self {
        Self { event, index, in_prewait: false }
    }

    /// Announces that this thread is about to sleep. Check the predicate after this call: a change
    /// that the check misses is followed by a notification that finds a waiter.
    ///
    /// ```
    /// let event = tussah_sync::EventCount::new(1);
    /// let mut waiter = event.waiter().unwrap();
    /// waiter.prewait().cancel_wait();
    /// ```
    ///
    /// The guard borrows the waiter, so one waiter cannot be in prewait twice:
    ///
    /// ```compile_fail,E0499
    /// let event = tussah_sync::EventCount::new(1);
    /// let mut waiter = event.waiter().unwrap();
    /// let first = waiter.prewait();
    /// let second = waiter.prewait();
    /// ```
    pub fn prewait(&mut self) -> Prewait<'_, 'event> {
        self.abandon();
        self.in_prewait = true;
        self.event.state.fetch_add(State::ONE_PREWAIT, Relaxed);
        // Pairs with the fence in `notify_one` and `notify_all`.
        fence(SeqCst);
        Prewait { waiter: self }
    }

    /// Sleeps until `ready` returns `true`: the whole protocol in one call. If `ready` panics, the
    /// notification that woke this thread goes to another.
    ///
    /// ```
    /// use std::sync::atomic::{AtomicU32, Ordering};
    ///
    /// let event = tussah_sync::EventCount::new(1);
    /// let level = AtomicU32::new(0);
    /// std::thread::scope(|threads| {
    ///     threads.spawn(|| {
    ///         level.store(3, Ordering::Release);
    ///         event.notify_all();
    ///     });
    ///     event.waiter().unwrap().wait_until(|| level.load(Ordering::Acquire) == 3);
    /// });
    /// ```
    pub fn wait_until(&mut self, mut ready: impl FnMut() -> bool) {
        let event = self.event;
        let mut ready = || on_unwind(&mut ready, || _ = event.notify_one());
        while !ready() {
            let prewait = self.prewait();
            if ready() {
                // A signal taken here may stand for a later change than the one that `ready` saw,
                // so the guard's drop passes it on.
                return;
            }
            prewait.commit_wait();
        }
    }

    fn cancel(&mut self) -> bool {
        self.in_prewait = false;
        // Only when every prewaiter has a signal is one of them surely ours.
        let owed = |state: State| state.signals == state.prewaits;
        owed(self.event.transition(|state| {
            Some(if owed(state) { state.take_signal() } else { state.withdraw() })
        }))
    }

    /// Returns where to wait for the notification, unless this has taken one.
    fn commit(&mut self) -> Option<&Parker> {
        self.in_prewait = false;
        let record = &self.event.records[self.index];
        let epoch = record.epoch.load(Relaxed);
        let before = self.event.transition(|state| {
            if state.signals > 0 {
                return Some(state.take_signal());
            }
            // Relaxed: the transition releases it.
            record.below.store(state.top.0, Relaxed);
            Some(State { top: Link::new(self.index, epoch), ..state.withdraw() })
        });
        (before.signals == 0).then(|| {
            record.epoch.store(epoch.wrapping_add(1), Relaxed);
            &record.parker
        })
    }

    /// Leaves prewait, if in it, and passes on any signal that this takes.
    fn abandon(&mut self) {
        if self.in_prewait && self.cancel() {
            self.event.notify_one();
        }
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        self.abandon();
        // Release: pairs with the Acquire in `EventCount::waiter`.
        self.event.records[self.index].claimed.store(false, Release);
    }
}

/// A waiter between [`prewait`](Waiter::prewait) and its decision.
///
/// Dropping it cancels the wait, and passes on any notification that it had received.
///
/// ```
/// let event = tussah_sync::EventCount::new(1);
/// let mut waiter = event.waiter().unwrap();
/// drop(waiter.prewait());
/// assert!(!event.has_waiters());
/// ```
#[derive(Debug)]
#[must_use = "dropping the guard cancels the wait"]
pub struct Prewait<'waiter, 'event> {
    waiter: &'waiter mut Waiter<'event>,
}

impl Prewait<'_, '_> {
    /// Gives up the wait because the predicate holds. Returns whether this consumed a notification.
    ///
    /// A thread that consumed one and will not act on it must notify again, or another waiter may
    /// sleep through it. Dropping the guard does that.
    ///
    /// ```
    /// let event = tussah_sync::EventCount::new(1);
    /// let mut waiter = event.waiter().unwrap();
    /// assert!(!waiter.prewait().cancel_wait());
    ///
    /// let prewait = waiter.prewait();
    /// event.notify_one();
    /// assert!(prewait.cancel_wait());
    /// ```
    pub fn cancel_wait(self) -> bool {
        self.waiter.cancel()
    }

    /// Sleeps until notified, or returns at once if a signal is pending. The predicate may be false
    /// again by then, so check it in a loop.
    ///
    /// ```
    /// let event = tussah_sync::EventCount::new(1);
    /// let mut waiter = event.waiter().unwrap();
    /// let prewait = waiter.prewait();
    /// std::thread::scope(|threads| {
    ///     threads.spawn(|| event.notify_one());
    ///     prewait.commit_wait();
    /// });
    /// ```
    pub fn commit_wait(self) {
        if let Some(parker) = self.waiter.commit() {
            parker.park();
        }
    }

    /// As [`commit_wait`](Self::commit_wait), but if no notification has come after about `time`,
    /// this thread calls `alarm` and then waits on.
    ///
    /// A waiter cannot withdraw once it has committed. So this is how to have *some* waiter wake
    /// after a time: `alarm` notifies one, which is the one that committed last. If `alarm` panics,
    /// the panic is resumed when the wait is over.
    ///
    /// ```
    /// let event = tussah_sync::EventCount::new(1);
    /// let mut waiter = event.waiter().unwrap();
    /// let time = std::time::Duration::from_millis(1);
    /// waiter.prewait().commit_wait_with_alarm(time, || assert!(event.notify_one()));
    /// ```
    pub fn commit_wait_with_alarm(self, time: Duration, alarm: impl FnOnce()) {
        let Some(parker) = self.waiter.commit() else { return };
        if !parker.await_token(time) {
            // The record is on the stack of sleepers until it has been notified.
            on_unwind(alarm, || parker.park());
        }
        parker.park();
    }
}

impl Drop for Prewait<'_, '_> {
    fn drop(&mut self) {
        self.waiter.abandon();
    }
}
