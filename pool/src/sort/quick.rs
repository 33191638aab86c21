//! The unstable sort on several threads: the top levels of a quicksort, whose partitions are shared.
//!
//! Elements need not be `Sync`, so two threads cannot partition around one pivot. Each has a chunk
//! and a pivot of its own, and the pivots are neighbours in a sample. The low items of all chunks
//! then go to the front. That leaves the few items between the first pivot and the last on both
//! sides. Once each side is sorted, those lie next to each other, and are merged.

use std::ops::Range;

use super::order::Order;
use super::sample::{self, Slope};
use super::share::{self, each, fork, take_front};
use super::{gap, partition, unstable};
use crate::scheduler::MAX_THREADS;
use crate::tuning::{CACHE_BYTES, SHARED_PARTITION, SORT_LEAF, SORT_NETWORK};

// A chunk must be longer than all the pivots.
const _: () = assert!(SHARED_PARTITION > MAX_THREADS + 1);

/// Sorts `items` with a thread for each `piece` of them, and forks down to `leaf`. After `depth`
/// levels, no partition is shared.
pub(super) fn sort<T: Send>(
    items: &mut [T],
    piece: usize,
    leaf: usize,
    depth: u32,
    order: &impl Order<T>,
) {
    let threads = ((items.len() + piece / 2) / piece).min(items.len() / SHARED_PARTITION);
    if threads < 2 || depth == 0 {
        return unstable::sort_forking(items, leaf, order);
    }
    let slope = sample::slope(items, |from, to| order.is_less(to, from));
    if slope == Slope::Down {
        share::reverse(items, threads);
    }
    let tidy = slope != Slope::Neither;
    if tidy && share::mend(items, threads, order) {
        return;
    }
    let pivots = choose_pivots(items, threads, tidy, depth % 2 == 0, order);
    let low = partition_in_chunks(items, pivots, tidy, order);
    let (left, right) = items.split_at_mut(low);
    fork(
        || sort(left, piece, leaf, depth - 1, order),
        || sort(right, piece, leaf, depth - 1, order),
    );
    merge_overlap(items, low, threads, order);
}

struct Pivots {
    /// Where they are, in order.
    places: Range<usize>,
    /// How many of them, from the first, have their equals go low.
    inclusive: usize,
}

/// Chooses `count` pivots near the median, such that all send equal items the same way. If the
/// sample has nothing else, that is low if `equals_go_low`.
fn choose_pivots<T: Send>(
    items: &mut [T],
    count: usize,
    tidy: bool,
    equals_go_low: bool,
    order: &impl Order<T>,
) -> Pivots {
    // The sample and the overlap then cost about the same.
    let len = (items.len().isqrt() * count.isqrt() / 2).max(4 * count);
    // In a tidy piece, neighbours in place are neighbours in value, and moving others does harm.
    let start = if tidy { sample::pivot(items, order).saturating_sub(len / 2) } else { 0 };
    let start = start.min(items.len() - len);
    if !tidy {
        let stride = items.len() / len;
        (0..len).for_each(|nth| items.swap(nth, sample::place(nth, stride)));
    }
    let (sample, first) = (&mut items[start..start + len], (len - count) / 2);
    select(sample, first..first + count, tidy, 2 * len.ilog2(), order);

    let (lower, rest) = sample.split_at(first);
    let (pivots, higher) = rest.split_at(count);
    let last = &pivots[count - 1];
    let mut inclusive = pivots.partition_point(|pivot| order.is_less(pivot, last));
    if inclusive == 0 {
        let less = lower.iter().filter(|item| order.is_less(item, last)).count();
        let greater = higher.iter().filter(|item| order.is_less(last, item)).count();
        if greater > less || greater == less && equals_go_low {
            inclusive = count;
        }
    }
    Pivots { places: start + first..start + first + count, inclusive }
}

/// Puts the items in `wanted` that a sort would. After `depth` levels, it sorts.
fn select<T: Send>(
    items: &mut [T],
    wanted: Range<usize>,
    tidy: bool,
    depth: u32,
    order: &impl Order<T>,
) {
    let len = items.len();
    if wanted.is_empty() {
        return;
    } else if len <= wanted.len() + SORT_NETWORK || depth == 0 {
        return unstable::sort(items, order);
    }
    let (low, high) = partition::split(items, sample::pivot(items, order), tidy, order);
    let (low_end, high_start) = (low.len(), len - high.len());
    select(low, wanted.start..wanted.end.min(low_end), tidy, depth - 1, order);
    let in_high = wanted.start.saturating_sub(high_start)..wanted.end.saturating_sub(high_start);
    select(high, in_high, tidy, depth - 1, order);
}

