//! The selection of every so many items.

use std::mem::needs_drop;
use std::ops::Range;

use either::Either;

use super::select::{Select, Selection};
use crate::iter::protocol::{Exact, Items, Source};

alias! {
    StepBy<I> = Select<I, Every>,
    IndexedParallelIterator::step_by,
    "(0..9).into_par_iter().step_by(4)", 3
}

/// Its step is not zero.
#[derive(Clone, Debug)]
pub struct Every(pub(crate) usize);

/// Whether the items between the steps are taken too, and so a chunk's steps share one range. A
/// source that drops those that nobody takes would keep a list of the gaps, and each range of
/// another crate's costs a split.
const fn takes_all<S: Source>() -> bool {
    S::HAS_EFFECTS || S::IS_FOREIGN || needs_drop::<S::Local>()
}

// SAFETY: it maps each index to one item, and may take with it those since the one before. The
// last may also take those after it.
unsafe impl<T> Selection<T> for Every {
    type Out = T;

    fn len(&self, base: usize) -> usize {
        base.div_ceil(self.0)
    }

    #[inline]
    unsafe fn items<S: Source<Item = T>>(
        &self,
        source: &S,
        local: &S::Local,
        range: Range<usize>,
    ) -> impl Items<Item = T> {
        const SHORT: &str = "a producer has fewer items than its iterator's length";
        let first_of = move |index: usize| index.checked_sub(1).map_or(0, |it| it * self.0 + 1);
        let take = move |index: usize| {
            let first = if const { takes_all::<S>() } { first_of(index) } else { index * self.0 };
            // SAFETY: it is an index of the source. This spares the checks below.
            unsafe { std::hint::assert_unchecked(index * self.0 < usize::MAX) };
            // SAFETY: the last is within the source, and each index comes once.
            let mut step = unsafe { source.items(local, first..index * self.0 + 1) };
            let item = step.nth(index * self.0 - first).expect(SHORT);
            drop(step);
            item
        };
        // As in std and rayon, the closures before it see the items after the last step.
        let take_last = move |index: usize| {
            let item = take(index);
            // SAFETY: no index has these, and the last one comes once.
            let mut tail = unsafe { source.items(local, index * self.0 + 1..source.len()) };
            tail.len().checked_sub(1).map(|last| tail.nth(last));
            drop(tail);
            item
        };
        let last = Selection::<T>::len(self, source.len()).saturating_sub(1);
        let split = if S::HAS_EFFECTS { last.clamp(range.start, range.end) } else { range.end };
        let (most, rest) = (range.start..split, split..range.end);
        let most = if const { takes_all::<S>() } {
            // SAFETY: these are the ranges of `take`, put together.
            let items = unsafe { source.items(local, first_of(most.start)..first_of(most.end)) };
            Either::Left(Stepped { range: most, items, step: self.0 }.map(|it| it.expect(SHORT)))
        } else {
            Either::Right(most.map(take))
        };
        Exact { items: most.chain(rest.map(take_last)), left: range.len() }
    }

    fn scale(&self) -> usize {
        self.0
    }
}

/// For each index of `range`, the last of its `items`. Index 0 has one, and any other a whole `step`.
struct Stepped<I> {
    range: Range<usize>,
    items: I,
    step: usize,
}

impl<I: Items> Iterator for Stepped<I> {
    type Item = Option<I::Item>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.range.next().map(|index| self.items.nth(if index == 0 { 0 } else { self.step - 1 }))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.range.size_hint()
    }
}

impl<I: Items> DoubleEndedIterator for Stepped<I> {
    fn next_back(&mut self) -> Option<Self::Item> {
        let (index, item) = (self.range.next_back()?, self.items.next_back());
        if index > 0 && self.step > 1 {
            self.items.nth_back(self.step - 2);
        }
        Some(item)
    }
}

impl<I: Items> ExactSizeIterator for Stepped<I> {}
