//! Gathering items into vectors: straight to their places, if their number is known.

use std::mem::{self, ManuallyDrop, needs_drop};
use std::ptr;

use super::pieces;
use crate::iter::ParallelIterator;
use crate::iter::protocol::{self, Cut, Onto, Sink};

/// Appends the items of `iter`. If it panics, `vec` keeps what it had.
#[inline]
#[track_caller]
pub(super) fn append<I: ParallelIterator>(vec: &mut Vec<I::Item>, iter: I) {
    match iter.exact_len() {
        Some(len) => append_counted(vec, iter, len),
        None => pieces::append(vec, iter),
    }
}

/// The same for an iterator whose `exact_len` is `len`.
#[inline]
#[track_caller]
pub(super) fn append_counted<I: ParallelIterator>(vec: &mut Vec<I::Item>, iter: I, len: usize) {
    let filled = protocol::run(iter, Buffer::after(vec, len));
    // SAFETY: the buffer was this vector's, which has not been touched since.
    unsafe { filled.commit(vec, len) };
}

/// A place in an allocation.
struct Place<T>(*mut T);

// SAFETY: threads use the pointer only to move `T`s into, or drop them from, disjoint elements.
unsafe impl<T: Send> Send for Place<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Send> Sync for Place<T> {}

/// The spare capacity of a vector, which has `room` for every item of an iterator.
struct Buffer<T> {
    first: Place<T>,
    room: usize,
}

impl<T> Buffer<T> {
    #[inline]
    fn after(vec: &mut Vec<T>, room: usize) -> Self {
        if vec.capacity() == 0 {
            *vec = Vec::with_capacity(room);
        } else {
            vec.reserve(room);
        }
        Self { first: Place(vec.spare_capacity_mut()[..room].as_mut_ptr().cast()), room }
    }

    fn filled_from(&self, start: usize) -> Filled<T> {
        Filled { buffer: Place(self.first.0), start, len: 0 }
    }
}

/// Owns the elements `start..start + len` of a buffer, and drops them unless it is committed.
struct Filled<T> {
    buffer: Place<T>,
    start: usize,
    len: usize,
}

/// The elements that a run has written. It passes through the `fold` of another crate's iterator,
/// which could recognise a `usize` and change it.
struct Written(usize);

impl<T> Filled<T> {
    /// Takes `right` in, or drops it if there is a gap.
    fn join(mut self, right: Self) -> Self {
        if self.start + self.len == right.start {
            self.len += ManuallyDrop::new(right).len;
        } else {
            drop(right);
        }
        self
    }

    /// Gives the elements to `vec`.
    ///
    /// # Safety
    ///
    /// The buffer must start at the end of `vec`.
    unsafe fn commit(self, vec: &mut Vec<T>, len: usize) {
        assert!(self.start == 0 && self.len == len, "an iterator misreported its length");
        mem::forget(self);
        // SAFETY: that many elements were written there, and nothing else owns them now.
        unsafe { vec.set_len(vec.len() + len) };
    }
}

impl<T> Drop for Filled<T> {
    fn drop(&mut self) {
        let first = self.buffer.0.wrapping_add(self.start);
        // SAFETY: these elements were written, and this value alone owns them. The vector that
        // holds the buffer outlives the loop, and does not count them.
        unsafe { ptr::slice_from_raw_parts_mut(first, self.len).drop_in_place() };
    }
}

impl<T: Send> Sink<T> for Buffer<T> {
    type Local = ();
    type Output = Filled<T>;

    #[inline]
    fn consume(
        &self,
        (): &mut (),
        _: &Cut<'_>,
        onto: Onto<Filled<T>>,
        items: impl Iterator<Item = T>,
    ) -> Filled<T> {
        let mut filled = match onto {
            Onto::Start(start) => self.filled_from(start),
            Onto::Earlier(filled) => filled,
        };
        // The closure owns the pointer and the count, so that both stay in registers even if `fold`
        // is not inlined. The count is copied out only if a panic would need it.
        let (first, owned) = (filled.buffer.0.wrapping_add(filled.start), &mut filled.len);
        Written(filled.len) = items.fold(Written(*owned), move |Written(len), item| {
            // SAFETY: by the contract of `room`, `start + len` is the item's index, which is within
            // the buffer and no other item's.
            unsafe { first.add(len).write(item) };
            if needs_drop::<T>() {
                *owned = len + 1;
            }
            Written(len + 1)
        });
        filled
    }

    fn combine(&self, left: Filled<T>, right: Filled<T>) -> Filled<T> {
        left.join(right)
    }

    #[inline]
    fn room(&self) -> Option<usize> {
        Some(self.room)
    }
}
