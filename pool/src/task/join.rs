//! Running two closures, perhaps at the same time.

use std::marker::PhantomData;

use crate::scheduler::{
    Local, Payload, StackJob, catch, discard, enter, fork, keep_during, reclaim, with_registry,
    with_slot,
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

/// As [`join`], and tells each closure whether it runs on another thread than the caller.
///
/// ```
/// let (first_has_moved, _) = tussah::join_context(|a| a.migrated(), |b| b.migrated());
/// assert!(!first_has_moved);
/// ```
#[inline]
pub fn join_context<A, B, RA, RB>(oper_a: A, oper_b: B) -> (RA, RB)
where
    A: FnOnce(FnContext) -> RA + Send,
    B: FnOnce(FnContext) -> RB + Send,
    RA: Send,
    RB: Send,
{
    #[cold]
    #[inline(never)]
    fn from_outside<RA: Send, RB: Send>(
        oper_a: impl FnOnce(FnContext) -> RA + Send,
        oper_b: impl FnOnce(FnContext) -> RB + Send,
    ) -> (RA, RB) {
        with_registry(|pool| {
            enter(pool, false, |local, moved| join_moved(local, moved, oper_a, oper_b))
        })
    }

    // SAFETY: the reference stays within this call.
    let Some(local) = (unsafe { Local::current() }) else { return from_outside(oper_a, oper_b) };
    join_moved(local, false, oper_a, oper_b)
}

/// What [`join_context`] tells a closure.
///
/// ```
/// fn levels_to_split(context: tussah::FnContext) -> u32 {
///     if context.migrated() { 8 } else { 0 }
/// }
/// ```
#[derive(Debug)]
pub struct FnContext {
    migrated: bool,
    not_send: PhantomData<*mut ()>,
}

impl FnContext {
    /// Whether the closure was stolen, or its whole join was handed over to a worker.
    ///
    /// ```
    /// let first = tussah::scope(|_| tussah::join_context(|a| a.migrated(), drop).0);
    /// assert!(!first);
    /// ```
    #[inline]
    pub fn migrated(&self) -> bool {
        self.migrated
    }
}

/// As `join_context`, for a join that has `moved` as a whole, or has not.
#[inline(always)]
pub(crate) fn join_moved<RA, RB: Send>(
    local: Local<'_>,
    moved: bool,
    oper_a: impl FnOnce(FnContext) -> RA,
    oper_b: impl FnOnce(FnContext) -> RB + Send,
) -> (RA, RB) {
    let context = |migrated| FnContext { migrated, not_send: PhantomData };
    join_in(local, move || oper_a(context(moved)), move |stolen| oper_b(context(moved || stolen)))
}

/// `oper_b` is told whether it has been stolen.
#[inline(always)]
fn join_in<RA, RB: Send>(
    local: Local<'_>,
    oper_a: impl FnOnce() -> RA,
    oper_b: impl FnOnce(bool) -> RB + Send,
) -> (RA, RB) {
    let job = StackJob::new(oper_b);
    // SAFETY: both arms below reclaim the job, and by then
    // `oper_a` has reclaimed any forks of its own.
    let position = unsafe { fork::push(local, job.as_job()) };
    match catch(oper_a) {
        // SAFETY: as above.
        Ok(a) => keep_during(a, || unsafe { reclaim(local, &job, position) }),
        // SAFETY: as above.
        Err(payload) => unsafe { reclaim_and_resume(&job, local, position, payload) },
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
/// As for `fork::reclaim`.
#[cold]
#[inline(never)]
unsafe fn reclaim_and_resume<R: Send>(
    job: &StackJob<impl FnOnce(bool) -> R + Send, R>,
    local: Local<'_>,
    position: usize,
    payload: Payload,
) -> ! {
    // SAFETY: passed on to the caller.
    discard(catch(|| unsafe { reclaim(local, job, position) }));
    std::panic::resume_unwind(payload)
}
