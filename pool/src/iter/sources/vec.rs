//! The parallel iterator that moves a vector's elements out.

use std::mem::needs_drop;

use super::draining::{Draining, Storage};
use crate::iter::plumbing::{Source, fed_by_source};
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

    fed_by_source!();

    fn loop_options(&self) -> Options {
        Options { keeps_runs: needs_drop::<T>(), ..Options::DEFAULT }
    }

    fn try_into_vec(self) -> Result<Vec<T>, Self> {
        Ok(self.vec)
    }
}

impl<T: Send> IndexedParallelIterator for IntoIter<T> {
    fn len(&self) -> usize {
        self.vec.len()
    }

    fn into_source(self) -> impl Source<Item = T> {
        let mut vec = self.vec;
        let len = vec.len();
        // SAFETY: a shorter length is always valid. The source now answers for the elements.
        unsafe { vec.set_len(0) };
        let allocation = Allocation { first: vec.as_mut_ptr(), _vec: vec };
        // SAFETY: the elements are there, and the vector no longer counts them.
        unsafe { Draining::new(allocation, len) }
    }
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
