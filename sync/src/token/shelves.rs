//! A row of tokens with a value each, which grows by one whenever all are held.
//!
//! So nobody waits for a holder, and there are never more shelves than there were holders at once.

use std::sync::{OnceLock, PoisonError};

use crossbeam_utils::CachePadded;

use super::claims::{Claim, Word, search};
use crate::shim::atomic::AtomicUsize;
use crate::shim::atomic::Ordering::{Acquire, Release};
use crate::shim::{Mutex, UnsafeCell, const_unless_loom};

/// Rack `r` has `2^r` shelves, which never move.
const RACKS: usize = 32;

type Rack<T> = Box<[CachePadded<Shelf<T>>]>;

pub(super) struct Shelf<T> {
    token: Word,
    /// Only the token's holder may touch this.
    pub(super) value: UnsafeCell<Option<T>>,
}

pub(super) struct Shelves<T> {
    racks: [OnceLock<Rack<T>>; RACKS],
    /// The shelves in use. It is written under `growing`.
    len: AtomicUsize,
    growing: Mutex<()>,
}

impl<T> Shelves<T> {
    const_unless_loom! {
        pub(super) fn new() -> Self {
            let racks = [const { OnceLock::new() }; RACKS];
            Self { racks, len: AtomicUsize::new(0), growing: Mutex::new(()) }
        }
    }

    /// Takes the token of each shelf that is free when the iterator comes to it.
    pub(super) fn claim_each(&self) -> impl Iterator<Item = (Claim<'_>, &Shelf<T>)> {
        let shelves = (0..self.len()).map(|index| self.shelf(index));
        shelves.filter_map(|shelf| Some((Claim::try_take(&shelf.token)?, shelf)))
    }

    /// Takes the token of a shelf.
    #[inline]
    pub(super) fn claim(&self) -> (Claim<'_>, &Shelf<T>) {
        let word_at = |index| &self.shelf(index).token;
        let taken =
            Claim::at_home_or(self.len(), word_at, |start| Some(self.search_or_grow(start)));
        let (claim, index) = taken.expect("the row grows until there is a token");
        (claim, self.shelf(index))
    }

    #[cold]
    fn search_or_grow(&self, start: usize) -> usize {
        loop {
            let len = self.len();
            let free = search(start, len, &|index| &self.shelf(index).token);
            if let Some(index) = free.or_else(|| self.grow_from(len)) {
                return index;
            }
        }
    }

    /// Adds a shelf and takes its token, unless another thread has added one since there were
    /// `len`.
    fn grow_from(&self, len: usize) -> Option<usize> {
        let _growing = self.growing.lock().unwrap_or_else(PoisonError::into_inner);
        if self.len() != len {
            return None;
        }
        let (rack, place) = locate(len);
        let empty = |_| Shelf { token: Word::default(), value: UnsafeCell::new(None) }.into();
        let rack = self.racks[rack].get_or_init(|| (0..1_usize << rack).map(empty).collect());
        rack[place].token.take().expect("nobody else knows of this shelf");
        // Release: pairs with the Acquire in `len`, for the rack and the claim.
        self.len.store(len + 1, Release);
        Some(len)
    }

    #[inline]
    fn len(&self) -> usize {
        // Acquire: pairs with the Release in `grow_from`.
        self.len.load(Acquire)
    }

    #[inline]
    fn shelf(&self, index: usize) -> &Shelf<T> {
        let (rack, place) = locate(index);
        &self.racks[rack].get().expect("a shelf in use has a rack")[place]
    }

    /// What is on each shelf.
    pub(super) fn values(&mut self) -> impl Iterator<Item = &mut Option<T>> {
        self.racks.iter_mut().map_while(OnceLock::get_mut).flatten().map(|at| at.value.get_mut())
    }
}

#[inline]
fn locate(index: usize) -> (usize, usize) {
    let rack = (index + 1).ilog2();
    (rack as usize, index + 1 - (1 << rack))
}
