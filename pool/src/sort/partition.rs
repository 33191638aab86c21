//! The partitions of the unstable sort. A piece is `tidy` if it seems to be nearly in order, and
//! then only the items that are on the wrong side move, so that both sides are tidy too.

use std::iter;

use super::gap::{self, is_wide};
use super::order::Order;

/// Partitions around the item at `pivot`, and returns the two sides that are left to sort.
#[inline]
pub(super) fn split<'a, T>(
    items: &'a mut [T],
    pivot: usize,
    tidy: bool,
    order: &impl Order<T>,
) -> (&'a mut [T], &'a mut [T]) {
    let less = around(items, pivot, tidy, order);
    let (low, rest) = items.split_at_mut(less);
    let (pivot, high) = rest.split_at_mut(1);
    if !has_equals(less, high.len()) {
        return (low, high);
    }
    let equal = up_to(high, &pivot[0], tidy, order);
    (low, &mut high[equal..])
}

/// Moves the items that are not greater than the one at `pivot` to the front, with that one last,
/// and returns their number.
pub(super) fn through<T>(
    items: &mut [T],
    pivot: usize,
    tidy: bool,
    order: &impl Order<T>,
) -> usize {
    items.swap(0, pivot);
    let (pivot, rest) = items.split_at_mut(1);
    let others = up_to(rest, &pivot[0], tidy, order);
    items.swap(0, others);
    others + 1
}

#[inline]
fn up_to<T>(items: &mut [T], pivot: &T, tidy: bool, order: &impl Order<T>) -> usize {
    partition(items, tidy, move |item| !order.is_less(pivot, item))
}

/// A median that few are below has many equals, which need no more sorting once set aside.
pub(super) fn has_equals(less: usize, others: usize) -> bool {
    less <= others / 16
}

/// Puts the item at `pivot` right after all that are less, and returns their number.
#[inline]
pub(super) fn around<T>(items: &mut [T], pivot: usize, tidy: bool, order: &impl Order<T>) -> usize {
    items.swap(0, pivot);
    let (pivot, rest) = items.split_at_mut(1);
    let pivot = &pivot[0];
    let less = partition(rest, tidy, move |item| order.is_less(item, pivot));
    items.swap(0, less);
    less
}

/// Moves the items that go `first` to the front, and returns their number.
#[inline]
fn partition<T>(items: &mut [T], tidy: bool, first: impl Fn(&T) -> bool) -> usize {
    // A sweep moves two items for each that it looks at, and a trade a half at random.
    if is_wide::<T>() || tidy { trade(items, tidy, first) } else { gap::sweep(items, first) }
}

/// The items among the 64 from `start` on that are on the wrong side, a bit for each.
struct Strays {
    start: usize,
    bits: u64,
}

/// Works inward from both ends. It skips what is in place, notes the answers for a block of up to
/// 64 without a branch, and swaps the strays of a block at the front with those of one at the back.
#[inline(never)]
fn trade<T>(items: &mut [T], tidy: bool, first: impl Fn(&T) -> bool) -> usize {
    // Each end is read in its own direction, which the processor's prefetching follows.
    let push = |bits: u64, item: &T| 2 * bits + u64::from(first(item));
    let (mut low, mut high) = (0, items.len());
    let (mut front, mut back) = (Strays { start: low, bits: 0 }, Strays { start: high, bits: 0 });
    while low < high {
        if front.bits == 0 {
            let start = low + items[low..high].iter().take_while(|it| first(it)).count();
            low = high.min(start + 64);
            let lasts = !items[start..low].iter().fold(0, push);
            let bits = lasts.reverse_bits().checked_shr(64 - (low - start) as u32).unwrap_or(0);
            front = Strays { start, bits };
        } else {
            let end = high - items[low..high].iter().rev().take_while(|it| !first(it)).count();
            high = low.max(end.saturating_sub(64));
            back = Strays { start: high, bits: items[high..end].iter().rfold(0, push) };
        }
        swap_strays(items, tidy, &mut front, &mut back);
    }
    // At most one block still has strays, and the boundary lies within it.
    let (start, bits) = match front.bits {
        0 => (high, back.bits),
        strays => (front.start, strays ^ ones(low - front.start)),
    };
    let count = bits.count_ones() as usize;
    front = Strays { start, bits: !bits & ones(count) };
    back = Strays { start, bits: bits & !ones(count) };
    swap_strays(items, tidy, &mut front, &mut back);
    start + count
}

/// If the piece is `tidy`, it swaps the outermost two first, so that a stretch of strays stays a run.
#[inline]
fn swap_strays<T>(items: &mut [T], tidy: bool, front: &mut Strays, back: &mut Strays) {
    let pairs = iter::from_fn(|| {
        (front.bits != 0 && back.bits != 0).then(|| {
            let (lowest, highest) = (front.bits.trailing_zeros(), back.bits.ilog2());
            front.bits &= front.bits - 1;
            back.bits ^= 1 << highest;
            [front.start + lowest as usize, back.start + highest as usize]
        })
    });
    if is_wide::<T>() && !tidy {
        gap::cycle(items, pairs);
    } else {
        pairs.for_each(|[low, high]| items.swap(low, high));
    }
}

/// A word whose lowest `count` bits are set, for a `count` of up to 64.
#[inline]
fn ones(count: usize) -> u64 {
    ((1_u128 << count) - 1) as u64
}
