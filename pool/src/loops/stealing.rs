//! `Auto`'s sharing: a block for each thread, and stealing from what remains of the others'.
//! It follows the `static_steal` schedule of LLVM's OpenMP runtime.
//!
//! Each seat's word is a range of units. Its owner takes from the front, and a thief takes the back
//! half into its own seat, where it is open to others again.
//!
//! A thief first gives an owner that is nearly done the time to finish. Items that change threads
//! change caches, and change back in the next loop.
//!
//! From an owner that is held up by a heavy item, a thief takes the front half instead. Heavy items
//! tend to lie together, and a loop ends evenly only if they start early and cheap ones come last.
//!
//! ```text
//!  63            32 31             0
//! +----------------+----------------+
//! | end            | start          |
//! +----------------+----------------+
//! ```
//!
//! A compare-and-swap cannot be fooled by a value that comes back: the word is the whole truth of
//! what the seat holds. Units are only numbers, and carry no data.

use std::ops::Range;

use super::grid::Grid;
use super::pacer::{Pacer, items_in};
use super::plan::Plan;
use crate::os::clock;
use crate::scheduler::Seat;
use crate::shim::RwLock;
use crate::shim::atomic::AtomicBool;
use crate::shim::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::tuning::{HEAD_START_ITEMS, HEAD_START_NANOS, HEAVY_NANOS, STEAL_NANOS};

/// The most units that a word can tell apart, less one for a remainder.
pub(super) const MAX_UNITS: usize = u32::MAX as usize - 1;

/// Tells a loop that has no unclaimed units from one whose last ones are in mid-steal, in no seat.
/// A thread that mistook the one for the other would leave, and be missed for the rest of the loop.
#[derive(Default)]
pub(super) struct Steals {
    /// Whether any thread has set about a steal. A loop that needs none writes nothing here.
    /// `Relaxed`: the victim's word carries it.
    has_begun: AtomicBool,
    /// Thieves share it while they move units. With it held exclusively, every unit is in a seat.
    moving: RwLock<()>,
    /// Saves all but the first thread from taking that lock. `Relaxed`: it carries no data.
    all_claimed: AtomicBool,
}

pub(super) fn pack(units: Range<usize>) -> u64 {
    (units.end as u64) << 32 | units.start as u64
}

/// The units that `seat` has at first, out of `seats`. The caller's has `head_start` more.
#[inline]
pub(super) fn block(grid: &Grid, head_start: usize, seat: usize, seats: usize) -> Range<usize> {
    let Range { start, end } = Grid::block_of(grid.units() - head_start, seat, seats);
    (if seat == 0 { 0 } else { start + head_start })..end + head_start
}

/// The units by which the caller leads, if `seats` share a loop that takes `estimate` nanoseconds.
#[inline]
pub(super) fn head_start(grid: &Grid, seats: usize, estimate: Option<u64>) -> usize {
    let units = estimate.map_or(0, |nanos| items_in(HEAD_START_NANOS, grid.units(), nanos));
    let units = units.min(grid.units() / (2 * seats));
    if grid.items(0..units).len() <= HEAD_START_ITEMS { units } else { 0 }
}

fn unpack(word: u64) -> Range<usize> {
    word as u32 as usize..(word >> 32) as usize
}

/// Claims the next units for the thread in `seat`. `None` means that every unit has been claimed.
#[inline]
pub(super) fn claim(plan: &Plan<'_>, seat: usize, pacer: &mut Pacer) -> Option<Range<usize>> {
    let own = plan.seat(seat);
    loop {
        let mut taken = 0..0;
        let take_front = |word| {
            let left = unpack(word);
            taken = left.start..left.start + plan.units_to_claim(left.clone(), 1, pacer)?;
            Some(pack(taken.end..left.end))
        };
        // Acquire: as in `refill`, if it was a thief that emptied the seat.
        if own.word.fetch_update(Relaxed, Acquire, take_front).is_ok() {
            own.claimed_at.store(pacer.now(), Relaxed);
            return Some(taken);
        }
        pacer.end_chunk();
        if !refill(plan, seat, pacer) {
            return None;
        }
        pacer.start_again();
    }
}

