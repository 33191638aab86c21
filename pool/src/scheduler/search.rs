//! Finding work in other threads' slots.
//!
//! A search first reads hints, which disturbs nobody. It then pins the work, by claiming the fork
//! or entering the gate, and only then decides from the true lineage whether it may have it. Of one
//! thread's work it takes the oldest: see `age`. That too is decided with the work pinned, because a
//! searcher may be held up between seeing no older work and finding the newer.

use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use tussah_sync::Backoff;

use super::context;
use super::forks::Effort;
use super::latch::CallId;
use super::lineage::Lineage;
use super::open::Desks;
use super::races::race_point;
use super::registry::Registry;
use super::slot::Slot;
use super::station::{OfferRef, Station};
use super::visit::{Found, Role, Work};
use super::watch::Due;
use crate::ambient::Priority;
use crate::tuning::GRACE;

/// Who is searching, which decides what it may take.
#[derive(Clone, Copy)]
pub(super) enum Seeker {
    /// A worker at top level. It may join any team, and if it is free, any call that has a vacancy
    /// and at `least` this priority. One that `heeds_queues` takes older tasks and jobs first.
    Worker { least: Priority, heeds_queues: bool },
    /// A thread that waits for `call`, and may take only what descends from it.
    Waiter { call: CallId, origin: usize },
    /// The holder of a desk, which may take any open fork.
    Open,
    /// A holder that waits for another pool, whose work may hand a call of ours over to this one.
    Host,
}

impl Seeker {
    pub(super) const ANY_WORKER: Self =
        Self::Worker { least: Priority::Background, heeds_queues: false };

    /// Whether work in `victim` that seems to have `lineage` is worth pinning.
    ///
    /// # Safety
    ///
    /// `lineage` must have been read from `victim`, after open work was seen there.
    unsafe fn may_want(self, victim: &Slot, lineage: Lineage) -> bool {
        match self {
            Self::Worker { least, .. } => {
                // SAFETY: passed on to the caller.
                let room = unsafe { lineage.room(victim.registry()) };
                lineage.ambient.priority() >= least
                    && room.vacancies() > 0
                    && victim.registry().idle.has_reserve()
                    && (!lineage.is_open || victim.registry().desks().has_vacancy())
            }
            Self::Waiter { origin, .. } => lineage.origin == origin,
            Self::Open => lineage.is_open,
            Self::Host => victim.hands_over(),
        }
    }

    /// Says as what this seeker may take work in `victim` that has `lineage`, if it may. A worker
    /// takes a place by this, and a desk for open work, and is no longer free.
    ///
    /// # Safety
    ///
    /// `lineage` must have been read from `victim`, with the work pinned.
    unsafe fn admit(self, victim: &Slot, lineage: Lineage) -> Option<(Role<'_>, Lineage)> {
        let role = match self {
            Self::Worker { .. } => {
                // SAFETY: passed on to the caller.
                let (idle, room) =
                    (&victim.registry().idle, unsafe { lineage.room(victim.registry()) });
                if !idle.engage() {
                    return None;
                }
                race_point();
                if !room.fill() {
                    idle.become_free();
                    return None;
                }
                let hold = || {
                    victim
                        .registry()
                        .desks()
                        .hold_for_worker(context::worker_index_in(victim.registry())?)
                };
                let desk = lineage.is_open.then(hold);
                if desk == Some(None) {
                    room.vacate();
                    idle.become_free();
                    return None;
                }
                Role::Worker { room, desk: desk.flatten() }
            }
            Self::Open => lineage.is_open.then_some(Role::Waiter)?,
            Self::Host => victim.hands_over().then_some(Role::Waiter)?,
            Self::Waiter { call, .. } => {
                // SAFETY: the work cannot finish while it is pinned.
                unsafe { lineage.descends_from(call) }.then_some(Role::Waiter)?
            }
        };
        Some((role, lineage))
    }

    /// The stations of `victim` that are worth entering.
    fn wanted_stations(self, victim: &Slot) -> impl Iterator<Item = &Station> {
        victim.stations.inviting().filter(move |station| self.wants_station(victim, station))
    }

