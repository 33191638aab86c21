//! Iterating over the pieces into which a function splits a value.

use std::fmt;

use crate::iter::ParallelIterator;
use crate::iter::plumbing::{Folder, UnindexedConsumer, UnindexedProducer, bridge_unindexed};

/// Iterates over pieces of `data`. `splitter` returns two halves of a piece, or the piece and
/// `None`. It is called as often as the threads need, which may be never.
///
/// ```
/// use std::ops::Range;
/// # use tussah::prelude::*;
///
/// let halve = |rows: Range<u32>| match rows.start + rows.len() as u32 / 2 {
///     middle if middle > rows.start => (rows.start..middle, Some(middle..rows.end)),
///     _ => (rows, None),
/// };
/// assert_eq!(tussah::iter::split(0..100, halve).map(|rows| rows.len()).sum::<usize>(), 100);
/// ```
pub fn split<D, S>(data: D, splitter: S) -> Split<D, S>
where
    D: Send,
    S: Fn(D) -> (D, Option<D>) + Sync,
{
    Split { data, splitter }
}

/// The iterator of [`split`].
///
/// ```
/// let whole: tussah::iter::Split<_, _> = tussah::iter::split("silk", |text| (text, None));
/// ```
#[derive(Clone)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct Split<D, S> {
    data: D,
    splitter: S,
}

impl<D: fmt::Debug, S> fmt::Debug for Split<D, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Split").field("data", &self.data).finish_non_exhaustive()
    }
}

impl<D: Send, S: Fn(D) -> (D, Option<D>) + Sync + Send> ParallelIterator for Split<D, S> {
    type Item = D;

    fn drive_unindexed<C: UnindexedConsumer<D>>(self, consumer: C) -> C::Result {
        bridge_unindexed(Piece(self.data, &self.splitter), consumer)
    }
}

struct Piece<'a, D, S>(D, &'a S);

impl<D: Send, S: Fn(D) -> (D, Option<D>) + Sync> UnindexedProducer for Piece<'_, D, S> {
    type Item = D;

    fn split(self) -> (Self, Option<Self>) {
        let (splitter, (left, right)) = (self.1, self.1(self.0));
        (Self(left, splitter), right.map(|right| Self(right, splitter)))
    }

    fn fold_with<F: Folder<D>>(self, folder: F) -> F {
        folder.consume(self.0)
    }
}
