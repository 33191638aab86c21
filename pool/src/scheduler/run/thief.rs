//! Who is searching, and so what it may take and what it leaves for later.

use super::oldest::Oldest;
use super::participant::ThiefRole;
use crate::context::Priority;
use crate::scheduler::base::races::race_point;
use crate::scheduler::pool::registry::Registry;
use crate::scheduler::queue::latch::CallId;
use crate::scheduler::sleep::capacity::Demand;
use crate::scheduler::slot::call::Permit;
use crate::scheduler::slot::region::{Region, RegionKind};
use crate::scheduler::slot::thread_slot::{OpenWork, QueuedHead, Slot};
use crate::shim::atomic::Ordering::Relaxed;

#[derive(Clone, Copy)]
pub(crate) enum Thief {
    /// A worker at top level. It may join any team, and if it is free, any call that has a free
    /// permit.
    Worker(StealFilter),
    /// A thread that waits for `call`, and may take only what descends from it. Such work has the
    /// same `origin`, and has entered pools to at least the same `depth`.
    Waiter { call: CallId, origin: usize, depth: usize },
    /// A thread that has yielded. It takes any fork or task.
    Yielder,
}

/// What a worker is looking for.
#[derive(Clone, Copy)]
pub(crate) struct StealFilter {
    pub(crate) least: Priority,
    /// What loops count as. A worker that is after queued or older work takes none, and no rank.
    pub(crate) loops: Option<Demand>,
    /// Unless the worker is after certain work, it leaves what is newer than these.
    pub(crate) oldest: Option<Oldest>,
}

impl StealFilter {
    fn demand_of(self, work: OpenWork<'_>) -> Demand {
        match Registry::of(work.slot).demand_of(work) {
            Demand::Loop => self.loops.unwrap_or(Demand::Loop),
            demand => demand,
        }
    }
}

impl Thief {
    /// The owner of `slot`, which waits for a `call` that it has published there.
    pub(crate) fn waiter(slot: &Slot, call: CallId) -> Self {
        let own = OpenWork { slot, region: None };
        Self::Waiter { call, origin: own.ancestry().origin, depth: own.concurrency().call.depth() }
    }

    /// The same thief, but if it is a worker, it enters no loop and no team.
    pub(crate) fn without_loops(self) -> Self {
        let Self::Worker(filter) = self else { return self };
        Self::Worker(StealFilter { loops: None, ..filter })
    }

    /// Whether `work` is worth pinning.
    pub(crate) fn wants(self, work: OpenWork<'_>) -> bool {
        race_point();
        match self {
            _ if work.is_a(RegionKind::Team) => {
                matches!(self, Self::Worker(StealFilter { loops: Some(_), .. }))
            }
            Self::Worker(filter) => {
                (filter.loops.is_some() || !work.is_a(RegionKind::Loop))
                    && !work.due().is_pending()
                    && work.ancestry().context.priority() >= filter.least
                    && Registry::of(work.slot).free_permits_at(work, || filter.demand_of(work)) > 0
            }
            Self::Waiter { origin, depth, .. } => {
                work.ancestry().origin == origin && work.concurrency().call.depth() >= depth
            }
            Self::Yielder => !work.is_a(RegionKind::Loop),
        }
    }

    /// As `wants`, unless `work` is a scope. A scope is not pinned where it is, but where its tasks
    /// are.
    pub(crate) fn wants_in_place(self, work: OpenWork<'_>) -> bool {
        !work.is_a(RegionKind::Scope) && self.wants(work)
    }

    /// Whether `slot` has any tasks, or open work that it wants.
    #[inline]
    pub(crate) fn is_drawn_to(self, slot: &Slot) -> bool {
        !slot.tasks.is_empty() || slot.open_work().any(|it| self.wants(it))
    }

