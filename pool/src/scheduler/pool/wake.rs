//! Whom to wake when there is new work, or when a thread stops working.

use super::entry_queue::{Request, RequestKind, Requests};
use super::registry::Registry;
use crate::context::Priority;
use crate::scheduler::sleep::capacity::{Counts, Demand, Role};
use crate::scheduler::slot::ancestry::Ancestry;
use crate::scheduler::slot::nest::Nested;
use crate::scheduler::slot::region::Region;
use crate::scheduler::slot::thread_slot::{OpenWork, Slot};
use crate::scheduler::threads::counters::WorkerState;
use crate::scheduler::threads::worker_thread::WorkerThread;
use crate::shim::atomic::Ordering::{Relaxed, SeqCst};
use crate::shim::atomic::fence;

/// Wakes those who could take newly published `work`, of which there is enough for `wanted`
/// threads. A `SeqCst` fence must separate this from the publishing.
///
/// # Safety
///
/// The work's call must stay unfinished meanwhile, and `ancestry` must be the work's. Only a slot's
/// owner, or a thread that has pinned work there, can read that from the slot.
pub(crate) unsafe fn announce(work: OpenWork<'_>, ancestry: Ancestry, wanted: usize) {
    let registry = Registry::of(work.slot);
    if work.region.is_some() {
        work.slot.show();
    }
    let spin = registry.spin();
    // SAFETY: the reference stays within this call.
    let is_caller = || unsafe { WorkerThread::current() }.is_none();
    let stand_in = usize::from(spin.has_yielders() && is_caller());
    if registry.idle.needs_wake(wanted + stand_in) {
        // With no free permit, the next thread to stop working will look for this work.
        let wanted = wanted.min(registry.free_permits(work)).min(spin.most_pollers(false));
        let with_stand_in = (wanted + stand_in.min(wanted)).min(spin.most_pollers(true));
        registry.idle.wake(with_stand_in, registry);
    }
    // SAFETY: passed on to the caller.
    unsafe { tell_ancestors(registry, ancestry) };
}

/// As `announce`, for work that is deferred until `due`. Waiters may take it at once.
///
/// # Safety
///
/// This thread must own the work's slot, or be a participant of its region.
#[inline]
pub(crate) unsafe fn announce_deferred(work: OpenWork<'_>, due: u64) {
    let registry = Registry::of(work.slot);
    let wanted = usize::from(registry.timer.renew(due));
    if wanted > 0 || registry.sleeping_waiters.load(Relaxed) > 0 {
        // SAFETY: the work keeps its ancestry meanwhile.
        unsafe { announce(work, work.ancestry(), wanted) };
    }
}

/// # Safety
///
/// Work of that `ancestry` must stay unfinished meanwhile.
#[inline]
pub(crate) unsafe fn tell_ancestors(registry: &Registry, ancestry: Ancestry) {
    note_priority(registry, ancestry.context.priority());
    if registry.sleeping_waiters.load(Relaxed) > 0 {
        // SAFETY: passed on to the caller.
        unsafe { ancestry.wake_ancestors() };
    }
}

/// Hides from searchers the idle regions of `slot` that are older than `held`.
///
/// # Safety
///
/// This thread must own that region, or have entered it.
#[inline]
pub(crate) unsafe fn hide_idle_regions(slot: &Slot, held: &Region) {
    /// # Safety
    ///
    /// As above.
    #[cold]
    unsafe fn announce_older(slot: &Slot, held: &Region) {
        for work in slot.regions.inviting_below(held).map(|it| OpenWork { slot, region: Some(it) })
        {
            // SAFETY: its owner cannot release it before the one that this thread holds.
            unsafe { announce(work, work.ancestry(), 1) };
        }
    }
    if slot.regions.hide_below(held) {
        // SAFETY: passed on to the caller.
        unsafe { announce_older(slot, held) };
    }
}

#[inline]
pub(crate) fn note_priority(registry: &Registry, priority: Priority) {
    if priority == Priority::Background && !registry.has_background.load(Relaxed) {
        registry.has_background.store(true, Relaxed);
    }
}

