//! A slot's regions, and those of them that a search must read.
//!
//! A recursion may keep thousands reserved, of which none invites. So an owner that helps with their
//! descendants raises a *floor*, below which searchers do not look, and whoever invites there lowers
//! it again. Each writes, fences and reads what the other writes, so one of them has the floor low
//! enough, and announces the work.

use std::iter;

use crossbeam_utils::CachePadded;

use super::region::Region;
use crate::scheduler::base::races::race_point;
use crate::scheduler::base::table::Table;
use crate::shim::atomic::Ordering::{Relaxed, SeqCst};
use crate::shim::atomic::{AtomicUsize, fence};

/// Reading fewer regions than this costs a searcher less than raising the floor would their owner.
const WORTH_SKIPPING: usize = if cfg!(any(loom, tussah_races)) { 1 } else { 16 };

/// They are numbered by *level*, from the outermost.
pub(crate) struct Regions {
    first: CachePadded<Region>,
    /// From level 1 on.
    deeper: Table<Region>,
    searched: CachePadded<Searched>,
    /// How many are reserved. Only the owner writes this.
    reserved: CachePadded<AtomicUsize>,
}

/// Places in `deeper`. All are `Relaxed`, and only the floor has other writers than the owner.
#[derive(Default)]
struct Searched {
    floor: AtomicUsize,
    /// It is raised before the invitation, so the fence that ends `RefCount::invite` covers both.
    end: AtomicUsize,
    /// The floor has been above no later region. One that invites below this fences even if the floor
    /// is low, since a searcher need not have seen that yet.
    highest_floor: AtomicUsize,
}

impl Regions {
    pub(crate) fn new() -> Self {
        let (searched, reserved) = Default::default();
        Self { first: CachePadded::new(Region::new()), deeper: Table::new(), searched, reserved }
    }

    /// Reserves the next region, and returns it with its level. Only the owner may call this.
    #[inline]
    pub(crate) fn reserve(&self) -> (&Region, usize) {
        let level = self.reserved.load(Relaxed);
        self.reserved.store(level + 1, Relaxed);
        let Some(deeper) = level.checked_sub(1) else { return (&self.first, 0) };
        self.searched.end.store(level, Relaxed);
        (self.deeper.get_or_make(deeper, Region::new), level)
    }

    /// Gives up the innermost reserved region.
    #[inline]
    pub(crate) fn release(&self) {
        let level = self.reserved.load(Relaxed) - 1;
        self.reserved.store(level, Relaxed);
        if let Some(deeper) = level.checked_sub(1) {
            self.searched.end.store(deeper, Relaxed);
            if self.searched.highest_floor.load(Relaxed) > deeper {
                self.searched.highest_floor.store(deeper, Relaxed);
                self.searched.floor.fetch_min(deeper, Relaxed);
            }
        }
    }

    pub(crate) fn none_reserved(&self) -> bool {
        self.reserved.load(Relaxed) == 0
    }

    /// Has searchers look at the region of that `level`. It comes between an invitation's fence and
    /// its announcement.
    #[inline]
    pub(crate) fn show(&self, level: usize) {
        if level > 0 && self.searched.highest_floor.load(Relaxed) >= level {
            self.searched.floor.fetch_min(level - 1, Relaxed);
            // Pairs with the fences of threads that are going to sleep.
            fence(SeqCst);
        }
    }

    /// Raises the floor to the first region that invites. Returns whether the caller must announce
    /// the slot's work, which a searcher may have missed meanwhile. Only the owner may call this.
    pub(crate) fn hide_idle(&self) -> bool {
        let Searched { floor, end, highest_floor } = &*self.searched;
        let (old, end) = (floor.load(Relaxed), end.load(Relaxed));
        let invites = |&at: &usize| self.deeper.get(at).is_some_and(|it| it.count.is_inviting());
        let new = (old..end).find(invites).unwrap_or(end);
        race_point();
        if new < old + WORTH_SKIPPING || floor.compare_exchange(old, new, Relaxed, Relaxed).is_err()
        {
            return false;
        }
        highest_floor.store(new.max(highest_floor.load(Relaxed)), Relaxed);
        // Pairs with the fence in `RefCount::invite`.
        fence(SeqCst);
        race_point();
        (old..new).find(invites).inspect(|at| self.show(at + 1)).is_some()
    }

    /// Those that invite and are not hidden, outermost first.
    pub(crate) fn inviting(&self) -> impl Iterator<Item = &Region> {
        let places = self.searched.floor.load(Relaxed)..self.searched.end.load(Relaxed);
        let deeper = places.filter_map(|at| self.deeper.get(at));
        iter::once(&*self.first).chain(deeper).filter(|region| region.count.is_inviting())
    }
}
