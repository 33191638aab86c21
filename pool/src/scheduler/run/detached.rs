//! Tasks that no call waits for: queueing them, and running them.
//!
//! The steps that move a task are inlined, since each copy in memory waits for the one before.

use std::cell::Cell;
use std::sync::Arc;

use crate::context::{ContextRef, Priority};
use crate::scheduler::base::races::race_point;
use crate::scheduler::base::unwind::discard;
use crate::scheduler::pool::local::{self, Local, SlotGuard};
use crate::scheduler::pool::registry::Registry;
use crate::scheduler::pool::wake;
use crate::scheduler::queue::budget::Budget;
use crate::scheduler::queue::injector::{DetachedTask, SharedTask, TaskBody};
use crate::scheduler::queue::lanes::Order;
use crate::scheduler::queue::queued::{Detached, LogicalTime, Queued};
use crate::scheduler::queue::task_queue::Choice;
use crate::scheduler::slot::call::Owner;
use crate::scheduler::slot::nest::Nested;
use crate::scheduler::slot::thread_slot::{QueuedHead, Slot};
use crate::shim::atomic::Ordering::Relaxed;

/// Queues a task. A thread inside the pool keeps it among its own, in that `order`.
pub(crate) fn spawn(registry: &Registry, body: TaskBody, priority: Priority, order: Order) {
    let is_alive = registry.try_keep();
    let task = if is_alive { DetachedTask::Keeping(body) } else { DetachedTask::Plain(body) };
    queue(registry, task, priority, order, is_alive);
}

/// As `spawn`, for a task that is made from a `KeepAlive`, or from none if the pool has ended. The
/// task must drop the `KeepAlive` once it is over, whoever runs it.
pub(crate) fn spawn_keeping(
    registry: &Registry,
    make: impl FnOnce(Option<KeepAlive>) -> Arc<dyn SharedTask>,
    priority: Priority,
) {
    let is_alive = registry.try_keep();
    let task = make(is_alive.then(|| KeepAlive(registry.share())));
    queue(registry, DetachedTask::Shared(task), priority, Order::Fifo, is_alive);
}

#[inline(always)]
fn queue(
    registry: &Registry,
    task: DetachedTask,
    priority: Priority,
    order: Order,
    is_alive: bool,
) {
    if !is_alive || !registry.has_a_worker() {
        // The workers are exiting, or the system grants none, so nobody else would run it.
        return run_task_on_top(registry, None, task);
    }
    race_point();
    wake::note_priority(registry, priority);
    // SAFETY: the result stays within this call.
    let spawner = unsafe { Local::held_in(registry) }.filter(|_| priority == Priority::Normal);
    let is_news = match spawner {
        Some(spawner) => push(spawner.publish(), task, order),
        None => {
            registry.injector.push(task, priority);
            true
        }
    };
    race_point();
    if is_news {
        wake::announce_queued(registry, || registry.demand_of_tasks());
    }
}

/// Queues `task`, and returns whether it is the only detached task in `root`.
#[inline(always)]
fn push(root: &Slot, task: DetachedTask, order: Order) -> bool {
    let time = Registry::of(root).now();
    let entry = match order {
        Order::Lifo => Detached::Task(task),
        Order::Fifo => {
            root.fifo.push(task);
            if add_placeholder(root, time) {
                return false;
            }
            Detached::Placeholders(1.into())
        }
    };
    root.tasks.push(None, Order::Lifo, || Queued::Detached(entry, time))
}

/// Has the newest entry in `root` stand for one more task, unless other work has come since. It
/// stands for no more than its lane has entries, since only a lane of several can lend a block out.
fn add_placeholder(root: &Slot, time: LogicalTime) -> bool {
    let add = |newest: QueuedHead<'_>| match newest.task {
        Queued::Detached(Detached::Placeholders(count), since)
            if *since == time && count.get() < newest.len =>
        {
            count.set(count.get() + 1);
            true
        }
        _ => false,
    };
    root.and_inner().all(|it| it.forks.is_empty()) && root.tasks.peek_newest(add) == Some(true)
}

/// What a worker does after a detached task.
pub(crate) enum Next {
    Run(DetachedTask),
    Search,
    /// It searches, and takes other work before its own tasks.
    GiveWay,
}

