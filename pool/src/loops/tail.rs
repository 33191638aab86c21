//! Shortening claims toward a loop's end.
//!
//! rayon's thieves take the last part of a range, and split it again each time. So heavy items at the
//! end get all of its threads, however few they are and however cheap the others.

use crate::tuning::{LAST_CHUNK_NANOS, TAIL_SHARES};

/// Both are powers of two, given by their exponents.
#[derive(Clone, Copy)]
pub(super) struct Tail {
    /// No claim is more than one of so many parts of all that follows its start.
    shares: u8,
    /// Claims are multiples of this.
    least: u8,
}

impl Tail {
    /// It shortens nothing.
    pub(super) const NONE: Self = Self { shares: 0, least: 0 };

    /// For `len` items that `threads` may share, and that are expected to take `estimate` nanoseconds.
    #[inline]
    pub(super) fn new(len: usize, threads: usize, estimate: Option<u64>) -> Self {
        // Logarithms spare a tiny loop the division.
        let chunks = estimate.map_or(u64::MAX, |nanos| nanos / LAST_CHUNK_NANOS);
        let least = (len | 1).ilog2().saturating_sub((chunks | 1).ilog2());
        let shares = threads.saturating_add(threads / 2).min(TAIL_SHARES);
        Self { shares: shares.ilog2() as u8, least: least as u8 }
    }

    /// The longest claim that starts `left` items before the end.
    #[inline]
    pub(super) fn longest(self, left: usize) -> usize {
        (left >> self.shares >> self.least).max(1) << self.least
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claims(tail: Tail, mut left: usize) -> Vec<usize> {
        let claim = || (left > 0).then(|| tail.longest(left).min(left)).inspect(|len| left -= len);
        std::iter::from_fn(claim).collect()
    }

    #[test]
    fn claims_halve_on_two_threads_until_they_take_next_to_no_time() {
        assert_eq!(claims(Tail::new(64, 2, None), 64), [32, 16, 8, 4, 2, 1, 1]);
        assert_eq!(claims(Tail::new(64, 2, Some(32)), 64), [32, 16, 8, 8]);
        assert_eq!(claims(Tail::NONE, 64), [64]);
    }

    #[test]
    fn a_wide_pool_has_a_last_item_for_each_share() {
        let claims = claims(Tail::new(usize::MAX, 64, None), usize::MAX);
        assert!(claims.ends_with(&[1; TAIL_SHARES]) && claims.len() < 64 * TAIL_SHARES);
    }
}
