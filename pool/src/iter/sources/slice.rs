//! Parallel iterators over slices, and parallel sorts.

use std::cmp::Ordering;

use super::seams::{AtChange, AtSeparator, Seamed};
pub use super::seams::{ChunkBy, ChunkByMut, SplitInclusive, SplitInclusiveMut, SplitMut};
pub use super::slice_iters::{
    Chunks, ChunksExact, ChunksExactMut, ChunksMut, Iter, IterMut, RChunks, RChunksExact,
    RChunksExactMut, RChunksMut,
};
use super::split::ChunkSize;
pub use super::windows::{ArrayWindows, Split, Windows};
use super::windows::{AsArrays, Overlapping, Separated};
use crate::iter::{
    Indexed, IndexedParallelIterator, IntoParallelIterator, ParallelIterator, Tuned, Unindexed,
};
use crate::loops::{self, Options};
use crate::sort::{self, By, ByKey, Natural};

/// Parallel methods of shared slices.
///
/// ```
/// use tussah::prelude::*;
///
/// assert_eq!([1, 2, 3].par_chunks(2).len(), 2);
/// ```
pub trait ParallelSlice<T: Sync> {
    /// The slice that the other methods work on.
    ///
    /// ```
    /// use tussah::prelude::*;
    ///
    /// assert_eq!(vec![1, 2].as_parallel_slice(), [1, 2]);
    /// ```
    fn as_parallel_slice(&self) -> &[T];

    /// Iterates over pieces of `chunk_size` elements. The last may be shorter.
    ///
    /// # Panics
    ///
    /// If `chunk_size` is zero.
    ///
    /// ```
    /// use tussah::prelude::*;
    ///
    /// let sums: Vec<i32> = [1, 2, 3, 4, 5].par_chunks(2).map(|pair| pair.iter().sum()).collect();
    /// assert_eq!(sums, [3, 7, 5]);
    /// ```
    #[track_caller]
    fn par_chunks(&self, chunk_size: usize) -> Chunks<'_, T> {
        Chunks { slice: self.as_parallel_slice(), size: ChunkSize::new(chunk_size) }
    }

    /// As [`par_chunks`](Self::par_chunks), but leaves out a last piece that is shorter.
    ///
    /// # Panics
    ///
    /// If `chunk_size` is zero.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!([1, 2, 3].par_chunks_exact(2).collect::<Vec<_>>(), [[1, 2]]);
    /// ```
    #[track_caller]
    fn par_chunks_exact(&self, chunk_size: usize) -> ChunksExact<'_, T> {
        let (all, size) = (self.as_parallel_slice(), ChunkSize::new(chunk_size));
        let (slice, remainder) = all.split_at(all.len() - all.len() % chunk_size);
        ChunksExact { slice, size, remainder }
    }

    /// As [`par_chunks`](Self::par_chunks), from the end of the slice.
    ///
    /// # Panics
    ///
    /// If `chunk_size` is zero.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!([1, 2, 3].par_rchunks(2).collect::<Vec<_>>(), [&[2, 3][..], &[1]]);
    /// ```
    #[track_caller]
    fn par_rchunks(&self, chunk_size: usize) -> RChunks<'_, T> {
        Chunks { slice: self.as_parallel_slice(), size: ChunkSize::new(chunk_size) }
    }

    /// As [`par_chunks_exact`](Self::par_chunks_exact), from the end of the slice.
    ///
    /// # Panics
    ///
    /// If `chunk_size` is zero.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!([1, 2, 3].par_rchunks_exact(2).collect::<Vec<_>>(), [[2, 3]]);
    /// ```
    #[track_caller]
    fn par_rchunks_exact(&self, chunk_size: usize) -> RChunksExact<'_, T> {
        let (all, size) = (self.as_parallel_slice(), ChunkSize::new(chunk_size));
        let (remainder, slice) = all.split_at(all.len() % chunk_size);
        ChunksExact { slice, size, remainder }
    }

    /// Iterates over all runs of `window_size` elements, which overlap.
    ///
    /// # Panics
    ///
    /// If `window_size` is zero.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!([1, 2, 3].par_windows(2).collect::<Vec<_>>(), [[1, 2], [2, 3]]);
    /// ```
    #[track_caller]
    fn par_windows(&self, window_size: usize) -> Windows<'_, T> {
        assert!(window_size > 0, "window_size must not be zero");
        Indexed::new(Overlapping(self.as_parallel_slice(), window_size))
    }

    /// As [`par_windows`](Self::par_windows), with windows that are arrays.
    ///
    /// # Panics
    ///
    /// If `N` is zero.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert!([1, 2, 4].par_array_windows().all(|[a, b]| a < b));
    /// ```
    #[track_caller]
    fn par_array_windows<const N: usize>(&self) -> ArrayWindows<'_, T, N> {
        assert!(N > 0, "window_size must not be zero");
        Indexed::new(AsArrays(Overlapping(self.as_parallel_slice(), N)))
    }

    /// Iterates over the runs in which `pred` holds for each element and the next.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!([1, 1, 2].par_chunk_by(|a, b| a == b).map(<[u8]>::len).max(), Some(2));
    /// ```
    fn par_chunk_by<F>(&self, pred: F) -> ChunkBy<'_, T, F>
    where
        F: Fn(&T, &T) -> bool + Send + Sync,
    {
        Seamed { slice: self.as_parallel_slice(), rule: AtChange(pred) }
    }

    /// Iterates over the pieces that each end with an element that satisfies `separator`, and the
    /// rest if there is any.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!(b"a,b,".par_split_inclusive(|&byte| byte == b',').collect::<Vec<_>>(), [b"a,", b"b,"]);
    /// ```
    fn par_split_inclusive<P>(&self, separator: P) -> SplitInclusive<'_, T, P>
    where
        P: Fn(&T) -> bool + Sync + Send,
    {
        Seamed { slice: self.as_parallel_slice(), rule: AtSeparator(separator) }
    }

    /// Iterates over the pieces between the elements that satisfy `separator`.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!(b"a,bc".par_split(|&byte| byte == b',').map(<[u8]>::len).max(), Some(2));
    /// ```
    fn par_split<P>(&self, separator: P) -> Split<'_, T, P>
    where
        P: Fn(&T) -> bool + Sync + Send,
    {
        Unindexed::new(Separated(self.as_parallel_slice(), separator))
    }
}

