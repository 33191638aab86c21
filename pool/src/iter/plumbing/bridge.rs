//! Joining a producer to a consumer.

use super::from_producer::Produced;
use super::tree::{self, Counted, Uncounted};
use super::{Consumer, Producer, ProducerCallback, UnindexedConsumer, UnindexedProducer, crossing};
use crate::iter::IndexedParallelIterator;
use crate::loops::Options;

/// Gives the items of `par_iter` to `consumer`, by way of its producer. An indexed iterator can
/// implement both `drive` and `drive_unindexed` with it.
///
/// ```
/// use tussah::iter::plumbing::{Consumer, bridge};
/// use tussah::prelude::*;
///
/// fn digits<C: Consumer<u8>>(consumer: C) -> C::Result {
///     bridge((0..10).into_par_iter(), consumer)
/// }
/// ```
pub fn bridge<I, C>(par_iter: I, consumer: C) -> C::Result
where
    I: IndexedParallelIterator,
    C: Consumer<I::Item>,
{
    let callback = ToConsumer { len: par_iter.len(), consumer };
    par_iter.with_producer(callback)
}

pub(super) struct ToConsumer<C> {
    pub(super) len: usize,
    pub(super) consumer: C,
}

impl<T, C: Consumer<T>> ProducerCallback<T> for ToConsumer<C> {
    type Output = C::Result;

    fn callback<P: Producer<Item = T>>(self, producer: P) -> C::Result {
        bridge_producer_consumer(self.len, producer, self.consumer)
    }
}

/// Gives the `len` items of `producer` to `consumer`, in parallel.
///
/// ```
/// use tussah::iter::plumbing::{Consumer, Producer, bridge_producer_consumer};
///
/// fn first_ten<P: Producer, C: Consumer<P::Item>>(producer: P, consumer: C) -> C::Result {
///     bridge_producer_consumer(10, producer.split_at(10).0, consumer)
/// }
/// ```
pub fn bridge_producer_consumer<P, C>(len: usize, producer: P, consumer: C) -> C::Result
where
    P: Producer,
    C: Consumer<P::Item>,
{
    crossing::borrow(|waiting| bridge_with(len, producer, consumer, waiting))
}

/// As `bridge_producer_consumer`, for a caller that has taken the options that were `waiting`.
#[inline]
pub(crate) fn bridge_with<P: Producer, C: Consumer<P::Item>>(
    len: usize,
    producer: P,
    consumer: C,
    waiting: Options,
) -> C::Result {
    let options = consumer.chain_options().and(waiting).and(producer_bounds(&producer));
    if const { C::IS_NATIVE } && options.needs_engine() {
        return consumer.take_over(Produced { len, producer, options });
    }
    tree::run(Counted { len, producer, consumer }, &options)
}

pub(super) fn producer_bounds(producer: &impl Producer) -> Options {
    let (min_len, max_len) = (producer.min_len().max(1), producer.max_len().max(1));
    Options { min_len, max_len, ..Options::DEFAULT }
}

/// Gives the items of `producer` to `consumer`, in parallel. The [module's example](super) has a
/// whole iterator.
///
/// ```
/// use tussah::iter::plumbing::{UnindexedConsumer, UnindexedProducer, bridge_unindexed};
///
/// fn first_half<P, C>(producer: P, consumer: C) -> C::Result
/// where
///     P: UnindexedProducer,
///     C: UnindexedConsumer<P::Item>,
/// {
///     bridge_unindexed(producer.split().0, consumer)
/// }
/// ```
pub fn bridge_unindexed<P, C>(producer: P, consumer: C) -> C::Result
where
    P: UnindexedProducer,
    C: UnindexedConsumer<P::Item>,
{
    crossing::borrow(|waiting| {
        let options = consumer.chain_options().and(waiting);
        tree::run(Uncounted { producer, consumer }, &options)
    })
}
