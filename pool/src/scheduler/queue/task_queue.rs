//! The tasks that one thread has spawned, on any scope or on none.
//!
//! The thread takes its newest and thieves take its oldest, one at a time, as from rayon's deque. A
//! thief that took a batch would hold tasks back that the one which it runs may be waiting for.
//!
//! A waiter may take only some scopes' tasks, and must find those without reading the others. So
//! each scope has a *lane*, and so have the detached tasks. Each task has a *sequence number*,
//! which is above those of the thread's earlier tasks. The lanes are sorted by their oldest tasks.
//!
//! ```text
//!    front           lanes
//! [ 3 4 5 ]  <--  scope A:  6 7 . . 10
//!                 detached:     8 9
//!                 scope B:             11 12
//! ```
//!
//! One lock guards the lanes. Thieves would meet the spawner there for each task, so one of them
//! moves the oldest block to the *front*, which has a lock of its own. Invariant: **the front's
//! tasks belong to the first lane, and are older than all others.** Its last task is taken only
//! with the block back in its lane, so lanes come and go under their own lock. A thread that needs
//! both locks takes the front's first.

use crossbeam_utils::CachePadded;

use super::lanes::{Head, Lanes, Order, Seq, Tasks};
use crate::os::{cache, clock};
use crate::scheduler::base::races::race_point;
use crate::scheduler::base::spin_lock::{Guard, SpinLock};
use crate::shim::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::shim::atomic::{AtomicU16, AtomicU64, AtomicUsize};
use crate::tuning::{HANDOFF_NANOS, TASK_BLOCK};

/// Names a scope, which counts its lanes in all queues.
pub(crate) trait Scope: Copy + PartialEq {
    fn has_lanes(self) -> bool;

    fn add_lane(self);

    /// Whoever takes the lane's last task keeps the scope open.
    fn remove_lane(self);
}

/// What a lane holds.
pub(crate) trait Entry: Sized {
    /// Takes one task off a detached entry that stands for several.
    fn split_off(&self) -> Option<Self>;
}

/// The answer to a [`Head`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Choice {
    Take,
    /// Goes on to the next lane.
    Skip,
    Stop,
}

/// The atomics are written under the lanes' lock, except for `lasting` and `scoped_since` in the
/// [`Filling`].
pub(crate) struct TaskQueue<S, T> {
    front: CachePadded<SpinLock<Front<S, T>>>,
    back: CachePadded<Back<S, T>>,
    counts: CachePadded<Counts>,
}

/// `repr(C)` keeps the sequence number on the cache line of the lock's flag.
#[repr(C)]
struct Back<S, T> {
    /// The sequence number of the next task.
    next_seq: AtomicU64,
    lanes: SpinLock<Lanes<S, T>>,
}

/// What can be known of a queue without a lock.
#[derive(Default)]
struct Counts {
    /// How many lanes are for detached tasks.
    detached: AtomicUsize,
    /// How many lanes are for scopes. It rises before the scope's own count of lanes and falls
    /// after that, since a worker would spin while only the scope's count showed a lane.
    scoped: AtomicUsize,
    filling: Filling,
}

/// Hints for thieves, about the time since a queue was last empty. All are `Relaxed`.
#[derive(Default)]
pub(crate) struct Filling {
    /// Changes whenever the empty queue gets a task.
    pub(crate) serial: AtomicU16,
    /// The last `serial` that a thief has seen outlast its grace period.
    pub(crate) lasting: AtomicU16,
    /// The timestamp since which the queue has always had a scope's task.
    scoped_since: std::sync::atomic::AtomicU64,
}

struct Front<S, T> {
    scope: Option<S>,
    tasks: Tasks<T>,
    /// The next sequence number when a thief last took from a lane. With it is the clock at that
    /// time, if the lane was short and the queue was growing.
    last_visit: (Seq, Option<u64>),
}

impl<S: Scope, T: Entry> TaskQueue<S, T> {
    pub(crate) fn new() -> Self {
        let front = Front { scope: None, tasks: Tasks::new(), last_visit: (0, None) };
        Self {
            front: CachePadded::new(SpinLock::new(front)),
            back: CachePadded::new(Back {
                next_seq: AtomicU64::new(0),
                lanes: SpinLock::new(Lanes::new()),
            }),
            counts: CachePadded::default(),
        }
    }

    #[inline]
    pub(crate) fn next_seq(&self) -> Seq {
        // Acquire: pairs with the Release in `push`, for the sequence numbers of older forks.
        self.back.next_seq.load(Acquire)
    }

