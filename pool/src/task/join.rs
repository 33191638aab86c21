//! Running two closures, perhaps at the same time.

use crate::scheduler::{
    Local, Payload, StackJob, catch, discard, fork, keep_during, reclaim, with_slot,
};

/// Runs both closures, in parallel if a thread is free, and returns both results.
///
/// `oper_a` runs on this thread. `oper_b` can be stolen from the moment of the call, even if
/// `oper_a` blocks; if nobody takes it, it runs here afterwards. While this thread waits for a
/// thief, it runs only work that `oper_b` started.
///
/// A fork does not ask for the current `tracing` span, which would cost more than the fork. A thief
/// runs `oper_b` in the span in which the enclosing loop, scope, `install` or outermost `join`
/// began.
///
/// # Panics
///
/// Both closures always run. If one panics, the panic is resumed here once both have ended. If both
/// do, it is that of `oper_a`.
///
/// ```
/// fn sum(values: &[u64]) -> u64 {
///     if values.len() <= 100 {
///         return values.iter().sum();
///     }
///     let (left, right) = values.split_at(values.len() / 2);
///     let (left, right) = tussah::join(|| sum(left), || sum(right));
///     left + right
/// }
///
/// assert_eq!(sum(&[1; 1000]), 1000);
/// ```
#[inline]
pub fn join<A, B, RA, RB>(oper_a: A, oper_b: B) -> (RA, RB)
where
    A: FnOnce() -> RA + Send,
    B: FnOnce() -> RB + Send,
    RA: Send,
    RB: Send,
{
    // SAFETY: the reference stays within this call.
    let Some(local) = (unsafe { Local::current() }) else {
        return join_from_outside(oper_a, oper_b);
    };
    join_in(local, oper_a, move |_| oper_b())
}

/// `oper_b` is told whether it has been stolen. While it waits for that, this thread gives `help`.
#[inline(always)]
pub(crate) fn join_in<RA, RB: Send>(
    local: Local<'_>,
    oper_a: impl FnOnce() -> RA,
    oper_b: impl FnOnce(bool) -> RB + Send,
) -> (RA, RB) {
    let job = StackJob::new(oper_b);
    // SAFETY: both arms below reclaim the job, and by then
    // `oper_a` has reclaimed any forks of its own.
    let place = unsafe { fork::push(local, job.as_job()) };
    match catch(oper_a) {
        // SAFETY: as above.
        Ok(a) => keep_during(a, || unsafe { reclaim(local, &job, place) }),
        // SAFETY: as above.
        Err(payload) => unsafe { reclaim_and_resume(&job, local, place, payload) },
    }
}

#[cold]
#[inline(never)]
fn join_from_outside<RA: Send, RB: Send>(
    oper_a: impl FnOnce() -> RA + Send,
    oper_b: impl FnOnce() -> RB + Send,
) -> (RA, RB) {
    with_slot(|_| join(oper_a, oper_b))
}

/// # Safety
///
/// As for `StackJob::reclaim`.
#[cold]
#[inline(never)]
unsafe fn reclaim_and_resume<R: Send>(
    job: &StackJob<impl FnOnce(bool) -> R + Send, R>,
    local: Local<'_>,
    place: usize,
    payload: Payload,
) -> ! {
    // SAFETY: passed on to the caller.
    discard(catch(|| unsafe { reclaim(local, job, place) }));
    std::panic::resume_unwind(payload)
}
