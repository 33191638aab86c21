//! Runs: stretches of the input that are in order already, or in strictly reversed order.

use super::gap;
use super::order::Order;
use crate::tuning::SORT_SEAMS;

/// The length of the run at the front. Each of its items is less than the one before if `descends`,
/// and none is otherwise.
pub(super) fn run_len<T>(items: &[T], descends: bool, order: &impl Order<T>) -> usize {
    let falls = |pair: &[T]| order.is_less(&pair[1], &pair[0]);
    if descends { linked(items, falls) } else { linked(items, |pair| !falls(pair)) }
}

/// How many items at the front are linked by pairs that hold, with one branch back for each eight.
#[inline]
fn linked<T>(items: &[T], holds: impl Fn(&[T]) -> bool) -> usize {
    let mut rest = items;
    while let Some(block) = rest.first_chunk::<9>() {
        if let Some(at) = block.windows(2).position(|pair| !holds(pair)) {
            return items.len() - rest.len() + at + 1;
        }
        rest = &rest[8..];
    }
    let broken = rest.windows(2).position(|pair| !holds(pair));
    broken.map_or(items.len(), |at| items.len() - rest.len() + at + 1)
}

/// Makes the run at the front ascend, and returns its length.
pub(super) fn take_run<T>(items: &mut [T], order: &impl Order<T>) -> usize {
    let [first, second, ..] = &*items else { return items.len() };
    let descends = order.is_less(second, first);
    let len = 1 + run_len(&items[1..], descends, order);
    if descends {
        items[..len].reverse();
    }
    len
}

/// Sorts `items` if they are a few ascending runs that `close_seams` can merge. Returns whether it
/// did.
pub(super) fn mend<T>(items: &mut [T], order: &impl Order<T>) -> bool {
    let (mut ends, mut end) = ([0; SORT_SEAMS + 1], 0);
    for slot in &mut ends {
        end += run_len(&items[end..], false, order);
        *slot = end;
    }
    end == items.len() && close_seams(items, &ends, order)
}

/// Merges the ascending runs that have these `ends`, if a few rotations do that and move each item
/// only a few times. Returns whether it did.
pub(super) fn close_seams<T>(items: &mut [T], ends: &[usize], order: &impl Order<T>) -> bool {
    let (mut rotations, mut moves) =
        (2 * ends.len().max(SORT_SEAMS), items.len().saturating_mul(SORT_SEAMS / 2));
    for pair in ends.windows(2) {
        let (mut start, mut seam, end) = (0, pair[0], pair[1]);
        while start < seam && seam < end && order.is_less(&items[seam], &items[seam - 1]) {
            // The front of the right run goes before the first item of the left that is greater.
            start += items[start..seam - 1].partition_point(|it| !order.is_less(&items[seam], it));
            let count =
                1 + items[seam + 1..end].partition_point(|it| order.is_less(it, &items[start]));
            let moved = &mut items[start..seam + count];
            if rotations == 0 || moves < moved.len() {
                return false;
            }
            (rotations, moves) = (rotations - 1, moves - moved.len());
            moved.rotate_right(count);
            (start, seam) = (start + count, seam + count);
        }
    }
    true
}

/// An insertion sort that gives up once it has moved items by so many `places` each on average.
/// Returns whether it finished.
pub(super) fn insert<T>(items: &mut [T], places: usize, order: &impl Order<T>) -> bool {
    let mut moves = 0;
    for end in 1..items.len() {
        let (sorted, item) = (&items[..end], &items[end]);
        let distance = sorted.iter().rev().take_while(|it| order.is_less(item, it)).count();
        gap::move_back(&mut items[end - distance..=end]);
        moves += distance;
        if moves > places * end + 4 {
            return false;
        }
    }
    true
}