    /// The `station` must have been seen to invite.
    fn wants_station(self, victim: &Slot, station: &Station) -> bool {
        if station.is_draft() || matches!(self, Self::Open) {
            return matches!(self, Self::Worker { .. });
        }
        race_point();
        // SAFETY: an invitation is open work.
        unsafe { self.may_want(victim, station.lineage(victim)) }
    }

    fn wants_fork(self, victim: &Slot) -> bool {
        // SAFETY: a fork is open work.
        !victim.forks.is_empty() && unsafe { self.may_want(victim, victim.lineage.get()) }
    }

    /// Whether work that is `due` then has to be left alone for now.
    fn must_wait_for(self, due: &Due) -> bool {
        matches!(self, Self::Worker { .. }) && due.is_pending()
    }

    /// Whether `victim` has work for this seeker, not counting any whose time `is_too_soon`.
    fn wants_any(self, victim: &Slot, is_too_soon: impl Fn(&Due) -> bool) -> bool {
        self.wanted_stations(victim).any(|station| !is_too_soon(&station.due))
            || self.wants_fork(victim) && !is_too_soon(&victim.oldest_fork.due)
    }

    /// Whether this seeker could have work that is older than `station`, or else than the oldest fork.
    ///
    /// # Safety
    ///
    /// That work must be pinned in `victim`.
    unsafe fn sees_older(self, victim: &Slot, station: Option<&Station>) -> bool {
        let is_too_soon = |due: &Due| self.must_wait_for(due);
        let is_fork_older = station.is_some_and(|station| station.is_behind_a_fork(victim))
            && self.wants_fork(victim)
            && !is_too_soon(&victim.oldest_fork.due);
        let is_older = |other: &&Station| match station {
            Some(station) => !ptr::eq(*other, station),
            None => !other.is_behind_a_fork(victim),
        };
        let is_wanted = |other: &Station| {
            other.gate.is_inviting()
                && self.wants_station(victim, other)
                && !is_too_soon(&other.due)
        };
        let may_have = |outer: &Slot| match self {
            // SAFETY: the pinned work keeps its thread in the calls of its outer slots.
            Self::Waiter { call, .. } => unsafe { outer.lineage.get().descends_from(call) },
            _ => true,
        };
        let is_behind_queued = match self {
            Self::Worker { heeds_queues, .. } => heeds_queues && !victim.precedes_queued(),
            Self::Open => {
                victim.registry().desks().has_holders_jobs()
                    && !victim.precedes_jobs()
                    && !victim.hands_over()
            }
            Self::Waiter { .. } | Self::Host => false,
        };
        is_fork_older
            || is_behind_queued
            || victim.stations.in_use().take_while(is_older).any(is_wanted)
            || victim
                .outer_slots()
                .any(|outer| self.wants_any(outer, is_too_soon) && may_have(outer))
    }

