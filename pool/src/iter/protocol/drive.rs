//! Running a feed into a sink, as one loop.

use std::iter;
use std::mem::needs_drop;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::cut::CutAll;
use super::runs::Held;
use super::{Cut, Feed, FeedCallback, Halting, Merging, Onto, Run, Runs, Sink};
use crate::iter::ParallelIterator;
use crate::iter::plumbing::crossing;
use crate::loops::{self, Body, Builds, Chunks, Options};
use crate::scheduler::is_in_a_pool;
use crate::task::join;
use crate::tuning::{LONGEST_TOTAL, SUBTOTAL_CHUNKS};

/// Runs `iter` into `sink`, as a loop that the user's calling line started.
#[inline]
#[track_caller]
pub(crate) fn run<I: ParallelIterator, K: Sink<I::Item>>(iter: I, sink: K) -> K::Output {
    let mut options = iter.loop_options().and(Options::at_caller());
    // A vector's leftover items are dropped by a further loop.
    let output = if const { needs_drop::<I>() } && options.keeps_runs {
        loops::in_one_call(stays_outside(&iter), |has_entered| {
            options.has_entered |= has_entered;
            iter.drive_into(&mut options, &sink)
        })
    } else {
        iter.drive_into(&mut options, &sink)
    };
    // Rust leaks a value that is being returned if a local's drop panics.
    drop(sink);
    output
}

/// Whether `iter` is driven on this thread, which is outside the pool. Another crate's code may
/// wait for the pool before it gives any items, and a loop that cannot be split needs no pool.
#[inline]
pub(crate) fn stays_outside(iter: &impl ParallelIterator) -> bool {
    if is_in_a_pool() {
        return false;
    }
    let options = iter.loop_options();
    let is_unsplit = iter.loop_len().is_some_and(|len| !options.can_split(len));
    options.is_foreign || is_unsplit && loops::leaves_unsplit_outside(&options)
}

/// Has a feed `drive` a sink, with these options.
pub(crate) struct ToLoop<'a, K>(pub(crate) &'a mut Options, pub(crate) &'a K);

impl<T, K: Sink<T>> FeedCallback<T> for ToLoop<'_, K> {
    type Output = K::Output;

    #[inline]
    fn call<F: Feed<Item = T>>(self, feed: F) -> K::Output {
        if const { F::IS_FOREIGN } {
            *self.0 = self.0.and(crossing::take());
        }
        let output = drive(&feed, self.0, self.1);
        // Rust leaks a value that is being returned if a local's drop panics.
        if const { needs_drop::<F>() } && self.0.max_threads != usize::MAX {
            drop_within(self.0, feed);
        } else {
            drop(feed);
        }
        output
    }
}

/// Has the loop that drops a vector's leftover items keep to the threads that its chain may have.
#[cold]
#[inline(never)]
fn drop_within<F>(options: &Options, feed: F) {
    crossing::with_only(options.for_follow_up(), || drop(feed));
}

/// Gives all of `feed` to `sink`, on the loop engine. If that has `room`, the feed must have one
/// item at each position.
#[inline]
pub(crate) fn drive<F: Feed, K: Sink<F::Item>>(
    feed: &F,
    options: &mut Options,
    sink: &K,
) -> K::Output {
    let len = feed.len();
    assert!(sink.room().is_none_or(|room| room == len), "an iterator misreported its length");
    if const { K::NATURE.is_inner && !F::SKIPS } && len <= 1 {
        return drive_here(feed, sink);
    }
    // Most loops of a walk through a tree are those of its leaves.
    if const { F::IS_SOURCE && !(F::SKIPS || K::NATURE.folds || K::NATURE.is_inner) }
        && len == 0
        && loops::may_skip()
    {
        return drive_nothing(sink);
    }
    options.keeps_runs |= K::CONSTANT.is_none();
    options.may_halt |= K::NATURE.halting.is_possible() || F::MAY_BE_SPENT;
    options.ascending |= K::NATURE.halting.is_ordered();
    // A lone thread would take all as one chunk, which has no subtotals.
    let is_long_total = K::NATURE.rounds && !F::MAY_BE_SPENT && len > LONGEST_TOTAL;
    options.paced |= K::NATURE.halting.is_reverse() || is_long_total;
    if K::NATURE.grows {
        options.builds = options.builds.max(Builds::Operand);
    }
    if options.builds != Builds::Nothing {
        let is_visited = K::NATURE.visits_folds && options.is_auto();
        loops::set_leaves(len, options, K::NATURE.searches_folds || is_visited);
    }
    let merging = if F::MAY_BE_SPENT { Merging::Unordered } else { Merging::of(options) };
    let mut job = Job {
        feed,
        sink,
        cut_from: AtomicUsize::new(usize::MAX),
        outputs: Runs::new(len, merging),
    };
    if const { F::SKIPS } {
        let cut = Cut { rank: 0, from: &job.cut_from, outer: sink.outer_cut() };
        run_with_skipped(options, (len, &job), cut, &|cut| {
            // This loop's own match does not stop the items that come before it.
            let is_shared = K::NATURE.is_inner || K::NATURE.is_part;
            let may_halt = K::NATURE.cancels || is_shared && K::NATURE.halting.is_possible();
            feed.pass_over_skipped(&Options { may_halt, ..*options }, &|| {
                cut.is_cut_apart_from(&job.cut_from) || K::NATURE.cancels && sink.has_halted()
            });
        });
    } else {
        loops::run(len, options, &job)
    }
    let merged = || job.outputs.take_merged(&|left, right| in_order(sink, left, right));
    K::CONSTANT.or_else(merged).expect("a loop has at least one run")
}

