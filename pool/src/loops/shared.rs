//! A loop that other threads may enter: letting them in, stopping them, and waiting for them.

use std::borrow::Borrow;
use std::ops::Range;

use super::Options;
use super::body::{Body, InALoop, Loop, Way};
use super::chunks::Chunks;
use super::handback::Handback;
use super::plan::{Plan, Seats};
use super::share::Share;
use crate::os::cache;
use crate::scheduler::{
    FirstPanic, Help, Offer, Registry, Reservation, Slot, Visit, catch, is_before,
};
use crate::tuning::{GRACE, SHARE_NANOS, STATE_PAYBACK, TINY_AFTER_SLEEP_NANOS};

/// Shares a loop that is expected to take `estimate` nanoseconds, which has proved wrong when the
/// clock reads `due`. Returns how it went, and the nanoseconds that all threads spent on it.
///
/// # Safety
///
/// `slot` must be the current one.
#[inline(never)]
pub(super) unsafe fn run(
    job: &Loop<'_>,
    slot: &Slot,
    estimate: Option<u64>,
    due: u64,
) -> (Way, u64) {
    // SAFETY: this thread owns its current slot, and the reservation is a local of this call.
    let station = unsafe { Reservation::new(slot) };
    let threads = job.options.threads_for(job.len, slot.registry().num_threads());
    let options = job.options.once_shared();
    let first_seats = worth_inviting(&options, estimate, slot.registry()).min(threads);
    let seats = Seats::Open(station.seats());
    let plan = Plan::new(0..job.len, options, (first_seats, threads), estimate, seats);
    plan.prepare_seats();
    let is_brief = estimate.is_some_and(|nanos| u128::from(nanos) < GRACE.as_nanos());
    let mut offer = Planned { shared: SharedLoop::new(job, station, due, is_brief), plan };
    // SAFETY: this thread reserved the station.
    unsafe { offer.own(0, first_seats - 1) };
    (if threads > 1 { Way::Shared } else { Way::Inline }, offer.plan.busy())
}

/// Takes a seat in the `plan` of another thread's loop, and invites threads to the other seats.
///
/// # Safety
///
/// `slot` must be the current one.
pub(super) unsafe fn host(job: &Loop<'_>, slot: &Slot, plan: &Plan<'_>) {
    // SAFETY: this thread owns its current slot, and the reservation is a local of this call.
    let station = unsafe { Reservation::new(slot) };
    let (seat, free_seats) = plan.take_seat(1, plan.threads).expect("nobody has been invited");
    // SAFETY: this thread reserved the station.
    unsafe {
        Planned { shared: SharedLoop::new(job, station, 0, false), plan }.own(seat, free_seats)
    };
}

/// The threads that a loop is worth at first. Each one that comes writes to words that all share,
/// so a short loop is better off with few, and with no more than there are CPUs.
#[inline]
fn worth_inviting(options: &Options, estimate: Option<u64>, registry: &Registry) -> usize {
    estimate
        .filter(|&nanos| options.trusts_history() && nanos < TINY_AFTER_SLEEP_NANOS)
        .map_or(usize::MAX, |nanos| ((nanos / SHARE_NANOS) as usize).min(registry.cpus()).max(2))
}

/// The descriptor that threads enter, on its owner's stack. One that holds its plan, rather than
/// borrows it, can be fetched in one go.
struct Planned<'a, P> {
    shared: SharedLoop<'a>,
    plan: P,
}

impl<'p, P: Borrow<Plan<'p>> + Sync> Planned<'_, P> {
    /// Invites `wanted` threads, works in `seat`, and waits for the others.
    ///
    /// # Safety
    ///
    /// Only the thread that reserved the station may call this, once.
    #[inline]
    unsafe fn own(&mut self, seat: usize, wanted: usize) {
        let Self { shared: shared @ SharedLoop { station, handback, .. }, plan } = &*self;
        let plan = plan.borrow();
        // SAFETY: this is the reserving thread. The body's panic is caught, and the wait follows.
        unsafe { station.set_offer(self) };
        if wanted > 0 {
            station.invite(wanted);
        }
        shared.run_part(&mut Part::new(shared, plan, seat, None));
        if handback.close(&plan.counters.handback) {
            station.shut();
        }
        // A visitor that invites after this can no longer leave early, and so retracts at its end.
        station.retract();
        // SAFETY: this thread reserved the station.
        unsafe { station.wait_until_quiet(Help::Anywhere) };
        if let Some(payload) = self.shared.panic.take() {
            std::panic::resume_unwind(payload);
        }
    }
}

impl<'p, P: Borrow<Plan<'p>> + Sync> Offer for Planned<'_, P> {
    fn work(&self, visit: &mut Visit<'_>) {
        self.shared.work(self.plan.borrow(), visit);
    }

    fn prefetch(&self) {
        cache::prefetch(self);
    }

    fn is_brief(&self) -> bool {
        self.shared.is_brief
    }
}

