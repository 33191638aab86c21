//! Running a feed into a consumer, as one loop.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::runs::Held;
use super::{Consumer, Feed, Halting, Merging, Run, Runs};
use crate::iter::ParallelIterator;
use crate::loops::{self, Body, Builds, Chunks, Options};
use crate::task::join;

/// Runs `iter` into `consumer`, as a loop that the user's calling line started.
#[inline]
#[track_caller]
pub(crate) fn run<I: ParallelIterator, C: Consumer<I::Item>>(iter: I, consumer: C) -> C::Output {
    let options = iter.loop_options().and(Options::at_caller());
    let output = drive(iter.into_feed(), options, &consumer);
    // As in `Consumer::consume_some`. So too for the feed.
    drop(consumer);
    output
}

/// Gives all of `feed` to `consumer`, on the loop engine.
#[inline]
pub(crate) fn drive<F: Feed, C: Consumer<F::Item>>(
    mut feed: F,
    mut options: Options,
    consumer: &C,
) -> C::Output {
    options.keeps_runs |= C::CONSTANT.is_none();
    options.may_halt |= C::HALTING.is_possible() || F::MAY_BE_SPENT;
    options.ascending |= matches!(C::HALTING, Halting::InOrder);
    if C::REDUCES_GROWING_VALUES {
        options.builds = options.builds.max(Builds::Operand);
    }
    let output = if feed.has_more() {
        drive_laps(&mut feed, &mut options, consumer)
    } else {
        drive_lap(&feed, &mut options, consumer)
    };
    drop(feed);
    output
}

#[cold]
#[inline(never)]
fn drive_laps<F: Feed, C: Consumer<F::Item>>(
    feed: &mut F,
    options: &mut Options,
    consumer: &C,
) -> C::Output {
    let mut output = drive_lap(feed, options, consumer);
    while feed.has_more() && !consumer.is_decisive(&output) && !consumer.is_cut() {
        feed.advance();
        output = consumer.combine(output, drive_lap(feed, options, consumer));
    }
    output
}

#[inline]
fn drive_lap<F: Feed, C: Consumer<F::Item>>(
    feed: &F,
    options: &mut Options,
    consumer: &C,
) -> C::Output {
    if options.builds != Builds::Nothing {
        options.leaf = loops::leaf_len(feed.len(), options);
    }
    let (len, cut_from) = (feed.len(), AtomicUsize::new(usize::MAX));
    let mut lap =
        Lap { feed, consumer, options, cut_from, outputs: Runs::new(len, Merging::of(options)) };
    if const { F::SKIPS } {
        lap.run_with_skipped()
    } else {
        loops::run(len, options, &lap)
    }
    let merged = || lap.outputs.take_merged(&|left, right| consumer.combine(left, right));
    C::CONSTANT.or_else(merged).expect("a loop has at least one run")
}

/// One loop of a chain. A recursion has it, and the frame of `run`, on the stack at every level.
struct Lap<'a, F: Feed, C: Consumer<F::Item>> {
    feed: &'a F,
    consumer: &'a C,
    options: &'a Options,
    /// The runs that start here or later are cut. `Relaxed`: seeing it late costs an item.
    cut_from: AtomicUsize,
    outputs: Runs<C::Output>,
}

impl<F: Feed, C: Consumer<F::Item>> Lap<'_, F, C> {
    /// Runs the loop, and beside it one over the items that a `skip` leaves out.
    fn run_with_skipped(&self) {
        let Self { feed, consumer, options, ref cut_from, .. } = *self;
        // A panic in either stops the other. A match does not stop those that come before it.
        let cut_skipped = AtomicUsize::new(usize::MAX);
        let is_cut = || cut_skipped.load(Relaxed) == 0 || consumer.is_cut();
        let skipped = || CutAll::around(cut_from, || feed.pass_over_skipped(options, &is_cut));
        let kept = || CutAll::around(&cut_skipped, || loops::run(feed.len(), options, self));
        if options.max_threads == usize::MAX {
            join(skipped, kept);
        } else {
            // Together they could have more threads than the chain may.
            skipped();
            kept();
        }
    }

    fn combine(&self, left: C::Output, right: C::Output) -> C::Output {
        let both = self.consumer.combine(left, right);
        // An operator may fail on two outputs that were each fine.
        if matches!(C::HALTING, Halting::Anywhere) && self.consumer.is_decisive(&both) {
            self.cut_from.store(0, Relaxed);
        }
        both
    }

    #[inline(never)]
    fn keep(&self, held: &mut Held<C::Output>, run: Range<usize>, output: C::Output) {
        self.outputs.add_or_hold(held, run, output, &|left, right| self.combine(left, right));
    }

    #[cold]
    #[inline(never)]
    fn release(&self, held: &mut Held<C::Output>) {
        self.outputs.release(held, &|left, right| self.combine(left, right));
    }
}

