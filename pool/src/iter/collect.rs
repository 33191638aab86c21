//! Gathering items into collections.

use std::collections::LinkedList;
use std::mem::ManuallyDrop;
use std::ptr;

use super::plumbing::{self, Consumer};
use super::{IntoParallelIterator, ParallelIterator};

/// Lets [`collect`](ParallelIterator::collect) make a type.
///
/// ```
/// use tussah::prelude::*;
///
/// struct Sorted(Vec<u32>);
///
/// impl FromParallelIterator<u32> for Sorted {
///     fn from_par_iter<I: IntoParallelIterator<Item = u32>>(par_iter: I) -> Self {
///         let mut values = Vec::from_par_iter(par_iter);
///         values.sort();
///         Self(values)
///     }
/// }
///
/// assert_eq!(vec![2, 1].into_par_iter().collect::<Sorted>().0, [1, 2]);
/// ```
pub trait FromParallelIterator<T: Send> {
    /// Makes the collection from the items of `par_iter`.
    ///
    /// ```
    /// use tussah::prelude::*;
    ///
    /// assert_eq!(Vec::from_par_iter(0..3), [0, 1, 2]);
    /// ```
    #[track_caller]
    fn from_par_iter<I>(par_iter: I) -> Self
    where
        I: IntoParallelIterator<Item = T>;
}

impl<T: Send> FromParallelIterator<T> for Vec<T> {
    #[inline]
    fn from_par_iter<I: IntoParallelIterator<Item = T>>(par_iter: I) -> Self {
        let iter = par_iter.into_par_iter();
        let Some(len) = iter.opt_len() else {
            return concatenate(plumbing::run(iter, Pieces));
        };
        let mut vec = Vec::with_capacity(len);
        let filled = plumbing::run(iter, InPlace(Buffer(vec.as_mut_ptr())));
        assert!(filled.start == 0 && filled.len == len, "an iterator misreported its length");
        std::mem::forget(filled);
        // SAFETY: `filled` vouched for the first `len` elements, and no longer owns them.
        unsafe { vec.set_len(len) };
        vec
    }
}

/// Writes each item of an iterator with an `opt_len` straight to its place.
struct InPlace<T>(Buffer<T>);

/// The start of an allocation with room for every item.
struct Buffer<T>(*mut T);

// SAFETY: threads use the pointer only to move `T`s into, or drop them from, disjoint elements.
unsafe impl<T: Send> Send for Buffer<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Send> Sync for Buffer<T> {}

/// Owns the elements `start..start + len` of a buffer, and drops them if the loop panics.
struct Filled<T> {
    buffer: Buffer<T>,
    start: usize,
    len: usize,
}

impl<T: Send> Consumer<T> for InPlace<T> {
    type Local = ();
    type Output = Filled<T>;

    #[inline]
    fn consume(&self, (): &(), start: usize, items: impl Iterator<Item = T>) -> Filled<T> {
        items.fold(Filled { buffer: Buffer(self.0.0), start, len: 0 }, |mut filled, item| {
            // SAFETY: by the contract of `consume`, this is the item's index, which is within the
            // buffer and no other item's.
            unsafe { filled.buffer.0.add(start + filled.len).write(item) };
            filled.len += 1;
            filled
        })
    }

    fn combine(&self, mut left: Filled<T>, right: Filled<T>) -> Filled<T> {
        assert!(left.start + left.len == right.start, "an iterator misreported its length");
        left.len += ManuallyDrop::new(right).len;
        left
    }
}

impl<T> Drop for Filled<T> {
    fn drop(&mut self) {
        let first = self.buffer.0.wrapping_add(self.start);
        // SAFETY: these elements were written, and this value alone owns them. The vector that
        // holds the buffer outlives the loop, and its length is still zero.
        unsafe { ptr::slice_from_raw_parts_mut(first, self.len).drop_in_place() };
    }
}

/// Gathers each run into a vector of its own, for an iterator of unknown length.
struct Pieces;

impl<T: Send> Consumer<T> for Pieces {
    type Local = ();
    type Output = LinkedList<Vec<T>>;

    fn consume(&self, (): &(), _: usize, items: impl Iterator<Item = T>) -> Self::Output {
        let mut piece = Vec::new();
        items.for_each(|item| piece.push(item));
        (!piece.is_empty()).then_some(piece).into_iter().collect()
    }

    fn combine(&self, mut left: Self::Output, mut right: Self::Output) -> Self::Output {
        left.append(&mut right);
        left
    }
}

fn concatenate<T>(mut pieces: LinkedList<Vec<T>>) -> Vec<T> {
    let mut all = pieces.pop_front().unwrap_or_default();
    all.reserve_exact(pieces.iter().map(Vec::len).sum());
    pieces.into_iter().for_each(|mut piece| all.append(&mut piece));
    all
}
