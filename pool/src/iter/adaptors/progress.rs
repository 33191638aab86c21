//! Telling a callback how many items have been finished.

use std::fmt;
use std::ops::Range;

use crate::iter::plumbing::{Consumer, Feed, Feeding, IsCut, Len, Run};
use crate::iter::{IndexedParallelIterator, ParallelIterator};
use crate::loops::Options;

/// The iterator of [`IndexedParallelIterator::with_progress`].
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

    fn known_len(&self) -> Len {
        Len::Exact(self.base.len())
    }

    fn loop_options(&self) -> Options {
        Options { paced: true, ..self.base.loop_options() }
    }

    fn into_feed(self) -> impl Feed<Item = I::Item> {
        Reporting { base: Feeding(self.base.into_source()), report: self.report }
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
    const SKIPS: bool = B::SKIPS;

    fn pass_over_skipped(&self, options: &Options, is_cut: IsCut<'_>) {
        self.base.pass_over_skipped(options, is_cut);
    }

    fn len(&self) -> usize {
        self.base.len()
    }

    unsafe fn feed<C: Consumer<B::Item>>(
        &self,
        local: &B::Local,
        mut chunks: impl Iterator<Item = Range<usize>>,
        consumer: &C,
        run: Run<'_, C::Local>,
    ) -> C::Output {
        // A chunk is finished when the rest of the chain asks for the next.
        let mut running = 0;
        let reported = std::iter::from_fn(|| {
            if running > 0 {
                (self.report)(std::mem::take(&mut running));
            }
            chunks.next().inspect(|chunk| running = chunk.len())
        });
        // SAFETY: these are the caller's chunks, and its promises hold for the base too.
        unsafe { self.base.feed(local, reported, consumer, run) }
    }
}
