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

use crossbeam_utils::CachePadded;
use tussah_sync::{EventCount, Waiter};

use super::shim::atomic::Ordering::{Relaxed, Release, SeqCst};
use super::shim::atomic::{AtomicUsize, fence};

/// The most that one thread wakes at a time. Each of those wakes as many again: a tree.
const FAN_OUT: usize = 2;

pub(super) struct Idle {
    /// Accessed `Relaxed`, but for `stop_searching`: the fences order it.
    searchers: CachePadded<AtomicUsize>,
    event: EventCount,
}

impl Idle {
    pub(super) fn new(workers: usize) -> Self {
        Self { searchers: CachePadded::new(AtomicUsize::new(0)), event: EventCount::new(workers) }
    }

    pub(super) fn waiter(&self) -> Waiter<'_> {
        self.event.waiter().expect("there is a record for each worker")
    }

    pub(super) fn searchers(&self) -> usize {
        self.searchers.load(Relaxed)
    }

    pub(super) fn start_searching(&self) {
        self.searchers.fetch_add(1, Relaxed);
    }

    /// Stops searching because work was found. The last searcher passes the wake on if `more_work`.
    pub(super) fn stop_searching(&self, more_work: impl FnOnce() -> bool) {
        // Release: pairs with the fence of the last searcher to stop or sleep. This one may have
        // vacated a place since its own last fence, and so made work available.
        if self.searchers.fetch_sub(1, Release) == 1 {
            // Pairs with the fence of a publisher that relied on this searcher.
            fence(SeqCst);
            if self.event.has_waiters() && more_work() {
                self.wake(1);
            }
        }
    }

    /// Stops searching and sleeps, unless `has_work`. Returns as a searcher.
    pub(super) fn sleep(&self, waiter: &mut Waiter<'_>, has_work: impl FnOnce() -> bool) {
        self.searchers.fetch_sub(1, Relaxed);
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
            if self.searchers.fetch_update(Relaxed, Relaxed, reserve).is_err() {
                return;
            }
            if self.event.notify_one() {
                woken += 1;
            } else {
                // Another publisher may have relied on the searcher that was never woken, and a
                // worker may have fallen asleep since. Take the count back and look again.
                self.searchers.fetch_sub(1, Relaxed);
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
