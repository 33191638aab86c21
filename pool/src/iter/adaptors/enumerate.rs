//! Pairing items with their indices.

use std::ops::Range;

use crate::iter::plumbing::from_source::{driven_by_source, with_source};
use crate::iter::protocol::{Items, Own, Source, SourceCallback};
use crate::iter::{IndexedParallelIterator, ParallelIterator};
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

    with_source!(|this, callback| this.base.with_source(Numbering(callback)));
}

struct Numbering<CB>(CB);

impl<T, CB: SourceCallback<(usize, T)>> SourceCallback<T> for Numbering<CB> {
    type Output = CB::Output;

    #[inline]
    fn call<S: Source<Item = T>>(self, source: S) -> CB::Output {
        self.0.call((Indices, source))
    }
}

/// Its items are a bare range, which std zips with fewer checks than a mapped one.
struct Indices;

// SAFETY: each index is its own item.
unsafe impl Source for Indices {
    type Item = usize;
    type Local = ();
    type Origin = Own;

    fn len(&self) -> usize {
        usize::MAX
    }

    #[inline]
    unsafe fn items(&self, (): &(), range: Range<usize>) -> impl Items<Item = usize> {
        range
    }
}
