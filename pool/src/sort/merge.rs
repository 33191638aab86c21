//! The stable sort on several threads: a merge sort with one merge, of many runs at once.
//!
//! 1. Each thread sorts a *piece*. Those sorts fork, so a thread that is done helps the others.
//! 2. Binary searches cut the sorted pieces into a *bucket* for each thread, such that no item of a
//!    bucket comes after any of the next. That takes few comparisons, and no pivot is shared.
//! 3. The segments of each bucket are moved together.
//! 4. Each thread merges the segments of one bucket.
//!
//! So however many threads there are, the items cross memory in the same few passes.

use std::cmp::Ordering::{Equal, Greater, Less};
use std::mem::MaybeUninit;

use super::order::Order;
use super::regroup::{Bucket, regroup};
use super::share::{self, each, fork};
use super::{runs, stable};

/// Its forks have at least `leaf` items on each side.
pub(super) fn sort<T: Send>(items: &mut [T], threads: usize, leaf: usize, order: &impl Order<T>) {
    // There is a segment for each piece in each bucket, and those should not be tiny.
    let piece = items.len().div_ceil(threads.min(items.len().isqrt() / 4));
    let scratch = &mut Box::new_uninit_slice(items.len())[..];
    if sort_pieces(items, scratch, piece, leaf, order) {
        return;
    }
    let depth = 2 * threads.ilog2() + 2;
    // SAFETY: the chunks have each item, and `cut` only splits segments and drops empty ones.
    let mut buckets = unsafe {
        regroup(items, scratch, |items| cut(items.chunks_mut(piece).collect(), piece, depth, order))
    };
    each(&mut buckets, &|bucket| {
        let seams = &bucket.ends[..bucket.ends.len().saturating_sub(1)];
        stable::merge_parts(bucket.items, 0, seams, bucket.scratch, leaf, order);
    });
}

/// Sorts each `piece` of `items`, and returns whether that has sorted them all. A piece that
/// descends is reversed last, since all may be one run.
fn sort_pieces<T: Send>(
    items: &mut [T],
    scratch: &mut [MaybeUninit<T>],
    piece: usize,
    leaf: usize,
    order: &impl Order<T>,
) -> bool {
    let pieces = items.chunks_mut(piece).zip(scratch.chunks_mut(piece));
    let mut pieces = Vec::from_iter(pieces.map(|(items, scratch)| (items, scratch, false)));
    each(&mut pieces, &|(items, scratch, all_descend)| match runs::first_run(items, order) {
        (run, descends) if run == items.len() => *all_descend = descends,
        (run, descends) => {
            if descends {
                items[..run].reverse();
            }
            stable::sort_from(run, items, scratch, leaf, order);
        }
    });
    let threads = pieces.len();
    let falls = |left: &[T], right: &[T]| order.is_less(&right[0], &left[piece - 1]);
    pieces.retain(|&(_, _, descends)| descends);
    if pieces.len() == threads && pieces.windows(2).all(|pair| falls(pair[0].0, pair[1].0)) {
        share::reverse(items, threads);
        return true;
    }
    each(&mut pieces, &|(items, ..)| items.reverse());
    items.chunks(piece).is_sorted_by(|left, right| !falls(left, right))
}

/// Cuts sorted `runs` into buckets of about `size`. After `depth` levels, it leaves them larger.
fn cut<'a, T: Send>(
    runs: Bucket<'a, T>,
    size: usize,
    depth: u32,
    order: &impl Order<T>,
) -> Vec<Bucket<'a, T>> {
    let len: usize = runs.iter().map(|run| run.len()).sum();
    let buckets = (len + size / 2) / size;
    if buckets < 2 || depth == 0 {
        return vec![runs];
    }
    let low_share =
        |len: usize| (len as u64 * (buckets / 2) as u64).div_ceil(buckets as u64) as usize;
    let places = places_to_cut(&runs, &low_share, size / 32, order);
    let (mut low, mut high): (Vec<_>, Vec<_>) =
        runs.into_iter().zip(places).map(|(run, at)| run.split_at_mut(at)).unzip();
    low.retain(|run| !run.is_empty());
    high.retain(|run| !run.is_empty());
    let mut both = (Vec::new(), Vec::new());
    fork(
        || both.0 = cut(low, size, depth - 1, order),
        || both.1 = cut(high, size, depth - 1, order),
    );
    both.0.append(&mut both.1);
    both.0
}

/// For each run, how many of its items come before some pivot. It tries for `low_share` of all
/// items, give or take `slack`. Of equal items, that of the earlier run comes first.
fn places_to_cut<T>(
    runs: &[&mut [T]],
    low_share: &dyn Fn(usize) -> usize,
    slack: usize,
    order: &impl Order<T>,
) -> Vec<usize> {
    let wanted = low_share(runs.iter().map(|run| run.len()).sum());
    if let [left, right] = runs {
        // An exact cut is cheap here, and leaves the outer segments in their places.
        let from_left = share::from_left(left, right, wanted, order);
        return vec![from_left, wanted - from_left];
    }
    let guess = |run: usize| low_share(runs[run].len()).min(runs[run].len() - 1);
    let candidate = |run: usize| &runs[run][guess(run)];
    let mut ranked = Vec::with_capacity(runs.len());
    for run in 0..runs.len() {
        let place =
            ranked.partition_point(|&other| !order.is_less(candidate(run), candidate(other)));
        ranked.insert(place, run);
    }
    let (mut rank, mut within) = (0, wanted);
    while within >= runs[ranked[rank]].len() {
        (rank, within) = (rank + 1, within - runs[ranked[rank]].len());
    }
    let (own, mut ranks) = (ranked[rank], vec![0; runs.len()]);
    ranked.iter().enumerate().for_each(|(rank, &run)| ranks[run] = rank);
    let around = |at: usize| {
        let pivot = &runs[own][at];
        let place = |(run, items): (usize, &&mut [T])| {
            let is_low = |item: &T| {
                if run < own { !order.is_less(pivot, item) } else { order.is_less(item, pivot) }
            };
            // Where runs hardly overlap, most are wholly on their candidate's side.
            match ranks[run].cmp(&rank) {
                Equal => at,
                Less if is_low(&items[items.len() - 1]) => items.len(),
                Greater if !is_low(&items[0]) => 0,
                _ => items.partition_point(is_low),
            }
        };
        let places = Vec::from_iter(runs.iter().enumerate().map(place));
        (places.iter().sum::<usize>().abs_diff(wanted), places)
    };
    // The first pivot is right if the runs are alike, and the second if they hardly overlap.
    match around(guess(own)) {
        (error, places) if error <= slack => places,
        first => first.min(around(within)).1,
    }
}
