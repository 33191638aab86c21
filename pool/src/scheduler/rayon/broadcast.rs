//! Running a task once for each thread index, on the worker that has that number.
//!
//! A worker runs it when it is idle, yields or waits. `Registry::next_broadcast` says when another
//! thread may stand in.

use std::mem::MaybeUninit;

use crate::scheduler::pool::local::{self, Local};
use crate::scheduler::pool::registry::Registry;
use crate::scheduler::pool::wake;
use crate::scheduler::queue::injector::{DetachedTask, TaskBody};
use crate::scheduler::run::detached;
use crate::scheduler::run::open_region::OpenRegion;
use crate::scheduler::run::participant::{Found, ThiefRole, Work};

type Borrowing<'a> = Box<dyn FnOnce(&dyn Fn()) + Send + 'a>;

/// Queues what `make` makes for each index, as tasks that no call waits for. `make` must run no
/// user code. If the pool has ended, nothing is queued.
pub(crate) fn spawn(registry: &Registry, make: impl Fn() -> TaskBody) {
    if (0..registry.indices().len()).all(|_| registry.try_keep()) {
        post(registry, || DetachedTask::Keeping(make()), false);
        while !registry.has_a_worker() {
            let Some((index, task)) = detached::take_broadcast(registry) else { break };
            detached::run_task_on_top(registry, Some(index), task);
        }
    }
}

/// As `spawn`, for tasks that are part of a `region`. They must not unwind.
///
/// # Safety
///
/// This thread must be working for the region's owner, or for a participant. What the tasks borrow
/// must be valid until the region is closed.
pub(crate) unsafe fn spawn_in<'a, F: FnOnce() + Send + 'a>(
    region: &OpenRegion<'a>,
    make: impl Fn() -> F,
) {
    let registry = region.registry();
    let source = region.as_work();
    let call = region.call();
    let count = &source.region.expect("it is a region").count;
    count.add(registry.indices().len());
    let make = || {
        // What the task borrows may be freed before the body returns, so the body must not hold
        // references.
        let task = MaybeUninit::new(make());
        let body = move |done: &dyn Fn()| {
            // SAFETY: it was made above, and a `Work` is run once.
            let run = || unsafe { task.assume_init_read()() };
            let work = Work::Closure(&run);
            let found =
                Found { role: ThiefRole::Waiter, source, call, work, ancestry: source.ancestry() };
            // SAFETY: a detached task begins in a current slot of its pool that has no open work.
            unsafe { found.run(Local::current().expect("a task has a slot")) };
            done();
            count.leave(&source.slot.sleeper);
        };
        // SAFETY: this erases only the lifetime. The region counts the task, and so is open until
        // that has run. The slot and the count are the pool's.
        let body = unsafe { std::mem::transmute::<Borrowing<'a>, TaskBody>(Box::new(body)) };
        DetachedTask::Plain(body)
    };
    // SAFETY: the result stays within this call.
    let is_inside = unsafe { Local::current() }.is_some_and(|local| local.is_in(registry));
    let is_caller = is_inside && local::worker_index(registry).is_none();
    post(registry, make, is_caller);
}

fn post(registry: &Registry, make: impl FnMut() -> DetachedTask, stands_in: bool) {
    if !registry.config.is_fixed {
        _ = registry.workers().start_all();
    }
    if registry.indices().post(make, stands_in) {
        wake::announce_urgent(registry);
    }
}
