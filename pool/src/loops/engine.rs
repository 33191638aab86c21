//! Deciding how a loop begins: on its caller alone, `lazy`, or `shared` at once.

use std::ptr;

use super::body::{Body, InALoop, Loop, Way};
use super::chunks::Chunks;
use super::history::{self, Site};
use super::lazy::{self, Guess};
use super::{Options, Schedule, shared};
use crate::os::clock;
use crate::scheduler::{
    CallersSpan, Entry, Local, Registry, catch, discard, enter, is_in_a_pool, with_registry,
};
use crate::tuning::{CHUNK_NANOS, COLD_WAKE_NANOS, SPIN, TRIAL_NANOS, WAKE_NANOS};

/// Recursion through loops goes through here, so each way has its locals in a function of its own.
#[inline(always)]
pub(super) fn run(len: usize, options: &Options, body: &dyn Body) -> Way {
    // SAFETY: the reference stays within this call.
    let Some(local) = (unsafe { Local::current() }) else {
        return enter_and_run(len, options, body);
    };
    let is_alone = options.threads_for(len, local.registry().num_threads()) <= 1;
    let is_auto = options.schedule.unwrap_or_default() == Schedule::Auto;
    if is_alone && (options.may_be_whole() || !options.can_split(len)) {
        run_whole(len, body)
    } else if is_auto && !is_alone && InALoop::is_this_thread() && options.may_be_whole() {
        Way::after(lazy::run(len, options, body, local, None))
    } else {
        run_by_history(len, options, body, local)
    }
}

#[inline(never)]
pub(super) fn run_whole(len: usize, body: &dyn Body) -> Way {
    body.run(&mut Chunks::whole(len));
    Way::Inline
}

#[inline(never)]
fn run_by_history(len: usize, options: &Options, body: &dyn Body, local: Local<'_>) -> Way {
    let _in_a_loop = InALoop::enter();
    let location = options.location.map_or(0, |location| ptr::from_ref(location).addr());
    let site = Site::new(body.code(), location);
    let estimate = site.estimate(len).filter(|_| clock::EXISTS);
    let started = clock::now();
    let tiny = tiny_nanos(history::pause_before(started), local.registry());
    let allowance = WAKE_NANOS.max(estimate.unwrap_or(0).saturating_mul(2));
    let may_defer =
        options.trusts_history() && options.threads_for(len, local.registry().num_threads()) > 1;
    let may_be_tiny = |nanos| nanos < tiny || nanos < TRIAL_NANOS && site.is_trial_due();

    let Some(estimate) = estimate.filter(|&nanos| may_defer && may_be_tiny(nanos)) else {
        let job = &Loop { len, options, body };
        let (way, busy) = shared::run(job, local, estimate, started.saturating_add(allowance));
        site.record(len, busy, clock::now());
        return way;
    };
    // A trial measures the loop alone, so workers leave it for as long as they would a narrow one.
    let is_trial = estimate >= tiny;
    let due = started.wrapping_add(if is_trial { allowance } else { allowance.min(tiny) });
    let guess = Guess { estimate, due, probe_at: 0.into() };
    let helped = lazy::run(len, options, body, local, Some(&guess));
    let now = clock::now();
    let nanos = now.saturating_sub(started).max(helped);
    if is_trial && nanos < tiny {
        site.forget();
        site.record(len, nanos, now);
    } else {
        site.record_unless_near(estimate, len, nanos, now);
    }
    Way::after(helped)
}

/// The work that is not worth sharing, when it follows a `pause`. The longer that is, the later a
/// worker would come.
#[inline]
fn tiny_nanos(pause: u64, registry: &Registry) -> u64 {
    let are_polling = u128::from(pause) <= SPIN.as_nanos() || registry.spin().polls_through(pause);
    if are_polling { CHUNK_NANOS } else { (pause / 20).clamp(WAKE_NANOS, COLD_WAKE_NANOS) }
}

/// The caller's span has been carried already. A program that has asked rayon for a thread index,
/// or has broadcast, may keep things for each worker, so its loops hand over.
#[inline(never)]
fn enter_and_run(len: usize, options: &Options, body: &dyn Body) -> Way {
    with_registry(|pool| Entry::new(pool, pool.knows_threads()).run(|_, _| run(len, options, body)))
}

/// Calls `body` where a loop that this thread starts would run, and tells it the pool's size.
#[inline(always)]
pub(crate) fn in_a_pool<R: Send>(body: impl FnOnce(usize) -> R + Send) -> R {
    // SAFETY: the result stays within this call.
    match unsafe { Local::current() } {
        Some(local) => body(local.registry().num_threads()),
        None => from_outside(body),
    }
}

/// Calls the `body` of a method that runs several loops, in one call of the pool. Between two calls
/// it would queue behind later callers, who may be waiting for its result. But if the chain
/// `is_foreign`, its code may wait for the pool before it gives any items. Its later steps then
/// `follow_up`. The body is told whether this has entered the pool.
#[inline(always)]
pub(crate) fn in_one_call<R: Send>(is_foreign: bool, body: impl FnOnce(bool) -> R + Send) -> R {
    if is_foreign || is_in_a_pool() { body(false) } else { from_outside(|_| body(true)) }
}

/// Calls a `step` that comes after a method's first loop, and tells it whether it may run another.
/// It may not if this thread would have to wait for its turn, or for a worker.
pub(crate) fn follow_up<R>(step: impl FnOnce(bool) -> R) -> R {
    let (mut step, mut result) = (Some(step), None);
    let step = &mut |may_loop| result = step.take().map(|step| step(may_loop));
    if is_in_a_pool() {
        step(true)
    } else {
        enter_unless_queued(step)
    }
    result.expect("it has been called")
}

fn enter_unless_queued(step: &mut dyn FnMut(bool)) {
    let mut span = CallersSpan::default();
    // The step may own values that only it drops, so it must run even if the subscriber panics.
    // SAFETY: it is a local of this call.
    _ = catch(|| unsafe { span.carry() }).map_err(discard);
    let has_run = with_registry(|pool| {
        let entry = Entry::new(pool, pool.knows_threads());
        entry.may_work().then(|| entry.local().work(|_| step(true)))
    });
    has_run.unwrap_or_else(|| step(false));
}

/// As `in_a_pool`, for a thread that is in none. Its locals stay out of a recursion's frames.
#[inline(never)]
fn from_outside<R: Send>(body: impl FnOnce(usize) -> R + Send) -> R {
    let (mut body, mut result) = (Some(body), None);
    enter_for_loop(&mut |size| result = body.take().map(|body| body(size)));
    result.expect("it has been called")
}

fn enter_for_loop(body: &mut (dyn FnMut(usize) + Send)) {
    with_registry(|pool| enter(pool, pool.knows_threads(), |_, _| body(pool.num_threads())));
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn more_work_stays_on_its_caller_after_a_longer_pause() {
        let pauses = [10_000, 200_000, 1_000_000, 2_000_000, 16_000_000];
        let tiny = with_registry(|registry| pauses.map(|pause| tiny_nanos(pause, registry)));
        assert_eq!(tiny, [4_000, 25_000, 50_000, 100_000, 125_000]);
    }
}
