//! Pairing items with their indices.

use crate::iter::plumbing::from_source::{driven_by_source, with_source};
use crate::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator};
use crate::loops::Options;

/// The iterator of [`IndexedParallelIterator::enumerate`].
///
/// ```
/// use tussah::{iter::Enumerate, prelude::*};
///
/// let numbered: Enumerate<_> = ["a", "b"].par_iter().enumerate();
/// assert_eq!(numbered.len(), 2);
/// ```
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct Enumerate<I> {
    base: I,
}

impl<I> Enumerate<I> {
    pub(crate) fn new(base: I) -> Self {
        Self { base }
    }
}

impl<I: IndexedParallelIterator> ParallelIterator for Enumerate<I> {
    type Item = (usize, I::Item);

    driven_by_source!();

    fn loop_options(&self) -> Options {
        self.base.loop_options()
    }
}

impl<I: IndexedParallelIterator> IndexedParallelIterator for Enumerate<I> {
    fn len(&self) -> usize {
        self.base.len()
    }

    with_source!(|this, callback| (0..this.len())
        .into_par_iter()
        .zip(this.base)
        .with_source(callback));
}
