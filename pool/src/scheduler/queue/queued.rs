//! The entries of a thread's queue of tasks.

use std::cell::Cell;

use super::injector::{DetachedTask, Fifo, comes_before};
use super::task::Task;
use super::task_queue::Entry;

pub(crate) enum Queued {
    Scoped(Task),
    Detached(Detached, LogicalTime),
}

pub(crate) enum Detached {
    Task(DetachedTask),
    /// Stands for that many of the oldest tasks in the thread's [`Fifo`]. As in rayon, whoever
    /// takes a placeholder gets the oldest task there.
    Placeholders(Cell<usize>),
}

#[cfg(target_pointer_width = "64")]
const _: () = assert!(size_of::<Queued>() == size_of::<Task>());

/// A time in a pool: how many tasks had entered its injector, and how many calls it had numbered.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct LogicalTime {
    pub(crate) tasks: usize,
    pub(crate) calls: u64,
}

impl LogicalTime {
    pub(crate) fn is_before(self, other: Self) -> bool {
        self.calls < other.calls
            || self.calls == other.calls && comes_before(self.tasks, other.tasks)
    }
}

impl Queued {
    /// When the task was queued. Only a detached task has a logical time.
    pub(crate) fn logical_time(&self) -> Option<LogicalTime> {
        match *self {
            Self::Scoped(_) => None,
            Self::Detached(_, time) => Some(time),
        }
    }

    #[inline]
    pub(crate) fn into_scoped(self) -> Task {
        let Self::Scoped(task) = self else { unreachable!("a scope's lane has no other kind") };
        task
    }

    #[inline(always)]
    pub(crate) fn into_detached(self, fifo: &Fifo) -> DetachedTask {
        match self {
            Self::Scoped(_) => unreachable!("such a task is in its scope's lane"),
            Self::Detached(Detached::Task(task), _) => task,
            Self::Detached(Detached::Placeholders(_), _) => {
                fifo.pop().expect("a placeholder is queued after its task")
            }
        }
    }
}

impl Entry for Queued {
    #[inline]
    fn split_off(&self) -> Option<Self> {
        let Self::Detached(Detached::Placeholders(count), time) = self else { return None };
        if count.get() <= 1 {
            return None;
        }
        count.set(count.get() - 1);
        Some(Self::Detached(Detached::Placeholders(1.into()), *time))
    }
}
