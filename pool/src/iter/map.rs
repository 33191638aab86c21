//! Adaptors that turn each item into exactly one other.

use std::cell::RefCell;
use std::fmt;
use std::ops::Range;

use super::plumbing::{Consumer, Source, drive_owned};
use super::{IndexedParallelIterator, ParallelIterator};
use crate::loops::Options;

/// What a [`Map`] does to each item.
pub trait Transform<T>: Send + Sync {
    type Out;
    /// One thread's state.
    type Local: Default;

    /// The function to apply on this thread. Only one at a time may exist for each `local`.
    fn bind(&self, local: &Self::Local) -> impl FnMut(T) -> Self::Out;
}

impl<T, R, F: Fn(T) -> R + Send + Sync> Transform<T> for F {
    type Out = R;
    type Local = ();

    #[inline]
    fn bind(&self, (): &()) -> impl FnMut(T) -> R {
        self
    }
}

/// The transform of `map_init`.
#[derive(Clone)]
pub struct WithInit<INIT, F> {
    init: INIT,
    op: F,
}

impl<T, S, R, INIT, F> Transform<T> for WithInit<INIT, F>
where
    INIT: Fn() -> S + Send + Sync,
    F: Fn(&mut S, T) -> R + Send + Sync,
{
    type Out = R;
    type Local = RefCell<Option<S>>;

    #[inline]
    fn bind(&self, local: &Self::Local) -> impl FnMut(T) -> R {
        let mut state = local.borrow_mut();
        move |item| (self.op)(state.get_or_insert_with(&self.init), item)
    }
}

impl<INIT, F> fmt::Debug for WithInit<INIT, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WithInit").finish_non_exhaustive()
    }
}

/// The iterator of [`ParallelIterator::map`].
///
/// ```
/// use tussah::{iter::Map, prelude::*};
///
/// let doubled: Map<_, _> = (0..3).into_par_iter().map(|n| 2 * n);
/// assert_eq!(doubled.len(), 3);
/// ```
#[derive(Clone)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct Map<I, F> {
    base: I,
    transform: F,
}

/// The iterator of [`ParallelIterator::map_init`].
///
/// ```
/// use tussah::{iter::MapInit, prelude::*};
///
/// let shifted: MapInit<_, _, _> = (0..3).into_par_iter().map_init(|| 1, |by, n| n + *by);
/// assert_eq!(shifted.sum::<i32>(), 6);
/// ```
pub type MapInit<I, INIT, F> = Map<I, WithInit<INIT, F>>;

impl<I, F> Map<I, F> {
    pub(super) fn new(base: I, transform: F) -> Self {
        Self { base, transform }
    }
}

impl<I, INIT, F> MapInit<I, INIT, F> {
    pub(super) fn with_init(base: I, init: INIT, op: F) -> Self {
        Self::new(base, WithInit { init, op })
    }
}

impl<I: fmt::Debug, F> fmt::Debug for Map<I, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Map").field("base", &self.base).finish_non_exhaustive()
    }
}

impl<I: ParallelIterator, F: Transform<I::Item, Out: Send>> ParallelIterator for Map<I, F> {
    type Item = F::Out;

    fn opt_len(&self) -> Option<usize> {
        self.base.opt_len()
    }

    fn options(&self) -> Options {
        self.base.options()
    }

    #[inline]
    fn drive<C: Consumer<F::Out>>(self, options: Options, consumer: &C) -> C::Output {
        drive_owned(self.base, options, Mapped { inner: consumer, transform: self.transform })
    }
}

impl<I, F> IndexedParallelIterator for Map<I, F>
where
    I: IndexedParallelIterator,
    F: Transform<I::Item, Out: Send>,
{
    fn len(&self) -> usize {
        self.base.len()
    }

    fn into_source(self) -> impl Source<Item = F::Out> {
        Mapped { inner: self.base.into_source(), transform: self.transform }
    }
}

/// A transform before a consumer, or after a source.
struct Mapped<Inner, F> {
    inner: Inner,
    transform: F,
}

impl<T, F: Transform<T>, C: Consumer<F::Out>> Consumer<T> for Mapped<&C, F> {
    type Local = (F::Local, C::Local);
    type Output = C::Output;
    const CONSTANT: Option<C::Output> = C::CONSTANT;

    #[inline]
    fn consume(&self, local: &Self::Local, at: usize, items: impl Iterator<Item = T>) -> C::Output {
        self.inner.consume(&local.1, at, items.map(self.transform.bind(&local.0)))
    }

    fn combine(&self, left: C::Output, right: C::Output) -> C::Output {
        self.inner.combine(left, right)
    }
}

// SAFETY: it yields one item for each of the inner source's.
unsafe impl<S: Source, F: Transform<S::Item>> Source for Mapped<S, F> {
    type Item = F::Out;
    type Local = (F::Local, S::Local);

    fn len(&self) -> usize {
        self.inner.len()
    }

    #[inline]
    unsafe fn items(
        &self,
        local: &Self::Local,
        range: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = F::Out> + ExactSizeIterator {
        // SAFETY: the caller's promises hold for the inner source too.
        unsafe { self.inner.items(&local.1, range) }.map(self.transform.bind(&local.0))
    }
}
