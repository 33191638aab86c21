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
//!
//! A queue cannot be looked into, so a worker takes itself off the count before it knows whether it
//! will get a task. It is *undecided* meanwhile, and a team that is short waits to see.
//!
//! A worker that has no thread yet counts as asleep, behind all that do have one: a wake starts it,
//! as a searcher. It is not free, since the system may refuse the thread.

use crossbeam_utils::CachePadded;
use tussah_sync::{EventCount, Prewait, Waiter};

use super::races::race_point;
use crate::shim::atomic::Ordering::{Relaxed, Release, SeqCst};
use crate::shim::atomic::{AtomicUsize, fence};

/// The most that one thread wakes at a time. Each of those wakes as many again: a tree.
const FAN_OUT: usize = 2;

/// More searchers than there can be sleepers.
const EVERYONE: usize = EventCount::MAX_WAITERS;

/// One undecided worker, in the word whose low bits count the free ones.
const UNDECIDED: usize = 1 << 16;

/// What the protocol needs of its pool.
pub(super) trait Crew {
    /// Whether there is anything that a worker could take. After a `SeqCst` fence it misses
    /// nothing.
    fn has_work(&self) -> bool;

    /// Starts a worker, which takes over a count of the searchers. If it cannot, it returns `false`
    /// and has seen `startable` at zero.
    fn start_worker(&self) -> bool;

    /// Notes that this thread has woken a worker.
    fn count_wake(&self) {}
}

pub(super) struct Idle {
    counts: CachePadded<Counts>,
    /// Workers that a wake could start. `Relaxed`: whoever raises it fences, and looks for work.
    startable: AtomicUsize,
    event: EventCount,
}

/// They share a line, since a worker changes both when it takes work and when it is done. They are
/// accessed `Relaxed`, but for `stop_searching`: the fences order them.
#[derive(Default)]
struct Counts {
    searchers: AtomicUsize,
    /// Workers that are idle at top level, asleep or not, less those that teams count on; and the
    /// `UNDECIDED`.
    free: AtomicUsize,
}

impl Idle {
    pub(super) fn new(workers: usize) -> Self {
        Self {
            counts: CachePadded::default(),
            startable: AtomicUsize::new(0),
            event: EventCount::new(workers),
        }
    }

    pub(super) fn free(&self) -> usize {
        self.counts.free.load(Relaxed) % UNDECIDED
    }

    pub(super) fn startable(&self) -> usize {
        self.startable.load(Relaxed)
    }

    pub(super) fn set_startable(&self, workers: usize) {
        if self.startable() != workers {
            self.startable.store(workers, Relaxed);
        }
    }

    /// Whether a worker is free, or one could be started.
    #[inline]
    pub(super) fn has_reserve(&self) -> bool {
        self.free() > 0 || self.startable() > 0
    }

    /// Counts a worker as free. This thread must be a searcher, or call `wake_for_freed_work`.
    pub(super) fn become_free(&self) {
        self.counts.free.fetch_add(1, Relaxed);
    }

    /// Takes this idle worker off the count, unless teams need it.
    pub(super) fn engage(&self) -> bool {
        self.draft(1, 1, || false).is_ok()
    }

    /// As `engage`, if `take` then gets some work.
    pub(super) fn engage_for<T>(&self, take: impl FnOnce() -> Option<T>) -> Option<T> {
        let begin = |word| (word % UNDECIDED > 0).then(|| word + UNDECIDED - 1);
        self.counts.free.fetch_update(Relaxed, Relaxed, begin).ok()?;
        race_point();
        let work = take();
        self.counts.free.fetch_sub(UNDECIDED - usize::from(work.is_none()), Relaxed);
        work
    }

