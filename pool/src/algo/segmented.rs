//! Folding each segment.
//!
//! The loop is over the items and not the segments, so a long segment is shared like anything else.
//! A run closes each segment that ends before one of its items, and leaves the last one open.

use std::iter;
use std::ops::Range;

use super::Segments;
use super::commutative::bin_of;
use crate::iter::ends::ReduceWith;
use crate::iter::protocol::{
    Feed, FeedCallback, IsCut, Onto, Run, Sink, Source, SourceCallback, ToLoop,
};
use crate::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator, Pieces, Tuned};
use crate::loops::{Builds, Options};
use crate::slice::ParallelSliceMut;

/// One value for each segment: its items folded in order from `identity`, with `combine` between
/// the parts that different runs had.
pub(super) fn fold<I: IndexedParallelIterator, T: Send>(
    iter: I,
    segments: Segments<'_>,
    identity: impl Fn() -> T + Sync,
    fold_op: impl Fn(T, I::Item) -> T + Sync,
    combine: impl Fn(T, T) -> T + Sync,
) -> Vec<T> {
    let count = segments.count(iter.len());
    let options =
        iter.loop_options().and(Options { builds: Builds::Accumulator, ..Options::DEFAULT });
    let folding = Folding { source: (), segments, identity: &identity, fold_op };
    let join = |left: Part<T>, mut right: Part<T>| {
        let Some(first) = right.closed.first_mut() else {
            return Part { open: combine(left.open, right.open), ..left };
        };
        *first = combine(left.open, std::mem::replace(first, identity()));
        Part { closed: left.closed.then(right.closed), open: right.open }
    };
    let all =
        iter.with_source(Start(folding, options, ReduceWith(join))).expect("each run is an item");

    let mut values = Vec::with_capacity(count);
    all.closed.move_into(&mut values, &options);
    values
        .extend(iter::once(all.open).chain(iter::repeat_with(identity)).take(count - values.len()));
    values
}

/// A table of `bins` for each segment, one after another.
pub(super) fn histogram<T: Send>(
    iter: impl IndexedParallelIterator<Item = (usize, T)>,
    segments: Segments<'_>,
    bins: usize,
    identity: impl Fn() -> T + Sync,
    op: impl Fn(T, T) -> T + Sync,
) -> Vec<T> {
    let len = segments.count(iter.len()).checked_mul(bins);
    let len = len.expect("the histograms have more than usize::MAX bins");
    let (tables, options) = (Tables { bins, identity, op }, iter.loop_options());
    let (add, merge) =
        (|tally, item| tables.add(tally, item), |left, right| tables.merge(left, right));
    let tallies = fold(iter, segments, || Tally::Items(Vec::new()), add, merge);
    let identities = (0..len).into_par_iter().map(|_| (tables.identity)());
    let mut all: Vec<_> = Tuned::new(identities, options.for_follow_up()).collect();
    let places = all.par_chunks_mut(bins.max(1));
    Tuned::new(tallies.into_par_iter().zip(places), options.for_follow_up()).for_each(
        |(tally, place)| match tally {
            Tally::Table(mut table) => place.swap_with_slice(&mut table),
            Tally::Items(items) => items.into_iter().for_each(|item| tables.update(place, item)),
        },
    );
    all
}

/// What a run has of one segment. It lists its items until they are as many as the bins, so that
/// short runs do not cost a table each.
enum Tally<T> {
    Items(Vec<(usize, T)>),
    Table(Vec<T>),
}

struct Tables<ID, OP> {
    bins: usize,
    identity: ID,
    op: OP,
}

impl<T, ID: Fn() -> T, OP: Fn(T, T) -> T> Tables<ID, OP> {
    #[inline]
    fn add(&self, mut tally: Tally<T>, item: (usize, T)) -> Tally<T> {
        match &mut tally {
            Tally::Table(table) => self.update(table, item),
            Tally::Items(items) => {
                items.push(item);
                if items.len() >= self.bins {
                    return Tally::Table(self.settle(tally));
                }
            }
        }
        tally
    }

    fn merge(&self, left: Tally<T>, right: Tally<T>) -> Tally<T> {
        match right {
            Tally::Items(items) => items.into_iter().fold(left, |left, item| self.add(left, item)),
            Tally::Table(right) => {
                let pairs = iter::zip(self.settle(left), right);
                Tally::Table(pairs.map(|(left, right)| (self.op)(left, right)).collect())
            }
        }
    }

    fn settle(&self, tally: Tally<T>) -> Vec<T> {
        match tally {
            Tally::Table(table) => table,
            Tally::Items(items) => {
                let mut table: Vec<_> = iter::repeat_with(&self.identity).take(self.bins).collect();
                items.into_iter().for_each(|item| self.update(&mut table, item));
                table
            }
        }
    }

    #[inline]
    fn update(&self, table: &mut [T], (index, value): (usize, T)) {
        let bin = bin_of(table, index);
        *bin = (self.op)(std::mem::replace(bin, (self.identity)()), value);
    }
}

struct Part<T> {
    /// The first of these lacks what earlier runs have of its segment.
    closed: Pieces<T>,
    open: T,
}

/// Yields one `Part` for each run.
struct Folding<'a, S, ID, F> {
    source: S,
    segments: Segments<'a>,
    identity: ID,
    fold_op: F,
}

/// Gives a `Folding` its source, and runs it.
struct Start<'a, ID, F, K>(Folding<'a, (), ID, F>, Options, K);

impl<Item, T, ID, F, K> SourceCallback<Item> for Start<'_, ID, F, K>
where
    ID: Fn() -> T + Sync,
    F: Fn(T, Item) -> T + Sync,
    K: Sink<Part<T>>,
{
    type Output = K::Output;

    fn call<S: Source<Item = Item>>(self, source: S) -> K::Output {
        let Self(Folding { segments, identity, fold_op, .. }, options, sink) = self;
        ToLoop(&mut { options }, &sink).call(Folding { source, segments, identity, fold_op })
    }
}

impl<T, S, ID, F> Feed for Folding<'_, S, ID, F>
where
    S: Source,
    ID: Fn() -> T + Sync,
    F: Fn(T, S::Item) -> T + Sync,
{
    type Item = Part<T>;
    type Local = S::Local;
    const SKIPS: bool = S::SKIPS;
    const IS_FOREIGN: bool = S::IS_FOREIGN;

    fn pass_over_skipped(&self, options: &Options, is_cut: IsCut<'_>) {
        self.source.pass_over_skipped(options, is_cut);
    }

    fn len(&self) -> usize {
        self.source.len()
    }

    unsafe fn feed<K: Sink<Part<T>>>(
        &self,
        (own, local): &mut (Self::Local, K::Local),
        run: &Run<'_>,
        chunks: impl Iterator<Item = Range<usize>>,
        sink: &K,
    ) -> K::Output {
        let (mut closed, mut open) = (Pieces::default(), (self.identity)());
        let mut ends = self.segments.ends_from(run.start);
        let mut end = ends.next().unwrap_or(usize::MAX);
        for mut chunk in chunks {
            while !chunk.is_empty() {
                if end == chunk.start {
                    closed.end().push(std::mem::replace(&mut open, (self.identity)()));
                    end = ends.next().unwrap_or(usize::MAX);
                }
                let piece = chunk.start..end.min(chunk.end);
                chunk.start = piece.end;
                // SAFETY: the pieces cover the caller's chunks once.
                open = unsafe { self.source.items(own, piece) }.fold(open, &self.fold_op);
            }
        }
        sink.consume(local, &run.cut, Onto::Start(run.start), iter::once(Part { closed, open }))
    }
}
