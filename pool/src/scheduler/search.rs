//! Finding work in other threads' slots, and running it.
//!
//! A search first reads hints, which disturbs nobody. It then pins the work, by claiming the fork
//! or entering the gate, and only then decides from the true lineage whether it may have it.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::fence;

use tussah_sync::Backoff;

use super::forks::Effort;
use super::gate::Gate;
use super::job::Job;
use super::latch::{CallId, Latch};
use super::lineage::{Frame, Lineage};
use super::places::Room;
use super::registry::Registry;
use super::slot::Slot;
use super::station::{OfferRef, Station};
use crate::tuning::FORK_GRACE;

/// Who is searching, which decides what it may take.
#[derive(Clone, Copy)]
pub(super) enum Seeker {
    /// A worker at top level. It may join any call that has a vacancy.
    Worker,
    /// A thread that waits for `call`, and may take only what descends from it.
    Waiter { call: CallId, origin: usize },
}

impl Seeker {
    /// Whether work that seems to have `lineage` is worth pinning.
    ///
    /// # Safety
    ///
    /// `lineage` must have been read from a slot that is borrowed, after open work was seen there.
    unsafe fn may_want(self, lineage: Lineage) -> bool {
        match self {
            // SAFETY: passed on to the caller.
            Self::Worker => unsafe { lineage.room() }.vacancies() > 0,
            Self::Waiter { origin, .. } => lineage.origin == origin,
        }
    }

    /// Returns `lineage` if this seeker may take work that has it. A worker takes a place by this.
    ///
    /// # Safety
    ///
    /// `lineage` must have been read from a slot that is borrowed, with the work pinned.
    unsafe fn admit(self, lineage: Lineage) -> Option<Lineage> {
        let admitted = match self {
            // SAFETY: passed on to the caller.
            Self::Worker => unsafe { lineage.room() }.fill(),
            // SAFETY: the work cannot finish while it is pinned.
            Self::Waiter { call, .. } => unsafe { lineage.descends_from(call) },
        };
        admitted.then_some(lineage)
    }

    /// The stations of `victim` that are worth entering.
    fn wanted_stations(self, victim: &Slot) -> impl Iterator<Item = &Station> {
        // SAFETY: an invitation is open work.
        victim.stations.inviting().filter(move |at| unsafe { self.may_want(at.lineage(victim)) })
    }

    fn wants_fork(self, victim: &Slot) -> bool {
        // SAFETY: a fork is open work.
        !victim.forks.is_empty() && unsafe { self.may_want(victim.lineage.get()) }
    }

    /// Takes some work from the slots of `registry`, looking at the one numbered `start` first.
    pub(super) fn find(
        self,
        registry: &Registry,
        start: usize,
        effort: Effort,
    ) -> Option<Found<'_>> {
        registry.slots_from(start).find_map(|victim| {
            let (work, lineage) = self.enter_gate(victim).or_else(|| self.steal(victim, effort))?;
            Some(Found { seeker: self, victim, work, lineage })
        })
    }

    fn enter_gate(self, victim: &Slot) -> Option<(Work<'_>, Lineage)> {
        self.wanted_stations(victim).find_map(|station| {
            let gate = &*station.gate;
            let offer = gate.enter()?;
            // SAFETY: this thread is inside the gate.
            let lineage = unsafe { self.admit(station.lineage(victim)) };
            if lineage.is_none() {
                gate.leave(&victim.sleeper);
            }
            Some((Work::Offer(gate, offer), lineage?))
        })
    }

    fn steal(self, victim: &Slot, effort: Effort) -> Option<(Work<'_>, Lineage)> {
        if !self.wants_fork(victim) || effort == Effort::Glance && !outlasts_grace(victim) {
            return None;
        }
        // SAFETY: `steal` pins the fork around this closure.
        let admit = || unsafe { self.admit(victim.lineage.get()) };
        let (job, lineage) = victim.forks.steal(effort, admit)?;
        Some((Work::Fork(job), lineage))
    }
}

/// Whether the oldest fork of `victim` is still the same one after a short pause.
fn outlasts_grace(victim: &Slot) -> bool {
    let serial = victim.fork_serial.load(Relaxed);
    let mut grace = Backoff::new(FORK_GRACE);
    while grace.snooze() {}
    victim.fork_serial.load(Relaxed) == serial && !victim.forks.is_empty()
}