    /// Takes from `least` to `most` workers off the count, and returns how many. The error is how
    /// many there were. While it is short of `most` and some are undecided, it calls `wait`, until
    /// that returns `false`.
    pub(super) fn draft(
        &self,
        least: usize,
        most: usize,
        mut wait: impl FnMut() -> bool,
    ) -> Result<usize, usize> {
        loop {
            let word = self.counts.free.load(Relaxed);
            let taken = most.min(word % UNDECIDED);
            if taken < most && word >= UNDECIDED && wait() {
                continue;
            } else if taken < least {
                return Err(taken);
            } else if self
                .counts
                .free
                .compare_exchange(word, word - taken, Relaxed, Relaxed)
                .is_ok()
            {
                return Ok(taken);
            }
        }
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

    /// Stops searching to do something else. The last searcher passes the wake on if there is work.
    pub(super) fn stop_searching(&self, crew: &impl Crew) {
        // Release: pairs with the fence of the last searcher to stop or sleep. This one may have
        // vacated a place or become free since its own last fence, and so made work available.
        if self.counts.searchers.fetch_sub(1, Release) == 1 {
            // Pairs with the fence of a publisher that relied on this searcher.
            fence(SeqCst);
            if self.has_sleepers() && crew.has_work() {
                self.wake(1, crew);
            }
        }
    }

    /// Stops searching and sleeps, if it `may_sleep`. Returns as a searcher, and says whether it
    /// slept.
    pub(super) fn sleep(&self, waiter: &mut Waiter<'_>, may_sleep: impl FnOnce() -> bool) -> bool {
        self.sleep_by(waiter, may_sleep, |prewait| prewait.commit_wait())
    }

    /// As `sleep`, with another way to `commit` to the wait.
    pub(super) fn sleep_by(
        &self,
        waiter: &mut Waiter<'_>,
        may_sleep: impl FnOnce() -> bool,
        commit: impl FnOnce(Prewait<'_, '_>),
    ) -> bool {
        self.counts.searchers.fetch_sub(1, Relaxed);
        // The fence in here pairs with the publisher's.
        let prewait = waiter.prewait();
        let sleeps = may_sleep();
        if sleeps {
            commit(prewait);
        } else if !prewait.cancel_wait() {
            // With no notification comes no count.
            self.start_searching();
        }
        sleeps
    }

    #[inline]
    fn has_sleepers(&self) -> bool {
        self.event.has_waiters() || self.startable() > 0
    }

    /// Whether `wake(wanted)` may have anything to do.
    #[inline]
    pub(super) fn needs_wake(&self, wanted: usize) -> bool {
        self.searchers() < wanted && self.has_sleepers()
    }

    /// Wakes workers, up to `FAN_OUT`, until `wanted` are searching, and starts one at most. A
    /// `SeqCst` fence must separate this from the publishing of the work.
    pub(super) fn wake(&self, wanted: usize, crew: &impl Crew) {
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
                crew.count_wake();
                race_point();
            } else if self.startable() > 0 && crew.start_worker() {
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
    pub(super) fn wake_for_new_work(&self, wanted: usize, crew: &impl Crew) {
        // Pairs with the fences of searchers that stop or sleep.
        fence(SeqCst);
        self.wake(wanted, crew);
    }

    /// Wakes every worker, so that it sees whether it is to leave.
    pub(super) fn wake_all(&self, crew: &impl Crew) {
        // Pairs with the fence in `prewait`.
        fence(SeqCst);
        if self.event.has_waiters() {
            // Each needs its count before it runs, and how many they are is known only afterwards.
            self.counts.searchers.fetch_add(EVERYONE, Relaxed);
            let woken = self.event.notify_all();
            self.counts.searchers.fetch_sub(EVERYONE - woken, Relaxed);
            // A publisher may have relied on the searchers that there never were.
            self.wake_for_freed_work(crew);
        }
    }

    /// Wakes a worker if there is work and no searcher, after a step that may have made that so.
    pub(super) fn wake_for_freed_work(&self, crew: &impl Crew) {
        // Pairs with the fences of publishers, and of searchers that stop or sleep.
        fence(SeqCst);
        if self.needs_wake(1) && crew.has_work() {
            self.wake(1, crew);
        }
    }
}
