//! Giving a feed to another crate's consumer.

use std::marker::PhantomData;
use std::ops::Range;

use super::tree::{self, Piece};
use super::{Folder, UnindexedConsumer, crossing};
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
    let whole = Positions { feed: &feed, range: 0..feed.len(), is_paced: options.paced, consumer };
    let options = whole.consumer.chain_options().and(options);
    let result = tree::run(whole, &options);
    // Rust leaks a value that is being returned if a local's drop panics.
    drop(feed);
    result
}

/// The only one to have these positions of the feed, with their consumer.
struct Positions<'a, F, C> {
    feed: &'a F,
    range: Range<usize>,
    /// Whether the feed does something between chunks, and so wants many.
    is_paced: bool,
    consumer: C,
}

impl<F: Feed, C: UnindexedConsumer<F::Item>> Piece for Positions<'_, F, C> {
    type Result = C::Result;
    type Reducer = C::Reducer;

    fn len(&self) -> Option<usize> {
        None
    }

    fn is_full(&self) -> bool {
        self.consumer.full()
    }

    fn split(self, _: usize) -> Result<(Self, Self, C::Reducer), Self> {
        let half = self.range.len() / 2;
        if half == 0 || self.feed.is_spent() {
            return Err(self);
        }
        let Self { feed, range: Range { start, end }, is_paced, consumer } = self;
        let (left, right, reducer) = if F::IS_COUNTED {
            consumer.split_at(half)
        } else {
            let (left, reducer) = (consumer.split_off_left(), consumer.to_reducer());
            (left, consumer, reducer)
        };
        let part = |range, consumer| Self { feed, range, is_paced, consumer };
        Ok((part(start..start + half, left), part(start + half..end, right), reducer))
    }

    fn finish(self) -> C::Result {
        let Self { feed, range: Range { start, end }, is_paced, consumer } = self;
        let (is_full, folder) = (consumer.full(), consumer.into_folder());
        if is_full {
            return folder.complete();
        }
        let step = (end - start).div_ceil(if is_paced { INTERLEAVED_ROUNDS } else { 1 }).max(1);
        let chunks = (start..end).step_by(step).map(|at| at..end.min(at.saturating_add(step)));
        let mut locals = (F::Local::default(), Some(folder));
        let run = Run { start, cut: Cut { rank: 0, from: &usize::MAX.into(), outer: None } };
        // SAFETY: the chunks are this piece's, and the locals are this call's.
        unsafe { feed.feed(&mut locals, &run, chunks, &ToFolder(PhantomData)) };
        locals.1.expect("the sink puts the folder back").complete()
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
