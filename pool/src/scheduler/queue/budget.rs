//! Telling a chain of detached tasks from a recursion.
//!
//! Tasks that each spawn the next would keep their worker for ever. So it counts its [`Budget`], and
//! gives way to other work after more of them than a balanced recursion has levels.

use std::cell::Cell;

use super::lanes::Order;
use crate::tuning::BALANCED_DEPTH;

/// How often a worker has run its own tasks and found others in their place.
#[derive(Default)]
pub(crate) struct Budget {
    budget: Cell<f64>,
    tasks: Cell<usize>,
    /// The fewest tasks that there have lately been. Those below a chain of `spawn`s never run.
    fewest: Cell<usize>,
}

impl Budget {
    /// Counts a task that is taken in that `order` out of `len`.
    pub(crate) fn count(&self, order: Order, len: usize) {
        let Self { budget, tasks, fewest } = self;
        tasks.set(tasks.get().wrapping_add(1));
        if order == Order::Fifo {
            budget.set(budget.get() + 1.0 / len as f64);
        } else if len < fewest.get() || tasks.get().is_power_of_two() {
            fewest.set(len);
            budget.set(0.0);
        } else if len == fewest.get() {
            budget.set(budget.get() + 1.0);
        }
    }

    /// For a task that does not come from the earlier ones.
    pub(crate) fn reset(&self) {
        _ = (self.budget.take(), self.tasks.take(), self.fewest.take());
    }

    pub(crate) fn is_exhausted(&self) -> bool {
        self.budget.get() > f64::from(BALANCED_DEPTH)
    }
}