impl<T: Sync> ParallelSlice<T> for [T] {
    fn as_parallel_slice(&self) -> &[T] {
        self
    }
}

/// Parallel methods of mutable slices.
///
/// ```
/// use tussah::prelude::*;
///
/// assert_eq!([1, 2, 3].par_chunks_mut(2).len(), 2);
/// ```
pub trait ParallelSliceMut<T: Send> {
    /// The slice that the other methods work on.
    ///
    /// ```
    /// use tussah::prelude::*;
    ///
    /// assert_eq!(vec![1, 2].as_parallel_slice_mut(), [1, 2]);
    /// ```
    fn as_parallel_slice_mut(&mut self) -> &mut [T];

    /// Iterates over mutable pieces of `chunk_size` elements. The last may be shorter.
    ///
    /// # Panics
    ///
    /// If `chunk_size` is zero.
    ///
    /// ```
    /// use tussah::prelude::*;
    ///
    /// let mut image = [0; 6];
    /// image.par_chunks_mut(3).enumerate().for_each(|(y, row)| row.fill(y));
    /// assert_eq!(image, [0, 0, 0, 1, 1, 1]);
    /// ```
    #[track_caller]
    fn par_chunks_mut(&mut self, chunk_size: usize) -> ChunksMut<'_, T> {
        ChunksMut { slice: self.as_parallel_slice_mut(), size: ChunkSize::new(chunk_size) }
    }

    /// As [`par_chunks_mut`](Self::par_chunks_mut), but leaves out a last piece that is shorter.
    ///
    /// # Panics
    ///
    /// If `chunk_size` is zero.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let mut values = [3, 1, 2];
    /// values.par_chunks_exact_mut(2).for_each(|pair| pair.reverse());
    /// assert_eq!(values, [1, 3, 2]);
    /// ```
    #[track_caller]
    fn par_chunks_exact_mut(&mut self, chunk_size: usize) -> ChunksExactMut<'_, T> {
        let (all, size) = (self.as_parallel_slice_mut(), ChunkSize::new(chunk_size));
        let (slice, remainder) = all.split_at_mut(all.len() - all.len() % chunk_size);
        ChunksExactMut { slice, size, remainder }
    }

    /// As [`par_chunks_mut`](Self::par_chunks_mut), from the end of the slice.
    ///
    /// # Panics
    ///
    /// If `chunk_size` is zero.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let mut values = [1, 2, 3];
    /// values.par_rchunks_mut(2).for_each(|piece| piece.reverse());
    /// assert_eq!(values, [1, 3, 2]);
    /// ```
    #[track_caller]
    fn par_rchunks_mut(&mut self, chunk_size: usize) -> RChunksMut<'_, T> {
        ChunksMut { slice: self.as_parallel_slice_mut(), size: ChunkSize::new(chunk_size) }
    }

    /// As [`par_chunks_exact_mut`](Self::par_chunks_exact_mut), from the end of the slice.
    ///
    /// # Panics
    ///
    /// If `chunk_size` is zero.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let mut values = [1, 2, 3, 4, 5];
    /// values.par_rchunks_exact_mut(3).for_each(|piece| piece.reverse());
    /// assert_eq!(values, [1, 2, 5, 4, 3]);
    /// ```
    #[track_caller]
    fn par_rchunks_exact_mut(&mut self, chunk_size: usize) -> RChunksExactMut<'_, T> {
        let (all, size) = (self.as_parallel_slice_mut(), ChunkSize::new(chunk_size));
        let (remainder, slice) = all.split_at_mut(all.len() % chunk_size);
        ChunksExactMut { slice, size, remainder }
    }

    /// As [`ParallelSlice::par_split`], with mutable pieces.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let mut values = [1, 2, 0, 3, 4];
    /// values.par_split_mut(|&n| n == 0).for_each(|piece| piece.reverse());
    /// assert_eq!(values, [2, 1, 0, 4, 3]);
    /// ```
    fn par_split_mut<P>(&mut self, separator: P) -> SplitMut<'_, T, P>
    where
        P: Fn(&T) -> bool + Sync + Send,
    {
        Seamed { slice: self.as_parallel_slice_mut(), rule: AtSeparator(separator) }
    }

    /// As [`ParallelSlice::par_split_inclusive`], with mutable pieces.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let mut values = [1, 2, 0, 3, 4];
    /// values.par_split_inclusive_mut(|&n| n == 0).for_each(|piece| piece.reverse());
    /// assert_eq!(values, [0, 2, 1, 4, 3]);
    /// ```
    fn par_split_inclusive_mut<P>(&mut self, separator: P) -> SplitInclusiveMut<'_, T, P>
    where
        P: Fn(&T) -> bool + Sync + Send,
    {
        Seamed { slice: self.as_parallel_slice_mut(), rule: AtSeparator(separator) }
    }

    /// As [`ParallelSlice::par_chunk_by`], with mutable pieces.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let mut values = [1, 2, 0, 3];
    /// values.par_chunk_by_mut(|a, b| a < b).for_each(|piece| piece.reverse());
    /// assert_eq!(values, [2, 1, 3, 0]);
    /// ```
    fn par_chunk_by_mut<F>(&mut self, pred: F) -> ChunkByMut<'_, T, F>
    where
        F: Fn(&T, &T) -> bool + Send + Sync,
    {
        Seamed { slice: self.as_parallel_slice_mut(), rule: AtChange(pred) }
    }

    /// Sorts the slice, and keeps equal elements in their order. Threads sort pieces and merge
    /// them, with scratch of up to the size of the slice.
    ///
    /// If the order is not total, as with `partial_cmp(..).unwrap_or(Equal)` on floats that include
    /// NaN, the elements end up in an unspecified order. Unlike std's sorts, this does not panic.
    ///
    /// # Panics
    ///
    /// Only if a comparison panics. The slice then still has each of its elements once.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let mut values = [3, 1, 2];
    /// values.par_sort();
    /// assert_eq!(values, [1, 2, 3]);
    /// ```
    fn par_sort(&mut self)
    where
        T: Ord,
    {
        sort::stable(self.as_parallel_slice_mut(), &Natural);
    }

    /// As [`par_sort`](Self::par_sort), in the order of `compare`.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let mut values = [3, 1, 2];
    /// values.par_sort_by(|a, b| b.cmp(a));
    /// assert_eq!(values, [3, 2, 1]);
    /// ```
    fn par_sort_by<F>(&mut self, compare: F)
    where
        F: Fn(&T, &T) -> Ordering + Sync,
    {
        sort::stable(self.as_parallel_slice_mut(), &By(compare));
    }

    /// As [`par_sort`](Self::par_sort), by the keys that `f` gives in each comparison.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let mut values = [3, 1, 2];
    /// values.par_sort_by_key(|n| n % 2);
    /// assert_eq!(values, [2, 3, 1]);
    /// ```
    fn par_sort_by_key<K, F>(&mut self, f: F)
    where
        K: Ord,
        F: Fn(&T) -> K + Sync,
    {
        sort::stable(self.as_parallel_slice_mut(), &ByKey(f));
    }

    /// As [`par_sort_by_key`](Self::par_sort_by_key), but calls `f` once for each element, and
    /// holds all the keys.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let mut values = [9, 10];
    /// values.par_sort_by_cached_key(|n| n.to_string());
    /// assert_eq!(values, [10, 9]);
    /// ```
    #[track_caller]
    fn par_sort_by_cached_key<K, F>(&mut self, f: F)
    where
        F: Fn(&T) -> K + Sync,
        K: Ord + Send,
    {
        #[track_caller]
        fn sort<T: Send, K: Ord + Send, I: sort::Index>(
            slice: &mut [T],
            f: impl Fn(&T) -> K + Sync,
        ) {
            let (f, options) = (&f, Options::at_caller());
            loops::in_a_pool(|_| {
                let items = Tuned::new(slice.into_par_iter().enumerate(), options);
                let keys = items.map(|(at, item)| (f(item), I::new(at))).collect();
                sort::by_keys(slice, keys);
            });
        }
        match self.as_parallel_slice_mut() {
            [] | [_] => {}
            slice if u32::try_from(slice.len()).is_ok() => sort::<_, _, u32>(slice, f),
            slice => sort::<_, _, usize>(slice, f),
        }
    }

    /// Sorts the slice in place, and may reorder equal elements. Threads partition it and sort the
    /// pieces, with no scratch on the heap.
    ///
    /// If the order is not total, the elements end up in an unspecified order, as with
    /// [`par_sort`](Self::par_sort).
    ///
    /// # Panics
    ///
    /// Only if a comparison panics. The slice then still has each of its elements once.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let mut values = [3, 1, 2];
    /// values.par_sort_unstable();
    /// assert_eq!(values, [1, 2, 3]);
    /// ```
    fn par_sort_unstable(&mut self)
    where
        T: Ord,
    {
        sort::unstable(self.as_parallel_slice_mut(), &Natural);
    }

    /// As [`par_sort_unstable`](Self::par_sort_unstable), in the order of `compare`.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let mut values = [2.5, -1.0];
    /// values.par_sort_unstable_by(f64::total_cmp);
    /// assert_eq!(values, [-1.0, 2.5]);
    /// ```
    fn par_sort_unstable_by<F>(&mut self, compare: F)
    where
        F: Fn(&T, &T) -> Ordering + Sync,
    {
        sort::unstable(self.as_parallel_slice_mut(), &By(compare));
    }

    /// As [`par_sort_unstable`](Self::par_sort_unstable), by the keys that `f` gives in each
    /// comparison.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let mut values = [3, 1, 2];
    /// values.par_sort_unstable_by_key(|n| -n);
    /// assert_eq!(values, [3, 2, 1]);
    /// ```
    fn par_sort_unstable_by_key<K, F>(&mut self, f: F)
    where
        K: Ord,
        F: Fn(&T) -> K + Sync,
    {
        sort::unstable(self.as_parallel_slice_mut(), &ByKey(f));
    }
}

impl<T: Send> ParallelSliceMut<T> for [T] {
    fn as_parallel_slice_mut(&mut self) -> &mut [T] {
        self
    }
}
