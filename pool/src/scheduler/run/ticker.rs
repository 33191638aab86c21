//! When a thread that works in a region checks for other work.

use crate::os::clock;
use crate::scheduler::pool::registry::Registry;
use crate::shim::thread_cells;
use crate::tuning::{UNTIMED_STEPS, WAKE_NANOS};

thread_cells! {
    static CHECKED_AT: u64 = 0;
}

/// The time between one thread's checks, so that it comes as soon as a woken worker would. It grows
/// with the slots that a check reads, which keeps the cost under 1%.
pub(crate) fn check_interval(registry: &Registry) -> u64 {
    WAKE_NANOS + WAKE_NANOS / 16 * registry.slots.listed().count() as u64
}

/// Says when it is time for a check, between tasks that may be too short to read the clock for
/// each.
pub(crate) struct Ticker {
    /// The tasks until the clock is read.
    left: u32,
    /// The tasks between the last two readings.
    stride: u32,
    /// The clock at the last check, or zero before the first reading.
    checked_at: u64,
}

impl Ticker {
    #[inline]
    pub(crate) fn new() -> Self {
        Self { left: 1, stride: 1, checked_at: 0 }
    }

    /// Has this worker's next participation count from the last check, since each may be too short
    /// for one.
    #[inline]
    pub(crate) fn keep(self) {
        CHECKED_AT.set(self.checked_at);
    }

    #[inline]
    pub(crate) fn kept() -> Self {
        Self { checked_at: CHECKED_AT.get(), ..Self::new() }
    }

    /// Counts a finished task.
    #[inline]
    pub(crate) fn is_due(&mut self, registry: &Registry) -> bool {
        self.left -= 1;
        self.left == 0 && self.read_clock(registry)
    }

    fn read_clock(&mut self, registry: &Registry) -> bool {
        let now = clock::now();
        let is_first = self.checked_at == 0;
        let passed = now.abs_diff(self.checked_at);
        let is_due = !is_first && passed > WAKE_NANOS && passed > check_interval(registry);
        if is_first || is_due {
            self.checked_at = now;
            self.stride = self.stride.div_ceil(4);
        } else {
            self.stride = (2 * self.stride).min(UNTIMED_STEPS);
        }
        self.left = self.stride;
        is_due
    }
}
