//! Sharing a sequential iterator among threads.

use std::ops::Range;
use std::time::Duration;

use tussah_sync::{Backoff, Lock, LockGuard};

use crate::iter::ParallelIterator;
use crate::iter::plumbing::from_feed::bridge_feed;
use crate::iter::plumbing::from_sink::drive_unindexed;
use crate::iter::protocol::{Feed, Forward, Onto, Run, Sink, drive};
use crate::loops::Options;
use crate::scheduler::{TaskSpare, as_waiter, with_registry};
use crate::tuning::SPIN;

/// Gives every sequential iterator that can be sent `par_bridge`.
///
/// ```
/// use tussah::prelude::*;
///
/// fn count(items: impl ParallelBridge + Iterator<Item = u8> + Send) -> usize {
///     items.par_bridge().count()
/// }
/// assert_eq!(count("silk".bytes()), 4);
/// ```
pub trait ParallelBridge: Sized {
    /// Has threads take items from this iterator one at a time, under a lock. Their order is lost;
    /// [`map_ordered`](crate::algo::map_ordered) keeps it.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// std::thread::spawn(move || (1..=4).try_for_each(|n| sender.send(n)));
    /// assert_eq!(receiver.into_iter().par_bridge().sum::<i32>(), 10);
    /// ```
    fn par_bridge(self) -> IterBridge<Self>;
}

impl<I: Iterator<Item: Send> + Send> ParallelBridge for I {
    fn par_bridge(self) -> IterBridge<Self> {
        IterBridge { iter: self }
    }
}

/// The iterator of [`ParallelBridge::par_bridge`].
///
/// ```
/// # use tussah::prelude::*;
/// let bridged: tussah::iter::IterBridge<_> = (0..3).par_bridge();
/// assert_eq!(bridged.count(), 3);
/// ```
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct IterBridge<I> {
    iter: I,
}

impl<I: Iterator<Item: Send> + Send> ParallelIterator for IterBridge<I> {
    type Item = I::Item;

    fn loop_options(&self) -> Options {
        Options { unpredictable: true, ..Options::DEFAULT }
    }

    #[inline]
    fn drive_into<K: Sink<I::Item>>(self, options: &mut Options, sink: &K) -> K::Output {
        let (feed, sink) = (Bridge::new(self.iter), &Forward(sink));
        let mut output = drive(&feed, options, sink);
        // No program lives to take 2^64 items.
        if const { usize::BITS < 64 } {
            let is_cut = || sink.has_halted() || sink.outer_cut().is_some_and(|cut| cut.is_cut());
            while !(feed.is_spent() || sink.is_decisive(&output) || is_cut()) {
                output = sink.combine(output, drive(&feed, options, sink));
            }
        }
        // Rust leaks a value that is being returned if a local's drop panics.
        drop(feed);
        output
    }

    drive_unindexed!(|this, consumer| bridge_feed(
        Bridge::new(this.iter),
        Options::DEFAULT,
        consumer
    ));
}

/// As many positions as there can be, each of which stands for the next item if there is one. So
/// workers can be preempted between chunks, as in any loop.
struct Bridge<I> {
    /// The box keeps a recursion's frames small.
    tap: Box<Lock<Tap<I>>>,
}

struct Tap<I> {
    /// It is dropped at its end, since the last items may wait for what it holds.
    iter: Option<I>,
    /// False once the iterator has ended or panicked, or a thread that took its items has.
    is_open: bool,
    /// The iterator may wait for a detached task, which would have a worker if the caller worked.
    _spare: Option<TaskSpare>,
}

impl<I: Iterator> Bridge<I> {
    fn new(iter: I) -> Self {
        let _spare = with_registry(TaskSpare::for_caller);
        let tap = Lock::new(Tap { iter: Some(iter), is_open: true, _spare });
        Self { tap: Box::new(tap.with_backoff(Backoff::new(Duration::ZERO))) }
    }

    #[inline]
    fn lock(&self) -> LockGuard<'_, Tap<I>> {
        self.tap.try_lock().unwrap_or_else(|| self.wait_for_lock())
    }

    /// The iterator may be in `blocking`, so this sleeps as a waiter does. But it lends no index
    /// and runs no broadcast: the loop's state may be using what the thread keeps for itself.
    /// The iterator may also wait for a detached task, while all other workers are here.
    #[cold]
    fn wait_for_lock(&self) -> LockGuard<'_, Tap<I>> {
        let mut backoff = Backoff::new(SPIN).exponential(64);
        let mut tries = std::iter::from_fn(|| backoff.snooze().then(|| self.tap.try_lock()));
        tries.find_map(|guard| guard).unwrap_or_else(|| {
            let _spare = with_registry(TaskSpare::ask);
            as_waiter(|| self.tap.lock())
        })
    }

    // Out of line, to keep small the frames that a recursion has at each level.
    #[inline(never)]
    fn next(&self) -> Option<I::Item> {
        let Tap { iter, is_open, .. } = &mut *self.lock();
        let item = std::mem::take(is_open).then_some(iter.as_mut()?)?.next();
        *is_open = item.is_some();
        iter.take_if(|_| item.is_none());
        item
    }
}

impl<I: Iterator + Send> Feed for Bridge<I> {
    type Item = I::Item;
    type Local = ();
    const MAY_BE_SPENT: bool = true;

    fn len(&self) -> usize {
        usize::MAX
    }

    fn is_spent(&self) -> bool {
        !self.lock().is_open
    }

    #[inline]
    unsafe fn feed<K: Sink<I::Item>>(
        &self,
        ((), local): &mut (Self::Local, K::Local),
        run: &Run<'_>,
        chunks: impl Iterator<Item = Range<usize>>,
        sink: &K,
    ) -> K::Output {
        /// Stops the other threads if this one unwinds: a chunk may be long, if items turn slow.
        struct Close<'a, I: Iterator>(&'a Bridge<I>);
        impl<I: Iterator> Drop for Close<'_, I> {
            fn drop(&mut self) {
                self.0.lock().is_open = false;
            }
        }

        let on_unwind = Close(self);
        let (mut progress, mut onto) = ((chunks, 0, None), Onto::Start(run.start));
        // A `Sum` need not take all its items, nor any. But the run ends only when they do.
        loop {
            // It is one capture, since a recursion has this closure on the stack at each level.
            let captured = &mut progress;
            let next = move || {
                let (chunks, left_in_chunk, has_more) = captured;
                *has_more = Some(false);
                while *left_in_chunk == 0 {
                    *left_in_chunk = chunks.next()?.len();
                }
                *left_in_chunk -= 1;
                let item = if run.cut.is_cut() || sink.has_halted() { None } else { self.next() };
                *has_more = Some(item.is_some());
                item
            };
            let output = sink.consume(local, &run.cut, onto, std::iter::from_fn(next));
            let has_more = progress.2.take();
            let is_over = sink.is_decisive(&output) || run.cut.is_cut() || sink.has_halted();
            if is_over || !has_more.unwrap_or_else(|| self.next().is_some()) {
                std::mem::forget(on_unwind);
                return output;
            }
            onto = Onto::Earlier(output);
        }
    }
}
