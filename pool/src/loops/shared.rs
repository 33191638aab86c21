//! A loop that other threads may enter: letting them in, stopping them, and waiting for them.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::chunks::Chunks;
use super::clock;
use super::engine::Loop;
use super::plan::{Plan, Seats};
use super::share::Share;
use crate::scheduler::{FirstPanic, Offer, Payload, Reservation, Slot, Visit, catch};

/// The descriptor that threads enter. It is on its caller's stack.
pub(super) struct SharedLoop<'a> {
    job: Loop<'a>,
    pub(super) plan: Plan<'a>,
    station: Reservation<'a>,
    /// `Relaxed`: seeing it late costs a chunk. The gate carries it to the caller at the end.
    stopped: AtomicBool,
    panic: FirstPanic,
}

impl<'a> SharedLoop<'a> {
    /// Plans the items of `job` from `start` on, which are expected to take `estimate` nanoseconds.
    ///
    /// # Safety
    ///
    /// As for `Reservation::new`.
    #[inline]
    pub(super) unsafe fn new(
        job: Loop<'a>,
        slot: &'a Slot,
        start: usize,
        estimate: Option<u64>,
    ) -> Self {
        // SAFETY: passed on to the caller.
        let station = unsafe { Reservation::new(slot) };
        let threads = job.options.threads_for(job.len - start, slot.registry().num_threads());
        let seats = Seats::Open(station.seats());
        let plan = Plan::new(start..job.len, job.options.once_shared(), threads, estimate, seats);
        Self { job, plan, station, stopped: AtomicBool::new(false), panic: FirstPanic::default() }
    }

    /// Invites other threads.
    ///
    /// # Safety
    ///
    /// Only the thread that made the loop may call this, once. It must then call `finish`, and not
    /// move or drop the loop before that returns.
    pub(super) unsafe fn open(&self) {
        self.plan.prepare_seats();
        // SAFETY: this is the reserving thread, and `finish` waits until the gate is quiet.
        unsafe { self.station.set_offer(self) };
        self.station.invite(self.plan.threads - 1);
    }

    /// Takes the `outcome` of the caller's own part, and waits for the others'.
    ///
    /// # Safety
    ///
    /// Only the thread that made the loop may call this.
    pub(super) unsafe fn finish(&self, outcome: Result<(), Payload>) {
        self.end_part(outcome);
        // SAFETY: this thread reserved the station.
        let quiet = unsafe { self.station.wait_while_others_work() };
        assert!(quiet, "a loop invites only once");
        // A loop that a panic cut short says nothing of what its items cost.
        if !self.stopped.load(Relaxed) {
            self.job.site.record(self.job.len, self.plan.busy(), clock::now());
        }
    }

    pub(super) fn resume_panic(&mut self) {
        if let Some(payload) = self.panic.take() {
            std::panic::resume_unwind(payload);
        }
    }

    /// The chunks of the thread that has `seat`.
    pub(super) fn share(&self, seat: usize) -> Share<'_> {
        Share::new(&self.plan, &self.stopped, seat)
    }

    fn end_part(&self, outcome: Result<(), Payload>) {
        if let Err(payload) = outcome {
            self.stopped.store(true, Relaxed);
            self.panic.record(payload);
        }
        // Either way, nothing is left for a newcomer.
        self.station.retract();
    }
}

impl Offer for SharedLoop<'_> {
    fn work(&self, visit: &mut Visit<'_>) {
        let Some((seat, free_seats)) = self.plan.seat_visitor() else {
            return self.station.retract();
        };
        if free_seats == 0 {
            self.station.retract();
        }
        visit.begin(|| free_seats);
        self.end_part(catch(|| self.job.body.run(&mut Chunks::shared(self, seat))));
    }
}
