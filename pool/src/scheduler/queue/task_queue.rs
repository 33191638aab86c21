//! The tasks that one thread has spawned, on any scope or on none.
//!
//! The thread takes its newest and thieves take its oldest, one at a time, as from rayon's deque. A
//! thief that took a batch would hold tasks back that the one which it runs may be waiting for.
//!
//! A waiter may take only some scopes' tasks, and must find those without reading the others. So
//! each scope has a *lane*, and so have the detached tasks. Each task has a *stamp*, which counts
//! the thread's tasks, and the lanes are sorted by their oldest.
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
//! with the block back in its lane, so lanes come and go under their own lock. The front's is taken
//! first.

use std::collections::VecDeque;
use std::mem;

use crossbeam_utils::CachePadded;

use super::blocks::{Block, Blocks, Spares};
use crate::os::{cache, clock};
use crate::scheduler::base::races::race_point;
use crate::scheduler::base::spin_lock::{Guard, SpinLock};
use crate::shim::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::shim::atomic::{AtomicU64, AtomicUsize};
use crate::tuning::{HANDOFF_NANOS, SHORT_LANE, TASK_BLOCK};

/// How many tasks a thread's queue had been given before some work was published.
pub(crate) type Stamp = u64;

/// The order in which a thread runs the tasks that it has spawned itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Newest first.
    Lifo,
    /// Oldest first.
    Fifo,
}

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

/// The task at one end of a lane, which is offered under the lock.
pub(crate) struct Head<'a, S, T> {
    /// `None` for a detached task.
    pub(crate) scope: Option<S>,
    pub(crate) task: &'a T,
    pub(crate) stamp: Stamp,
    /// About how many tasks the lane has.
    pub(crate) len: usize,
}

/// The answer to a [`Head`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Choice {
    Take,
    /// Goes on to the next lane.
    Skip,
    Stop,
}

/// The atomics are written under the lanes' lock.
pub(crate) struct TaskQueue<S, T> {
    front: CachePadded<SpinLock<Front<S, T>>>,
    /// With the stamp of the next task.
    lanes: CachePadded<(AtomicU64, SpinLock<Lanes<S, T>>)>,
    /// How many lanes are for detached tasks, and how many for scopes. The second rises before
    /// the scope's count and falls after it. A worker would spin while only the scope's showed a
    /// lane.
    counts: CachePadded<[AtomicUsize; 2]>,
}

struct Front<S, T> {
    scope: Option<S>,
    tasks: Block<(T, Stamp)>,
    /// The next stamp when a thief last took from a lane, and the clock if that was short and
    /// growing.
    last_visit: (Stamp, Option<u64>),
}

struct Lanes<S, T> {
    all: VecDeque<Lane<S, T>>,
    /// Whether the front has tasks. Only then can a lane have none.
    has_front: bool,
    spares: Spares<(T, Stamp)>,
}

struct Lane<S, T> {
    scope: Option<S>,
    order: Order,
    tasks: Blocks<(T, Stamp)>,
}

impl<S: Scope, T: Entry> TaskQueue<S, T> {
    pub(crate) fn new() -> Self {
        let front = Front { scope: None, tasks: Block::new(), last_visit: (0, None) };
        let lanes = Lanes { all: VecDeque::new(), has_front: false, spares: Spares::new() };
        Self {
            front: CachePadded::new(SpinLock::new(front)),
            lanes: CachePadded::new((AtomicU64::new(0), SpinLock::new(lanes))),
            counts: CachePadded::default(),
        }
    }

    #[inline]
    pub(crate) fn next_stamp(&self) -> Stamp {
        // Acquire: pairs with the Release in `push`, for the stamps of older forks.
        self.lanes.0.load(Acquire)
    }

    #[inline]
    pub(crate) fn has_detached(&self) -> bool {
        self.counts[0].load(Relaxed) > 0
    }

    #[inline]
    pub(crate) fn has_scoped(&self) -> bool {
        // Acquire: pairs with the Release in `count`, for the scope's own count.
        self.counts[1].load(Acquire) > 0
    }

    #[inline]
    pub(crate) fn has_several_lanes(&self) -> bool {
        self.counts[0].load(Relaxed) + self.counts[1].load(Relaxed) > 1
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        !self.has_detached() && !self.has_scoped()
    }

