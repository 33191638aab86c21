//! Moving items out of a collection that keeps its allocation.

use std::ops::{Bound, Range, RangeBounds};

use crate::iter::ParallelIterator;

/// Gives `par_drain` to a collection that is emptied as a whole.
///
/// ```
/// # use tussah::prelude::*;
/// let mut set = std::collections::HashSet::from([1, 2]);
/// assert_eq!(set.par_drain().sum::<u8>(), 3);
/// assert!(set.is_empty());
/// ```
pub trait ParallelDrainFull {
    /// The iterator that `par_drain` returns.
    type Iter: ParallelIterator<Item = Self::Item>;
    /// What that iterator yields.
    type Item: Send;

    /// Removes all items, even if the iterator is not consumed. The trait has an example.
    fn par_drain(self) -> Self::Iter;
}

/// Gives `par_drain` to a collection from which a range can be removed.
///
/// ```
/// # use tussah::prelude::*;
/// let mut values = vec![1, 2, 3, 4];
/// assert_eq!(values.par_drain(1..3).sum::<u8>(), 5);
/// assert_eq!(values, [1, 4]);
/// ```
pub trait ParallelDrainRange<Idx = usize> {
    /// The iterator that `par_drain` returns.
    type Iter: ParallelIterator<Item = Self::Item>;
    /// What that iterator yields.
    type Item: Send;

    /// Removes the items in `range`, even if the iterator is not consumed. The trait has an
    /// example.
    ///
    /// # Panics
    ///
    /// If the range is not within the collection, or would cut a character of a string.
    #[track_caller]
    fn par_drain<R: RangeBounds<Idx>>(self, range: R) -> Self::Iter;
}

#[track_caller]
pub(super) fn within(range: impl RangeBounds<usize>, len: usize) -> Range<usize> {
    let bounds: (Bound<usize>, Bound<usize>) =
        (range.start_bound().cloned(), range.end_bound().cloned());
    // Indexing a slice that takes no memory gives std's checks and messages.
    let all = &[(); usize::MAX][..len];
    let (count, end) = (all[bounds].len(), all[(Bound::Unbounded, bounds.1)].len());
    end - count..end
}
