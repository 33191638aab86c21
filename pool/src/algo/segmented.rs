//! Folding each segment.
//!
//! The loop is over the items and not the segments, so a long segment is shared like anything else.
//! A run closes each segment that ends before one of its items, and leaves the last one open.

use std::collections::LinkedList;
use std::iter;
use std::ops::Range;

use super::Segments;
use super::commutative::bin_of;
use crate::iter::ends::ReduceWith;
use crate::iter::plumbing::{Consumer, Feed, Run, Source, drive};
use crate::iter::{IndexedParallelIterator, concatenate};
use crate::loops::Options;

/// One value for each segment: its items folded in order from `identity`, with `combine` between
/// the parts that different runs had.
#[track_caller]
pub(super) fn fold<I: IndexedParallelIterator, T: Send>(
    iter: I,
    segments: Segments<'_>,
    identity: impl Fn() -> T + Sync,
    fold_op: impl Fn(T, I::Item) -> T + Sync,
    combine: impl Fn(T, T) -> T + Sync,
) -> Vec<T> {
    let count = segments.count(iter.len());
    let options = iter.options().and(Options::at_caller());
    let feed = Folding { source: iter.into_source(), segments, identity: &identity, fold_op };
    let join = |mut left: Part<T>, mut right: Part<T>| {
        let Some(first) = right.closed.front_mut().map(|values| &mut values[0]) else {
            return Part { open: combine(left.open, right.open), ..left };
        };
        *first = combine(left.open, std::mem::replace(first, identity()));
        left.closed.append(&mut right.closed);
        Part { closed: left.closed, open: right.open }
    };
    let all = drive(feed, options, &ReduceWith(join)).expect("each run is an item");

    let mut values = Vec::new();
    concatenate(&mut values, all.closed);
    values
        .extend(iter::once(all.open).chain(iter::repeat_with(identity)).take(count - values.len()));
    values
}

/// A table of `bins` for each segment, one after another.
#[track_caller]
pub(super) fn histogram<T: Send>(
    iter: impl IndexedParallelIterator<Item = (usize, T)>,
    segments: Segments<'_>,
    bins: usize,
    identity: impl Fn() -> T + Sync,
    op: impl Fn(T, T) -> T + Sync,
) -> Vec<T> {
    let len = segments.count(iter.len()).checked_mul(bins);
    let mut all = Vec::with_capacity(len.expect("the histograms have more than usize::MAX bins"));
    // A table is empty until it has an item.
    let add = |mut table: Vec<T>, (index, value)| {
        if table.is_empty() {
            table.resize_with(bins, &identity);
        }
        let bin = bin_of(&mut table, index);
        *bin = op(std::mem::replace(bin, identity()), value);
        table
    };
    let merge = |left: Vec<T>, right: Vec<T>| match (left.is_empty(), right.is_empty()) {
        (true, _) => right,
        (_, true) => left,
        _ => iter::zip(left, right).map(|(left, right)| op(left, right)).collect(),
    };
    for table in fold(iter, segments, Vec::new, add, merge) {
        all.extend(table.into_iter().chain(iter::repeat_with(&identity)).take(bins));
    }
    all
}

struct Part<T> {
    /// The first of these lacks what earlier runs have of its segment. No vector is empty.
    closed: LinkedList<Vec<T>>,
    open: T,
}

/// Yields one `Part` for each run.
struct Folding<'a, S, ID, F> {
    source: S,
    segments: Segments<'a>,
    identity: ID,
    fold_op: F,
}

impl<T, S, ID, F> Feed for Folding<'_, S, ID, F>
where
    S: Source,
    ID: Fn() -> T + Sync,
    F: Fn(T, S::Item) -> T + Sync,
{
    type Item = Part<T>;
    type Local = S::Local;

    fn len(&self) -> usize {
        self.source.len()
    }

    unsafe fn feed<C: Consumer<Part<T>>>(
        &self,
        local: &S::Local,
        chunks: impl Iterator<Item = Range<usize>>,
        consumer: &C,
        run: Run<'_, C::Local>,
    ) -> C::Output {
        let (mut closed, mut open) = (Vec::new(), (self.identity)());
        let mut ends = self.segments.ends_from(run.start);
        let mut end = ends.next().unwrap_or(usize::MAX);
        for mut chunk in chunks {
            while !chunk.is_empty() {
                if end == chunk.start {
                    closed.push(std::mem::replace(&mut open, (self.identity)()));
                    end = ends.next().unwrap_or(usize::MAX);
                }
                let piece = chunk.start..end.min(chunk.end);
                chunk.start = piece.end;
                // SAFETY: the pieces cover the caller's chunks once.
                open = unsafe { self.source.items(local, piece) }.fold(open, &self.fold_op);
            }
        }
        let closed = iter::once(closed).filter(|values| !values.is_empty()).collect();
        consumer.consume(run.local, run.start, iter::once(Part { closed, open }))
    }
}
