//! Handing disjoint parts of one slice to many threads.

use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;

use crate::iter::protocol::{Items, Own, Source};

/// A shared or mutable slice that can be taken apart through a shared reference.
///
/// # Safety
///
/// `part` must return exactly the elements at its range.
pub(super) unsafe trait Split: Sync {
    type Part: IntoIterator<IntoIter: DoubleEndedIterator + ExactSizeIterator>;

    fn len(&self) -> usize;

    /// # Safety
    ///
    /// `range` must lie within `0..len`, and overlap no other range that this is asked for.
    unsafe fn part(&self, range: Range<usize>) -> Self::Part;
}

// SAFETY: that is what indexing does.
unsafe impl<'data, T: Sync> Split for &'data [T] {
    type Part = &'data [T];

    fn len(&self) -> usize {
        <[T]>::len(self)
    }

    #[inline]
    unsafe fn part(&self, range: Range<usize>) -> &'data [T] {
        &self[range]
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

// SAFETY: `part` returns the elements at its range.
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

/// A slice's chunks, which may be counted from its end.
pub(super) struct Pieces<S, F, const FROM_END: bool> {
    slice: S,
    size: ChunkSize,
    /// std's method for this kind. With its iterator, the compiler knows that exact chunks all have
    /// one length, and takes the checks of their indices out of the loop.
    cut: F,
}

impl<S, F, const FROM_END: bool> Pieces<S, F, FROM_END> {
    /// # Safety
    ///
    /// `cut` must yield no more chunks than `slice::chunks` does.
    pub(super) unsafe fn new(slice: S, size: ChunkSize, cut: F) -> Self {
        Self { slice, size, cut }
    }
}

// SAFETY: a part runs from one chunk's edge to another's, or to the slice's, so it is cut into one
// chunk for each index.
unsafe impl<S: Split, F, I, const FROM_END: bool> Source for Pieces<S, F, FROM_END>
where
    F: Fn(S::Part, usize) -> I + Sync,
    I: Items<Item = S::Part>,
{
    type Item = S::Part;
    type Local = ();
    type Origin = Own;

    fn len(&self) -> usize {
        self.size.count(self.slice.len())
    }

    #[inline]
    unsafe fn items(&self, (): &(), range: Range<usize>) -> impl Items<Item = S::Part> {
        let (len, ChunkSize(size)) = (self.slice.len(), self.size);
        let [start, end] = [range.start, range.end].map(|at| at.saturating_mul(size).min(len));
        let elements = if FROM_END { len - end..len - start } else { start..end };
        // SAFETY: scaling and mirroring stay within the slice, and keep disjoint ranges so.
        (self.cut)(unsafe { self.slice.part(elements) }, size)
    }
}