struct SharedLoop<'a> {
    body: &'a dyn Body,
    station: Reservation<'a>,
    panic: FirstPanic,
    handback: Handback,
    /// The clock at which a narrow loop has proved not to be short.
    due: u64,
    is_brief: bool,
}

impl<'a> SharedLoop<'a> {
    #[inline]
    fn new(job: &Loop<'a>, station: Reservation<'a>, due: u64, is_brief: bool) -> Self {
        let (panic, handback) = Default::default();
        Self { body: job.body, station, panic, handback, due, is_brief }
    }

    fn work(&self, plan: &Plan<'_>, visit: &mut Visit<'_>) {
        cache::prefetch(self.body);
        let state = &plan.counters.handback;
        let seated = if visit.is_return() {
            self.handback.take_seat(state, visit.visitor()).map(|seat| (seat, 0))
        } else {
            self.seat_newcomer(plan, visit)
        };
        let Some((seat, free_seats)) = seated else { return };
        visit.begin_task(|| free_seats);
        let _in_a_loop = InALoop::enter();
        let mut part = Part::new(self, plan, seat, Some(visit));
        if let Some(rest) = visit.is_return().then(|| self.handback.take_rest(state)).flatten() {
            part.share.adopt(rest);
        }
        self.run_part(&mut part);
        // Unless this thread is to come back, nothing is left for a newcomer.
        if !visit.has_ticket() {
            self.station.retract();
        }
    }

    /// Returns a seat and how many are still free. If none is, the invitation ends, or for a narrow
    /// loop is deferred: its threads cannot widen it while they are stuck in heavy items.
    fn seat_newcomer(&self, plan: &Plan<'_>, visit: &Visit<'_>) -> Option<(usize, usize)> {
        let mut in_play = plan.seats_in_play();
        let mut seated = plan.seat_visitor(in_play);
        if seated.is_none() && in_play < plan.threads && (visit.is_waiter() || !is_before(self.due))
        {
            self.widen(plan);
            in_play = plan.seats_in_play();
            seated = plan.seat_visitor(in_play);
        }
        match seated {
            Some((_, 1..)) => {}
            _ if in_play == plan.threads => self.station.retract(),
            _ => self.station.defer(self.due),
        }
        seated
    }

    /// Only the owner, or a thread that is inside and will retract at its end, may call this.
    fn widen(&self, plan: &Plan<'_>) {
        if plan.widen() {
            self.station.hasten(1);
        }
    }

    fn run_part(&self, part: &mut Part<'_>) {
        if let Err(payload) = catch(|| self.body.run(&mut Chunks::from(part))) {
            part.share.plan().stop();
            self.panic.record(payload);
        }
        part.share.quit();
    }
}

/// One thread's chunks of a shared loop. Between them it looks up, and may leave.
struct Part<'a> {
    job: &'a SharedLoop<'a>,
    share: Share<'a>,
    /// `None` for the owner.
    visit: Option<&'a Visit<'a>>,
    /// The clock at the last look, or at the start.
    looked_at: u64,
    look_every: u64,
    /// The clock before which it does not leave, once it has had its first look.
    stays_until: Option<u64>,
}

impl<'a> Part<'a> {
    fn new(
        job: &'a SharedLoop<'a>,
        plan: &'a Plan<'a>,
        seat: usize,
        visit: Option<&'a Visit<'a>>,
    ) -> Self {
        let share = Share::new(plan, &plan.stopped, seat);
        let (looked_at, look_every) = (share.pacer.now(), job.station.registry().look_up_nanos());
        Self { job, share, visit, looked_at, look_every, stays_until: None }
    }

    /// Returns whether this thread has left.
    #[cold]
    fn look_up(&mut self) -> bool {
        let (SharedLoop { station, handback, due, .. }, plan) = (self.job, self.share.plan());
        if plan.seats_in_play() < plan.threads && !is_before(*due) {
            self.job.widen(plan);
        }
        // A thread that leaves drops its state, and has made it by its first look.
        let (has_state, now) = (plan.options.has_state, self.share.pacer.now());
        let payback = if has_state { now.abs_diff(self.looked_at) * STATE_PAYBACK } else { 0 };
        let has_stayed = now >= *self.stays_until.get_or_insert(now.saturating_add(payback));
        let leaves = |visit: &Visit<'_>| {
            let rest = self.share.rest();
            // A thread that finds a match quits, and trusts that all before it will be searched.
            let may_leave = has_stayed && (!plan.options.ascending || rest.is_none());
            let seat = (visit.visitor(), self.share.seat());
            let leave_ajar = || {
                station.set_ajar();
                visit.keep_ticket();
            };
            let let_go = || handback.leave(&plan.counters.handback, rest, seat, leave_ajar);
            may_leave && visit.look_up(!has_state, let_go)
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
        let (handback, state) = (&self.job.handback, &self.share.plan().counters.handback);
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

    #[inline]
    fn next(&mut self) -> Option<Range<usize>> {
        self.share.end_chunk();
        if self.share.pacer.now().abs_diff(self.looked_at) > self.look_every && self.look_up() {
            return None;
        }
        self.share.start_chunk().or_else(|| self.next_of_others())
    }
}
