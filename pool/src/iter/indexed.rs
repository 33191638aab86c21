//! The methods of parallel iterators that know each item's position.

use super::plumbing::Source;
use super::{Enumerate, IntoParallelIterator, ParallelIterator, Tuned, Zip};
use crate::loops::Options;

/// A [`ParallelIterator`] with a known length, whose items can be taken by position.
///
/// This trait is sealed.
///
/// ```
/// use tussah::prelude::*;
///
/// fn weighted(values: impl IndexedParallelIterator<Item = usize>) -> usize {
///     values.enumerate().map(|(index, value)| index * value).sum()
/// }
///
/// assert_eq!(weighted((10..13).into_par_iter()), 11 + 2 * 12);
/// ```
#[expect(clippy::len_without_is_empty, reason = "rayon's trait has no `is_empty`")]
pub trait IndexedParallelIterator: ParallelIterator {
    /// The number of items.
    ///
    /// # Panics
    ///
    /// For an integer range with more than `usize::MAX` items.
    ///
    /// ```
    /// use tussah::prelude::*;
    ///
    /// assert_eq!([0; 10].par_chunks(4).len(), 3);
    /// ```
    fn len(&self) -> usize;

    /// Pairs items with those of `zip_op`, up to the end of the shorter.
    ///
    /// ```
    /// use tussah::prelude::*;
    ///
    /// let mut ys = [1, 1, 1];
    /// ys.par_iter_mut().zip(10..100).for_each(|(y, x)| *y += x);
    /// assert_eq!(ys, [11, 12, 13]);
    /// ```
    fn zip<Z>(self, zip_op: Z) -> Zip<Self, Z::Iter>
    where
        Z: IntoParallelIterator<Iter: IndexedParallelIterator>,
    {
        Zip::new(self, zip_op.into_par_iter())
    }

    /// Pairs each item with its index.
    ///
    /// ```
    /// use tussah::prelude::*;
    ///
    /// let pairs: Vec<_> = vec!['a', 'b'].into_par_iter().enumerate().collect();
    /// assert_eq!(pairs, [(0, 'a'), (1, 'b')]);
    /// ```
    fn enumerate(self) -> Enumerate<Self> {
        Enumerate::new(self)
    }

    /// Has threads claim at least `min` items at a time. A loop of fewer than twice that stays on
    /// one thread. If [`with_max_len`](Self::with_max_len) leaves no other way, the last chunk is
    /// shorter.
    ///
    /// ```
    /// use tussah::prelude::*;
    ///
    /// let runs: Vec<usize> =
    ///     (0..1000).into_par_iter().with_min_len(400).fold(|| 0, |len, _| len + 1).collect();
    /// assert!(runs.iter().all(|&len| len >= 400));
    /// ```
    fn with_min_len(self, min: usize) -> Tuned<Self> {
        Tuned::new(self, Options { min_len: min.max(1), ..Options::DEFAULT })
    }

    /// Has threads run at most `max` items at a time, but at least one, and at least
    /// [`with_min_len`](Self::with_min_len). Use 1 where a few items may be far heavier than the
    /// cheap ones before them.
    ///
    /// ```
    /// use tussah::{Schedule, prelude::*};
    ///
    /// let one_by_one = (0..100).into_par_iter().with_schedule(Schedule::Dynamic).with_max_len(1);
    /// assert_eq!(one_by_one.sum::<i32>(), 4950);
    /// ```
    fn with_max_len(self, max: usize) -> Tuned<Self> {
        Tuned::new(self, Options { max_len: max.max(1), ..Options::DEFAULT })
    }

    /// The items, by index. It has `len` of them.
    #[doc(hidden)]
    fn into_source(self) -> impl Source<Item = Self::Item>;
}