/// Whether there is anything that a worker at top level could take. It pins nothing, and after a
/// `SeqCst` fence it misses nothing.
pub(super) fn has_work(registry: &Registry) -> bool {
    let seeker = Seeker::Worker;
    let offers = |slot| seeker.wants_fork(slot) || seeker.wanted_stations(slot).next().is_some();
    !registry.detached.is_empty() || registry.slots_from(0).any(offers)
}

enum Work<'a> {
    Fork(*const Job),
    Offer(&'a Gate<OfferRef>, OfferRef),
}

/// Work that has been taken. Its owner waits until it is `run`.
#[must_use]
pub(super) struct Found<'a> {
    seeker: Seeker,
    victim: &'a Slot,
    work: Work<'a>,
    lineage: Lineage,
}

impl<'a> Found<'a> {
    pub(super) fn registry(&self) -> &'a Registry {
        self.victim.registry()
    }

    /// Runs the work in `slot`, and tells its owner. A worker comes and goes as a searcher.
    ///
    /// # Safety
    ///
    /// `slot` must be this thread's current slot, in the work's pool, and have no open work.
    pub(super) unsafe fn run(self, slot: &Slot) {
        let Self { seeker, victim, work, lineage } = self;
        let call = match work {
            // SAFETY: a stolen job is alive until its latch is set.
            Work::Fork(job) => CallId::of(unsafe { &raw const (*job).latch }),
            Work::Offer(gate, _) => gate.call(),
        };
        let frame = Frame { call, owner: &*victim.sleeper, parent: lineage.frame };
        let outer = slot.lineage.get();
        slot.lineage.set(lineage.within(&frame));
        // SAFETY: the lineage was read from `victim`, which is borrowed.
        let place = matches!(seeker, Seeker::Worker).then(|| unsafe { lineage.room() });
        let mut visit = Visit { registry: slot.registry(), lineage, place, begun: false };

        match work {
            Work::Fork(job) => {
                visit.begin(|| usize::from(!victim.forks.is_empty()));
                // SAFETY: this thread stole the job, and runs it once.
                unsafe { ((*job).run)(job) };
            }
            // SAFETY: this thread is inside the gate, so the offer is alive.
            Work::Offer(_, offer) => unsafe { offer.0.as_ref() }.work(&mut visit),
        }

        // Be seen as idle before the owner goes on, or its next call wakes another worker.
        visit.end();
        slot.lineage.set(outer);
        match work {
            // SAFETY: the owner keeps the job until this sets its latch.
            Work::Fork(job) => unsafe { Latch::set(&raw const (*job).latch, &victim.sleeper) },
            Work::Offer(gate, _) => gate.leave(&victim.sleeper),
        }
    }
}

/// One thread's stay in another thread's call.
pub(crate) struct Visit<'a> {
    registry: &'a Registry,
    lineage: Lineage,
    /// Where a worker from top level took its place. A waiter has one already.
    place: Option<Room<'a>>,
    begun: bool,
}

impl Visit<'_> {
    /// Must be called before any user code runs. `more` is how many further threads the call could
    /// use. Until now a worker has counted as a searcher, so a visit that finds nothing wakes nobody.
    #[inline]
    pub(crate) fn begin(&mut self, more: impl FnOnce() -> usize) {
        if !std::mem::replace(&mut self.begun, true) {
            self.pass_the_wake_on(more());
        }
    }

    fn pass_the_wake_on(&self, more: usize) {
        let registry = self.registry;
        if self.place.is_some() {
            registry.idle.stop_searching(|| has_work(registry));
        }
        if more > 0 {
            // Pairs with the fences of threads that are going to sleep.
            fence(SeqCst);
            // SAFETY: this thread is running work of that lineage.
            unsafe { registry.announce(self.lineage, more) };
        }
    }

    /// Whether this worker is one too many for the call, and should leave when it can.
    #[inline]
    pub(crate) fn is_surplus(&self) -> bool {
        self.place.is_some_and(Room::is_overfull)
    }

    fn end(self) {
        if let Some(place) = self.place {
            if self.begun {
                self.registry.idle.start_searching();
            }
            place.vacate();
        }
    }
}
