//! The methods of parallel iterators that know each item's position.

use std::cmp::Ordering;

use super::adaptors::groups::{Folded, Groups, Listed};
use super::adaptors::seed::Prototype;
use super::adaptors::select::{After, First, Reversed, Select};
use super::adaptors::stages::Locating;
use super::adaptors::step_by::Every;
use super::adaptors::*;
use super::plumbing::from_producer::ToSource;
use super::plumbing::{Consumer, ProducerCallback};
use super::protocol::SourceCallback;
use super::{IntoParallelIterator, ParallelExtend, ParallelIterator, collect};
use crate::loops::Options;
use crate::scheduler::with_registry;

/// A [`ParallelIterator`] with a known length, whose items can be taken by position.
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
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an indexed parallel iterator",
    note = "`filter`, `flat_map`, `par_bridge` and their kin lose the items' indices",
    note = "call `zip` or `enumerate` before those, or `collect` into a `Vec` in between"
)]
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

    /// Takes items from this iterator and from `other` in turn, and then the rest of the longer.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!((0..2).into_par_iter().interleave(5..9).collect::<Vec<_>>(), [0, 5, 1, 6, 7, 8]);
    /// ```
    fn interleave<I>(self, other: I) -> Interleave<Self, I::Iter>
    where
        I: IntoParallelIterator<Item = Self::Item, Iter: IndexedParallelIterator>,
    {
        Interleave(self, other.into_par_iter())
    }

    /// As [`interleave`](Self::interleave), but ends when the side whose turn it is has no item.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let both: Vec<_> = (0..9).into_par_iter().interleave_shortest(5..7).collect();
    /// assert_eq!(both, [0, 5, 1, 6, 2]);
    /// ```
    fn interleave_shortest<I>(self, other: I) -> InterleaveShortest<Self, I::Iter>
    where
        I: IntoParallelIterator<Item = Self::Item, Iter: IndexedParallelIterator>,
    {
        let other = other.into_par_iter();
        let (own_len, other_len) = (self.len(), other.len());
        Interleave(self.take(other_len.saturating_add(1)), other.take(own_len))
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
        Select::new(self, Groups::new(chunk_size, Listed))
    }

    /// Folds each group of `chunk_size` items into one, from `identity`. The last may have fewer.
    ///
    /// # Panics
    ///
    /// If `chunk_size` is zero.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let sums: Vec<_> = (1..6).into_par_iter().fold_chunks(2, || 0, |sum, n| sum + n).collect();
    /// assert_eq!(sums, [3, 7, 5]);
    /// ```
    #[track_caller]
    fn fold_chunks<T, ID, F>(
        self,
        chunk_size: usize,
        identity: ID,
        fold_op: F,
    ) -> FoldChunks<Self, ID, F>
    where
        ID: Fn() -> T + Send + Sync,
        F: Fn(T, Self::Item) -> T + Send + Sync,
        T: Send,
    {
        Select::new(self, Groups::new(chunk_size, Folded(identity, fold_op)))
    }

    /// As [`fold_chunks`](Self::fold_chunks), from clones of `init`.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let sums: Vec<_> = (1..6).into_par_iter().fold_chunks_with(2, 10, |sum, n| sum + n).collect();
    /// assert_eq!(sums, [13, 17, 15]);
    /// ```
    #[track_caller]
    fn fold_chunks_with<T, F>(
        self,
        chunk_size: usize,
        init: T,
        fold_op: F,
    ) -> FoldChunksWith<Self, T, F>
    where
        T: Send + Clone,
        F: Fn(T, Self::Item) -> T + Send + Sync,
    {
        Select::new(self, Groups::new(chunk_size, Folded(Prototype::new(init), fold_op)))
    }

    /// Runs the items in blocks, one after another, each twice as long as the one before. A search
    /// of our own iterators needs no blocks: `find_first` takes their items in ascending order.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let items = (0..u64::MAX).into_par_iter().by_exponential_blocks();
    /// assert_eq!(items.find_first(|&n| n > 99), Some(100));
    /// ```
    fn by_exponential_blocks(self) -> ExponentialBlocks<Self> {
        Blocks { base: self, size: with_registry(|pool| pool.num_threads()) }
    }

    /// Runs the items in blocks of `block_size`, one after another.
    ///
    /// # Panics
    ///
    /// If `block_size` is zero.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!((0..100).into_par_iter().by_uniform_blocks(30).sum::<u32>(), 4950);
    /// ```
    #[track_caller]
    fn by_uniform_blocks(self, block_size: usize) -> UniformBlocks<Self> {
        assert!(block_size > 0, "block_size must not be zero");
        Blocks { base: self, size: block_size }
    }

    /// Iterates over the indices of the items that satisfy `predicate`.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!([5, 8, 6].par_iter().positions(|n| n % 2 == 0).collect::<Vec<_>>(), [1, 2]);
    /// ```
    fn positions<P>(self, predicate: P) -> Positions<Self, P>
    where
        P: Fn(Self::Item) -> bool + Sync + Send,
    {
        Pipe::new(self.enumerate(), Locating(predicate))
    }

    #[doc(hidden)]
    #[deprecated(note = "use `position_any`, `position_first` or `position_last`")]
    #[track_caller]
    fn position<P>(self, predicate: P) -> Option<usize>
    where
        P: Fn(Self::Item) -> bool + Sync + Send,
    {
        self.position_any(predicate)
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

    /// Compares the items with those of `other`, as a dictionary orders words.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert!((1..4).into_par_iter().cmp([1, 3]).is_lt());
    /// ```
    #[track_caller]
    fn cmp<I>(self, other: I) -> Ordering
    where
        I: IntoParallelIterator<Item = Self::Item, Iter: IndexedParallelIterator>,
        Self::Item: Ord,
    {
        let other = other.into_par_iter();
        let by_len = self.len().cmp(&other.len());
        self.zip(other)
            .map(|(a, b)| Ord::cmp(&a, &b))
            .find_first(|order| order.is_ne())
            .unwrap_or(by_len)
    }

    /// As [`cmp`](Self::cmp), but `None` if the first pair that is not equal has no order.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!([1.0, f32::NAN].into_par_iter().partial_cmp([1.0, 2.0]), None);
    /// ```
    #[track_caller]
    fn partial_cmp<I>(self, other: I) -> Option<Ordering>
    where
        I: IntoParallelIterator<Iter: IndexedParallelIterator>,
        Self::Item: PartialOrd<I::Item>,
    {
        let other = other.into_par_iter();
        let by_len = self.len().cmp(&other.len());
        let orders = self.zip(other).map(|(a, b)| PartialOrd::partial_cmp(&a, &b));
        orders.find_first(|&order| order != Some(Ordering::Equal)).unwrap_or(Some(by_len))
    }

    /// Whether `other` has as many items, and each is equal to its counterpart.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert!((1..3).into_par_iter().eq([1, 2]));
    /// ```
    #[track_caller]
    fn eq<I>(self, other: I) -> bool
    where
        I: IntoParallelIterator<Iter: IndexedParallelIterator>,
        Self::Item: PartialEq<I::Item>,
    {
        let other = other.into_par_iter();
        self.len() == other.len() && self.zip(other).all(|(a, b)| a == b)
    }

    /// The opposite of [`eq`](Self::eq).
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert!((1..3).into_par_iter().ne([1]));
    /// ```
    #[track_caller]
    fn ne<I>(self, other: I) -> bool
    where
        I: IntoParallelIterator<Iter: IndexedParallelIterator>,
        Self::Item: PartialEq<I::Item>,
    {
        !self.eq(other)
    }

    /// Whether [`partial_cmp`](Self::partial_cmp) finds these items less.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert!((1..3).into_par_iter().lt([1, 3]));
    /// ```
    #[track_caller]
    fn lt<I>(self, other: I) -> bool
    where
        I: IntoParallelIterator<Iter: IndexedParallelIterator>,
        Self::Item: PartialOrd<I::Item>,
    {
        self.partial_cmp(other).is_some_and(Ordering::is_lt)
    }

    /// Whether [`partial_cmp`](Self::partial_cmp) finds these items less or equal.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert!((1..3).into_par_iter().le([1, 2]));
    /// ```
    #[track_caller]
    fn le<I>(self, other: I) -> bool
    where
        I: IntoParallelIterator<Iter: IndexedParallelIterator>,
        Self::Item: PartialOrd<I::Item>,
    {
        self.partial_cmp(other).is_some_and(Ordering::is_le)
    }

    /// Whether [`partial_cmp`](Self::partial_cmp) finds these items greater.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert!((1..3).into_par_iter().gt([1]));
    /// ```
    #[track_caller]
    fn gt<I>(self, other: I) -> bool
    where
        I: IntoParallelIterator<Iter: IndexedParallelIterator>,
        Self::Item: PartialOrd<I::Item>,
    {
        self.partial_cmp(other).is_some_and(Ordering::is_gt)
    }

    /// Whether [`partial_cmp`](Self::partial_cmp) finds these items greater or equal.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert!((1..3).into_par_iter().ge([1, 2]));
    /// ```
    #[track_caller]
    fn ge<I>(self, other: I) -> bool
    where
        I: IntoParallelIterator<Iter: IndexedParallelIterator>,
        Self::Item: PartialOrd<I::Item>,
    {
        self.partial_cmp(other).is_some_and(Ordering::is_ge)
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

    /// Replaces the contents of `left` and `right` by the halves of each item, and keeps their
    /// allocations.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let (mut numbers, mut squares) = (vec![9], Vec::new());
    /// (1..4).into_par_iter().map(|n| (n, n * n)).unzip_into_vecs(&mut numbers, &mut squares);
    /// assert_eq!((numbers, squares), (vec![1, 2, 3], vec![1, 4, 9]));
    /// ```
    #[track_caller]
    fn unzip_into_vecs<A, B>(self, left: &mut Vec<A>, right: &mut Vec<B>)
    where
        Self: IndexedParallelIterator<Item = (A, B)>,
        A: Send,
        B: Send,
    {
        left.clear();
        right.clear();
        collect::pair::extend(left, right, self);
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

    /// Gives all items to `consumer`, which is split at indices only. Most iterators implement it
    /// with [`bridge`](super::plumbing::bridge).
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// use tussah::iter::plumbing::Consumer;
    ///
    /// fn digits<C: Consumer<u8>>(consumer: C) -> C::Result {
    ///     (0..10).into_par_iter().drive(consumer)
    /// }
    /// ```
    fn drive<C: Consumer<Self::Item>>(self, consumer: C) -> C::Result;

    /// Calls `callback` with a producer of exactly `len` items.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// use tussah::iter::plumbing::ProducerCallback;
    ///
    /// fn digits<CB: ProducerCallback<u8>>(callback: CB) -> CB::Output {
    ///     (0..10).into_par_iter().with_producer(callback)
    /// }
    /// ```
    fn with_producer<CB: ProducerCallback<Self::Item>>(self, callback: CB) -> CB::Output;

    /// Calls `callback` with the items, by index.
    #[doc(hidden)]
    fn with_source<CB: SourceCallback<Self::Item>>(self, callback: CB) -> CB::Output {
        let callback = ToSource { len: self.len(), callback };
        self.with_producer(callback)
    }
}
