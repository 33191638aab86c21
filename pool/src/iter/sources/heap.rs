//! The parallel iterators that borrow a `BinaryHeap`, whose items are in a vector already.

use std::collections::BinaryHeap;
use std::mem::{self, needs_drop};

use super::drain::{ParallelDrainFull, ParallelDrainRange};
use super::slice;
use crate::iter::plumbing::from_source::{driven_by_source, with_source};
use crate::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator};
use crate::loops::Options;

impl<'a, T: Sync> IntoParallelIterator for &'a BinaryHeap<T> {
    type Iter = slice::Iter<'a, T>;
    type Item = &'a T;

    fn into_par_iter(self) -> Self::Iter {
        self.as_slice().into_par_iter()
    }
}

/// A heap's vector. Its drop gives that back, empty.
#[derive(Debug)]
pub struct Drain<'data, T: Ord> {
    heap: &'data mut BinaryHeap<T>,
    items: Vec<T>,
}

impl<'data, T: Ord + Send> ParallelDrainFull for &'data mut BinaryHeap<T> {
    type Iter = Drain<'data, T>;
    type Item = T;

    fn par_drain(self) -> Drain<'data, T> {
        Drain { items: mem::take(self).into_vec(), heap: self }
    }
}

impl<T: Ord> Drop for Drain<'_, T> {
    fn drop(&mut self) {
        self.items.clear();
        *self.heap = mem::take(&mut self.items).into();
    }
}

impl<T: Ord + Send> ParallelIterator for Drain<'_, T> {
    type Item = T;

    driven_by_source!();

    fn loop_options(&self) -> Options {
        Options { keeps_runs: needs_drop::<T>(), ..Options::DEFAULT }
    }
}

impl<T: Ord + Send> IndexedParallelIterator for Drain<'_, T> {
    fn len(&self) -> usize {
        self.items.len()
    }

    with_source!(|this, callback| {
        let mut this = this;
        this.items.par_drain(..).with_source(callback)
    });
}
