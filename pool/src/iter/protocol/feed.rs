//! Where a loop's items come from.

use std::iter;
use std::mem::needs_drop;
use std::ops::Range;

use super::{Cut, Onto, Sink};
use crate::loops::Options;

/// A sink's `is_cut`.
pub type IsCut<'a> = &'a (dyn Fn() -> bool + Sync);

/// Where a contiguous run begins, and what can cut it.
#[derive(Debug)]
pub struct Run<'a> {
    pub(crate) start: usize,
    pub(crate) cut: Cut<'a>,
}

/// Positions that many threads can turn into items at once.
pub trait Feed: Sync {
    type Item;
    type Local: Default;

    /// Whether `is_spent` can be true.
    const MAY_BE_SPENT: bool = false;

    /// Whether it is a source, which does nothing for a position but give its item.
    const IS_SOURCE: bool = false;

    /// Whether its iterator has an `opt_len`, and yet gives another crate's consumer this feed.
    const IS_COUNTED: bool = false;

    /// As `Source::SKIPS`.
    const SKIPS: bool = false;

    /// As `Source::IS_FOREIGN`.
    const IS_FOREIGN: bool = false;

    /// As `Source::pass_over_skipped`.
    fn pass_over_skipped(&self, _options: &Options, _is_cut: IsCut<'_>) {}

    fn len(&self) -> usize;

    /// Gives `sink` the items of `chunks`, which are adjacent and ascending. If that stops
    /// early, it loses the rest of a chunk, and the later ones come again in another run.
    ///
    /// # Safety
    ///
    /// The chunks must lie within `0..len`, and overlap none of any other call. The feed's local
    /// must be used with this feed only, and be dropped before that is moved or dropped.
    unsafe fn feed<K: Sink<Self::Item>>(
        &self,
        locals: &mut (Self::Local, K::Local),
        run: &Run<'_>,
        chunks: impl Iterator<Item = Range<usize>>,
        sink: &K,
    ) -> K::Output;

    /// Whether no position will give an item any more.
    #[inline]
    fn is_spent(&self) -> bool {
        false
    }
}

/// A closure that is generic over a feed.
pub trait FeedCallback<T> {
    type Output;

    fn call<F: Feed<Item = T>>(self, feed: F) -> Self::Output;
}

/// Gives `sink` the `items_of` each of `chunks`, until it is cut.
#[inline]
pub(crate) fn consume_chunks<I: Iterator, K: Sink<I::Item>>(
    mut chunks: impl Iterator<Item = Range<usize>>,
    mut items_of: impl FnMut(Range<usize>) -> I,
    sink: &K,
    local: &mut K::Local,
    &Run { start, ref cut }: &Run<'_>,
) -> K::Output {
    if const { K::NATURE.halting.is_possible() } {
        // With items at hand from the start, the loop over them has one test fewer.
        let mut items = items_of(chunks.next().unwrap_or_default());
        let (chunks, onto) = (&mut chunks, Onto::Start(start));
        // For most sinks, this cut is known to have no outer one.
        let Cut { rank, from, .. } = *cut;
        let own = move || Cut { rank, from, outer: sink.outer_cut() };
        let outermost = own().outermost();
        let mut next = move |items: &mut I| {
            while !(own().is_cut_at_either_end(outermost) || sink.has_halted()) {
                match items.next() {
                    None => *items = items_of(next_chunk(chunks)?),
                    item => return item,
                }
            }
            None
        };
        if const { needs_drop::<I>() } {
            let output = sink.consume(local, cut, onto, iter::from_fn(|| next(&mut items)));
            // Rust leaks a value that is being returned if a local's drop panics.
            drop(items);
            output
        } else {
            // What the iterator owns stays in registers, even in a `sum` that is not inlined.
            sink.consume(local, cut, onto, iter::from_fn(move || next(&mut items)))
        }
    } else if const { K::NATURE.wants_len && K::NATURE.is_inner } {
        // An outer loop that knew its length would have written its items to their places.
        let (mut chunk, mut onto) = (chunks.next().unwrap_or_default(), Onto::Start(start));
        loop {
            let output = sink.consume(local, cut, onto, items_of(chunk));
            let Some(next) = chunks.next() else { return output };
            (chunk, onto) = (next, Onto::Earlier(output));
        }
    } else {
        let items = RunItems { chunks: &mut chunks, items_of, current: None };
        sink.consume(local, cut, Onto::Start(start), items)
    }
}

/// Out of line, so that the step from one item to the next is small enough to be inlined itself.
/// Cold, so that the loop keeps its values in registers.
#[cold]
#[inline(never)]
fn next_chunk(chunks: &mut impl Iterator<Item = Range<usize>>) -> Option<Range<usize>> {
    chunks.next()
}

/// `chunks.flat_map(items_of)`, with a `fold` that is one loop around the items' own, and is
/// inlined. std's has three, and leaves the chain's closures behind pointers.
struct RunItems<'a, R, F, I> {
    /// Borrowed, so that `next_chunk` gets no pointer to the other fields.
    chunks: &'a mut R,
    items_of: F,
    current: Option<I>,
}

impl<R, F, I> Iterator for RunItems<'_, R, F, I>
where
    R: Iterator<Item = Range<usize>>,
    F: FnMut(Range<usize>) -> I,
    I: Iterator,
{
    type Item = I::Item;

    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        loop {
            if let Some(item) = self.current.as_mut().and_then(I::next) {
                return Some(item);
            }
            self.current = Some((self.items_of)(next_chunk(self.chunks)?));
        }
    }

    #[inline]
    #[expect(clippy::redundant_closure, reason = "`protocol` says why")]
    fn fold<B, G: FnMut(B, I::Item) -> B>(mut self, mut state: B, mut step: G) -> B {
        while let Some(items) =
            self.current.take().or_else(|| self.chunks.next().map(&mut self.items_of))
        {
            state = items.fold(state, |state, item| step(state, item));
        }
        state
    }
}
