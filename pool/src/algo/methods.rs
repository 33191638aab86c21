//! The algorithms, as methods of iterators and slices.

use std::mem;

use tussah_sync::Bins;

use super::scan::scan;
use super::{Segments, commutative, counting, segmented};
use crate::iter::{IndexedParallelIterator, ParallelIterator, Tuned};
use crate::loops::Options;
use crate::slice::ParallelSliceMut;

/// Scans, histograms and segmented reductions, for every [`ParallelIterator`]. Each takes the
/// iterator's schedule and bounds, but a scan always hands its blocks out in ascending order.
///
/// ```
/// use tussah::prelude::*;
///
/// let running_best = [3, 1, 4, 1].into_par_iter().scan_inclusive(i32::max);
/// assert_eq!(running_best, [3, 3, 4, 4]);
/// ```
pub trait ParallelAlgorithms: ParallelIterator {
    /// For each item, all items up to and including it, combined in order with `op`. That must be
    /// associative, and is called about twice for each item.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!((1..=4).into_par_iter().scan_inclusive(|a, b| a + b), [1, 3, 6, 10]);
    /// ```
    #[track_caller]
    fn scan_inclusive<OP>(self, op: OP) -> Vec<Self::Item>
    where
        Self::Item: Clone,
        OP: Fn(Self::Item, Self::Item) -> Self::Item + Sync + Send,
    {
        self.scan_segments_inclusive(Segments::WHOLE, op)
    }

    /// As [`scan_inclusive`](Self::scan_inclusive), but without the item itself, so the first
    /// value is `identity`. That makes a value that `op` ignores. The total of all items is
    /// computed too.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!((1..=4).into_par_iter().scan_exclusive(|| 0, |a, b| a + b), [0, 1, 3, 6]);
    /// ```
    #[track_caller]
    fn scan_exclusive<ID, OP>(self, identity: ID, op: OP) -> Vec<Self::Item>
    where
        Self::Item: Clone,
        ID: Fn() -> Self::Item + Sync + Send,
        OP: Fn(Self::Item, Self::Item) -> Self::Item + Sync + Send,
    {
        self.scan_segments_exclusive(Segments::WHOLE, identity, op)
    }

