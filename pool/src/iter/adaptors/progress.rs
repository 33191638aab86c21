//! Telling a callback how many items have been finished.

use std::fmt;
use std::ops::Range;

use crate::iter::plumbing::UnindexedConsumer;
use crate::iter::plumbing::from_feed::bridge_feed;
use crate::iter::plumbing::from_sink::drive_unindexed;
use crate::iter::protocol::{
    Feed, FeedCallback, Feeding, IsCut, Run, Sink, Source, SourceCallback, ToLoop,
};
use crate::iter::{IndexedParallelIterator, ParallelIterator};
use crate::loops::Options;

/// The iterator of [`LoopOptions::with_progress`](crate::iter::LoopOptions::with_progress).
///
/// ```
/// use tussah::{iter::WithProgress, prelude::*};
///
/// let watched: WithProgress<_, _> = (0..3).into_par_iter().with_progress(|_| ());
/// assert_eq!(watched.count(), 3);
/// ```
#[derive(Clone)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct WithProgress<I, F> {
    base: I,
    report: F,
}

impl<I, F> WithProgress<I, F> {
    pub(crate) fn new(base: I, report: F) -> Self {
        Self { base, report }
    }
}

impl<I: fmt::Debug, F> fmt::Debug for WithProgress<I, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WithProgress").field("base", &self.base).finish_non_exhaustive()
    }
}

impl<I: IndexedParallelIterator, F: Fn(usize) + Sync + Send> ParallelIterator
    for WithProgress<I, F>
{
    type Item = I::Item;

    fn opt_len(&self) -> Option<usize> {
        Some(self.base.len())
    }

    fn loop_options(&self) -> Options {
        Options { paced: true, ..self.base.loop_options() }
    }

    fn drive_into<K: Sink<I::Item>>(self, options: &mut Options, sink: &K) -> K::Output {
        self.base.with_source(ToSink(self.report, options, sink))
    }

    drive_unindexed!(|this, consumer| {
        let options = this.loop_options();
        this.base.with_source(ToConsumer(this.report, options, consumer))
    });
}

struct ToSink<'a, F, K>(F, &'a mut Options, &'a K);

impl<T, F: Fn(usize) + Sync, K: Sink<T>> SourceCallback<T> for ToSink<'_, F, K> {
    type Output = K::Output;

    fn call<S: Source<Item = T>>(self, source: S) -> K::Output {
        let Self(report, options, sink) = self;
        ToLoop(options, sink).call(Reporting { base: Feeding(source), report })
    }
}

struct ToConsumer<F, C>(F, Options, C);

impl<T, F: Fn(usize) + Sync, C: UnindexedConsumer<T>> SourceCallback<T> for ToConsumer<F, C> {
    type Output = C::Result;

    fn call<S: Source<Item = T>>(self, source: S) -> C::Result {
        bridge_feed(Reporting { base: Feeding(source), report: self.0 }, self.1, self.2)
    }
}

/// A feed with one item at each position.
struct Reporting<B, F> {
    base: B,
    report: F,
}

impl<B: Feed, F: Fn(usize) + Sync> Feed for Reporting<B, F> {
    type Item = B::Item;
    type Local = B::Local;
    const IS_COUNTED: bool = true;
    const SKIPS: bool = B::SKIPS;
    const IS_FOREIGN: bool = B::IS_FOREIGN;

    fn pass_over_skipped(&self, options: &Options, is_cut: IsCut<'_>) {
        self.base.pass_over_skipped(options, is_cut);
    }

    fn len(&self) -> usize {
        self.base.len()
    }

    unsafe fn feed<K: Sink<B::Item>>(
        &self,
        locals: &mut (Self::Local, K::Local),
        run: &Run<'_>,
        mut chunks: impl Iterator<Item = Range<usize>>,
        sink: &K,
    ) -> K::Output {
        // A chunk is finished when the rest of the chain asks for the next.
        let mut running = 0;
        let reported = std::iter::from_fn(|| {
            if running > 0 {
                (self.report)(std::mem::take(&mut running));
            }
            chunks.next().inspect(|chunk| running = chunk.len())
        });
        // SAFETY: these are the caller's chunks, and its promises hold for the base too.
        unsafe { self.base.feed(locals, run, reported, sink) }
    }
}
