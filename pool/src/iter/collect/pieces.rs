//! Gathering items whose number is not known: in pieces first, which threads then copy into place.

use std::collections::LinkedList;
use std::mem::{self, MaybeUninit};
use std::panic::Location;
use std::slice;

use crate::iter::protocol::{self, Cut, Nature, Onto, Sink, stays_outside};
use crate::iter::{IntoParallelIterator, ParallelIterator, Tuned};
use crate::loops::{self, Options};
use crate::tuning::PIECE_BYTES;

/// A list that grows without moving its items more than a few times. It is one word, since a
/// recursion has several at each level.
pub(crate) struct Pieces<T>(Option<Box<List<T>>>);

/// No piece is empty once an item has been pushed.
struct List<T> {
    full: LinkedList<Vec<T>>,
    last: Vec<T>,
}

/// Whether a piece of their own would cost more than moving `items` does.
pub(super) fn is_cheap_to_move<T>(items: &[T]) -> bool {
    size_of_val(items) < PIECE_BYTES / 32
}

impl<T> Default for Pieces<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> List<T> {
    /// Makes room for at least one more item in the last piece, which is full.
    fn make_room(&mut self) {
        if size_of_val(self.last.as_slice()) > PIECE_BYTES / 2 {
            let next = Vec::with_capacity(self.last.len());
            self.full.push_back(mem::replace(&mut self.last, next));
        }
        self.last.reserve(1);
    }

    fn into_pieces(mut self) -> LinkedList<Vec<T>> {
        self.full.push_back(self.last);
        self.full
    }
}

impl<T> Pieces<T> {
    #[inline]
    pub(crate) fn end(&mut self) -> End<'_, T> {
        let (next, room) = self.spare();
        End { pieces: self, next, room }
    }

    /// The first free place in the last piece, and how many there are.
    #[inline]
    fn spare(&mut self) -> (*mut T, usize) {
        let spare = self.0.as_mut().map_or(&mut [][..], |list| list.last.spare_capacity_mut());
        (spare.as_mut_ptr().cast(), spare.len())
    }

    /// Counts all places of the last piece as items, but for `room`.
    ///
    /// # Safety
    ///
    /// Those must have been written.
    #[inline]
    unsafe fn fill_up_to(&mut self, room: usize) {
        if let Some(list) = &mut self.0 {
            // SAFETY: passed on to the caller.
            unsafe { list.last.set_len(list.last.capacity() - room) };
        }
    }

    /// Returns the new `spare`, which is not empty.
    ///
    /// # Safety
    ///
    /// All places of the last piece must have been written.
    #[cold]
    #[inline(never)]
    unsafe fn make_room(&mut self) -> (*mut T, usize) {
        // SAFETY: passed on to the caller.
        unsafe { self.fill_up_to(0) };
        let empty = || Box::new(List { full: LinkedList::new(), last: Vec::new() });
        self.0.get_or_insert_with(empty).make_room();
        self.spare()
    }

    pub(crate) fn first_mut(&mut self) -> Option<&mut T> {
        let List { full, last } = self.0.as_deref_mut()?;
        full.front_mut().unwrap_or(last).first_mut()
    }

    /// These items, and then those of `later`.
    #[inline(never)]
    pub(crate) fn then(mut self, later: Self) -> Self {
        let Some(mut later) = later.0 else { return self };
        let Some(list) = &mut self.0 else { return Self(Some(later)) };
        if later.full.is_empty() && is_cheap_to_move(&later.last) {
            let mut end = self.end();
            for item in later.last {
                end.push(item);
            }
        } else {
            list.full.push_back(mem::replace(&mut list.last, later.last));
            list.full.append(&mut later.full);
        }
        self
    }
}

/// Where a list's next item goes, which a loop can keep in registers. The last piece has been
/// written up to `next`, and is told of its length when this is dropped.
pub(crate) struct End<'a, T> {
    pieces: &'a mut Pieces<T>,
    next: *mut T,
    /// The free places from `next` on.
    room: usize,
}

impl<T> End<'_, T> {
    #[inline]
    pub(crate) fn push(&mut self, item: T) {
        if self.room == 0 {
            // SAFETY: no place is free.
            (self.next, self.room) = unsafe { self.pieces.make_room() };
        }
        // SAFETY: it is a free place in the last piece, which only this can reach.
        unsafe { self.next.write(item) };
        (self.next, self.room) = (self.next.wrapping_add(1), self.room - 1);
    }

    /// Pushes `items`, in a loop for each piece.
    #[inline]
    fn extend(&mut self, mut items: impl Iterator<Item = T>) {
        while let Some(first) = items.next() {
            self.push(first);
            // SAFETY: these are the free places in the last piece, which only this can reach.
            let free =
                unsafe { slice::from_raw_parts_mut(self.next.cast::<MaybeUninit<T>>(), self.room) };
            let count =
                free.iter_mut().zip(&mut items).map(|(place, item)| _ = place.write(item)).count();
            (self.next, self.room) = (self.next.wrapping_add(count), self.room - count);
            if self.room > 0 {
                break;
            }
        }
    }
}