/// Takes the newest task in a worker's `root` if that is detached, unless the worker has used up
/// its `budget`. A `spawn` then goes to the back of the injector. A `spawn_fifo` has to keep its
/// position, so the worker gives way instead.
#[inline(always)]
pub(crate) fn next(root: &Slot, budget: &Budget) -> Next {
    let task = root.tasks.take_newest(|head| {
        let Queued::Detached(entry, _) = head.task else { return Choice::Stop };
        match entry {
            Detached::Task(_) => budget.count(Order::Lifo, head.len),
            Detached::Placeholders(_) => budget.count(Order::Fifo, root.fifo.len()),
        }
        let gives_way = budget.is_exhausted() && matches!(entry, Detached::Placeholders(_));
        if gives_way { Choice::Stop } else { Choice::Take }
    });
    match (task.map(|task| task.into_detached(&root.fifo)), budget.is_exhausted()) {
        (Some(task), false) => Next::Run(task),
        (Some(task), true) => {
            Registry::of(root).injector.push(task, Priority::Normal);
            Next::Search
        }
        (None, false) => Next::Search,
        (None, true) => Next::GiveWay,
    }
}

/// Takes a broadcast that this thread may run, and with it the index that it is for.
#[inline]
pub(crate) fn take_broadcast(registry: &Registry) -> Option<(usize, DetachedTask)> {
    // Another thread may be quicker, and leave a broadcast at some other index.
    while let Some(index) = registry.next_broadcast(local::worker_index(registry)) {
        if let Some(task) = registry.indices().take_broadcast(index) {
            return Some((index, task));
        }
    }
    None
}

/// Runs `task`, calls `done` once, and only then lets the pool end.
pub(crate) fn run(registry: &Registry, task: DetachedTask, done: &dyn Fn()) {
    registry.release(run_unreleased(registry, task, done));
}

/// As `run`, but it returns how many users of the pool the caller must release.
#[inline(always)]
#[must_use]
pub(crate) fn run_unreleased(registry: &Registry, task: DetachedTask, done: &dyn Fn()) -> usize {
    let pending = Cell::new(Some(done));
    let done = || {
        if let Some(done) = pending.take() {
            done();
        }
    };
    let keeps_pool = matches!(task, DetachedTask::Keeping(_));
    if registry.discards.load(Relaxed) && keeps_pool {
        discard(task);
    } else {
        registry.run_unobserved(|| match task {
            DetachedTask::Keeping(body) | DetachedTask::Plain(body) => body(&done),
            DetachedTask::Shared(task) => task.run(&done),
        });
    }
    done();
    usize::from(keeps_pool)
}

/// Runs `task` in the middle of other work, with an `index` that this thread has taken for it.
#[cold]
pub(crate) fn run_task_on_top(registry: &Registry, index: Option<usize>, task: DetachedTask) {
    run_on_top(registry, |local| {
        if let Some(index) = index {
            local.set_index(index);
        }
        run(registry, task, &|| local.release_index());
    });
}

/// Calls `body` on this thread in a slot of `registry`, as work that descends from nothing.
pub(crate) fn run_on_top<R>(registry: &Registry, body: impl FnOnce(Local<'_>) -> R) -> R {
    let is_worker = local::worker_index(registry).is_some();
    let guard = SlotGuard::take(registry);
    guard.local().begin_call(if is_worker { Owner::Worker } else { Owner::Caller }, true);
    // SAFETY: the guard is a local of this call, and `NONE` borrows nothing.
    let _context = unsafe { ContextRef::NONE.install() };
    guard.local().work(body)
}

/// Drops the queued tasks, and has all later ones dropped.
pub(crate) fn discard_detached(registry: &Registry) {
    registry.discards.store(true, Relaxed);
    let from_slot = |slot: &Slot| {
        let choose = |head: QueuedHead<'_>| head.scope.map_or(Choice::Take, |_| Choice::Skip);
        Some(slot.tasks.take_oldest(choose)?.into_detached(&slot.fifo))
    };
    let next = || registry.slots.roots().find_map(from_slot).or_else(|| take_injected(registry));
    while let Some(task) = next() {
        run(registry, task, &|| ());
    }
}

/// Takes the injector's oldest task of the highest priority.
pub(crate) fn take_injected(registry: &Registry) -> Option<DetachedTask> {
    let injector = &registry.injector;
    Priority::DESCENDING.into_iter().find_map(|priority| injector.pop(priority, injector.now()))
}

/// Keeps a pool from ending, for a task that may be run from outside the queue.
pub(crate) struct KeepAlive(Arc<Registry>);

impl KeepAlive {
    /// `None` in the child of a `fork`.
    pub(crate) fn registry(&self) -> Option<&Registry> {
        Some(&*self.0).filter(|registry| !registry.is_inherited())
    }

    /// Whether the pool drops its tasks unrun.
    pub(crate) fn discards(&self) -> bool {
        self.0.discards.load(Relaxed)
    }
}

impl Drop for KeepAlive {
    fn drop(&mut self) {
        if let Some(registry) = self.registry() {
            registry.release(1);
        }
    }
}
