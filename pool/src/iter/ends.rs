//! The consumers that the ends of a chain come down to.

use std::iter::{Product, Sum};
use std::marker::PhantomData;
use std::mem::needs_drop;
use std::ops::ControlFlow::{Break, Continue};

use super::fallible::Try;
use super::plumbing::{Consumer, Halting};

pub(crate) struct ForEach<OP>(pub(crate) OP);

impl<T, OP: Fn(T) + Sync> Consumer<T> for ForEach<OP> {
    type Local = ();
    type Output = ();
    const CONSTANT: Option<()> = Some(());

    #[inline]
    fn consume(&self, (): (), _: usize, items: impl Iterator<Item = T>) {
        items.for_each(&self.0);
    }

    fn combine(&self, (): (), (): ()) {}
}

pub(crate) struct Reduce<ID, OP> {
    pub(crate) identity: ID,
    pub(crate) op: OP,
}

impl<T: Send, ID: Fn() -> T + Sync, OP: Fn(T, T) -> T + Sync> Consumer<T> for Reduce<ID, OP> {
    type Local = ();
    type Output = T;
    const REDUCES_GROWING_VALUES: bool = needs_drop::<T>();

    #[inline]
    fn consume(&self, (): (), _: usize, items: impl Iterator<Item = T>) -> T {
        items.fold((self.identity)(), &self.op)
    }

    fn combine(&self, left: T, right: T) -> T {
        (self.op)(left, right)
    }
}

pub(crate) struct ReduceWith<OP>(pub(crate) OP);

impl<T: Send, OP: Fn(T, T) -> T + Sync> Consumer<T> for ReduceWith<OP> {
    type Local = ();
    type Output = Option<T>;
    const REDUCES_GROWING_VALUES: bool = needs_drop::<T>();

    #[inline]
    fn consume(&self, (): (), _: usize, items: impl Iterator<Item = T>) -> Option<T> {
        items.reduce(&self.0)
    }

    fn combine(&self, left: Option<T>, right: Option<T>) -> Option<T> {
        left.into_iter().chain(right).reduce(&self.0)
    }
}

pub(super) struct TryReduceWith<OP>(pub(super) OP);

impl<R: Try + Send, OP: Fn(R::Output, R::Output) -> R + Sync> Consumer<R> for TryReduceWith<OP> {
    type Local = ();
    type Output = Option<R>;
    const REDUCES_GROWING_VALUES: bool = needs_drop::<R::Output>();
    const HALTING: Halting = Halting::Anywhere;

    #[inline]
    fn consume(&self, (): (), _: usize, mut items: impl Iterator<Item = R>) -> Option<R> {
        let first = items.next()?;
        let total = || {
            items.try_fold(first.branch()?, |total, item| self.0(total, item.branch()?).branch())
        };
        Some(match total() {
            Continue(total) => R::from_output(total),
            Break(failure) => failure,
        })
    }

    fn combine(&self, left: Option<R>, right: Option<R>) -> Option<R> {
        self.consume((), 0, left.into_iter().chain(right))
    }

    #[inline]
    fn is_decisive(&self, output: &Option<R>) -> bool {
        output.as_ref().is_some_and(R::is_failure)
    }
}

/// Takes one item: the first if `IN_ORDER`, or else whichever comes.
pub(super) struct Pick<const IN_ORDER: bool>;

impl<T: Send, const IN_ORDER: bool> Consumer<T> for Pick<IN_ORDER> {
    type Local = ();
    type Output = Option<T>;
    const HALTING: Halting = if IN_ORDER { Halting::InOrder } else { Halting::Anywhere };

    #[inline]
    fn consume(&self, (): (), _: usize, mut items: impl Iterator<Item = T>) -> Option<T> {
        items.next()
    }

    fn combine(&self, left: Option<T>, right: Option<T>) -> Option<T> {
        let (picked, other) = if left.is_some() { (left, right) } else { (right, left) };
        drop(other);
        picked
    }

    #[inline]
    fn is_decisive(&self, output: &Option<T>) -> bool {
        output.is_some()
    }
}

macro_rules! arithmetic {
    ($($consumer:ident: $trait:ident::$method:ident,)*) => {$(
        pub(super) struct $consumer<S>(pub(super) PhantomData<fn() -> S>);

        impl<T, S: Send + $trait<T> + $trait<S>> Consumer<T> for $consumer<S> {
            type Local = ();
            type Output = S;
            const REDUCES_GROWING_VALUES: bool = needs_drop::<S>();

            #[inline]
            fn consume(&self, (): (), _: usize, items: impl Iterator<Item = T>) -> S {
                items.$method()
            }

            fn combine(&self, left: S, right: S) -> S {
                [left, right].into_iter().$method()
            }
        }
    )*};
}

arithmetic! {
    Summing: Sum::sum,
    Multiplying: Product::product,
}
