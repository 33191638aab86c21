//! The parallel iterators that borrow a `VecDeque`.

use std::collections::VecDeque;
use std::mem::{self, needs_drop};
use std::ops::{Range, RangeBounds};

use super::drain::{ParallelDrainRange, within};
use super::slice;
use crate::iter::plumbing::from_source::{driven_by_source, with_source};
use crate::iter::{Chain, IndexedParallelIterator, IntoParallelIterator, ParallelIterator};
use crate::loops::Options;

impl<'a, T: Sync> IntoParallelIterator for &'a VecDeque<T> {
    type Iter = Halves<slice::Iter<'a, T>>;
    type Item = &'a T;

    fn into_par_iter(self) -> Self::Iter {
        let (front, back) = self.as_slices();
        Halves(front.into_par_iter().chain(back))
    }
}

impl<'a, T: Send> IntoParallelIterator for &'a mut VecDeque<T> {
    type Iter = Halves<slice::IterMut<'a, T>>;
    type Item = &'a mut T;

    fn into_par_iter(self) -> Self::Iter {
        let (front, back) = self.as_mut_slices();
        Halves(front.into_par_iter().chain(back))
    }
}

/// A deque's two slices, as one loop.
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct Halves<I>(Chain<I, I>);

impl<I: IndexedParallelIterator> ParallelIterator for Halves<I> {
    type Item = I::Item;

    driven_by_source!();
}

impl<I: IndexedParallelIterator> IndexedParallelIterator for Halves<I> {
    fn len(&self) -> usize {
        self.0.len()
    }

    with_source!(|this, callback| this.0.with_source(callback));
}

#[derive(Debug)]
pub struct Drain<'data, T> {
    deque: &'data mut VecDeque<T>,
    /// It lies within the deque, and is empty once a loop has taken it.
    range: Range<usize>,
}

impl<'data, T: Send> ParallelDrainRange for &'data mut VecDeque<T> {
    type Iter = Drain<'data, T>;
    type Item = T;

    fn par_drain<R: RangeBounds<usize>>(self, range: R) -> Drain<'data, T> {
        Drain { range: within(range, self.len()), deque: self }
    }
}

impl<T> Drop for Drain<'_, T> {
    fn drop(&mut self) {
        self.deque.drain(self.range.clone());
    }
}

impl<T: Send> ParallelIterator for Drain<'_, T> {
    type Item = T;

    driven_by_source!();

    fn loop_options(&self) -> Options {
        Options { keeps_runs: needs_drop::<T>(), ..Options::DEFAULT }
    }
}

impl<T: Send> IndexedParallelIterator for Drain<'_, T> {
    fn len(&self) -> usize {
        self.range.len()
    }

    with_source!(|this, callback| {
        let mut this = this;
        let range = mem::take(&mut this.range);
        // Making a vector of the deque may move all its items, and a copy of most would take room.
        let (mut taken, range) = if range.len() < this.deque.len() / 4 {
            (Taken(Vec::from_iter(this.deque.drain(range.clone())), None), 0..range.len())
        } else {
            (Taken(mem::take(this.deque).into(), Some(this.deque)), range)
        };
        taken.0.par_drain(range).with_source(callback)
    });
}

/// Items from a deque. If they were all that it had, it gets back those that are left.
struct Taken<'data, T>(Vec<T>, Option<&'data mut VecDeque<T>>);

impl<T> Drop for Taken<'_, T> {
    fn drop(&mut self) {
        if let Some(deque) = &mut self.1 {
            **deque = mem::take(&mut self.0).into();
        }
    }
}