impl<F: Feed, C: Consumer<F::Item>> Body for Lap<'_, F, C> {
    fn run(&self, chunks: &mut Chunks<'_>) {
        let Self { feed, consumer, options, ref cut_from, .. } = *self;
        let (local, mut held) = (F::Local::default(), Vec::new());
        let on_unwind = CutAll((C::HALTING.is_possible() || F::MAY_BE_SPENT).then_some(cut_from));
        while let Some(start) = chunks.start_run() {
            let consumer = InRun { consumer, start, cut_from };
            // SAFETY: the engine hands out each position of `0..len` once. The local is this
            // call's.
            let output = unsafe { consumer.take_from(feed, &local, chunks, options) };
            if consumer.is_decisive(&output) {
                consumer.cut(C::HALTING);
            }
            if C::CONSTANT.is_none() {
                self.keep(&mut held, chunks.run(), output);
            }
            if consumer.is_cut() || feed.is_spent() {
                break;
            }
        }
        std::mem::forget(on_unwind);
        if !held.is_empty() {
            self.release(&mut held);
        }
    }

    fn code(&self) -> usize {
        Self::run as fn(&Self, &mut Chunks<'_>) as usize
    }
}

/// Stops the other threads at their next item, in a loop where they ask before each.
struct CutAll<'a>(Option<&'a AtomicUsize>);

impl CutAll<'_> {
    fn around(cut_from: &AtomicUsize, body: impl FnOnce()) {
        let on_unwind = CutAll(Some(cut_from));
        body();
        std::mem::forget(on_unwind);
    }
}

impl Drop for CutAll<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.inspect(|cut_from| cut_from.store(0, Relaxed));
    }
}

/// The consumer of one run, which knows whether another run has made it pointless.
struct InRun<'a, C> {
    consumer: &'a C,
    start: usize,
    cut_from: &'a AtomicUsize,
}

impl<C> InRun<'_, C> {
    /// Consumes the current run of `chunks`. As arguments, the references tell the compiler that
    /// items cannot change what they refer to.
    ///
    /// # Safety
    ///
    /// As for `Feed::feed`.
    #[inline]
    unsafe fn take_from<F: Feed>(
        &self,
        feed: &F,
        local: &F::Local,
        chunks: &mut Chunks<'_>,
        options: &Options,
    ) -> C::Output
    where
        C: Consumer<F::Item>,
    {
        let run = Run { start: self.start, local: C::Local::default(), options };
        if const { F::SKIPS } {
            // SAFETY: these are some of the caller's chunks.
            unsafe { feed.feed(local, chunks.take_while(|_| !self.is_cut()), self, run) }
        } else {
            // SAFETY: passed on to the caller.
            unsafe { feed.feed(local, chunks, self, run) }
        }
    }

    fn cut(&self, halting: Halting) {
        let from = if matches!(halting, Halting::InOrder) { self.start } else { 0 };
        self.cut_from.fetch_min(from, Relaxed);
    }
}

impl<T, C: Consumer<T>> Consumer<T> for InRun<'_, C> {
    type Local = C::Local;
    type Output = C::Output;
    const CONSTANT: Option<C::Output> = C::CONSTANT;
    const REDUCES_GROWING_VALUES: bool = C::REDUCES_GROWING_VALUES;
    const APPENDS: bool = C::APPENDS;
    const HALTING: Halting = C::HALTING;

    #[inline]
    fn consume(&self, local: C::Local, start: usize, items: impl Iterator<Item = T>) -> C::Output {
        self.consumer.consume(local, start, items)
    }

    #[inline]
    fn consume_onto(
        &self,
        local: C::Local,
        earlier: C::Output,
        items: impl Iterator<Item = T>,
    ) -> C::Output {
        self.consumer.consume_onto(local, earlier, items)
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
        self.start >= self.cut_from.load(Relaxed) || self.consumer.is_cut()
    }
}
