//! One of two iterators, chosen at run time.

use either::{Either, for_both};

use crate::iter::plumbing::{Consumer, ProducerCallback, UnindexedConsumer};
use crate::iter::protocol::{Sink, SourceCallback};
use crate::iter::{IndexedParallelIterator, ParallelIterator};
use crate::loops::Options;

impl<L: ParallelIterator, R: ParallelIterator<Item = L::Item>> ParallelIterator for Either<L, R> {
    type Item = L::Item;

    fn drive_unindexed<C: UnindexedConsumer<L::Item>>(self, consumer: C) -> C::Result {
        for_both!(self, iter => iter.drive_unindexed(consumer))
    }

    fn opt_len(&self) -> Option<usize> {
        for_both!(self, iter => iter.opt_len())
    }

    fn loop_options(&self) -> Options {
        for_both!(self, iter => iter.loop_options())
    }

    fn drive_into<K: Sink<L::Item>>(self, options: &mut Options, sink: &K) -> K::Output {
        for_both!(self, iter => iter.drive_into(options, sink))
    }
}

impl<L, R> IndexedParallelIterator for Either<L, R>
where
    L: IndexedParallelIterator,
    R: IndexedParallelIterator<Item = L::Item>,
{
    fn len(&self) -> usize {
        for_both!(self, iter => iter.len())
    }

    fn drive<C: Consumer<L::Item>>(self, consumer: C) -> C::Result {
        for_both!(self, iter => iter.drive(consumer))
    }

    fn with_producer<CB: ProducerCallback<L::Item>>(self, callback: CB) -> CB::Output {
        for_both!(self, iter => iter.with_producer(callback))
    }

    fn with_source<CB: SourceCallback<L::Item>>(self, callback: CB) -> CB::Output {
        for_both!(self, iter => iter.with_source(callback))
    }
}