impl<T> Drop for End<'_, T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: see the type.
        unsafe { self.pieces.fill_up_to(self.room) };
    }
}

impl<T: Send> Pieces<T> {
    /// Appends the items to `vec`, for a loop that had `options`.
    #[inline(always)]
    pub(crate) fn move_into(self, vec: &mut Vec<T>, options: &Options) {
        self.move_on_threads(vec, options.max_threads, options.location);
    }

    /// It takes only what it needs of the options, which a recursion would keep at each level.
    #[inline(never)]
    fn move_on_threads(
        self,
        vec: &mut Vec<T>,
        max_threads: usize,
        location: Option<&'static Location<'static>>,
    ) {
        let Some(mut list) = self.0 else { return };
        if list.full.is_empty() {
            if vec.capacity() != 0 {
                return vec.append(&mut list.last);
            }
            // A program may keep many results, and rayon's have no room to spare.
            if list.last.capacity() > 4 + list.last.len() * 3 / 2 {
                list.last.shrink_to_fit();
            }
            *vec = list.last;
            return;
        }
        let full = list.into_pieces();
        let len = full.iter().map(Vec::len).sum();
        vec.reserve(len);
        let mut room = vec.spare_capacity_mut();
        let place = |piece: Vec<T>| {
            let places;
            (places, room) = mem::take(&mut room).split_at_mut(piece.len());
            (piece, places)
        };
        let moves: Vec<_> = full.into_iter().map(place).collect();
        let options = Options { max_threads, location, ..Options::DEFAULT };
        let fill = |(piece, places): (Vec<T>, &mut [MaybeUninit<T>])| {
            places.iter_mut().zip(piece).for_each(|(place, item)| *place = MaybeUninit::new(item));
        };
        loops::follow_up(|may_loop| {
            if may_loop {
                Tuned::new(moves.into_par_iter(), options).for_each(fill)
            } else {
                moves.into_iter().for_each(fill)
            }
        });
        // SAFETY: the pieces have filled the first `len` spare elements.
        unsafe { vec.set_len(vec.len() + len) };
    }
}

#[inline]
#[track_caller]
pub(super) fn append<I: ParallelIterator>(vec: &mut Vec<I::Item>, iter: I) {
    let location = Some(Location::caller());
    loops::in_one_call(stays_outside(&iter), move |has_entered| {
        let mut options =
            iter.loop_options().and(Options { location, has_entered, ..Options::DEFAULT });
        iter.drive_into(&mut options, &Gather).move_into(vec, &options);
    });
}

/// The items of `iter`, in order, in vectors that are not empty.
#[track_caller]
pub(super) fn list<I: ParallelIterator>(iter: I) -> LinkedList<Vec<I::Item>> {
    let Pieces(list) = protocol::run(iter, Gather);
    list.map_or_else(LinkedList::new, |list| list.into_pieces())
}

/// Pushes each run's items onto a list, and joins the lists.
struct Gather;

impl<T: Send> Sink<T> for Gather {
    type Local = ();
    type Output = Pieces<T>;
    const NATURE: Nature = {
        // A check at each item keeps its loop from vectorising, which small items need.
        let wants_len = size_of::<T>() <= size_of::<u64>() && !mem::needs_drop::<T>();
        Nature { appends: true, wants_len, ..Nature::PLAIN }
    };

    #[inline]
    fn consume(
        &self,
        (): &mut (),
        _: &Cut<'_>,
        onto: Onto<Pieces<T>>,
        items: impl Iterator<Item = T>,
    ) -> Pieces<T> {
        let mut list = onto.earlier().unwrap_or_default();
        if const { <Self as Sink<T>>::NATURE.wants_len } && items.size_hint().0 > 0 {
            list.end().extend(items);
            return list;
        }
        // As the accumulator, the end stays in registers even if that `fold` is not inlined.
        drop(items.fold(list.end(), |mut end, item| {
            end.push(item);
            end
        }));
        list
    }

    fn combine(&self, left: Pieces<T>, right: Pieces<T>) -> Pieces<T> {
        left.then(right)
    }
}
