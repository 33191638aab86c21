//! The parallel iterators that move a vector's elements out.

use std::mem::needs_drop;
use std::ops::{Range, RangeBounds};
use std::ptr;

use super::drain::{ParallelDrainRange, within};
use super::draining::{Draining, Storage};
use crate::iter::plumbing::from_source::{driven_by_source, with_source};
use crate::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator};
use crate::loops::Options;

/// The parallel iterator over a `Vec<T>`, by value.
///
/// ```
/// use tussah::prelude::*;
///
/// let names: tussah::vec::IntoIter<String> = vec!["silk".to_owned()].into_par_iter();
/// assert_eq!(names.map(String::into_bytes).collect::<Vec<_>>(), [b"silk"]);
/// ```
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct IntoIter<T> {
    vec: Vec<T>,
}

impl<T: Send> IntoParallelIterator for Vec<T> {
    type Iter = IntoIter<T>;
    type Item = T;

    fn into_par_iter(self) -> IntoIter<T> {
        IntoIter { vec: self }
    }
}

impl<T: Send> ParallelIterator for IntoIter<T> {
    type Item = T;

    driven_by_source!();

    fn loop_options(&self) -> Options {
        Options { keeps_runs: needs_drop::<T>(), ..Options::DEFAULT }
    }
}

impl<T: Send> IndexedParallelIterator for IntoIter<T> {
    fn len(&self) -> usize {
        self.vec.len()
    }

    with_source!(|this| {
        let mut vec = this.vec;
        let len = vec.len();
        // SAFETY: a shorter length is always valid. The source now answers for the elements.
        unsafe { vec.set_len(0) };
        let allocation = Allocation { first: vec.as_mut_ptr(), _vec: vec };
        // SAFETY: the elements are there, and the vector no longer counts them.
        unsafe { Draining::new(allocation, len) }
    });
}

struct Allocation<T> {
    first: *mut T,
    /// Its length is zero.
    _vec: Vec<T>,
}

// SAFETY: the pointer is the vector's own, which stays allocated and is not touched.
unsafe impl<T> Storage<T> for Allocation<T> {
    #[inline]
    fn first(&self) -> *mut T {
        self.first
    }
}

/// The iterator of [`par_drain`](ParallelDrainRange::par_drain) on a vector. It moves the elements
/// out in place.
///
/// ```
/// # use tussah::prelude::*;
/// let mut values = vec![1, 2, 3];
/// let first: tussah::vec::Drain<'_, u8> = values.par_drain(..2);
/// drop(first);
/// assert_eq!(values, [3]);
/// ```
#[derive(Debug)]
pub struct Drain<'data, T: Send> {
    /// `None` once a loop has taken it.
    vec: Option<&'data mut Vec<T>>,
    /// It lies within the vector.
    range: Range<usize>,
}

impl<'data, T: Send> ParallelDrainRange for &'data mut Vec<T> {
    type Iter = Drain<'data, T>;
    type Item = T;

    fn par_drain<R: RangeBounds<usize>>(self, range: R) -> Drain<'data, T> {
        Drain { range: within(range, self.len()), vec: Some(self) }
    }
}

impl<T: Send> Drop for Drain<'_, T> {
    fn drop(&mut self) {
        if let Some(vec) = &mut self.vec {
            vec.drain(self.range.clone());
        }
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

    with_source!(|this| {
        let (Range { start, end }, mut this) = (this.range.clone(), this);
        let vec = this.vec.take().expect("only this takes it");
        let tail = end..vec.len();
        // SAFETY: a shorter length is always valid. The source now answers for the rest.
        unsafe { vec.set_len(start) };
        let hole = Hole { first: vec.as_mut_ptr().wrapping_add(start), tail, vec };
        // SAFETY: the elements of the range are there, and the vector no longer counts them.
        unsafe { Draining::new(hole, end - start) }
    });
}

/// The part of a vector between its length and its `tail`. Its drop closes the gap.
struct Hole<'data, T> {
    first: *mut T,
    tail: Range<usize>,
    vec: &'data mut Vec<T>,
}

// SAFETY: the pointer is into the vector's allocation, which is not touched until the drop.
unsafe impl<T> Storage<T> for Hole<'_, T> {
    #[inline]
    fn first(&self) -> *mut T {
        self.first
    }
}

impl<T> Drop for Hole<'_, T> {
    fn drop(&mut self) {
        let (all, len) = (self.vec.as_mut_ptr(), self.vec.len());
        // SAFETY: the tail's elements are untouched, and those before it are gone by now.
        unsafe {
            ptr::copy(all.add(self.tail.start), all.add(len), self.tail.len());
            self.vec.set_len(len + self.tail.len());
        }
    }
}
