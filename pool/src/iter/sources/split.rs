//! Handing disjoint parts of one slice to many threads.

use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;

use crate::iter::protocol::{Items, Own, Source};

/// A shared or mutable slice that can be taken apart through a shared reference.
///
/// # Safety
///
/// `part` must return exactly the elements at its range, and `chunks` must cut as `slice::chunks`.
pub(super) unsafe trait Split: Sync {
    type Part: IntoIterator<IntoIter: DoubleEndedIterator + ExactSizeIterator>;

    fn len(&self) -> usize;

    /// # Safety
    ///
    /// `range` must lie within `0..len`, and overlap no other range that this is asked for.
    unsafe fn part(&self, range: Range<usize>) -> Self::Part;

    fn chunks(part: Self::Part, size: usize) -> impl Items<Item = Self::Part>;
}

// SAFETY: both methods are std's.
unsafe impl<'data, T: Sync> Split for &'data [T] {
    type Part = &'data [T];

    fn len(&self) -> usize {
        <[T]>::len(self)
    }

    #[inline]
    unsafe fn part(&self, range: Range<usize>) -> &'data [T] {
        &self[range]
    }

    #[inline]
    fn chunks(part: Self, size: usize) -> impl Items<Item = Self> {
        part.chunks(size)
    }
}

/// A mutable slice that is being given away in parts.
pub(super) struct Parts<'data, T> {
    slice: NonNull<[T]>,
    borrow: PhantomData<&'data mut [T]>,
}

// SAFETY: sharing this lets a thread get `&mut T`s that no other has, which is sending them.
unsafe impl<T: Send> Sync for Parts<'_, T> {}

impl<'data, T> Parts<'data, T> {
    pub(crate) fn new(slice: &'data mut [T]) -> Self {
        Self { slice: slice.into(), borrow: PhantomData }
    }
}

// SAFETY: `part` returns the elements at its range, and `chunks` is std's.
unsafe impl<'data, T: Send> Split for Parts<'data, T> {
    type Part = &'data mut [T];

    fn len(&self) -> usize {
        self.slice.len()
    }

    #[inline]
    unsafe fn part(&self, range: Range<usize>) -> &'data mut [T] {
        let first = self.slice.cast::<T>().as_ptr();
        // SAFETY: the range is within the borrowed slice, and nobody else gets any of it.
        unsafe { std::slice::from_raw_parts_mut(first.add(range.start), range.len()) }
    }

    #[inline]
    fn chunks(part: Self::Part, size: usize) -> impl Items<Item = Self::Part> {
        part.chunks_mut(size)
    }
}

/// A slice's elements, one by one.
pub(super) struct Elements<S>(pub(super) S);

// SAFETY: a part has one element for each index.
unsafe impl<S: Split> Source for Elements<S> {
    type Item = <S::Part as IntoIterator>::Item;
    type Local = ();
    type Origin = Own;

    fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    unsafe fn items(&self, (): &(), range: Range<usize>) -> impl Items<Item = Self::Item> {
        // SAFETY: the caller promises the same of `range`.
        unsafe { self.0.part(range) }.into_iter()
    }
}

/// The length of a chunk, which is not zero.
#[derive(Clone, Copy, Debug)]
pub(super) struct ChunkSize(usize);

impl ChunkSize {
    #[track_caller]
    pub(crate) fn new(size: usize) -> Self {
        assert!(size > 0, "chunk_size must not be zero");
        Self(size)
    }

    /// The chunks in `len` elements.
    pub(super) fn count(self, len: usize) -> usize {
        len.div_ceil(self.0)
    }
}

/// A slice's chunks.
pub(super) struct Pieces<S>(pub(super) S, pub(super) ChunkSize);

// SAFETY: a part runs from one chunk's start to another's, or to the end, so it is cut into one
// chunk for each index.
unsafe impl<S: Split> Source for Pieces<S> {
    type Item = S::Part;
    type Local = ();
    type Origin = Own;

    fn len(&self) -> usize {
        self.1.count(self.0.len())
    }

    #[inline]
    unsafe fn items(&self, (): &(), range: Range<usize>) -> impl Items<Item = S::Part> {
        let Self(slice, ChunkSize(size)) = self;
        let at = |chunk: usize| chunk.saturating_mul(*size).min(slice.len());
        // SAFETY: `at` stays within the slice and never decreases, so disjoint ranges stay
        // disjoint.
        S::chunks(unsafe { slice.part(at(range.start)..at(range.end)) }, *size)
    }
}

/// A slice's chunks, counted from its end.
pub(super) struct PiecesFromEnd<S>(pub(super) S, pub(super) ChunkSize);

// SAFETY: it maps each index to one chunk.
unsafe impl<S: Split> Source for PiecesFromEnd<S> {
    type Item = S::Part;
    type Local = ();
    type Origin = Own;

    fn len(&self) -> usize {
        self.1.count(self.0.len())
    }

    #[inline]
    unsafe fn items(&self, (): &(), range: Range<usize>) -> impl Items<Item = S::Part> {
        let Self(slice, ChunkSize(size)) = self;
        let at = |chunk: usize| slice.len().saturating_sub(chunk.saturating_mul(*size));
        // SAFETY: `at` stays within the slice and never increases, and each index comes once.
        range.map(move |chunk| unsafe { slice.part(at(chunk + 1)..at(chunk)) })
    }
}