    /// As [`scan_inclusive`](Self::scan_inclusive), anew in each segment.
    ///
    /// # Panics
    ///
    /// If ragged segments do not end with the last item.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// use tussah::algo::Segments;
    /// let sums = (1..=4).into_par_iter().scan_segments_inclusive(Segments::equal(2), |a, b| a + b);
    /// assert_eq!(sums, [1, 3, 3, 7]);
    /// ```
    #[track_caller]
    fn scan_segments_inclusive<OP>(self, segments: Segments<'_>, op: OP) -> Vec<Self::Item>
    where
        Self::Item: Clone,
        OP: Fn(Self::Item, Self::Item) -> Self::Item + Sync + Send,
    {
        collect_and_scan(self, segments, None::<fn() -> Self::Item>, op)
    }

    /// As [`scan_exclusive`](Self::scan_exclusive), anew in each segment.
    ///
    /// # Panics
    ///
    /// If ragged segments do not end with the last item.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// use tussah::algo::Segments;
    /// let pairs = Segments::equal(2);
    /// let sums = (1..=4).into_par_iter().scan_segments_exclusive(pairs, || 0, |a, b| a + b);
    /// assert_eq!(sums, [0, 1, 0, 3]);
    /// ```
    #[track_caller]
    fn scan_segments_exclusive<ID, OP>(
        self,
        segments: Segments<'_>,
        identity: ID,
        op: OP,
    ) -> Vec<Self::Item>
    where
        Self::Item: Clone,
        ID: Fn() -> Self::Item + Sync + Send,
        OP: Fn(Self::Item, Self::Item) -> Self::Item + Sync + Send,
    {
        collect_and_scan(self, segments, Some(identity), op)
    }

    /// For each segment, its items combined in order, as in [`reduce`](ParallelIterator::reduce).
    /// Threads share the items and not the segments, so one segment may hold most of them.
    ///
    /// # Panics
    ///
    /// If ragged segments do not end with the last item.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// use tussah::algo::Segments;
    /// let rows = Segments::ragged(&[0, 3, 3, 4]);
    /// assert_eq!([1, 9, 2, 5].into_par_iter().reduce_segments(rows, || 0, u8::max), [9, 0, 5]);
    /// ```
    #[track_caller]
    fn reduce_segments<ID, OP>(
        self,
        segments: Segments<'_>,
        identity: ID,
        op: OP,
    ) -> Vec<Self::Item>
    where
        Self: IndexedParallelIterator,
        ID: Fn() -> Self::Item + Sync + Send,
        OP: Fn(Self::Item, Self::Item) -> Self::Item + Sync + Send,
    {
        Tuned::in_one_call(self, |iter| segmented::fold(iter, segments, identity, &op, &op))
    }

    /// Folds the items into one accumulator for each thread, under every schedule, and then
    /// combines those. A thread's items are in no order, so the result must not depend on one.
    ///
    /// Use it in the place of `fold` and `reduce` where an accumulator is costly. If the iterator
    /// is [`reproducible`](crate::iter::LoopOptions::reproducible), it is those two.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// use std::collections::HashSet;
    /// let digits = (0..1000).into_par_iter().fold_commutative(
    ///     HashSet::new,
    ///     |mut seen, n| {
    ///         seen.insert(n % 10);
    ///         seen
    ///     },
    ///     |a, b| &a | &b,
    /// );
    /// assert_eq!(digits.len(), 10);
    /// ```
    #[track_caller]
    fn fold_commutative<T, ID, F, OP>(self, identity: ID, fold_op: F, combine: OP) -> T
    where
        T: Send,
        ID: Fn() -> T + Sync + Send,
        F: Fn(T, Self::Item) -> T + Sync + Send,
        OP: Fn(T, T) -> T + Sync + Send,
    {
        Tuned::in_one_call(self, |iter| {
            let options = iter.loop_options();
            let total = if options.reproducible {
                iter.fold(&identity, fold_op).reduce_with(combine)
            } else {
                commutative::accumulate(iter, options, &identity, fold_op).reduce(combine)
            };
            total.unwrap_or_else(identity)
        })
    }

    /// Counts how often each index below `bins` occurs. It is faster than
    /// [`histogram_commutative`](Self::histogram_commutative) where the bins are many.
    ///
    /// # Panics
    ///
    /// If an index is not below `bins`. Put a `filter` first to ignore those.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!([2, 0, 2].into_par_iter().histogram(4), [1, 0, 2, 0]);
    /// ```
    #[track_caller]
    fn histogram(self, bins: usize) -> Vec<usize>
    where
        Self: ParallelIterator<Item = usize>,
    {
        Tuned::in_one_call(self, |indices| counting::histogram(indices, bins))
    }

    /// Reduces by index: each item is an index and a value, and each of the `bins` results is the
    /// values with its index, combined in no order. `op` must be commutative and associative, and
    /// `identity` makes a value that it ignores.
    ///
    /// Each thread has a table of its own, unless the further tables would take over 256 MiB, or
    /// have more bins than there are known to be items and over 4,096 each. They then share one set
    /// of [`Bins`](crate::sync::Bins). If the iterator is
    /// [`reproducible`](crate::iter::LoopOptions::reproducible), it runs on one thread.
    ///
    /// # Panics
    ///
    /// If an index is not below `bins`. Put a `filter` first to ignore those.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let readings = [(0, 2.5), (1, 1.0), (0, 4.0)];
    /// let peaks = readings.into_par_iter().histogram_commutative(2, || 0.0, f64::max);
    /// assert_eq!(peaks, [4.0, 1.0]);
    /// ```
    #[track_caller]
    fn histogram_commutative<T, ID, OP>(self, bins: usize, identity: ID, op: OP) -> Vec<T>
    where
        Self: ParallelIterator<Item = (usize, T)>,
        T: Clone + Send,
        ID: Fn() -> T + Sync + Send,
        OP: Fn(T, T) -> T + Sync + Send,
    {
        let update = |shared: &Bins<T>, index, value: T| {
            // Under compare-and-swap, this may run more than once.
            shared
                .update_with(index, |bin| *bin = op(mem::replace(bin, identity()), value.clone()));
        };
        Tuned::in_one_call(self, |iter| {
            let options = iter.loop_options();
            commutative::histogram(iter, options, bins, &identity, &op, update)
        })
    }

    /// A histogram for each segment, one after another: bin `b` of segment `s` is at `s * bins +
    /// b`. Each item is an index and a value. Values combine in order, so `op` need only be
    /// associative.
    ///
    /// # Panics
    ///
    /// If an index is not below `bins`, or ragged segments do not end with the last item.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// use tussah::algo::Segments;
    /// let sales = [(0, 5), (1, 2), (0, 1), (1, 7)].into_par_iter();
    /// let totals = sales.histogram_segments(Segments::equal(3), 2, || 0, |a, b| a + b);
    /// assert_eq!(totals, [6, 2, 0, 7]);
    /// ```
    #[track_caller]
    fn histogram_segments<T, ID, OP>(
        self,
        segments: Segments<'_>,
        bins: usize,
        identity: ID,
        op: OP,
    ) -> Vec<T>
    where
        Self: IndexedParallelIterator<Item = (usize, T)>,
        T: Send,
        ID: Fn() -> T + Sync + Send,
        OP: Fn(T, T) -> T + Sync + Send,
    {
        Tuned::in_one_call(self, |iter| segmented::histogram(iter, segments, bins, identity, op))
    }
}

impl<I: ParallelIterator> ParallelAlgorithms for I {}

#[track_caller]
fn collect_and_scan<I: ParallelIterator<Item: Clone>>(
    iter: I,
    segments: Segments<'_>,
    identity: Option<impl Fn() -> I::Item + Sync>,
    op: impl Fn(I::Item, I::Item) -> I::Item + Sync,
) -> Vec<I::Item> {
    Tuned::in_one_call(iter, |iter| {
        let options = iter.loop_options();
        let mut items: Vec<_> = iter.collect();
        scan(&mut items, segments, options, identity.as_ref(), &op);
        items
    })
}

/// Scans of a slice in place. The operator must be associative, and is called about twice for each
/// element. If it panics, each element is left with some value that it may have had on the way.
///
/// ```
/// use tussah::prelude::*;
///
/// let mut offsets = vec![3, 0, 2];
/// let total = offsets.par_scan_exclusive(|| 0, |a, b| a + b);
/// assert_eq!((offsets, total), (vec![0, 3, 3], 5));
/// ```
pub trait ParallelScan<T: Clone + Send>: ParallelSliceMut<T> {
    /// Makes each element all elements up to and including it, combined in order with `op`.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let mut values = [1, 2, 3, 4];
    /// values.par_scan_inclusive(|a, b| a + b);
    /// assert_eq!(values, [1, 3, 6, 10]);
    /// ```
    #[track_caller]
    fn par_scan_inclusive<OP>(&mut self, op: OP)
    where
        OP: Fn(T, T) -> T + Sync,
    {
        self.par_scan_segments_inclusive(Segments::WHOLE, op);
    }

