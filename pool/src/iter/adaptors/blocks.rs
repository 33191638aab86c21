//! Running an indexed iterator in blocks, one after another.

use crate::iter::plumbing::{
    Producer, ProducerCallback, Reducer, UnindexedConsumer, bridge_producer_consumer, crossing,
};
use crate::iter::{IndexedParallelIterator, ParallelIterator};
use crate::loops::Options;

#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct Blocks<I, const DOUBLES: bool> {
    pub(crate) base: I,
    /// That of the first block, which is not zero.
    pub(crate) size: usize,
}

alias! {
    ExponentialBlocks<I> = Blocks<I, true>,
    IndexedParallelIterator::by_exponential_blocks,
    "(0..3).into_par_iter().by_exponential_blocks()", 3
}

alias! {
    UniformBlocks<I> = Blocks<I, false>,
    IndexedParallelIterator::by_uniform_blocks,
    "(0..3).into_par_iter().by_uniform_blocks(2)", 3
}

impl<I: IndexedParallelIterator, const DOUBLES: bool> ParallelIterator for Blocks<I, DOUBLES> {
    type Item = I::Item;

    fn loop_options(&self) -> Options {
        self.base.loop_options()
    }

    fn drive_unindexed<C: UnindexedConsumer<I::Item>>(self, consumer: C) -> C::Result {
        let (len, size, growth) = (self.base.len(), self.size, if DOUBLES { 2 } else { 1 });
        self.base.with_producer(InBlocks { len, size, growth, consumer })
    }
}

struct InBlocks<C> {
    len: usize,
    size: usize,
    growth: usize,
    consumer: C,
}

impl<T, C: UnindexedConsumer<T>> ProducerCallback<T> for InBlocks<C> {
    type Output = C::Result;

    fn callback<P: Producer<Item = T>>(self, mut producer: P) -> C::Result {
        let Self { mut len, mut size, growth, mut consumer } = self;
        let (options, mut total) = (crossing::take(), None);
        loop {
            let count = size.min(len);
            let (block, its_consumer, reducer);
            (block, producer) = producer.split_at(count);
            (its_consumer, consumer, reducer) = consumer.split_at(count);
            let run = || bridge_producer_consumer(count, block, its_consumer);
            let mut result = crossing::with_only(options, run);
            if let Some((earlier, reducer)) = total {
                result = Reducer::reduce(reducer, earlier, result);
            }
            (len, size) = (len - count, size.saturating_mul(growth));
            if len == 0 || consumer.full() {
                drop((producer, consumer));
                return result;
            }
            total = Some((result, reducer));
        }
    }
}
