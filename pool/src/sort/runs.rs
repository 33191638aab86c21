//! Runs: stretches of the input that are in order already, or in strictly reversed order.

use super::gap;
use super::order::Order;
use crate::tuning::SORT_SEAMS;

/// The length of the run at the front. Each of its items is less than the one before if `descends`,
/// and none is otherwise.
fn run_len<T>(items: &[T], descends: bool, order: &impl Order<T>) -> usize {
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

/// The length of the run at the front, and whether it descends.
pub(super) fn first_run<T>(items: &[T], order: &impl Order<T>) -> (usize, bool) {
    let [first, second, ..] = items else { return (items.len(), false) };
    let descends = order.is_less(second, first);
    (1 + run_len(&items[1..], descends, order), descends)
}

/// Makes the run at the front ascend, and returns its length.
pub(super) fn take_run<T>(items: &mut [T], order: &impl Order<T>) -> usize {
    let (len, descends) = first_run(items, order);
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

/// Merges the ascending runs that have these `ends`, if a few rotations at each seam do that and
/// move each item only a few times. Returns whether it did.
#[inline(never)]
pub(super) fn close_seams<T>(items: &mut [T], ends: &[usize], order: &impl Order<T>) -> bool {
    let mut moves = items.len().saturating_mul(SORT_SEAMS / 2);
    // A seam's rotations are all found first, so runs that interleave cost no moves.
    let mut rotations = [const { (0..0, 0) }; SORT_SEAMS];
    for pair in ends.windows(2) {
        let (seam, end) = (pair[0], pair[1]);
        let (mut left, mut right, mut found) = (0, seam, 0);
        while left < seam && right < end && order.is_less(&items[right], &items[seam - 1]) {
            // The front of the right run goes before the first item of the left that is greater.
            left += items[left..seam - 1].partition_point(|it| !order.is_less(&items[right], it));
            let count =
                1 + items[right + 1..end].partition_point(|it| order.is_less(it, &items[left]));
            let moved = left + (right - seam)..right + count;
            if found == rotations.len() || moves < moved.len() {
                return false;
            }
            (moves, right) = (moves - moved.len(), right + count);
            rotations[found] = (moved, count);
            found += 1;
        }
        for (moved, count) in &rotations[..found] {
            items[moved.clone()].rotate_right(*count);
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

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::sort::Natural;

    #[test]
    fn a_few_runs_are_mended_and_two_that_interleave_are_left_as_they_are() {
        let mut items = Vec::from_iter((0..90).chain([20, 70, 71, 85, 5]));
        assert!(mend(&mut items, &Natural) && items.is_sorted());
        let mut items = Vec::from_iter((0..90).chain(0..90));
        assert!(!mend(&mut items, &Natural) && items.into_iter().eq((0..90).chain(0..90)));
    }
}
