//! The unstable sort of one piece: a quicksort that allocates nothing.
//!
//! A piece that seems to be nearly in order, or nearly reversed, is turned to ascend and is called
//! tidy. Its partitions keep it so, until the pieces have so few items out of place that a scan and
//! a rotation or two finish them.

use super::order::Order;
use super::sample::{self, Slope};
use super::share::fork;
use super::{network, partition, runs};
use crate::tuning::{SORT_NARROW_ITEM, SORT_NETWORK, SORT_SAMPLED};

/// The most items that get an insertion sort if they are tidy, in place of a survey.
const SHORT: usize = 2 * SORT_NETWORK;

pub(super) fn sort<T: Send>(items: &mut [T], order: &impl Order<T>) {
    // In a longer list, reversing the first run could spoil the order that a survey finds.
    if items.len() > SHORT || runs::take_run(items, order) < items.len() {
        sort_forking(items, usize::MAX, order);
    }
}

/// It forks where each side has at least `leaf` items.
pub(super) fn sort_forking<T: Send>(items: &mut [T], leaf: usize, order: &impl Order<T>) {
    let (may_be_tidy, depth) = (items.len() > SHORT, 2 * (items.len() | 1).ilog2());
    quicksort(Piece { items, floor: None }, may_be_tidy, depth, leaf, order);
}

/// Items to sort, and an earlier pivot that none of them is less than.
struct Piece<'a, T> {
    items: &'a mut [T],
    floor: Option<&'a mut T>,
}

/// After `depth` levels, bad pivots give way to a heapsort.
fn quicksort<T: Send>(
    Piece { mut items, mut floor }: Piece<'_, T>,
    mut tidy: bool,
    mut depth: u32,
    leaf: usize,
    order: &impl Order<T>,
) {
    // A network is for items that move in a register. Others tend to be slow to compare too, and
    // then a branch lets the processor begin the next comparison.
    loop {
        if tidy && items.len() <= SHORT && runs::insert(items, 3, order) {
            return;
        } else if const { size_of::<T>() <= SORT_NARROW_ITEM } && items.len() <= SORT_NETWORK {
            return network::sort_unstable(items, order);
        } else if items.len() <= SORT_NETWORK * 2 / 3 {
            runs::insert(items, SORT_NETWORK, order);
            return;
        } else if depth == 0 {
            return heapsort(items, order);
        } else if tidy || items.len() >= SORT_SAMPLED {
            match survey(items, order) {
                State::Sorted => return,
                state => tidy = state == State::Tidy,
            }
        }
        depth -= 1;
        let pivot = sample::pivot(items, order);
        if floor.as_ref().is_some_and(|floor| !order.is_less(floor, &items[pivot])) {
            // The pivot is the least item, so its equals need no more sorting.
            let equal = partition::through(items, pivot, tidy, order);
            items = &mut items[equal..];
            continue;
        }
        let less = partition::around(items, pivot, tidy, order);
        let (low, [pivot, high @ ..]) = items.split_at_mut(less) else { unreachable!() };
        let low = Piece { items: low, floor };
        if less.min(high.len()) >= leaf {
            let high = Piece { items: high, floor: Some(pivot) };
            return in_parallel([low, high], tidy, depth, leaf, order);
        }
        quicksort(low, tidy, depth, leaf, order);
        (items, floor) = (high, Some(pivot));
    }
}

#[inline(never)]
fn in_parallel<T: Send>(
    [low, high]: [Piece<'_, T>; 2],
    tidy: bool,
    depth: u32,
    leaf: usize,
    order: &impl Order<T>,
) {
    fork(|| quicksort(low, tidy, depth, leaf, order), || quicksort(high, tidy, depth, leaf, order));
}

#[derive(PartialEq)]
enum State {
    Sorted,
    Tidy,
    Mixed,
}

/// Makes the most of any order that `items` have, which are more than a few.
fn survey<T>(items: &mut [T], order: &impl Order<T>) -> State {
    match sample::slope(items, |from, to| order.is_less(to, from)) {
        Slope::Up => {}
        Slope::Down => items.reverse(),
        Slope::Neither => return State::Mixed,
    }
    if runs::mend(items, order) { State::Sorted } else { State::Tidy }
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
            quicksort(
                Piece { items: &mut items, floor: None },
                false,
                depth,
                usize::MAX,
                &ByKey(|item: &(u8, usize)| *item),
            );
            assert!(items.is_sorted(), "{len} items");
        }
    }
}
