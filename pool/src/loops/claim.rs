//! Each schedule's way of claiming items from a plan.

use std::ops::Range;

use super::pacer::Pacer;
use super::plan::{Cursor, Partitions, Plan};
use super::{Schedule, interleaved, stealing};
use crate::shim::atomic::Ordering::Relaxed;

/// Claims items for the thread at `cursor`. `None` means that nothing is left for it, or for any
/// thread that has no partition yet.
#[inline]
pub(super) fn claim(
    plan: &Plan<'_>,
    cursor: &mut Cursor,
    pacer: &mut Pacer,
) -> Option<Range<usize>> {
    let units = match plan.options.schedule.unwrap_or_default() {
        Schedule::Auto => stealing::claim(plan, cursor.partition, pacer),
        Schedule::Static => {
            in_any_partition(plan, cursor, |cursor| claim_block(plan, cursor.partition))
        }
        Schedule::Interleaved => {
            in_any_partition(plan, cursor, |cursor| interleaved::claim(plan, cursor))
        }
        Schedule::Dynamic => {
            claim_next(plan, |left| plan.units_to_claim(left, plan.threads, pacer))
        }
        Schedule::Guided => {
            claim_next(plan, |left| plan.fit(left, |items| items.len() / (2 * plan.threads)))
        }
    };
    units.map(|units| plan.grid.items(units))
}

fn in_any_partition(
    plan: &Plan<'_>,
    cursor: &mut Cursor,
    claim: impl Fn(&mut Cursor) -> Option<Range<usize>>,
) -> Option<Range<usize>> {
    loop {
        let units = claim(cursor);
        if units.is_some() || matches!(plan.partitions, Partitions::Ranked(_)) {
            return units;
        }
        *cursor = Cursor::at(plan.take_partition(cursor.partition + 1, plan.threads)?.0);
    }
}

/// The block of `partition`, once. Only the partition's holder touches its word.
fn claim_block(plan: &Plan<'_>, partition: usize) -> Option<Range<usize>> {
    let first_time = plan.partition(partition).word.swap(1, Relaxed) == 0;
    first_time.then(|| plan.grid.block(partition, plan.threads))
}

/// Claims the next `size(units left)` units in ascending order.
#[inline]
fn claim_next(
    plan: &Plan<'_>,
    size: impl Fn(Range<usize>) -> Option<usize>,
) -> Option<Range<usize>> {
    let mut taken = 0..0;
    let advance = |next| {
        taken = next..next + size(next..plan.grid.units())?;
        Some(taken.end)
    };
    // Relaxed: units are only numbers, and carry no data.
    plan.counters.next.fetch_update(Relaxed, Relaxed, advance).ok().map(|_| taken)
}
