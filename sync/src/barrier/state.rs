//! The barrier's one word.
//!
//! ```text
//!  63            32    31    30    29 28             0
//! +----------------+-------+--------+----------------+
//! | generation     | short | broken | missing        |
//! +----------------+-------+--------+----------------+
//! ```

use super::BrokenBarrier;

const BROKEN_SHIFT: u32 = 29;
const SHORT_SHIFT: u32 = 31;
const GENERATION_SHIFT: u32 = 32;

pub(super) const MAX_PARTIES: usize = (1 << BROKEN_SHIFT) - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct State {
    /// The rounds that have ended. It wraps.
    pub(super) generation: u32,
    /// Whether a party had left for good when the last round ended.
    pub(super) short: bool,
    /// Once set, nothing in the word changes again.
    pub(super) broken: Option<BrokenBarrier>,
    /// The arrivals that this round still needs. Zero only if every party has left.
    pub(super) missing: usize,
}

impl State {
    #[inline]
    pub(super) fn pack(self) -> u64 {
        let broken = match self.broken {
            None => 0,
            Some(BrokenBarrier::Cancelled) => 1,
            Some(BrokenBarrier::Poisoned) => 2,
        };
        u64::from(self.generation) << GENERATION_SHIFT
            | u64::from(self.short) << SHORT_SHIFT
            | broken << BROKEN_SHIFT
            | self.missing as u64
    }

    #[inline]
    pub(super) fn unpack(word: u64) -> Self {
        Self {
            generation: (word >> GENERATION_SHIFT) as u32,
            short: word >> SHORT_SHIFT & 1 == 1,
            broken: match word >> BROKEN_SHIFT & 3 {
                0 => None,
                1 => Some(BrokenBarrier::Cancelled),
                _ => Some(BrokenBarrier::Poisoned),
            },
            missing: word as usize & MAX_PARTIES,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_field_spills_into_another() {
        for broken in [None, Some(BrokenBarrier::Cancelled), Some(BrokenBarrier::Poisoned)] {
            for (generation, missing) in [(0, MAX_PARTIES), (u32::MAX, 0)] {
                for short in [false, true] {
                    let state = State { generation, short, broken, missing };
                    assert_eq!(State::unpack(state.pack()), state);
                }
            }
        }
    }
}
