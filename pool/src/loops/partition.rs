//! What the words of a loop's partitions mean.
//!
//! A partition is `FREE` until a thread has `TAKEN` it. A worker that is preempted has `LEFT` it,
//! with the items that it had claimed, for any thread to take again. Under `Auto` its word is a
//! range of units:
//!
//! ```text
//!  63            32 31             0
//! +----------------+----------------+
//! | end            | start          |
//! +----------------+----------------+
//! ```
//!
//! A compare-and-swap cannot be fooled by a value that comes back: the word is the whole truth of
//! what the partition holds. Units are only numbers, and carry no data.

use std::ops::Range;

use super::grid::Grid;
use super::pacer::items_in;
use crate::shim::RwLock;
use crate::shim::atomic::AtomicBool;
use crate::tuning::{HANDOFF_NANOS, HEAD_START_ITEMS};

pub(super) const FREE: u8 = 0;
pub(super) const TAKEN: u8 = 1;
pub(super) const LEFT: u8 = 2;

/// The most units that a word can tell apart, less one for a remainder.
pub(super) const MAX_UNITS: usize = u32::MAX as usize - 1;

/// Tells a loop that has no unclaimed units from one whose last ones are in mid-steal, in no
/// partition. A thread that mistook the one for the other would leave, and be missed for the rest
/// of the loop.
#[derive(Default)]
pub(super) struct Steals {
    /// Whether any thread has set about a steal. A loop that needs none writes nothing here.
    /// `Relaxed`: the victim's word carries it.
    pub(super) has_begun: AtomicBool,
    /// Thieves share it while they move units. With it held exclusively, every unit is in a
    /// partition.
    pub(super) moving: RwLock<()>,
    /// Saves all but the first thread from taking that lock. `Relaxed`: it carries no data.
    pub(super) all_claimed: AtomicBool,
}

pub(super) fn pack(units: Range<usize>) -> u64 {
    (units.end as u64) << 32 | units.start as u64
}

/// The units that `partition` has at first, out of `partitions`. The caller's has `head_start`
/// more.
#[inline]
pub(super) fn block(
    grid: &Grid,
    head_start: usize,
    partition: usize,
    partitions: usize,
) -> Range<usize> {
    let Range { start, end } = Grid::block_of(grid.units() - head_start, partition, partitions);
    (if partition == 0 { 0 } else { start + head_start })..end + head_start
}

/// The units by which the caller leads, if `partitions` share a loop that takes `estimate`
/// nanoseconds.
#[inline]
pub(super) fn head_start(grid: &Grid, partitions: usize, estimate: Option<u64>) -> usize {
    let units = estimate.map_or(0, |nanos| items_in(HANDOFF_NANOS, grid.units(), nanos));
    let units = units.min(grid.units() / (2 * partitions));
    if grid.items(0..units).len() <= HEAD_START_ITEMS { units } else { 0 }
}

pub(super) fn unpack(word: u64) -> Range<usize> {
    word as u32 as usize..(word >> 32) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blocks<const COUNT: usize>(len: usize, estimate: Option<u64>) -> [Range<usize>; COUNT] {
        let grid = Grid::new(0..len, 1, usize::MAX);
        let head_start = head_start(&grid, COUNT, estimate);
        std::array::from_fn(|partition| block(&grid, head_start, partition, COUNT))
    }

    #[test]
    fn the_caller_leads_by_a_few_costly_items() {
        assert_eq!(blocks(100, Some(15_000)), [0..55, 55..100]);
        assert_eq!(blocks(100, Some(15_000)), [0..40, 40..70, 70..100]);
        assert_eq!(blocks(100, None), [0..50, 50..100]);
        assert_eq!(blocks(100_000, Some(15_000)), [0..50_000, 50_000..100_000]);
    }

    #[test]
    fn no_estimate_leaves_a_partition_empty() {
        assert_eq!(blocks(2, Some(0)), [0..1, 1..2]);
        assert_eq!(blocks(8, Some(1)), [0..5, 5..8]);
    }
}