    /// Takes some work from the slots of `registry`, looking at the one numbered `start` first.
    pub(super) fn find(
        self,
        registry: &Registry,
        start: usize,
        effort: Effort,
    ) -> Option<Found<'_>> {
        self.find_among(registry.slots_from(start), effort)
    }

    pub(super) fn find_among<'a>(
        self,
        victims: impl Iterator<Item = &'a Slot>,
        effort: Effort,
    ) -> Option<Found<'a>> {
        let has_work = |slot: &&Slot| self.wants_any(slot, |due| self.must_wait_for(due));
        victims.filter(has_work).find_map(|victim| {
            let take_older = |depth| {
                let older = victim.outer_slots().nth(depth).filter(has_work)?;
                self.take_oldest(older, Effort::Thorough)
            };
            let older = (0..victim.outer_slots().count()).rev().find_map(take_older);
            older.or_else(|| self.take_oldest(victim, effort))
        })
    }

    fn take_oldest<'a>(self, victim: &'a Slot, effort: Effort) -> Option<Found<'a>> {
        let take = |station: &'a Station| {
            // A glance might give up on the fork, and take the newer work instead.
            let fork = station
                .is_behind_a_fork(victim)
                .then(|| self.steal_in_order(victim, Effort::Thorough));
            fork.flatten().or_else(|| {
                race_point();
                let serial = &station.brief_serial;
                let is_worth_it = effort == Effort::Thorough
                    || serial.load(Relaxed) == 0
                    || outlasts_grace(serial);
                self.inside(victim, station, is_worth_it.then(|| station.gate.enter())??, false)
            })
        };
        let is_due = |due| !self.must_wait_for(due);
        let mut stations = self.wanted_stations(victim).filter(|station| is_due(&station.due));
        stations.find_map(take).or_else(|| {
            is_due(&victim.oldest_fork.due).then(|| self.steal_in_order(victim, effort))?
        })
    }

    /// Takes the `offer` of a gate that this thread has entered, or else leaves.
    pub(super) fn inside<'a>(
        self,
        victim: &'a Slot,
        station: &'a Station,
        offer: OfferRef,
        is_return: bool,
    ) -> Option<Found<'a>> {
        // SAFETY: this thread is inside the gate, so the offer is alive.
        unsafe { offer.0.as_ref() }.prefetch();
        let lineage = station.lineage(victim);
        let admitted = if station.is_draft() {
            // A member's work turns open only once it is at its desk.
            matches!(self, Self::Worker { .. }).then_some((Role::Member, lineage.opened(false)))
        } else {
            // SAFETY: this thread is inside the gate.
            let is_next = is_return || !unsafe { self.sees_older(victim, Some(station)) };
            // SAFETY: as above.
            is_next.then(|| unsafe { self.admit(victim, lineage) }).flatten()
        };
        let Some((role, lineage)) = admitted else {
            station.gate.leave(&victim.sleeper);
            return None;
        };
        Some(Found { role, victim, work: Work::Offer { station, offer, is_return }, lineage })
    }

    fn steal_in_order(self, victim: &Slot, effort: Effort) -> Option<Found<'_>> {
        // SAFETY: `steal_if` pins the fork around this closure.
        self.steal_if(victim, effort, || !unsafe { self.sees_older(victim, None) })
    }

    /// Takes the oldest fork of `victim`, if `is_next` agrees while that is pinned.
    pub(super) fn steal_if(
        self,
        victim: &Slot,
        effort: Effort,
        is_next: impl FnOnce() -> bool,
    ) -> Option<Found<'_>> {
        let is_due = || outlasts_grace(&victim.oldest_fork.serial) && !victim.forks.is_empty();
        if !self.wants_fork(victim) || effort == Effort::Glance && !is_due() {
            return None;
        }
        race_point();
        // SAFETY: `steal` pins the fork around this closure.
        let admit = || is_next().then(|| unsafe { self.admit(victim, victim.lineage.get()) })?;
        let (job, (role, lineage)) = victim.forks.steal(effort, admit)?;
        Some(Found { role, victim, work: Work::Fork(job), lineage })
    }
}

/// Whether the work that has this `serial` is still the same after a short pause.
fn outlasts_grace(serial: &AtomicUsize) -> bool {
    let before = serial.load(Relaxed);
    let mut grace = Backoff::new(GRACE);
    while grace.snooze() {}
    serial.load(Relaxed) == before
}

/// Whether there is anything that a worker at top level could take, or deferred work that nobody
/// watches. It pins nothing, and after a `SeqCst` fence it misses nothing.
pub(super) fn has_work(registry: &Registry) -> bool {
    let is_watched = |due: &Due| due.is_pending() && registry.watch.is_kept();
    let offers = |slot| Seeker::ANY_WORKER.wants_any(slot, is_watched);
    has_queued(registry) && registry.idle.has_reserve() || registry.slots_from(0).any(offers)
}

/// Whether there is a detached task or an open job that any free worker could take.
pub(super) fn has_queued(registry: &Registry) -> bool {
    Priority::DESCENDING.into_iter().any(|priority| registry.offers_detached(priority))
        || registry.desks.get().is_some_and(Desks::wants_any_worker)
}
