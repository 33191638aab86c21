//! The unstable sort: the top levels of a quicksort, with a join at each.

use super::order::Order;
use crate::task::join;

/// Sorts `items` in pieces of at most `leaf`. After `depth` levels, bad pivots are left to std.
pub(super) fn sort<T: Send>(items: &mut [T], leaf: usize, depth: u32, order: &impl Order<T>) {
    if items.len() <= leaf || depth == 0 {
        return order.sort_unstable(items);
    }
    bring_pivot_forward(items, order);
    let (pivot, rest) = items.split_at_mut(1);
    let less = partition(rest, |item| order.is_less(item, &pivot[0]));
    // A median that few are below has many equals, which need no more sorting.
    let has_equals = less < rest.len() / 4;
    let equal = if has_equals {
        partition(&mut rest[less..], |item| !order.is_less(&pivot[0], item))
    } else {
        0
    };
    items.swap(0, less);
    let (left, right) = items.split_at_mut(less);
    join(
        || sort(left, leaf, depth - 1, order),
        || sort(&mut right[1 + equal..], leaf, depth - 1, order),
    );
}

/// Moves the median of an evenly spread sample to the front.
fn bring_pivot_forward<T>(items: &mut [T], order: &impl Order<T>) {
    let samples = items.len().isqrt() / 2;
    let stride = items.len() / samples;
    (1..samples).for_each(|sample| items.swap(sample, sample * stride));
    order.sort_unstable(&mut items[..samples]);
    items.swap(0, samples / 2);
}

/// Moves the items that go `first` to the front, and returns their number. No branch depends on an
/// answer, since half of those would be mispredicted.
fn partition<T>(items: &mut [T], first: impl Fn(&T) -> bool) -> usize {
    let mut count = 0;
    for index in 0..items.len() {
        let goes_first = first(&items[index]);
        items.swap(count, index);
        count += usize::from(goes_first);
    }
    count
}
