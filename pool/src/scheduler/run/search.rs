//! Taking work from other threads: from their slots, and from the entry queue.
//!
//! A search first reads hints, which disturbs nobody. It then *pins* the work, by claiming the fork
//! or entering the region, and only then decides from the true ancestry whether it may have it. Of
//! one thread's work it takes the oldest. That too is decided with the work pinned, because a
//! searcher may be held up between seeing no older work and finding the newer.

use std::time::Duration;

use tussah_sync::Backoff;

use super::participant::{Found, Part, Work};
use crate::context::Priority;
use crate::scheduler::base::races::race_point;
use crate::scheduler::pool::entry_queue::{Request, Wish};
use crate::scheduler::pool::registry::Registry;
use crate::scheduler::pool::{order, wake};
use crate::scheduler::queue::fork_deque::Effort;
use crate::scheduler::queue::latch::CallId;
use crate::scheduler::sleep::capacity::Demand;
use crate::scheduler::slot::call::Seat;
use crate::scheduler::slot::region::RegionKind;
use crate::scheduler::slot::thread_slot::{OpenWork, Slot};
use crate::shim::atomic::AtomicU16;
use crate::shim::atomic::Ordering::Relaxed;
use crate::tuning::{BRIEF_FORK, GRACE};

/// Who is searching, which decides what it may take.
#[derive(Clone, Copy)]
pub(crate) enum Thief {
    /// A worker at top level. It may join any team, and if it is free, any call that has a vacancy
    /// and at `least` this priority. One that `heeds_tasks` leaves work that may be newer than a task.
    Worker { least: Priority, heeds_tasks: bool },
    /// A free worker that is about to take a task or a call, and has seen older work. It passes over
    /// what has no stamp, such as a loop or an empty scope: it may have just left that.
    Picker,
    /// A thread that waits for `call`, and may take only what descends from it. That has the same
    /// `origin`, and has entered pools to at least the same `depth`.
    Waiter { call: CallId, origin: usize, depth: usize },
    /// A thread that has yielded. It takes any fork or scope's task, or only tasks of that
    /// `origin`.
    Yielder { origin: Option<usize> },
}

impl Thief {
    /// The owner of `slot`, which waits for a `call` that it has published there.
    pub(crate) fn waiter(slot: &Slot, call: CallId) -> Self {
        let own = OpenWork { slot, region: None };
        Self::Waiter { call, origin: own.ancestry().origin, depth: own.concurrency().call.depth() }
    }

    /// Whether `work` is worth pinning.
    fn wants(self, work: OpenWork<'_>) -> bool {
        let is = |kind| work.region.is_some_and(|region| region.is(kind));
        race_point();
        match self {
            _ if is(RegionKind::Team) => matches!(self, Self::Worker { .. }),
            Self::Worker { least, .. } => {
                !work.due().is_pending()
                    && work.ancestry().context.priority() >= least
                    && Registry::of(work.slot).vacancies(work) > 0
            }
            Self::Picker => Registry::of(work.slot).vacancies(work) > 0,
            Self::Waiter { origin, depth, .. } => {
                work.ancestry().origin == origin && work.concurrency().call.depth() >= depth
            }
            Self::Yielder { origin: None } => !is(RegionKind::Loop),
            Self::Yielder { origin } => {
                is(RegionKind::Scope) && origin == Some(work.ancestry().origin)
            }
        }
    }

    /// Whether there is a detached task that this thief must attend to before any work in `victim`.
    fn is_behind_a_task(self, victim: &Slot) -> bool {
        let registry = Registry::of(victim);
        let has_older = || {
            registry.injector.has_tasks_from_before(victim.age.began.load(Relaxed))
                || registry.has_local_tasks()
        };
        matches!(self, Self::Worker { heeds_tasks: true, .. })
            && has_older()
            && registry.has_worker_for(registry.demand_of_tasks())
    }

