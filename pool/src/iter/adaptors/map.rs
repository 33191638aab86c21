//! Adaptors that turn each item into exactly one other.

use std::fmt;
use std::ops::Range;

use super::before::drive_staged;
use super::pipe::{Piping, Stage, Staged};
use super::transforms::Transform;
use crate::iter::plumbing::from_sink::drive_unindexed;
use crate::iter::plumbing::from_source::with_source;
use crate::iter::protocol::{FeedCallback, IsCut, Items, Sink, Source, SourceCallback};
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

    fn opt_len(&self) -> Option<usize> {
        self.base.opt_len()
    }

    fn exact_len(&self) -> Option<usize> {
        self.base.exact_len()
    }

    fn loop_len(&self) -> Option<usize> {
        self.base.loop_len()
    }

    fn loop_options(&self) -> Options {
        self.base.loop_options().with_local::<F::Local>()
    }

    #[inline]
    fn drive_into<K: Sink<F::Out>>(self, options: &mut Options, sink: &K) -> K::Output {
        let output;
        // As in `Pipe`.
        {
            let stage = Each(self.transform);
            output = self.base.drive_into(options, &Staged { stage: &stage, sink });
        }
        output
    }

    fn feed_len(&self) -> Option<usize> {
        self.base.feed_len()
    }

    #[inline]
    fn with_feed<CB: FeedCallback<Self::Item>>(self, callback: CB) -> CB::Output {
        self.base.with_feed(Piping(Each(self.transform), callback))
    }

    drive_unindexed!(|this, consumer| drive_staged(this.base, Each(this.transform), consumer));
}

impl<I, F> IndexedParallelIterator for Map<I, F>
where
    I: IndexedParallelIterator,
    F: Transform<I::Item, Out: Send>,
{
    fn len(&self) -> usize {
        self.base.len()
    }

    with_source!(|this, callback| this.base.with_source(Mapping(this.transform, callback)));
}

struct Mapping<F, CB>(F, CB);

impl<T, F: Transform<T>, CB: SourceCallback<F::Out>> SourceCallback<T> for Mapping<F, CB> {
    type Output = CB::Output;

    #[inline]
    fn call<S: Source<Item = T>>(self, inner: S) -> CB::Output {
        self.1.call(Mapped { inner, transform: self.0 })
    }
}

/// A transform as a stage.
struct Each<F>(F);

impl<T, F: Transform<T>> Stage<T> for Each<F> {
    type Out = F::Out;
    type Local = F::Local;
    const KEEPS_COUNT: bool = true;
    const HAS_EFFECTS: bool = F::HAS_EFFECTS;

    #[inline]
    fn apply(
        &self,
        local: &mut F::Local,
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
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.items.size_hint()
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
    type Origin = S::Origin;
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
