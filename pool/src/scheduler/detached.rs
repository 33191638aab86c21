//! Tasks that no call waits for, and the holds by which they keep their pool from ending.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};

use crossbeam_deque::{Injector, Steal};
use crossbeam_utils::CachePadded;

use super::context::{self, Guest};
use super::open::held_desk;
use super::races::race_point;
use super::registry::Registry;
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
    holds: CachePadded<Holds>,
    /// Whether tasks are dropped instead of run. `Relaxed`: a task that misses it merely runs.
    discards: AtomicBool,
}

impl Detached {
    pub(super) fn new() -> Self {
        Self {
            queues: [Injector::new(), Injector::new()],
            holds: CachePadded::new(Holds::new()),
            discards: AtomicBool::new(false),
        }
    }

    pub(super) fn has(&self, priority: Priority) -> bool {
        !self.queues[priority as usize].is_empty()
    }

    /// `None` does not mean that the queue is empty.
    pub(super) fn try_take(&self, priority: Priority) -> Option<Queued> {
        self.queues[priority as usize].steal().success()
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
    pub(crate) fn spawn(&self, chore: Chore, priority: Priority) {
        let is_held = self.try_hold();
        self.queue(Queued { chore, is_held }, priority, is_held);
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
        self.queue(Queued { chore, is_held: false }, priority, is_open);
    }

    fn queue(&self, task: Queued, priority: Priority, is_open: bool) {
        if is_open && self.has_a_worker() {
            race_point();
            self.sharing.note(priority);
            self.detached.queues[priority as usize].push(task);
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
        for queue in &self.detached.queues {
            let attempts = std::iter::repeat_with(|| queue.steal());
            let tasks =
                attempts.take_while(|attempt| !attempt.is_empty()).filter_map(Steal::success);
            tasks.for_each(|task| task.run(self, &|| ()));
        }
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
