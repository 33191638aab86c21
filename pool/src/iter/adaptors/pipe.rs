//! Adaptors that put a std adaptor on each run, and so may change the number of items.

use std::fmt;
use std::ops::Range;

use crate::iter::ParallelIterator;
use crate::iter::plumbing::{Consumer, Feed, Halting, IsCut, Len, Run};
use crate::loops::{Builds, Options};

/// What a [`Pipe`] does to the items of each run.
pub trait Stage<T>: Send + Sync {
    type Out;
    /// One thread's state.
    type Local: Default;

    /// Whether `has_halted` can be true.
    const HALTS: bool = false;

    /// Whether its halt also stops the items before its own, which a `skip` leaves out.
    const CANCELS: bool = false;

    /// Whether one item can become any number, so that a halt must be looked for between those.
    const EXPANDS: bool = false;

    /// What it builds up from each run.
    const BUILDS: Builds = Builds::Nothing;

    fn apply(
        &self,
        local: &Self::Local,
        items: impl Iterator<Item = T>,
    ) -> impl Iterator<Item = Self::Out>;

    /// Whether it wants no more items.
    #[inline]
    fn has_halted(&self) -> bool {
        false
    }

    /// What is known of the number of its items, given that of its base's.
    #[inline]
    fn known_len(&self, _base: Len) -> Len {
        Len::Unknown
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

    fn known_len(&self) -> Len {
        self.stage.known_len(self.base.known_len())
    }

    fn loop_options(&self) -> Options {
        let options = self.base.loop_options().with_local::<S::Local>();
        // Only the first `fold` sees the items of a run.
        let builds = if options.builds == Builds::Nothing { S::BUILDS } else { options.builds };
        Options { builds, ..options }
    }

    #[inline]
    fn into_feed(self) -> impl Feed<Item = S::Out> {
        Piped { base: self.base.into_feed(), stage: self.stage }
    }
}

/// A stage after a feed.
pub(super) struct Piped<F, S> {
    pub(super) base: F,
    pub(super) stage: S,
}

impl<F: Feed, S: Stage<F::Item>> Feed for Piped<F, S> {
    type Item = S::Out;
    type Local = (F::Local, S::Local);
    const MAY_BE_SPENT: bool = S::HALTS || F::MAY_BE_SPENT;
    const SKIPS: bool = F::SKIPS;

    fn pass_over_skipped(&self, options: &Options, is_cut: IsCut<'_>) {
        self.base.pass_over_skipped(options, &|| S::CANCELS && self.stage.has_halted() || is_cut());
    }

    #[inline]
    fn len(&self) -> usize {
        self.base.len()
    }

    #[inline]
    unsafe fn feed<C: Consumer<S::Out>>(
        &self,
        local: &Self::Local,
        chunks: impl Iterator<Item = Range<usize>>,
        consumer: &C,
        run: Run<'_, C::Local>,
    ) -> C::Output {
        let staged = Staged { stage: &self.stage, consumer };
        let run = run.with((Some(&local.1), run.local));
        // SAFETY: the caller's promises hold for the base too.
        unsafe { self.base.feed(&local.0, chunks, &staged, run) }
    }

    #[inline]
    fn is_spent(&self) -> bool {
        self.stage.has_halted() || self.base.is_spent()
    }

    #[inline]
    fn has_more(&self) -> bool {
        !self.stage.has_halted() && self.base.has_more()
    }

    fn advance(&mut self) {
        self.base.advance();
    }
}

/// A stage before a consumer.
struct Staged<'a, S, C> {
    stage: &'a S,
    consumer: &'a C,
}

impl<'a, T, S: Stage<T, Local: 'a>, C: Consumer<S::Out>> Consumer<T> for Staged<'a, S, C> {
    type Local = (Option<&'a S::Local>, C::Local);
    type Output = C::Output;
    const CONSTANT: Option<C::Output> = C::CONSTANT;
    const REDUCES_GROWING_VALUES: bool =
        C::REDUCES_GROWING_VALUES && matches!(S::BUILDS, Builds::Nothing);
    const APPENDS: bool = C::APPENDS && !(S::EXPANDS && C::HALTING.is_possible());
    const HALTING: Halting =
        if S::HALTS && !C::HALTING.is_possible() { Halting::Anywhere } else { C::HALTING };

    #[inline]
    fn consume(
        &self,
        local: Self::Local,
        start: usize,
        items: impl Iterator<Item = T>,
    ) -> C::Output {
        let stateless = S::Local::default();
        let items = self.stage.apply(local.0.unwrap_or(&stateless), items);
        if const { S::EXPANDS && C::HALTING.is_possible() } {
            self.consumer.consume_some(
                local.1,
                start,
                items.take_while(|_| !self.consumer.is_cut()),
            )
        } else {
            self.consumer.consume(local.1, start, items)
        }
    }

    #[inline]
    fn consume_onto(
        &self,
        local: Self::Local,
        earlier: C::Output,
        items: impl Iterator<Item = T>,
    ) -> C::Output {
        let stateless = S::Local::default();
        let items = self.stage.apply(local.0.unwrap_or(&stateless), items);
        self.consumer.consume_onto(local.1, earlier, items)
    }

    #[inline]
    fn combine(&self, left: C::Output, right: C::Output) -> C::Output {
        self.consumer.combine(left, right)
    }

    #[inline]
    fn is_decisive(&self, output: &C::Output) -> bool {
        self.consumer.is_decisive(output)
    }

    #[inline]
    fn is_cut(&self) -> bool {
        self.stage.has_halted() || self.consumer.is_cut()
    }
}
