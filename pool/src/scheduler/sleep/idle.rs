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
//! A worker that has no thread yet counts as asleep, behind all that do have one: a wake starts it,
//! as a searcher.
//!
//! To reach one worker in particular, a thread *wakes it by name*: it marks the worker's
//! [`SleepState`] as notified, and wakes all. No other worker goes to sleep until the notified one
//! has woken, since it could take that one's signal.

use crossbeam_utils::CachePadded;
use tussah_sync::{EventCount, Prewait, Waiter};

use super::capacity::Capacity;
use crate::scheduler::base::races::race_point;
use crate::shim::atomic::Ordering::{Relaxed, Release, SeqCst};
use crate::shim::atomic::{AtomicU8, AtomicUsize, fence};
use crate::shim::yield_now;

/// The most that one thread wakes at a time. Each of those wakes as many again: a tree.
const FAN_OUT: usize = 2;

/// What the protocol needs of its pool.
pub(crate) trait Pool {
    /// Whether there is anything that a worker could take. After a `SeqCst` fence it misses
    /// nothing.
    fn has_work(&self) -> bool;

    /// Starts a worker, which takes over a count of the searchers. If it cannot, it returns `false`
    /// and has seen `startable` at zero.
    fn start_worker(&self) -> bool;

    /// Notes that this thread has woken a worker.
    fn count_wake(&self) {}
}

const AWAKE: u8 = 0;
const ASLEEP: u8 = 1;
const NOTIFIED: u8 = 2;

/// One worker's state. It is `ASLEEP` from before its prewait until the sleep is over.
#[derive(Default)]
pub(crate) struct SleepState(AtomicU8);

/// The counts are accessed `Relaxed`, but for `stop_searching`: the fences order them.
pub(crate) struct Idle {
    counts: CachePadded<Counts>,
    /// Workers that a wake could start. Whoever raises it fences, and looks for work.
    startable: AtomicUsize,
    /// Workers that have been notified by name, and have yet to wake.
    notified: AtomicUsize,
    event: EventCount,
}

/// The searchers share a cache line with the capacity, since a worker changes both when it takes
/// work and when it is done.
#[derive(Default)]
struct Counts {
    searchers: AtomicUsize,
    capacity: Capacity,
}

impl Idle {
    pub(crate) fn new(workers: usize) -> Self {
        Self {
            counts: CachePadded::default(),
            startable: AtomicUsize::new(0),
            notified: AtomicUsize::new(0),
            event: EventCount::new(workers),
        }
    }

    #[inline]
    pub(crate) fn capacity(&self) -> &Capacity {
        &self.counts.capacity
    }

    pub(crate) fn startable(&self) -> usize {
        self.startable.load(Relaxed)
    }

    pub(crate) fn set_startable(&self, workers: usize) {
        if self.startable() != workers {
            self.startable.store(workers, Relaxed);
        }
    }

