//! Running work that has been taken from another thread, and going back to where one came from.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;

use super::gate::Gate;
use super::job::Job;
use super::latch::{CallId, Latch};
use super::lineage::{Frame, Lineage};
use super::places::Room;
use super::registry::Registry;
use super::search::has_work;
use super::slot::Slot;
use super::station::OfferRef;

/// As what a thread takes part in a call.
#[derive(Clone, Copy)]
pub(super) enum Role<'a> {
    /// A worker from top level, which is no longer free and has taken a place here.
    Worker(Room<'a>),
    /// A worker from top level that has come for a rank. The draft has counted it already.
    Member,
    /// A thread that waits for an ancestor of the work. It has a place already.
    Waiter,
}

pub(super) enum Work<'a> {
    Fork(*const Job),
    Offer(&'a Gate<OfferRef>, OfferRef),
}

/// Work that has been taken. Its owner waits until it is `run`.
#[must_use]
pub(super) struct Found<'a> {
    pub(super) role: Role<'a>,
    pub(super) victim: &'a Slot,
    pub(super) work: Work<'a>,
    pub(super) lineage: Lineage,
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
        let Self { role, victim, work, lineage } = self;
        let call = match work {
            // SAFETY: a stolen job is alive until its latch is set.
            Work::Fork(job) => CallId::of(unsafe { &raw const (*job).latch }),
            Work::Offer(gate, _) => gate.call(),
        };
        let frame = Frame { call, owner: &*victim.sleeper, parent: lineage.frame };
        let outer = slot.lineage.get();
        slot.lineage.set(lineage.within(&frame));
        let mut visit = Visit { registry: slot.registry(), lineage, role, begun: false };

        match work {
            Work::Fork(job) => {
                visit.begin(|| usize::from(!victim.forks.is_empty()));
                // SAFETY: this thread stole the job, and runs it once.
                unsafe { ((*job).run)(job) };
            }
            // SAFETY: this thread is inside the gate, so the offer is alive.
            Work::Offer(_, offer) => unsafe { offer.0.as_ref() }.work(&mut visit),
        }

        // Be seen as idle before the owner goes on, or its next call wakes another worker, and its
        // next team is a member short.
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
    role: Role<'a>,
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
        if !matches!(self.role, Role::Waiter) {
            registry.idle.stop_searching(|| has_work(registry));
        }
        if more > 0 {
            // Pairs with the fences of threads that are going to sleep.
            fence(SeqCst);
            match self.role {
                Role::Member => registry.idle.wake(more),
                // SAFETY: this thread is running work of that lineage.
                _ => unsafe { registry.announce(self.lineage, more) },
            }
        }
    }

    /// Whether this worker is one too many for the call, and should leave when it can.
    #[inline]
    pub(crate) fn is_surplus(&self) -> bool {
        matches!(self.role, Role::Worker(room) if room.is_overfull())
    }

    fn end(self) {
        let idle = &self.registry.idle;
        match self.role {
            Role::Worker(room) => {
                if self.begun {
                    idle.start_searching();
                }
                idle.become_free();
                room.vacate();
            }
            Role::Member if self.begun => {
                idle.start_searching();
                idle.become_free();
            }
            // A worker that got no rank has been idle all along.
            Role::Member | Role::Waiter => {}
        }
    }
}
