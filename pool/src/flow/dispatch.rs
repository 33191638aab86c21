//! Running a *flow*: work whose steps become ready as others end.
//!
//! The flow has the queue of ready steps, and this finds it threads. It is one region, which
//! invites whenever a step is ready. A thread that ends a step is most often given its next one at
//! once. Some steps are *tied* to the owner, which is the calling thread, and it runs those first.
//!
//! Only a step can make another ready. So when the owner sees the region closed and nothing ready,
//! the flow is over.

use tussah_sync::Lock;

use crate::os::clock;
use crate::scheduler::{
    AbortOnUnwind, CallersSpan, Entry, FirstPanic, OpenRegion, Participant, Payload, PreemptPolicy,
    RegionKind, RegionWork, Registry, StackJob, Ticker, catch, count_task, throttle,
};
use crate::shim::atomic::Ordering::Relaxed;
use crate::shim::atomic::{AtomicBool, AtomicUsize};
use crate::tuning::CHUNK_NANOS;

pub(super) trait Flow: Sync {
    type Step;

    fn status(&self) -> &Status;

    /// Takes a ready step that is not tied.
    fn take(&self) -> Option<Self::Step>;

    /// Runs `step`, which may panic, and takes one for this thread to run next.
    fn run(&self, step: Self::Step) -> Option<Self::Step>;

    /// Makes `step` ready again, or gives it back if no other thread might run it soon. A flow that
    /// has tied steps must not give one back.
    fn put_back(&self, step: Self::Step) -> Option<Self::Step>;

    /// Leaves no step ready from now on.
    fn stop(&self);
}

/// A flow's changing state, apart from the memory that its threads only read.
#[repr(C, align(128))]
pub(super) struct Shared<S> {
    pub(super) status: Status,
    pub(super) state: Lock<S>,
}

impl<S> Shared<S> {
    pub(super) fn new(pool: &Registry, state: S) -> Self {
        // Long pauses let the lock's holder keep the cache lines for its next step.
        let state = Lock::new(state).with_backoff(pool.spin().backoff().exponential(64));
        Self { status: Status::default(), state }
    }
}

/// What a flow has ready, for threads to read without its lock. It is written under that lock.
///
/// All accesses are `Relaxed`. It guards no data, and the region's fences order it.
#[derive(Default)]
pub(super) struct Status {
    ready: AtomicUsize,
    needs_owner: AtomicBool,
    has_ended: AtomicBool,
}

impl Status {
    /// Says how many steps are `ready` for any thread, and whether a tied one is.
    #[inline]
    pub(super) fn set(&self, ready: usize, needs_owner: bool) {
        // Threads that poll keep the line cached for as long as it is not written.
        if self.ready() != ready || self.needs_owner() != needs_owner {
            self.ready.store(ready, Relaxed);
            self.needs_owner.store(needs_owner, Relaxed);
        }
    }

    /// Says that no further step is worth waiting for. It is a hint.
    pub(super) fn end(&self) {
        self.has_ended.store(true, Relaxed);
    }

    #[inline]
    fn ready(&self) -> usize {
        self.ready.load(Relaxed)
    }

    #[inline]
    fn needs_owner(&self) -> bool {
        self.needs_owner.load(Relaxed)
    }
}

/// Runs `flow` in `pool` until it is over, and returns the first panic of its steps. `run_tied` is
/// called on this thread, and is as `Flow::run` for a tied step, which it takes itself.
pub(super) fn run<F: Flow>(
    pool: &Registry,
    flow: &F,
    run_tied: &mut dyn FnMut() -> Option<F::Step>,
) -> Option<Payload> {
    let mut span = CallersSpan::default();
    // SAFETY: it is a local of this call.
    unsafe { span.carry() };
    let entry = Entry::new(pool, false);
    entry.local().list();
    let mut dispatcher = Dispatcher {
        flow,
        // SAFETY: it is a local of this call.
        region: unsafe { OpenRegion::new(entry.local()) },
        panic: FirstPanic::default(),
        threads: AtomicUsize::new(0),
    };
    // SAFETY: this thread is the owner, and `own` returns only once the region is closed.
    unsafe { dispatcher.region.set_body(&dispatcher) };
    AbortOnUnwind::around(|| dispatcher.own(&entry, run_tied));
    dispatcher.panic.take()
}

struct Dispatcher<'a, F> {
    flow: &'a F,
    region: OpenRegion<'a>,
    panic: FirstPanic,
    /// The participants, and the owner if it may work. The last of them stays, whatever other work
    /// there is. `Relaxed`: it guards no data.
    threads: AtomicUsize,
}

