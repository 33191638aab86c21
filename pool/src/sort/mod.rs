//! Parallel sorts on `join`, with std's sorts for the pieces.
//!
//! Elements move only by swaps and by std's code. So whatever a comparison does, the slice keeps each
//! element once, and there is no `unsafe` here. No element is ever shared between threads, since it
//! need not be `Sync`.

mod merge;
mod quick;

use std::cmp::Ordering;

use crate::scheduler::with_registry;
use crate::tuning::{SORT_LEAF, SORT_PIECES};

pub(crate) fn stable<T: Send>(items: &mut [T], compare: &(impl Fn(&T, &T) -> Ordering + Sync)) {
    match threads_for(items) {
        1 => items.sort_by(compare),
        _ if settle_if_one_run(items, compare) => {}
        threads => merge::sort(items, threads, compare),
    }
}

pub(crate) fn unstable<T: Send>(items: &mut [T], compare: &(impl Fn(&T, &T) -> Ordering + Sync)) {
    match threads_for(items) {
        1 => items.sort_unstable_by(compare),
        _ if settle_if_one_run(items, compare) => {}
        threads => {
            let leaf = SORT_LEAF.max(items.len() / (threads * SORT_PIECES));
            quick::sort(items, leaf, 2 * (items.len() / leaf).ilog2() + 2, compare);
        }
    }
}

/// Puts `items` in the order of `keys`, each of which has the index of its item.
pub(crate) fn by_keys<T, K: Ord + Send>(items: &mut [T], mut keys: Vec<(K, usize)>) {
    // The indices differ, so this is stable.
    unstable(&mut keys, &Ord::cmp);
    // Follow each cycle of the permutation, and mark its places as their own sources.
    for start in 0..items.len() {
        let mut place = start;
        loop {
            let source = std::mem::replace(&mut keys[place].1, place);
            if source == start {
                break;
            }
            items.swap(place, source);
            place = source;
        }
    }
}

fn threads_for<T>(items: &[T]) -> usize {
    match items.len() / SORT_LEAF {
        _ if size_of::<T>() == 0 => 1,
        0 | 1 => 1,
        leaves => leaves.min(with_registry(|registry| registry.num_threads())),
    }
}

/// Sorts `items`, which are two or more, if they ascend or strictly descend. Returns whether it did.
fn settle_if_one_run<T>(items: &mut [T], compare: &impl Fn(&T, &T) -> Ordering) -> bool {
    let descends = |pair: &[T]| compare(&pair[1], &pair[0]).is_lt();
    if !descends(items) {
        return !items.windows(2).any(descends);
    }
    let is_one_run = items.windows(2).all(descends);
    if is_one_run {
        items.reverse();
    }
    is_one_run
}
