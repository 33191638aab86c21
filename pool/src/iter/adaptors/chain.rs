//! One iterator after another.
//!
//! The two sides are one loop if both have a feed. They do not if one may halt, folds, flattens or
//! is another crate's. They are then loops of their own, in a `join`, as they are if their bounds
//! differ, if one is far shorter, and for a search that any item may end.

use std::ops::Range;

use super::sides::{First, cut};
use crate::iter::plumbing::from_sink::drive_unindexed;
use crate::iter::plumbing::from_source::with_source;
use crate::iter::plumbing::{Reducer, UnindexedConsumer, crossing};
use crate::iter::protocol::{
    Exact, FeedCallback, Halting, IsCut, Items, Origin, PairCallback, Part, Sink, Source,
    SourceCallback, ToLoop, with_both,
};
use crate::iter::{IndexedParallelIterator, ParallelIterator};
use crate::loops::{self, Options};
use crate::scheduler::{is_in_a_pool, with_registry};
use crate::task::join;
use crate::tuning::TAPER;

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

impl<A: ParallelIterator, B: ParallelIterator<Item = A::Item>> ParallelIterator for Chain<A, B> {
    type Item = A::Item;

    fn opt_len(&self) -> Option<usize> {
        self.first.opt_len()?.checked_add(self.second.opt_len()?)
    }

    fn loop_len(&self) -> Option<usize> {
        None
    }

    fn loop_options(&self) -> Options {
        let mut options = self.first.loop_options().and(self.second.loop_options());
        if let (Some(first), Some(second)) = (self.first.feed_len(), self.second.feed_len()) {
            options.has_short_side |= (1..first.max(second) / TAPER).contains(&first.min(second));
        }
        options
    }

    fn drive_into<K: Sink<A::Item>>(self, options: &mut Options, sink: &K) -> K::Output {
        if self.feed_len().is_some_and(|len| !self.is_better_apart(len, options, K::NATURE.halting))
        {
            self.with_feed(ToLoop(options, sink))
        } else {
            self.drive_apart(options, sink)
        }
    }

    fn feed_len(&self) -> Option<usize> {
        self.first.feed_len()?.checked_add(self.second.feed_len()?)
    }

    #[inline]
    fn with_feed<CB: FeedCallback<Self::Item>>(self, callback: CB) -> CB::Output {
        self.first.with_feed(First(self.second, callback))
    }

    drive_unindexed!(|this, consumer| this.drive_foreign(consumer));
}

impl<A: ParallelIterator, B: ParallelIterator<Item = A::Item>> Chain<A, B> {
    /// Whether sides that could be one loop over `len` would then do worse than on rayon, which
    /// joins them unless a later adaptor has set bounds. This and the next are out of line, so that
    /// their locals stay out of a recursion's frames.
    #[inline(never)]
    fn is_better_apart(&self, len: usize, options: &Options, halting: Halting) -> bool {
        if options.reproducible || options.has_later_bounds {
            return false;
        }
        let [first, second] = self.options_of_sides(options);
        // Its items may need a worker, and one loop would stay on the caller.
        let is_left_outside = !options.can_split(len) && !is_in_a_pool();
        // The answer may be first in the second side, where rayon has a thread at once.
        let is_a_search = matches!(halting, Halting::Anywhere) && !options.has_state;
        // Its items may be heavy, and rayon shares them however many cheap ones lie beside them.
        let has_short_side = options.is_auto() && self.loop_options().has_short_side;
        let has_threads =
            || options.max_threads == usize::MAX && with_registry(|pool| pool.num_threads()) > 1;
        first != second || is_left_outside || (is_a_search || has_short_side) && has_threads()
    }

    /// Each side keeps its own bounds, unless a later adaptor has set some for both.
    #[inline(never)]
    fn options_of_sides(&self, options: &Options) -> [Options; 2] {
        [self.first.loop_options(), self.second.loop_options()].map(|side| {
            let Options { min_len, max_len, .. } =
                if options.has_later_bounds { *options } else { side };
            Options { min_len, max_len, ..*options }
        })
    }

    #[inline(never)]
    fn drive_apart<K: Sink<A::Item>>(self, options: &Options, sink: &K) -> K::Output {
        let [of_first, of_second] = &mut self.options_of_sides(options);
        let Self { first, second } = self;
        let index = first.opt_len();
        Part::of(sink, |whole| {
            let parts = &whole.split(index);
            let first = move || parts.0.run(|| first.drive_into(of_first, &parts.0));
            let second = move || parts.1.run(|| second.drive_into(of_second, &parts.1));
            if const { K::NATURE.halting.is_reverse() } {
                let (right, left) = both(options, second, first);
                sink.combine(left, right)
            } else {
                let (left, right) = both(options, first, second);
                sink.combine(left, right)
            }
        })
    }

    fn drive_foreign<C: UnindexedConsumer<A::Item>>(self, consumer: C) -> C::Result {
        let (left, right, reducer) = if let Some(index) = self.first.opt_len() {
            consumer.split_at(index)
        } else {
            let (left, reducer) = (consumer.split_off_left(), consumer.to_reducer());
            (left, consumer, reducer)
        };
        let options = crossing::take().and(self.loop_options());
        let [of_first, of_second] = self.options_of_sides(&options);
        let first = || crossing::with_only(of_first, || self.first.drive_unindexed(left));
        let second = || crossing::with_only(of_second, || self.second.drive_unindexed(right));
        let (left, right) = both(&options, first, second);
        reducer.reduce(left, right)
    }
}

fn both<A: Send, B: Send>(
    options: &Options,
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    // Together they could have more threads than the chain may.
    let may_overlap = options.max_threads == usize::MAX;
    loops::in_a_pool(|_| if may_overlap { join(first, second) } else { (first(), second()) })
}

impl<A, B> IndexedParallelIterator for Chain<A, B>
where
    A: IndexedParallelIterator,
    B: IndexedParallelIterator<Item = A::Item>,
{
    fn len(&self) -> usize {
        total(self.first.len(), self.second.len())
    }

    with_source!(|this, callback| with_both(this.first, this.second, Chaining(callback)));
}

struct Chaining<CB>(CB);

impl<T, CB: SourceCallback<T>> PairCallback<T, T> for Chaining<CB> {
    type Output = CB::Output;

    #[inline]
    fn call(self, first: impl Source<Item = T>, second: impl Source<Item = T>) -> CB::Output {
        self.0.call(Chain { first, second })
    }
}

// SAFETY: each index is in one side, which yields one item for it.
unsafe impl<A: Source, B: Source<Item = A::Item>> Source for Chain<A, B> {
    type Item = A::Item;
    type Local = (A::Local, B::Local);
    type Origin = <A::Origin as Origin>::With<B::Origin>;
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
