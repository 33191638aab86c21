//! What the adaptors of the `map` family do to each item.

use std::cell::RefCell;

use super::Map;
use super::seed::{Prototype, Seed};

pub trait Transform<T>: Send + Sync {
    type Out;
    /// One thread's state.
    type Local: Default;

    /// Whether it runs code of the user's.
    const HAS_EFFECTS: bool = true;

    /// The function to apply on this thread. Only one at a time may exist for each `local`.
    fn bind(&self, local: &Self::Local) -> impl FnMut(T) -> Self::Out;
}

impl<T, R, F: Fn(T) -> R + Send + Sync> Transform<T> for F {
    type Out = R;
    type Local = ();

    #[inline]
    fn bind(&self, (): &()) -> impl FnMut(T) -> R {
        |item| (*self)(item)
    }
}

/// A function of ours, which nobody misses if it is not called.
pub(crate) struct Pure<F>(pub(crate) F);

impl<T, R, F: Fn(T) -> R + Send + Sync> Transform<T> for Pure<F> {
    type Out = R;
    type Local = ();
    const HAS_EFFECTS: bool = false;

    #[inline]
    fn bind(&self, (): &()) -> impl FnMut(T) -> R {
        |item| self.0(item)
    }
}

alias! {
    MapInit<I, INIT, F> = Map<I, WithState<INIT, F>>,
    ParallelIterator::map_init,
    "(0..3).into_par_iter().map_init(|| 1, |by, n| n + *by)", 3
}

alias! {
    MapWith<I, T, F> = MapInit<I, Prototype<T>, F>,
    ParallelIterator::map_with,
    "(0..3).into_par_iter().map_with(1, |by, n| n + *by)", 3
}

#[derive(Clone, Debug)]
pub struct WithState<S, F>(pub(crate) S, pub(crate) F);

impl<T, R, S: Seed, F: Fn(&mut S::Value, T) -> R + Send + Sync> Transform<T> for WithState<S, F> {
    type Out = R;
    type Local = RefCell<Option<S::Value>>;

    #[inline]
    fn bind(&self, local: &Self::Local) -> impl FnMut(T) -> R {
        let mut state = local.borrow_mut();
        move |item| self.1(state.get_or_insert_with(|| self.0.make()), item)
    }
}

alias!(Cloned<I> = Map<I, Cloning>, ParallelIterator::cloned, "[1, 2].par_iter().cloned()", 2);
alias!(Copied<I> = Map<I, Copying>, ParallelIterator::copied, "[1, 2].par_iter().copied()", 2);

#[derive(Clone, Debug)]
pub struct Cloning;

impl<'a, T: Clone> Transform<&'a T> for Cloning {
    type Out = T;
    type Local = ();

    #[inline]
    fn bind(&self, (): &()) -> impl FnMut(&'a T) -> T {
        T::clone
    }
}

#[derive(Clone, Debug)]
pub struct Copying;

impl<'a, T: Copy> Transform<&'a T> for Copying {
    type Out = T;
    type Local = ();
    const HAS_EFFECTS: bool = false;

    #[inline]
    fn bind(&self, (): &()) -> impl FnMut(&'a T) -> T {
        |item| *item
    }
}

alias! {
    Inspect<I, F> = Map<I, Inspecting<F>>,
    ParallelIterator::inspect,
    "(0..3).into_par_iter().inspect(|n| assert!(*n < 3))", 3
}

alias! {
    Update<I, F> = Map<I, Updating<F>>,
    ParallelIterator::update,
    "(0..3).into_par_iter().update(|n| *n += 1)", 3
}

#[derive(Clone, Debug)]
pub struct Inspecting<F>(pub(crate) F);

impl<T, F: Fn(&T) + Send + Sync> Transform<T> for Inspecting<F> {
    type Out = T;
    type Local = ();

    #[inline]
    fn bind(&self, (): &()) -> impl FnMut(T) -> T {
        |item| {
            self.0(&item);
            item
        }
    }
}

#[derive(Clone, Debug)]
pub struct Updating<F>(pub(crate) F);

impl<T, F: Fn(&mut T) + Send + Sync> Transform<T> for Updating<F> {
    type Out = T;
    type Local = ();

    #[inline]
    fn bind(&self, (): &()) -> impl FnMut(T) -> T {
        |mut item| {
            self.0(&mut item);
            item
        }
    }
}
