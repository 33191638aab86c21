//! Where a loop's items come from.

use std::ops::Range;

use super::Consumer;
use crate::loops::Options;

/// A consumer's `is_cut`.
pub type IsCut<'a> = &'a (dyn Fn() -> bool + Sync);

/// What is known of the number of an iterator's items. `collect` relies on it for memory safety:
/// with a number here, the iterator's feed has that many positions, and one item at each.
#[derive(Clone, Copy, Debug)]
pub enum Len {
    Exact(usize),
    /// As `Exact`, but the iterator may halt, and leave any of its items out.
    UnlessHalted(usize),
    Unknown,
}

/// One contiguous run, on its way from the loop to the consumer.
#[derive(Clone, Copy, Debug)]
pub struct Run<'a, L> {
    /// The run's first position in the whole loop.
    pub(crate) start: usize,
    /// The consumer's state on this thread.
    pub(crate) local: L,
    pub(crate) options: &'a Options,
}

impl<'a, L> Run<'a, L> {
    /// The same run, for a consumer whose state is `local`.
    #[inline]
    pub(crate) fn with<M>(&self, local: M) -> Run<'a, M> {
        Run { start: self.start, local, options: self.options }
    }
}

/// Positions that many threads can turn into items at once.
pub trait Feed: Sync {
    type Item;
    type Local: Default;

    /// Whether `is_spent` can be true.
    const MAY_BE_SPENT: bool = false;

    /// As `Source::SKIPS`.
    const SKIPS: bool = false;

    /// As `Source::pass_over_skipped`.
    fn pass_over_skipped(&self, _options: &Options, _is_cut: IsCut<'_>) {}

    fn len(&self) -> usize;

    /// Gives `consumer` the items of `chunks`, which are adjacent and ascending. If that stops
    /// early, it loses the rest of a chunk, and the later ones come again in another run.
    ///
    /// # Safety
    ///
    /// The chunks must lie within `0..len`, and overlap none of any other call in this
    /// lap. `local` must be used with this feed only, and be dropped before that is moved or
    /// dropped.
    unsafe fn feed<C: Consumer<Self::Item>>(
        &self,
        local: &Self::Local,
        chunks: impl Iterator<Item = Range<usize>>,
        consumer: &C,
        run: Run<'_, C::Local>,
    ) -> C::Output;

    /// Whether no position of this lap will give an item any more.
    #[inline]
    fn is_spent(&self) -> bool {
        false
    }

    /// Whether another *lap* follows: positions that cannot be in one loop with these. Once false,
    /// it stays so.
    #[inline]
    fn has_more(&self) -> bool {
        false
    }

    /// Moves on to the next lap.
    #[inline]
    fn advance(&mut self) {}
}

/// Gives `consumer` the `items_of` each of `chunks`, until it is cut.
#[inline]
pub(crate) fn consume_chunks<I: Iterator, C: Consumer<I::Item>>(
    chunks: impl Iterator<Item = Range<usize>>,
    items_of: impl FnMut(Range<usize>) -> I,
    consumer: &C,
    run: Run<'_, C::Local>,
) -> C::Output {
    if const { C::HALTING.is_possible() } {
        let (mut chunks, mut items_of) = (chunks, items_of);
        // With items at hand from the start, the loop over them has one test fewer.
        let mut items = items_of(chunks.next().unwrap_or_default());
        let until_cut = std::iter::from_fn(|| {
            while !consumer.is_cut() {
                match items.next() {
                    None => items = items_of(chunks.next()?),
                    item => return item,
                }
            }
            None
        });
        let output = consumer.consume(run.local, run.start, until_cut);
        // As in `Consumer::consume_some`.
        drop(items);
        output
    } else {
        consumer.consume(run.local, run.start, RunItems { chunks, items_of, current: None })
    }
}

/// `chunks.flat_map(items_of)`, with a `fold` that is one loop around the items' own, and is
/// inlined. std's has three, and leaves the chain's closures behind pointers.
struct RunItems<R, F, I> {
    chunks: R,
    items_of: F,
    current: Option<I>,
}

impl<R: Iterator, F: FnMut(R::Item) -> I, I: Iterator> Iterator for RunItems<R, F, I> {
    type Item = I::Item;

    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        loop {
            if let Some(item) = self.current.as_mut().and_then(I::next) {
                return Some(item);
            }
            self.current = Some((self.items_of)(self.chunks.next()?));
        }
    }

    #[inline]
    fn fold<B, G: FnMut(B, I::Item) -> B>(mut self, mut state: B, mut step: G) -> B {
        while let Some(items) =
            self.current.take().or_else(|| self.chunks.next().map(&mut self.items_of))
        {
            state = items.fold(state, &mut step);
        }
        state
    }
}
