//! Getting a number of threads to run at the same time.
//!
//! Members are not jobs that anyone may steal: two teams that each got some of theirs would wait
//! for the rest for ever. A team reserves workers that are idle, which the `capacity` then keeps
//! from all other work. So its size is known before any member runs, and nothing that a member
//! waits for can stop another from coming.

use std::ops::RangeInclusive;
use std::time::Duration;

use tussah_sync::{Backoff, WaitSet};

use super::open_region::{OpenRegion, RegionWork};
use super::participant::Participant;
use crate::context::Priority;
use crate::os::cache;
use crate::scheduler::base::races::race_point;
use crate::scheduler::base::unwind::AbortOnUnwind;
use crate::scheduler::pool::local::Local;
use crate::scheduler::slot::region::RegionKind;
use crate::shim::atomic::AtomicUsize;
use crate::shim::atomic::Ordering::Relaxed;
use crate::shim::yield_now;

/// Workers that are kept for a team, until it is `run`.
#[must_use]
pub(crate) struct TeamReservation<'a> {
    local: Local<'a>,
    size: usize,
    /// Workers that were reserved and never invited would be lost to the pool.
    must_run: AbortOnUnwind,
}

impl<'a> TeamReservation<'a> {
    /// Reserves as large a team as it can within `sizes`, which count the caller and start at 1 or
    /// more. The error is the size that it could have had.
    pub(crate) fn new(local: Local<'a>, sizes: RangeInclusive<usize>) -> Result<Self, usize> {
        let registry = local.registry();
        let size = registry.num_threads();
        let (least, most) = (sizes.start() - 1, size.min(*sizes.end()) - 1);
        let take =
            |least, wait: &dyn Fn() -> bool| registry.capacity().reserve(least, most, size, wait);
        let mut reserved = take(most.max(least), &|| false);
        if reserved.is_err() {
            // Workers that have yet to start are idle, to the user.
            _ = registry.workers().start_and_wait(|| {
                reserved = take(most.max(least), &|| false);
                match reserved {
                    Ok(_) => 0,
                    Err(_) => most.saturating_sub(registry.capacity().counts().free()),
                }
            });
        }
        // So are those that came too late for a task. With the queues empty, no more will.
        let wait = || {
            yield_now();
            !registry.has_queued(Priority::Background)
        };
        let workers = reserved.or_else(|_| take(least, &wait)).map_err(|free| free + 1)?;
        race_point();
        Ok(Self { local, size: workers + 1, must_run: AbortOnUnwind })
    }

    pub(crate) fn size(&self) -> usize {
        self.size
    }

    /// The pacing for a member that waits for another. If the members outnumber the CPUs, the other
    /// most likely needs this member's CPU.
    pub(crate) fn backoff(&self) -> Backoff {
        let registry = self.local.registry();
        let backoff = Backoff::new(registry.spin().time());
        if self.size > registry.cpus { backoff.yield_after(Duration::ZERO) } else { backoff }
    }

    /// Calls `member` with each rank, each on a thread of its own, and with 0 on this one. `member`
    /// must not unwind.
    pub(crate) fn run(self, member: &(dyn Fn(usize) + Sync)) {
        if self.size == 1 {
            member(0);
        } else {
            // SAFETY: it is a local of this call.
            let region = unsafe { OpenRegion::new(self.local) };
            let next = AtomicUsize::new(1);
            let early = WaitSet::new();
            let backoff = self.backoff();
            let ranks = Ranks { region, next, size: self.size, member, early, backoff };
            // SAFETY: this thread is the owner, and waits below until the region is closed.
            unsafe { ranks.region.set_body(&ranks) };
            ranks.region.invite_members(self.size - 1);
            member(0);
            // The invitation stands until the last rank is taken, so closed means that all have
            // run.
            // SAFETY: this thread is the owner.
            unsafe { ranks.region.wait_until(true, &|| ranks.region.is_closed()) };
        }
        std::mem::forget(self.must_run);
    }
}

struct Ranks<'a> {
    region: OpenRegion<'a>,
    /// `Relaxed`: a rank hands over no data.
    next: AtomicUsize,
    size: usize,
    member: &'a (dyn Fn(usize) + Sync),
    /// Members that have ended before the last has come. Once idle, one could take a second rank.
    early: WaitSet,
    backoff: Backoff,
}

impl RegionWork for Ranks<'_> {
    const KIND: RegionKind = RegionKind::Team;

    fn work(&self, participant: &mut Participant<'_>) {
        cache::prefetch(self.member);
        let rank = self.next.fetch_add(1, Relaxed);
        race_point();
        if rank + 1 >= self.size {
            self.region.retract();
            self.early.notify_all();
        }
        if rank < self.size {
            participant.begin_task(|| self.size - 1 - rank);
            (self.member)(rank);
            self.early.wait_until(self.backoff.clone(), || self.next.load(Relaxed) >= self.size);
        }
    }
}
