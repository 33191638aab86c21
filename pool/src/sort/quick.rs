//! The unstable sort: the top levels of a quicksort, with a join at each.
//!
//! Elements need not be `Sync`, so two threads cannot partition around one pivot. While a piece has
//! threads to spare, each half of it gets its own, and the two are neighbours in a sample. That
//! leaves the few items between the pivots on both sides, and they are sorted once more at the end.

use super::order::Order;
use super::unstable::{self, State};
use super::{partition, sample};
use crate::task::join;
use crate::tuning::{SHARED_PARTITION, SORT_PIECES};

/// Sorts `items` in pieces of at most `leaf`. After `depth` levels, one thread takes the rest.
pub(super) fn sort<T: Send>(items: &mut [T], leaf: usize, depth: u32, order: &impl Order<T>) {
    if items.len() <= leaf || depth == 0 {
        return unstable::sort(items, order);
    }
    let tidy = match unstable::survey(items, order) {
        State::Sorted => return,
        state => state == State::Tidy,
    };
    // Sorting a sample would disturb a tidy piece.
    let median = if tidy { sample::pivot(items, order) } else { sort_sample(items, order) };
    // Equal neighbours are a sign of many equals, which one pivot sets aside.
    if !tidy
        && items.len() >= SHARED_PARTITION.max(leaf * (SORT_PIECES + 1))
        && items[median - 1..=median + 2].windows(2).all(|pair| order.is_less(&pair[0], &pair[1]))
    {
        let low = partition_in_halves(items, median, order);
        let (left, right) = items.split_at_mut(low);
        join(|| sort(left, leaf, depth - 1, order), || sort(right, leaf, depth - 1, order));
        return sort_overlap(items, low, order);
    }
    let (left, right) = partition::split(items, median, tidy, order);
    join(|| sort(left, leaf, depth - 1, order), || sort(right, leaf, depth - 1, order));
}

/// Sorts an evenly spread sample to the front, and returns where its median is.
fn sort_sample<T>(items: &mut [T], order: &impl Order<T>) -> usize {
    let samples = items.len().isqrt() / 2;
    let stride = items.len() / samples;
    (1..samples).for_each(|sample| items.swap(sample, sample * stride));
    unstable::sort(&mut items[..samples], order);
    samples / 2
}

/// Partitions one half around the item at `pivot` and the other around the next, then brings the
/// low items of both to the front. Returns their number.
fn partition_in_halves<T: Send>(items: &mut [T], pivot: usize, order: &impl Order<T>) -> usize {
    let middle = items.len() / 2;
    items.swap(0, pivot);
    items.swap(middle, pivot + 1);
    let around_first = |half: &mut [T]| partition::around(half, 0, false, order);
    let (front, back) = items.split_at_mut(middle);
    let (front_low, back_low) = join(|| around_first(front), || around_first(back));
    let misplaced = (middle - front_low).min(back_low);
    let (high, low) = (&mut front[front_low..], &mut back[back_low - misplaced..]);
    super::swap_mirrored(&mut high[..misplaced], &mut low[..misplaced], 2);
    front_low + back_low
}

/// Sorts `items`, which are in order before `seam` and from it on.
fn sort_overlap<T>(items: &mut [T], seam: usize, order: &impl Order<T>) {
    let (left, right) = items.split_at(seam);
    let (Some(last), Some(first)) = (left.last(), right.first()) else { return };
    let start = left.partition_point(|item| !order.is_less(first, item));
    let end = seam + right.partition_point(|item| order.is_less(item, last));
    unstable::sort(&mut items[start..end], order);
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::sort::Natural;

    #[test]
    fn halves_overlap_only_between_their_pivots() {
        let mut items = [9, 40, 50, 45, 1, 70, 2, 80, 90, 3, 44, 60, 46, 4, 5, 6];
        let low = partition_in_halves(&mut items, 1, &Natural);
        items[..low].sort_unstable();
        items[low..].sort_unstable();
        assert_eq!(items, [1, 2, 3, 4, 5, 6, 9, 44, 46, 40, 45, 50, 60, 70, 80, 90]);
        sort_overlap(&mut items, low, &Natural);
        assert!(items.is_sorted());
    }
}
