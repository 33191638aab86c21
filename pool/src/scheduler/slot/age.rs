//! Where a slot's work stands in the order of all work, so that a thief can take the oldest first.

use crate::scheduler::queue::lanes::Seq;
use crate::scheduler::queue::queued::LogicalTime;
use crate::shim::atomic::Ordering::Relaxed;
use crate::shim::atomic::{AtomicU64, AtomicUsize};

/// Hints that the owner writes before it publishes the newer work, which releases them.
#[derive(Default)]
pub(crate) struct Age {
    /// The two parts of the [`LogicalTime`] at which the slot's work began.
    began_tasks: AtomicUsize,
    began_calls: AtomicU64,
    /// The two parts of an [`Overtaken`], or zeros. A thread sets them whenever it takes work that
    /// is not its own.
    overtaken_root: AtomicUsize,
    overtaken_end: AtomicU64,
}

/// Work that was passed over on the way to a thread's present work, which may wait for it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Overtaken {
    /// The number of the root slot of the thread that has it.
    pub(crate) root: usize,
    /// One more than the sequence number of the first task that is newer.
    pub(crate) end: Seq,
}

impl Age {
    #[inline]
    pub(crate) fn overtaken(&self) -> Option<Overtaken> {
        let end = self.overtaken_end.load(Relaxed);
        if end == 0 {
            return None;
        }
        Some(Overtaken { root: self.overtaken_root.load(Relaxed), end })
    }

    #[inline]
    pub(crate) fn set_overtaken(&self, overtaken: Option<Overtaken>) {
        // As in `begin`.
        if self.overtaken() != overtaken {
            let Overtaken { root, end } = overtaken.unwrap_or(Overtaken { root: 0, end: 0 });
            self.overtaken_root.store(root, Relaxed);
            self.overtaken_end.store(end, Relaxed);
        }
    }

    pub(crate) fn began(&self) -> LogicalTime {
        LogicalTime { tasks: self.began_tasks.load(Relaxed), calls: self.began_calls.load(Relaxed) }
    }

    #[inline]
    pub(crate) fn begin(&self, now: LogicalTime) {
        // Searchers keep this cache line for as long as it is not written.
        if self.began() != now {
            self.began_tasks.store(now.tasks, Relaxed);
            self.began_calls.store(now.calls, Relaxed);
        }
    }
}