/// Moves units from another seat into `seat`, which is empty. Returns `false` if there are none.
fn refill<'a>(plan: &'a Plan<'_>, seat: usize, pacer: &Pacer) -> bool {
    let steals = &plan.counters.steals;
    // A thread that has units in a further seat put them there under the lock. So with the lock
    // held, this sees that seat in play.
    let others = || (seat + 1..plan.seats_in_play()).chain(0..seat).map(|other| plan.seat(other));
    let with_units = |seat: &'a Seat| {
        // Acquire: pairs with the Release in `steal`, for `has_begun`.
        let left = unpack(seat.word.load(Acquire));
        (!left.is_empty()).then_some((seat, left))
    };
    loop {
        if let Some((victim, left)) = others().find_map(with_units) {
            if victim.taken.load(Relaxed) && waits_for(plan.grid.items(left).len(), pacer) {
                continue;
            }
            if !steals.has_begun.load(Relaxed) {
                steals.has_begun.store(true, Relaxed);
            }
            let _moving = steals.moving.read();
            if let Some(loot) = steal(plan, victim, pacer) {
                // Release: as in `steal`.
                plan.seat(seat).word.store(pack(loot), Release);
                return true;
            }
        } else if !steals.has_begun.load(Relaxed) || steals.all_claimed.load(Relaxed) {
            return false;
        } else {
            let _still = steals.moving.write();
            if others().find_map(with_units).is_none() {
                steals.all_claimed.store(true, Relaxed);
                return false;
            }
        }
    }
}

/// Waits while an owner claims its last `items`, if they are few and this thread has only just run
/// out of its own. Returns whether it did.
fn waits_for(items: usize, pacer: &Pacer) -> bool {
    let (nanos, now) = (pacer.nanos_for(items), clock::now());
    let waits = clock::EXISTS && nanos.saturating_add(now.abs_diff(pacer.now())) < STEAL_NANOS;
    if waits {
        // The owner claims its last chunk well before it has run them all.
        clock::linger(now, nanos / 2, || false);
    }
    waits
}

fn steal(plan: &Plan<'_>, victim: &Seat, pacer: &Pacer) -> Option<Range<usize>> {
    let held_up = pacer.now().saturating_sub(victim.claimed_at.load(Relaxed)) > HEAVY_NANOS;
    let mut loot = 0..0;
    let split = |word| {
        let left = Some(unpack(word)).filter(|left| !left.is_empty())?;
        let (middle, kept);
        // An owner that has not come loses its whole block, which keeps the runs long.
        if !victim.taken.load(Relaxed) || pacer.is_crumb(plan.grid.items(left.clone()).len()) {
            (loot, kept) = (left, 0..0);
        } else if held_up {
            middle = left.end - left.len() / 2;
            (loot, kept) = (left.start..middle, middle..left.end);
        } else {
            middle = left.start + left.len() / 2;
            (loot, kept) = (middle..left.end, left.start..middle);
        }
        Some(pack(kept))
    };
    // Release: pairs with the Acquire in `refill`.
    victim.word.fetch_update(Release, Relaxed, split).ok().map(|_| loot)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blocks<const SEATS: usize>(len: usize, estimate: Option<u64>) -> [Range<usize>; SEATS] {
        let grid = Grid::new(0..len, 1, usize::MAX);
        let head_start = head_start(&grid, SEATS, estimate);
        std::array::from_fn(|seat| block(&grid, head_start, seat, SEATS))
    }

    #[test]
    fn the_caller_leads_by_a_few_costly_items() {
        assert_eq!(blocks(100, Some(15_000)), [0..55, 55..100]);
        assert_eq!(blocks(100, Some(15_000)), [0..40, 40..70, 70..100]);
        assert_eq!(blocks(100, None), [0..50, 50..100]);
        assert_eq!(blocks(100_000, Some(15_000)), [0..50_000, 50_000..100_000]);
    }

    #[test]
    fn no_estimate_leaves_a_seat_empty() {
        assert_eq!(blocks(2, Some(0)), [0..1, 1..2]);
        assert_eq!(blocks(8, Some(1)), [0..5, 5..8]);
    }
}
