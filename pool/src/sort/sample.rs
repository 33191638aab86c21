//! What a few evenly spread items say about a piece, which has more than nine. Nothing
//! moves, so any order that the piece has is kept.

use super::network;
use super::order::Order;
use crate::tuning::SORT_SAMPLED;

/// The index of an item near the median.
#[inline]
pub(super) fn pivot<T>(items: &[T], order: &impl Order<T>) -> usize {
    let len = items.len();
    if len >= SORT_SAMPLED {
        return median_of_many(items, order);
    }
    let [a, b, c] = [len / 4, len / 2, len - len / 4];
    let falls = |from: usize, to: usize| order.is_less(&items[to], &items[from]);
    let (ab, bc, ac) = (falls(a, b), falls(b, c), falls(a, c));
    let outer = if ab == ac { c } else { a };
    if ab == bc { b } else { outer }
}

fn median_of_many<T>(items: &[T], order: &impl Order<T>) -> usize {
    let count = if items.len() < 4 * SORT_SAMPLED { 7 } else { 15 };
    let stride = items.len() / count;
    // SAFETY: Each place is in one of the first `count` strides.
    unsafe { network::sorted_indices(items, count, |nth| place(nth, stride), order)[count / 2] }
}

/// Some place in the `nth` stride. Even steps could all meet one phase of a periodic input, and
/// again in each part of it, since a stable partition keeps the period.
#[inline]
pub(super) fn place(nth: usize, stride: usize) -> usize {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let seed = (stride as u64).wrapping_add((nth as u64) << 32).wrapping_mul(ODD);
    let fraction = (seed ^ seed >> 32).wrapping_mul(ODD);
    nth.wrapping_mul(stride).wrapping_add(((u128::from(fraction) * stride as u128) >> 64) as usize)
}

#[derive(PartialEq)]
pub(super) enum Slope {
    Up,
    Down,
    Neither,
}

/// Whether nearly all of eight steps through `items` go one way. A step goes down if it `falls`.
/// About one random piece in 360 seems to have a slope.
#[inline]
pub(super) fn slope<T>(items: &[T], falls: impl Fn(&T, &T) -> bool) -> Slope {
    let stride = items.len() / 9;
    let item = |nth: usize| &items[stride / 2 + nth * stride];
    match (0..8).filter(|&nth| falls(item(nth), item(nth + 1))).count() {
        0 | 1 => Slope::Up,
        7 | 8 => Slope::Down,
        _ => Slope::Neither,
    }
}
