//! Items that are parallel iterators themselves, each of which runs as a loop within the loop.

use std::iter;
use std::panic::Location;

use super::Map;
use super::resumed::Resumed;
use super::transforms::Transform;
use crate::iter::plumbing::from_sink::drive_unindexed;
use crate::iter::plumbing::{Consumer, Folder, Reducer, UnindexedConsumer, crossing};
use crate::iter::protocol::{Cut, Nature, Onto, Sink, as_inner_sink};
use crate::iter::{IntoParallelIterator, ParallelIterator};
use crate::loops::{Builds, Options};
use crate::scheduler::is_in_a_pool;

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

    fn loop_len(&self) -> Option<usize> {
        self.base.loop_len()
    }

    fn loop_options(&self) -> Options {
        let base = self.base.loop_options();
        Options { flattens: base.flattens.saturating_add(1), ..base }
    }

    #[inline]
    fn drive_into<K: Sink<Self::Item>>(self, options: &mut Options, sink: &K) -> K::Output {
        let Options { max_threads, location, reproducible, builds, flattens, .. } = *options;
        let (is_limited, is_deep) = (max_threads != usize::MAX, flattens > 1);
        let nesting = Nesting { sink, location, is_limited, reproducible, builds, is_deep };
        self.base.drive_into(options, &nesting)
    }

    drive_unindexed!(|this, rest| {
        let outer = crossing::borrow(|waiting| waiting).and(this.loop_options());
        let options = &Options { reproducible: outer.reproducible, ..outer.for_inner_loop() };
        this.base.drive_unindexed(Flattening { rest, options, total: () })
    });
}

/// The sink of the outer loop, with what the inner ones take from its options.
struct Nesting<'a, K> {
    sink: &'a K,
    location: Option<&'static Location<'static>>,
    /// Threads that came for an inner loop could then be more than the chain may have.
    is_limited: bool,
    reproducible: bool,
    builds: Builds,
    /// A thread that waits at one level then helps at the next, where it cannot reach its state.
    /// If it kept that, it would have two.
    is_deep: bool,
}

impl<K> Nesting<'_, K> {
    /// Runs `inner`, and adds its output to the `total`. Its large frame is gone when the next
    /// inner iterator is made, which may recurse.
    #[inline(never)]
    fn run_inner<I: ParallelIterator>(
        &self,
        local: &mut K::Local,
        cut: &Cut<'_>,
        total: &mut Option<K::Output>,
        inner: I,
    ) where
        K: Sink<I::Item>,
    {
        let Self { sink, location, is_limited, reproducible, builds, is_deep } = *self;
        let max_threads = if is_limited { 1 } else { usize::MAX };
        let inherited = Options { max_threads, location, reproducible, builds, ..Options::DEFAULT };
        let mut options = inner.loop_options().and(inherited);
        let has_indices = inner.opt_len().is_some();
        // A thread outside the pool may not be one of the inner loop's.
        let has_state = const { size_of::<K::Local>() > 0 };
        let lends = !is_deep && !K::NATURE.folds && (!has_state || is_in_a_pool());
        let local = lends.then_some(local);
        let resumed = Resumed::new(sink, cut, local, total.take(), has_indices);
        let output = inner.drive_into(&mut options, &resumed);
        *total = Some(resumed.finish(output));
    }
}

impl<P: IntoParallelIterator, K: Sink<P::Item>> Sink<P> for Nesting<'_, K> {
    /// With whether the run has had an inner loop, each of which flushes for itself.
    type Local = (K::Local, bool);
    const NATURE: Nature = Nature { appends: false, visits: true, ..K::NATURE };

    as_inner_sink!(K: has_halted, outer_cut);

    #[inline]
    fn consume(
        &self,
        (local, has_inner): &mut Self::Local,
        cut: &Cut<'_>,
        onto: Onto<K::Output>,
        items: impl Iterator<Item = P>,
    ) -> K::Output {
        if const { P::Iter::IS_OPTION } {
            // There is nothing to share, so this is a `filter_map`.
            let items = items.filter_map(|inner| inner.into_par_iter().into_option());
            return self.sink.consume(local, cut, onto, items);
        }
        let mut total = onto.earlier();
        for inner in items {
            self.run_inner(local, cut, &mut total, inner.into_par_iter());
            *has_inner = true;
            if const { K::NATURE.halting.is_possible() } {
                let is_decisive = total.as_ref().is_some_and(|total| self.sink.is_decisive(total));
                if is_decisive && !K::NATURE.halting.is_reverse() || self.sink.is_cut(cut) {
                    break;
                }
            }
        }
        total.unwrap_or_else(|| self.sink.consume(local, cut, Onto::Start(0), iter::empty()))
    }

    fn flush(
        &self,
        (local, has_inner): &mut Self::Local,
        cut: &Cut<'_>,
        output: K::Output,
    ) -> K::Output {
        if std::mem::take(has_inner) { output } else { self.sink.flush(local, cut, output) }
    }
}

/// Has each item drive a part of another crate's consumer, as a loop that has `options`. As a
/// folder, it has the `total` of those so far.
struct Flattening<'a, C, Total> {
    rest: C,
    options: &'a Options,
    total: Total,
}

impl<'a, P, C> Consumer<P> for Flattening<'a, C, ()>
where
    P: IntoParallelIterator,
    C: UnindexedConsumer<P::Item>,
{
    type Folder = Flattening<'a, C, Option<C::Result>>;
    type Reducer = C::Reducer;
    type Result = C::Result;

    fn split_at(self, _: usize) -> (Self, Self, C::Reducer) {
        let (rest, reducer) = (self.rest.split_off_left(), self.rest.to_reducer());
        (Self { rest, options: self.options, total: () }, self, reducer)
    }

    fn into_folder(self) -> Self::Folder {
        Flattening { rest: self.rest, options: self.options, total: None }
    }

    fn full(&self) -> bool {
        self.rest.full()
    }
}

impl<P, C> UnindexedConsumer<P> for Flattening<'_, C, ()>
where
    P: IntoParallelIterator,
    C: UnindexedConsumer<P::Item>,
{
    fn split_off_left(&self) -> Self {
        Self { rest: self.rest.split_off_left(), options: self.options, total: () }
    }

    fn to_reducer(&self) -> C::Reducer {
        self.rest.to_reducer()
    }
}

impl<P, C> Folder<P> for Flattening<'_, C, Option<C::Result>>
where
    P: IntoParallelIterator,
    C: UnindexedConsumer<P::Item>,
{
    type Result = C::Result;

    fn consume(self, inner: P) -> Self {
        let (Self { rest, options, total }, inner) = (self, inner.into_par_iter());
        let earlier = total.map(|total| (total, rest.to_reducer()));
        let mut total =
            crossing::with_only(*options, || inner.drive_unindexed(rest.split_off_left()));
        if let Some((earlier, reducer)) = earlier {
            total = reducer.reduce(earlier, total);
        }
        Self { rest, options, total: Some(total) }
    }

    fn complete(self) -> C::Result {
        self.total.unwrap_or_else(|| self.rest.into_folder().complete())
    }

    fn full(&self) -> bool {
        self.rest.full()
    }
}
