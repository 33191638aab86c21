//! Carrying a schedule and bounds along a chain.

use crate::iter::plumbing::crossing;
use crate::iter::plumbing::from_sink::drive_unindexed;
use crate::iter::plumbing::from_source::with_source;
use crate::iter::protocol::{FeedCallback, Sink};
use crate::iter::{IndexedParallelIterator, ParallelIterator};
use crate::loops::{self, Options};

/// The iterator of `with_schedule`, `reproducible`, and the bounds on threads and chunks.
///
/// ```
/// use tussah::{Schedule, iter::Tuned, prelude::*};
///
/// let guided: Tuned<_> = (0..3).into_par_iter().with_schedule(Schedule::Guided);
/// assert_eq!(guided.len(), 3);
/// ```
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct Tuned<I> {
    base: I,
    options: Options,
}

alias! {
    MinLen<I> = Tuned<I>,
    IndexedParallelIterator::with_min_len,
    "(0..3).into_par_iter().with_min_len(2)", 3
}

alias! {
    MaxLen<I> = Tuned<I>,
    IndexedParallelIterator::with_max_len,
    "(0..3).into_par_iter().with_max_len(2)", 3
}

impl<I> Tuned<I> {
    pub(crate) fn new(base: I, options: Options) -> Self {
        Self { base, options }
    }
}

impl<I: ParallelIterator> Tuned<I> {
    /// Gives `base` to a `body` that runs several loops, in one call of the pool. Its own loop is
    /// still the calling line's.
    #[inline]
    #[track_caller]
    pub(crate) fn in_one_call<R: Send>(base: I, body: impl FnOnce(Self) -> R + Send) -> R {
        Self::in_one_call_unless(base.loop_options().is_foreign, base, body)
    }

    /// The same, but if the first loop `stays_outside`, the later ones must `follow_up`.
    #[inline]
    #[track_caller]
    pub(crate) fn in_one_call_unless<R: Send>(
        stays_outside: bool,
        base: I,
        body: impl FnOnce(Self) -> R + Send,
    ) -> R {
        let options = Options::at_caller();
        loops::in_one_call(stays_outside, |has_entered| {
            body(Self::new(base, Options { has_entered, ..options }))
        })
    }
}

impl<I: ParallelIterator> ParallelIterator for Tuned<I> {
    type Item = I::Item;

    fn opt_len(&self) -> Option<usize> {
        self.base.opt_len()
    }

    fn exact_len(&self) -> Option<usize> {
        self.base.exact_len()
    }

    fn loop_len(&self) -> Option<usize> {
        if self.options.has_bounds() { self.base.opt_len() } else { self.base.loop_len() }
    }

    fn loop_options(&self) -> Options {
        self.options.and(self.base.loop_options())
    }

    #[inline]
    fn drive_into<K: Sink<I::Item>>(self, options: &mut Options, sink: &K) -> K::Output {
        options.has_later_bounds |= self.options.has_bounds();
        self.base.drive_into(options, sink)
    }

    fn feed_len(&self) -> Option<usize> {
        self.base.feed_len()
    }

    #[inline]
    fn with_feed<CB: FeedCallback<Self::Item>>(self, callback: CB) -> CB::Output {
        self.base.with_feed(callback)
    }

    drive_unindexed!(|this, consumer| {
        let options = Options { has_later_bounds: this.options.has_bounds(), ..this.options };
        crossing::with(options, || this.base.drive_unindexed(consumer))
    });
}

impl<I: IndexedParallelIterator> IndexedParallelIterator for Tuned<I> {
    fn len(&self) -> usize {
        self.base.len()
    }

    with_source!(|this, callback| this.base.with_source(callback));
}
