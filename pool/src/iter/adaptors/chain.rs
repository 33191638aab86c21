//! One iterator after another, as one loop over the positions of both.
//!
//! A loop cannot pass over positions, or have more than `usize::MAX`. So the two sides run as laps
//! of their own if one may halt, or if they are too long.

use std::iter;
use std::ops::Range;

use crate::iter::plumbing::{Consumer, Exact, Feed, IsCut, Items, Len, Run, Source};
use crate::iter::{IndexedParallelIterator, ParallelIterator};
use crate::loops::Options;

/// The iterator of [`ParallelIterator::chain`].
///
/// ```
/// # use tussah::prelude::*;
/// let both: tussah::iter::Chain<_, _> = (0..2).into_par_iter().chain(5..8);
/// assert_eq!(both.len(), 5);
/// ```
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct Chain<A, B> {
    first: A,
    second: B,
}

impl<A, B> Chain<A, B> {
    pub(crate) fn new(first: A, second: B) -> Self {
        Self { first, second }
    }
}

fn total(first: usize, second: usize) -> usize {
    first
        .checked_add(second)
        .expect("the chain has more than usize::MAX items, so it cannot be indexed")
}

/// The parts of `range` before and after `split`, the latter counted from there.
#[inline]
fn cut(range: &Range<usize>, split: usize) -> (Range<usize>, Range<usize>) {
    let (start, end) = (range.start.min(split), range.end.min(split));
    (start..end, range.start - start..range.end - end)
}

impl<A: ParallelIterator, B: ParallelIterator<Item = A::Item>> ParallelIterator for Chain<A, B> {
    type Item = A::Item;

    fn known_len(&self) -> Len {
        match (self.first.known_len(), self.second.known_len()) {
            (Len::Exact(first), Len::Exact(second)) => {
                first.checked_add(second).map_or(Len::Unknown, Len::Exact)
            }
            _ => Len::Unknown,
        }
    }

    fn loop_options(&self) -> Options {
        self.first.loop_options().and(self.second.loop_options())
    }

    fn into_feed(self) -> impl Feed<Item = A::Item> {
        let (first, second) = (self.first.into_feed(), self.second.into_feed());
        Sides::new(first, second)
    }
}

impl<A, B> IndexedParallelIterator for Chain<A, B>
where
    A: IndexedParallelIterator,
    B: IndexedParallelIterator<Item = A::Item>,
{
    fn len(&self) -> usize {
        total(self.first.len(), self.second.len())
    }

    fn into_source(self) -> impl Source<Item = A::Item> {
        Chain { first: self.first.into_source(), second: self.second.into_source() }
    }
}

struct Sides<A, B> {
    first: A,
    second: B,
    lap: Lap,
}

/// The sides that are in the current lap.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lap {
    Both,
    First,
    Second,
}

impl<A: Feed, B: Feed> Sides<A, B> {
    fn new(first: A, second: B) -> Self {
        let too_long = first.has_more()
            || second.has_more()
            || first.len().checked_add(second.len()).is_none();
        let lap =
            if too_long || A::MAY_BE_SPENT || B::MAY_BE_SPENT { Lap::First } else { Lap::Both };
        Self { first, second, lap }
    }

    /// The position where the second side starts.
    fn split(&self) -> usize {
        if self.lap == Lap::Second { 0 } else { self.first.len() }
    }
}

impl<A: Feed, B: Feed<Item = A::Item>> Feed for Sides<A, B> {
    type Item = A::Item;
    type Local = (A::Local, B::Local);
    const MAY_BE_SPENT: bool = A::MAY_BE_SPENT || B::MAY_BE_SPENT;
    const SKIPS: bool = A::SKIPS || B::SKIPS;

    fn pass_over_skipped(&self, options: &Options, is_cut: IsCut<'_>) {
        self.first.pass_over_skipped(options, is_cut);
        self.second.pass_over_skipped(options, is_cut);
    }

    fn len(&self) -> usize {
        self.split() + if self.lap == Lap::First { 0 } else { self.second.len() }
    }

    unsafe fn feed<C: Consumer<A::Item>>(
        &self,
        local: &Self::Local,
        mut chunks: impl Iterator<Item = Range<usize>>,
        consumer: &C,
        run: Run<'_, C::Local>,
    ) -> C::Output {
        let split = self.split();
        let head = chunks.next().unwrap_or_default();
        let start = head.start;
        // What the chunk that reaches the second side has of that.
        let (head, mut crossing) = cut(&head, split);
        let mut earlier = None;
        if start < split || crossing.is_empty() && self.lap != Lap::Second {
            let further = iter::from_fn(|| {
                let before;
                (before, crossing) = cut(&crossing.is_empty().then(|| chunks.next())??, split);
                Some(before)
            });
            let chunks = iter::once(head).chain(further);
            // SAFETY: these are the parts of the caller's chunks that lie in the first side.
            earlier = Some(unsafe { self.first.feed(&local.0, chunks, consumer, run) });
        }
        if let Some(output) =
            earlier.take_if(|output| crossing.is_empty() || consumer.is_decisive(output))
        {
            return output;
        }

        let run = Run { start: run.start + split.saturating_sub(start), ..run };
        let chunks = iter::once(crossing).chain(chunks.map(|chunk| cut(&chunk, split).1));
        // SAFETY: these are the parts of the caller's chunks that lie in the second side.
        let output = unsafe { self.second.feed(&local.1, chunks, consumer, run) };
        match earlier {
            Some(earlier) => consumer.combine(earlier, output),
            None => output,
        }
    }

    fn is_spent(&self) -> bool {
        if self.lap == Lap::Second { self.second.is_spent() } else { self.first.is_spent() }
    }

    fn has_more(&self) -> bool {
        self.lap == Lap::First || self.lap == Lap::Second && self.second.has_more()
    }

    fn advance(&mut self) {
        match self.lap {
            Lap::First if self.first.has_more() => self.first.advance(),
            Lap::First => self.lap = Lap::Second,
            Lap::Both | Lap::Second => self.second.advance(),
        }
    }
}

// SAFETY: each index is in one side, which yields one item for it.
unsafe impl<A: Source, B: Source<Item = A::Item>> Source for Chain<A, B> {
    type Item = A::Item;
    type Local = (A::Local, B::Local);
    const HAS_EFFECTS: bool = A::HAS_EFFECTS || B::HAS_EFFECTS;
    const SKIPS: bool = A::SKIPS || B::SKIPS;

    fn len(&self) -> usize {
        total(self.first.len(), self.second.len())
    }

    #[inline]
    fn pass_over_skipped(&self, options: &Options, is_cut: IsCut<'_>) {
        self.first.pass_over_skipped(options, is_cut);
        self.second.pass_over_skipped(options, is_cut);
    }

    #[inline]
    unsafe fn items(&self, local: &Self::Local, range: Range<usize>) -> impl Items<Item = A::Item> {
        let (before, after) = cut(&range, self.first.len());
        // SAFETY: each part lies within its side, and disjoint ranges have disjoint parts.
        let items =
            unsafe { self.first.items(&local.0, before).chain(self.second.items(&local.1, after)) };
        Exact { items, left: range.len() }
    }
}
