//! Running an indexed iterator in blocks, one after another.

use crate::iter::plumbing::bridge::bridge_with;
use crate::iter::plumbing::{Producer, ProducerCallback, Reducer, UnindexedConsumer, crossing};
use crate::iter::{IndexedParallelIterator, ParallelIterator};
use crate::loops::{self, Options};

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

    fn callback<P: Producer<Item = T>>(self, producer: P) -> C::Result {
        let waiting = crossing::take();
        loops::in_a_pool(|_| self.run(producer, waiting))
    }
}

impl<C> InBlocks<C> {
    fn run<P: Producer>(self, mut producer: P, waiting: Options) -> C::Result
    where
        C: UnindexedConsumer<P::Item>,
    {
        let (Self { mut len, mut size, growth, mut consumer }, mut total) = (self, None);
        loop {
            let count = size.min(len);
            let (block, its_consumer, reducer);
            (block, producer) = producer.split_at(count);
            (its_consumer, consumer, reducer) = consumer.split_at(count);
            let mut result = bridge_with(count, block, its_consumer, waiting);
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
