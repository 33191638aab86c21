//! Parallel sorts on `join`.
//!
//! | Files | What they do |
//! |---|---|
//! | `merge`, `quick` | Share the stable and the unstable sort among threads |
//! | `stable`, `unstable` | Sort a piece on one thread |
//! | `runs`, `sample`, `partition` | Find and keep the order that the input has |
//! | `gap`, `network` | Move items other than by swaps and rotations. All `unsafe` is here. |
//!
//! Whatever a comparison answers, a sort on a given pool ends after O(n log n) of them with each
//! element in the slice once, and it panics only if a comparison does. std's sorts may panic if the
//! order is not total, so none is used. No element is ever shared between threads, since it need
//! not be `Sync`.

mod gap;
mod merge;
mod network;
mod order;
mod partition;
mod quick;
mod runs;
mod sample;
mod stable;
mod unstable;

use self::order::Order;
pub(crate) use self::order::{By, ByKey, Natural};
use crate::scheduler::with_slot;
use crate::task::join;
use crate::tuning::{RUN_LEAF, SORT_LEAF, SORT_PIECES};

pub(crate) fn stable<T: Send>(items: &mut [T], order: &impl Order<T>) {
    with_threads(items.len(), &mut |threads| match threads {
        _ if size_of::<T>() == 0 => {}
        1 => stable::sort(items, order),
        threads if settle_if_one_run(items, threads, order) => {}
        threads => merge::sort(items, threads, order),
    });
}

pub(crate) fn unstable<T: Send>(items: &mut [T], order: &impl Order<T>) {
    with_threads(items.len(), &mut |threads| match threads {
        _ if size_of::<T>() == 0 => {}
        1 => unstable::sort(items, order),
        threads if settle_if_one_run(items, threads, order) => {}
        threads => {
            // Pivots are not exact, and a piece that is a little too long is not worth another
            // level.
            let leaf = SORT_LEAF.max(items.len() / (threads * SORT_PIECES) / 4 * 5);
            quick::sort(items, leaf, 2 * (items.len() / leaf).ilog2() + 2, order);
        }
    });
}

/// Puts `items` in the order of `keys`, each of which has the index of its item.
pub(crate) fn by_keys<T, K: Ord + Send>(items: &mut [T], mut keys: Vec<(K, usize)>) {
    // The indices differ, so this is stable.
    unstable(&mut keys, &Natural);
    network::permute(items, &mut keys, |key| &mut key.1);
}

/// Calls `sort` with the threads that `len` items are worth, and inside the pool unless they are
/// few.
fn with_threads(len: usize, sort: &mut (dyn FnMut(usize) + Send)) {
    match len / SORT_LEAF {
        0 | 1 => sort(1),
        leaves => with_slot(|local| sort(leaves.min(local.registry().num_threads()))),
    }
}

/// Sorts `items`, which are more than a leaf, if they ascend or strictly descend. Returns whether
/// it did.
fn settle_if_one_run<T: Send>(items: &mut [T], threads: usize, order: &impl Order<T>) -> bool {
    let descends = order.is_less(&items[1], &items[0]);
    // Most other input shows itself at once, before any thread is called on.
    let is_one_run = is_run(&mut items[1..=SORT_LEAF], descends, 1, order)
        && is_run(&mut items[SORT_LEAF..], descends, threads, order);
    if is_one_run && descends {
        let half = items.len() / 2;
        let (front, back) = items.split_at_mut(items.len() - half);
        swap_mirrored(&mut front[..half], back, threads);
    }
    is_one_run
}

/// Swaps the first of `front` with the last of `back`, which is as long, and so on.
fn swap_mirrored<T: Send>(front: &mut [T], back: &mut [T], threads: usize) {
    if threads == 1 || front.len() < RUN_LEAF {
        return front.iter_mut().zip(back.iter_mut().rev()).for_each(|(a, b)| std::mem::swap(a, b));
    }
    let (outer_front, inner_front) = front.split_at_mut(front.len() / 2);
    let (inner_back, outer_back) = back.split_at_mut(inner_front.len());
    join(
        || swap_mirrored(outer_front, outer_back, threads / 2),
        || swap_mirrored(inner_front, inner_back, threads.div_ceil(2)),
    );
}

fn is_run<T: Send>(items: &mut [T], descends: bool, threads: usize, order: &impl Order<T>) -> bool {
    if threads == 1 || items.len() < RUN_LEAF {
        return runs::run_len(items, descends, order) == items.len();
    }
    let middle = items.len() / 2;
    if order.is_less(&items[middle], &items[middle - 1]) != descends {
        return false;
    }
    let (left, right) = items.split_at_mut(middle);
    let halves = join(
        || is_run(left, descends, threads / 2, order),
        || is_run(right, descends, threads.div_ceil(2), order),
    );
    halves == (true, true)
}
