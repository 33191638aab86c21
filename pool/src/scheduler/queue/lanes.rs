//! The tasks of one thread's queue, in a lane for each scope. The lanes are sorted by their oldest
//! tasks.

use std::collections::VecDeque;
use std::mem;

use super::blocks::{Block, Blocks, Spares};
use crate::tuning::{SHORT_LANE, TASK_BLOCK};

/// A sequence number, which orders the tasks of one thread's queue. It rises with each task, and
/// may jump.
pub(crate) type Seq = u64;

/// The order in which a thread runs the tasks that it has spawned itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Newest first.
    Lifo,
    /// Oldest first.
    Fifo,
}

/// The task at one end of a lane, which is offered under the lock.
pub(crate) struct Head<'a, S, T> {
    /// `None` for a detached task.
    pub(crate) scope: Option<S>,
    pub(crate) task: &'a T,
    pub(crate) seq: Seq,
    /// About how many tasks the lane has.
    pub(crate) len: usize,
}

/// Neighbours in a lane, with their sequence numbers.
pub(super) type Tasks<T> = Block<(T, Seq)>;

pub(super) struct Lanes<S, T> {
    all: VecDeque<Lane<S, T>>,
    /// Whether the first lane has lent its oldest block out. Only then can a lane have no tasks.
    has_lent: bool,
    spares: Spares<(T, Seq)>,
}

struct Lane<S, T> {
    scope: Option<S>,
    order: Order,
    tasks: Blocks<(T, Seq)>,
}

impl<S: Copy + PartialEq, T> Lanes<S, T> {
    pub(super) fn new() -> Self {
        Self { all: VecDeque::new(), has_lent: false, spares: Spares::new() }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.all.len()
    }

    #[inline]
    pub(super) fn order(&self, at: usize) -> Order {
        self.all[at].order
    }

    /// Finds the lane of `scope`. Unless it `may_have_one`, only the last lane is read.
    #[inline(always)]
    pub(super) fn find(
        &self,
        scope: Option<S>,
        may_have_one: impl FnOnce() -> bool,
    ) -> Option<usize> {
        if self.all.back()?.scope == scope {
            Some(self.len() - 1)
        } else if may_have_one() {
            self.search(scope)
        } else {
            None
        }
    }

    /// Looks from both ends, since a deep recursion spawns on its innermost scopes or on its
    /// outermost.
    fn search(&self, scope: Option<S>) -> Option<usize> {
        let mut indices = (0..self.len().div_ceil(2)).flat_map(|at| [self.len() - 1 - at, at]);
        indices.find(|&at| self.all[at].scope == scope)
    }

    /// Of the lanes' newest tasks, finds the newest that is before `seq`. Returns its sequence
    /// number and the index of its lane.
    #[inline(always)]
    pub(super) fn newest_before(&self, seq: Seq) -> Option<(Seq, usize)> {
        let newest = |(lane, at): (&Lane<S, T>, usize)| Some((lane.tasks.back()?.1, at));
        self.all.iter().zip(0..).filter_map(newest).filter(|&(newest, _)| newest < seq).max()
    }

    /// The task of the lane `at` that is next in that `order`. It must not be lent out.
    #[inline(always)]
    pub(super) fn head(&self, at: usize, order: Order) -> Head<'_, S, T> {
        let Lane { scope, tasks, .. } = &self.all[at];
        let head = if order == Order::Lifo { tasks.back() } else { tasks.oldest_block().front() };
        let &(ref task, seq) = head.expect("a lane has tasks");
        Head { scope: *scope, task, seq, len: tasks.len() }
    }

    /// Adds a last lane, and returns its index. A `push` must follow.
    #[inline(always)]
    pub(super) fn begin(&mut self, scope: Option<S>, order: Order) -> usize {
        if self.len() == self.all.capacity() {
            self.make_room();
        }
        self.all.push_back(Lane { scope, order, tasks: Blocks::new(&mut self.spares) });
        self.len() - 1
    }

    /// A deep recursion has a lane at each level, so the lanes keep no more memory than they need.
    #[cold]
    fn make_room(&mut self) {
        for lane in &mut self.all {
            lane.tasks.shrink();
        }
        self.all.reserve_exact(4 + self.len() / 4);
    }

    #[inline(always)]
    pub(super) fn push(&mut self, at: usize, task: impl FnOnce() -> T, seq: Seq) {
        self.all[at].tasks.push_back(|| (task(), seq), &mut self.spares);
    }

    /// Takes the task that is next in that `order` from the lane `at`. If that ends the lane, it
    /// first tells `on_end` of its scope.
    #[inline(always)]
    pub(super) fn pop(
        &mut self,
        at: usize,
        order: Order,
        on_end: impl FnOnce(Option<S>),
    ) -> Option<T> {
        let Lane { scope, tasks, .. } = &mut self.all[at];
        let spares = &mut self.spares;
        let (task, _) =
            if order == Order::Lifo { tasks.pop_back(spares) } else { tasks.pop_front(spares) }?;
        if tasks.len() == 0 && !(at == 0 && self.has_lent) {
            on_end(*scope);
            self.end(at);
        } else if order == Order::Fifo {
            self.sort_from(at);
        }
        Some(task)
    }

    /// Moves the lane `at` back until the lanes are sorted again, after its oldest task has gone.
    fn sort_from(&mut self, mut at: usize) {
        let seq = |lanes: &Self, at| lanes.head(at, Order::Fifo).seq;
        while at + 1 < self.all.len() && seq(self, at + 1) < seq(self, at) {
            self.all.swap(at, at + 1);
            at += 1;
        }
    }

    #[inline]
    fn end(&mut self, at: usize) {
        let lane = if at + 1 == self.all.len() { self.all.pop_back() } else { self.all.remove(at) };
        if let Some(lane) = lane {
            lane.tasks.recycle(&mut self.spares);
        }
        if self.all.capacity() > TASK_BLOCK.max(4 * self.all.len()) {
            self.all.shrink_to(2 * self.all.len());
        }
    }

    /// Lends the oldest block out, with its scope, if it is long and older than all other lanes. No
    /// other may be lent out.
    pub(super) fn lend(&mut self) -> Option<(Option<S>, Tasks<T>)> {
        let block = self.all.front()?.tasks.oldest_block();
        let is_oldest = |seq| self.len() == 1 || seq < self.head(1, Order::Fifo).seq;
        self.has_lent = block.len() > SHORT_LANE && is_oldest(block[block.len() - 1].1);
        self.has_lent.then(|| (self.all[0].scope, self.all[0].tasks.take_oldest_block()))
    }

    /// Whether a task that is lent out is the next in its lane's order.
    #[inline(always)]
    pub(super) fn has_lent_its_next(&self) -> bool {
        self.has_lent && (self.all[0].tasks.len() == 0 || self.all[0].order == Order::Fifo)
    }

    /// Takes back what is left of the `block` that is lent out, if one is.
    pub(super) fn recall(&mut self, block: &mut Tasks<T>) {
        if mem::take(&mut self.has_lent) {
            self.all[0].tasks.put_back(mem::take(block), &mut self.spares);
        }
    }
}
