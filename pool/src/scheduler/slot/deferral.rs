//! Work that workers leave to its owner until a given time.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::os::clock;
use crate::tuning::COLD_WAKE_NANOS;

/// The clock at which some work opens to workers, or zero if it is not deferred. `Relaxed`: a fence
/// and an announcement follow each `set`, and a stale one is soon past.
#[derive(Default)]
pub(crate) struct Due(AtomicU64);

impl Due {
    #[inline]
    pub(crate) fn set(&self, clock: u64) {
        self.0.store(clock, Relaxed);
    }

    #[inline]
    pub(crate) fn clear(&self) {
        self.set(0);
    }

    #[inline]
    pub(crate) fn is_pending(&self) -> bool {
        let due = self.0.load(Relaxed);
        due != 0 && is_before(due)
    }
}

/// Whether the clock has yet to reach `due`. It may be far behind that of the CPU which set the
/// time, so one that is further off than any deferral counts as past.
#[inline]
pub(crate) fn is_before(due: u64) -> bool {
    due.wrapping_sub(clock::now()) <= 2 * COLD_WAKE_NANOS
}
