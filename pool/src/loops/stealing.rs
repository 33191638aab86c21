//! `Auto`'s sharing: a block for each thread, and stealing from what remains of the others'.
//! It follows the `static_steal` schedule of LLVM's OpenMP runtime.
//!
//! Each partition's word is a range of units. Its owner takes from the front, and a thief takes the
//! back half into its own partition, where it is open to others again.
//!
//! From an owner that is held up by a heavy item, a thief takes the front half instead. Heavy items
//! tend to lie together, and a loop ends evenly only if they start early and cheap ones come last.

use std::mem;
use std::ops::Range;

use super::pacer::Pacer;
use super::partition::{TAKEN, pack, unpack};
use super::plan::Plan;
use crate::os::clock;
use crate::scheduler::Partition;
use crate::shim::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::tuning::{GRACE, HANDOFF_NANOS, SPIN};

/// Claims the next units for the thread in `partition`. `None` means that every unit has been
/// claimed.
#[inline]
pub(super) fn claim(plan: &Plan<'_>, partition: usize, pacer: &mut Pacer) -> Option<Range<usize>> {
    let own = plan.partition(partition);
    loop {
        let mut taken = 0..0;
        let take_front = |word| {
            let left = unpack(word);
            taken = left.start..left.start + plan.units_to_claim(left.clone(), 1, pacer)?;
            Some(pack(taken.end..left.end))
        };
        // Acquire: as in `refill`, if it was a thief that emptied the partition.
        if own.word.fetch_update(Relaxed, Acquire, take_front).is_ok() {
            own.claimed_at.store(pacer.now(), Relaxed);
            return Some(taken);
        }
        pacer.end_chunk();
        if !refill(plan, partition, pacer) {
            return None;
        }
        pacer.start_again();
    }
}

/// Moves units from another partition into `partition`, which is empty. Returns `false` if there
/// are none.
fn refill(plan: &Plan<'_>, partition: usize, pacer: &Pacer) -> bool {
    let steals = &plan.counters.steals;
    // A thread that has units in a further partition put them there under the lock. So with the
    // lock held, this sees that partition in play.
    let others = || {
        (partition + 1..plan.partitions_in_play())
            .chain(0..partition)
            .map(|other| plan.partition(other))
    };
    // Acquire: pairs with the Release in `steal`, for `has_begun`.
    let has_units = |partition: &Partition| !unpack(partition.word.load(Acquire)).is_empty();
    let mut is_patient = true;
    loop {
        if let Some(victim) = others().find(|other| has_units(other)) {
            if mem::take(&mut is_patient) && finishes_soon(plan, victim, pacer) {
                continue;
            }
            if !steals.has_begun.load(Relaxed) {
                steals.has_begun.store(true, Relaxed);
            }
            let _moving = steals.moving.read();
            if let Some(loot) = steal(plan, victim, pacer) {
                // Release: as in `steal`.
                plan.partition(partition).word.store(pack(loot), Release);
                return true;
            }
        } else if !steals.has_begun.load(Relaxed) || steals.all_claimed.load(Relaxed) {
            return false;
        } else {
            let _still = steals.moving.write();
            if !others().any(has_units) {
                steals.all_claimed.store(true, Relaxed);
                return false;
            }
        }
    }
}

/// Gives an owner whose items take less than a steal the time to claim them, and says whether it has.
/// Each look costs it a cache miss, so they are few.
fn finishes_soon(plan: &Plan<'_>, victim: &Partition, pacer: &Pacer) -> bool {
    let left = || plan.grid.items(unpack(victim.word.load(Relaxed))).len();
    let mut looks = (0..=HANDOFF_NANOS).step_by(GRACE.as_nanos() as usize / 2).skip(1);
    // Any one item is below the grain, however slow it is.
    pacer.is_below_grain(left().max(2))
        && victim.state.load(Relaxed) == TAKEN
        && looks.any(|nanos| {
            clock::linger(pacer.now(), nanos, || false);
            left() == 0
        })
}

fn steal(plan: &Plan<'_>, victim: &Partition, pacer: &Pacer) -> Option<Range<usize>> {
    // A chunk that outlasts a spin has a heavy item, and not just a slow cache.
    let running = pacer.now().saturating_sub(victim.claimed_at.load(Relaxed));
    let held_up = u128::from(running) > SPIN.as_nanos();
    let mut loot = 0..0;
    let split = |word| {
        let left = Some(unpack(word)).filter(|left| !left.is_empty())?;
        let (middle, kept);
        // An owner that has not come loses its whole block, which keeps the runs long.
        if victim.state.load(Relaxed) != TAKEN
            || pacer.is_below_grain(plan.grid.items(left.clone()).len())
        {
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
