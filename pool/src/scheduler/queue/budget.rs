//! Telling a chain of detached tasks from a recursion.
//!
//! Tasks that each spawn the next would keep their worker for ever. So the worker has a [`Budget`]
//! for its own tasks, and gives way to other work after more of them than a balanced recursion has
//! levels.

use std::cell::Cell;

use super::lanes::Order;
use crate::tuning::BALANCED_DEPTH;

/// Limits how long a worker stays with its own tasks.
#[derive(Default)]
pub(crate) struct Budget {
    /// How often the worker has run its own tasks and found that new ones had replaced them.
    spent: Cell<f64>,
    /// How many tasks have been counted since the last `reset`.
    tasks: Cell<usize>,
    /// The fewest tasks that there have lately been. Those below a chain of `spawn`s never run.
    fewest: Cell<usize>,
}

impl Budget {
    /// Counts a task that is taken in that `order` from a queue of `len` tasks.
    pub(crate) fn count(&self, order: Order, len: usize) {
        let Self { spent, tasks, fewest } = self;
        tasks.set(tasks.get().wrapping_add(1));
        if order == Order::Fifo {
            spent.set(spent.get() + 1.0 / len as f64);
        } else if len < fewest.get() || tasks.get().is_power_of_two() {
            fewest.set(len);
            spent.set(0.0);
        } else if len == fewest.get() {
            spent.set(spent.get() + 1.0);
        }
    }

    /// Starts afresh, for a task that does not come from the earlier ones.
    pub(crate) fn reset(&self) {
        self.spent.set(0.0);
        self.tasks.set(0);
        self.fewest.set(0);
    }

    pub(crate) fn is_exhausted(&self) -> bool {
        self.spent.get() > f64::from(BALANCED_DEPTH)
    }
}