    /// Makes each element all those before it, combined in order with `op`, and returns the total.
    /// `identity` makes a value that `op` ignores.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let mut values = [1, 2, 3, 4];
    /// assert_eq!(values.par_scan_exclusive(|| 0, |a, b| a + b), 10);
    /// assert_eq!(values, [0, 1, 3, 6]);
    /// ```
    #[track_caller]
    fn par_scan_exclusive<ID, OP>(&mut self, identity: ID, op: OP) -> T
    where
        ID: Fn() -> T + Sync,
        OP: Fn(T, T) -> T + Sync,
    {
        scan(self.as_parallel_slice_mut(), Segments::WHOLE, Options::DEFAULT, Some(&identity), op)
            .unwrap_or_else(identity)
    }

    /// As [`par_scan_inclusive`](Self::par_scan_inclusive), anew in each segment.
    ///
    /// # Panics
    ///
    /// If ragged segments do not end with the last item.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// use tussah::algo::Segments;
    /// let mut values = [1, 2, 3, 4];
    /// values.par_scan_segments_inclusive(Segments::ragged(&[0, 1, 4]), |a, b| a + b);
    /// assert_eq!(values, [1, 2, 5, 9]);
    /// ```
    #[track_caller]
    fn par_scan_segments_inclusive<OP>(&mut self, segments: Segments<'_>, op: OP)
    where
        OP: Fn(T, T) -> T + Sync,
    {
        scan(self.as_parallel_slice_mut(), segments, Options::DEFAULT, None::<fn() -> T>, op);
    }

    /// As [`par_scan_exclusive`](Self::par_scan_exclusive), anew in each segment.
    ///
    /// # Panics
    ///
    /// If ragged segments do not end with the last item.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// use tussah::algo::Segments;
    /// let mut values = [1, 2, 3, 4];
    /// values.par_scan_segments_exclusive(Segments::equal(2), || 0, |a, b| a + b);
    /// assert_eq!(values, [0, 1, 0, 3]);
    /// ```
    #[track_caller]
    fn par_scan_segments_exclusive<ID, OP>(&mut self, segments: Segments<'_>, identity: ID, op: OP)
    where
        ID: Fn() -> T + Sync,
        OP: Fn(T, T) -> T + Sync,
    {
        scan(self.as_parallel_slice_mut(), segments, Options::DEFAULT, Some(identity), op);
    }
}

impl<T: Clone + Send, S: ParallelSliceMut<T> + ?Sized> ParallelScan<T> for S {}
