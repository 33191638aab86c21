//! Cutting a text or a slice at its separators, from any position.
//!
//! A piece belongs to the position where it starts: 0, or the end of a separator. There is one more
//! position than there are elements, for an empty piece after the last separator. The pieces of a
//! range of positions are found by looking within the range, and then on to the end of its last
//! piece. So no element is looked at more than a few times, however long the pieces are.

use std::ops::Range;

/// The stretch that holds the pieces that start at `positions`, if there are any, and the end of
/// the separator that follows it. `find` returns the first separator that ends after the start of
/// its range and no later than its end.
pub(super) fn stretch(
    len: usize,
    positions: Range<usize>,
    find: impl Fn(Range<usize>) -> Option<Range<usize>>,
) -> Option<(Range<usize>, usize)> {
    let last = positions.clone().next_back()?;
    let start = if positions.start == 0 { 0 } else { find(positions.start - 1..last)?.end };
    let separator = find(last..len).unwrap_or(len..len);
    Some((start..separator.start, separator.end))
}
