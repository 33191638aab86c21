//! Deciding how a loop begins: on its caller alone, `lazy`, or `shared` at once.

use std::ptr;

use super::body::{Body, InALoop, Loop, Way};
use super::chunks::Chunks;
use super::entering::leaves_unsplit_outside;
use super::history::{self, Site};
use super::lazy::{self, Guess};
use super::{Options, shared};
use crate::os::clock;
use crate::scheduler::{Entry, Local, Registry, with_registry};
use crate::tuning::{CHUNK_NANOS, COLD_WAKE_NANOS, SPIN, TRIAL_NANOS, WAKE_NANOS};

/// Recursion through loops goes through here, so each way has its locals in a function of its own.
#[inline(always)]
pub(super) fn run(len: usize, options: &Options, body: &dyn Body) -> Way {
    // SAFETY: the reference stays within this call.
    let Some(local) = (unsafe { Local::current() }) else {
        let stays_outside = !options.can_split(len) && leaves_unsplit_outside(options);
        return if stays_outside {
            run_whole(len, body)
        } else {
            enter_and_run(len, options, body)
        };
    };
    let is_alone = options.threads_for(len, local.registry().num_threads()) <= 1;
    if is_alone && (options.may_be_whole() || !options.can_split(len)) {
        run_whole(len, body)
    } else if options.is_auto() && !is_alone && InALoop::is_this_thread() && options.may_be_whole()
    {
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
