//! `Auto`'s sharing: a block for each thread, and stealing from what remains of the others'.
//! It follows the `static_steal` schedule of LLVM's OpenMP runtime.
//!
//! Each seat's word is a range of units. Its owner takes from the front, and a thief takes the back
//! half into its own seat, where it is open to others again.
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

/// The most units that a word can tell apart, less one for a remainder.
pub(super) const MAX_UNITS: usize = u32::MAX as usize - 1;

/// `Layout::shared` counts steals: those under way in its low half, and finished ones in its high half.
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
    let own = &plan.seat(seat).word;
    loop {
        let mut taken = 0..0;
        let take_front = |word| {
            let left = unpack(word);
            taken = left.start..left.start + plan.units_to_claim(left.clone(), 1, pacer)?;
            Some(pack(taken.end..left.end))
        };
        // Relaxed: units are only numbers, and carry no data.
        if own.fetch_update(Relaxed, Relaxed, take_front).is_ok() {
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
        let steals = plan.shared.load(Acquire);
        let mut others = (seat + 1..plan.threads).chain(0..seat);
        if others.any(|victim| steal(plan, victim, seat, pacer)) {
            return true;
        }
        if steals as u32 != 0 {
            // The thief is between two instructions, and may have lost its CPU.
            std::thread::yield_now();
        } else if plan.shared.load(Acquire) == steals {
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
    plan.shared.fetch_add(STEAL_BEGINS, Relaxed);
    let mut loot = 0..0;
    let take_back = |word| {
        let left = unpack(word);
        // An owner that has not come loses its whole block, which keeps the runs long.
        let all =
            !victim.taken.load(Relaxed) || pacer.is_crumb(plan.grid.items(left.clone()).len());
        loot = if all { left.start } else { left.start + left.len() / 2 }..left.end;
        (!left.is_empty()).then(|| pack(left.start..loot.start))
    };
    // Release: pairs with the Acquire above, in another thread.
    let stolen = victim.word.fetch_update(AcqRel, Acquire, take_back).is_ok();
    if stolen {
        plan.seat(thief).word.store(pack(loot), Relaxed);
    }
    // Release: pairs with the Acquires in `refill`.
    plan.shared.fetch_add(STEAL_ENDS, Release);
    stolen
}
