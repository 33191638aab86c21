//! How many threads are at a pool's work, and whether one more may begin.
//!
//! ```text
//!  63        62    60 59      42 41     28 27        14 13    0
//! +---------+--------+----------+---------+------------+-------+
//! | waiting | spares | callers  | workers | tentative  | free  |
//! +---------+--------+----------+---------+------------+-------+
//! ```
//!
//! `workers` and `callers` are at work, and not in `blocking`: each holds one of the pool's
//! *permits*. Callers are counted only in a pool whose size `n` is a limit. Together they are at
//! most `n + 1`, and the callers at most `n`. The permit beyond `n` is for what nobody else would
//! run: a caller's own call, or work that a caller may be blocked on. `waiting` says that callers
//! are queued for their turn.
//!
//! Forks and tasks have the same right to the permit beyond `n`. Otherwise a newer one could take
//! the permit of an older that it waits for. Only some tasks may have a spare worker, so `spares`
//! counts the workers that have filled the pool with such tasks, until they search again or block.
//! Meanwhile any fork or task may have a spare.
//!
//! `free` workers are idle, asleep or not, and no team has reserved them. Invariant: **the idle
//! workers are as many as the `free` count and the unfilled ranks of all teams together.** A team
//! turns some of the count into ranks, in one step. A worker must take one off the count to do
//! anything but fill a rank, so enough always stay for the ranks. Whoever raises it is a searcher,
//! and so finds what was passed over.
//!
//! A queue of tasks cannot be looked into, so a worker counts as at work before it knows whether it
//! will get one. It is `tentative` meanwhile, and a team that is short waits to see.
//!
//! All accesses are `Relaxed`: the word guards no data, and the fences of `idle` order it.

use std::ptr;

use crate::shim::atomic::AtomicU64;
use crate::shim::atomic::Ordering::Relaxed;
use crate::shim::thread_cells;

const FREE: u64 = 1;
const TENTATIVE: u64 = 1 << 14;
const WORKER: u64 = 1 << 28;
const CALLER: u64 = 1 << 42;
const SPARE: u64 = 1 << 60;
const WAITING: u64 = 1 << 63;
const MOST_SPARES: u64 = WAITING / SPARE - 1;

thread_cells! {
    /// The word in which this thread counts among the spares, or null.
    static SPARE_IN: *const Capacity = ptr::null();
}

/// What a worker would begin, which decides how many threads may be at work already.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Demand {
    /// A loop, which promises no concurrency.
    Loop,
    /// A fork, a task or a call that is handed over. So is a loop that a scope's body may be
    /// waiting for, or that comes before background work.
    Task,
    /// A task that all `n` workers may be blocked on.
    Spare,
    /// A broadcast, or a call that has to run for two pools to get out of each other's way.
    Urgent,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Worker,
    /// A worker that counts among the spares.
    Spare,
    Caller,
}

