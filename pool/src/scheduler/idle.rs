//! Workers that have nothing to do: who is searching, who sleeps, and when to wake one.
//!
//! Invariant: **while there is work that a worker could take, a worker is searching or none is
//! asleep.** Three steps keep it, each a write, a `SeqCst` fence and a read:
//!
//! | Who | Writes | Then reads | And acts |
//! |---|---|---|---|
//! | a publisher | its work | the searchers | wakes one if there is none |
//! | a searcher that found work | one searcher fewer | all work, if it was the last | wakes one if there is more |
//! | a searcher that gives up | one searcher fewer, and prewait | all work | searches on if there is any |
//!
//! A woken worker counts as a searcher from the moment of the wake, so a burst of publishers wakes
//! one worker and not one each. The count is anonymous, like the EventCount's signals: it passes to
//! whichever worker consumes the notification.
//!
//! So is a team's draft. Invariant: **the idle workers are as many as the `free` count and the
//! unfilled ranks of all teams together.** A draft turns some of the count into ranks, in one step.
//! A worker must take one off the count to do anything but fill a rank, so enough always stay for
//! the ranks. While the count is zero, ranks are the only work that a worker could take. Whoever
//! raises it is a searcher, and so finds what was passed over.

use crossbeam_utils::CachePadded;
use tussah_sync::{EventCount, Waiter};

use super::shim::atomic::Ordering::{Relaxed, Release, SeqCst};
use super::shim::atomic::{AtomicUsize, fence};

/// The most that one thread wakes at a time. Each of those wakes as many again: a tree.
const FAN_OUT: usize = 2;

pub(super) struct Idle {
    counts: CachePadded<Counts>,
    event: EventCount,
}

/// They share a line, since a worker changes both when it takes work and when it is done. They are
/// accessed `Relaxed`, but for `stop_searching`: the fences order them.
#[derive(Default)]
struct Counts {
    searchers: AtomicUsize,
    /// Workers that are idle at top level, asleep or not, less those that teams count on.
    free: AtomicUsize,
}

impl Idle {
    pub(super) fn new(workers: usize) -> Self {
        Self { counts: CachePadded::default(), event: EventCount::new(workers) }
    }

    pub(super) fn free(&self) -> usize {
        self.counts.free.load(Relaxed)
    }

    /// Counts this worker as free. It must be a searcher.
    pub(super) fn become_free(&self) {
        self.counts.free.fetch_add(1, Relaxed);
    }

    /// Takes this idle worker off the count, unless teams need it.
    pub(super) fn engage(&self) -> bool {
        self.draft(1, 1).is_ok()
    }

    /// Takes from `least` to `most` workers off the count, and returns how many. The error is how
    /// many there were.
    pub(super) fn draft(&self, least: usize, most: usize) -> Result<usize, usize> {
        let take = |free: usize| (free >= least).then(|| free.saturating_sub(most));
        self.counts.free.fetch_update(Relaxed, Relaxed, take).map(|free| free.min(most))
    }

    pub(super) fn waiter(&self) -> Waiter<'_> {
        self.event.waiter().expect("there is a record for each worker")
    }

    pub(super) fn searchers(&self) -> usize {
        self.counts.searchers.load(Relaxed)
    }

    pub(super) fn start_searching(&self) {
        self.counts.searchers.fetch_add(1, Relaxed);
    }

    /// Stops searching because work was found. The last searcher passes the wake on if `more_work`.
    pub(super) fn stop_searching(&self, more_work: impl FnOnce() -> bool) {
        // Release: pairs with the fence of the last searcher to stop or sleep. This one may have
        // vacated a place or become free since its own last fence, and so made work available.
        if self.counts.searchers.fetch_sub(1, Release) == 1 {
            // Pairs with the fence of a publisher that relied on this searcher.
            fence(SeqCst);
            if self.event.has_waiters() && more_work() {
                self.wake(1);
            }
        }
    }

    /// Stops searching and sleeps, unless `has_work`. Returns as a searcher.
    pub(super) fn sleep(&self, waiter: &mut Waiter<'_>, has_work: impl FnOnce() -> bool) {
        self.counts.searchers.fetch_sub(1, Relaxed);
        // The fence in here pairs with the publisher's.
        let prewait = waiter.prewait();
        if !has_work() {
            prewait.commit_wait();
        } else if !prewait.cancel_wait() {
            // With no notification comes no count.
            self.start_searching();
        }
    }

    /// Whether `wake(wanted)` may have anything to do.
    #[inline]
    pub(super) fn needs_wake(&self, wanted: usize) -> bool {
        self.searchers() < wanted && self.event.has_waiters()
    }

    /// Wakes workers, up to `FAN_OUT`, until `wanted` are searching. A `SeqCst` fence must separate
    /// this from the publishing of the work.
    pub(super) fn wake(&self, wanted: usize) {
        let mut woken = 0;
        while woken < FAN_OUT && self.needs_wake(wanted) {
            let reserve = |searchers| (searchers < wanted).then_some(searchers + 1);
            if self.counts.searchers.fetch_update(Relaxed, Relaxed, reserve).is_err() {
                return;
            }
            if self.event.notify_one() {
                woken += 1;
            } else {
                // Another publisher may have relied on the searcher that was never woken, and a
                // worker may have fallen asleep since. Take the count back and look again.
                self.counts.searchers.fetch_sub(1, Relaxed);
                // Pairs with that publisher's fence, and with that worker's.
                fence(SeqCst);
            }
        }
    }

    /// Wakes every worker so that it can exit. The count of searchers means nothing afterwards.
    pub(super) fn wake_all_to_exit(&self) {
        self.event.notify_all();
    }
}
