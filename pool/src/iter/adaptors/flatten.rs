//! Items that are parallel iterators themselves, each of which runs as a loop within the loop.

use std::iter;
use std::ops::Range;

use super::Map;
use super::resumed::Resumed;
use super::transforms::Transform;
use crate::iter::plumbing::{Consumer, Feed, Halting, IsCut, Len, Run, drive};
use crate::iter::{IntoParallelIterator, ParallelIterator};
use crate::loops::Options;

/// The iterator of [`ParallelIterator::flatten`].
///
/// ```
/// # use tussah::prelude::*;
/// let all: tussah::iter::Flatten<_> = [0..1, 0..2].into_par_iter().flatten();
/// assert_eq!(all.count(), 3);
/// ```
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct Flatten<I> {
    base: I,
}

alias! {
    FlatMap<I, F> = Flatten<Map<I, Entering<F>>>,
    ParallelIterator::flat_map,
    "(0..3).into_par_iter().flat_map(|n| 0..n)", 3
}

/// The transform of `flat_map`. What the closure returns need not be `Send`, but its iterator is.
#[derive(Clone, Debug)]
pub struct Entering<F>(F);

impl<T, R: IntoParallelIterator, F: Fn(T) -> R + Send + Sync> Transform<T> for Entering<F> {
    type Out = R::Iter;
    type Local = ();

    #[inline]
    fn bind(&self, (): &()) -> impl FnMut(T) -> R::Iter {
        |item| self.0(item).into_par_iter()
    }
}

impl<I> Flatten<I> {
    pub(crate) fn new(base: I) -> Self {
        Self { base }
    }
}

impl<I, F> FlatMap<I, F> {
    pub(crate) fn mapping(base: I, map_op: F) -> Self {
        Self::new(Map::new(base, Entering(map_op)))
    }
}

impl<I: ParallelIterator<Item: IntoParallelIterator>> ParallelIterator for Flatten<I> {
    type Item = <I::Item as IntoParallelIterator>::Item;

    fn loop_options(&self) -> Options {
        let base = self.base.loop_options();
        Options { flattens: base.flattens.saturating_add(1), ..base }
    }

    #[inline]
    fn into_feed(self) -> impl Feed<Item = Self::Item> {
        Flatten { base: self.base.into_feed() }
    }
}

impl<F: Feed<Item: IntoParallelIterator>> Feed for Flatten<F> {
    type Item = <F::Item as IntoParallelIterator>::Item;
    type Local = F::Local;
    const MAY_BE_SPENT: bool = F::MAY_BE_SPENT;
    const SKIPS: bool = F::SKIPS;

    fn pass_over_skipped(&self, options: &Options, is_cut: IsCut<'_>) {
        self.base.pass_over_skipped(options, is_cut);
    }

    fn len(&self) -> usize {
        self.base.len()
    }

    #[inline]
    unsafe fn feed<C: Consumer<Self::Item>>(
        &self,
        local: &F::Local,
        chunks: impl Iterator<Item = Range<usize>>,
        consumer: &C,
        run: Run<'_, C::Local>,
    ) -> C::Output {
        // SAFETY: the caller's promises hold for the base too.
        unsafe { self.base.feed(local, chunks, &Nesting { consumer, outer: run.options }, run) }
    }

    fn is_spent(&self) -> bool {
        self.base.is_spent()
    }

    fn has_more(&self) -> bool {
        self.base.has_more()
    }

    fn advance(&mut self) {
        self.base.advance();
    }
}

fn skips<F: Feed>(_: &F) -> bool {
    F::SKIPS
}

struct Nesting<'a, C> {
    consumer: &'a C,
    outer: &'a Options,
}

impl<C> Nesting<'_, C> {
    /// Runs `inner`, and combines the `earlier` output with its own. Its large frame is gone when
    /// the next inner iterator is made, which may recurse.
    #[inline(never)]
    fn run_inner<I: ParallelIterator>(
        &self,
        local: C::Local,
        earlier: Option<C::Output>,
        inner: I,
    ) -> C::Output
    where
        C: Consumer<I::Item>,
    {
        let Options { reproducible, builds, flattens, .. } = *self.outer;
        // A thread that waits at one level helps at the next, where it cannot reach its state. If
        // it kept that, it would have two.
        let local = if flattens > 1 { Default::default() } else { local };
        let options = inner.loop_options().and(Options {
            reproducible,
            builds,
            ..self.outer.for_inner_loop()
        });
        let has_indices = matches!(inner.known_len(), Len::Exact(_));
        let feed = inner.into_feed();
        let resumed = Resumed::new(self.consumer, local, earlier, has_indices);
        let output = if feed.len() > 1 || feed.has_more() || skips(&feed) {
            drive(feed, options, &resumed)
        } else {
            let (local, run) = (Default::default(), Run { start: 0, local: (), options: &options });
            // SAFETY: this is the feed's only chunk, and the local is dropped before the feed.
            let output = unsafe { feed.feed(&local, iter::once(0..feed.len()), &resumed, run) };
            drop(local);
            drop(feed);
            output
        };
        resumed.finish(output)
    }
}

impl<P: IntoParallelIterator, C: Consumer<P::Item>> Consumer<P> for Nesting<'_, C> {
    type Local = C::Local;
    type Output = C::Output;
    const CONSTANT: Option<C::Output> = C::CONSTANT;
    const REDUCES_GROWING_VALUES: bool = C::REDUCES_GROWING_VALUES;
    const HALTING: Halting = C::HALTING;

    #[inline]
    fn consume(&self, local: C::Local, start: usize, items: impl Iterator<Item = P>) -> C::Output {
        let mut total = None;
        for inner in items {
            let output = self.run_inner(local, total, inner.into_par_iter());
            if self.consumer.is_decisive(&output)
                || C::HALTING.is_possible() && self.consumer.is_cut()
            {
                return output;
            }
            total = Some(output);
        }
        total.unwrap_or_else(|| self.consumer.consume(local, start, iter::empty()))
    }

    fn combine(&self, left: C::Output, right: C::Output) -> C::Output {
        self.consumer.combine(left, right)
    }

    fn is_decisive(&self, output: &C::Output) -> bool {
        self.consumer.is_decisive(output)
    }

    fn is_cut(&self) -> bool {
        self.consumer.is_cut()
    }
}
