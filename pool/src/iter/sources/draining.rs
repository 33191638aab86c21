//! Moving the elements of a vector or an array out, in any order and from many threads.

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::needs_drop;
use std::ops::Range;
use std::panic::resume_unwind;
use std::ptr::{self, NonNull};
use std::thread;

use crate::iter::plumbing::crossing;
use crate::iter::protocol::{Items, Merging, Own, Runs, Source};
use crate::loops::{self, Chunks, Options};
use crate::scheduler::{FirstPanic, catch};

/// Memory that holds elements, and does not drop them.
///
/// # Safety
///
/// `first` must allow reading and writing them all, for as long as `self` is borrowed.
pub(super) unsafe trait Storage<T> {
    fn first(&self) -> *mut T;
}

/// Elements that are being moved out. It notes which ranges were taken, and drops the rest itself,
/// whether a panic or a shorter `zip` left them.
pub(super) struct Draining<T: Send, S: Storage<T>> {
    storage: S,
    len: usize,
    /// Stays empty if `T` needs no drop.
    taken: Runs<()>,
    owns: PhantomData<T>,
}

impl<T: Send, S: Storage<T>> Draining<T, S> {
    /// # Safety
    ///
    /// `storage` must hold `len` elements that nothing else owns.
    #[inline]
    pub(super) unsafe fn new(storage: S, len: usize) -> Self {
        Self { storage, len, taken: Runs::new(len, Merging::ANY), owns: PhantomData }
    }
}

// SAFETY: sharing this lets a thread get `T`s that no other has, which is sending them.
unsafe impl<T: Send, S: Storage<T>> Sync for Draining<T, S> {}

// SAFETY: `Moved` yields each element of the range once.
unsafe impl<T: Send, S: Storage<T>> Source for Draining<T, S> {
    type Item = T;
    type Local = Taken;
    type Origin = Own;

    fn len(&self) -> usize {
        self.len
    }

    #[inline]
    unsafe fn items(&self, local: &Taken, range: Range<usize>) -> impl Items<Item = T> {
        if needs_drop::<T>() && !range.is_empty() {
            // SAFETY: the caller drops `local` before it moves or drops the source.
            unsafe { local.note(&self.taken, range.clone()) };
        }
        Moved { first: self.storage.first(), left: range }
    }
}

impl<T: Send, S: Storage<T>> Drop for Draining<T, S> {
    fn drop(&mut self) {
        if !needs_drop::<T>() {
            return;
        }
        let (first, mut kept) = (self.storage.first(), 0);
        for gap in self.taken.gaps() {
            // SAFETY: both ranges lie in the storage, and nothing live is at `kept` any more.
            unsafe { ptr::copy(first.add(gap.start), first.add(kept), gap.len()) };
            kept += gap.len();
        }
        if kept == 0 {
            return;
        }
        // SAFETY: the first `kept` elements are now exactly those that nobody took.
        unsafe { drop_all(Left(first), kept) };
    }
}

/// The first of the elements that nobody took.
struct Left<T>(*mut T);

// SAFETY: threads use it only to drop disjoint elements, which is as if those were sent there.
unsafe impl<T: Send> Sync for Left<T> {}

/// Drops `len` elements, in parallel as rayon does after an early exit. Like the drop of a slice,
/// it goes on if an element's panics.
///
/// # Safety
///
/// The caller must own them, and not use them again.
#[cold]
#[inline(never)]
unsafe fn drop_all<T: Send>(left: Left<T>, len: usize) {
    // SAFETY: passed on to the caller. Either this runs, once, or the loop does.
    let drop_here = || unsafe { ptr::slice_from_raw_parts_mut(left.0, len).drop_in_place() };
    if len == 1 || thread::panicking() {
        return drop_here();
    }
    let (left, mut panic) = (&left, FirstPanic::default());
    let drop_chunks = |chunks: &mut Chunks<'_>| {
        while let Some(chunk) = chunks.next_of_any_run() {
            let part = ptr::slice_from_raw_parts_mut(left.0.wrapping_add(chunk.start), chunk.len());
            // SAFETY: the loop hands out each of the caller's elements once.
            _ = catch(|| unsafe { part.drop_in_place() }).map_err(|payload| panic.record(payload));
        }
    };
    // A subscriber could panic between two chunks.
    let share = |chain: Options| loops::run_untraced(len, &chain.for_follow_up(), &drop_chunks);
    loops::follow_up(|may_loop| if may_loop { crossing::borrow(share) } else { drop_here() });
    if let Some(payload) = panic.take() {
        resume_unwind(payload);
    }
}

/// The run that one thread is taking, which it reports when the run ends.
#[derive(Default)]
pub(super) struct Taken(Cell<Option<TakenRun>>);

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
            // After `rev`, the ranges descend.
            Some(taken) if taken.run.end == range.start || range.end == taken.run.start => taken,
            _ended => TakenRun { all: all.into(), run: range.clone() },
        };
        taken.run = taken.run.start.min(range.start)..taken.run.end.max(range.end);
        self.0.set(Some(taken));
    }
}

impl Drop for TakenRun {
    fn drop(&mut self) {
        // SAFETY: by the contract of `Taken::note`. The runs are disjoint, and none is empty.
        unsafe { self.all.as_ref().add_or_hold(&mut None, self.run.clone(), (), &|(), ()| ()) };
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
