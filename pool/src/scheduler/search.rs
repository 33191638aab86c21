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
use super::registry::Registry;
use super::slot::Slot;
use super::station::OfferRef;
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
    /// Whether open work in `victim` is worth pinning.
    fn may_want(self, victim: &Slot) -> bool {
        match self {
            Self::Worker => victim.root().vacancies() > 0,
            Self::Waiter { origin, .. } => victim.lineage.get().origin == origin,
        }
    }

    /// Decides whether to take work in `victim`, and returns its lineage if so. A worker fills a
    /// vacancy by this.
    ///
    /// # Safety
    ///
    /// The caller must have pinned the work.
    unsafe fn admit(self, victim: &Slot) -> Option<Lineage> {
        let lineage = victim.lineage.get();
        let admitted = match self {
            Self::Worker => victim.root().fill_vacancy(),
            // SAFETY: the work cannot finish while it is pinned.
            Self::Waiter { call, .. } => unsafe { lineage.descends_from(call) },
        };
        admitted.then_some(lineage)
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
        victim.stations.inviting().filter(|_| self.may_want(victim)).find_map(|gate| {
            let offer = gate.enter()?;
            // SAFETY: this thread is inside the gate.
            let lineage = unsafe { self.admit(victim) };
            if lineage.is_none() {
                gate.leave(&victim.sleeper);
            }
            Some((Work::Offer(gate, offer), lineage?))
        })
    }

    fn steal(self, victim: &Slot, effort: Effort) -> Option<(Work<'_>, Lineage)> {
        if victim.forks.is_empty() || !self.may_want(victim) {
            return None;
        }
        if effort == Effort::Glance && !outlasts_grace(victim) {
            return None;
        }
        // SAFETY: `steal` pins the fork around this closure.
        let (job, lineage) = victim.forks.steal(effort, || unsafe { self.admit(victim) })?;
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
    let has_open_work =
        |slot: &Slot| !slot.forks.is_empty() || slot.stations.inviting().next().is_some();
    !registry.detached.is_empty()
        || registry.slots_from(0).any(|slot| has_open_work(slot) && Seeker::Worker.may_want(slot))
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
        slot.lineage.set(Lineage { frame: &frame, ..lineage });
        let is_worker = matches!(seeker, Seeker::Worker);
        let mut visit = Visit { slot, lineage, is_worker, begun: false };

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
    slot: &'a Slot,
    lineage: Lineage,
    is_worker: bool,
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
        let registry = self.slot.registry();
        if self.is_worker {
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
        self.is_worker && self.slot.root().vacancies() < 0
    }

    fn end(self) {
        if self.is_worker {
            if self.begun {
                self.slot.registry().idle.start_searching();
            }
            // Work that was passed over for lack of this vacancy is now this searcher's to find.
            self.slot.root().vacate();
        }
    }
}
