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

/// Only passes its consumer on.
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
        self.0.with_producer(callback)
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
