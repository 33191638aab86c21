//! Adaptors that put a std adaptor on each run, and so may change the number of items.

use std::ops::Range;
use std::{fmt, mem};

use super::before::drive_staged;
use crate::iter::ParallelIterator;
use crate::iter::plumbing::from_sink::drive_unindexed;
use crate::iter::protocol::{
    Cut, Feed, FeedCallback, Halting, IsCut, Nature, Onto, Run, Sink, as_inner_sink,
};
use crate::loops::{Builds, Options};

/// What a [`Pipe`] does to the items of each run.
pub trait Stage<T>: Send + Sync {
    type Out;
    /// One thread's state.
    type Local: Default;

    /// Whether `has_halted` can be true.
    const HALTS: bool = false;

    /// As `Nature::cancels`.
    const CANCELS: bool = false;

    /// Whether each item becomes exactly one.
    const KEEPS_COUNT: bool = false;

    /// Whether it runs code of the user's.
    const HAS_EFFECTS: bool = true;

    /// What it builds up from each run. If anything, it has a `finish` and a `pass_last`.
    const BUILDS: Builds = Builds::Nothing;

    /// How many items each one becomes, if that is always the same and not zero. It must be true,
    /// and `pass_on` must multiply a run's start by it: see `Sink::room`.
    #[inline]
    fn outputs_per_item() -> Option<usize> {
        None
    }

    /// Turns some of a run's items into others.
    fn apply(
        &self,
        local: &mut Self::Local,
        items: impl Iterator<Item = T>,
    ) -> impl Iterator<Item = Self::Out>;

    /// Runs `base` through this into `sink`.
    #[inline]
    fn drive<I, K>(&self, base: I, options: &mut Options, sink: &K) -> K::Output
    where
        Self: Sized,
        I: ParallelIterator<Item = T>,
        K: Sink<Self::Out>,
    {
        base.drive_into(options, &Staged { stage: self, sink })
    }

    /// The item that the end of a run gives.
    #[inline]
    fn finish(&self, _local: &mut Self::Local) -> Option<Self::Out> {
        None
    }

    /// Gives `sink` what `apply` makes of `items`.
    #[inline]
    fn pass_on<K: Sink<Self::Out>>(
        &self,
        sink: &K,
        (own, local): &mut (Self::Local, K::Local),
        cut: &Cut<'_>,
        onto: Onto<K::Output>,
        items: impl Iterator<Item = T>,
    ) -> K::Output {
        sink.consume(local, cut, onto, self.apply(own, items))
    }

    /// Gives `sink` what `finish` makes.
    #[inline]
    fn pass_last<K: Sink<Self::Out>>(
        &self,
        _sink: &K,
        _locals: &mut (Self::Local, K::Local),
        _cut: &Cut<'_>,
        output: K::Output,
    ) -> K::Output {
        output
    }

    /// Whether it wants no more items.
    #[inline]
    fn has_halted(&self) -> bool {
        false
    }
}

#[derive(Clone)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct Pipe<I, S> {
    base: I,
    stage: S,
}

impl<I, S> Pipe<I, S> {
    pub(crate) fn new(base: I, stage: S) -> Self {
        Self { base, stage }
    }
}

impl<I: fmt::Debug, S> fmt::Debug for Pipe<I, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pipe").field("base", &self.base).finish_non_exhaustive()
    }
}

impl<I: ParallelIterator, S: Stage<I::Item, Out: Send>> ParallelIterator for Pipe<I, S> {
    type Item = S::Out;

    fn exact_len(&self) -> Option<usize> {
        S::outputs_per_item()?.checked_mul(self.base.exact_len()?)
    }

    fn loop_len(&self) -> Option<usize> {
        self.base.loop_len()
    }

    fn loop_options(&self) -> Options {
        let options = self.base.loop_options();
        // Only the first `fold` sees the items of a run.
        let builds = if options.builds == Builds::Nothing { S::BUILDS } else { options.builds };
        Options { builds, ..options }
    }

    #[inline]
    fn drive_into<K: Sink<S::Out>>(self, options: &mut Options, sink: &K) -> K::Output {
        let output;
        // Rust leaks a value that is being returned if a local's drop panics. Unoptimised, each
        // move of a closure is a further copy on the stack.
        {
            let stage = self.stage;
            output = stage.drive(self.base, options, sink);
        }
        output
    }