    /// Queues a `task`, and returns whether that has made a lane. The caller must then announce it,
    /// after a `SeqCst` fence.
    #[inline(always)]
    pub(crate) fn push(&self, scope: Option<S>, order: Order, task: impl FnOnce() -> T) -> bool {
        let Lanes { all, spares, .. } = &mut *self.lanes.1.lock();
        let is_newest = all.back().is_some_and(|lane| lane.scope == scope);
        let may_have_lane = || scope.map_or_else(|| self.has_detached(), S::has_lanes);
        let known = if is_newest { Some(all.len() - 1) } else { None };
        let known = known.or_else(|| may_have_lane().then(|| position(all, scope))?);
        let at = known.unwrap_or_else(|| {
            self.count(scope, 1);
            scope.into_iter().for_each(S::add_lane);
            (all.len() == all.capacity()).then(|| make_room(all));
            all.push_back(Lane { scope, order, tasks: Blocks::new(spares) });
            all.len() - 1
        });
        let stamp = self.next_stamp();
        // Release: pairs with the Acquire in `next_stamp`.
        self.lanes.0.store(stamp + 1, Release);
        all[at].tasks.push_back(|| (task(), stamp), spares);
        known.is_none()
    }

    /// Offers the oldest task of each lane, from the oldest on, and takes the one that is chosen.
    #[inline(always)]
    pub(crate) fn take_oldest(&self, mut choose: impl FnMut(Head<S, T>) -> Choice) -> Option<T> {
        let front = &mut *self.front.lock();
        let (scope, len) = (front.scope, front.tasks.len());
        let Some(&(ref task, stamp)) = front.tasks.front().filter(|_| len > 1) else {
            return self.take_behind(front, 0, &mut choose);
        };
        match choose(Head { scope, task, stamp, len }) {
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
        // Thieves that kept up with a spawner of tiny tasks would take the lines of each from it.
        front.last_visit.1.inspect(|&at| clock::linger(at, HANDOFF_NANOS, || self.is_empty()));
        race_point();
        let mut lanes = self.lanes.1.lock();
        lanes.recall(front);
        let answers = (start..lanes.all.len()).map(|at| (at, choose(lanes.head(at, Order::Fifo))));
        let (at, _) =
            { answers }.find(|it| it.1 != Choice::Skip).filter(|it| it.1 == Choice::Take)?;
        let is_short = lanes.all[at].tasks.len() < TASK_BLOCK / 2;
        let is_growing = front.last_visit.0 != self.next_stamp();
        front.last_visit = (self.next_stamp(), (is_short && is_growing).then(clock::now));
        let one = lanes.head(at, Order::Fifo).task.split_off();
        let task = one.or_else(|| self.remove(&mut lanes, at, Order::Fifo));
        (at == 0).then(|| lanes.lend(front));
        drop(lanes);
        // Their lines come from the spawner's cache while this task runs.
        cache::prefetch(front.tasks.as_slices().0);
        task
    }

    /// Offers the newest task of each lane, from the newest on. Of the lane that is chosen, it
    /// takes the next task in that lane's order. Each offer reads all lanes.
    #[inline(always)]
    pub(crate) fn take_newest(&self, mut choose: impl FnMut(Head<S, T>) -> Choice) -> Option<T> {
        let mut lanes = (!self.is_empty()).then(|| self.lock_for_spawner())?;
        let mut below = Stamp::MAX;
        let at = loop {
            let stamps = lanes.all.iter().map(|lane| lane.tasks.back().map(|(_, stamp)| *stamp));
            let (stamp, at) = stamps.zip(0..).filter(|it| it.0 < Some(below)).max()?;
            match choose(lanes.head(at, Order::Lifo)) {
                Choice::Take => break at,
                Choice::Skip => below = stamp?,
                Choice::Stop => return None,
            }
        };
        let order = lanes.all[at].order;
        lanes.head(at, order).task.split_off().or_else(|| self.remove(&mut lanes, at, order))
    }

    /// Takes the next task of `scope` in its lane's order.
    #[inline(always)]
    pub(crate) fn take_next_of(&self, scope: S) -> Option<T> {
        let mut lanes = self.has_scoped().then(|| self.lock_for_spawner())?;
        let at = lanes.all.iter().rposition(|lane| lane.scope == Some(scope))?;
        let order = lanes.all[at].order;
        self.remove(&mut lanes, at, order)
    }

    /// Locks the lanes, with the front's tasks among them if the spawner could want one next.
    #[inline(always)]
    fn lock_for_spawner(&self) -> Guard<'_, Lanes<S, T>> {
        let lanes = self.lanes.1.lock();
        if lanes.has_front && (lanes.all[0].tasks.len() == 0 || lanes.all[0].order == Order::Fifo) {
            drop(lanes);
            return self.lock_and_recall();
        }
        lanes
    }

