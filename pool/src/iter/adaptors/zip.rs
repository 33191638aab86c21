//! Walking two indexed iterators in step.

use std::ops::Range;

use crate::iter::plumbing::from_source::{driven_by_source, with_source};
use crate::iter::protocol::{
    IsCut, Items, Origin, PairCallback, Source, SourceCallback, with_both,
};
use crate::iter::{IndexedParallelIterator, ParallelIterator};
use crate::loops::Options;

/// The iterator of [`IndexedParallelIterator::zip`].
///
/// ```
/// use tussah::{iter::Zip, prelude::*};
///
/// let pairs: Zip<_, _> = (0..3).into_par_iter().zip(0..9);
/// assert_eq!(pairs.len(), 3);
/// ```
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct Zip<A, B> {
    left: A,
    right: B,
}

alias! {
    ZipEq<A, B> = Zip<A, B>,
    IndexedParallelIterator::zip_eq,
    "(0..3).into_par_iter().zip_eq(3..6)", 3
}

impl<A, B> Zip<A, B> {
    pub(crate) fn new(left: A, right: B) -> Self {
        Self { left, right }
    }
}

impl<A: IndexedParallelIterator, B: IndexedParallelIterator> ParallelIterator for Zip<A, B> {
    type Item = (A::Item, B::Item);

    driven_by_source!();

    fn loop_options(&self) -> Options {
        self.left.loop_options().and(self.right.loop_options())
    }
}

impl<A: IndexedParallelIterator, B: IndexedParallelIterator> IndexedParallelIterator for Zip<A, B> {
    fn len(&self) -> usize {
        self.left.len().min(self.right.len())
    }

    with_source!(|this, callback| with_both(this.left, this.right, Zipping(callback)));
}

struct Zipping<CB>(CB);

impl<A, B, CB: SourceCallback<(A, B)>> PairCallback<A, B> for Zipping<CB> {
    type Output = CB::Output;

    #[inline]
    fn call(self, left: impl Source<Item = A>, right: impl Source<Item = B>) -> CB::Output {
        self.0.call((left, right))
    }
}

// SAFETY: both sides yield one item for each index below the shorter one's length.
unsafe impl<A: Source, B: Source> Source for (A, B) {
    type Item = (A::Item, B::Item);
    type Local = (A::Local, B::Local);
    type Origin = <A::Origin as Origin>::With<B::Origin>;
    const HAS_EFFECTS: bool = A::HAS_EFFECTS || B::HAS_EFFECTS;
    const SKIPS: bool = A::SKIPS || B::SKIPS;

    fn len(&self) -> usize {
        self.0.len().min(self.1.len())
    }

    #[inline]
    fn pass_over_skipped(&self, options: &Options, is_cut: IsCut<'_>) {
        self.0.pass_over_skipped(options, is_cut);
        self.1.pass_over_skipped(options, is_cut);
    }

    #[inline]
    unsafe fn items(
        &self,
        local: &Self::Local,
        range: Range<usize>,
    ) -> impl Items<Item = Self::Item> {
        // SAFETY: the caller's promises hold for both sides, since neither is shorter than the
        // pair.
        unsafe { self.0.items(&local.0, range.clone()).zip(self.1.items(&local.1, range)) }
    }
}
