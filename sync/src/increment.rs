//! The bounded increment of LLVM's OpenMP device runtime.

use crate::shim::atomic::AtomicUsize;
use crate::shim::atomic::Ordering::{AcqRel, Relaxed};

/// Adds one to `counter`, or stores zero if it has reached `bound`. Returns the old value.
///
/// So the values run through `0..=bound` and start again. Each call sees what the earlier callers
/// wrote before theirs: the one that gets `bound` may act on the work of the whole lap.
///
/// ```
/// let counter = std::sync::atomic::AtomicUsize::new(0);
/// let values = [(); 5].map(|()| tussah_sync::wrapping_increment(&counter, 2));
/// assert_eq!(values, [0, 1, 2, 0, 1]);
/// ```
#[inline]
pub fn wrapping_increment(counter: &AtomicUsize, bound: usize) -> usize {
    let next = |old| Some(if old >= bound { 0 } else { old + 1 });
    // Pairs with the calls before and after it.
    let (Ok(old) | Err(old)) = counter.fetch_update(AcqRel, Relaxed, next);
    old
}
