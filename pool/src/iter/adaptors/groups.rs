//! The selections that make one item of each group of consecutive ones.

use std::ops::Range;

use either::Either;

use super::seed::{Prototype, Seed};
use super::select::{Select, Selection};
use crate::iter::protocol::{Items, Source};

alias! {
    Chunks<I> = Select<I, Groups<Listed>>,
    IndexedParallelIterator::chunks,
    "(0..9).into_par_iter().chunks(4)", 3
}

alias! {
    FoldChunks<I, ID, F> = Select<I, Groups<Folded<ID, F>>>,
    IndexedParallelIterator::fold_chunks,
    "(0..9).into_par_iter().fold_chunks(4, || 0, |sum, n| sum + n)", 3
}

alias! {
    FoldChunksWith<I, T, F> = FoldChunks<I, Prototype<T>, F>,
    IndexedParallelIterator::fold_chunks_with,
    "(0..9).into_par_iter().fold_chunks_with(4, 0, |sum, n| sum + n)", 3
}

/// What becomes of a group.
pub trait Grouping<T>: Send + Sync {
    type Out;

    /// Whether it runs code of the user's.
    const HAS_EFFECTS: bool;

    /// What a group starts from.
    type Start;

    /// The starts of `count` groups.
    fn starts(&self, count: usize) -> impl FnMut() -> Self::Start;

    fn make(&self, start: Self::Start, items: impl Iterator<Item = T>) -> Self::Out;
}

#[derive(Clone, Debug)]
pub struct Listed;

impl<T> Grouping<T> for Listed {
    type Out = Vec<T>;
    const HAS_EFFECTS: bool = false;

    type Start = ();

    #[inline]
    fn starts(&self, _: usize) -> impl FnMut() {
        || ()
    }

    #[inline]
    fn make(&self, (): (), items: impl Iterator<Item = T>) -> Vec<T> {
        items.collect()
    }
}

#[derive(Clone, Debug)]
pub struct Folded<S, F>(pub(crate) S, pub(crate) F);

impl<T, S: Seed, F: Fn(S::Value, T) -> S::Value + Send + Sync> Grouping<T> for Folded<S, F> {
    type Out = S::Value;
    const HAS_EFFECTS: bool = true;

    type Start = S::Value;

    #[inline]
    fn starts(&self, count: usize) -> impl FnMut() -> S::Value {
        self.0.maker(count)
    }

    #[inline]
    fn make(&self, start: S::Value, items: impl Iterator<Item = T>) -> S::Value {
        items.fold(start, |a, b| self.1(a, b))
    }
}

#[derive(Clone, Debug)]
pub struct Groups<G> {
    /// It is not zero.
    size: usize,
    grouping: G,
}

impl<G> Groups<G> {
    #[track_caller]
    pub(crate) fn new(size: usize, grouping: G) -> Self {
        assert!(size > 0, "chunk_size must not be zero");
        Self { size, grouping }
    }
}

// SAFETY: it maps each index to one item, which is made of the source's at that index scaled.
unsafe impl<T, G: Grouping<T>> Selection<T> for Groups<G> {
    type Out = G::Out;
    const HAS_EFFECTS: bool = G::HAS_EFFECTS;

    fn len(&self, base: usize) -> usize {
        base.div_ceil(self.size)
    }

    #[inline]
    unsafe fn items<S: Source<Item = T>>(
        &self,
        source: &S,
        local: &S::Local,
        range: Range<usize>,
    ) -> impl Items<Item = G::Out> {
        let start = |index: usize| index.saturating_mul(self.size).min(source.len());
        let mut starts = self.grouping.starts(range.len());
        if const { S::IS_FOREIGN } {
            // SAFETY: scaling stays within the source, and keeps disjoint ranges so.
            let items = unsafe { source.items(local, start(range.start)..start(range.end)) };
            return Either::Left(Regrouped {
                range,
                items,
                starts,
                groups: self,
                total: source.len(),
            });
        }
        Either::Right(range.map(move |index| {
            // SAFETY: scaling stays within the source, and `range` yields each index once.
            self.grouping
                .make(starts(), unsafe { source.items(local, start(index)..start(index + 1)) })
        }))
    }

    fn scale(&self) -> usize {
        self.size
    }
}

/// A group for each index of `range`, from the `items` of them all. It is for a source whose every
/// range costs a split.
struct Regrouped<'a, I, G, F> {
    range: Range<usize>,
    items: I,
    starts: F,
    groups: &'a Groups<G>,
    /// The items of the whole source.
    total: usize,
}

impl<I: Items, G: Grouping<I::Item>, F: FnMut() -> G::Start> Iterator for Regrouped<'_, I, G, F> {
    type Item = G::Out;

    #[inline]
    fn next(&mut self) -> Option<G::Out> {
        let Self { range, items, starts, groups, .. } = self;
        range.next().map(|_| groups.grouping.make(starts(), items.take(groups.size)))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.range.size_hint()
    }
}

impl<I: Items, G: Grouping<I::Item>, F: FnMut() -> G::Start> DoubleEndedIterator
    for Regrouped<'_, I, G, F>
{
    fn next_back(&mut self) -> Option<G::Out> {
        let Groups { size, ref grouping } = *self.groups;
        let len = size.min(self.total - self.range.next_back()? * size);
        let backwards = Vec::from_iter(self.items.by_ref().rev().take(len));
        Some(grouping.make((self.starts)(), backwards.into_iter().rev()))
    }
}

impl<I: Items, G: Grouping<I::Item>, F: FnMut() -> G::Start> ExactSizeIterator
    for Regrouped<'_, I, G, F>
{
}
