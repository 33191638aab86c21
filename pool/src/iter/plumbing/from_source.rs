//! A producer that is made of a source, and the methods of an iterator that has one.

use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::from_sink::with_consumer;
use super::tree::{self, Counted};
use super::{Consumer, Folder, Producer, ProducerCallback, crossing};
use crate::iter::IndexedParallelIterator;
use crate::iter::protocol::{Feeding, Sink, Source, SourceCallback, drive};
use crate::loops::Options;

/// The methods of `ParallelIterator` for a type that has a `with_source` of its own.
macro_rules! driven_by_source {
    () => {
        #[inline]
        fn opt_len(&self) -> Option<usize> {
            Some($crate::iter::IndexedParallelIterator::len(self))
        }

        #[inline]
        fn drive_into<K: $crate::iter::protocol::Sink<Self::Item>>(
            self,
            options: &mut $crate::loops::Options,
            sink: &K,
        ) -> K::Output {
            let callback = $crate::iter::plumbing::from_source::ToSink { options, sink };
            $crate::iter::IndexedParallelIterator::with_source(self, callback)
        }

        fn feed_len(&self) -> Option<usize> {
            self.opt_len()
        }

        #[inline]
        fn with_feed<CB: $crate::iter::protocol::FeedCallback<Self::Item>>(
            self,
            callback: CB,
        ) -> CB::Output {
            let callback = $crate::iter::protocol::AsFeed(callback);
            $crate::iter::IndexedParallelIterator::with_source(self, callback)
        }

        $crate::iter::plumbing::from_sink::drive_unindexed!(|this, consumer| {
            $crate::iter::plumbing::bridge(this, consumer)
        });
    };
}
pub(crate) use driven_by_source;

/// The methods of `IndexedParallelIterator` for such a type. `$this` gives `$callback` its source
/// in `$body`, or else simply becomes the `$source`.
macro_rules! with_source {
    (|$this:ident| $source:expr) => {
        with_source!(|$this, callback| callback.call($source));
    };
    (|$this:ident, $callback:ident| $body:expr) => {
        #[inline]
        fn with_source<CB>(self, $callback: CB) -> CB::Output
        where
            CB: $crate::iter::protocol::SourceCallback<Self::Item>,
        {
            let $this = self;
            $body
        }

        fn drive<C: $crate::iter::plumbing::Consumer<Self::Item>>(self, consumer: C) -> C::Result {
            $crate::iter::plumbing::from_source::drive_indexed(self, consumer)
        }

        fn with_producer<CB>(self, callback: CB) -> CB::Output
        where
            CB: $crate::iter::plumbing::ProducerCallback<Self::Item>,
        {
            let options = $crate::iter::ParallelIterator::loop_options(&self);
            self.with_source($crate::iter::plumbing::from_source::ToProducer { options, callback })
        }
    };
}
pub(crate) use with_source;

pub(crate) fn drive_indexed<I, C>(iter: I, consumer: C) -> C::Result
where
    I: IndexedParallelIterator,
    C: Consumer<I::Item>,
{
    if const { C::IS_NATIVE } {
        consumer.take_over(BySource(iter))
    } else {
        super::bridge(iter, consumer)
    }
}

/// One of our indexed iterators, which may not know its length as a mere `ParallelIterator`.
struct BySource<I>(I);

impl<I: IndexedParallelIterator> super::from_sink::Driver<I::Item> for BySource<I> {
    fn is_counted(&self) -> bool {
        true
    }

    fn drive_into<K: Sink<I::Item>>(self, options: &Options, sink: &K) -> K::Output {
        let options = &mut options.and(self.0.loop_options());
        self.0.with_source(ToSink { options, sink })
    }
}

/// Runs a source into a sink.
pub(crate) struct ToSink<'a, K> {
    pub(crate) options: &'a mut Options,
    pub(crate) sink: &'a K,
}

impl<T, K: Sink<T>> SourceCallback<T> for ToSink<'_, K> {
    type Output = K::Output;

    #[inline]
    fn call<S: Source<Item = T>>(self, source: S) -> K::Output {
        let Self { options, sink } = self;
        if const { S::IS_FOREIGN } {
            *options = options.and(crossing::take());
            if !options.needs_engine() {
                return with_consumer(options, sink, |consumer| {
                    lend(source, options, |producer| {
                        let len = producer.range.len();
                        tree::run(Counted { len, producer, consumer }, &crossing::take())
                    })
                });
            }
        }
        let feed = Feeding(source);
        let output = drive(&feed, options, sink);
        // Rust leaks a value that is being returned if a local's drop panics.
        drop(feed);
        output
    }
}

