//! Adaptors that turn each item into exactly one other.

use std::fmt;
use std::ops::Range;

use super::pipe::{Piped, Stage};
use super::transforms::Transform;
use crate::iter::plumbing::{Feed, IsCut, Items, Len, Source};
use crate::iter::{IndexedParallelIterator, ParallelIterator};
use crate::loops::Options;

/// The iterator of [`ParallelIterator::map`].
///
/// ```
/// use tussah::{iter::Map, prelude::*};
///
/// let doubled: Map<_, _> = (0..3).into_par_iter().map(|n| 2 * n);
/// assert_eq!(doubled.len(), 3);
/// ```
#[derive(Clone)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct Map<I, F> {
    base: I,
    transform: F,
}

impl<I, F> Map<I, F> {
    pub(crate) fn new(base: I, transform: F) -> Self {
        Self { base, transform }
    }
}

impl<I: fmt::Debug, F> fmt::Debug for Map<I, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Map").field("base", &self.base).finish_non_exhaustive()
    }
}

impl<I: ParallelIterator, F: Transform<I::Item, Out: Send>> ParallelIterator for Map<I, F> {
    type Item = F::Out;

    fn known_len(&self) -> Len {
        self.base.known_len()
    }

    fn loop_options(&self) -> Options {
        self.base.loop_options().with_local::<F::Local>()
    }

    #[inline]
    fn into_feed(self) -> impl Feed<Item = F::Out> {
        Piped { base: self.base.into_feed(), stage: Each(self.transform) }
    }
}

impl<I, F> IndexedParallelIterator for Map<I, F>
where
    I: IndexedParallelIterator,
    F: Transform<I::Item, Out: Send>,
{
    fn len(&self) -> usize {
        self.base.len()
    }

    fn into_source(self) -> impl Source<Item = F::Out> {
        Mapped { inner: self.base.into_source(), transform: self.transform }
    }
}

/// A transform as a stage of a feed.
struct Each<F>(F);

impl<T, F: Transform<T>> Stage<T> for Each<F> {
    type Out = F::Out;
    type Local = F::Local;

    #[inline]
    fn apply(
        &self,
        local: &F::Local,
        items: impl Iterator<Item = T>,
    ) -> impl Iterator<Item = F::Out> {
        MapItems { items, map: self.0.bind(local) }
    }
}

/// `items.map(map)`, with a `fold` that is inlined. std's is a further frame in each recursion.
struct MapItems<I, F> {
    items: I,
    map: F,
}

impl<I: Iterator, T, F: FnMut(I::Item) -> T> Iterator for MapItems<I, F> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        self.items.next().map(&mut self.map)
    }

    #[inline]
    fn fold<B, G: FnMut(B, T) -> B>(self, state: B, mut step: G) -> B {
        let Self { items, mut map } = self;
        items.fold(state, move |state, item| step(state, map(item)))
    }
}

/// A transform after a source.
struct Mapped<S, F> {
    inner: S,
    transform: F,
}

// SAFETY: it yields one item for each of the inner source's.
unsafe impl<S: Source, F: Transform<S::Item>> Source for Mapped<S, F> {
    type Item = F::Out;
    type Local = (F::Local, S::Local);
    const HAS_EFFECTS: bool = F::HAS_EFFECTS || S::HAS_EFFECTS;
    const SKIPS: bool = S::SKIPS;

    fn len(&self) -> usize {
        self.inner.len()
    }

    #[inline]
    fn pass_over_skipped(&self, options: &Options, is_cut: IsCut<'_>) {
        self.inner.pass_over_skipped(options, is_cut);
    }

    #[inline]
    unsafe fn items(&self, local: &Self::Local, range: Range<usize>) -> impl Items<Item = F::Out> {
        // SAFETY: the caller's promises hold for the inner source too.
        let items = unsafe { self.inner.items(&local.1, range) };
        // It is bound for each item, since the iterators of two ranges may be alive at once.
        items.map(|item| self.transform.bind(&local.0)(item))
    }
}