/// Gives all of `feed` to `sink` as one run, without a loop.
#[inline]
fn drive_here<F: Feed, K: Sink<F::Item>>(feed: &F, sink: &K) -> K::Output {
    let (mut locals, mut chunks) = (Default::default(), Chunks::whole(feed.len()));
    let cut = Cut { rank: 0, from: &AtomicUsize::new(usize::MAX), outer: sink.outer_cut() };
    chunks.start_run();
    // SAFETY: this is the feed's only chunk, and the locals are this call's.
    let output =
        unsafe { take_run(feed, &mut locals, &mut Run { start: 0, cut }, &mut chunks, sink) };
    drop(locals);
    output
}

/// The output for no items, which the compiler can mostly work out.
#[inline]
fn drive_nothing<T, K: Sink<T>>(sink: &K) -> K::Output {
    let cut = Cut { rank: 0, from: &AtomicUsize::new(usize::MAX), outer: sink.outer_cut() };
    let mut local = K::Local::default();
    let output = sink.consume(&mut local, &cut, Onto::Start(0), iter::empty());
    drop(local);
    output
}

/// Consumes the run of `chunks` that has just begun. As arguments, the references tell the compiler
/// that items cannot change what they refer to.
///
/// # Safety
///
/// As for `Feed::feed`.
#[inline]
unsafe fn take_run<F: Feed, K: Sink<F::Item>>(
    feed: &F,
    locals: &mut (F::Local, K::Local),
    run: &mut Run<'_>,
    chunks: &mut Chunks<'_>,
    sink: &K,
) -> K::Output {
    let output = if const { K::NATURE.halting.is_reverse() } {
        // The next chunk's mirror comes before this one's, so it is another run.
        let Range { start, end } = chunks.end_run();
        run.start = feed.len() - end;
        // SAFETY: the mirrors of disjoint ranges are disjoint. The rest is passed on to the caller.
        unsafe { feed.feed(locals, run, iter::once(run.start..feed.len() - start), sink) }
    } else if const {
        F::SKIPS || K::NATURE.is_part || K::NATURE.is_inner && K::NATURE.halting.is_possible()
    } {
        // SAFETY: passed on to the caller.
        unsafe { feed.feed(locals, run, chunks.take_while(|_| !run.cut.is_cut()), sink) }
    } else {
        // SAFETY: passed on to the caller.
        unsafe { feed.feed(locals, run, chunks, sink) }
    };
    if const { K::NATURE.folds } { sink.flush(&mut locals.1, &run.cut, output) } else { output }
}

