//! A slot's regions, and those of them that a search must read.
//!
//! A recursion may keep thousands reserved, of which none invites. So a thread that reserves or
//! enters one above those raises a *floor*, below which searchers do not look, and whoever invites
//! there lowers it again. Each writes, fences and reads what the other writes, so one of them has
//! the floor low enough, and announces the work.

use std::ops::Range;
use std::sync::OnceLock;
use std::{array, iter, ptr};

use crossbeam_utils::CachePadded;

use super::region::Region;
use crate::scheduler::base::races::race_point;
use crate::scheduler::base::table::Table;
use crate::shim::atomic::Ordering::{Relaxed, SeqCst};
use crate::shim::atomic::{AtomicUsize, fence};
use crate::tuning::REGION_PAGE;

/// The regions are numbered by *level*, from the outermost.
pub(crate) struct Regions {
    first: CachePadded<Region>,
    /// From level 1 on. They are never freed, so they come in pages and not in whole buckets.
    deeper: Table<OnceLock<Box<[Region; REGION_PAGE]>>>,
    searched: CachePadded<Searched>,
    /// How many are reserved. Only the owner writes this.
    reserved: CachePadded<AtomicUsize>,
}

/// The range of indices in `deeper` that a search reads. All accesses are `Relaxed`.
#[derive(Default)]
struct Searched {
    floor: AtomicUsize,
    /// Only the owner writes it, before the invitation. So the fence that ends `RefCount::invite`
    /// covers both.
    end: AtomicUsize,
    /// The floor has been above no later region. One that invites below this fences even if the
    /// floor is low, since a searcher need not have seen that yet.
    highest_floor: AtomicUsize,
}

#[allow(clippy::modulo_one, reason = "checks have pages of one region")]
impl Regions {
    pub(crate) fn new() -> Self {
        Self {
            first: CachePadded::new(Region::new()),
            deeper: Table::new(),
            searched: CachePadded::default(),
            reserved: CachePadded::default(),
        }
    }

    /// Reserves the next region, and returns it with its level. Only the owner may call this.
    #[inline]
    pub(crate) fn reserve(&self) -> (&Region, usize) {
        let level = self.reserved.load(Relaxed);
        self.reserved.store(level + 1, Relaxed);
        let Some(deeper) = level.checked_sub(1) else { return (&self.first, 0) };
        self.searched.end.store(level, Relaxed);
        let page = self.deeper.get_or_make(deeper / REGION_PAGE, OnceLock::new);
        (&page.get_or_init(new_page)[deeper % REGION_PAGE], level)
    }

    fn get(&self, at: usize) -> Option<&Region> {
        Some(&self.deeper.get(at / REGION_PAGE)?.get()?[at % REGION_PAGE])
    }

    /// Gives up the innermost reserved region.
    #[inline]
    pub(crate) fn release(&self) {
        let level = self.reserved.load(Relaxed) - 1;
        self.reserved.store(level, Relaxed);
        if let Some(deeper) = level.checked_sub(1) {
            self.searched.end.store(deeper, Relaxed);
            if self.searched.highest_floor.load(Relaxed) > deeper {
                self.searched.highest_floor.fetch_min(deeper, Relaxed);
                self.searched.floor.fetch_min(deeper, Relaxed);
            }
        }
    }

    pub(crate) fn none_reserved(&self) -> bool {
        self.reserved.load(Relaxed) == 0
    }

    /// Makes sure that searchers look at the region of that `level`. Call it between an
    /// invitation's fence and its announcement.
    #[inline]
    pub(crate) fn show(&self, level: usize) {
        if level > 0 && self.searched.highest_floor.load(Relaxed) >= level {
            self.searched.floor.fetch_min(level - 1, Relaxed);
            // Pairs with the fences of threads that are going to sleep.
            fence(SeqCst);
        }
    }

    /// Raises the floor to a region that is `held` open by this thread, if none below invites.
    /// Returns whether the caller must announce the older regions, which a searcher may have missed
    /// meanwhile.
    #[inline]
    pub(crate) fn hide_below(&self, held: &Region) -> bool {
        let indices = self.searched.floor.load(Relaxed)..self.searched.end.load(Relaxed);
        indices.len() > REGION_PAGE && self.raise_floor(indices, held)
    }

    #[cold]
    fn raise_floor(&self, mut indices: Range<usize>, held: &Region) -> bool {
        let Searched { floor, highest_floor, .. } = &*self.searched;
        let old = indices.start;
        let invites = |&at: &usize| self.get(at).is_some_and(|it| it.count.is_inviting());
        let is_held = |&at: &usize| self.get(at).is_some_and(|it| ptr::eq(it, held));
        let first = indices.find(|at| is_held(at) || invites(at));
        race_point();
        // The owner cannot release that region or any below it, so `release` cannot undo this.
        let Some(new) = first.filter(|at| is_held(at) && *at >= old + REGION_PAGE) else {
            return false;
        };
        highest_floor.fetch_max(new, Relaxed);
        if floor.compare_exchange(old, new, Relaxed, Relaxed).is_err() {
            return false;
        }
        // Pairs with the fence in `RefCount::invite`.
        fence(SeqCst);
        race_point();
        let Some(at) = (old..new).find(invites) else { return false };
        self.show(at + 1);
        true
    }

    /// The regions from level 1 on that invite and are older than the one that is `held`.
    pub(crate) fn inviting_below(&self, held: &Region) -> impl Iterator<Item = &Region> {
        let older = (0..).map_while(|at| self.get(at)).take_while(move |&it| !ptr::eq(it, held));
        older.filter(|region| region.count.is_inviting())
    }

    /// The regions that invite and are not hidden, outermost first.
    pub(crate) fn inviting(&self) -> impl Iterator<Item = &Region> {
        let indices = self.searched.floor.load(Relaxed)..self.searched.end.load(Relaxed);
        let deeper = indices.filter_map(|at| self.get(at));
        iter::once(&*self.first).chain(deeper).filter(|region| region.count.is_inviting())
    }
}

#[cold]
#[inline(never)]
fn new_page() -> Box<[Region; REGION_PAGE]> {
    Box::new(array::from_fn(|_| Region::new()))
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_search_reads_few_of_a_deep_recursions_regions() {
        let regions = Regions::new();
        let searched = || regions.searched.floor.load(Relaxed)..regions.searched.end.load(Relaxed);
        for _ in 0..20_000 {
            assert!(!regions.hide_below(regions.reserve().0));
            assert!(searched().len() <= REGION_PAGE + 1, "{:?}", searched());
        }
        for _ in 0..20_000 {
            regions.release();
        }
        assert_eq!(searched(), 0..0);
    }
}
