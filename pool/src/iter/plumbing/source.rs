//! Items that can be taken by index.

use std::ops::Range;

use super::{Consumer, Feed, IsCut, Run, consume_chunks};
use crate::loops::Options;

/// The items of a range of indices.
pub trait Items: DoubleEndedIterator + ExactSizeIterator {}

impl<I: DoubleEndedIterator + ExactSizeIterator> Items for I {}

/// Items that can be taken by index, from many threads at once.
///
/// # Safety
///
/// `items` must yield exactly one item for each index of its range, and `len` must not change.
pub unsafe trait Source: Sync {
    type Item;
    type Local: Default;

    /// Whether making an item runs a closure of the user's.
    const HAS_EFFECTS: bool = false;

    /// Whether `pass_over_skipped` may have anything to do.
    const SKIPS: bool = false;

    fn len(&self) -> usize;

    /// Makes and drops the items that a `skip` leaves out, for their effects, unless another call
    /// has set about that. It is for a loop that has `options`.
    #[inline]
    fn pass_over_skipped(&self, _options: &Options, _is_cut: IsCut<'_>) {}

    /// The items at `range`.
    ///
    /// # Safety
    ///
    /// `range` must lie within `0..len`, and overlap no other range that this source is asked for.
    /// `local` must be used with this source only, and be dropped before that is moved or dropped.
    unsafe fn items(
        &self,
        local: &Self::Local,
        range: Range<usize>,
    ) -> impl Items<Item = Self::Item>;
}

/// A source as a feed.
pub(crate) struct Feeding<S>(pub(crate) S);

impl<S: Source> Feed for Feeding<S> {
    type Item = S::Item;
    type Local = S::Local;
    const SKIPS: bool = S::SKIPS;

    fn pass_over_skipped(&self, options: &Options, is_cut: IsCut<'_>) {
        self.0.pass_over_skipped(options, is_cut);
    }

    #[inline]
    fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    unsafe fn feed<C: Consumer<S::Item>>(
        &self,
        local: &S::Local,
        chunks: impl Iterator<Item = Range<usize>>,
        consumer: &C,
        run: Run<'_, C::Local>,
    ) -> C::Output {
        // SAFETY: the caller promises the same of the chunks and the local.
        consume_chunks(chunks, |chunk| unsafe { self.0.items(local, chunk) }, consumer, run)
    }
}

/// The methods of `ParallelIterator` for a type whose feed is its source.
macro_rules! fed_by_source {
    () => {
        #[inline]
        fn known_len(&self) -> $crate::iter::plumbing::Len {
            $crate::iter::plumbing::Len::Exact($crate::iter::IndexedParallelIterator::len(self))
        }

        #[inline]
        fn into_feed(self) -> impl $crate::iter::plumbing::Feed<Item = Self::Item> {
            $crate::iter::plumbing::Feeding($crate::iter::IndexedParallelIterator::into_source(
                self,
            ))
        }
    };
}
pub(crate) use fed_by_source;

/// An iterator with the length that std cannot tell: of a chain, or of rows that are flattened.
pub(crate) struct Exact<I> {
    pub(crate) items: I,
    pub(crate) left: usize,
}

impl<I: Iterator> Iterator for Exact<I> {
    type Item = I::Item;

    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        self.left = self.left.checked_sub(1)?;
        self.items.next()
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }

    #[inline]
    fn fold<B, F: FnMut(B, I::Item) -> B>(self, state: B, step: F) -> B {
        self.items.fold(state, step)
    }
}

impl<I: DoubleEndedIterator> DoubleEndedIterator for Exact<I> {
    #[inline]
    fn next_back(&mut self) -> Option<I::Item> {
        self.left = self.left.checked_sub(1)?;
        self.items.next_back()
    }
}

impl<I: Iterator> ExactSizeIterator for Exact<I> {}
