//! Running work that has been taken from another thread, and going back to where one came from.

use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;

use super::context::{self, Home};
use super::job::Job;
use super::latch::{CallId, Latch};
use super::lineage::{Frame, Lineage};
use super::open::Lease;
use super::places::Room;
use super::races::race_point;
use super::registry::Registry;
use super::sharing::{Departure, Reason, Ticket};
use super::slot::Slot;
use super::station::{OfferRef, Station};
use super::unwind::{catch, discard};
use crate::ambient::AmbientRef;
use crate::ambient::trace::Inside;

/// As what a thread takes part in a call.
#[derive(Clone, Copy)]
pub(super) enum Role<'a> {
    /// A worker from top level, which is no longer free and has taken a place here, and a desk if
    /// the work is open.
    Worker { room: Room<'a>, desk: Option<usize> },
    /// A worker from top level that has come for a rank. The draft has counted it already.
    Member,
    /// A thread that waits for an ancestor of the work. It has a place already.
    Waiter,
}

pub(super) enum Work<'a> {
    Fork(*const Job),
    /// `is_return` says that the gate was ajar, and may not have invited.
    Offer {
        station: &'a Station,
        offer: OfferRef,
        is_return: bool,
    },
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

    /// Runs the work in `slot`, and tells its owner. A worker comes and goes as a searcher, and is
    /// told if it left early.
    ///
    /// # Safety
    ///
    /// `slot` must be this thread's current slot, in the work's pool, and have no open work.
    pub(super) unsafe fn run(self, slot: &Slot) -> Option<Departure<'a>> {
        let Self { role, victim, work, lineage } = self;
        let call = match work {
            // SAFETY: a stolen job is alive until its latch is set.
            Work::Fork(job) => CallId::of(unsafe { &raw const (*job).latch }),
            Work::Offer { station, .. } => station.gate.call(),
        };
        let frame = Frame { call, owner: &*victim.sleeper, parent: lineage.frame };
        let outer = slot.lineage.get();
        slot.lineage.set(lineage.within(&frame));
        // SAFETY: the guard is dropped below, before the work's owner may go on.
        let ambient = unsafe { lineage.ambient.install() };
        let mut visit = Visit {
            slot,
            // SAFETY: the reference stays within this call.
            home: unsafe { context::home() },
            lineage,
            role,
            is_return: matches!(work, Work::Offer { is_return: true, .. }),
            begun: false,
            span: None,
            leaves_for: Cell::new(None),
            may_return: Cell::new(false),
        };

        let mut run = || match work {
            Work::Fork(job) => {
                visit.begin_task(|| usize::from(!victim.forks.is_empty()));
                // SAFETY: this thread stole the job, and runs it once.
                unsafe { ((*job).run)(job) };
            }
            // SAFETY: this thread is inside the gate, so the offer is alive.
            Work::Offer { offer, .. } => unsafe { offer.0.as_ref() }.work(&mut visit),
        };
        match role {
            Role::Worker { desk: Some(desk), .. } => {
                // SAFETY: this thread took the desk with the work, and the lease ends here.
                unsafe { Lease::new(slot.registry(), desk) }.work(run)
            }
            _ => run(),
        }

        let ticket = match work {
            Work::Offer { station, .. } if visit.has_ticket() => {
                Some(Ticket::new(victim, station, lineage.ambient.priority()))
            }
            _ => None,
        };
        let departure = visit.leaves_for.get().map(|reason| Departure { reason, ticket });

        // Be seen as idle before the owner goes on, or its next call wakes another worker, and its
        // next team is a member short.
        visit.end();
        race_point();
        drop(ambient);
        slot.lineage.set(outer);
        match work {
            // SAFETY: the owner keeps the job until this sets its latch.
            Work::Fork(job) => unsafe { Latch::set(&raw const (*job).latch, &victim.sleeper) },
            Work::Offer { station, .. } => station.gate.leave(&victim.sleeper),
        }
        departure
    }
}

/// One thread's stay in another thread's call.
pub(crate) struct Visit<'a> {
    slot: &'a Slot,
    home: Option<&'a Home<'a>>,
    lineage: Lineage,
    role: Role<'a>,
    is_return: bool,
    begun: bool,
    span: Option<Box<Inside<'a>>>,
    leaves_for: Cell<Option<Reason>>,
    may_return: Cell<bool>,
}

