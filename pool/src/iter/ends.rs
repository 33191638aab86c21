//! The consumers behind `for_each`, `reduce` and `sum`.

use std::iter::Sum;
use std::marker::PhantomData;

use super::plumbing::Consumer;

pub(super) struct ForEach<OP>(pub(super) OP);

impl<T, OP: Fn(T) + Sync> Consumer<T> for ForEach<OP> {
    type Local = ();
    type Output = ();
    const CONSTANT: Option<()> = Some(());

    #[inline]
    fn consume(&self, (): &(), _: usize, items: impl Iterator<Item = T>) {
        items.for_each(&self.0);
    }

    fn combine(&self, (): (), (): ()) {}
}

pub(super) struct Reduce<ID, OP> {
    pub(super) identity: ID,
    pub(super) op: OP,
}

impl<T: Send, ID: Fn() -> T + Sync, OP: Fn(T, T) -> T + Sync> Consumer<T> for Reduce<ID, OP> {
    type Local = ();
    type Output = T;

    #[inline]
    fn consume(&self, (): &(), _: usize, items: impl Iterator<Item = T>) -> T {
        items.fold((self.identity)(), &self.op)
    }

    fn combine(&self, left: T, right: T) -> T {
        (self.op)(left, right)
    }
}

pub(super) struct Total<S>(PhantomData<fn() -> S>);

impl<S> Total<S> {
    pub(super) fn new() -> Self {
        Self(PhantomData)
    }
}

impl<T, S: Send + Sum<T> + Sum<S>> Consumer<T> for Total<S> {
    type Local = ();
    type Output = S;

    #[inline]
    fn consume(&self, (): &(), _: usize, items: impl Iterator<Item = T>) -> S {
        items.sum()
    }

    fn combine(&self, left: S, right: S) -> S {
        [left, right].into_iter().sum()
    }
}
