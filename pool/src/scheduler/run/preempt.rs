//! How calls share the workers when there are too few.
//!
//! Between chunks and between tasks, a worker checks now and then whether it is *preempted*. If no
//! other worker can come, it leaves its region for the first of these that it sees:
//!
//! 1. work of a higher priority;
//! 2. work of its own priority that has no thread at all: a detached task, or a call that waits;
//! 3. a call of its own priority that has at least two threads fewer.
//!
//! So it passes its region's older work, for which the newer may be waiting. A scope can instead
//! have it leave [in rayon's order](PreemptPolicy::InOrder).
//!
//! It never runs that work on top of its own, which would keep the owner waiting for a stranger.
//! The region goes on inviting, so it gets a worker back when one is free.
//!
//! All of this is policy, decided from hints that are read `Relaxed`. No call's end depends on it.

use crate::context::Priority;
use crate::os::clock;
use crate::scheduler::pool::local;
use crate::scheduler::pool::registry::Registry;
use crate::scheduler::queue::queued::{LogicalTime, Queued};
use crate::scheduler::sleep::capacity::Demand;
use crate::scheduler::slot::call::Concurrency;
use crate::scheduler::slot::nest::Nested;
use crate::scheduler::slot::region::RegionKind;
use crate::scheduler::slot::thread_slot::{OpenWork, Slot};
use crate::shim::atomic::Ordering::Relaxed;
use crate::shim::thread_cells;
use crate::tuning::WAKE_NANOS;

thread_cells! {
    /// The logical time and the timestamp at which this worker noticed the oldest queued work.
    static NOTICED: (LogicalTime, u64) = (LogicalTime { tasks: 0, calls: 0 }, 0);
}

/// What a worker leaves its region for, besides a higher priority and work that has no thread.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum PreemptPolicy {
    Minimal,
    /// A call that has at least two threads fewer.
    Fair,
    /// As `Fair`, and also any fork or task of a call inside the pool. But the worker's own tasks
    /// go before all normal work, and then the forks and scopes' tasks that are older than that
    /// work.
    InOrder,
}

/// Why a worker leaves its region.
#[derive(Clone, Copy)]
pub(crate) struct Preemption {
    pub(crate) target: Target,
    /// The forks and scopes' tasks from before this timestamp go first.
    pub(crate) timestamp: Option<u64>,
}

/// What a preempted worker goes to.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Target {
    /// To exit, or to leave its turn to the callers.
    StopWorking,
    /// A detached task, or a call that is handed over. In the pool's queues, it must have come by
    /// this logical time, if one is given.
    Queued(Option<LogicalTime>),
    /// The work of the thread whose root slot has this number.
    Slot(usize),
}

impl Preemption {
    /// Says that the worker has acted on this, or will not.
    pub(crate) fn settle(self, registry: &Registry) {
        registry.preempted_at.store(0, Relaxed);
    }
}

/// Whether a caller of at `least` that priority would get its turn if a thread stopped working.
pub(crate) fn has_caller_to_admit(registry: &Registry, least: Priority) -> bool {
    registry.entry.has_callers(least)
        && registry.capacity().counts().callers() < registry.num_threads()
}

/// Whether the worker with that `root` should leave its `own` call, which has that `priority`. A
/// preemption that this returns must be settled. It looks at the threads after the `host` first, so
/// each has its turn.
pub(crate) fn reason_to_leave(
    root: &Slot,
    host: &Slot,
    own: Concurrency<'_>,
    priority: Priority,
    policy: PreemptPolicy,
) -> Option<Preemption> {
    let registry = Registry::of(root);
    if registry.worker_set.is_surplus(local::worker_index(registry)?) {
        return Some(Preemption { target: Target::StopWorking, timestamp: None });
    }
    // Others leave the work to a worker that has set out for it. That lapses, since user code runs
    // on the way out.
    let now = clock::now();
    let preempted_at = registry.preempted_at.load(Relaxed);
    let is_in_order = policy == PreemptPolicy::InOrder && priority == Priority::Normal;
    if registry.has_worker_for(Demand::Loop) && !registry.capacity().counts().has_waiting()
        || now.abs_diff(preempted_at) < 16 * WAKE_NANOS
        || is_in_order && root.tasks.has_scoped()
    {
        return None;
    }
    let is_from_inside = |work: &OpenWork<'_>| {
        !work.is_a(RegionKind::Loop) && !work.slot.root().call.has_external_scope()
    };
    let comes_first = |work: &OpenWork<'_>| {
        let other = registry.allowed(work.concurrency());
        let its_priority = work.ancestry().context.priority();
        let has_permit = other.is_same_call(own) || other.free_permits(registry.num_threads()) > 0;
        let is_short = other.threads() <= 0
            || policy >= PreemptPolicy::Fair && other.threads() + 1 < own.threads()
            || policy == PreemptPolicy::InOrder && has_permit && is_from_inside(work);
        !registry.has_worker_for(registry.demand_of(*work))
            && (its_priority > priority && has_permit
                || its_priority == priority && is_short && !other.is_same_call(own))
    };
    let is_extra = !own.is_lent()
        && !registry.has_background.load(Relaxed)
        && registry.capacity().counts().is_crowded(registry.num_threads())
        && !registry.has_forks();
    let (target, timestamp) = if is_extra || has_caller_to_admit(registry, priority) {
        let caller = if is_in_order { registry.entry.next_caller() } else { None };
        (Target::StopWorking, caller.map(|(_, timestamp)| timestamp))
    } else if registry.has_queued(priority) && !registry.has_worker_for(Demand::Task) {
        let (time, timestamp) = is_in_order.then(|| notice_queued(registry)).unzip();
        (Target::Queued(time), timestamp.flatten())
    } else {
        let slots = registry.slots.roots_from(host.root().number + 1).flat_map(Slot::and_inner);
        let work = slots.flat_map(joinable).find(comes_first)?;
        (
            Target::Slot(work.slot.root().number),
            is_in_order.then(|| work.concurrency().call.began()),
        )
    };
    registry.preempted_at.compare_exchange(preempted_at, now, Relaxed, Relaxed).ok()?;
    if timestamp.is_some() {
        registry.timestamps.turn_on();
    }
    Some(Preemption { target, timestamp })
}

/// A logical time by which the oldest task or call from outside had been queued, and the timestamp
/// of that time, since such work has none of its own. If there is no such work, it returns the
/// present logical time and no timestamp.
fn notice_queued(registry: &Registry) -> (LogicalTime, Option<u64>) {
    let callers = registry.slots.roots().filter(|it| it.tasks.has_detached() && !it.is_a_workers());
    let tasks =
        callers.filter_map(|root| Some(root.tasks.peek_oldest(Queued::logical_time)?.calls));
    let oldest = tasks.chain(registry.entry.queued_jobs(Priority::Normal).map(|it| it.0)).min();
    let had_come = |by: LogicalTime| {
        registry.injector.has_tasks_from_before(by.tasks) || oldest.is_some_and(|it| it < by.calls)
    };
    if !had_come(NOTICED.get().0) {
        // The number tells a caller's earlier tasks from its later ones.
        registry.entry.next_number();
        NOTICED.set((registry.now(), clock::now()));
    }
    let (time, timestamp) = NOTICED.get();
    (time, had_come(time).then_some(timestamp))
}

/// The work in `slot` that any worker could join now.
pub(crate) fn joinable(slot: &Slot) -> impl Iterator<Item = OpenWork<'_>> {
    slot.open_work().filter(|work| !work.is_a(RegionKind::Team) && !work.due().is_pending())
}
