//! Running a feed into a consumer, as one loop.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::{Consumer, Feed, Halting, Merging, Run, Runs};
use crate::iter::ParallelIterator;
use crate::loops::{self, Builds, Chunks, Options};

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
    let mut earlier = None;
    loop {
        if options.builds != Builds::Nothing {
            options.leaf = loops::leaf_len(feed.len(), &options);
        }
        let mut output = drive_lap(&feed, &options, consumer);
        if let Some(earlier) = earlier {
            output = consumer.combine(earlier, output);
        }
        if !feed.has_more() || consumer.is_decisive(&output) || consumer.is_cut() {
            drop(feed);
            return output;
        }
        feed.advance();
        earlier = Some(output);
    }
}

#[inline]
fn drive_lap<F: Feed, C: Consumer<F::Item>>(
    feed: &F,
    options: &Options,
    consumer: &C,
) -> C::Output {
    let len = feed.len();
    let cut_from = AtomicUsize::new(usize::MAX);
    if let Some(mut whole) = Chunks::if_single_threaded(len, options) {
        let (local, consumer) =
            (F::Local::default(), InRun { consumer, start: 0, cut_from: &cut_from });
        // SAFETY: this is the lap's only run. The local is this call's.
        let output = unsafe { consumer.take_from(feed, &local, &mut whole, options) };
        drop(local);
        return output;
    }
    let outputs = Runs::new(len, Merging::of(options));
    let combine = |left, right| {
        let both = consumer.combine(left, right);
        // An operator may fail on two outputs that were each fine.
        if matches!(C::HALTING, Halting::Anywhere) && consumer.is_decisive(&both) {
            cut_from.store(0, Relaxed);
        }
        both
    };
    loops::run(len, options, &|chunks: &mut Chunks<'_>| {
        let (local, mut held) = (F::Local::default(), Vec::new());
        let on_unwind = CutAll((C::HALTING.is_possible() || F::MAY_BE_SPENT).then_some(&cut_from));
        while let Some(start) = chunks.start_run() {
            let consumer = InRun { consumer, start, cut_from: &cut_from };
            // SAFETY: the engine hands out each position of `0..len` once. The local is this
            // call's.
            let output = unsafe { consumer.take_from(feed, &local, chunks, options) };
            if consumer.is_decisive(&output) {
                consumer.cut(C::HALTING);
            }
            if C::CONSTANT.is_none() {
                outputs.add_or_hold(&mut held, chunks.run(), output, &combine);
            }
            if consumer.is_cut() || feed.is_spent() {
                break;
            }
        }
        std::mem::forget(on_unwind);
        if C::CONSTANT.is_none() {
            outputs.release(&mut held, &combine);
        }
    });
    C::CONSTANT.or_else(|| outputs.into_merged(&combine)).expect("a loop has at least one run")
}

/// Stops the other threads at their next item, in a loop where they ask before each.
struct CutAll<'a>(Option<&'a AtomicUsize>);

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
    /// The runs that start here or later are cut. `Relaxed`: seeing it late costs an item.
    cut_from: &'a AtomicUsize,
}

impl<C> InRun<'_, C> {
    /// Consumes the current run of `chunks`. Never inlined, so that a chain's code is there once.
    ///
    /// # Safety
    ///
    /// As for `Feed::feed`.
    #[inline(never)]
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
        // SAFETY: passed on to the caller.
        unsafe { feed.feed(local, chunks, self, run) }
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
