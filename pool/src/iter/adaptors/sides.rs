//! Two feeds, one after the other, as one loop over the positions of both.

use std::ops::Range;
use std::{iter, mem};

use crate::iter::ParallelIterator;
use crate::iter::protocol::{Feed, FeedCallback, IsCut, Run, Sink};
use crate::loops::Options;

/// The parts of `range` before and after `split`, the latter counted from there.
#[inline]
pub(super) fn cut(range: &Range<usize>, split: usize) -> (Range<usize>, Range<usize>) {
    let (start, end) = (range.start.min(split), range.end.min(split));
    (start..end, range.start - start..range.end - end)
}

/// Takes the first side's feed. It has the second side, and the callback for both.
pub(super) struct First<B, CB>(pub(super) B, pub(super) CB);

impl<B: ParallelIterator, CB: FeedCallback<B::Item>> FeedCallback<B::Item> for First<B, CB> {
    type Output = CB::Output;

    #[inline]
    fn call<F: Feed<Item = B::Item>>(self, first: F) -> CB::Output {
        self.0.with_feed(Second(first, self.1))
    }
}

struct Second<A, CB>(A, CB);

impl<A: Feed, CB: FeedCallback<A::Item>> FeedCallback<A::Item> for Second<A, CB> {
    type Output = CB::Output;

    #[inline]
    fn call<F: Feed<Item = A::Item>>(self, second: F) -> CB::Output {
        self.1.call(Sides(self.0, second))
    }
}

struct Sides<A, B>(A, B);

impl<A: Feed, B: Feed<Item = A::Item>> Feed for Sides<A, B> {
    type Item = A::Item;
    type Local = (A::Local, B::Local);
    const SKIPS: bool = A::SKIPS || B::SKIPS;
    const IS_FOREIGN: bool = A::IS_FOREIGN || B::IS_FOREIGN;

    fn pass_over_skipped(&self, options: &Options, is_cut: IsCut<'_>) {
        self.0.pass_over_skipped(options, is_cut);
        self.1.pass_over_skipped(options, is_cut);
    }

    fn len(&self) -> usize {
        self.0.len().checked_add(self.1.len()).expect("an iterator misreported its length")
    }

    #[inline]
    unsafe fn feed<K: Sink<A::Item>>(
        &self,
        ((first, second), local): &mut (Self::Local, K::Local),
        run: &Run<'_>,
        mut chunks: impl Iterator<Item = Range<usize>>,
        sink: &K,
    ) -> K::Output {
        let (split, head) = (self.0.len(), chunks.next().unwrap_or_default());
        let start = head.start;
        // What the chunk that reaches the second side has of that.
        let (head, mut crossing) = cut(&head, split);
        let mut earlier = None;
        if start < split || crossing.is_empty() {
            let further = iter::from_fn(|| {
                let before;
                (before, crossing) = cut(&crossing.is_empty().then(|| chunks.next())??, split);
                Some(before)
            });
            let (chunks, mut locals) =
                (iter::once(head).chain(further), (mem::take(first), mem::take(local)));
            // SAFETY: these are the parts of the caller's chunks that lie in the first side.
            earlier = Some(unsafe { self.0.feed(&mut locals, run, chunks, sink) });
            (*first, *local) = locals;
        }
        let has_ended =
            |output: &mut _| sink.is_decisive(output) && !K::NATURE.halting.is_reverse();
        if let Some(output) = earlier.take_if(|output| crossing.is_empty() || has_ended(output)) {
            return output;
        }

        let run = Run { start: run.start + split.saturating_sub(start), cut: run.cut };
        let chunks = iter::once(crossing).chain(chunks.map(|chunk| cut(&chunk, split).1));
        let mut locals = (mem::take(second), mem::take(local));
        // SAFETY: these are the parts of the caller's chunks that lie in the second side.
        let output = unsafe { self.1.feed(&mut locals, &run, chunks, sink) };
        (*second, *local) = locals;
        match earlier {
            Some(earlier) => sink.combine(earlier, output),
            None => output,
        }
    }
}
