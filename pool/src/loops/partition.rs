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

use crate::shim::RwLock;
use crate::shim::atomic::AtomicBool;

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

pub(super) fn unpack(word: u64) -> Range<usize> {
    word as u32 as usize..(word >> 32) as usize
}
