//! A loop that other threads may enter: letting them in, stopping them, and waiting for them.

use std::ops::Range;

use super::Options;
use super::body::{Body, InALoop, Loop, Way};
use super::chunks::{Chunks, Supply};
use super::plan::{Partitions, Plan};
use super::share::Share;
use crate::scheduler::{
    FirstPanic, Local, OpenRegion, Participant, PreemptPolicy, RegionKind, RegionWork, Registry,
    catch, check_interval, is_before, throttle,
};
use crate::tuning::{CHUNK_NANOS, COLD_WAKE_NANOS, GRACE, STATE_PAYBACK, WAKE_NANOS};

/// Shares a loop that is expected to take `estimate` nanoseconds, which has proved wrong when the
/// clock reads `due`. Returns how it went, and the nanoseconds that all threads spent on it.
#[inline(never)]
pub(super) fn run(job: &Loop<'_>, local: Local<'_>, estimate: Option<u64>, due: u64) -> (Way, u64) {
    let threads = job.options.threads_for(job.len, local.registry().num_threads());
    let options = job.options.once_shared();
    let first_partitions = worth_inviting(&options, estimate, local.registry()).min(threads);
    let is_brief =
        options.unpredictable || estimate.is_some_and(|nanos| u128::from(nanos) < GRACE.as_nanos());
    let busy = local.with_partitions(|table| {
        // SAFETY: it is a local of this call.
        let region = unsafe { OpenRegion::new(local) };
        let (counts, partitions) = ((first_partitions, threads), Partitions::Open(table));
        let plan = Plan::new(0..job.len, options, counts, estimate, partitions);
        plan.prepare_partitions();
        let mut shared = SharedLoop { due, is_brief, ..SharedLoop::new(job, &plan, region) };
        // SAFETY: this thread is the owner.
        unsafe { shared.own(0, first_partitions - 1) };
        plan.busy()
    });
    (if threads > 1 { Way::Shared } else { Way::Inline }, busy)
}

/// Takes a partition in the `plan` of another thread's loop, and invites threads to the other
/// partitions.
pub(super) fn host(job: &Loop<'_>, local: Local<'_>, plan: &Plan<'_>) {
    // SAFETY: it is a local of this call.
    let region = unsafe { OpenRegion::new(local) };
    let (partition, free_partitions) =
        plan.take_partition(1, plan.threads).expect("nobody has been invited");
    // SAFETY: this thread is the owner.
    unsafe { SharedLoop::new(job, plan, region).own(partition, free_partitions) };
}

/// The threads that a loop is worth at first. Each one that comes writes to words that all share,
/// so a short loop is better off with few, and with no more than there are CPUs.
#[inline]
fn worth_inviting(options: &Options, estimate: Option<u64>, registry: &Registry) -> usize {
    estimate
        .filter(|&nanos| options.trusts_history() && nanos < COLD_WAKE_NANOS)
        .map_or(usize::MAX, |nanos| ((2 * nanos / CHUNK_NANOS) as usize).min(registry.cpus).max(2))
}

/// The descriptor that threads enter, on its owner's stack.
struct SharedLoop<'a> {
    body: &'a dyn Body,
    plan: &'a Plan<'a>,
    region: OpenRegion<'a>,
    panic: FirstPanic,
    /// The clock at which a narrow loop has proved not to be short.
    due: u64,
    is_brief: bool,
}

impl RegionWork for SharedLoop<'_> {
    const KIND: RegionKind = RegionKind::Loop;

    fn work(&self, participant: &mut Participant<'_>) {
        let left = self.plan.take_left_partition();
        let Some((partition, free_partitions)) = self.place_newcomer(left.as_ref(), participant)
        else {
            return;
        };
        participant.begin_task(|| free_partitions);
        let _in_a_loop = InALoop::enter();
        let mut part = Part::new(self, partition, Some(participant));
        if let Some(left) = left {
            part.share.adopt(left);
        }
        self.run_part(&mut part);
        if !part.has_left {
            self.retract();
        }
    }

    fn is_brief(&self) -> bool {
        self.is_brief
    }
}

impl<'a> SharedLoop<'a> {
    #[inline]
    fn new(job: &Loop<'a>, plan: &'a Plan<'a>, region: OpenRegion<'a>) -> Self {
        Self { body: job.body, plan, region, panic: FirstPanic::default(), due: 0, is_brief: false }
    }

    /// Invites `wanted` threads, works in `partition`, and waits for the others.
    ///
    /// # Safety
    ///
    /// Only the region's owner may call this, once.
    #[inline]
    unsafe fn own(&mut self, partition: usize, wanted: usize) {
        let Self { plan, region, .. } = &*self;
        // SAFETY: this is the owner. The body's panic is caught, and the wait follows.
        unsafe { region.set_body(self) };
        if wanted > 0 {
            region.invite(wanted);
        }
        self.run_part(&mut Part::new(self, partition, None));
        loop {
            // This may cancel a leaver's invitation, but its partition shows once the region is
            // closed.
            region.retract();
            let is_none_left = || plan.left_partitions().next().is_none();
            // SAFETY: this is the owner.
            if is_none_left() && unsafe { region.wait_while_others_work(true) } && is_none_left() {
                break;
            }
            self.work_in_left_partition();
        }
        if let Some(payload) = self.panic.take() {
            std::panic::resume_unwind(payload);
        }
    }

