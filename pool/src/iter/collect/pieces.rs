//! Gathering items whose number is not known: in pieces first, which threads then copy into place.

use std::collections::LinkedList;
use std::mem::{self, MaybeUninit};
use std::panic::Location;

use crate::iter::protocol::{self, Cut, Nature, Onto, Sink};
use crate::iter::{IntoParallelIterator, ParallelIterator, Tuned};
use crate::loops::Options;
use crate::tuning::PIECE_BYTES;

/// A list that grows without moving its items more than a few times. It is one word, since a
/// recursion has several at each level.
pub(crate) struct Pieces<T>(Option<Box<List<T>>>);

/// No piece is empty once an item has been pushed.
struct List<T> {
    full: LinkedList<Vec<T>>,
    last: Vec<T>,
}

impl<T> Default for Pieces<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> List<T> {
    #[cold]
    #[inline(never)]
    fn new() -> Box<Self> {
        Box::new(Self { full: LinkedList::new(), last: Vec::new() })
    }

    #[inline]
    fn push(&mut self, item: T) {
        if self.last.len() == self.last.capacity() {
            self.make_room();
        }
        self.last.push(item);
    }

    #[cold]
    #[inline(never)]
    fn make_room(&mut self) {
        if size_of_val(self.last.as_slice()) > PIECE_BYTES / 2 {
            let next = Vec::with_capacity(self.last.len());
            self.full.push_back(mem::replace(&mut self.last, next));
        }
    }

    fn append(&mut self, mut later: Self) {
        if later.full.is_empty() && size_of_val(later.last.as_slice()) < PIECE_BYTES / 32 {
            // A piece of their own would cost more than moving so few.
            later.last.into_iter().for_each(|item| self.push(item));
        } else {
            self.full.push_back(mem::replace(&mut self.last, later.last));
            self.full.append(&mut later.full);
        }
    }

    fn into_pieces(mut self) -> LinkedList<Vec<T>> {
        self.full.push_back(self.last);
        self.full
    }
}

impl<T> Pieces<T> {
    #[inline]
    pub(crate) fn push(&mut self, item: T) {
        self.0.get_or_insert_with(List::new).push(item);
    }

    pub(crate) fn first_mut(&mut self) -> Option<&mut T> {
        let List { full, last } = self.0.as_deref_mut()?;
        full.front_mut().unwrap_or(last).first_mut()
    }

    /// These items, and then those of `later`.
    #[inline(never)]
    pub(crate) fn then(self, later: Self) -> Self {
        match (self.0, later.0) {
            (Some(mut list), Some(later)) => {
                list.append(*later);
                Self(Some(list))
            }
            (list, later) => Self(list.or(later)),
        }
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
            return if vec.capacity() == 0 { *vec = list.last } else { vec.append(&mut list.last) };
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
        Tuned::new(moves.into_par_iter(), options).for_each(|(piece, places)| {
            places.iter_mut().zip(piece).for_each(|(place, item)| *place = MaybeUninit::new(item));
        });
        // SAFETY: the pieces have filled the first `len` spare elements.
        unsafe { vec.set_len(vec.len() + len) };
    }
}

#[inline]
#[track_caller]
pub(super) fn append<I: ParallelIterator>(vec: &mut Vec<I::Item>, iter: I) {
    let options = iter.loop_options().and(Options::at_caller());
    protocol::run(iter, Gather { push: Pieces::push, join: Pieces::then }).move_into(vec, &options);
}

/// Has `place` put each item of `iter` in two lists, and appends those to `both`.
#[track_caller]
pub(super) fn sort_out<I: ParallelIterator, A: Send, B: Send>(
    iter: I,
    both: (&mut Vec<A>, &mut Vec<B>),
    place: impl Fn(&mut (Pieces<A>, Pieces<B>), I::Item) + Send + Sync,
) {
    let options = iter.loop_options().and(Options::at_caller());
    let join = |a: (Pieces<A>, Pieces<B>), b: (_, _)| (a.0.then(b.0), a.1.then(b.1));
    let (left, right) = protocol::run(iter, Gather { push: place, join });
    left.move_into(both.0, &options);
    right.move_into(both.1, &options);
}

/// The items of `iter`, in order, in vectors that are not empty.
#[track_caller]
pub(crate) fn vec_list<I: ParallelIterator>(iter: I) -> LinkedList<Vec<I::Item>> {
    let Pieces(list) = protocol::run(iter, Gather { push: Pieces::push, join: Pieces::then });
    list.map_or_else(LinkedList::new, |list| list.into_pieces())
}

/// Pushes each run's items onto a list, and joins the lists.
struct Gather<L, P> {
    push: P,
    join: fn(L, L) -> L,
}

impl<T, L: Default + Send, P: Fn(&mut L, T) + Sync> Sink<T> for Gather<L, P> {
    type Local = ();
    type Output = L;
    const NATURE: Nature = Nature { appends: true, ..Nature::PLAIN };

    #[inline]
    fn consume(
        &self,
        (): &mut (),
        _: &Cut<'_>,
        onto: Onto<L>,
        items: impl Iterator<Item = T>,
    ) -> L {
        let mut list = onto.earlier().unwrap_or_default();
        items.for_each(|item| (self.push)(&mut list, item));
        list
    }

    fn combine(&self, left: L, right: L) -> L {
        (self.join)(left, right)
    }
}
