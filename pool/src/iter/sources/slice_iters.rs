//! The parallel iterators over slices.

use std::ops::Range;

use super::pieces::stretch;
#[cfg(doc)]
use super::slice::{ParallelSlice, ParallelSliceMut};
use super::split::{ChunkSize, Elements, Parts, Pieces};
use crate::iter::plumbing::{Source, fed_by_source};
use crate::iter::{
    Indexed, IndexedParallelIterator, IndexedSource, IntoParallelIterator, ParallelIterator,
    Unindexed, UnindexedSource,
};

/// The parallel iterator over `&[T]`.
///
/// ```
/// use tussah::prelude::*;
///
/// let values: tussah::slice::Iter<'_, i32> = [1, 2].par_iter();
/// assert_eq!(values.len(), 2);
/// ```
#[derive(Debug)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct Iter<'data, T> {
    pub(super) slice: &'data [T],
}

/// The parallel iterator over `&mut [T]`.
///
/// ```
/// use tussah::prelude::*;
///
/// let mut array = [1, 2];
/// let values: tussah::slice::IterMut<'_, i32> = array.par_iter_mut();
/// assert_eq!(values.len(), 2);
/// ```
#[derive(Debug)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct IterMut<'data, T> {
    pub(super) slice: &'data mut [T],
}

/// The iterator of [`ParallelSlice::par_chunks`].
///
/// ```
/// use tussah::prelude::*;
///
/// let pairs: tussah::slice::Chunks<'_, i32> = [1, 2, 3].par_chunks(2);
/// assert_eq!(pairs.len(), 2);
/// ```
#[derive(Debug)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct Chunks<'data, T> {
    pub(super) slice: &'data [T],
    pub(super) size: ChunkSize,
}

/// The iterator of [`ParallelSliceMut::par_chunks_mut`].
///
/// ```
/// use tussah::prelude::*;
///
/// let mut array = [1, 2, 3];
/// let pairs: tussah::slice::ChunksMut<'_, i32> = array.par_chunks_mut(2);
/// assert_eq!(pairs.len(), 2);
/// ```
#[derive(Debug)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct ChunksMut<'data, T> {
    pub(super) slice: &'data mut [T],
    pub(super) size: ChunkSize,
}

/// The iterator of [`ParallelSlice::par_chunks_exact`].
///
/// ```
/// # use tussah::prelude::*;
/// let array = [1, 2, 3];
/// let pairs: tussah::slice::ChunksExact<'_, i32> = array.par_chunks_exact(2);
/// assert_eq!(pairs.len(), 1);
/// ```
#[derive(Debug)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct ChunksExact<'data, T> {
    pub(super) slice: &'data [T],
    pub(super) size: ChunkSize,
    pub(super) remainder: &'data [T],
}

/// The iterator of [`ParallelSliceMut::par_chunks_exact_mut`].
///
/// ```
/// # use tussah::prelude::*;
/// let mut array = [1, 2, 3];
/// let pairs: tussah::slice::ChunksExactMut<'_, i32> = array.par_chunks_exact_mut(2);
/// assert_eq!(pairs.len(), 1);
/// ```
#[derive(Debug)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct ChunksExactMut<'data, T> {
    pub(super) slice: &'data mut [T],
    pub(super) size: ChunkSize,
    pub(super) remainder: &'data mut [T],
}

impl<'data, T> ChunksExact<'data, T> {
    /// The elements after the last whole chunk.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!([1, 2, 3].par_chunks_exact(2).remainder(), [3]);
    /// ```
    pub fn remainder(&self) -> &'data [T] {
        self.remainder
    }
}

impl<'data, T> ChunksExactMut<'data, T> {
    /// The elements after the last whole chunk.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!([1, 2, 3].par_chunks_exact_mut(2).remainder(), [3]);
    /// ```
    pub fn remainder(&mut self) -> &mut [T] {
        self.remainder
    }

    /// The same elements, in the place of the iterator.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!([1, 2, 3].par_chunks_exact_mut(2).into_remainder(), [3]);
    /// ```
    pub fn into_remainder(self) -> &'data mut [T] {
        self.remainder
    }

    /// The same elements, which outlive the iterator. Later calls get none.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let mut values = [1, 2, 3];
    /// let mut pairs = values.par_chunks_exact_mut(2);
    /// let rest = pairs.take_remainder();
    /// pairs.for_each(|pair| pair.reverse());
    /// rest.fill(0);
    /// assert_eq!(values, [2, 1, 0]);
    /// ```
    pub fn take_remainder(&mut self) -> &'data mut [T] {
        std::mem::take(&mut self.remainder)
    }
}

