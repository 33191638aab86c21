//! Gathering items whose number is not known: in pieces first, which threads then copy into place.

use std::collections::LinkedList;
use std::mem::{self, MaybeUninit};
use std::panic::Location;

use crate::iter::protocol::{self, Cut, Nature, Onto, Sink};
use crate::iter::{IntoParallelIterator, ParallelIterator, Tuned};
use crate::loops::Options;
use crate::tuning::PIECE_BYTES;

/// A list that grows without moving its items more than a few times.
pub(crate) struct Pieces<T> {
    /// Neither the list nor any of these is empty. Most have none, and the box keeps them small.
    #[expect(clippy::box_collection)]
    full: Option<Box<LinkedList<Vec<T>>>>,
    last: Vec<T>,
}

impl<T> Default for Pieces<T> {
    fn default() -> Self {
        Self { full: None, last: Vec::new() }
    }
}

impl<T> Pieces<T> {
    /// No call gets the list's address, so a loop can keep its length in a register.
    #[inline]
    pub(crate) fn push(&mut self, item: T) {
        if self.last.len() == self.last.capacity() {
            let roomy = mem::take(self).with_room();
            mem::forget(mem::replace(self, roomy));
        }
        let len = self.last.len();
        // SAFETY: there is room for one more, which is written before it is counted.
        unsafe {
            self.last.as_mut_ptr().add(len).write(item);
            self.last.set_len(len + 1);
        }
    }

    #[cold]
    #[inline(never)]
    fn with_room(mut self) -> Self {
        if size_of_val(self.last.as_slice()) > PIECE_BYTES / 2 {
            let next = Vec::with_capacity(self.last.len());
            self.full.get_or_insert_default().push_back(mem::replace(&mut self.last, next));
        }
        self.last.reserve(1);
        self
    }

    pub(crate) fn first_mut(&mut self) -> Option<&mut T> {
        self.full.as_mut().and_then(|full| full.front_mut()).unwrap_or(&mut self.last).first_mut()
    }

    /// These items, and then those of `later`.
    #[inline(never)]
    pub(crate) fn then(mut self, later: Self) -> Self {
        if later.full.is_none() && size_of_val(later.last.as_slice()) < PIECE_BYTES / 32 {
            // A piece of their own would cost more than moving so few.
            later.last.into_iter().for_each(|item| self.push(item));
            return self;
        }
        let mut full = self.full.unwrap_or_default();
        full.extend(Some(self.last).filter(|last| !last.is_empty()));
        later.full.into_iter().for_each(|mut later| full.append(&mut later));
        Self { full: Some(full).filter(|full| !full.is_empty()), last: later.last }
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
        mut self,
        vec: &mut Vec<T>,
        max_threads: usize,
        location: Option<&'static Location<'static>>,
    ) {
        let Some(mut full) = self.full else {
            return if vec.capacity() == 0 { *vec = self.last } else { vec.append(&mut self.last) };
        };
        full.push_back(self.last);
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
    let Options { max_threads, location, .. } = iter.loop_options().and(Options::at_caller());
    if let Some(pieces) = protocol::run(iter, Gather { push: Pieces::push, join: Pieces::then }) {
        pieces.move_on_threads(vec, max_threads, location);
    }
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
    let (left, right) = protocol::run(iter, Gather { push: place, join })
        .map_or_else(Default::default, |both| *both);
    left.move_into(both.0, &options);
    right.move_into(both.1, &options);
}

/// The items of `iter`, in order, in vectors that are not empty.
#[track_caller]
pub(crate) fn vec_list<I: ParallelIterator>(iter: I) -> LinkedList<Vec<I::Item>> {
    let pieces = protocol::run(iter, Gather { push: Pieces::push, join: Pieces::then });
    let Pieces { full, last } = pieces.map_or_else(Pieces::default, |pieces| *pieces);
    let mut list = full.map_or_else(LinkedList::new, |full| *full);
    list.extend(Some(last).filter(|last| !last.is_empty()));
    list
}

/// Pushes each run's items onto a list, and joins the lists.
struct Gather<L, P> {
    push: P,
    join: fn(L, L) -> L,
}

impl<T, L: Default + Send, P: Fn(&mut L, T) + Sync> Sink<T> for Gather<L, P> {
    type Local = ();
    /// It is one word, since a recursion has several at each level. Without items it is `None`.
    type Output = Option<Box<L>>;
    const NATURE: Nature = Nature { appends: true, ..Nature::PLAIN };

    #[inline]
    fn consume(
        &self,
        (): &mut (),
        _: &Cut<'_>,
        onto: Onto<Self::Output>,
        items: impl Iterator<Item = T>,
    ) -> Self::Output {
        let mut earlier = onto.earlier().flatten();
        let (mut list, mut has_items) =
            (earlier.as_deref_mut().map_or_else(L::default, mem::take), false);
        items.for_each(|item| {
            has_items = true;
            (self.push)(&mut list, item);
        });
        match earlier {
            Some(mut boxed) => Some((*boxed = list, boxed).1),
            None => has_items.then(|| Box::new(list)),
        }
    }

    fn combine(&self, left: Self::Output, right: Self::Output) -> Self::Output {
        match (left, right) {
            (Some(mut left), Some(right)) => Some((*left = (self.join)(*left, *right), left).1),
            (left, right) => left.or(right),
        }
    }
}
