//! The parallel iterator that moves a vector's elements out.

use std::cell::Cell;
use std::mem::needs_drop;
use std::ops::Range;
use std::ptr::{self, NonNull};

use crate::iter::plumbing::{Items, Runs, Source, fed_by_source};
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
        Draining { first: vec.as_mut_ptr(), vec, len, taken: Runs::new(len, false) }
    }
}

/// A vector whose elements are being moved out in any order. It notes which ranges were taken, and
/// drops the rest itself, whether a panic or a shorter `zip` left them.
struct Draining<T> {
    /// Holds the allocation. Its length is zero.
    vec: Vec<T>,
    first: *mut T,
    len: usize,
    /// Stays empty if `T` needs no drop.
    taken: Runs<()>,
}

// SAFETY: sharing this lets a thread get `T`s that no other has, which is sending them.
unsafe impl<T: Send> Sync for Draining<T> {}

// SAFETY: `Moved` yields each element of the range once.
unsafe impl<T: Send> Source for Draining<T> {
    type Item = T;
    type Local = Taken;

    fn len(&self) -> usize {
        self.len
    }

    #[inline]
    unsafe fn items(&self, local: &Taken, range: Range<usize>) -> impl Items<Item = T> {
        if needs_drop::<T>() && !range.is_empty() {
            // SAFETY: the caller drops `local` before it moves or drops the source.
            unsafe { local.note(&self.taken, range.clone()) };
        }
        Moved { first: self.first, left: range }
    }
}

impl<T> Drop for Draining<T> {
    fn drop(&mut self) {
        if !needs_drop::<T>() {
            return;
        }
        // Gather what is left at the front for the vector to drop, which goes on if a drop panics.
        let mut kept = 0;
        for gap in self.taken.gaps() {
            // SAFETY: both ranges lie in the allocation, and nothing live is at `kept` any more.
            unsafe { ptr::copy(self.first.add(gap.start), self.first.add(kept), gap.len()) };
            kept += gap.len();
        }
        // SAFETY: the first `kept` elements are now exactly those that nobody took.
        unsafe { self.vec.set_len(kept) };
    }
}

/// The run that one thread is taking, which it reports when the run ends.
#[derive(Default)]
struct Taken(Cell<Option<TakenRun>>);

struct TakenRun {
    all: NonNull<Runs<()>>,
    run: Range<usize>,
}

impl Taken {
    /// # Safety
    ///
    /// `all` must stay where it is until `self` is dropped.
    unsafe fn note(&self, all: &Runs<()>, range: Range<usize>) {
        let mut taken = match self.0.take() {
            Some(taken) if taken.run.end == range.start => taken,
            _ended => TakenRun { all: all.into(), run: range.clone() },
        };
        taken.run.end = range.end;
        self.0.set(Some(taken));
    }
}

impl Drop for TakenRun {
    fn drop(&mut self) {
        // SAFETY: by the contract of `Taken::note`.
        unsafe { self.all.as_ref() }.add(self.run.clone(), (), &|(), ()| ());
    }
}

/// Owns the elements at `left`, and moves them out.
struct Moved<T> {
    first: *mut T,
    left: Range<usize>,
}

impl<T> Iterator for Moved<T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        // SAFETY: the element is this iterator's, and its index has just left `left`.
        self.left.next().map(|index| unsafe { self.first.add(index).read() })
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.left.size_hint()
    }
}

impl<T> DoubleEndedIterator for Moved<T> {
    #[inline]
    fn next_back(&mut self) -> Option<T> {
        // SAFETY: as in `next`.
        self.left.next_back().map(|index| unsafe { self.first.add(index).read() })
    }
}

impl<T> ExactSizeIterator for Moved<T> {}

impl<T> Drop for Moved<T> {
    fn drop(&mut self) {
        let first = self.first.wrapping_add(self.left.start);
        // SAFETY: these elements are still this iterator's, and it borrows their source.
        unsafe { ptr::slice_from_raw_parts_mut(first, self.left.len()).drop_in_place() };
    }
}
