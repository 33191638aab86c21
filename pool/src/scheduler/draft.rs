//! Getting a number of threads to run at the same time.
//!
//! Members are not jobs that anyone may steal: two teams that each got some of theirs would wait
//! for the rest for ever. A team counts on workers that are idle, which `idle` then keeps from all
//! other work. So its size is known before any member runs, and nothing that a member waits for can
//! stop another from coming.

use std::ops::RangeInclusive;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use tussah_sync::{Backoff, WaitSet};

use super::open::TeamDesks;
use super::races::race_point;
use super::search::has_queued;
use super::slot::Slot;
use super::station::{Offer, Reservation};
use super::unwind::AbortOnUnwind;
use super::visit::Visit;
use super::wait::Help;
use crate::os::cache;

/// Workers that are kept for a team, until it is `run`.
#[must_use]
pub(crate) struct Draft<'a> {
    slot: &'a Slot,
    size: usize,
    desks: TeamDesks,
    /// Workers that were drafted and never called up would be lost to the pool.
    must_run: AbortOnUnwind,
}

impl<'a> Draft<'a> {
    /// Drafts as large a team as it can within `sizes`, which count the caller and start at 1 or
    /// more. The error is the size that it could have had.
    pub(crate) fn new(slot: &'a Slot, sizes: RangeInclusive<usize>) -> Result<Self, usize> {
        let registry = slot.registry();
        let idle = &registry.idle;
        let (least, most) = (sizes.start() - 1, registry.num_threads().min(*sizes.end()) - 1);
        // The pool may have a worker more than a team may.
        let take = |least, wait: &dyn Fn() -> bool| {
            if least > most { Err(idle.free()) } else { idle.draft(least, most, wait) }
        };
        let mut drafted = take(most.max(least), &|| false);
        if drafted.is_err() {
            // Workers that have yet to start are idle, to the user.
            _ = registry.roster().muster(|| {
                drafted = take(most.max(least), &|| false);
                drafted.map_or_else(|free| most.saturating_sub(free), |_| 0)
            });
        }
        // So are those that came too late for a task. With the queues empty, no more will.
        let wait = || {
            thread::yield_now();
            !has_queued(registry)
        };
        let drafted = drafted.or_else(|_| take(least, &wait));
        let mut workers = drafted.map_err(|free| free.min(most) + 1)?;
        race_point();
        let mut desks = TeamDesks::default();
        if slot.lineage.is_open() && workers > 0 {
            let held = TeamDesks::hold(registry, least, workers);
            let kept = held.as_ref().map_or(0, TeamDesks::len);
            (kept..workers).for_each(|_| idle.become_free());
            registry.wake_for_freed_work();
            (workers, desks) = (kept, held.map_err(|free| free + 1)?);
        }
        Ok(Self { slot, size: workers + 1, desks, must_run: AbortOnUnwind })
    }

    pub(crate) fn size(&self) -> usize {
        self.size
    }

    /// The pacing for a member that waits for another. If they outnumber the CPUs, the other most
    /// likely needs this one's.
    pub(crate) fn backoff(&self) -> Backoff {
        let registry = self.slot.registry();
        let backoff = Backoff::new(registry.spin_time());
        if self.size > registry.cpus { backoff.yield_after(Duration::ZERO) } else { backoff }
    }

    /// Calls `member` with each rank, each on a thread of its own, and with 0 on this one. It must
    /// not unwind.
    ///
    /// # Safety
    ///
    /// This thread must own the slot.
    pub(crate) unsafe fn run(self, member: &(dyn Fn(usize) + Sync)) {
        if self.size == 1 {
            member(0);
        } else {
            // SAFETY: this thread owns the slot, and the reservation is a local of this call.
            let station = unsafe { Reservation::new(self.slot) };
            let ranks = Ranks {
                station,
                next: AtomicUsize::new(1),
                size: self.size,
                member,
                desks: &self.desks,
                early: WaitSet::new(),
                backoff: self.backoff(),
            };
            // SAFETY: this thread reserved the station, and waits below until the gate is quiet.
            unsafe { ranks.station.set_offer(&ranks) };
            ranks.station.call_up(self.size - 1);
            member(0);
            // The invitation stands until the last rank is taken, so quiet means that all have run.
            // SAFETY: this thread reserved the station.
            unsafe { ranks.station.wait_until_quiet(Help::Anywhere) };
        }
        std::mem::forget(self.must_run);
    }
}

struct Ranks<'a> {
    station: Reservation<'a>,
    /// `Relaxed`: a rank hands over no data.
    next: AtomicUsize,
    size: usize,
    member: &'a (dyn Fn(usize) + Sync),
    desks: &'a TeamDesks,
    /// Members that have ended before the last has come. Once idle, one could take a second rank.
    early: WaitSet,
    backoff: Backoff,
}

impl Offer for Ranks<'_> {
    fn work(&self, visit: &mut Visit<'_>) {
        cache::prefetch(self.member);
        cache::prefetch(self.desks);
        let rank = self.next.fetch_add(1, Relaxed);
        race_point();
        if rank + 1 >= self.size {
            self.station.retract();
            self.early.notify_all();
        }
        if rank < self.size {
            visit.begin_task(|| self.size - 1 - rank);
            // SAFETY: no other thread has this rank, and only workers at top level are let in.
            unsafe { self.desks.seat(rank, visit.slot(), || (self.member)(rank)) };
            self.early.wait_until(self.backoff.clone(), || self.next.load(Relaxed) >= self.size);
        }
    }

    fn prefetch(&self) {
        cache::prefetch(self);
    }

    fn is_draft(&self) -> bool {
        true
    }
}
