//! The stages that make one item of each run.

use std::marker::PhantomData;
use std::mem::{self, needs_drop};
use std::ops::ControlFlow::{Break, Continue};

use super::pipe::{Pipe, Stage};
use super::seed::{Prototype, Seed};
use crate::iter::fallible::Try;
use crate::iter::protocol::{Cut, Onto, Sink};
use crate::loops::Builds;

const fn builds<T>() -> Builds {
    if needs_drop::<T>() { Builds::GrowingAccumulator } else { Builds::Accumulator }
}

/// The `pass_last` of a stage that has a `finish`.
macro_rules! pass_last {
    () => {
        #[inline]
        fn pass_last<K: Sink<Self::Out>>(
            &self,
            sink: &K,
            (own, local): &mut (Self::Local, K::Local),
            cut: &Cut<'_>,
            output: K::Output,
        ) -> K::Output {
            sink.consume(
                local,
                cut,
                Onto::Earlier(output),
                Stage::<T>::finish(self, own).into_iter(),
            )
        }
    };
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

impl<T, S: Seed, F: Fn(S::Value, T) -> S::Value + Send + Sync> Stage<T> for Folding<S, F> {
    type Out = S::Value;
    type Local = Option<S::Value>;
    const BUILDS: Builds = builds::<S::Value>();

    #[inline]
    fn apply(
        &self,
        value: &mut Self::Local,
        items: impl Iterator<Item = T>,
    ) -> impl Iterator<Item = S::Value> {
        *value =
            Some(items.fold(value.take().unwrap_or_else(|| self.0.make()), |a, b| self.1(a, b)));
        None.into_iter()
    }

    pass_last!();

    #[inline]
    fn finish(&self, value: &mut Self::Local) -> Option<S::Value> {
        value.take().or_else(|| Some(self.0.make()))
    }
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

/// How far a run of a `try_fold` has come.
#[derive(Debug, Default)]
pub enum Attempt<T> {
    #[default]
    Fresh,
    Going(T),
    /// The failure has been passed on at once, since it may end the loop.
    Failed,
}

impl<T, S, R, F> Stage<T> for TryFolding<R, S, F>
where
    S: Seed,
    R: Try<Output = S::Value>,
    F: Fn(S::Value, T) -> R + Send + Sync,
{
    type Out = R;
    type Local = Attempt<S::Value>;
    const BUILDS: Builds = builds::<S::Value>();

    #[inline]
    fn apply(
        &self,
        attempt: &mut Self::Local,
        mut items: impl Iterator<Item = T>,
    ) -> impl Iterator<Item = R> {
        let value = match mem::replace(attempt, Attempt::Failed) {
            Attempt::Fresh => self.0.make(),
            Attempt::Going(value) => value,
            Attempt::Failed => return None.into_iter(),
        };
        let folded = items.try_fold(value, |value, item| self.1(value, item).branch());
        drop(items);
        match folded {
            Continue(value) => {
                *attempt = Attempt::Going(value);
                None
            }
            Break(failure) => Some(failure),
        }
        .into_iter()
    }

    pass_last!();

    #[inline]
    fn finish(&self, attempt: &mut Self::Local) -> Option<R> {
        match mem::take(attempt) {
            Attempt::Fresh => Some(R::from_output(self.0.make())),
            Attempt::Going(value) => Some(R::from_output(value)),
            Attempt::Failed => None,
        }
    }
}