    #[cold]
    fn lock_and_recall(&self) -> Guard<'_, Lanes<S, T>> {
        race_point();
        let (mut front, mut lanes) = (self.front.lock(), self.lanes.1.lock());
        lanes.recall(&mut front);
        lanes
    }

    /// Takes the task that is next in that `order` from the lane `at`.
    #[inline(always)]
    fn remove(&self, lanes: &mut Lanes<S, T>, at: usize, order: Order) -> Option<T> {
        let Lanes { all, spares, has_front } = &mut *lanes;
        let tasks = &mut all[at].tasks;
        let (task, _) =
            if order == Order::Lifo { tasks.pop_back(spares) } else { tasks.pop_front(spares) }?;
        if tasks.len() == 0 && !(at == 0 && *has_front) {
            all[at].scope.into_iter().for_each(S::remove_lane);
            self.count(all[at].scope, -1);
            lanes.end(at);
        } else if order == Order::Fifo {
            lanes.sort_from(at);
        }
        Some(task)
    }

    #[inline]
    fn count(&self, scope: Option<S>, step: isize) {
        let count = &self.counts[usize::from(scope.is_some())];
        // Release: pairs with the Acquire in `has_scoped`.
        count.store(count.load(Relaxed).wrapping_add_signed(step), Release);
    }
}

/// A deep recursion has a lane at each level, so no more is kept for those than they need.
#[cold]
fn make_room<S, T>(lanes: &mut VecDeque<Lane<S, T>>) {
    lanes.iter_mut().for_each(|lane| lane.tasks.shrink());
    lanes.reserve_exact(4 + lanes.len() / 4);
}

/// Looks from both ends, since a deep recursion spawns on its innermost scopes or on its outermost.
fn position<S: PartialEq, T>(lanes: &VecDeque<Lane<S, T>>, scope: Option<S>) -> Option<usize> {
    let mut places = (0..lanes.len().div_ceil(2)).flat_map(|at| [at, lanes.len() - 1 - at]);
    places.find(|&at| lanes[at].scope == scope)
}

impl<S: Copy, T> Lanes<S, T> {
    /// The task of the lane `at` that is next in that `order`. It must not be in the front.
    #[inline(always)]
    fn head(&self, at: usize, order: Order) -> Head<'_, S, T> {
        let Lane { scope, tasks, .. } = &self.all[at];
        let head = if order == Order::Lifo { tasks.back() } else { tasks.oldest_block().front() };
        let &(ref task, stamp) = head.expect("a lane has tasks");
        Head { scope: *scope, task, stamp, len: tasks.len() }
    }

    /// Moves the lane `at` to its place, after its oldest task has gone.
    fn sort_from(&mut self, mut at: usize) {
        let stamp = |lanes: &Self, at| lanes.head(at, Order::Fifo).stamp;
        while at + 1 < self.all.len() && stamp(self, at + 1) < stamp(self, at) {
            self.all.swap(at, at + 1);
            at += 1;
        }
    }

    #[inline]
    fn end(&mut self, at: usize) {
        let lane = if at + 1 == self.all.len() { self.all.pop_back() } else { self.all.remove(at) };
        lane.into_iter().for_each(|lane| lane.tasks.recycle(&mut self.spares));
        if self.all.capacity() > TASK_BLOCK.max(4 * self.all.len()) {
            self.all.shrink_to(2 * self.all.len());
        }
    }

    /// Moves the oldest block to the empty `front`, if it is long and older than all other lanes.
    fn lend(&mut self, front: &mut Front<S, T>) {
        let Some(block) = self.all.front().map(|lane| lane.tasks.oldest_block()) else { return };
        let is_oldest = |stamp| self.all.len() == 1 || stamp < self.head(1, Order::Fifo).stamp;
        if block.len() > SHORT_LANE && is_oldest(block[block.len() - 1].1) {
            let Lane { scope, tasks, .. } = &mut self.all[0];
            (front.scope, front.tasks) = (*scope, tasks.take_oldest_block());
            self.has_front = true;
        }
    }

    fn recall(&mut self, front: &mut Front<S, T>) {
        if mem::take(&mut self.has_front) {
            self.all[0].tasks.put_back(mem::take(&mut front.tasks), &mut self.spares);
        }
    }
}
