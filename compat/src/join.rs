//! Running two closures, perhaps at the same time.

use tussah::FnContext;

use crate::launch::make_global;

/// Runs both closures in the current pool, or else the global one, and returns both results. The
/// second can be stolen while the first runs or blocks.
///
/// # Panics
///
/// Both closures always run. If either panics, so does this: with the first's payload if both do.
///
/// ```
/// assert_eq!(rayon_core::join(|| 1, || 2), (1, 2));
/// ```
#[inline]
pub fn join<A, B, RA, RB>(oper_a: A, oper_b: B) -> (RA, RB)
where
    A: FnOnce() -> RA + Send,
    B: FnOnce() -> RB + Send,
    RA: Send,
    RB: Send,
{
    tussah::unstable::join(make_global, move |_| oper_a(), move |_| oper_b())
}

/// As [`join`], and tells each closure whether it has moved to another thread.
///
/// ```
/// let moved = rayon_core::join_context(|a| a.migrated(), |b| b.migrated());
/// assert_eq!(moved, (true, true));
/// ```
// Inlined into rayon's function that splits a loop, its job would be in the frame of each leaf too.
#[inline(never)]
pub fn join_context<A, B, RA, RB>(oper_a: A, oper_b: B) -> (RA, RB)
where
    A: FnOnce(FnContext) -> RA + Send,
    B: FnOnce(FnContext) -> RB + Send,
    RA: Send,
    RB: Send,
{
    tussah::unstable::join(make_global, oper_a, oper_b)
}
