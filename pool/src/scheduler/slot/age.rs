//! Where a slot's work stands in the order of all work, so that a thief can take the oldest first.

use crate::scheduler::queue::lanes::Seq;
use crate::scheduler::queue::queued::LogicalTime;
use crate::shim::atomic::Ordering::Relaxed;
use crate::shim::atomic::{AtomicU64, AtomicUsize};

/// Hints that the owner writes before it publishes the newer work, which releases them.
#[derive(Default)]
pub(crate) struct Age {
    /// The moment at which the slot's work began.
    began: (AtomicUsize, AtomicU64),
    /// An [`Overtaken`], or zeros. A thread sets it whenever it takes work that is not its own.
    overtaken: (AtomicUsize, AtomicU64),
}

/// Work that was passed over on the way to a thread's present work, which may wait for it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Overtaken {
    /// The number of the root slot of the thread that has it.
    pub(crate) root: usize,
    /// One more than the stamp of the first task that is newer.
    pub(crate) end: Seq,
}

impl Age {
    #[inline]
    pub(crate) fn overtaken(&self) -> Option<Overtaken> {
        let end = Some(self.overtaken.1.load(Relaxed)).filter(|&end| end > 0)?;
        Some(Overtaken { root: self.overtaken.0.load(Relaxed), end })
    }

    #[inline]
    pub(crate) fn set_overtaken(&self, overtaken: Option<Overtaken>) {
        // As in `begin`.
        if self.overtaken() != overtaken {
            let Overtaken { root, end } = overtaken.unwrap_or(Overtaken { root: 0, end: 0 });
            self.overtaken.0.store(root, Relaxed);
            self.overtaken.1.store(end, Relaxed);
        }
    }

    pub(crate) fn began(&self) -> LogicalTime {
        LogicalTime { tasks: self.began.0.load(Relaxed), calls: self.began.1.load(Relaxed) }
    }

    #[inline]
    pub(crate) fn begin(&self, now: LogicalTime) {
        // Searchers keep this line cached for as long as it is not written.
        if self.began() != now {
            self.began.0.store(now.tasks, Relaxed);
            self.began.1.store(now.calls, Relaxed);
        }
    }
}