    /// Returns a partition, which is the `left` one if there is one, and how many are still free.
    /// If none is, the invitation ends, or for a narrow loop is deferred: its threads cannot widen
    /// it while they are stuck in heavy items.
    fn place_newcomer(
        &self,
        left: Option<&(usize, Range<usize>)>,
        participant: &Participant<'_>,
    ) -> Option<(usize, usize)> {
        let (plan, mut in_play) = (self.plan, self.plan.partitions_in_play());
        let left = left.map(|&(partition, _)| (partition, plan.free_partitions(in_play)));
        let mut placed = left.or_else(|| plan.place_newcomer(in_play));
        if placed.is_none()
            && in_play < plan.threads
            && (participant.is_waiter() || !is_before(self.due))
        {
            self.widen();
            in_play = plan.partitions_in_play();
            placed = plan.place_newcomer(in_play);
        }
        match placed {
            Some((_, 1..)) => {}
            _ if in_play == plan.threads => self.retract(),
            _ => self.region.defer(self.due),
        }
        placed
    }

    /// Ends the invitation, unless a partition has been left.
    #[inline]
    fn retract(&self) {
        self.region.retract_unless(|| self.plan.left_partitions().next().is_some());
    }

    /// The owner answers for the items of a worker that leaves, even after it has run out of its
    /// own.
    #[cold]
    fn work_in_left_partition(&self) {
        if let Some(left) = self.plan.take_left_partition() {
            let mut part = Part::new(self, left.0, None);
            part.share.adopt(left);
            self.run_part(&mut part);
        }
    }

    fn widen(&self) {
        if self.plan.widen() {
            self.region.undefer(1);
        }
    }

    fn run_part(&self, part: &mut Part<'_>) {
        if let Err(payload) = catch(|| self.body.run(&mut Chunks::from(part))) {
            self.plan.stop();
            self.panic.record(payload);
        }
        part.share.quit();
        // Only now has the thread dropped its state, so there is never more state than partitions.
        if part.has_left {
            part.share.leave();
            self.region.invite(1);
        }
    }
}

/// One thread's chunks of a shared loop. Between them it checks whether it is preempted.
struct Part<'a> {
    job: &'a SharedLoop<'a>,
    share: Share<'a>,
    /// `None` for the owner.
    participant: Option<&'a Participant<'a>>,
    /// The clock at the last check, or at the start.
    checked_at: u64,
    check_every: u64,
    /// The clock before which it does not leave, once it has had its first check.
    stays_until: Option<u64>,
    has_left: bool,
}

impl<'a> Part<'a> {
    fn new(
        job: &'a SharedLoop<'a>,
        partition: usize,
        participant: Option<&'a Participant<'a>>,
    ) -> Self {
        let share = Share::new(job.plan, &job.plan.stopped, partition);
        let (checked_at, check_every) = (share.pacer.now(), WAKE_NANOS);
        Self {
            job,
            share,
            participant,
            checked_at,
            check_every,
            stays_until: None,
            has_left: false,
        }
    }

    /// Returns whether this thread must leave.
    #[cold]
    fn check(&mut self) -> bool {
        let (registry, plan) = (self.job.region.registry(), self.job.plan);
        if plan.partitions_in_play() < plan.threads && !is_before(self.job.due) {
            self.job.widen();
        }
        // A thread that leaves drops its state, and has made it by its first check.
        let (has_state, now) = (plan.options.has_state, self.share.pacer.now());
        let payback = if has_state { now.abs_diff(self.checked_at) * STATE_PAYBACK } else { 0 };
        let has_stayed = now >= *self.stays_until.get_or_insert(now.saturating_add(payback));
        // A thread that finds a match quits, and trusts that all before it will be searched.
        let may_leave = has_stayed && !(plan.options.ascending && self.share.has_own_items());
        let policy = if has_state { PreemptPolicy::Minimal } else { PreemptPolicy::Fair };
        self.has_left =
            may_leave && self.participant.is_some_and(|it| it.is_preempted(policy, |_| true));
        if !self.has_left {
            throttle(registry);
            self.share.pacer.skip_time();
            (self.checked_at, self.check_every) =
                (self.share.pacer.now(), check_interval(registry));
        }
        self.has_left
    }

    /// The next chunk of what others have left behind, once this thread's own have run out.
    fn next_of_others(&mut self) -> Range<usize> {
        while let Some(left) = self.job.plan.take_left_partition() {
            self.share.adopt(left);
            let chunk = self.share.start_chunk();
            if !chunk.is_empty() {
                return chunk;
            }
        }
        0..0
    }
}

impl Supply for Part<'_> {
    fn draw(&mut self) -> Range<usize> {
        self.share.end_chunk();
        if self.share.pacer.now().abs_diff(self.checked_at) > self.check_every && self.check() {
            return 0..0;
        }
        let chunk = self.share.start_chunk();
        if chunk.is_empty() { self.next_of_others() } else { chunk }
    }
}
