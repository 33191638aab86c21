//! Carrying a schedule and bounds along a chain.

use super::plumbing::{Consumer, Source};
use super::{IndexedParallelIterator, ParallelIterator};
use crate::loops::Options;

/// The iterator of `with_schedule`, `with_max_threads`, `with_min_len` and `with_max_len`.
///
/// ```
/// use tussah::{Schedule, iter::Tuned, prelude::*};
///
/// let guided: Tuned<_> = (0..3).into_par_iter().with_schedule(Schedule::Guided);
/// assert_eq!(guided.len(), 3);
/// ```
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct Tuned<I> {
    base: I,
    options: Options,
}

impl<I> Tuned<I> {
    pub(crate) fn new(base: I, options: Options) -> Self {
        Self { base, options }
    }
}

impl<I: ParallelIterator> ParallelIterator for Tuned<I> {
    type Item = I::Item;

    fn opt_len(&self) -> Option<usize> {
        self.base.opt_len()
    }

    fn options(&self) -> Options {
        self.options.and(self.base.options())
    }

    #[inline]
    fn drive<C: Consumer<I::Item>>(self, options: Options, consumer: &C) -> C::Output {
        self.base.drive(options, consumer)
    }
}

impl<I: IndexedParallelIterator> IndexedParallelIterator for Tuned<I> {
    fn len(&self) -> usize {
        self.base.len()
    }

    fn into_source(self) -> impl Source<Item = I::Item> {
        self.base.into_source()
    }
}
