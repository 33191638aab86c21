//! The parallel iterators over a slice's elements and chunks.

use std::convert::identity;

#[cfg(doc)]
use super::slice::{ParallelSlice, ParallelSliceMut};
use super::split::{ChunkSize, Elements, Parts, Pieces};
use crate::iter::plumbing::from_source::{driven_by_source, with_source};
use crate::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator};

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
pub struct Chunks<'data, T, const FROM_END: bool = false> {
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
pub struct ChunksMut<'data, T, const FROM_END: bool = false> {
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
pub struct ChunksExact<'data, T, const FROM_END: bool = false> {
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
pub struct ChunksExactMut<'data, T, const FROM_END: bool = false> {
    pub(super) slice: &'data mut [T],
    pub(super) size: ChunkSize,
    pub(super) remainder: &'data mut [T],
}

impl<'data, T, const FROM_END: bool> ChunksExact<'data, T, FROM_END> {
    /// The elements that are in no whole chunk.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!([1, 2, 3].par_chunks_exact(2).remainder(), [3]);
    /// ```
    pub fn remainder(&self) -> &'data [T] {
        self.remainder
    }
}

impl<'data, T, const FROM_END: bool> ChunksExactMut<'data, T, FROM_END> {
    /// The elements that are in no whole chunk.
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

impl<T, const FROM_END: bool> Clone for ChunksExact<'_, T, FROM_END> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

impl<T> Clone for Iter<'_, T> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

impl<T, const FROM_END: bool> Clone for Chunks<'_, T, FROM_END> {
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

            with_source!(|$this| $source);
        }
    };
}

slice_iterator!(Iter, T: Sync, &'data T, |it| it.slice.len(), Elements(it.slice));
slice_iterator!(IterMut, T: Send, &'data mut T, |it| it.slice.len(), Elements(Parts::new(it.slice)));

/// Makes both directions of `$iter` parallel iterators, and names the one that starts at the end.
/// `$cut` and `$rcut` are std's methods for them.
macro_rules! chunks {
    (
        $iter:ident $reverse:ident $trait:ident::$method:ident,
        $cut:ident $rcut:ident, $bound:ident, $item:ty, $split:path
    ) => {
        slice_iterator!($iter, T: $bound, $item, |it| it.size.count(it.slice.len()), {
            // SAFETY: it is one of std's ways to make chunks.
            unsafe { Pieces::<_, _, false>::new($split(it.slice), it.size, <[T]>::$cut) }
        });
        slice_iterator!($reverse, T: $bound, $item, |it| it.size.count(it.slice.len()), {
            // SAFETY: as above.
            unsafe { Pieces::<_, _, true>::new($split(it.slice), it.size, <[T]>::$rcut) }
        });

        #[doc = concat!(
            "The iterator of [`", stringify!($trait), "::", stringify!($method), "`].\n\n",
            "```\n# use tussah::prelude::*;\nlet mut array = [1, 2];\n",
            "let pairs: tussah::slice::", stringify!($reverse), "<'_, i32> = array.",
            stringify!($method), "(2);\nassert_eq!(pairs.len(), 1);\n```",
        )]
        pub type $reverse<'data, T> = $iter<'data, T, true>;
    };
}

chunks! {
    Chunks RChunks ParallelSlice::par_rchunks,
    chunks rchunks, Sync, &'data [T], identity
}
chunks! {
    ChunksExact RChunksExact ParallelSlice::par_rchunks_exact,
    chunks_exact rchunks_exact, Sync, &'data [T], identity
}
chunks! {
    ChunksMut RChunksMut ParallelSliceMut::par_rchunks_mut,
    chunks_mut rchunks_mut, Send, &'data mut [T], Parts::new
}
chunks! {
    ChunksExactMut RChunksExactMut ParallelSliceMut::par_rchunks_exact_mut,
    chunks_exact_mut rchunks_exact_mut, Send, &'data mut [T], Parts::new
}
