//! What the adaptors of the `pipe` family do to each run.

use std::iter;
use std::marker::PhantomData;
use std::mem::needs_drop;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::pipe::{Pipe, Stage};
use super::transforms::{Prototype, Seed};
use crate::iter::fallible::Try;
use crate::iter::plumbing::Len;
use crate::loops::Builds;

/// Makes `$stage` a stage without state, which turns `$items` into `$apply`.
macro_rules! stage {
    (
        $(expands: $expands:literal,)?
        $(folds_into: $value:ty,)?
        impl[$($bounds:tt)*] $stage:ty: $in:ty => $out:ty,
        |$this:pat_param, $items:pat_param| $apply:expr
    ) => {
        impl<$($bounds)*> Stage<$in> for $stage {
            type Out = $out;
            type Local = ();
            $(const EXPANDS: bool = $expands;)?
            $(const BUILDS: Builds =
                if needs_drop::<$value>() { Builds::GrowingAccumulator } else { Builds::Accumulator };)?

            #[inline]
            fn apply(&self, (): &(), $items: impl Iterator<Item = $in>) -> impl Iterator<Item = $out> {
                let $this = self;
                $apply
            }
        }
    };
}

alias! {
    Filter<I, P> = Pipe<I, Filtering<P>>,
    ParallelIterator::filter,
    "(0..5).into_par_iter().filter(|n| n % 2 == 0)", 3
}

#[derive(Clone, Debug)]
pub struct Filtering<P>(pub(crate) P);

stage! {
    impl[T, P: Fn(&T) -> bool + Send + Sync] Filtering<P>: T => T,
    |this, items| items.filter(&this.0)
}

alias! {
    FilterMap<I, P> = Pipe<I, FilterMapping<P>>,
    ParallelIterator::filter_map,
    "(0..5_u8).into_par_iter().filter_map(|n| n.checked_sub(2))", 3
}

#[derive(Clone, Debug)]
pub struct FilterMapping<P>(pub(crate) P);

stage! {
    impl[T, R, P: Fn(T) -> Option<R> + Send + Sync] FilterMapping<P>: T => R,
    |this, items| items.filter_map(&this.0)
}

alias! {
    FlatMapIter<I, F> = Pipe<I, Expanding<F>>,
    ParallelIterator::flat_map_iter,
    "(0..3).into_par_iter().flat_map_iter(|n| 0..n)", 3
}

#[derive(Clone, Debug)]
pub struct Expanding<F>(pub(crate) F);

stage! {
    expands: true,
    impl[T, R: IntoIterator, F: Fn(T) -> R + Send + Sync] Expanding<F>: T => R::Item,
    |this, items| items.flat_map(&this.0)
}

alias! {
    FlattenIter<I> = Pipe<I, Unpacking>,
    ParallelIterator::flatten_iter,
    "[0..1, 0..2].into_par_iter().flatten_iter()", 3
}

#[derive(Clone, Debug)]
pub struct Unpacking;

stage! {
    expands: true,
    impl[T: IntoIterator] Unpacking: T => T::Item,
    |_, items| items.flatten()
}

alias! {
    Fold<I, ID, F> = Pipe<I, Folding<ID, F>>,
    ParallelIterator::fold,
    "(0..1).into_par_iter().fold(|| 0, |sum, n| sum + n)", 1
}

alias! {
    FoldWith<I, T, F> = Fold<I, Prototype<T>, F>,
    ParallelIterator::fold_with,
    "(0..1).into_par_iter().fold_with(0, |sum, n| sum + n)", 1
}

#[derive(Clone, Debug)]
pub struct Folding<S, F>(pub(crate) S, pub(crate) F);

stage! {
    folds_into: S::Value,
    impl[T, S: Seed, F: Fn(S::Value, T) -> S::Value + Send + Sync] Folding<S, F>: T => S::Value,
    |this, items| iter::once(items.fold(this.0.make(), &this.1))
}

alias! {
    TryFold<I, R, ID, F> = Pipe<I, TryFolding<R, ID, F>>,
    ParallelIterator::try_fold,
    "(0..1_u8).into_par_iter().try_fold(|| 0, u8::checked_add)", 1
}

alias! {
    TryFoldWith<I, R, F> = TryFold<I, R, Prototype<<R as Try>::Output>, F>,
    ParallelIterator::try_fold_with,
    "(0..1_u8).into_par_iter().try_fold_with(0, u8::checked_add)", 1
}

#[derive(Clone, Debug)]
pub struct TryFolding<R, S, F>(pub(crate) S, pub(crate) F, pub(crate) PhantomData<fn() -> R>);

stage! {
    folds_into: S::Value,
    impl[T, S: Seed, R: Try<Output = S::Value>, F: Fn(S::Value, T) -> R + Send + Sync]
    TryFolding<R, S, F>: T => R,
    |this, items| {
        let folded = { items }.try_fold(this.0.make(), |value, item| this.1(value, item).branch());
        iter::once(match folded {
            Continue(value) => R::from_output(value),
            Break(failure) => failure,
        })
    }
}

alias! {
    WhileSome<I> = Pipe<I, Halt>,
    ParallelIterator::while_some,
    "[Some(1), Some(2)].into_par_iter().while_some()", 2
}

#[derive(Debug)]
pub struct Halt {
    /// `Relaxed`: seeing it late costs an item.
    halted: AtomicBool,
    /// Whether a `None` is an exception, so that `collect` had better make room for every item.
    expects_all: bool,
}

impl Halt {
    pub(crate) fn new(expects_all: bool) -> Self {
        Self { halted: AtomicBool::new(false), expects_all }
    }
}

impl Clone for Halt {
    fn clone(&self) -> Self {
        Self::new(self.expects_all)
    }
}

impl<T> Stage<Option<T>> for Halt {
    type Out = T;
    type Local = ();
    const HALTS: bool = true;

    #[inline]
    fn apply(&self, (): &(), items: impl Iterator<Item = Option<T>>) -> impl Iterator<Item = T> {
        let note = |item: &Option<T>| {
            if item.is_none() {
                self.halted.store(true, Relaxed);
            }
        };
        // It must be fused: in place of a `None`, no later item may get that one's index.
        items.inspect(note).map_while(|item| item).fuse()
    }

    #[inline]
    fn has_halted(&self) -> bool {
        self.halted.load(Relaxed)
    }

    fn known_len(&self, base: Len) -> Len {
        match base {
            Len::Exact(len) | Len::UnlessHalted(len) if self.expects_all => Len::UnlessHalted(len),
            _ => Len::Unknown,
        }
    }
}
