//! Taking items from two indexed iterators in turn.

use std::ops::Range;

use super::Take;
use crate::iter::plumbing::from_source::{driven_by_source, with_source};
use crate::iter::protocol::{
    IsCut, Items, Origin, PairCallback, Source, SourceCallback, with_both,
};
use crate::iter::{IndexedParallelIterator, ParallelIterator};
use crate::loops::Options;

/// The iterator of [`IndexedParallelIterator::interleave`].
///
/// ```
/// # use tussah::prelude::*;
/// let both: tussah::iter::Interleave<_, _> = (0..2).into_par_iter().interleave(5..8);
/// assert_eq!(both.len(), 5);
/// ```
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct Interleave<I, J>(pub(crate) I, pub(crate) J);

alias! {
    InterleaveShortest<I, J> = Interleave<Take<I>, Take<J>>,
    IndexedParallelIterator::interleave_shortest,
    "(0..2).into_par_iter().interleave_shortest(5..8)", 4
}

fn total(first: usize, second: usize) -> usize {
    first.checked_add(second).expect("the two iterators have more than usize::MAX items")
}

impl<I, J> ParallelIterator for Interleave<I, J>
where
    I: IndexedParallelIterator,
    J: IndexedParallelIterator<Item = I::Item>,
{
    type Item = I::Item;

    driven_by_source!();

    fn loop_options(&self) -> Options {
        self.0.loop_options().and(self.1.loop_options())
    }
}

impl<I, J> IndexedParallelIterator for Interleave<I, J>
where
    I: IndexedParallelIterator,
    J: IndexedParallelIterator<Item = I::Item>,
{
    fn len(&self) -> usize {
        total(self.0.len(), self.1.len())
    }

    with_source!(|this, callback| with_both(this.0, this.1, Interleaving(callback)));
}

struct Interleaving<CB>(CB);

impl<T, CB: SourceCallback<T>> PairCallback<T, T> for Interleaving<CB> {
    type Output = CB::Output;

    fn call(self, first: impl Source<Item = T>, second: impl Source<Item = T>) -> CB::Output {
        self.0.call(Interleave(first, second))
    }
}

// SAFETY: it maps each index to one item of one side.
unsafe impl<A: Source, B: Source<Item = A::Item>> Source for Interleave<A, B> {
    type Item = A::Item;
    type Local = (A::Local, B::Local);
    type Origin = <A::Origin as Origin>::With<B::Origin>;
    const HAS_EFFECTS: bool = A::HAS_EFFECTS || B::HAS_EFFECTS;
    const SKIPS: bool = A::SKIPS || B::SKIPS;

    fn len(&self) -> usize {
        total(self.0.len(), self.1.len())
    }

    fn pass_over_skipped(&self, options: &Options, is_cut: IsCut<'_>) {
        self.0.pass_over_skipped(options, is_cut);
        self.1.pass_over_skipped(options, is_cut);
    }

    #[inline]
    unsafe fn items(&self, local: &Self::Local, range: Range<usize>) -> impl Items<Item = A::Item> {
        let pairs = self.0.len().min(self.1.len());
        let first_is_longer = self.0.len() > pairs;
        let is_first = move |at: usize| if at / 2 < pairs { at % 2 == 0 } else { first_is_longer };
        // How many of the items before an index are the first side's.
        let firsts = |at: usize| match at.checked_sub(2 * pairs) {
            Some(beyond) => pairs + if first_is_longer { beyond } else { 0 },
            None => at.div_ceil(2),
        };
        let (start, end) = (firsts(range.start), firsts(range.end));
        // SAFETY: both counts stay within their sides and never decrease, so disjoint ranges stay
        // disjoint.
        let (first, second) = unsafe {
            (
                self.0.items(&local.0, start..end),
                self.1.items(&local.1, range.start - start..range.end - end),
            )
        };
        Woven { range, is_first, first, second }
    }
}

/// For each index of `range`, the next item of the side that it belongs to.
pub(super) struct Woven<P, A, B> {
    pub(super) range: Range<usize>,
    pub(super) is_first: P,
    pub(super) first: A,
    pub(super) second: B,
}

impl<P: Fn(usize) -> bool, A: Items, B: Items<Item = A::Item>> Iterator for Woven<P, A, B> {
    type Item = A::Item;

    #[inline]
    fn next(&mut self) -> Option<A::Item> {
        if (self.is_first)(self.range.next()?) { self.first.next() } else { self.second.next() }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.range.size_hint()
    }
}

impl<P: Fn(usize) -> bool, A: Items, B: Items<Item = A::Item>> DoubleEndedIterator
    for Woven<P, A, B>
{
    #[inline]
    fn next_back(&mut self) -> Option<A::Item> {
        let is_first = (self.is_first)(self.range.next_back()?);
        if is_first { self.first.next_back() } else { self.second.next_back() }
    }
}

impl<P: Fn(usize) -> bool, A: Items, B: Items<Item = A::Item>> ExactSizeIterator
    for Woven<P, A, B>
{
}