/// Partitions a chunk around each pivot, brings the low items of all to the front, and returns
/// their number.
fn partition_in_chunks<T: Send>(
    items: &mut [T],
    Pivots { places, inclusive }: Pivots,
    tidy: bool,
    order: &impl Order<T>,
) -> usize {
    struct Chunk<'a, T> {
        items: &'a mut [T],
        pivot: usize,
        is_inclusive: bool,
        low: usize,
    }

    let (len, count) = (items.len(), places.len());
    let bound = |nth: usize| (len as u64 * nth as u64 / count as u64) as usize;
    // A chunk's pivot goes to its front, unless the pivots are there. They are fewer than it has.
    let home = |nth: usize| if places.contains(&bound(nth)) { places.end } else { bound(nth) };
    places.clone().enumerate().for_each(|(nth, pivot)| items.swap(pivot, home(nth)));
    let mut rest = &mut *items;
    let mut chunks = Vec::from_iter((0..count).map(|nth| Chunk {
        items: take_front(&mut rest, bound(nth + 1) - bound(nth)),
        pivot: home(nth) - bound(nth),
        is_inclusive: nth < inclusive,
        low: 0,
    }));
    each(&mut chunks, &|Chunk { items, pivot, is_inclusive, low }| {
        let around = if *is_inclusive { partition::through } else { partition::around };
        *low = around(items, *pivot, tidy, order);
    });

    let total: usize = chunks.iter().map(|chunk| chunk.low).sum();
    let (mut highs_in_front, mut lows_behind) = (Vec::new(), Vec::new());
    for (nth, Chunk { items, low, .. }) in chunks.into_iter().enumerate() {
        let in_front = total.saturating_sub(bound(nth)).min(items.len());
        let strays = if low < in_front { &mut highs_in_front } else { &mut lows_behind };
        strays.push(&mut items[low.min(in_front)..low.max(in_front)]);
    }
    share::swap(highs_in_front, lows_behind, count);
    total
}

/// Sorts `items`, which are in order before `seam` and from it on.
///
/// If the last `k` of the left run belong on the right, then the first `k` of the right run belong
/// on the left. After they trade places, each side is two runs again, for half of the threads.
fn merge_overlap<T: Send>(items: &mut [T], seam: usize, threads: usize, order: &impl Order<T>) {
    let (left, right) = items.split_at(seam);
    let (Some(last), Some(first)) = (left.last(), right.first()) else { return };
    let start = left.partition_point(|item| !order.is_less(first, item));
    let end = seam + right.partition_point(|item| order.is_less(item, last));
    let (items, seam) = (&mut items[start..end], seam - start);
    if threads == 1 || items.len() <= SORT_LEAF {
        if size_of_val(&items[..seam]) > CACHE_BYTES {
            return unstable::sort(items, order);
        }
        return gap::merge(items, seam, &mut Box::new_uninit_slice(seam), order);
    }
    let (left, right) = items.split_at_mut(seam);
    let k = seam - share::from_left(left, right, seam, order);
    share::swap(vec![&mut left[seam - k..]], vec![&mut right[..k]], threads);
    fork(
        || merge_overlap(left, seam - k, threads / 2, order),
        || merge_overlap(right, k, threads.div_ceil(2), order),
    );
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::sort::Natural;

    #[test]
    fn the_sides_overlap_only_between_the_pivots() {
        let mut items = [9, 40, 50, 45, 1, 70, 2, 80, 90, 3, 44, 60, 46, 4, 5, 6];
        let pivots = Pivots { places: 1..3, inclusive: 1 };
        let low = partition_in_chunks(&mut items, pivots, false, &Natural);
        items[..low].sort_unstable();
        items[low..].sort_unstable();
        assert_eq!(items, [1, 2, 3, 4, 5, 6, 9, 40, 44, 46, 45, 50, 60, 70, 80, 90]);
        merge_overlap(&mut items, low, 1, &Natural);
        assert!(items.is_sorted());
    }

    #[test]
    fn an_overlap_of_any_size_is_merged() {
        for (len, threads) in [(3000, 3), (200_000, 1), (200_000, 8)] {
            let mut items = Vec::from_iter((0..len).step_by(3).chain((0..len).map(|n| n / 2_u64)));
            merge_overlap(&mut items, len.div_ceil(3) as usize, threads, &Natural);
            assert!(items.is_sorted());
        }
    }
}
