//! The unstable sort on one thread: a quicksort that allocates nothing.
//!
//! A piece that seems to be nearly in order, or nearly reversed, is turned to ascend and is called
//! tidy. Its partitions keep it so, until the pieces have so few items out of place that a scan and
//! a rotation or two finish them.

use super::order::Order;
use super::sample::{self, Slope};
use super::{network, partition, runs};
use crate::tuning::{SORT_LEAF, SORT_NETWORK, SORT_SAMPLED, SORT_SEAMS};

pub(super) fn sort<T>(items: &mut [T], order: &impl Order<T>) {
    if runs::take_run(items, order) < items.len() {
        quicksort(items, false, 2 * items.len().ilog2(), order);
    }
}

/// After `depth` levels, bad pivots give way to a heapsort.
fn quicksort<T>(mut items: &mut [T], mut tidy: bool, mut depth: u32, order: &impl Order<T>) {
    loop {
        if tidy && items.len() <= 2 * SORT_NETWORK && runs::insert(items, order) {
            return;
        } else if items.len() <= SORT_NETWORK {
            return network::sort_unstable(items, order);
        } else if depth == 0 {
            return heapsort(items, order);
        } else if tidy || items.len() >= SORT_SAMPLED {
            match survey(items, order) {
                State::Sorted => return,
                state => tidy = state == State::Tidy,
            }
        }
        let (low, high) = partition::split(items, sample::pivot(items, order), tidy, order);
        depth -= 1;
        quicksort(low, tidy, depth, order);
        items = high;
    }
}

#[derive(PartialEq)]
pub(super) enum State {
    Sorted,
    Tidy,
    Mixed,
}

/// Makes the most of any order that `items` have, which are more than `SORT_NETWORK`.
pub(super) fn survey<T>(items: &mut [T], order: &impl Order<T>) -> State {
    match sample::slope(items, |from, to| order.is_less(to, from)) {
        Slope::Up => {}
        Slope::Down => items.reverse(),
        Slope::Neither => return State::Mixed,
    }
    // A rotation may move most of the piece, which is cheap only while that is in the cache.
    let seams = if (SORT_SAMPLED..=4 * SORT_LEAF).contains(&items.len()) { SORT_SEAMS } else { 2 };
    if runs::mend(items, seams, order) { State::Sorted } else { State::Tidy }
}

#[cold]
fn heapsort<T>(items: &mut [T], order: &impl Order<T>) {
    let sink = |heap: &mut [T], mut at: usize| {
        while at < heap.len() / 2 {
            let (left, right) = (2 * at + 1, 2 * at + 2);
            let right_wins = right < heap.len() && order.is_less(&heap[left], &heap[right]);
            let child = left + usize::from(right_wins);
            if !order.is_less(&heap[at], &heap[child]) {
                break;
            }
            heap.swap(at, child);
            at = child;
        }
    };
    (0..items.len() / 2).rev().for_each(|at| sink(items, at));
    for end in (1..items.len()).rev() {
        items.swap(0, end);
        sink(&mut items[..end], 0);
    }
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
            quicksort(&mut items, false, depth, &ByKey(|item: &(u8, usize)| *item));
            assert!(items.is_sorted(), "{len} items");
        }
    }
}
