//! Parallel iterators over slices and their chunks.

use super::split::{ChunkSize, Elements, Parts, Pieces};
use crate::iter::plumbing::{Source, driven_by_source};
use crate::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator};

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
}

impl<T: Send> ParallelSliceMut<T> for [T] {
    fn as_parallel_slice_mut(&mut self) -> &mut [T] {
        self
    }
}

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
    slice: &'data [T],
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
    slice: &'data mut [T],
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
    slice: &'data [T],
    size: ChunkSize,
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
    slice: &'data mut [T],
    size: ChunkSize,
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

            driven_by_source!();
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
