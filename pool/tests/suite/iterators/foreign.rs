//! Iterators as another crate would write them, with `plumbing` alone.

use std::cell::Cell;

use tussah::iter::plumbing::*;
use tussah::prelude::*;

/// Owns its items, and copies them at each split. It may misreport their number.
pub struct Owned<T> {
    items: Vec<T>,
    len: usize,
}

pub fn owned<T>(items: Vec<T>) -> Owned<T> {
    claiming(items.len(), items)
}

pub fn claiming<T>(len: usize, items: Vec<T>) -> Owned<T> {
    Owned { items, len }
}

impl<T: Send> ParallelIterator for Owned<T> {
    type Item = T;

    fn drive_unindexed<C: UnindexedConsumer<T>>(self, consumer: C) -> C::Result {
        bridge(self, consumer)
    }

    fn opt_len(&self) -> Option<usize> {
        Some(self.len)
    }
}

impl<T: Send> IndexedParallelIterator for Owned<T> {
    fn len(&self) -> usize {
        self.len
    }

    fn drive<C: Consumer<T>>(self, consumer: C) -> C::Result {
        bridge(self, consumer)
    }

    fn with_producer<CB: ProducerCallback<T>>(self, callback: CB) -> CB::Output {
        callback.callback(Items(self.items))
    }
}

thread_local! {
    /// How often this thread has split the producer of an `Owned`.
    pub static SPLITS: Cell<usize> = const { Cell::new(0) };
}

struct Items<T>(Vec<T>);

impl<T: Send> Producer for Items<T> {
    type Item = T;
    type IntoIter = std::vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }

    fn split_at(mut self, index: usize) -> (Self, Self) {
        SPLITS.set(SPLITS.get() + 1);
        let right = self.0.split_off(index.min(self.0.len()));
        (self, Self(right))
    }
}

/// Has no length, splits unevenly, and gives its items one at a time.
pub struct Loose<T>(pub Vec<T>);

impl<T: Send> ParallelIterator for Loose<T> {
    type Item = T;

    fn drive_unindexed<C: UnindexedConsumer<T>>(self, consumer: C) -> C::Result {
        bridge_unindexed(self, consumer)
    }
}

impl<T: Send> UnindexedProducer for Loose<T> {
    type Item = T;

    fn split(mut self) -> (Self, Option<Self>) {
        let right = (self.0.len() > 1).then(|| Self(self.0.split_off(self.0.len().div_ceil(3))));
        (self, right)
    }

    fn fold_with<F: Folder<T>>(self, folder: F) -> F {
        let step = |folder: F, item| if folder.full() { folder } else { folder.consume(item) };
        self.0.into_iter().fold(folder, step)
    }
}

/// Only passes its consumer or its callback on.
pub struct Passing<I>(pub I, pub Option<usize>);

impl<I: ParallelIterator> ParallelIterator for Passing<I> {
    type Item = I::Item;

    fn drive_unindexed<C: UnindexedConsumer<I::Item>>(self, consumer: C) -> C::Result {
        self.0.drive_unindexed(consumer)
    }

    fn opt_len(&self) -> Option<usize> {
        self.1
    }
}

impl<I: IndexedParallelIterator> IndexedParallelIterator for Passing<I> {
    fn len(&self) -> usize {
        self.1.unwrap_or(self.0.len())
    }

    fn drive<C: Consumer<I::Item>>(self, consumer: C) -> C::Result {
        self.0.drive(consumer)
    }

    fn with_producer<CB: ProducerCallback<I::Item>>(self, callback: CB) -> CB::Output {
        self.0.with_producer(callback)
    }
}

/// An adaptor that changes nothing, and hides whose consumer and producer it has. It is those too.
pub struct Veiled<X>(pub X);

impl<I: ParallelIterator> ParallelIterator for Veiled<I> {
    type Item = I::Item;

    fn drive_unindexed<C: UnindexedConsumer<I::Item>>(self, consumer: C) -> C::Result {
        self.0.drive_unindexed(Veiled(consumer))
    }

    fn opt_len(&self) -> Option<usize> {
        self.0.opt_len()
    }
}

impl<I: IndexedParallelIterator> IndexedParallelIterator for Veiled<I> {
    fn len(&self) -> usize {
        self.0.len()
    }

    fn drive<C: Consumer<I::Item>>(self, consumer: C) -> C::Result {
        self.0.drive(Veiled(consumer))
    }

    fn with_producer<CB: ProducerCallback<I::Item>>(self, callback: CB) -> CB::Output {
        self.0.with_producer(Veiled(callback))
    }
}

impl<T, CB: ProducerCallback<T>> ProducerCallback<T> for Veiled<CB> {
    type Output = CB::Output;

    fn callback<P: Producer<Item = T>>(self, producer: P) -> CB::Output {
        self.0.callback(Veiled(producer))
    }
}

impl<P: Producer> Producer for Veiled<P> {
    type Item = P::Item;
    type IntoIter = P::IntoIter;

    fn into_iter(self) -> P::IntoIter {
        self.0.into_iter()
    }

    fn split_at(self, index: usize) -> (Self, Self) {
        let (left, right) = self.0.split_at(index);
        (Self(left), Self(right))
    }
}

/// Leaves out so many items, by passing on the rest of its producer. It is that callback too.
pub struct After<X>(pub X, pub usize);

impl<I: IndexedParallelIterator> ParallelIterator for After<I> {
    type Item = I::Item;

    fn drive_unindexed<C: UnindexedConsumer<I::Item>>(self, consumer: C) -> C::Result {
        bridge(self, consumer)
    }
}

impl<I: IndexedParallelIterator> IndexedParallelIterator for After<I> {
    fn len(&self) -> usize {
        self.0.len() - self.1
    }

    fn drive<C: Consumer<I::Item>>(self, consumer: C) -> C::Result {
        bridge(self, consumer)
    }

    fn with_producer<CB: ProducerCallback<I::Item>>(self, callback: CB) -> CB::Output {
        self.0.with_producer(After(callback, self.1))
    }
}

impl<T, CB: ProducerCallback<T>> ProducerCallback<T> for After<CB> {
    type Output = CB::Output;

    fn callback<P: Producer<Item = T>>(self, producer: P) -> CB::Output {
        self.0.callback(producer.split_at(self.1).1)
    }
}

impl<T, C: Consumer<T>> Consumer<T> for Veiled<C> {
    type Folder = Veiled<C::Folder>;
    type Reducer = C::Reducer;
    type Result = C::Result;

    fn split_at(self, index: usize) -> (Self, Self, C::Reducer) {
        let (left, right, reducer) = self.0.split_at(index);
        (Self(left), Self(right), reducer)
    }

    fn into_folder(self) -> Self::Folder {
        Veiled(self.0.into_folder())
    }

    fn full(&self) -> bool {
        self.0.full()
    }
}

impl<T, C: UnindexedConsumer<T>> UnindexedConsumer<T> for Veiled<C> {
    fn split_off_left(&self) -> Self {
        Self(self.0.split_off_left())
    }

    fn to_reducer(&self) -> C::Reducer {
        self.0.to_reducer()
    }
}

impl<T, F: Folder<T>> Folder<T> for Veiled<F> {
    type Result = F::Result;

    fn consume(self, item: T) -> Self {
        Self(self.0.consume(item))
    }

    fn complete(self) -> F::Result {
        self.0.complete()
    }

    fn full(&self) -> bool {
        self.0.full()
    }
}
