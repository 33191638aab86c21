//! The methods of an iterator that has a source.

use super::bridge::ToConsumer;
use super::from_sink::with_consumer;
use super::lent::lend;
use super::{Consumer, ProducerCallback, crossing};
use crate::iter::IndexedParallelIterator;
use crate::iter::protocol::{Origin, Own, Sink, Source, SourceCallback};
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
        S::Origin::drive(source, self.options, self.sink)
    }
}

/// Runs a source whose splits may be costly as a tree, unless its options need the loop engine.
pub(crate) fn drive_foreign<S: Source, K: Sink<S::Item>>(
    source: S,
    options: &mut Options,
    sink: &K,
) -> K::Output {
    *options = options.and(crossing::take());
    if options.needs_engine() {
        return Own::drive(source, options, sink);
    }
    let len = source.len();
    with_consumer(options, sink, |consumer| lend(source, options, ToConsumer { len, consumer }))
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
        crossing::with_only(options, || lend(source, &options, self.callback))
    }
}
