//! Tasks that no call waits for, and the holds by which they keep their pool from ending.
//!
//! What a worker `spawn`s goes on its own deque, where it takes the newest, so recursion goes depth
//! first. All other tasks go in the pool's queue for their priority, and start oldest first.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{self, AtomicBool};

use crossbeam_deque::{Injector, Steal};
use crossbeam_utils::CachePadded;

use super::context::{self, Guest};
use super::deque::Deque;
use super::open::{Order, held_desk};
use super::races::race_point;
use super::registry::Registry;
use super::table::Table;
use super::unwind::discard;
use crate::ambient::Priority;
use crate::shim::atomic::AtomicUsize;

/// A task. Once all its user code has run, it may call the argument, which has its worker seen as
/// idle.
pub(crate) type Chore = Box<dyn FnOnce(&dyn Fn()) + Send>;

pub(super) struct Queued {
    chore: Chore,
    /// Whether whoever takes it from the queue must release a hold. If not, the chore sees to that.
    is_held: bool,
}

pub(super) struct Detached {
    /// By priority.
    queues: [Injector<Queued>; 2],
    /// How many tasks have entered and left the queue of normal priority. `Relaxed`: they are hints.
    entered: CachePadded<atomic::AtomicUsize>,
    left: CachePadded<atomic::AtomicUsize>,
    /// By the index of the worker, and only as many as have been needed.
    deques: Table<Deque<Queued>>,
    holds: CachePadded<Holds>,
    /// Whether tasks are dropped instead of run. `Relaxed`: a task that misses it merely runs.
    discards: AtomicBool,
}

impl Detached {
    pub(super) fn new() -> Self {
        Self {
            queues: [Injector::new(), Injector::new()],
            entered: CachePadded::default(),
            left: CachePadded::default(),
            deques: Table::new(),
            holds: CachePadded::new(Holds::new()),
            discards: AtomicBool::new(false),
        }
    }

    pub(super) fn has(&self, priority: Priority) -> bool {
        !self.queues[priority as usize].is_empty()
            || priority == Priority::Normal && self.has_workers_tasks()
    }

    pub(super) fn has_workers_tasks(&self) -> bool {
        self.deques.iter().any(|deque| !deque.is_empty())
    }

    /// How many tasks have ever been put in the queue of normal priority.
    #[inline]
    pub(super) fn ever_queued(&self) -> usize {
        self.entered.load(Relaxed)
    }

    /// Whether the tasks that were `ever_queued` at some time have all been taken.
    pub(super) fn has_given_out(&self, ever_queued: usize) -> bool {
        self.left.load(Relaxed).wrapping_sub(ever_queued) <= usize::MAX / 2
    }

    /// Takes a task for `worker`. `None` does not mean that there is none.
    pub(super) fn try_take(&self, priority: Priority, worker: usize) -> Option<Queued> {
        let steal = || {
            let deques = self.deques.iter().skip(worker).chain(self.deques.iter().take(worker));
            deques.map(Deque::steal).collect::<Steal<_>>()
        };
        let own = (priority == Priority::Normal).then(|| self.pop(worker)).flatten();
        own.or_else(|| match (priority == Priority::Normal).then(steal) {
            None | Some(Steal::Empty) => self.dequeue(priority).success(),
            Some(attempt) => attempt.success(),
        })
    }

    fn deque_of(&self, worker: usize) -> &Deque<Queued> {
        // A search ends at the first that is missing, so the lower ones are made too.
        let make = || (0..=worker).map(|index| self.deques.get_or_make(index, Deque::new)).last();
        self.deques.get(worker).or_else(make).expect("there is an index")
    }

    /// The newest task that `worker` has spawned.
    pub(super) fn pop(&self, worker: usize) -> Option<Queued> {
        self.deques.get(worker).filter(|deque| !deque.is_empty())?.own().pop()
    }

    /// Moves the task of `worker` to the back of the pool's queue, if it has just one, and returns
    /// whether it did. The worker must then search.
    pub(super) fn pass_on_lone_task(&self, worker: usize) -> bool {
        let own = self.deques.get(worker).map(Deque::own).filter(|own| own.len() == 1);
        own.and_then(|own| own.pop()).map(|task| self.enqueue(task, Priority::Normal)).is_some()
    }

    fn enqueue(&self, task: Queued, priority: Priority) {
        if priority == Priority::Normal {
            self.entered.fetch_add(1, Relaxed);
        }
        self.queues[priority as usize].push(task);
    }

    fn dequeue(&self, priority: Priority) -> Steal<Queued> {
        let attempt = self.queues[priority as usize].steal();
        if priority == Priority::Normal && attempt.is_success() {
            self.left.fetch_add(1, Relaxed);
        }
        attempt
    }
}