    fn feed_len(&self) -> Option<usize> {
        let is_plain = !S::HALTS && S::BUILDS == Builds::Nothing;
        self.base.feed_len().filter(|_| is_plain)
    }

    #[inline]
    fn with_feed<CB: FeedCallback<Self::Item>>(self, callback: CB) -> CB::Output {
        self.base.with_feed(Piping(self.stage, callback))
    }

    drive_unindexed!(|this, consumer| drive_staged(this.base, this.stage, consumer));
}

/// A stage before a sink.
pub(super) struct Staged<'a, S, K> {
    pub(super) stage: &'a S,
    pub(super) sink: &'a K,
}

impl<T, S: Stage<T>, K: Sink<S::Out>> Sink<T> for Staged<'_, S, K> {
    type Local = (S::Local, K::Local);

    const NATURE: Nature = {
        let (next, folds) = (K::NATURE, !matches!(S::BUILDS, Builds::Nothing));
        let halts_first = S::HALTS && !next.halting.is_possible();
        Nature {
            halting: if halts_first { Halting::Anywhere } else { next.halting },
            cancels: next.cancels || S::CANCELS,
            only_cancels: if S::HALTS { S::CANCELS && !next.searches() } else { next.only_cancels },
            grows: next.grows && !folds,
            rounds: next.rounds && !folds,
            wants_len: next.wants_len && S::KEEPS_COUNT,
            folds: next.folds || folds,
            searches_folds: next.searches_folds || folds && next.searches(),
            visits: S::HAS_EFFECTS || next.visits,
            visits_folds: next.visits_folds
                || matches!(S::BUILDS, Builds::GrowingAccumulator) && next.visits,
            ..next
        }
    };

    as_inner_sink!(K: outer_cut);

    #[inline]
    fn consume(
        &self,
        locals: &mut Self::Local,
        cut: &Cut<'_>,
        onto: Onto<K::Output>,
        items: impl Iterator<Item = T>,
    ) -> K::Output {
        self.stage.pass_on(self.sink, locals, cut, onto, items)
    }

    #[inline]
    fn flush(&self, locals: &mut Self::Local, cut: &Cut<'_>, output: K::Output) -> K::Output {
        let output = self.stage.pass_last(self.sink, locals, cut, output);
        if const { K::NATURE.folds } { self.sink.flush(&mut locals.1, cut, output) } else { output }
    }

    #[inline]
    fn has_halted(&self) -> bool {
        self.stage.has_halted() || self.sink.has_halted()
    }

    #[inline]
    fn room(&self) -> Option<usize> {
        Some(self.sink.room()? / S::outputs_per_item().unwrap_or(1))
    }
}

/// Puts a stage that neither halts nor folds after a feed, for a callback.
pub(super) struct Piping<S, CB>(pub(super) S, pub(super) CB);

impl<T, S: Stage<T>, CB: FeedCallback<S::Out>> FeedCallback<T> for Piping<S, CB> {
    type Output = CB::Output;

    #[inline]
    fn call<F: Feed<Item = T>>(self, base: F) -> CB::Output {
        self.1.call(Pipe { base, stage: self.0 })
    }
}

impl<F: Feed, S: Stage<F::Item>> Feed for Pipe<F, S> {
    type Item = S::Out;
    type Local = (F::Local, S::Local);
    const SKIPS: bool = F::SKIPS;
    const IS_FOREIGN: bool = F::IS_FOREIGN;

    fn pass_over_skipped(&self, options: &Options, is_cut: IsCut<'_>) {
        self.base.pass_over_skipped(options, is_cut);
    }

    fn len(&self) -> usize {
        self.base.len()
    }

    #[inline]
    unsafe fn feed<K: Sink<S::Out>>(
        &self,
        locals: &mut (Self::Local, K::Local),
        run: &Run<'_>,
        chunks: impl Iterator<Item = Range<usize>>,
        sink: &K,
    ) -> K::Output {
        let ((base, own), local) = mem::take(locals);
        let (mut regrouped, sink) = ((base, (own, local)), Staged { stage: &self.stage, sink });
        // SAFETY: the caller's promises hold for the base too.
        let output = unsafe { self.base.feed(&mut regrouped, run, chunks, &sink) };
        let (base, (own, local)) = regrouped;
        *locals = ((base, own), local);
        output
    }
}
