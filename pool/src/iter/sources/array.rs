//! The parallel iterator that moves an array's elements out.

use std::cell::UnsafeCell;
use std::mem::{MaybeUninit, needs_drop};

use super::draining::{Draining, Storage};
use crate::iter::plumbing::from_source::{driven_by_source, with_source};
use crate::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator};
use crate::loops::Options;

/// The parallel iterator over a `[T; N]`, by value. It allocates nothing.
///
/// ```
/// use tussah::prelude::*;
///
/// let bytes: tussah::array::IntoIter<u8, 4> = 258_u32.to_be_bytes().into_par_iter();
/// assert_eq!(bytes.collect::<Vec<_>>(), [0, 0, 1, 2]);
/// ```
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct IntoIter<T, const N: usize> {
    array: [T; N],
}

impl<T: Send, const N: usize> IntoParallelIterator for [T; N] {
    type Iter = IntoIter<T, N>;
    type Item = T;

    #[inline]
    fn into_par_iter(self) -> IntoIter<T, N> {
        IntoIter { array: self }
    }
}

impl<T: Send, const N: usize> ParallelIterator for IntoIter<T, N> {
    type Item = T;

    driven_by_source!();

    #[inline]
    fn loop_options(&self) -> Options {
        Options { keeps_runs: needs_drop::<T>(), ..Options::DEFAULT }
    }
}

impl<T: Send, const N: usize> IndexedParallelIterator for IntoIter<T, N> {
    #[inline]
    fn len(&self) -> usize {
        N
    }

    with_source!(|this| {
        // SAFETY: the array has `N` elements, and a `MaybeUninit` does not own them.
        unsafe { Draining::new(UnsafeCell::new(MaybeUninit::new(this.array)), N) }
    });
}

// SAFETY: the cell allows writing through a shared reference, and is laid out as the array.
unsafe impl<T, const N: usize> Storage<T> for UnsafeCell<MaybeUninit<[T; N]>> {
    #[inline]
    fn first(&self) -> *mut T {
        self.get().cast()
    }
}
