//! Parallel sorts on `join`.
//!
//! | Files | What they do |
//! |---|---|
//! | `cached` | Sorts by keys that are computed once |
//! | `merge`, `quick` | Share the stable and the unstable sort among threads |
//! | `share` | Steps that both of those have |
//! | `stable`, `unstable` | Sort a piece on one thread, and fork where another could help |
//! | `runs`, `sample`, `partition` | Find and keep the order that the input has |
//! | `gap`, `network`, `regroup` | Move items other than by swaps and rotations |
//!
//! Whatever a comparison answers, a sort on a given pool ends after O(n log n) of them with each
//! element in the slice once, and it panics only if a comparison does. std's sorts may panic if the
//! order is not total, so none is used. No element is ever shared between threads, since it need
//! not be `Sync`.

mod cached;
mod gap;
mod merge;
mod network;
mod order;
mod partition;
mod quick;
mod regroup;
mod runs;
mod sample;
mod share;
mod stable;
mod unstable;

pub(crate) use self::cached::{Index, by_keys};
use self::order::Order;
pub(crate) use self::order::{By, ByKey, Natural};
use crate::scheduler::with_slot;
use crate::tuning::{SORT_FORKS, SORT_LEAF};

pub(crate) fn stable<T: Send>(items: &mut [T], order: &impl Order<T>) {
    with_threads(items.len(), &mut |threads| match threads {
        _ if size_of::<T>() == 0 => {}
        1 => stable::sort(items, order),
        threads => merge::sort(items, threads, leaf(items.len(), threads), order),
    });
}

pub(crate) fn unstable<T: Send>(items: &mut [T], order: &impl Order<T>) {
    with_threads(items.len(), &mut |threads| match threads {
        _ if size_of::<T>() == 0 => {}
        1 => unstable::sort(items, order),
        threads => {
            let (piece, depth) = (items.len() / threads, 2 * threads.ilog2() + 2);
            quick::sort(items, piece, leaf(items.len(), threads), depth, order);
        }
    });
}

/// Calls `sort` with the threads that `len` items are worth, and inside the pool unless they are
/// few.
fn with_threads(len: usize, sort: &mut (dyn FnMut(usize) + Send)) {
    match len / SORT_LEAF {
        0 | 1 => sort(1),
        leaves => with_slot(|local| sort(leaves.min(local.registry().num_threads()))),
    }
}

/// The fewest items on each side of a fork.
fn leaf(len: usize, threads: usize) -> usize {
    (len / threads / SORT_FORKS).max(SORT_LEAF / 4)
}
