//! `Auto`'s sharing: a block for each thread, and stealing from what remains of the others'.
//! It follows the `static_steal` schedule of LLVM's OpenMP runtime.
//!
//! Each seat's word is a range of units. Its owner takes from the front, and a thief takes the back
//! half into its own seat, where it is open to others again.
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
//! what the seat holds. All accesses to it are `Relaxed`: units are only numbers, and carry no data.

use std::ops::Range;
use std::sync::RwLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::pacer::Pacer;
use super::plan::Plan;
use crate::scheduler::Seat;
use crate::tuning::HEAVY_NANOS;

/// The most units that a word can tell apart, less one for a remainder.
pub(super) const MAX_UNITS: usize = u32::MAX as usize - 1;

/// Tells a loop that has no unclaimed units from one whose last ones are in mid-steal, in no seat.
/// A thread that mistook the one for the other would leave, and be missed for the rest of the loop.
#[derive(Default)]
pub(super) struct Steals {
    /// Thieves share it while they move units. With it held exclusively, every unit is in a seat.
    moving: RwLock<()>,
    /// Saves all but the first thread from taking that lock. `Relaxed`: it carries no data.
    all_claimed: AtomicBool,
}

pub(super) fn pack(units: Range<usize>) -> u64 {
    (units.end as u64) << 32 | units.start as u64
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
        if own.word.fetch_update(Relaxed, Relaxed, take_front).is_ok() {
            own.claimed_at.store(pacer.now(), Relaxed);
            return Some(taken);
        }
        if !refill(plan, seat, pacer) {
            return None;
        }
        pacer.skip_time();
    }
}

/// Moves units from another seat into `seat`, which is empty. Returns `false` if there are none.
fn refill(plan: &Plan<'_>, seat: usize, pacer: &Pacer) -> bool {
    let steals = &plan.counters.steals;
    let others = || (seat + 1..plan.threads).chain(0..seat).map(|other| plan.seat(other));
    let has_units = |seat: &&Seat| !unpack(seat.word.load(Relaxed)).is_empty();
    loop {
        if let Some(victim) = others().find(has_units) {
            let _moving = steals.moving.read();
            if let Some(loot) = steal(plan, victim, pacer) {
                plan.seat(seat).word.store(pack(loot), Relaxed);
                return true;
            }
        } else if steals.all_claimed.load(Relaxed) {
            return false;
        } else {
            let _still = steals.moving.write();
            if others().find(has_units).is_none() {
                steals.all_claimed.store(true, Relaxed);
                return false;
            }
        }
    }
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
    victim.word.fetch_update(Relaxed, Relaxed, split).ok().map(|_| loot)
}
