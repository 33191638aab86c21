//! What thieves know of a slot's oldest fork, to decide whether and when to take it.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use super::deferral::Due;
use crate::os::clock;
use crate::shim::atomic::Ordering::Relaxed;
use crate::shim::atomic::{AtomicBool, AtomicU16};
use crate::tuning::{BRIEF_FORK, GRACE};

/// All are hints, and `Relaxed`.
#[derive(Default)]
pub(crate) struct OldestFork {
    /// Changes whenever the oldest fork is a new one that is not deferred.
    pub(crate) serial: AtomicU16,
    pub(crate) due: Due,
    /// The timestamp since which the slot has always had a fork. A deferred fork counts from when
    /// it is due.
    pub(crate) since: AtomicU64,
    /// The clock when a call's first fork was last stolen.
    stolen_at: AtomicU64,
    /// Whether its owner's own half then proved too short to repay the steal.
    was_brief: AtomicBool,
}

impl OldestFork {
    /// How long a thief leaves the fork at that `position` to its owner.
    pub(crate) fn grace(&self, position: usize) -> Duration {
        if position == 0 && self.was_brief.load(Relaxed) { BRIEF_FORK } else { GRACE }
    }

    /// The thief of a call's first fork calls this before it runs that.
    pub(crate) fn note_stolen(&self) {
        self.stolen_at.store(clock::now(), Relaxed);
    }

    /// The owner calls this when that has run, with the clock at the end of its own half. The
    /// stolen half would be a poor measure, since the owner steals from it, and each steal adds to
    /// its time.
    pub(crate) fn note_own_half(&self, ended_at: u64) {
        let overlap = Duration::from_nanos(ended_at.saturating_sub(self.stolen_at.load(Relaxed)));
        self.was_brief.store(clock::EXISTS && self.grace(0) + overlap < BRIEF_FORK, Relaxed);
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_first_fork_has_a_longer_grace_until_one_outlasts_that() {
        let fork = OldestFork::default();
        let after = |overlap| {
            fork.note_stolen();
            fork.note_own_half(fork.stolen_at.load(Relaxed) + overlap);
            [0, 1].map(|position| fork.grace(position))
        };
        assert_eq!([9_000, 500, 0].map(after), [[GRACE; 2], [BRIEF_FORK, GRACE], [GRACE; 2]]);
    }
}
