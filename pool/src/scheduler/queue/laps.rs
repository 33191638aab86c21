//! Telling a chain of detached tasks from a recursion.
//!
//! Tasks that each spawn the next would keep their worker for ever. So it counts its [`Laps`], and
//! gives way to other work after more of them than a balanced recursion has levels.

use std::cell::Cell;

use super::lanes::Order;
use crate::tuning::BALANCED_DEPTH;

/// How often a worker has run its own tasks and found others in their place.
#[derive(Default)]
pub(crate) struct Laps {
    laps: Cell<f64>,
    tasks: Cell<usize>,
    /// The fewest tasks that there have lately been. Those below a chain of `spawn`s never run.
    fewest: Cell<usize>,
}

impl Laps {
    /// Counts a task that is taken in that `order` out of `len`.
    pub(crate) fn count(&self, order: Order, len: usize) {
        let Self { laps, tasks, fewest } = self;
        tasks.set(tasks.get().wrapping_add(1));
        if order == Order::Fifo {
            laps.set(laps.get() + 1.0 / len as f64);
        } else if len < fewest.get() || tasks.get().is_power_of_two() {
            fewest.set(len);
            laps.set(0.0);
        } else if len == fewest.get() {
            laps.set(laps.get() + 1.0);
        }
    }

    /// For a task that does not come from the earlier ones.
    pub(crate) fn reset(&self) {
        _ = (self.laps.take(), self.tasks.take(), self.fewest.take());
    }

    pub(crate) fn are_over(&self) -> bool {
        self.laps.get() > f64::from(BALANCED_DEPTH)
    }
}