    /// Makes the sequence numbers jump to a `timestamp` that has passed. They rise more slowly than
    /// the clock, so every task from before that time has a number below `timestamp`, and no
    /// further task gets such a number. So older tasks can be told from newer, though only a first
    /// task reads the clock.
    pub(crate) fn catch_up(&self, timestamp: u64) {
        if self.next_seq() < timestamp {
            let _lanes = self.back.lanes.lock();
            // Release: as in `push`. Loom cannot see it, since a model has no timestamps.
            self.back.next_seq.store(self.next_seq().max(timestamp), Release);
        }
    }

    #[inline]
    pub(crate) fn has_detached(&self) -> bool {
        self.counts.detached.load(Relaxed) > 0
    }

    #[inline]
    pub(crate) fn has_scoped(&self) -> bool {
        self.counts.scoped.load(Relaxed) > 0
    }

    /// The timestamp since which the queue has always had a scope's task, if it has one.
    pub(crate) fn scoped_since(&self) -> Option<u64> {
        // Acquire: pairs with the Release in `count`, or new tasks could show an old timestamp.
        // Loom cannot see it, since a model has no timestamps.
        (self.counts.scoped.load(Acquire) > 0).then(|| self.filling().scoped_since.load(Relaxed))
    }

    /// Call this before pushing a scope's task on a queue that has none.
    pub(crate) fn set_scoped_since(&self, timestamp: u64) {
        self.filling().scoped_since.store(timestamp, Relaxed);
    }

    pub(crate) fn has_lane(&self, scope: S) -> bool {
        self.has_scoped() && self.back.lanes.lock().find(Some(scope), || true).is_some()
    }

    #[inline]
    pub(crate) fn has_several_lanes(&self) -> bool {
        self.counts.detached.load(Relaxed) + self.counts.scoped.load(Relaxed) > 1
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        !self.has_detached() && !self.has_scoped()
    }

    #[inline]
    pub(crate) fn filling(&self) -> &Filling {
        &self.counts.filling
    }

    /// Queues a `task`, and returns whether that has made a lane. The caller must then announce it,
    /// after a `SeqCst` fence.
    #[inline(always)]
    pub(crate) fn push(&self, scope: Option<S>, order: Order, task: impl FnOnce() -> T) -> bool {
        let lanes = &mut *self.back.lanes.lock();
        let known = lanes.find(scope, || scope.map_or_else(|| self.has_detached(), S::has_lanes));
        let at = known.unwrap_or_else(|| {
            if lanes.len() == 0 {
                let serial = &self.filling().serial;
                serial.store(serial.load(Relaxed).wrapping_add(1), Relaxed);
            }
            self.count(scope, 1);
            if let Some(scope) = scope {
                scope.add_lane();
            }
            lanes.begin(scope, order)
        });
        let seq = self.next_seq();
        // Release: pairs with the Acquire in `next_seq`.
        self.back.next_seq.store(seq + 1, Release);
        lanes.push(at, task, seq);
        known.is_none()
    }

    /// Offers the oldest task of each lane, from the oldest on, and takes the one that is chosen.
    #[inline(always)]
    pub(crate) fn take_oldest(&self, mut choose: impl FnMut(Head<S, T>) -> Choice) -> Option<T> {
        let front = &mut *self.front.lock();
        let scope = front.scope;
        let len = front.tasks.len();
        let Some(&(ref task, seq)) = front.tasks.front().filter(|_| len > 1) else {
            return self.take_behind(front, 0, &mut choose);
        };
        match choose(Head { scope, task, seq, len }) {
            Choice::Take => task.split_off().or_else(|| Some(front.tasks.pop_front()?.0)),
            Choice::Skip => self.take_behind(front, 1, &mut choose),
            Choice::Stop => None,
        }
    }

