//! Giving a consumer items that may never end.
//!
//! Only a consumer's `full` says that another thread has panicked, or that its sum has failed. A
//! folder is asked at each item, where that would cost too much. So each leaf keeps a consumer for
//! the items after its own, and asks that between blocks. This works through any adaptor.

use super::tree::{self, Piece, Uncounted};
use super::{Folder, UnindexedConsumer, UnindexedProducer, crossing};
use crate::tuning::LAZY_CHUNK;

/// As `bridge_unindexed`, for a producer that gives its items to `consume_iter`.
pub(crate) fn bridge_endless<P, C>(producer: P, consumer: C) -> C::Result
where
    P: UnindexedProducer,
    C: UnindexedConsumer<P::Item>,
{
    crossing::borrow(|waiting| {
        let options = consumer.chain_options().and(waiting);
        tree::run(Endless(Uncounted { producer, consumer }), &options)
    })
}

struct Endless<P, C>(Uncounted<P, C>);

impl<P: UnindexedProducer, C: UnindexedConsumer<P::Item>> Piece for Endless<P, C> {
    type Result = C::Result;
    type Reducer = C::Reducer;

    fn len(&self) -> Option<usize> {
        None
    }

    fn is_full(&self) -> bool {
        self.0.is_full()
    }

    fn split(self, index: usize) -> Result<(Self, Self, C::Reducer), Self> {
        let (left, right, reducer) = self.0.split(index).map_err(Self)?;
        Ok((Self(left), Self(right), reducer))
    }

    fn finish(self) -> C::Result {
        let Uncounted { producer, consumer } = self.0;
        let folder = consumer.split_off_left().into_folder();
        let InBlocks { folder, later } = producer.fold_with(InBlocks { folder, later: consumer });
        // Rust leaks a value that is being returned if a local's drop panics.
        drop(later);
        folder.complete()
    }
}

struct InBlocks<F, C> {
    folder: F,
    later: C,
}

impl<T, F: Folder<T>, C: UnindexedConsumer<T>> Folder<T> for InBlocks<F, C> {
    type Result = F::Result;

    fn consume(self, item: T) -> Self {
        Self { folder: self.folder.consume(item), ..self }
    }

    fn consume_iter<I: IntoIterator<Item = T>>(mut self, items: I) -> Self {
        let mut items = items.into_iter();
        while let Some(first) = (!self.full()).then(|| items.next()).flatten() {
            let mut block = [first].into_iter().chain(items.by_ref().take(LAZY_CHUNK));
            self.folder = self.folder.consume_iter(&mut block);
            if block.next().is_some() {
                // It has its answer, as a sum of options has after a `None`.
                break;
            }
        }
        drop(items);
        self
    }

    fn complete(self) -> F::Result {
        self.folder.complete()
    }

    fn full(&self) -> bool {
        self.folder.full() || self.later.full()
    }
}
