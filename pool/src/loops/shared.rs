//! A loop that other threads may enter: letting them in, stopping them, and waiting for them.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::Options;
use super::chunks::Chunks;
use super::engine::{Loop, Way, allowance_for};
use super::handback::Handback;
use super::plan::{Plan, Seats};
use super::share::Share;
use crate::os::{cache, clock};
use crate::scheduler::{
    FirstPanic, Help, Offer, Payload, Registry, Reservation, Slot, Visit, catch,
};
use crate::shim::atomic::AtomicBool;
use crate::tuning::{GRACE, SHARE_NANOS, TINY_AFTER_SLEEP_NANOS};

/// The descriptor that threads enter. It is on its caller's stack.
pub(super) struct SharedLoop<'a> {
    job: Loop<'a>,
    pub(super) plan: Plan<'a>,
    station: Reservation<'a>,
    /// `Relaxed`: seeing it late costs a chunk. The gate carries it to the caller at the end.
    stopped: AtomicBool,
    panic: FirstPanic,
    handback: Handback,
    /// The nanoseconds after which a narrow loop has proved not to be short.
    allowance: u64,
    is_brief: bool,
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
        let options = job.options.once_shared();
        let first_seats = worth_inviting(&options, estimate, slot.registry()).min(threads);
        let mut plan = Plan::new(start..job.len, options, (first_seats, threads), estimate, seats);
        if station.expects_nobody() {
            plan.leave_all_to_caller();
        }
        Self {
            job,
            plan,
            station,
            stopped: AtomicBool::new(false),
            panic: FirstPanic::default(),
            handback: Handback::default(),
            allowance: allowance_for(estimate.unwrap_or(0)),
            is_brief: estimate.is_some_and(|nanos| u128::from(nanos) < GRACE.as_nanos()),
        }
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
        if let Way::Shared = self.way() {
            self.station.invite(self.plan.seats_in_play() - 1);
        }
    }

    /// Takes the `outcome` of the caller's own part, and waits for the others'.
    ///
    /// # Safety
    ///
    /// Only the thread that made the loop may call this.
    pub(super) unsafe fn finish(&self, outcome: Result<(), Payload>) {
        self.end_part(outcome);
        if self.handback.close(&self.plan.counters.handback) {
            self.station.shut();
        }
        // A visitor that invites after this can no longer leave early, and so retracts at its end.
        self.station.retract();
        // SAFETY: this thread reserved the station.
        unsafe { self.station.wait_until_quiet(Help::Anywhere) };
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

    pub(super) fn way(&self) -> Way {
        if self.plan.threads > 1 { Way::Shared } else { Way::Inline }
    }

    pub(super) fn owners_part(&self) -> Part<'_> {
        Part::new(self, 0, None)
    }

    /// Returns a seat and how many are still free, and retracts the invitation if none is.
    fn seat_newcomer(&self) -> Option<(usize, usize)> {
        loop {
            let in_play = self.plan.seats_in_play();
            let seated = self.plan.seat_visitor(in_play);
            if seated.is_some_and(|(_, free_seats)| free_seats > 0) {
                return seated;
            } else if in_play == self.plan.threads {
                self.station.retract();
                return seated;
            }
            // A thread that has widened the plan meanwhile may have counted on the invitation.
            let stands = self.station.retract_unless(|| self.plan.seats_in_play() > in_play);
            if seated.is_some() || !stands {
                return seated;
            }
        }
    }

    fn end_part(&self, outcome: Result<(), Payload>) {
        if let Err(payload) = outcome {
            self.stopped.store(true, Relaxed);
            self.panic.record(payload);
        }
    }
}

/// The threads that a loop is worth at first. Each one that comes writes to words that all share,
/// so a short loop is better off with few, and with no more than there are CPUs.
#[inline]
fn worth_inviting(options: &Options, estimate: Option<u64>, registry: &Registry) -> usize {
    // A second invitation would let in a thread that has left, and dropped its state.
    let may_widen = options.trusts_history() && !options.has_state;
    estimate
        .filter(|&nanos| may_widen && nanos < TINY_AFTER_SLEEP_NANOS)
        .map_or(usize::MAX, |nanos| ((nanos / SHARE_NANOS) as usize).min(registry.cpus()).max(2))
}