    /// As `take_oldest`, from the lane at `start` on.
    #[inline(never)]
    fn take_behind(
        &self,
        front: &mut Front<S, T>,
        start: usize,
        choose: &mut dyn FnMut(Head<S, T>) -> Choice,
    ) -> Option<T> {
        // Thieves that kept up with a spawner of tiny tasks would take each task's cache lines from
        // the spawner.
        if let (_, Some(visited_at)) = front.last_visit {
            clock::linger(visited_at, HANDOFF_NANOS, || self.is_empty());
        }
        race_point();
        let mut lanes = self.back.lanes.lock();
        lanes.recall(&mut front.tasks);
        let (at, choice) = (start..lanes.len())
            .map(|at| (at, choose(lanes.head(at, Order::Fifo))))
            .find(|&(_, choice)| choice != Choice::Skip)?;
        if choice == Choice::Stop {
            return None;
        }
        let Head { task, len, .. } = lanes.head(at, Order::Fifo);
        let is_short = len < TASK_BLOCK / 2;
        let is_growing = front.last_visit.0 != self.next_seq();
        front.last_visit = (self.next_seq(), (is_short && is_growing).then(clock::now));
        let task = task.split_off().or_else(|| self.remove(&mut lanes, at, Order::Fifo));
        if at == 0 {
            if let Some((scope, block)) = lanes.lend() {
                front.scope = scope;
                front.tasks = block;
            }
        }
        drop(lanes);
        // The front's cache lines come from the spawner's cache while this task runs.
        cache::prefetch(front.tasks.as_slices().0);
        task
    }

    /// Offers the newest task of each lane, from the newest on. Of the lane that is chosen, it
    /// takes the next task in that lane's order. Each offer reads all lanes.
    #[inline(always)]
    pub(crate) fn take_newest(&self, mut choose: impl FnMut(Head<S, T>) -> Choice) -> Option<T> {
        if self.is_empty() {
            return None;
        }
        let mut lanes = self.lock_for_spawner();
        let mut below = Seq::MAX;
        let at = loop {
            let (seq, at) = lanes.newest_before(below)?;
            match choose(lanes.head(at, Order::Lifo)) {
                Choice::Take => break at,
                Choice::Skip => below = seq,
                Choice::Stop => return None,
            }
        };
        let order = lanes.order(at);
        lanes.head(at, order).task.split_off().or_else(|| self.remove(&mut lanes, at, order))
    }

    /// Takes the next task of `scope` in its lane's order.
    #[inline(always)]
    pub(crate) fn take_next_of(&self, scope: S) -> Option<T> {
        if !self.has_scoped() {
            return None;
        }
        let mut lanes = self.lock_for_spawner();
        let at = lanes.find(Some(scope), || true)?;
        let order = lanes.order(at);
        self.remove(&mut lanes, at, order)
    }

    /// Shows `read` the oldest task of each lane, from the oldest on, until it has an answer.
    pub(crate) fn peek_oldest<R>(&self, mut read: impl FnMut(&T) -> Option<R>) -> Option<R> {
        let front = self.front.lock();
        front.tasks.front().and_then(|(task, _)| read(task)).or_else(|| {
            let lanes = self.back.lanes.lock();
            let start = usize::from(!front.tasks.is_empty());
            (start..lanes.len()).find_map(|at| read(lanes.head(at, Order::Fifo).task))
        })
    }

    /// Shows `read` the newest task, if there is one.
    pub(crate) fn peek_newest<R>(&self, read: impl FnOnce(Head<S, T>) -> R) -> Option<R> {
        if self.is_empty() {
            return None;
        }
        let lanes = self.lock_for_spawner();
        let (_, at) = lanes.newest_before(Seq::MAX)?;
        Some(read(lanes.head(at, Order::Lifo)))
    }

    /// Locks the lanes, with the front's tasks among them if the spawner could want one next.
    #[inline(always)]
    fn lock_for_spawner(&self) -> Guard<'_, Lanes<S, T>> {
        let lanes = self.back.lanes.lock();
        if lanes.has_lent_its_next() {
            drop(lanes);
            return self.lock_and_recall();
        }
        lanes
    }

    #[cold]
    fn lock_and_recall(&self) -> Guard<'_, Lanes<S, T>> {
        race_point();
        let mut front = self.front.lock();
        let mut lanes = self.back.lanes.lock();
        lanes.recall(&mut front.tasks);
        lanes
    }

    /// Takes the task that is next in that `order` from the lane `at`.
    #[inline(always)]
    fn remove(&self, lanes: &mut Lanes<S, T>, at: usize, order: Order) -> Option<T> {
        lanes.pop(at, order, |scope| {
            if let Some(scope) = scope {
                scope.remove_lane();
            }
            self.count(scope, -1);
        })
    }

    #[inline]
    fn count(&self, scope: Option<S>, step: isize) {
        let count = if scope.is_some() { &self.counts.scoped } else { &self.counts.detached };
        // Release: pairs with the fence of a worker that has read this and goes to sleep. It then
        // sees the scope's own count too.
        count.store(count.load(Relaxed).wrapping_add_signed(step), Release);
    }
}
