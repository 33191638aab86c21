//! Turning each contiguous run into one item.

use std::{fmt, iter};

use super::ParallelIterator;
use super::plumbing::{Consumer, drive_owned};
use crate::loops::Options;

/// The iterator of [`ParallelIterator::fold`].
///
/// ```
/// use tussah::{iter::Fold, prelude::*};
///
/// let partial_sums: Fold<_, _, _> = (1..=4).into_par_iter().fold(|| 0, |sum, n| sum + n);
/// assert_eq!(partial_sums.sum::<i32>(), 10);
/// ```
#[derive(Clone)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct Fold<I, ID, F> {
    base: I,
    identity: ID,
    op: F,
}

impl<I, ID, F> Fold<I, ID, F> {
    pub(super) fn new(base: I, identity: ID, op: F) -> Self {
        Self { base, identity, op }
    }
}

impl<I: fmt::Debug, ID, F> fmt::Debug for Fold<I, ID, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fold").field("base", &self.base).finish_non_exhaustive()
    }
}

impl<I, T, ID, F> ParallelIterator for Fold<I, ID, F>
where
    I: ParallelIterator,
    T: Send,
    ID: Fn() -> T + Sync + Send,
    F: Fn(T, I::Item) -> T + Sync + Send,
{
    type Item = T;

    fn options(&self) -> Options {
        self.base.options()
    }

    #[inline]
    fn drive<C: Consumer<T>>(self, options: Options, consumer: &C) -> C::Output {
        let Self { base, identity, op } = self;
        drive_owned(base, options, Folding { inner: consumer, identity, op })
    }
}

struct Folding<'a, C, ID, F> {
    inner: &'a C,
    identity: ID,
    op: F,
}

impl<Item, T, C, ID, F> Consumer<Item> for Folding<'_, C, ID, F>
where
    C: Consumer<T>,
    ID: Fn() -> T + Sync,
    F: Fn(T, Item) -> T + Sync,
{
    type Local = C::Local;
    type Output = C::Output;
    const CONSTANT: Option<C::Output> = C::CONSTANT;

    #[inline]
    fn consume(&self, local: &C::Local, at: usize, items: impl Iterator<Item = Item>) -> C::Output {
        self.inner.consume(local, at, iter::once(items.fold((self.identity)(), &self.op)))
    }

    fn combine(&self, left: C::Output, right: C::Output) -> C::Output {
        self.inner.combine(left, right)
    }
}