impl Visit<'_> {
    /// Must be called before any user code runs. `more` is how many further threads the call could
    /// use. Until now a worker has counted as a searcher, so a visit that finds nothing wakes
    /// nobody.
    #[inline]
    pub(crate) fn begin(&mut self, more: impl FnOnce() -> usize) {
        if !std::mem::replace(&mut self.begun, true) {
            self.set_out(more());
        }
    }

    /// As `begin`, for a visit that is one task.
    #[inline]
    pub(crate) fn begin_task(&mut self, more: impl FnOnce() -> usize) {
        self.begin(more);
        context::count_tasks(1);
    }

    fn set_out(&mut self, more: usize) {
        self.pass_the_wake_on(more);
        if let Some(home) = self.home {
            home.counters.steals.bump();
            match self.role {
                Role::Waiter => {}
                Role::Worker { desk: Some(desk), .. } if desk == home.index => {}
                Role::Worker { .. } | Role::Member => home.go_away(),
            }
        }
        if self.lineage.ambient != AmbientRef::NONE {
            // SAFETY: the ambient outlives the work, which is unfinished until this visit ends.
            let traced = unsafe { self.lineage.ambient.get() }.traced;
            // The work has been taken, so it must run even if the subscriber panics.
            self.span =
                traced.and_then(|traced| catch(|| Box::new(traced.enter())).map_err(discard).ok());
        }
    }

    fn pass_the_wake_on(&self, more: usize) {
        let registry = self.slot.registry();
        race_point();
        if !matches!(self.role, Role::Waiter) {
            registry.idle.stop_searching(registry);
        }
        if more > 0 {
            // Pairs with the fences of threads that are going to sleep. Loom cannot see it: a visit
            // needs a whole pool, which is too large to model.
            fence(SeqCst);
            match self.role {
                Role::Member => registry.wake(more),
                // SAFETY: this thread is running work of that lineage.
                _ => unsafe { registry.announce(self.lineage, more) },
            }
        }
    }

    pub(super) fn slot(&self) -> &Slot {
        self.slot
    }

    /// Whether this worker is one too many for the call, and should leave when it can.
    #[inline]
    pub(crate) fn is_surplus(&self) -> bool {
        matches!(self.role, Role::Worker { room, .. } if room.is_overfull())
    }

    /// Whether this thread waits for an ancestor of the work, and so has nothing better to do.
    pub(crate) fn is_waiter(&self) -> bool {
        matches!(self.role, Role::Waiter)
    }

    /// Names this thread, if it is one that may leave and come back.
    pub(crate) fn visitor(&self) -> usize {
        self.home.map_or(0, |home| home.serial)
    }

    /// Whether this thread was not invited, but once left a loop at the same gate.
    pub(crate) fn is_return(&self) -> bool {
        self.is_return
    }

    /// Looks for a reason to leave, and if there is one, asks `let_go`. Returns whether the thread
    /// must now end its visit. Unless it `evens_out`, it does not leave merely to even calls out.
    #[cold]
    pub(crate) fn look_up(&self, evens_out: bool, let_go: impl FnOnce() -> bool) -> bool {
        let (Role::Worker { room, .. }, Some(home)) = (self.role, self.home) else { return false };
        let priority = self.lineage.ambient.priority();
        let Some(reason) = home.reason_to_leave(room, priority, evens_out) else { return false };
        let leaves = let_go();
        if leaves {
            self.leaves_for.set(Some(reason));
        } else {
            home.registry.sharing.settle(reason);
        }
        leaves
    }

    /// Says that the gate has been left ajar for this thread.
    pub(crate) fn keep_ticket(&self) {
        self.may_return.set(true);
    }

    pub(crate) fn has_ticket(&self) -> bool {
        self.may_return.get()
    }

    fn end(self) {
        if let Some(span) = self.span {
            discard(span);
        }
        if let Some(home) = self.home.filter(|_| !matches!(self.role, Role::Waiter)) {
            home.come_back();
        }
        let idle = &self.slot.registry().idle;
        match self.role {
            Role::Worker { room, .. } => {
                if self.begun {
                    idle.start_searching();
                }
                idle.become_free();
                race_point();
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
