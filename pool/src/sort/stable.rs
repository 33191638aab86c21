//! The stable sort of one piece.
//!
//! It keeps the long runs that it finds, sorts each stretch between them, and merges the lot. A
//! stretch with a slope gets a merge sort, whose merges then have little to do. Any other gets a
//! quicksort, which is faster on random items, and far faster on few distinct ones.
//!
//! Each of these forks where both sides have at least `leaf` items.

use std::mem::MaybeUninit;

use super::order::Order;
use super::sample::{self, Slope};
use super::share::fork;
use super::{gap, network, partition, runs};
use crate::tuning::SORT_NETWORK;

type Scratch<T> = [MaybeUninit<T>];

pub(super) fn sort<T: Send>(items: &mut [T], order: &impl Order<T>) {
    match runs::take_run(items, order) {
        run if run == items.len() => {}
        _ if items.len() <= SORT_NETWORK => network::sort(items, order),
        run => sort_from(run, items, &mut Box::new_uninit_slice(items.len()), usize::MAX, order),
    }
}

/// The first `run` items ascend. Here and below, `scratch` has room for all the items.
pub(super) fn sort_from<T: Send>(
    mut run: usize,
    items: &mut [T],
    scratch: &mut Scratch<T>,
    leaf: usize,
    order: &impl Order<T>,
) {
    let len = items.len();
    // A run this long saves a third of a sort's comparisons, which may be slow.
    let long = (1 << ((len | 1).ilog2() / 3)).max(SORT_NETWORK * 2 / 3);
    let stride = len.isqrt().max(2 * SORT_NETWORK);
    // Sorted parts end at each of `ends`, the last of them at `done`. The run is at `at`.
    let (mut ends, mut done, mut at, mut has_skipped) = (Vec::new(), 0, 0, true);
    while done < len {
        if run < long && at < len {
            // A skip may land in the middle of a run, so the next one has its chance too.
            // Skips grow with the stretch, so a few strays hide little of the run after them.
            at = len.min(at + if has_skipped { run } else { (at - done).clamp(long, stride) });
            has_skipped = !has_skipped;
        } else {
            if done < at {
                sort_stretch(&mut items[done..at], scratch, leaf, order);
                ends.push(at);
            }
            at += run;
            ends.extend((run > 0).then_some(at));
            (done, has_skipped) = (at, true);
        }
        run = runs::take_run(&mut items[at..], order);
    }
    merge_parts(items, 0, &ends[..ends.len() - 1], scratch, leaf, order);
}

/// Calls `sort` on both `sides`, with the number of each.
#[inline]
fn on_both<T: Send>(
    (low, high): (&mut [T], &mut [T]),
    scratch: &mut Scratch<T>,
    leaf: usize,
    sort: impl Fn(usize, &mut [T], &mut Scratch<T>) + Sync,
) {
    if low.len().min(high.len()) >= leaf {
        let scratch = scratch.split_at_mut(low.len());
        fork(|| sort(0, low, scratch.0), || sort(1, high, scratch.1));
    } else {
        sort(0, low, scratch);
        sort(1, high, scratch);
    }
}

/// Merges the sorted parts of `items`, which meet at `seams`, counted from `start` before the first.
/// The seam nearest the middle goes last, so a long part takes part in few merges.
pub(super) fn merge_parts<T: Send>(
    items: &mut [T],
    start: usize,
    seams: &[usize],
    scratch: &mut Scratch<T>,
    leaf: usize,
    order: &impl Order<T>,
) {
    let middle = start + items.len() / 2;
    let Some(last) = (0..seams.len()).min_by_key(|&nth| seams[nth].abs_diff(middle)) else {
        return;
    };
    let (seam, parts) =
        (seams[last] - start, [(start, &seams[..last]), (seams[last], &seams[last + 1..])]);
    if seams.len() > 1 {
        on_both(items.split_at_mut(seam), scratch, leaf, |side, items, scratch| {
            merge_parts(items, parts[side].0, parts[side].1, scratch, leaf, order);
        });
    }
    gap::merge(items, seam, scratch, order);
}

fn sort_stretch<T: Send>(
    items: &mut [T],
    scratch: &mut Scratch<T>,
    leaf: usize,
    order: &impl Order<T>,
) {
    // Steps between equal items are no sign of a slope either way.
    let has_slope = items.len() > SORT_NETWORK
        && (sample::slope(items, |from, to| !order.is_less(from, to)) == Slope::Up
            || sample::slope(items, |from, to| order.is_less(to, from)) == Slope::Down);
    if has_slope {
        merge_sort(items, scratch, leaf, order);
    } else {
        quicksort(items, scratch, 2 * items.len().ilog2(), leaf, order);
    }
}

fn merge_sort<T: Send>(
    items: &mut [T],
    scratch: &mut Scratch<T>,
    leaf: usize,
    order: &impl Order<T>,
) {
    if runs::take_run(items, order) == items.len() {
        return;
    } else if items.len() <= SORT_NETWORK {
        return network::sort(items, order);
    }
    let middle = items.len() / 2;
    on_both(items.split_at_mut(middle), scratch, leaf, |_, items, scratch| {
        merge_sort(items, scratch, leaf, order);
    });
    gap::merge(items, middle, scratch, order);
}

/// After `depth` levels, bad pivots give way to the merge sort.
fn quicksort<T: Send>(
    mut items: &mut [T],
    scratch: &mut Scratch<T>,
    mut depth: u32,
    leaf: usize,
    order: &impl Order<T>,
) {
    while items.len() > SORT_NETWORK {
        if depth == 0 {
            return merge_sort(items, scratch, leaf, order);
        }
        depth -= 1;
        let pivot = sample::pivot(items, order);
        let (less, pivot) =
            gap::partition(items, pivot, false, scratch, |item, pivot| order.is_less(item, pivot));
        let low;
        (low, items) = items.split_at_mut(less);
        if partition::has_equals(less, items.len()) {
            let is_equal = |item: &T, pivot: &T| !order.is_less(pivot, item);
            let (equal, _) = gap::partition(items, pivot, true, scratch, is_equal);
            items = &mut items[equal..];
        }
        if low.len().min(items.len()) >= leaf {
            return on_both((low, items), scratch, leaf, move |_, items, scratch| {
                quicksort(items, scratch, depth, leaf, order);
            });
        }
        quicksort(low, scratch, depth, leaf, order);
    }
    network::sort(items, order);
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::sort::ByKey;

    #[test]
    fn a_quicksort_that_runs_out_of_levels_still_sorts() {
        let mut rng = fastrand::Rng::with_seed(0);
        for (len, depth) in (0..300).zip((0..3).cycle()) {
            let mut items = Vec::from_iter((0..len).map(|at| (rng.u8(..50), at)));
            let scratch = &mut Box::new_uninit_slice(len);
            quicksort(&mut items, scratch, depth, usize::MAX, &ByKey(|item: &(u8, usize)| item.0));
            assert!(items.is_sorted(), "{len} items");
        }
    }
}