    /// Whether any scope in `slot` has tasks that it wants, and may have.
    pub(crate) fn wants_a_scope_of(self, slot: &Slot) -> bool {
        let may_have = |work: OpenWork<'_>| match (self, work.region) {
            (Self::Waiter { call, .. }, Some(Region { count, .. })) if count.call() != call => {
                if !count.pin() {
                    return false;
                }
                // SAFETY: it is pinned.
                let may_have = unsafe { self.may_have(work) };
                count.leave(&slot.sleeper);
                may_have
            }
            _ => true,
        };
        slot.open_work().any(|it| it.is_a(RegionKind::Scope) && self.wants(it) && may_have(it))
    }

    pub(crate) fn wants_detached(self, registry: &Registry) -> bool {
        match self {
            Self::Worker(_) => registry.has_worker_for(registry.demand_of_tasks()),
            Self::Waiter { .. } => false,
            Self::Yielder => true,
        }
    }

    /// Whether isolation lets it run `work`.
    ///
    /// # Safety
    ///
    /// The work must be pinned.
    pub(crate) unsafe fn may_have(self, work: OpenWork<'_>) -> bool {
        let Self::Waiter { call, .. } = self else { return true };
        work.is_a(RegionKind::Scope) && work.region.is_some_and(|it| it.count.call() == call)
            // SAFETY: pinned work cannot finish.
            || unsafe { work.ancestry().descends_from(call) }
    }

    /// As `may_have`, for work that is `older` than some `work` which the thief may have.
    ///
    /// # Safety
    ///
    /// That newer `work` must be pinned.
    pub(crate) unsafe fn may_have_too(self, work: OpenWork<'_>, older: OpenWork<'_>) -> bool {
        let Self::Waiter { call, .. } = self else { return true };
        // SAFETY: pinned work cannot finish.
        unsafe { work.ancestry().shares_descent(older.ancestry(), call) }
    }

    /// Whether it must attend to a detached task before work that has begun in `slot`, and that the
    /// thread with that `root` has published.
    pub(crate) fn prefers_tasks(self, slot: &Slot, root: &Slot) -> bool {
        let Self::Worker(StealFilter { oldest: Some(oldest), .. }) = self else { return false };
        oldest.precedes_call(root, slot.age.began()) && self.wants_detached(Registry::of(root))
    }

    /// The thief must first try work from before the timestamp that this returns, if the work in
    /// `slot` has come from outside.
    #[inline]
    pub(crate) fn must_try_work_before(self, slot: &Slot) -> Option<u64> {
        let Self::Worker(StealFilter { oldest: Some(_), .. }) = self else { return None };
        if !Registry::of(slot).timestamps.are_on() {
            return None;
        }
        // SAFETY: it is null, or is in a slot of the same pool.
        let call = unsafe { slot.ancestry.get().call.as_ref() }?;
        Some(call.began())
    }

    /// The slots that have had forks for this thief, or scopes' tasks, since before `timestamp`,
    /// oldest first. Each comes with the timestamp since which it has had them, and with whether
    /// they are forks. A loop's owner needs no help.
    pub(crate) fn slots_open_before(
        self,
        registry: &Registry,
        timestamp: u64,
    ) -> Vec<(u64, &Slot, bool)> {
        let mut open = Vec::new();
        for slot in registry.slots.listed() {
            let has_forks = slot.forks.is_open() && self.wants(OpenWork { slot, region: None });
            let tasks = slot.tasks.scoped_since().map(|since| (since, slot, false));
            let forks = has_forks.then(|| (slot.oldest_fork.since.load(Relaxed), slot, true));
            open.extend(forks.into_iter().chain(tasks).filter(|&(since, ..)| since < timestamp));
        }
        open.sort_by_key(|&(since, ..)| since);
        open
    }

    /// Whether `root` has the task that comes before all other tasks and calls.
    pub(crate) fn must_begin_in(self, root: &Slot) -> bool {
        let Self::Worker(StealFilter { oldest: Some(oldest), .. }) = self else { return false };
        oldest.is_in(root) && !oldest.precedes_task(root, oldest.limit())
    }

    /// Whether it leaves the oldest task in `root` for work from elsewhere.
    pub(crate) fn lets_wait(self, root: &Slot, head: &QueuedHead<'_>) -> bool {
        let Self::Worker(StealFilter { oldest: Some(oldest), .. }) = self else { return false };
        if let Some(scope) = head.scope {
            return self.prefers_tasks(scope.as_work(root).slot, root);
        }
        // A scope's body may be waiting for the tasks behind this one, so no stranger goes first
        // that is newer than its call.
        head.task.logical_time().is_some_and(|time| oldest.precedes_task(root, time))
            && (!root.tasks.has_scoped() || self.prefers_tasks(root, root))
    }

    /// Returns the role in which the thief takes part in the call of `work`. A worker needs a
    /// permit in both the call and the pool, and is at work from then on.
    pub(crate) fn join(self, work: OpenWork<'_>, overtakes: bool) -> Option<ThiefRole> {
        match self {
            Self::Worker(filter) => acquire_permit(work, filter, overtakes).map(ThiefRole::Worker),
            Self::Waiter { .. } => Some(ThiefRole::Waiter),
            Self::Yielder => Some(ThiefRole::Yielder),
        }
    }

    /// As `join`, for a detached task.
    pub(crate) fn begin_detached(self, registry: &Registry) -> bool {
        !matches!(self, Self::Worker(_))
            || registry.capacity().try_begin(registry.demand_of_tasks(), registry.num_threads())
    }
}

fn acquire_permit(work: OpenWork<'_>, filter: StealFilter, overtakes: bool) -> Option<Permit> {
    let registry = Registry::of(work.slot);
    let call = registry.allowed(work.concurrency());
    let permit = call.try_join(registry.num_threads(), overtakes)?;
    race_point();
    if registry.capacity().try_begin(filter.demand_of(work), registry.num_threads()) {
        return Some(permit);
    }
    call.leave(permit);
    None
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::scheduler::{Config, Size, Threads, enter};

    #[test]
    fn a_waiter_does_not_pin_the_work_of_the_calls_around_its_own() {
        /// Enters the `pools` by turns, and asks a waiter at each level about every level's work.
        fn descend(pools: [&Registry; 2], outer: &[&Slot]) {
            enter(pools[outer.len() % 2], false, |local, _| {
                let slots = [outer, &[local.slot()]].concat();
                for (level, waiter) in slots.iter().enumerate() {
                    let thief = Thief::waiter(waiter, CallId::of(waiter));
                    let wants = |&slot| thief.wants(OpenWork { slot, region: None });
                    assert!(!slots[..level].iter().any(wants) && slots[level..].iter().all(wants));
                }
                if slots.len() < 5 {
                    descend(pools, &slots);
                }
            });
        }
        let pools = [1, 2].map(|threads| Size { threads, is_stated: false });
        let pools = pools.map(|size| Threads::new(size, Config::default()));
        descend(pools.each_ref().map(Threads::registry), &[]);
    }
}
