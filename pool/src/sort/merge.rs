//! The stable sort: a piece for each thread, and merges that are split among threads in place.

use super::order::Order;
use super::{gap, stable};
use crate::task::join;
use crate::tuning::SORT_LEAF;

pub(super) fn sort<T: Send>(items: &mut [T], threads: usize, order: &impl Order<T>) {
    if threads == 1 {
        return stable::sort(items, order);
    }
    let (middle, shares) =
        (items.len() / threads * (threads / 2), [threads / 2, threads.div_ceil(2)]);
    let (left, right) = items.split_at_mut(middle);
    join(|| sort(left, shares[0], order), || sort(right, shares[1], order));
    merge(items, middle, threads, order);
}

/// Merges the sorted runs before and after `middle`.
///
/// If the last `k` of the left run belong on the right, then the first `k` of the right run belong
/// on the left. After they trade places, each side is two sorted runs again, and none of the left
/// is greater than any of the right.
fn merge<T: Send>(items: &mut [T], middle: usize, threads: usize, order: &impl Order<T>) {
    let (len, (left, right)) = (items.len(), items.split_at_mut(middle));
    let (mut low, mut high) = (0, left.len().min(right.len()));
    while low < high {
        let k = low + (high - low) / 2;
        // Of equal elements, those of the left run stay left.
        if order.is_less(&right[k], &left[middle - 1 - k]) { low = k + 1 } else { high = k }
    }
    if low == 0 {
        return;
    } else if threads == 1 {
        return gap::merge(items, middle, &mut Box::new_uninit_slice(middle), order);
    }
    swap(&mut left[middle - low..], &mut right[..low], threads);
    let share = (middle / len.div_ceil(threads)).clamp(1, threads - 1);
    join(|| merge(left, middle - low, share, order), || merge(right, low, threads - share, order));
}

fn swap<T: Send>(a: &mut [T], b: &mut [T], threads: usize) {
    if threads == 1 || a.len() < 2 * SORT_LEAF {
        return a.swap_with_slice(b);
    }
    let (a, b) = (a.split_at_mut(a.len() / 2), b.split_at_mut(b.len() / 2));
    join(|| swap(a.0, b.0, threads / 2), || swap(a.1, b.1, threads.div_ceil(2)));
}
