//! Cutting a text or a slice at its separators, from any position.
//!
//! A piece belongs to the position where it starts: 0, or the end of a separator. There is one more
//! position than there are elements, for an empty piece after the last separator. The pieces of a
//! range of positions are found by looking within the range, and then on to the end of its last
//! piece. That one is not read again, so a long piece takes its thread no longer than a plain loop.

use std::ops::Range;

/// The pieces that start at some positions.
pub(super) struct Stretch {
    /// All but the last, each with the separator that ends it. The last starts where this ends.
    pub(super) earlier: Range<usize>,
    /// The one after the last piece. It is empty at the end of the text.
    pub(super) separator: Range<usize>,
}

#[derive(Clone, Copy)]
pub(super) enum Which {
    First,
    Last,
}

/// The pieces that start at `positions`, if there are any. `find` returns the first or the last of
/// the separators that end after the start of its range and no later than its end.
pub(super) fn stretch(
    len: usize,
    positions: Range<usize>,
    find: impl Fn(Which, Range<usize>) -> Option<Range<usize>>,
) -> Option<Stretch> {
    let (first, last) = (positions.start, positions.last()?);
    let start = if first == 0 { 0 } else { find(Which::First, first - 1..last)?.end };
    let earlier = start..find(Which::Last, start..last).map_or(start, |separator| separator.end);
    Some(Stretch { earlier, separator: find(Which::First, last..len).unwrap_or(len..len) })
}
