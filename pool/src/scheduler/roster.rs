//! Which of a pool's workers are yet to start, and which are running.
//!
//! It stands in for the join handles that a spawn handler keeps to itself. A handler may also hold
//! a worker back for good, so the end of a pool waits for an unstarted one only if it is needed.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

#[derive(Default)]
pub(super) struct Roster {
    counts: Mutex<Counts>,
    changed: Condvar,
}

#[derive(Default)]
struct Counts {
    unstarted: usize,
    running: usize,
    /// Whether the pool's owner has stopped waiting, so that no worker may start any more.
    closed: bool,
}

impl Roster {
    pub(super) fn enrol(self: &Arc<Self>) -> Entry {
        self.counts().unstarted += 1;
        Entry { roster: Arc::clone(self), running: false }
    }

    /// Waits until no worker is running, and either `is_done` or none is left to start.
    pub(super) fn close(&self, is_done: impl Fn() -> bool) {
        let busy = |counts: &mut Counts| counts.running > 0 || counts.unstarted > 0 && !is_done();
        let counts = self.changed.wait_while(self.counts(), busy);
        counts.unwrap_or_else(PoisonError::into_inner).closed = true;
    }

    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.counts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One worker's line in the roster, until it is dropped.
pub(super) struct Entry {
    roster: Arc<Roster>,
    running: bool,
}

impl Entry {
    /// Marks the worker as running, unless it comes too late.
    pub(super) fn start(&mut self) -> bool {
        let mut counts = self.roster.counts();
        if !counts.closed {
            counts.unstarted -= 1;
            counts.running += 1;
            self.running = true;
        }
        self.running
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        let counts = &mut *self.roster.counts();
        *if self.running { &mut counts.running } else { &mut counts.unstarted } -= 1;
        self.roster.changed.notify_all();
    }
}
