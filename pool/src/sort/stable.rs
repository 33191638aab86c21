//! The stable sort on one thread.
//!
//! It keeps the long runs that it finds, sorts each stretch between them, and merges the lot. A
//! stretch with a slope gets a merge sort, whose merges then have little to do. Any other gets a
//! quicksort, which is faster on random items, and far faster on few distinct ones.

use std::mem::MaybeUninit;

use super::order::Order;
use super::sample::{self, Slope};
use super::{gap, network, partition, runs};
use crate::tuning::SORT_NETWORK;

type Scratch<T> = [MaybeUninit<T>];

pub(super) fn sort<T>(items: &mut [T], order: &impl Order<T>) {
    let (len, mut run) = (items.len(), runs::take_run(items, order));
    if run == len {
        return;
    } else if len <= SORT_NETWORK {
        return network::sort(items, order);
    }
    let scratch = &mut Box::new_uninit_slice(len)[..];
    // A run this long saves half the levels of a sort.
    let long = len.isqrt().max(2 * SORT_NETWORK);
    // Sorted parts end at each of `ends`, the last of them at `done`. The run is at `at`.
    let (mut ends, mut done, mut at) = (Vec::new(), 0, 0);
    while done < len {
        if run < long && at < len {
            at = len.min(at + long);
        } else {
            if done < at {
                sort_stretch(&mut items[done..at], scratch, order);
                ends.push(at);
            }
            at += run;
            ends.extend((run > 0).then_some(at));
            done = at;
        }
        run = runs::take_run(&mut items[at..], order);
    }
    merge_parts(items, 0, &ends[..ends.len() - 1], scratch, order);
}

/// Merges the sorted parts of `items[start..]`, which meet at `seams`. The seam nearest the middle
/// goes last, so a long part takes part in few merges.
fn merge_parts<T>(
    items: &mut [T],
    start: usize,
    seams: &[usize],
    scratch: &mut Scratch<T>,
    order: &impl Order<T>,
) {
    let middle = start + (items.len() - start) / 2;
    let Some(last) = (0..seams.len()).min_by_key(|&nth| seams[nth].abs_diff(middle)) else {
        return;
    };
    let seam = seams[last];
    merge_parts(&mut items[..seam], start, &seams[..last], scratch, order);
    merge_parts(items, seam, &seams[last + 1..], scratch, order);
    gap::merge(&mut items[start..], seam - start, scratch, order);
}

fn sort_stretch<T>(items: &mut [T], scratch: &mut Scratch<T>, order: &impl Order<T>) {
    // Steps between equal items are no sign of a slope either way.
    let has_slope = items.len() > SORT_NETWORK
        && (sample::slope(items, |from, to| !order.is_less(from, to)) == Slope::Up
            || sample::slope(items, |from, to| order.is_less(to, from)) == Slope::Down);
    if has_slope {
        merge_sort(items, scratch, order);
    } else {
        quicksort(items, scratch, 2 * items.len().ilog2(), order);
    }
}

fn merge_sort<T>(items: &mut [T], scratch: &mut Scratch<T>, order: &impl Order<T>) {
    if runs::take_run(items, order) == items.len() {
        return;
    } else if items.len() <= SORT_NETWORK {
        return network::sort(items, order);
    }
    let middle = items.len() / 2;
    merge_sort(&mut items[..middle], scratch, order);
    merge_sort(&mut items[middle..], scratch, order);
    gap::merge(items, middle, scratch, order);
}

/// After `depth` levels, bad pivots give way to the merge sort.
fn quicksort<T>(
    mut items: &mut [T],
    scratch: &mut Scratch<T>,
    mut depth: u32,
    order: &impl Order<T>,
) {
    while items.len() > SORT_NETWORK {
        if depth == 0 {
            return merge_sort(items, scratch, order);
        }
        depth -= 1;
        let pivot = sample::pivot(items, order);
        let (less, pivot) =
            gap::partition(items, pivot, false, scratch, |item, pivot| order.is_less(item, pivot));
        let low;
        (low, items) = items.split_at_mut(less);
        quicksort(low, scratch, depth, order);
        if partition::has_equals(less, items.len()) {
            let is_equal = |item: &T, pivot: &T| !order.is_less(pivot, item);
            let (equal, _) = gap::partition(items, pivot, true, scratch, is_equal);
            items = &mut items[equal..];
        }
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
            quicksort(&mut items, scratch, depth, &ByKey(|item: &(u8, usize)| item.0));
            assert!(items.is_sorted(), "{len} items");
        }
    }
}
