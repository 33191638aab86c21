//! The methods of parallel iterators that know each item's position.

use super::adaptors::select::{After, Every, First, Groups, Reversed, Select};
use super::adaptors::{
    Chunks, Enumerate, MaxLen, MinLen, Rev, Skip, StepBy, Take, Tuned, WithProgress, Zip, ZipEq,
};
use super::plumbing::Source;
use super::{IntoParallelIterator, ParallelExtend, ParallelIterator};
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

    /// As [`zip`](Self::zip), for two iterators of one length.
    ///
    /// # Panics
    ///
    /// If their lengths differ.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!((0..3).into_par_iter().zip_eq(5..8).len(), 3);
    /// ```
    #[track_caller]
    fn zip_eq<Z>(self, zip_op: Z) -> ZipEq<Self, Z::Iter>
    where
        Z: IntoParallelIterator<Iter: IndexedParallelIterator>,
    {
        let other = zip_op.into_par_iter();
        let (left, right) = (self.len(), other.len());
        assert!(
            left == right,
            "zip_eq: iterators must have the same length, not {left} and {right}"
        );
        Zip::new(self, other)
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

    /// Yields the items from the last to the first.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!((0..3).into_par_iter().rev().collect::<Vec<_>>(), [2, 1, 0]);
    /// ```
    fn rev(self) -> Rev<Self> {
        Select::new(self, Reversed)
    }

    /// Leaves out the first `n` items. The closures before it see them too, in a loop of their own.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!((0..4).into_par_iter().skip(2).collect::<Vec<_>>(), [2, 3]);
    /// ```
    fn skip(self, n: usize) -> Skip<Self> {
        Select::new(self, After::new(n))
    }

    /// Yields the first `n` items. The closures before it do not see the rest.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!((0..4).into_par_iter().take(2).collect::<Vec<_>>(), [0, 1]);
    /// ```
    fn take(self, n: usize) -> Take<Self> {
        Select::new(self, First(n))
    }

    /// Yields the first item, and every `step`th after it. The closures before it still see those
    /// in between.
    ///
    /// # Panics
    ///
    /// If `step` is zero.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!((0..7).into_par_iter().step_by(3).collect::<Vec<_>>(), [0, 3, 6]);
    /// ```
    #[track_caller]
    fn step_by(self, step: usize) -> StepBy<Self> {
        assert!(step > 0, "step_by: step must not be zero");
        Select::new(self, Every(step))
    }

    /// Gathers the items into vectors of `chunk_size`. The last may be shorter.
    ///
    /// # Panics
    ///
    /// If `chunk_size` is zero.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!((0..3).into_par_iter().chunks(2).collect::<Vec<_>>(), [vec![0, 1], vec![2]]);
    /// ```
    #[track_caller]
    fn chunks(self, chunk_size: usize) -> Chunks<Self> {
        assert!(chunk_size > 0, "chunk_size must not be zero");
        Select::new(self, Groups(chunk_size))
    }

    /// The index of some item that satisfies `predicate`, as in
    /// [`find_any`](ParallelIterator::find_any).
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!([5, 6, 7].par_iter().position_any(|&n| n == 6), Some(1));
    /// ```
    #[inline]
    #[track_caller]
    fn position_any<P>(self, predicate: P) -> Option<usize>
    where
        P: Fn(Self::Item) -> bool + Sync + Send,
    {
        self.enumerate().find_map_any(move |(index, item)| predicate(item).then_some(index))
    }

    /// The index of the first item that satisfies `predicate`, as in
    /// [`find_first`](ParallelIterator::find_first).
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!([5, 6, 6].par_iter().position_first(|&n| n == 6), Some(1));
    /// ```
    #[inline]
    #[track_caller]
    fn position_first<P>(self, predicate: P) -> Option<usize>
    where
        P: Fn(Self::Item) -> bool + Sync + Send,
    {
        self.enumerate().find_map_first(move |(index, item)| predicate(item).then_some(index))
    }

    /// The index of the last item that satisfies `predicate`. It searches from the end.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!([5, 6, 6].par_iter().position_last(|&n| n == 6), Some(2));
    /// ```
    #[inline]
    #[track_caller]
    fn position_last<P>(self, predicate: P) -> Option<usize>
    where
        P: Fn(Self::Item) -> bool + Sync + Send,
    {
        self.enumerate().rev().find_map_first(move |(index, item)| predicate(item).then_some(index))
    }

    /// Clears `target` and gathers the items there, in its allocation if that is large enough.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let mut values = vec![9; 10];
    /// (0..2).into_par_iter().collect_into_vec(&mut values);
    /// assert_eq!(values, [0, 1]);
    /// ```
    #[inline]
    #[track_caller]
    fn collect_into_vec(self, target: &mut Vec<Self::Item>) {
        target.clear();
        target.par_extend(self);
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
    fn with_min_len(self, min: usize) -> MinLen<Self> {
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
    fn with_max_len(self, max: usize) -> MaxLen<Self> {
        Tuned::new(self, Options { max_len: max.max(1), ..Options::DEFAULT })
    }

    /// Calls `report` with the number of items in each chunk, once the rest of the chain has
    /// finished them. Unless the loop ends early, the numbers add up to the length before it
    /// returns.
    ///
    /// Threads call it at the same time, each every few microseconds, or for each item if those
    /// take longer. The result is not indexed, so put it after any `zip` or `enumerate`.
    ///
    /// ```
    /// use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    /// use tussah::prelude::*;
    ///
    /// let done = AtomicUsize::new(0);
    /// let items = (0..5000).into_par_iter().with_progress(|count| _ = done.fetch_add(count, Relaxed));
    /// assert_eq!(items.filter(|n| n % 2 == 0).count(), 2500);
    /// assert_eq!(done.into_inner(), 5000);
    /// ```
    fn with_progress<F>(self, report: F) -> WithProgress<Self, F>
    where
        F: Fn(usize) + Sync + Send,
    {
        WithProgress::new(self, report)
    }

    /// The items, by index. It has `len` of them.
    #[doc(hidden)]
    fn into_source(self) -> impl Source<Item = Self::Item>;
}