/// Wakes a worker for something that has just been queued.
pub(crate) fn announce_queued(registry: &Registry, demand: impl FnOnce() -> Demand) {
    // Pairs with the fences of searchers that stop or sleep, and of waiters.
    fence(SeqCst);
    if registry.idle.needs_wake(1) && registry.has_worker_for(demand()) {
        registry.idle.wake(1, registry);
    }
}

/// Has every thread that waits in the pool look for work. A `SeqCst` fence must separate this from
/// the news.
pub(crate) fn unpark_waiters(registry: &Registry) {
    for slot in registry.slots.listed() {
        slot.sleeper.unpark();
    }
}

/// Wakes all who may now have to run a broadcast or an urgent call. Those are left to particular
/// threads, so this follows whatever changes which: a broadcast is queued for an index that had
/// none, an index that has one comes free, a worker blocks or goes, or a team takes its last rank.
pub(crate) fn announce_urgent(registry: &Registry) {
    // Pairs with the fences of threads that are going to sleep, and with that of a later call.
    fence(SeqCst);
    if let Some(indices) = registry.indices_with_broadcasts() {
        let can_run = |index| index < indices.len() && indices.runnable_broadcast(index).is_some();
        registry.workers().wake_by_name(can_run);
    } else if !registry.entry.has_urgent_jobs() {
        return;
    }
    unpark_waiters(registry);
    registry.idle.wake_for_freed_work(registry);
}

/// Has a `worker` that the capacity counts as at work stop searching.
pub(crate) fn begin_work(registry: &Registry, worker: &WorkerThread<'_>) {
    worker.state.is_at_work.store(true, Relaxed);
    registry.idle.stop_searching(registry);
    // If this was the last searcher, it has fenced. Waiters may have left a job to it.
    let indices = registry.indices_with_broadcasts().filter(|it| worker.index < it.len());
    let has_broadcast = || indices.and_then(|it| it.runnable_broadcast(worker.index)).is_some();
    if registry.entry.has_urgent_jobs() || has_broadcast() {
        unpark_waiters(registry);
    }
}

/// Makes a `worker` that is at work a free searcher. It must then begin other work, or let a
/// waiting caller in.
pub(crate) fn end_work(registry: &Registry, worker: &WorkerState) {
    if worker.is_at_work.load(Relaxed) {
        worker.is_at_work.store(false, Relaxed);
        registry.idle.start_searching();
    }
    registry.capacity().end();
}

/// Counts off a thread that does not go on to search: a caller, or a worker that is blocked.
#[inline]
pub(crate) fn stop_work(registry: &Registry, role: Role) {
    let before = registry.capacity().remove(role);
    pass_turn_on(registry, before);
    if role != Role::Caller || before.callers() > 1 || before.at_work() > registry.num_threads() {
        registry.idle.wake_for_freed_work(registry);
    }
}

/// Gives the turn of a thread that has just stopped working to a caller, if one waits.
#[inline]
pub(crate) fn pass_turn_on(registry: &Registry, before: Counts) {
    if before.has_waiting() {
        admit_caller(registry, &mut registry.entry.lock());
    }
}

/// Lets the next waiting caller begin if there is a free permit, and returns whether one has. A
/// thread that stops gives only its own permit away: a worker may be about to take another, for
/// older work.
#[cold]
pub(crate) fn admit_caller(registry: &Registry, requests: &mut Requests<'_>) -> bool {
    let capacity = registry.capacity();
    let entry = &registry.entry;
    let is_next = |request: &Request<'_>| entry.is_next_in_rank(request);
    let has_begun =
        grant_turn(requests, is_next, || capacity.try_admit(registry.num_threads(), false));
    if !entry.has_callers(Priority::Background) {
        capacity.set_waiting(false);
    }
    has_begun
}

/// Wakes the first waiting caller that `is_next`, if `count` succeeds in counting it as at work.
/// Returns whether a caller was woken.
pub(crate) fn grant_turn(
    requests: &mut Requests<'_>,
    is_next: impl Fn(&Request<'_>) -> bool,
    count: impl FnOnce() -> bool,
) -> bool {
    let is_wanted = |request: &Request<'_>| request.wants_turn() && is_next(request);
    // SAFETY: the request is granted just below.
    let kind = unsafe { requests.take(is_wanted, |_| count()) };
    let Some(RequestKind::Turn { grant, .. }) = kind else { return false };
    grant();
    true
}
