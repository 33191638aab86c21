//! Items that are parallel iterators themselves, each of which runs as a loop within the loop.

use std::ops::Range;

use super::Map;
use super::transforms::Transform;
use crate::iter::plumbing::{Consumer, Feed, Halting, Run, drive};
use crate::iter::{IntoParallelIterator, ParallelIterator};
use crate::loops::Options;
use crate::tuning::HALTING_STEP;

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
        self.base.loop_options()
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

struct Nesting<'a, C> {
    consumer: &'a C,
    outer: &'a Options,
}

impl<C> Nesting<'_, C> {
    fn run_inner<I: ParallelIterator>(&self, local: C::Local, inner: I) -> C::Output
    where
        C: Consumer<I::Item>,
    {
        let Options { reproducible, paced, location, max_threads, .. } = *self.outer;
        // Threads that came for an inner loop would each make state, and be more than the outer may
        // have.
        let is_shared = !C::HAS_STATE && max_threads == usize::MAX;
        let max_threads = if is_shared { usize::MAX } else { 1 };
        let options = inner.loop_options().and(Options {
            reproducible,
            paced,
            location,
            max_threads,
            ..Options::DEFAULT
        });
        let mut feed = inner.into_feed();
        // A reproducible loop must have the same runs with any `max_threads`.
        if feed.len() > 1 && (options.max_threads > 1 || options.reproducible && !C::HAS_STATE) {
            return drive(feed, options, self.consumer);
        }
        let run = Run { start: 0, local, options: &options };
        let mut output = self.run_here(&feed, run);
        while feed.has_more() && !self.ends_with(&output) {
            feed.advance();
            output = self.consumer.combine(output, self.run_here(&feed, run));
        }
        drop(feed);
        output
    }

    /// Feeds all of `feed` on this thread. It may be called once for each `advance`.
    fn run_here<F: Feed>(&self, feed: &F, run: Run<'_, C::Local>) -> C::Output
    where
        C: Consumer<F::Item>,
    {
        let (len, local) = (feed.len(), F::Local::default());
        let step = if C::HALTING.is_possible() { HALTING_STEP } else { usize::MAX };
        let chunk = |start: usize| start..start.saturating_add(step).min(len);
        let mut chunks = (0..len.max(1)).step_by(step).map(chunk).peekable();
        let mut total = None;
        loop {
            let these = chunks.next().into_iter().chain(&mut chunks);
            // SAFETY: the chunks cover `0..len` once, and the local is this call's.
            let output = unsafe { feed.feed(&local, these, self.consumer, run) };
            let output = self.append(total, output);
            if chunks.peek().is_none() || feed.is_spent() || self.ends_with(&output) {
                drop(local);
                return output;
            }
            total = Some(output);
        }
    }

    fn append<T>(&self, earlier: Option<C::Output>, output: C::Output) -> C::Output
    where
        C: Consumer<T>,
    {
        match earlier {
            Some(earlier) => self.consumer.combine(earlier, output),
            None => output,
        }
    }

    fn ends_with<T>(&self, output: &C::Output) -> bool
    where
        C: Consumer<T>,
    {
        self.consumer.is_decisive(output) || self.consumer.is_cut()
    }
}

impl<P: IntoParallelIterator, C: Consumer<P::Item>> Consumer<P> for Nesting<'_, C> {
    type Local = C::Local;
    type Output = C::Output;
    const CONSTANT: Option<C::Output> = C::CONSTANT;
    const HAS_STATE: bool = C::HAS_STATE;
    const HALTING: Halting = C::HALTING;

    fn consume(&self, local: C::Local, start: usize, items: impl Iterator<Item = P>) -> C::Output {
        let mut total = None;
        for inner in items {
            let output = self.append(total, self.run_inner(local, inner.into_par_iter()));
            if self.ends_with(&output) {
                return output;
            }
            total = Some(output);
        }
        total.unwrap_or_else(|| self.consumer.consume(local, start, std::iter::empty()))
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