impl Offer for SharedLoop<'_> {
    fn work(&self, visit: &mut Visit<'_>) {
        cache::prefetch(self.job.body);
        let state = &self.plan.counters.handback;
        let seated = if visit.is_return() {
            self.handback.take_seat(state, visit.visitor()).map(|seat| (seat, 0))
        } else {
            self.seat_newcomer()
        };
        let Some((seat, free_seats)) = seated else { return };
        visit.begin_task(|| free_seats);
        let mut part = Part::new(self, seat, Some(visit));
        if let Some(rest) = visit.is_return().then(|| self.handback.take_rest(state)).flatten() {
            part.share.adopt(rest);
        }
        self.end_part(catch(|| self.job.body.run(&mut Chunks::shared(part))));
        // Unless this thread is to come back, nothing is left for a newcomer, or it must not be
        // one.
        if !visit.has_ticket() {
            self.station.retract();
        }
    }

    fn prefetch(&self) {
        cache::prefetch(self);
    }

    fn is_brief(&self) -> bool {
        self.is_brief
    }
}

/// One thread's chunks of a shared loop. Between them it looks up, and may leave.
pub(super) struct Part<'a> {
    job: &'a SharedLoop<'a>,
    share: Share<'a>,
    /// `None` for the owner.
    visit: Option<&'a Visit<'a>>,
    /// The clock at the start, and at the last look.
    began: u64,
    looked_at: u64,
    look_every: u64,
}

impl<'a> Part<'a> {
    fn new(job: &'a SharedLoop<'a>, seat: usize, visit: Option<&'a Visit<'a>>) -> Self {
        let share = Share::new(&job.plan, &job.stopped, seat);
        let look_every = job.station.registry().look_up_nanos();
        let began = share.pacer.now();
        Self { job, began, looked_at: began, look_every, share, visit }
    }

    /// Ends the part while it may still have chunks.
    pub(super) fn quit(&mut self) {
        self.share.quit();
    }

    /// Returns whether this thread has left.
    #[cold]
    fn look_up(&mut self) -> bool {
        let SharedLoop { plan, station, handback, allowance, .. } = self.job;
        if self.share.pacer.now().saturating_sub(self.began) > *allowance && plan.widen() {
            station.invite_for_new_work();
        }
        let comes_back = !plan.options.has_state;
        let leaves = |visit: &Visit<'_>| {
            let rest = self.share.rest();
            // A thread that finds a match quits, and trusts that all before it will be searched.
            let may_leave = !plan.options.ascending || rest.is_none();
            let seat = comes_back.then(|| (visit.visitor(), self.share.seat()));
            let leave_ajar = || {
                station.set_ajar();
                visit.keep_ticket();
            };
            let let_go = || handback.leave(&plan.counters.handback, rest, seat, leave_ajar);
            may_leave && visit.look_up(comes_back, let_go)
        };
        if self.visit.is_some_and(leaves) {
            return true;
        }
        station.registry().stand_aside();
        self.share.pacer.skip_time();
        self.looked_at = self.share.pacer.now();
        false
    }

    /// The next chunk of what others have left behind, once this thread's own have run out.
    fn next_of_others(&mut self) -> Option<Range<usize>> {
        let (handback, state) = (&self.job.handback, &self.job.plan.counters.handback);
        loop {
            let is_owner = self.visit.is_none();
            let rest = if is_owner {
                handback.take_rest_or_close(state)
            } else {
                handback.take_rest(state)
            };
            self.share.adopt(rest?);
            if let Some(chunk) = self.share.start_chunk() {
                return Some(chunk);
            }
        }
    }
}

impl Iterator for Part<'_> {
    type Item = Range<usize>;

    #[inline(never)]
    fn next(&mut self) -> Option<Range<usize>> {
        self.share.pacer.end_chunk();
        let has_left =
            self.share.pacer.now().abs_diff(self.looked_at) > self.look_every && self.look_up();
        let chunk = if has_left { None } else { self.share.start_chunk() };
        chunk.or_else(|| {
            // This takes the line that has the handback's state too.
            self.share.quit();
            if has_left { None } else { self.next_of_others() }
        })
    }
}
