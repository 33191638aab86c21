//! Items that can be taken by index.

use std::ops::Range;

use super::{Feed, FeedCallback, IsCut, Origin, Run, Sink, consume_chunks};
use crate::iter::IndexedParallelIterator;
use crate::loops::Options;

/// The items of a range of indices.
pub trait Items: DoubleEndedIterator + ExactSizeIterator {}

impl<I: DoubleEndedIterator + ExactSizeIterator> Items for I {}

/// Items that can be taken by index, from many threads at once.
///
/// # Safety
///
/// `items` must yield no more than one item for each index of its range, and `len` must not change.
/// Only another crate's producer that is at fault yields fewer.
pub unsafe trait Source: Sync {
    type Item;
    type Local: Default;
    type Origin: Origin;

    /// Whether making an item runs a closure of the user's.
    const HAS_EFFECTS: bool = false;

    /// Whether `pass_over_skipped` may have anything to do.
    const SKIPS: bool = false;

    /// Whether its items come from another crate's producer, which may be costly to split.
    const IS_FOREIGN: bool = Self::Origin::IS_FOREIGN;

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

/// A closure that is generic over a source. A source is lent and not returned, because another
/// crate's producer is.
pub trait SourceCallback<T> {
    type Output;

    fn call<S: Source<Item = T>>(self, source: S) -> Self::Output;
}

/// The same for two sources.
pub(crate) trait PairCallback<A, B> {
    type Output;

    fn call(self, first: impl Source<Item = A>, second: impl Source<Item = B>) -> Self::Output;
}

/// Gives `callback` the sources of both iterators.
#[inline]
pub(crate) fn with_both<A, B, CB>(first: A, second: B, callback: CB) -> CB::Output
where
    A: IndexedParallelIterator,
    B: IndexedParallelIterator,
    CB: PairCallback<A::Item, B::Item>,
{
    struct First<B, CB>(B, CB);
    struct Second<S, CB>(S, CB);

    impl<T, B: IndexedParallelIterator, CB: PairCallback<T, B::Item>> SourceCallback<T>
        for First<B, CB>
    {
        type Output = CB::Output;

        #[inline]
        fn call<S: Source<Item = T>>(self, first: S) -> CB::Output {
            self.0.with_source(Second(first, self.1))
        }
    }

    impl<T, A: Source, CB: PairCallback<A::Item, T>> SourceCallback<T> for Second<A, CB> {
        type Output = CB::Output;

        #[inline]
        fn call<S: Source<Item = T>>(self, second: S) -> CB::Output {
            self.1.call(self.0, second)
        }
    }

    first.with_source(First(second, callback))
}

/// A source as a feed.
pub(crate) struct Feeding<S>(pub(crate) S);

/// Gives a callback a source as a feed.
pub(crate) struct AsFeed<CB>(pub(crate) CB);

impl<T, CB: FeedCallback<T>> SourceCallback<T> for AsFeed<CB> {
    type Output = CB::Output;

    #[inline]
    fn call<S: Source<Item = T>>(self, source: S) -> CB::Output {
        self.0.call(Feeding(source))
    }
}

impl<S: Source> Feed for Feeding<S> {
    type Item = S::Item;
    type Local = S::Local;
    const IS_SOURCE: bool = true;
    const SKIPS: bool = S::SKIPS;
    const IS_FOREIGN: bool = S::IS_FOREIGN;

    fn pass_over_skipped(&self, options: &Options, is_cut: IsCut<'_>) {
        self.0.pass_over_skipped(options, is_cut);
    }

    #[inline]
    fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    unsafe fn feed<K: Sink<S::Item>>(
        &self,
        (own, local): &mut (S::Local, K::Local),
        run: &Run<'_>,
        chunks: impl Iterator<Item = Range<usize>>,
        sink: &K,
    ) -> K::Output {
        // SAFETY: the caller promises the same of the chunks and the local.
        consume_chunks(chunks, |chunk| unsafe { self.0.items(own, chunk) }, sink, local, run)
    }
}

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