    pub(crate) fn waiter(&self) -> Waiter<'_> {
        self.event.waiter().expect("there is a record for each worker")
    }

    pub(crate) fn searchers(&self) -> usize {
        self.counts.searchers.load(Relaxed)
    }

    pub(crate) fn start_searching(&self) {
        self.counts.searchers.fetch_add(1, Relaxed);
    }

    /// Stops searching to do something else. The last searcher passes the wake on if there is work.
    pub(crate) fn stop_searching(&self, pool: &(impl Pool + ?Sized)) {
        // Release: pairs with the fence of the last searcher to stop or sleep. This one may have
        // left a call or become free since its own last fence, and so made work available.
        if self.counts.searchers.fetch_sub(1, Release) == 1 {
            // Pairs with the fence of a publisher that relied on this searcher.
            fence(SeqCst);
            if self.has_sleepers() && pool.has_work() {
                self.wake(1, pool);
            }
        }
    }

    /// Stops searching, and sleeps by calling `commit` if the worker `may_sleep`. The worker is a
    /// searcher again on return. Returns whether it slept.
    pub(crate) fn sleep(
        &self,
        waiter: &mut Waiter<'_>,
        state: &SleepState,
        may_sleep: impl FnOnce() -> bool,
        commit: impl FnOnce(Prewait<'_, '_>),
    ) -> bool {
        state.0.store(ASLEEP, Relaxed);
        self.counts.searchers.fetch_sub(1, Relaxed);
        // The fence in here pairs with the publisher's, and with that in `wake_by_name`.
        let prewait = waiter.prewait();
        let gives_way = self.notified.load(Relaxed) > 0;
        let sleeps = !gives_way && may_sleep();
        if sleeps {
            commit(prewait);
        } else if !prewait.cancel_wait() {
            // With no notification comes no count.
            self.start_searching();
        }
        if state.0.swap(AWAKE, Relaxed) == NOTIFIED {
            self.notified.fetch_sub(1, Relaxed);
        } else if gives_way {
            yield_now();
        }
        sleeps
    }

    #[inline]
    fn has_sleepers(&self) -> bool {
        self.event.has_waiters() || self.startable() > 0
    }

    /// Whether `wake(wanted)` may have anything to do.
    #[inline]
    pub(crate) fn needs_wake(&self, wanted: usize) -> bool {
        self.searchers() < wanted && self.has_sleepers()
    }

    /// Wakes workers, up to `FAN_OUT`, until `wanted` are searching, and starts one at most. A
    /// `SeqCst` fence must separate this from the publishing of the work.
    pub(crate) fn wake(&self, wanted: usize, pool: &(impl Pool + ?Sized)) {
        let mut woken = 0;
        // A woken worker may stop searching before this thread goes on. It then passes the wake on
        // if there is more work, so it needs no replacement from here.
        while woken < wanted.min(FAN_OUT) && self.needs_wake(wanted) {
            let reserve = |searchers| (searchers < wanted).then_some(searchers + 1);
            if self.counts.searchers.fetch_update(Relaxed, Relaxed, reserve).is_err() {
                return;
            }
            if self.event.notify_one() {
                woken += 1;
                pool.count_wake();
                race_point();
            } else if self.startable() > 0 && pool.start_worker() {
                return;
            } else {
                // Another publisher may have relied on the searcher that was never woken, and a
                // worker may have fallen asleep since. Take the count back and look again.
                self.counts.searchers.fetch_sub(1, Relaxed);
                // Pairs with that publisher's fence, and with that worker's.
                fence(SeqCst);
            }
        }
    }

    /// As `wake`, straight after the publishing.
    pub(crate) fn wake_for_new_work(&self, wanted: usize, pool: &(impl Pool + ?Sized)) {
        // Pairs with the fences of searchers that stop or sleep.
        fence(SeqCst);
        self.wake(wanted, pool);
    }

    /// Makes sure that each of the `workers`, before it next sleeps, sees what this thread has
    /// written. Returns whether this thread must call `wake_all` for that.
    pub(crate) fn wake_by_name<'a>(&self, workers: impl Iterator<Item = &'a SleepState>) -> bool {
        // Pairs with the fence in `prewait`.
        fence(SeqCst);
        let mut must_wake = false;
        for state in workers.filter(|state| state.0.load(Relaxed) == ASLEEP) {
            self.notified.fetch_add(1, Relaxed);
            if state.0.compare_exchange(ASLEEP, NOTIFIED, Relaxed, Relaxed).is_ok() {
                must_wake = true;
            } else {
                self.notified.fetch_sub(1, Relaxed);
            }
        }
        must_wake
    }

    pub(crate) fn wake_all(&self, pool: &(impl Pool + ?Sized)) {
        // Each needs its count before it runs, and how many they are is known only afterwards.
        self.counts.searchers.fetch_add(EventCount::MAX_WAITERS, Relaxed);
        let woken = self.event.notify_all();
        self.counts.searchers.fetch_sub(EventCount::MAX_WAITERS - woken, Relaxed);
        // A publisher may have relied on the searchers that there never were.
        self.wake_for_freed_work(pool);
    }

    /// Wakes a worker if there is work and no searcher, after a step that may have made that so.
    pub(crate) fn wake_for_freed_work(&self, pool: &(impl Pool + ?Sized)) {
        // Pairs with the fences of publishers, and of searchers that stop or sleep.
        fence(SeqCst);
        if self.needs_wake(1) && pool.has_work() {
            self.wake(1, pool);
        }
    }
}
