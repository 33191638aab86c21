//! Which of a thread's forks and tasks is the oldest, by the stamps of its slot's `Timeline`.
//!
//! A scope's region shows who has spawned its next task, and when. A slot shows the scope, in
//! another slot, that has its own oldest task. So a thief can get from either to the other.
//!
//! All of it is decided from hints. A thief tries the older work first, and if it cannot have that,
//! takes what it came for. So no work is ever closed to it on account of a stamp.

use super::registry::Registry;
use crate::scheduler::queue::timeline::{Position, Stamp, Tagged};
use crate::scheduler::slot::thread_slot::{OpenWork, Slot};
use crate::shim::atomic::Ordering::Relaxed;
use crate::tuning::STAMPS;

type Wanted<'a> = &'a dyn Fn(OpenWork<'_>) -> bool;

/// The tag that names the region at that `level` of `slot`, if one can.
pub(crate) fn tag_of_region(slot: &Slot, level: usize) -> Option<u32> {
    let (number, level) = (u16::try_from(slot.number).ok()?, u16::try_from(level).ok()?);
    Some(u32::from(number) << 16 | u32::from(level))
}

/// The scope in another slot that has the oldest such task from `slot`, and that task's stamp.
fn elsewhere(slot: &Slot) -> Option<(OpenWork<'_>, Stamp)> {
    let (tag, stamp) = slot.age.task_elsewhere.get()?;
    let slot = Registry::of(slot).slots.get((tag >> 16) as usize)?;
    let region = slot.regions.at(usize::from(tag as u16)).filter(|it| it.count.is_inviting())?;
    Some((OpenWork { slot, region: Some(region) }, stamp))
}

/// Where the oldest fork or scope's task from `slot` is that `is_wanted` and came before `limit`.
fn oldest_before<'a>(slot: &'a Slot, limit: Stamp, is_wanted: Wanted<'_>) -> Option<OpenWork<'a>> {
    let own = slot.open_work().take(STAMPS).filter_map(|work| Some((work, work.stamp()?)));
    let earlier =
        own.chain(elsewhere(slot)).filter(|&(work, at)| at.precedes(limit) && is_wanted(work));
    Some(earlier.reduce(|best, next| if next.1.precedes(best.1) { next } else { best })?.0)
}

/// The work that the spawner of a scope's task, which has that stamp, had published before it.
pub(crate) fn before_task<'a>(
    registry: &'a Registry,
    (spawner, stamp): Tagged,
    is_wanted: Wanted<'_>,
) -> Option<OpenWork<'a>> {
    oldest_before(registry.slots.get(spawner as usize)?, stamp, is_wanted)
}

/// What a thief should try before `work`, of all that `Slot::open_work` does not put ahead of it.
pub(crate) fn before<'a>(work: OpenWork<'a>, is_wanted: Wanted<'_>) -> Option<OpenWork<'a>> {
    if let Some(task) = work.region.and_then(|region| region.next_task.get()) {
        return before_task(Registry::of(work.slot), task, is_wanted);
    }
    let (scope, task) = elsewhere(work.slot)?;
    (work.stamp().is_none_or(|own| task.precedes(own)) && is_wanted(scope)).then_some(scope)
}

/// The oldest detached task in each queue that may have some from `slot`, and its stamp. One that
/// has none was spawned before the slot's work, or by another thread.
fn detached_tasks(slot: &Slot) -> impl Iterator<Item = (Position, Option<Stamp>)> {
    let Registry { slots, injector, .. } = Registry::of(slot);
    let own = slots.get(slot.age.home.load(Relaxed)).and_then(|home| home.tasks.get());
    let own = own.filter(|own| !own.is_empty()).map(|own| own.front());
    let has_shared = injector.has_tasks_from_before(slot.age.began.load(Relaxed));
    let fronts = own.into_iter().chain(has_shared.then(|| injector.front()));
    fronts.map(|front| (front, slot.timeline.of_task(front)))
}

/// The work from `slot` that is older than its detached tasks, and that a free worker could begin.
pub(crate) fn before_detached(slot: &Slot) -> Option<OpenWork<'_>> {
    let has_vacancy = |work: OpenWork<'_>| Registry::of(slot).vacancies(work) > 0;
    let earlier = |one: Stamp, other| if one.precedes(other) { one } else { other };
    let stamps = detached_tasks(slot).map(|(_, stamp)| stamp);
    oldest_before(slot, stamps.reduce(|one, other| Some(earlier(one?, other?)))??, &has_vacancy)
}

/// Whether `slot` has spawned a detached task before its work of that `stamp`, or before its newest.
fn has_detached_before(slot: &Slot, stamp: Option<Stamp>) -> bool {
    detached_tasks(slot).any(|(position, task)| match task {
        Some(task) => stamp.is_none_or(|stamp| task.precedes(stamp)),
        None => matches!(position, Position::Local(_)),
    })
}

/// Whether the spawner of a scope's task, which has that stamp, has an older detached task.
pub(crate) fn task_follows_detached(registry: &Registry, (spawner, stamp): Tagged) -> bool {
    registry.slots.get(spawner as usize).is_some_and(|slot| has_detached_before(slot, Some(stamp)))
}

/// The same for any `work` that is a fork or a scope.
pub(crate) fn follows_detached(work: OpenWork<'_>) -> bool {
    let Some(region) = work.region else { return has_detached_before(work.slot, work.stamp()) };
    region.next_task.get().is_some_and(|task| task_follows_detached(Registry::of(work.slot), task))
}
