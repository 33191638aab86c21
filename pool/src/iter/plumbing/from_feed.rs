//! An unindexed producer that is made of a feed.

use std::marker::PhantomData;
use std::ops::Range;

use super::{Folder, UnindexedConsumer, UnindexedProducer, bridge_unindexed, crossing};
use crate::iter::protocol::{Cut, Feed, Onto, Run, Sink};
use crate::loops::Options;
use crate::tuning::INTERLEAVED_ROUNDS;

/// Gives all of `feed`, whose iterator has `options`, to another crate's consumer.
pub(crate) fn bridge_feed<F, C>(feed: F, options: Options, consumer: C) -> C::Result
where
    F: Feed,
    C: UnindexedConsumer<F::Item>,
{
    let options = crossing::take().and(options);
    feed.pass_over_skipped(&options, &|| false);
    let producer = Positions { feed: &feed, range: 0..feed.len(), is_paced: options.paced };
    let result = crossing::with_only(options, || bridge_unindexed(producer, consumer));
    // Rust leaks a value that is being returned if a local's drop panics.
    drop(feed);
    result
}

/// The only one to have these positions of the feed.
struct Positions<'a, F> {
    feed: &'a F,
    range: Range<usize>,
    /// Whether the feed does something between chunks, and so wants many.
    is_paced: bool,
}

impl<F: Feed> UnindexedProducer for Positions<'_, F> {
    type Item = F::Item;

    fn split(self) -> (Self, Option<Self>) {
        let Range { start, end } = self.range;
        let middle = start + (end - start) / 2;
        if middle == start || self.feed.is_spent() {
            return (self, None);
        }
        (Self { range: start..middle, ..self }, Some(Self { range: middle..end, ..self }))
    }

    fn fold_with<D: Folder<F::Item>>(self, folder: D) -> D {
        let Self { feed, range: Range { start, end }, is_paced } = self;
        let step = (end - start).div_ceil(if is_paced { INTERLEAVED_ROUNDS } else { 1 }).max(1);
        let chunks = (start..end).step_by(step).map(|at| at..end.min(at.saturating_add(step)));
        let mut locals = (F::Local::default(), Some(folder));
        let run = Run { start, cut: Cut { rank: 0, from: &usize::MAX.into(), outer: None } };
        // SAFETY: the chunks are this producer's, and the locals are this call's.
        unsafe { feed.feed(&mut locals, &run, chunks, &ToFolder(PhantomData)) };
        locals.1.expect("the sink puts the folder back")
    }
}

/// A sink whose local is a folder. Its output is whether that is full.
struct ToFolder<D>(PhantomData<fn(D)>);

impl<T, D: Folder<T>> Sink<T> for ToFolder<D> {
    type Local = Option<D>;
    type Output = bool;

    #[inline]
    fn consume(
        &self,
        folder: &mut Option<D>,
        _: &Cut<'_>,
        _: Onto<bool>,
        items: impl Iterator<Item = T>,
    ) -> bool {
        *folder = folder.take().map(|folder| folder.consume_iter(items));
        folder.as_ref().is_none_or(D::full)
    }

    fn combine(&self, left: bool, right: bool) -> bool {
        left || right
    }

    fn is_decisive(&self, is_full: &bool) -> bool {
        *is_full
    }
}
