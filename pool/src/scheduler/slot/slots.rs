//! A pool's slots, and the bitmap of the roots from which a search reads their nests.
//!
//! Invariant: **a root whose nest has open work or tasks is *listed* in the bitmap.** Only a slot's
//! owner changes its bit. It sets the bit before it publishes anything, so the publisher's fence
//! covers it, and all accesses are `Relaxed`.
//!
//! A worker clears its bit when it goes to sleep. A caller leaves its own set, which spares its
//! next call two writes to a word that all searchers read. A worker that goes to sleep owns such
//! slots briefly, and clears their bits.

use std::iter;
use std::sync::OnceLock;

use crossbeam_utils::CachePadded;

use super::nest::Nested;
use super::thread_slot::Slot;
use crate::scheduler::base::table::Table;
use crate::shim::atomic::AtomicUsize;
use crate::shim::atomic::Ordering::Relaxed;
use crate::shim::thread_cells;

const BITS: usize = usize::BITS as usize;

thread_cells! {
    /// The numbers of the slots that this thread last owned inside another and as its root. They
    /// are likely free and in its cache.
    static LAST_NESTED: usize = 0;
    static LAST_ROOT: usize = 0;
}

pub(crate) struct Slots {
    /// A slot is large, so each is made when it is first wanted, and not with its whole bucket.
    slots: Table<OnceLock<Box<Slot>>>,
    /// It is above the number of every slot that was ever owned.
    len: AtomicUsize,
    first_word: CachePadded<AtomicUsize>,
    further_words: Table<AtomicUsize>,
    /// Where the last search for a free slot ended. The slots before it are likely to be workers'.
    last_found: CachePadded<AtomicUsize>,
}

impl Slots {
    pub(crate) fn new() -> Self {
        Self {
            slots: Table::new(),
            len: AtomicUsize::new(0),
            first_word: CachePadded::default(),
            further_words: Table::new(),
            last_found: CachePadded::default(),
        }
    }

    /// Makes this thread the owner of a free slot of `pool`. Tasks may be left in one that
    /// `is_root`.
    #[inline]
    pub(crate) fn own(&self, pool: *const (), is_root: bool) -> &Slot {
        let last = if is_root { LAST_ROOT.get() } else { LAST_NESTED.get() };
        let last_slot = if last < self.len.load(Relaxed) { self.get(last) } else { None };
        match last_slot {
            Some(slot) if slot.try_own_as(is_root) => slot,
            _ => self.own_another(pool, is_root),
        }
    }

    #[cold]
    fn own_another(&self, pool: *const (), is_root: bool) -> &Slot {
        let start = self.last_found.load(Relaxed);
        let len = self.len.load(Relaxed);
        let slot = |number: usize| {
            let cell = self.slots.get_or_make(number, OnceLock::new);
            &**cell.get_or_init(|| Box::new(Slot::new(pool, number)))
        };
        // Only a root can use a slot that has tasks left, so a root tries those first. There must
        // not come to be more of them with each call.
        let have_tasks = is_root.then(|| self.roots().filter(|slot| !slot.tasks.is_empty()));
        let others = (start..len).chain(0..start.min(len)).chain(len..).map(slot);
        let mut candidates = have_tasks.into_iter().flatten().chain(others);
        let slot =
            candidates.find(|slot| slot.try_own_as(is_root)).expect("the numbers do not end");
        if slot.number >= len {
            // The margin saves a deep recursion from reading all slots for each new one.
            self.len.fetch_max(slot.number * 9 / 8 + 1, Relaxed);
        }
        self.last_found.store(slot.number, Relaxed);
        if is_root {
            LAST_ROOT.set(slot.number)
        } else {
            LAST_NESTED.set(slot.number)
        }
        slot
    }