/// Gives a callback a source as a producer.
pub(crate) struct ToProducer<CB> {
    pub(crate) options: Options,
    pub(crate) callback: CB,
}

impl<T, CB: ProducerCallback<T>> SourceCallback<T> for ToProducer<CB> {
    type Output = CB::Output;

    fn call<S: Source<Item = T>>(self, source: S) -> CB::Output {
        let options = crossing::take().and(self.options);
        lend(source, &options, |producer| {
            crossing::with_only(options, || self.callback.callback(producer))
        })
    }
}

fn lend<S: Source, R>(
    source: S,
    options: &Options,
    body: impl FnOnce(SourceProducer<'_, S>) -> R,
) -> R {
    if const { S::SKIPS } {
        crossing::with_only(Options::DEFAULT, || source.pass_over_skipped(options, &|| false));
    }
    let (range, bounds) = (0..source.len(), (options.min_len, options.max_len));
    let lent = Lent { source: ManuallyDrop::new(source), bounds, readers: AtomicUsize::new(0) };
    let result = body(SourceProducer { lent: &lent, range });
    // Rust leaks a value that is being returned if a local's drop panics.
    drop(lent);
    result
}

struct Lent<S> {
    source: ManuallyDrop<S>,
    bounds: (usize, usize),
    /// The iterators that are alive. If safe code forgets one, the source cannot tell which items
    /// it has given away, so it is leaked too.
    readers: AtomicUsize,
}

impl<S> Drop for Lent<S> {
    fn drop(&mut self) {
        // Acquire: pairs with the Release in `Reading::drop`. Loom cannot see it, since the borrow
        // has ended by now, which orders as much.
        if self.readers.load(Acquire) == 0 {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.source) };
        }
    }
}

/// The only one to have these indices of the source.
struct SourceProducer<'a, S> {
    lent: &'a Lent<S>,
    range: Range<usize>,
}

impl<'a, S: Source> Producer for SourceProducer<'a, S> {
    type Item = S::Item;
    type IntoIter = SourceIter<'a, S>;

    fn into_iter(self) -> Self::IntoIter {
        crossing::take();
        self.lent.readers.fetch_add(1, Relaxed);
        SourceIter { local: S::Local::default(), reading: Reading(self.lent), range: self.range }
    }

    fn min_len(&self) -> usize {
        self.lent.bounds.0
    }

    fn max_len(&self) -> usize {
        self.lent.bounds.1
    }

    fn split_at(self, index: usize) -> (Self, Self) {
        let (Self { lent, range: Range { start, end } }, len) = (&self, self.range.len());
        assert!(index <= len, "a producer of {len} items cannot be split at {index}");
        (Self { lent, range: *start..start + index }, Self { lent, range: start + index..*end })
    }

    fn fold_with<F: Folder<S::Item>>(self, folder: F) -> F {
        crossing::take();
        let local = S::Local::default();
        // SAFETY: the range is this producer's, and the local is this call's.
        let folder = folder.consume_iter(unsafe { self.lent.source.items(&local, self.range) });
        drop(local);
        folder
    }
}

/// Its local is dropped before it stops counting as a reader.
struct SourceIter<'a, S: Source> {
    local: S::Local,
    reading: Reading<'a, S>,
    range: Range<usize>,
}

struct Reading<'a, S>(&'a Lent<S>);

impl<S> Drop for Reading<'_, S> {
    fn drop(&mut self) {
        // Release: pairs with the Acquire in `Lent::drop`. Loom cannot see it, as there.
        self.0.readers.fetch_sub(1, Release);
    }
}

impl<S: Source> Iterator for SourceIter<'_, S> {
    type Item = S::Item;

    #[inline]
    fn next(&mut self) -> Option<S::Item> {
        // SAFETY: the index has just left this iterator's range. For the local, see `readers`.
        self.range.next().map(|index| unsafe { self.reading.0.source.item(&self.local, index) })
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.range.size_hint()
    }

    #[inline]
    fn fold<B, F: FnMut(B, S::Item) -> B>(self, state: B, step: F) -> B {
        // SAFETY: as in `next`, for all of the range.
        unsafe { self.reading.0.source.items(&self.local, self.range.clone()) }.fold(state, step)
    }
}

impl<S: Source> DoubleEndedIterator for SourceIter<'_, S> {
    #[inline]
    fn next_back(&mut self) -> Option<S::Item> {
        let index = self.range.next_back()?;
        // SAFETY: as in `next`.
        Some(unsafe { self.reading.0.source.item(&self.local, index) })
    }
}

impl<S: Source> ExactSizeIterator for SourceIter<'_, S> {}