/// One for the pool's handle, and one for each unfinished task. The pool ends at zero.
pub(super) struct Holds(AtomicUsize);

impl Holds {
    pub(super) fn new() -> Self {
        Self(AtomicUsize::new(1))
    }

    pub(super) fn try_add(&self) -> bool {
        // Relaxed: the queue carries this to the thread that releases the hold.
        self.0.fetch_update(Relaxed, Relaxed, |holds| (holds > 0).then(|| holds + 1)).is_ok()
    }

    /// Returns whether it was the last.
    pub(super) fn release(&self) -> bool {
        // Pairs with the other releases: finished tasks come before the end.
        self.0.fetch_sub(1, AcqRel) == 1
    }
}

impl Queued {
    /// Runs the task, calls `done` once, and only then lets the pool end.
    pub(super) fn run(self, registry: &Registry, done: &dyn Fn()) {
        let pending = Cell::new(Some(done));
        let done = || pending.take().into_iter().for_each(|done| done());
        if registry.detached.discards.load(Relaxed) {
            discard(self.chore);
        } else {
            registry.run_unobserved(|| (self.chore)(&done));
        }
        done();
        if self.is_held {
            registry.release();
        }
    }
}

/// Keeps a pool from ending, for a task that may be run from outside the queue.
pub(crate) struct Hold(Arc<Registry>);

impl Hold {
    /// Whether this thread may run the pool's tasks.
    pub(crate) fn lets_caller_work(&self) -> bool {
        self.0.is_inherited() || context::may_work_for(&self.0)
    }

    /// Whether the pool drops its tasks unrun.
    pub(crate) fn discards(&self) -> bool {
        self.0.detached.discards.load(Relaxed)
    }

    /// Calls `task` on this thread, as a detached task of the pool. If the thread holds a desk
    /// there, that is open work, or those who help with it might wait for the desk in turn.
    pub(crate) fn run_here<R>(&self, task: impl FnOnce() -> R) -> R {
        if self.0.is_inherited() {
            task()
        } else {
            Guest::in_new_slot(&self.0).work_detached(held_desk(&self.0).is_some(), task)
        }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if !self.0.is_inherited() {
            self.0.release();
        }
    }
}

impl Registry {
    /// Queues a task that no call waits for.
    pub(crate) fn spawn(&self, chore: Chore, priority: Priority, order: Order) {
        let is_held = self.try_hold();
        self.queue(Queued { chore, is_held }, priority, order, is_held);
    }

    /// As `spawn`, for a chore that is made from a hold, or from none if the pool has ended. It
    /// must drop that once its task is over, whoever runs it.
    pub(crate) fn spawn_holding(
        &self,
        make: impl FnOnce(Option<Hold>) -> Chore,
        priority: Priority,
    ) {
        let is_open = self.try_hold();
        let chore = make(is_open.then(|| Hold(self.share())));
        self.queue(Queued { chore, is_held: false }, priority, Order::Fifo, is_open);
    }

    fn queue(&self, task: Queued, priority: Priority, order: Order, is_open: bool) {
        if is_open && self.has_a_worker() {
            race_point();
            self.sharing.note(priority);
            let is_own = order == Order::Lifo && priority == Priority::Normal;
            match context::worker_index_in(self).filter(|_| is_own) {
                Some(worker) => self.detached.deque_of(worker).own().push(task),
                None => {
                    self.detached.enqueue(task, priority);
                    // SAFETY: the reference stays within this call.
                    unsafe { context::current_slot() }.inspect(|slot| slot.follow_queued_tasks());
                }
            }
            race_point();
            self.idle.wake_for_new_work(1, self);
        } else {
            // The workers are exiting, or the system grants none, so nobody else would run it.
            context::detach(self, || task.run(self, &|| ()));
        }
    }

    /// Drops the queued tasks, and has all later ones dropped.
    pub(crate) fn discard_detached(&self) {
        self.detached.discards.store(true, Relaxed);
        let steal = || {
            let queues = Priority::DESCENDING.into_iter().map(|at| self.detached.dequeue(at));
            queues.chain(self.detached.deques.iter().map(Deque::steal)).collect::<Steal<_>>()
        };
        let attempts = std::iter::repeat_with(steal).take_while(|attempt| !attempt.is_empty());
        attempts.filter_map(Steal::success).for_each(|task| task.run(self, &|| ()));
    }

    pub(super) fn try_hold(&self) -> bool {
        self.detached.holds.try_add()
    }

    /// Gives up a hold, and returns whether it was the last, which ends the pool.
    pub(super) fn release(&self) -> bool {
        let last = self.detached.holds.release();
        if last {
            race_point();
            self.roster().end();
        }
        last
    }
}