    /// # Safety
    ///
    /// This thread must own `slot`.
    #[inline]
    pub(crate) unsafe fn list(&self, slot: &Slot) {
        // SAFETY: passed on to the caller.
        let is_listed = &unsafe { slot.private() }.is_listed;
        if !is_listed.get() {
            is_listed.set(true);
            self.flip(slot);
        }
    }

    /// Clears the bit of the worker's `own` slot, and of those that have no owner, unless tasks are
    /// left in them.
    ///
    /// # Safety
    ///
    /// This thread must own `own`, which must have no open work.
    pub(crate) unsafe fn unlist_idle(&self, own: &Slot) {
        // SAFETY: passed on to the caller.
        unsafe { self.unlist(own) };
        for slot in self.roots().filter(|slot| slot.try_own()) {
            // SAFETY: this thread has just become its owner.
            unsafe {
                self.unlist(slot);
                slot.disown();
            }
        }
    }

    /// # Safety
    ///
    /// This thread must own `slot`, which must have no open work and no inner slot.
    #[inline]
    pub(crate) unsafe fn unlist(&self, slot: &Slot) {
        // SAFETY: passed on to the caller.
        if slot.tasks.is_empty() && unsafe { slot.private() }.is_listed.replace(false) {
            self.flip(slot);
        }
    }

    #[cold]
    fn flip(&self, slot: &Slot) {
        let word = match (slot.number / BITS).checked_sub(1) {
            None => &*self.first_word,
            Some(further) => self.further_words.get_or_make(further, AtomicUsize::default),
        };
        word.fetch_xor(1 << (slot.number % BITS), Relaxed);
    }

    fn word(&self, index: usize) -> usize {
        let word = match index.checked_sub(1) {
            None => Some(&*self.first_word),
            Some(further) => self.further_words.get(further),
        };
        word.map_or(0, |word| word.load(Relaxed))
    }

    #[inline]
    pub(crate) fn get(&self, number: usize) -> Option<&Slot> {
        Some(self.slots.get(number)?.get()?)
    }

    /// The slots that a search reads.
    pub(crate) fn listed(&self) -> impl Iterator<Item = &Slot> {
        self.roots().flat_map(Slot::and_inner)
    }

    pub(crate) fn roots(&self) -> impl Iterator<Item = &Slot> {
        self.roots_from(0)
    }

    /// The listed roots, beginning at the number `start` and wrapping round.
    pub(crate) fn roots_from(&self, start: usize) -> impl Iterator<Item = &Slot> {
        let words = self.len.load(Relaxed).div_ceil(BITS);
        let (mut index, later) =
            if start / BITS < words { (start / BITS, !0 << (start % BITS)) } else { (0, !0) };
        let first = self.word(index);
        let mut bits = first & later;
        let mut words_left = words;
        iter::from_fn(move || {
            while bits == 0 {
                words_left = words_left.checked_sub(1)?;
                index = if index + 1 == words { 0 } else { index + 1 };
                bits = if words_left == 0 { first & !later } else { self.word(index) };
            }
            let number = index * BITS + bits.trailing_zeros() as usize;
            bits &= bits - 1;
            Some(number)
        })
        .filter_map(|number| self.get(number))
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_search_reads_each_listed_slot_once_and_no_other() {
        let slots = Slots::new();
        let owned = Vec::from_iter((0..200).map(|_| slots.own(std::ptr::null(), true)));
        let numbers = |start| Vec::from_iter(slots.roots_from(start).map(|slot| slot.number));
        for number in [3, 63, 64, 70, 199] {
            // SAFETY: this thread owns them all, and they have no work.
            unsafe { slots.list(owned[number]) };
        }
        assert_eq!(numbers(0), [3, 63, 64, 70, 199]);
        assert_eq!(numbers(65), [70, 199, 3, 63, 64]);
        assert_eq!(numbers(1000), numbers(0));
        // SAFETY: as above.
        unsafe {
            owned[63].disown();
            owned[199].disown();
            slots.unlist_idle(owned[3]);
        }
        assert_eq!(numbers(0), [64, 70]);
    }
}
