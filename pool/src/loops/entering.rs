//! Whether a method that is called outside the pool enters it, and doing so once for all its loops.

use super::Options;
use crate::scheduler::{
    CallersSpan, Entry, Local, catch, discard, enter, is_in_a_pool, with_registry,
};

/// Whether an iterator that cannot be split runs where it is called, if that is outside the pool.
/// It does in rayon, so a program may call it while all of the pool's threads are waiting for that
/// caller. It takes no turn either, since other callers may be what its item waits for.
#[inline]
pub(crate) fn leaves_unsplit_outside(options: &Options) -> bool {
    !options.needs_engine() && !always_hands_over()
}

#[inline(never)]
fn always_hands_over() -> bool {
    with_registry(|pool| pool.config.always_hands_over)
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
/// it would queue behind later callers, who may be waiting for its result. But if the first loop
/// `stays_outside`, the later steps `follow_up`. The body is told whether this has entered the
/// pool.
#[inline(always)]
pub(crate) fn in_one_call<R: Send>(stays_outside: bool, body: impl FnOnce(bool) -> R + Send) -> R {
    if stays_outside || is_in_a_pool() { body(false) } else { from_outside(|_| body(true)) }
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