/// Runs `kept`, and beside it the loop over the items that a `skip` leaves out. A panic in either
/// stops the other. A match does not stop those that come before it.
fn run_with_skipped(
    options: &Options,
    kept: (usize, &dyn Body),
    cut_kept: Cut<'_>,
    skipped: &(dyn Fn(&Cut<'_>) + Sync),
) {
    let cut = Cut { from: &AtomicUsize::new(usize::MAX), ..cut_kept };
    let skipped = || CutAll::around(cut_kept.from, || skipped(&cut));
    let kept = || CutAll::around(cut.from, || loops::run(kept.0, options, kept.1));
    if options.max_threads == usize::MAX {
        join(skipped, kept);
    } else {
        // Together they could have more threads than the chain may.
        loops::in_a_pool(|_| (skipped(), kept()));
    }
}

/// Combines the outputs of two runs, of which the loop counts `first` as the earlier.
#[inline]
pub(crate) fn in_order<T, K: Sink<T>>(sink: &K, first: K::Output, second: K::Output) -> K::Output {
    if const { K::NATURE.halting.is_reverse() } {
        sink.combine(second, first)
    } else {
        sink.combine(first, second)
    }
}

/// The loop of a chain. A recursion has it, and the frame of `run`, on the stack at every level.
///
/// For a sink that halts in reverse, the loop counts the feed's positions from their end.
struct Job<'a, F: Feed, K: Sink<F::Item>> {
    feed: &'a F,
    sink: &'a K,
    /// The runs that start here or later are cut. `Relaxed`: seeing it late costs an item.
    cut_from: AtomicUsize,
    outputs: Runs<K::Output>,
}

impl<F: Feed, K: Sink<F::Item>> Job<'_, F, K> {
    fn combine(&self, first: K::Output, second: K::Output) -> K::Output {
        let both = in_order(self.sink, first, second);
        // An operator may fail on two outputs that were each fine.
        if matches!(K::NATURE.halting, Halting::Anywhere) && self.sink.is_decisive(&both) {
            Cut { rank: 0, from: &self.cut_from, outer: self.sink.outer_cut() }.decide(false, 0);
        }
        both
    }

    /// # Safety
    ///
    /// As for `Runs::add_or_hold`.
    #[inline(never)]
    unsafe fn keep(&self, held: &mut Held<K::Output>, run: Range<usize>, output: K::Output) {
        // SAFETY: passed on to the caller.
        unsafe { self.outputs.add_or_hold(held, run, output, &|a, b| self.combine(a, b)) };
    }

    #[cold]
    #[inline(never)]
    fn release(&self, held: Held<K::Output>) {
        self.outputs.release(held, &|left, right| self.combine(left, right));
    }
}

impl<F: Feed, K: Sink<F::Item>> Body for Job<'_, F, K> {
    fn run(&self, chunks: &mut Chunks<'_>) {
        let Self { feed, sink, ref cut_from, .. } = *self;
        let (mut locals, mut held) = (Default::default(), None);
        let halting = K::NATURE.halting;
        let may_be_cut = halting.is_possible() || F::MAY_BE_SPENT || F::SKIPS || K::NATURE.is_part;
        let on_unwind = CutAll(may_be_cut.then_some(cut_from));
        let may_stop = K::NATURE.may_stop() && !F::MAY_BE_SPENT;
        if K::NATURE.rounds {
            chunks.limit_runs(SUBTOTAL_CHUNKS);
        }
        while let Some(start) = chunks.start_run() {
            // When a reduction stops, earlier items may be unclaimed. So the thread stays for
            // those.
            match may_stop.then(|| cut_from.load(Relaxed)) {
                Some(0) => break,
                Some(from) if from <= start => {
                    chunks.skip_run();
                    continue;
                }
                _ => {}
            }
            // A bridge's positions are in no order, so a sum that fails there stops all runs.
            let rank = if K::NATURE.may_stop() && F::MAY_BE_SPENT { 0 } else { start };
            let mut run = Run { start, cut: Cut { rank, from: cut_from, outer: sink.outer_cut() } };
            // SAFETY: the engine hands out each position of `0..len` once. The locals are this
            // call's.
            let output = unsafe { take_run(feed, &mut locals, &mut run, chunks, sink) };
            if const { K::NATURE.halting.is_possible() } && sink.is_decisive(&output) {
                run.cut.decide(halting.is_ordered(), start);
            }
            if K::CONSTANT.is_none() {
                // SAFETY: the engine hands out each position once, and an empty loop has one run.
                unsafe { self.keep(&mut held, chunks.run(), output) };
            }
            let cut = Cut { rank: if may_stop { 0 } else { rank }, ..run.cut };
            if may_be_cut && (cut.is_cut() || sink.has_halted()) || feed.is_spent() {
                break;
            }
        }
        std::mem::forget(on_unwind);
        if held.is_some() {
            self.release(held);
        }
    }

    fn code(&self) -> usize {
        Self::run as fn(&Self, &mut Chunks<'_>) as usize
    }
}