    /// Says as what this thief may take `work`, if it may. A worker is at work from then on.
    ///
    /// # Safety
    ///
    /// The work must be pinned.
    unsafe fn admit(self, work: OpenWork<'_>) -> Option<Part> {
        let may_have = |other: OpenWork<'_>| match self {
            // SAFETY: the pinned work cannot finish.
            Self::Waiter { call, .. } => unsafe {
                work.ancestry().shares_descent(other.ancestry(), call)
            },
            Self::Picker => other.stamp().is_some(),
            _ => true,
        };
        if work.region.is_some_and(|region| region.is(RegionKind::Team)) {
            return matches!(self, Self::Worker { .. }).then_some(Part::Member);
        }
        // SAFETY: as above.
        let is_stranger = |call| !unsafe { work.ancestry().descends_from(call) };
        let in_slot = work.slot.open_work().take_while(|other| !other.is(work));
        let in_slot = in_slot.filter(|&other| !work.precedes(other));
        let mut older = in_slot.chain(work.slot.outer_slots().flat_map(Slot::open_work));
        if matches!(self, Self::Waiter { call, .. } if is_stranger(call))
            || older.any(|older| self.wants(older) && may_have(older))
            || self.is_behind_a_task(work.slot)
            || matches!(self, Self::Picker) && order::follows_detached(work)
        {
            return None;
        }
        match self {
            Self::Worker { .. } | Self::Picker => try_join(work).map(Part::Worker),
            Self::Waiter { .. } => Some(Part::Waiter),
            Self::Yielder { .. } => Some(Part::Yielder),
        }
    }

    /// Takes the oldest work that it may from the first of the `victims` that has some.
    pub(crate) fn find<'a>(
        self,
        mut victims: impl Iterator<Item = &'a Slot>,
        effort: Effort,
    ) -> Option<Found<'a>> {
        victims.find_map(|victim| victim.open_work().find_map(|work| self.pick(work, effort)))
    }

    /// Takes that `work` if it may, unless it can have what the work's publisher had published before.
    pub(crate) fn pick(self, work: OpenWork<'_>, effort: Effort) -> Option<Found<'_>> {
        self.wants(work).then_some(())?;
        let keeps_order = !matches!(self, Self::Yielder { .. });
        let before = |work| order::before(work, &|it| keeps_order && self.wants(it));
        let mut older = None;
        let is_oldest = &mut || {
            older = before(work);
            older.is_none()
        };
        self.take(work, effort, is_oldest).or_else(|| {
            let older = older?;
            (self.take(older, Effort::Thorough, &mut || before(older).is_none()))
                .or_else(|| self.take(work, effort, &mut || true))
        })
    }

    /// It asks whether the work `is_next` once that is pinned.
    fn take<'a>(
        self,
        source: OpenWork<'a>,
        effort: Effort,
        is_next: &mut dyn FnMut() -> bool,
    ) -> Option<Found<'a>> {
        let OpenWork { slot: victim, region } = source;
        // SAFETY: both calls below have the work pinned.
        let mut admit =
            || Some((is_next().then(|| unsafe { self.admit(source) })??, source.ancestry()));
        let Some(region) = region else {
            let is_due = || {
                let (oldest, forks) = (&victim.oldest_fork, &victim.forks);
                let is_brief = oldest.was_brief.load(Relaxed) && forks.oldest_place() == 0;
                let grace = if is_brief { BRIEF_FORK } else { GRACE };
                outlasts(grace, &oldest.serial) && !forks.is_empty()
            };
            (effort == Effort::Thorough || is_due()).then_some(())?;
            race_point();
            let (job, (part, ancestry)) = victim.forks.steal(effort, admit)?;
            // SAFETY: a stolen job is alive until its latch is set.
            let call = CallId::of(unsafe { &raw const (*job).latch });
            return Some(Found { part, source, call, work: Work::Job(job), ancestry });
        };
        let serial = &region.brief_serial;
        (effort == Effort::Thorough || serial.load(Relaxed) == 0 || outlasts(GRACE, serial))
            .then_some(())?;
        let body = region.count.enter()?;
        // SAFETY: this thread has entered the region.
        unsafe { wake::hide_idle_regions(victim, region) };
        let next_task = region.next_task.get();
        let Some((part, ancestry)) = admit() else {
            region.count.leave(&victim.sleeper);
            return None;
        };
        Some(Found {
            part,
            source,
            call: region.count.call(),
            work: Work::Region(body, next_task),
            ancestry,
        })
    }
}

/// Sets this idle worker to work on the call of `work`, if both the pool and the call have room.
fn try_join(work: OpenWork<'_>) -> Option<Seat> {
    let registry = Registry::of(work.slot);
    let (capacity, size) = (registry.capacity(), registry.num_threads());
    if !capacity.try_begin(registry.demand_of(work), size) {
        return None;
    }
    race_point();
    let overtakes = work.concurrency().is_lent() && order::before(work, &|_| true).is_some();
    let seat = work.concurrency().try_join(size, work.region.is_none(), overtakes);
    if seat.is_none() {
        wake::pass_turn_on(registry, capacity.end());
    }
    seat
}

/// Whether the work that has this `serial` is still the same after a pause of `grace`.
fn outlasts(grace: Duration, serial: &AtomicU16) -> bool {
    let before = serial.load(Relaxed);
    let mut grace = Backoff::new(grace);
    while grace.snooze() {}
    serial.load(Relaxed) == before
}

/// Takes the oldest call that has been handed over to `registry` and `is_wanted`. A worker is at
/// work from then on.
pub(crate) fn take_call(
    registry: &Registry,
    part: Part,
    is_wanted: impl Fn(&Request<'_>) -> bool,
) -> Option<Found<'_>> {
    let is_worker = part == Part::Worker(Seat::Regular);
    let is_wanted = |request: &Request<'_>| request.wants_worker() && is_wanted(request);
    let has_room = |request: &Request<'_>| {
        let demand = if request.is_urgent.load(Relaxed) { Demand::Urgent } else { Demand::Task };
        !is_worker || registry.capacity().try_begin(demand, registry.num_threads())
    };
    let mut requests = registry.entry.lock();
    // SAFETY: the job is run, and its latch set, by whoever gets the result.
    let Wish::Worker { slot, call, job } = unsafe { requests.take(is_wanted, has_room) }? else {
        unreachable!("only a wish for a worker is wanted")
    };
    let source = OpenWork { slot, region: None };
    if is_worker {
        source.concurrency().join(Seat::Regular);
    }
    Some(Found { part, source, call, work: Work::Job(job), ancestry: source.ancestry() })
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
                (slots.len() < 5).then(|| descend(pools, &slots));
            });
        }
        let pools = [1, 2].map(|threads| Size { threads, is_stated: false });
        let pools = pools.map(|size| Threads::new(size, Config::default()));
        descend(pools.each_ref().map(Threads::registry), &[]);
    }
}
