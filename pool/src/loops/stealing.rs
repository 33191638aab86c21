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
//! what the seat holds.

use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use super::pacer::Pacer;
use super::plan::Plan;
use crate::tuning::HEAVY_NANOS;

/// The most units that a word can tell apart, less one for a remainder.
pub(super) const MAX_UNITS: usize = u32::MAX as usize - 1;

/// `Counters::steals` counts steals: those under way in its low half, and finished ones in its high half.
const STEAL_BEGINS: u64 = 1;
const STEAL_ENDS: u64 = (1 << 32) - 1;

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
        // Relaxed: units are only numbers, and carry no data.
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
///
/// Units in mid-steal are in no seat. A thread that left because of that would be missed for the
/// rest of the loop, so it concludes only from a look round that no steal overlapped.
fn refill(plan: &Plan<'_>, seat: usize, pacer: &Pacer) -> bool {
    loop {
        // Acquire: pairs with the Release that ends a steal, for the thief's seat.
        let steals = plan.counters.steals.load(Acquire);
        let mut others = (seat + 1..plan.threads).chain(0..seat);
        if others.any(|victim| steal(plan, victim, seat, pacer)) {
            return true;
        }
        if steals as u32 != 0 {
            // The thief is between two instructions, and may have lost its CPU.
            std::thread::yield_now();
        } else if plan.counters.steals.load(Acquire) == steals {
            return false;
        }
    }
}

fn steal(plan: &Plan<'_>, victim: usize, thief: usize, pacer: &Pacer) -> bool {
    let victim = plan.seat(victim);
    // Acquire: pairs with the Release below. Who sees a seat robbed sees that the steal began.
    if unpack(victim.word.load(Acquire)).is_empty() {
        return false;
    }
    plan.counters.steals.fetch_add(STEAL_BEGINS, Relaxed);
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
    // Release: pairs with the Acquire above, in another thread.
    let stolen = victim.word.fetch_update(AcqRel, Acquire, split).is_ok();
    if stolen {
        plan.seat(thief).word.store(pack(loot), Relaxed);
    }
    // Release: pairs with the Acquires in `refill`.
    plan.counters.steals.fetch_add(STEAL_ENDS, Release);
    stolen
}