impl<F: Flow> Dispatcher<'_, F> {
    /// The owner's part. Until it may work in the pool, it runs only the tied steps.
    fn own(&self, entry: &Entry<'_>, run_tied: &mut dyn FnMut() -> Option<F::Step>) {
        let region = &self.region;
        let status = self.flow.status();
        let is_called = || region.is_closed() || status.needs_owner();
        // Closed comes first: what the last participant made ready is then seen.
        let is_over = || region.is_closed() && !status.needs_owner() && status.ready() == 0;
        while !entry.may_work() {
            region.set_lends(true);
            self.announce();
            self.run_tied_outside(run_tied);
            region.retract_unless(|| status.ready() > 0);
            self.wait_outside(entry, &is_called, run_tied);
            if is_over() {
                return region.set_lends(false);
            }
        }
        region.set_lends(false);
        self.threads.fetch_add(1, Relaxed);
        // SAFETY: the guard is a local of this call.
        let _current = unsafe { entry.local().make_current() };
        let mut ticker = Ticker::new();
        let mut next = None;
        // Otherwise this thread takes a step first, which may be the only one.
        if status.needs_owner() {
            self.announce();
        }
        loop {
            if status.needs_owner() {
                self.put_back(next);
                next = self.run_step(&mut *run_tied);
            } else if let Some(step) = next.or_else(|| self.take(true, || status.needs_owner())) {
                next = self.run_step(|| self.flow.run(step));
                if ticker.is_due(region.registry()) {
                    throttle(region.registry());
                }
            } else {
                next = None;
                // SAFETY: this thread is the owner.
                unsafe { region.wait_until(true, &|| is_called() || region.is_inviting()) };
                if is_over() {
                    return;
                }
            }
        }
    }

    fn run_tied_outside(&self, run_tied: &mut dyn FnMut() -> Option<F::Step>) {
        while self.flow.status().needs_owner() {
            self.put_back(self.run_step(&mut *run_tied));
        }
    }

    /// The wait of an owner that may not work. It may also end when the owner has got its turn.
    #[inline(never)]
    fn wait_outside(
        &self,
        entry: &Entry<'_>,
        is_called: &dyn Fn() -> bool,
        run_tied: &mut dyn FnMut() -> Option<F::Step>,
    ) {
        let region = &self.region;
        if !entry.hands_over() {
            entry.wait_for_turn(region.call(), is_called);
            return;
        }
        // Only a request in the entry queue can show that two pools wait for each other.
        let must_ask = || entry.is_nested() && region.is_inviting();
        // SAFETY: this thread is the owner.
        unsafe { region.wait_until(false, &|| is_called() || must_ask()) };
        if !is_called() && must_ask() {
            let job = StackJob::new(|_| self.stand_in());
            let wait = &mut |has_run: &dyn Fn() -> bool| {
                // SAFETY: this thread is the owner.
                unsafe {
                    region.wait_until(false, &|| has_run() || self.flow.status().needs_owner())
                };
                self.run_tied_outside(run_tied);
            };
            // SAFETY: the job is over or taken back when this returns, and has nothing to drop.
            unsafe { entry.hand_over_with(job.as_job(), region.call(), is_called, wait) };
        }
    }

    /// Runs steps in the place of an owner that has handed this over, until none is ready.
    fn stand_in(&self) {
        let pool = self.region.registry();
        let mut ticker = Ticker::new();
        let mut next = None;
        while let Some(step) = next.or_else(|| self.take(false, || false)) {
            next = self.run_step(|| self.flow.run(step));
            if ticker.is_due(pool) {
                throttle(pool);
            }
        }
    }

    /// Takes a step. If there is none, it retracts the invitation, but first it may wait a little:
    /// leaving and coming back takes longer than many steps do.
    fn take(&self, may_poll: bool, has_other_work: impl Fn() -> bool) -> Option<F::Step> {
        let status = self.flow.status();
        let mut poll = None;
        loop {
            if let Some(step) = (status.ready() > 0).then(|| self.flow.take()).flatten() {
                self.announce();
                return Some(step);
            }
            let start = || (clock::now(), self.region.registry().spin().backoff());
            let (since, backoff) = poll.get_or_insert_with(start);
            let polls = may_poll
                && !(status.has_ended.load(Relaxed) || has_other_work())
                && clock::now().abs_diff(*since) < CHUNK_NANOS
                && backoff.snooze();
            if !polls && !self.region.retract_unless(|| status.ready() > 0) {
                return None;
            }
        }
    }

    #[inline]
    fn run_step(&self, run: impl FnOnce() -> Option<F::Step>) -> Option<F::Step> {
        let next = catch(run).unwrap_or_else(|payload| {
            self.flow.stop();
            self.panic.record(payload);
            None
        });
        self.announce();
        next
    }

    fn put_back(&self, step: Option<F::Step>) -> Option<F::Step> {
        let refused = self.flow.put_back(step?);
        self.announce();
        refused
    }

    /// Calls threads to what this one has made ready.
    #[inline]
    fn announce(&self) {
        let status = self.flow.status();
        if status.ready() > 0 {
            self.region.invite_for_new_work();
        }
        if status.needs_owner() {
            self.region.wake_owner();
        }
    }

    /// Puts the `next` step back and takes this participant off the count, unless the flow cannot
    /// do without it. Returns whether the participant may leave.
    fn let_go(&self, next: &mut Option<F::Step>) -> bool {
        let leave = |threads: usize| (threads > 1).then(|| threads - 1);
        if self.threads.fetch_update(Relaxed, Relaxed, leave).is_err() {
            return false;
        }
        *next = self.put_back(next.take());
        if next.is_some() {
            self.threads.fetch_add(1, Relaxed);
            return false;
        }
        true
    }
}

impl<F: Flow> RegionWork for Dispatcher<'_, F> {
    const KIND: RegionKind = RegionKind::Loop;

    fn work(&self, participant: &mut Participant<'_>) {
        let Some(mut step) = self.take(false, || false) else { return };
        self.threads.fetch_add(1, Relaxed);
        let status = self.flow.status();
        participant.begin(|| status.ready());
        let pool = self.region.registry();
        let mut ticker = Ticker::new();
        loop {
            let mut next = self.run_step(|| self.flow.run(step));
            count_task();
            if participant.has_had_enough() && self.let_go(&mut next) {
                return;
            } else if ticker.is_due(pool) {
                if participant.is_preempted(PreemptPolicy::Fair, |_| self.let_go(&mut next)) {
                    return;
                }
                throttle(pool);
            }
            let Some(next) = next.or_else(|| self.take(true, || false)) else {
                break;
            };
            step = next;
        }
        self.threads.fetch_sub(1, Relaxed);
    }
}