impl Role {
    #[inline]
    fn one(self) -> u64 {
        match self {
            Self::Worker => WORKER,
            Self::Spare => WORKER + SPARE,
            Self::Caller => CALLER,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Counts(u64);

impl Counts {
    #[inline]
    pub(crate) fn free(self) -> usize {
        (self.0 % TENTATIVE) as usize
    }

    fn tentative(self) -> usize {
        (self.0 % WORKER / TENTATIVE) as usize
    }

    #[inline]
    pub(crate) fn workers(self) -> usize {
        (self.0 % CALLER / WORKER) as usize
    }

    #[inline]
    pub(crate) fn callers(self) -> usize {
        (self.0 % SPARE / CALLER) as usize
    }

    #[inline]
    fn spares(self) -> u64 {
        self.0 % WAITING / SPARE
    }

    #[inline]
    pub(crate) fn has_waiting(self) -> bool {
        self.0 >= WAITING
    }

    #[inline]
    pub(crate) fn at_work(self) -> usize {
        self.workers() + self.callers()
    }

    /// Whether a worker may begin work of that `demand`, in a pool of `size`.
    #[inline]
    pub(crate) fn allows(self, demand: Demand, size: usize) -> bool {
        let may_be_extra = match demand {
            Demand::Urgent => return true,
            Demand::Spare => return self.at_work() <= size,
            Demand::Task if self.spares() > 0 => return self.at_work() <= size,
            Demand::Task => true,
            Demand::Loop => self.callers() <= 1,
        };
        self.workers() < size && self.at_work() < size + usize::from(may_be_extra)
    }

    /// Whether a worker that begins work of that `demand` may have found no free permit for older
    /// work. The last of the `n` permits counts too, since it may have come free after the worker
    /// looked.
    fn makes_spare(self, demand: Demand, size: usize) -> bool {
        demand == Demand::Spare && self.workers() >= (size - 1).max(1)
    }

    /// Whether a worker at work could begin another task if it stopped.
    pub(crate) fn lets_worker_go_on(self, size: usize) -> bool {
        self.workers() <= size && self.at_work() <= size + 1
    }

    /// Whether several callers work, and the thread beyond `size` is at work too.
    pub(crate) fn is_crowded(self, size: usize) -> bool {
        self.callers() > 1 && self.at_work() > size
    }
}

/// A method that lowers the number of threads at work returns the counts from before that step,
/// since callers may be waiting for their turn.
#[derive(Default)]
pub(crate) struct Capacity(AtomicU64);

impl Capacity {
    #[inline]
    pub(crate) fn counts(&self) -> Counts {
        Counts(self.0.load(Relaxed))
    }

    #[inline]
    fn try_add(&self, step: u64, may: impl Fn(Counts) -> bool) -> bool {
        let add = |word| may(Counts(word)).then(|| word.wrapping_add(step));
        self.0.fetch_update(Relaxed, Relaxed, add).is_ok()
    }

    /// Counts a worker as free that has not been at work. This thread must be a searcher.
    pub(crate) fn add_free(&self) {
        self.0.fetch_add(FREE, Relaxed);
    }

    /// Takes this idle worker off the count, unless teams need it.
    pub(crate) fn try_remove_free(&self) -> bool {
        self.try_add(FREE.wrapping_neg(), |counts| counts.free() > 0)
    }

    /// Sets this idle worker to work, unless teams need it or too many threads are at work.
    pub(crate) fn try_begin(&self, demand: Demand, size: usize) -> bool {
        self.try_add_worker(WORKER - FREE, demand, size)
    }

    /// As `try_begin`, for a worker that must then `confirm` or `withdraw`.
    pub(crate) fn try_begin_tentatively(&self, demand: Demand, size: usize) -> bool {
        self.try_add_worker(WORKER + TENTATIVE - FREE, demand, size)
    }

    fn try_add_worker(&self, step: u64, demand: Demand, size: usize) -> bool {
        let may = |counts: Counts| counts.free() > 0 && counts.allows(demand, size);
        self.add_worker(step, may, |counts| counts.makes_spare(demand, size))
    }

    fn add_worker(
        &self,
        step: u64,
        may: impl Fn(Counts) -> bool,
        is_spare: impl Fn(Counts) -> bool,
    ) -> bool {
        let counts_as_spare = |word| is_spare(Counts(word)) && Counts(word).spares() < MOST_SPARES;
        let add = |word| {
            may(Counts(word)).then(|| word + step + SPARE * u64::from(counts_as_spare(word)))
        };
        let before = self.0.fetch_update(Relaxed, Relaxed, add);
        if before.is_ok_and(counts_as_spare) {
            SPARE_IN.set(self);
        }
        before.is_ok()
    }

    /// The role of this thread, which must be a worker at work.
    pub(crate) fn role_of_worker(&self) -> Role {
        if ptr::eq(SPARE_IN.get(), self) { Role::Spare } else { Role::Worker }
    }

    /// Makes this worker free, and takes `more` off the word.
    fn free_worker(&self, more: u64) -> Counts {
        let role = self.role_of_worker();
        if role == Role::Spare {
            SPARE_IN.set(ptr::null());
        }
        Counts(self.0.fetch_sub(role.one() + more - FREE, Relaxed))
    }

    pub(crate) fn confirm(&self) {
        self.0.fetch_sub(TENTATIVE, Relaxed);
    }

    pub(crate) fn withdraw(&self) -> Counts {
        self.free_worker(TENTATIVE)
    }

    /// Makes a worker that is at work free. This thread must be a searcher.
    pub(crate) fn end(&self) -> Counts {
        self.free_worker(0)
    }

    /// Sets from `least` to `most` free workers to work, and returns how many. The error is how
    /// many it could have had. While it is short of `most` and some are tentative, it calls `wait`,
    /// until that returns `false`.
    pub(crate) fn reserve(
        &self,
        least: usize,
        most: usize,
        size: usize,
        mut wait: impl FnMut() -> bool,
    ) -> Result<usize, usize> {
        loop {
            let counts = self.counts();
            // A spare may be free, but is no further worker for a team.
            let free_permits =
                (size + 1).saturating_sub(counts.at_work().max(counts.workers() + 1));
            let taken = most.min(counts.free()).min(free_permits);
            let reserved = counts.0 + taken as u64 * (WORKER - FREE);
            if taken < most && counts.tentative() > 0 && wait() {
                continue;
            } else if taken < least {
                return Err(taken);
            } else if self.0.compare_exchange(counts.0, reserved, Relaxed, Relaxed).is_ok() {
                return Ok(taken);
            }
        }
    }

    /// Counts a caller if a permit is free. One that `is_new` does not pass those that wait.
    #[inline]
    pub(crate) fn try_admit(&self, size: usize, is_new: bool) -> bool {
        self.try_add(CALLER, |counts| {
            counts.callers() < size && counts.at_work() <= size && !(is_new && counts.has_waiting())
        })
    }

    pub(crate) fn set_waiting(&self, are_waiting: bool) {
        if are_waiting {
            self.0.fetch_or(WAITING, Relaxed);
        } else {
            self.0.fetch_and(!WAITING, Relaxed);
        }
    }

    /// Counts a thread as at work, whatever the limit. A spare must do so itself, and becomes a
    /// plain worker if the `spares` field is full.
    pub(crate) fn add(&self, role: Role) {
        if role == Role::Spare {
            SPARE_IN.set(ptr::null());
            self.add_worker(WORKER, |_| true, |_| true);
        } else {
            self.0.fetch_add(role.one(), Relaxed);
        }
    }

    /// Counts a thread off that does not become free: a caller, or a worker that is blocked.
    #[inline]
    pub(crate) fn remove(&self, role: Role) -> Counts {
        Counts(self.0.fetch_sub(role.one(), Relaxed))
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::thread;

    use super::*;

    const SIZE: usize = 4;

    /// One permit is left, and two workers are free.
    fn nearly_full() -> Capacity {
        let capacity = Capacity::default();
        for _ in 0..=SIZE {
            capacity.add_free();
        }
        for _ in 1..SIZE {
            assert!(capacity.try_begin(Demand::Spare, SIZE));
        }
        capacity
    }

    fn elsewhere(step: impl FnOnce() + Send) {
        thread::scope(|threads| _ = threads.spawn(step));
    }

    #[test]
    fn work_that_may_have_a_spare_leaves_the_last_permit_to_other_tasks() {
        for demand in [Demand::Task, Demand::Spare] {
            let capacity = nearly_full();
            assert!(capacity.try_begin(demand, SIZE));
            assert!(!capacity.counts().allows(Demand::Loop, SIZE));
            elsewhere(|| {
                assert_eq!(capacity.try_begin(Demand::Task, SIZE), demand == Demand::Spare)
            });
            assert_eq!(capacity.counts().allows(Demand::Spare, SIZE), demand == Demand::Task);
            capacity.end();
        }
    }

    #[test]
    fn a_spare_that_comes_back_from_blocking_does_not_overflow_the_count() {
        let capacity = Capacity::default();
        for _ in 0..=MOST_SPARES {
            elsewhere(|| capacity.add(Role::Spare));
        }
        assert_eq!(capacity.counts().spares(), MOST_SPARES);
        assert!(!capacity.counts().has_waiting());
    }

    #[test]
    fn each_spare_counts_until_it_stops_itself() {
        let stops: [fn(&Capacity) -> Counts; 3] = [
            |capacity| {
                capacity.confirm();
                capacity.end()
            },
            |capacity| {
                capacity.confirm();
                capacity.remove(capacity.role_of_worker())
            },
            Capacity::withdraw,
        ];
        for stop in stops {
            let capacity = nearly_full();
            let begin = || assert!(capacity.try_begin_tentatively(Demand::Spare, SIZE));
            begin();
            elsewhere(|| {
                begin();
                assert_eq!(stop(&capacity).spares(), 2);
            });
            elsewhere(|| _ = capacity.end());
            assert_eq!(stop(&capacity).spares(), 1);
            assert_eq!((capacity.counts().spares(), capacity.counts().at_work()), (0, 2));
        }
    }
}