impl<T> Clone for ChunksExact<'_, T> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

impl<T> Clone for Iter<'_, T> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

impl<T> Clone for Chunks<'_, T> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

macro_rules! borrowed_as_slice {
    ($([$($length:tt)*] $collection:ty),*) => {$(
        impl<'data, T: Sync, $($length)*> IntoParallelIterator for &'data $collection {
            type Iter = Iter<'data, T>;
            type Item = &'data T;

            fn into_par_iter(self) -> Self::Iter {
                Iter { slice: self }
            }
        }

        impl<'data, T: Send, $($length)*> IntoParallelIterator for &'data mut $collection {
            type Iter = IterMut<'data, T>;
            type Item = &'data mut T;

            fn into_par_iter(self) -> Self::Iter {
                IterMut { slice: self }
            }
        }
    )*};
}

borrowed_as_slice!([] [T], [] Vec<T>, [] Box<[T]>, [const N: usize] [T; N]);

/// Makes `$iter` a parallel iterator of `$len` items, which come from `$source`.
macro_rules! slice_iterator {
    ($iter:ident, T: $bound:ident, $item:ty, |$this:ident| $len:expr, $source:expr) => {
        impl<'data, T: $bound> ParallelIterator for $iter<'data, T> {
            type Item = $item;

            fed_by_source!();
        }

        impl<T: $bound> IndexedParallelIterator for $iter<'_, T> {
            #[inline]
            fn len(&self) -> usize {
                let $this = self;
                $len
            }

            #[inline]
            fn into_source(self) -> impl Source<Item = Self::Item> {
                let $this = self;
                $source
            }
        }
    };
}

slice_iterator!(Iter, T: Sync, &'data T, |it| it.slice.len(), Elements(it.slice));
slice_iterator!(IterMut, T: Send, &'data mut T, |it| it.slice.len(), Elements(Parts::new(it.slice)));
slice_iterator!(Chunks, T: Sync, &'data [T], |it| it.size.count(it.slice.len()), {
    Pieces(it.slice, it.size)
});
slice_iterator!(ChunksMut, T: Send, &'data mut [T], |it| it.size.count(it.slice.len()), {
    Pieces(Parts::new(it.slice), it.size)
});
slice_iterator!(ChunksExact, T: Sync, &'data [T], |it| it.size.count(it.slice.len()), {
    Pieces(it.slice, it.size)
});
slice_iterator!(ChunksExactMut, T: Send, &'data mut [T], |it| it.size.count(it.slice.len()), {
    Pieces(Parts::new(it.slice), it.size)
});

/// The iterator of [`ParallelSlice::par_windows`].
///
/// ```
/// # use tussah::prelude::*;
/// let items: tussah::slice::Windows<'_, _> = [1, 2].par_windows(2);
/// ```
pub type Windows<'data, T> = Indexed<Overlapping<'data, T>>;

#[derive(Debug)]
pub struct Overlapping<'data, T>(pub(super) &'data [T], pub(super) usize);

impl<T> Clone for Overlapping<'_, T> {
    fn clone(&self) -> Self {
        Self(self.0, self.1)
    }
}

impl<'data, T: Sync> IndexedSource for Overlapping<'data, T> {
    type Item = &'data [T];

    fn len(&self) -> usize {
        self.0.windows(self.1).len()
    }

    #[inline]
    fn item(&self, index: usize) -> &'data [T] {
        &self.0[index..][..self.1]
    }
}

/// The iterator of [`ParallelSlice::par_split`].
///
/// ```
/// # use tussah::prelude::*;
/// let items: tussah::slice::Split<'_, _, _> = [1, 2].par_split(|&n| n == 1);
/// ```
pub type Split<'data, T, P> = Unindexed<Separated<'data, T, P>>;

#[derive(Clone, Debug)]
pub struct Separated<'data, T, P>(pub(super) &'data [T], pub(super) P);

impl<'data, T: Sync, P: Fn(&T) -> bool + Send + Sync> UnindexedSource for Separated<'data, T, P> {
    type Item = &'data [T];

    fn positions(&self) -> usize {
        self.0.len().checked_add(1).expect("the slice has too many pieces to count")
    }

    fn items(&self, positions: Range<usize>) -> impl Iterator<Item = &'data [T]> {
        let Self(slice, separator) = self;
        let find = |range: Range<usize>| {
            let at = range.start + slice[range].iter().position(separator)?;
            Some(at..at + 1)
        };
        let pieces = stretch(slice.len(), positions, find).into_iter();
        pieces.flat_map(move |(pieces, _)| slice[pieces].split(separator))
    }
}
