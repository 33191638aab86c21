//! Tasks that no call waits for: queueing them, and running them.

use std::cell::Cell;
use std::iter;
use std::sync::Arc;

use crate::context::{ContextRef, Priority};
use crate::scheduler::base::races::race_point;
use crate::scheduler::base::unwind::discard;
use crate::scheduler::pool::local::{self, Local, SlotGuard};
use crate::scheduler::pool::registry::Registry;
use crate::scheduler::pool::wake;
use crate::scheduler::queue::injector::{DetachedTask, LocalTasks, Order, SharedTask, TaskBody};
use crate::scheduler::slot::call::Owner;
use crate::scheduler::slot::thread_slot::Slot;
use crate::scheduler::threads::home::Home;
use crate::shim::atomic::Ordering::Relaxed;

/// Queues a task. A worker keeps it among its own, in that `order`.
pub(crate) fn spawn(registry: &Registry, body: TaskBody, priority: Priority, order: Order) {
    let keeps_pool = registry.try_keep();
    queue(registry, DetachedTask::Boxed { body, keeps_pool }, priority, Some(order), keeps_pool);
}

/// As `spawn`, for a task that is made from a `KeepAlive`, or from none if the pool has ended. It
/// must drop that once its task is over, whoever runs it.
pub(crate) fn spawn_keeping(
    registry: &Registry,
    make: impl FnOnce(Option<KeepAlive>) -> Arc<dyn SharedTask>,
    priority: Priority,
) {
    let is_alive = registry.try_keep();
    let task = make(is_alive.then(|| KeepAlive(registry.share())));
    queue(registry, DetachedTask::Shared(task), priority, None, is_alive);
}

fn queue(
    registry: &Registry,
    task: DetachedTask,
    priority: Priority,
    own: Option<Order>,
    is_alive: bool,
) {
    if !is_alive || !registry.has_a_worker() {
        // The workers are exiting, or the system grants none, so nobody else would run it.
        return run_task_on_top(registry, None, task);
    }
    race_point();
    wake::note_priority(registry, priority);
    // SAFETY: the results stay within this call.
    let (current, home) = unsafe { (Local::current(), Home::current()) };
    let current = current.filter(|local| local.is_in(registry)).map(Local::slot);
    let home =
        home.filter(|_| priority == Priority::Normal && local::worker_index(registry).is_some());
    let stamp = |position, front| {
        let slots = current.into_iter().flat_map(|it| iter::once(it).chain(it.outer_slots()));
        slots.for_each(|slot| slot.stamp_forks().stamp_task(position, front));
    };
    if let Some((home, order)) = home.zip(own) {
        let tasks = home.slot.tasks.get_or_init(LocalTasks::new);
        tasks.push(task, order, |position| stamp(position, tasks.front()));
    } else {
        let injector = &registry.injector;
        injector.push(task, priority, |position| {
            // An outsider need not read the line that the workers write.
            current.inspect(|_| stamp(position, injector.front()));
        });
        current.inspect(|slot| slot.age.began.store(registry.injector.now(), Relaxed));
    }
    race_point();
    wake::announce_queued(registry, || registry.demand_of_tasks());
}

/// Takes a task of `priority`: the newest of the worker's `own`, or else the oldest of another's,
/// or else of the pool's.
pub(crate) fn take(
    registry: &Registry,
    own: Option<&Slot>,
    priority: Priority,
) -> Option<DetachedTask> {
    let steal = || steal(registry, own.map_or(0, |own| own.number));
    let local = || own.and_then(|own| own.tasks.get()?.pop()).or_else(steal);
    (priority == Priority::Normal).then(local).flatten().or_else(|| registry.injector.pop(priority))
}

/// Takes the pool's oldest task, or else the oldest of the worker after `own` that has one.
pub(crate) fn take_from_others(registry: &Registry, own: &Slot) -> Option<DetachedTask> {
    registry.injector.pop(Priority::Normal).or_else(|| steal(registry, own.number + 1))
}

fn steal(registry: &Registry, start: usize) -> Option<DetachedTask> {
    registry.slots.listed_from(start).find_map(|slot| slot.tasks.get()?.steal())
}

/// Takes a broadcast that this thread may run, and with it the index that it is for.
#[inline]
pub(crate) fn take_broadcast(registry: &Registry) -> Option<(usize, DetachedTask)> {
    // Another thread may be quicker, and leave a broadcast at some other index.
    let candidates = iter::from_fn(|| registry.next_broadcast(local::worker_index(registry)));
    { candidates }.find_map(|index| Some((index, registry.indices().take_broadcast(index)?)))
}

/// Runs `task`, calls `done` once, and only then lets the pool end.
pub(crate) fn run(registry: &Registry, task: DetachedTask, done: &dyn Fn()) {
    let pending = Cell::new(Some(done));
    let done = || pending.take().into_iter().for_each(|done| done());
    let keeps_pool = matches!(task, DetachedTask::Boxed { keeps_pool: true, .. });
    if registry.discards.load(Relaxed) && keeps_pool {
        discard(task);
    } else {
        registry.run_unobserved(|| match task {
            DetachedTask::Boxed { body, .. } => body(&done),
            DetachedTask::Shared(task) => task.run(&done),
        });
    }
    done();
    if keeps_pool {
        registry.release();
    }
}

/// Runs `task` in the middle of other work, with an `index` that this thread has taken for it.
#[cold]
pub(crate) fn run_task_on_top(registry: &Registry, index: Option<usize>, task: DetachedTask) {
    run_on_top(registry, |local| {
        index.inspect(|&index| local.set_index(index));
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
    let next =
        || Priority::DESCENDING.into_iter().find_map(|priority| take(registry, None, priority));
    iter::from_fn(next).for_each(|task| run(registry, task, &|| ()));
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
        self.registry().map(Registry::release);
    }
}
