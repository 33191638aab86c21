//! Which of a pool's workers are yet to start, and which are running.
//!
//! It stands in for the join handles that a spawn handler keeps to itself. A handler may also hold
//! a worker back for good, so the end of a pool waits for an unstarted one only if it is needed, and
//! a team waits for one only so long.

use std::cell::Cell;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use crate::tuning::START_PATIENCE;

thread_local! {
    /// Whether this thread is a worker that others may be waiting for. It waits for none itself.
    static IS_STARTING: Cell<bool> = const { Cell::new(false) };
}

#[derive(Default)]
pub(super) struct Roster {
    counts: Mutex<Counts>,
    changed: Condvar,
}

#[derive(Default)]
struct Counts {
    unstarted: usize,
    running: usize,
    /// Workers that are unstarted, or still in the start handler.
    unready: usize,
    /// Whether a team has waited for those in vain, since the last one came.
    stalled: bool,
    /// Whether the pool's owner has stopped waiting, so that no worker may start any more.
    closed: bool,
}

impl Roster {
    pub(super) fn enrol(self: &Arc<Self>) -> Entry {
        let counts = &mut *self.counts();
        counts.unstarted += 1;
        counts.unready += 1;
        Entry { roster: Arc::clone(self), running: false, ready: false }
    }

    /// Waits until there are `enough` workers, or no more are on their way.
    pub(super) fn await_workers(&self, enough: impl Fn() -> bool) {
        let mut counts = self.counts();
        while counts.unready > 0 && !counts.stalled && !IS_STARTING.get() && !enough() {
            let unready = counts.unready;
            let no_news = |counts: &mut Counts| counts.unready == unready;
            let waited = self.changed.wait_timeout_while(counts, START_PATIENCE, no_news);
            let (guard, wait) = waited.unwrap_or_else(PoisonError::into_inner);
            counts = guard;
            counts.stalled |= wait.timed_out();
        }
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
    ready: bool,
}

impl Entry {
    /// Marks the worker as running, unless it comes too late.
    pub(super) fn start(&mut self) -> bool {
        let mut counts = self.roster.counts();
        if !counts.closed {
            counts.unstarted -= 1;
            counts.running += 1;
            self.running = true;
            IS_STARTING.set(true);
        }
        self.running
    }

    /// Says that the worker is no longer on its way.
    pub(super) fn ready(&mut self) {
        if !std::mem::replace(&mut self.ready, true) {
            IS_STARTING.set(IS_STARTING.get() && !self.running);
            let counts = &mut *self.roster.counts();
            counts.unready -= 1;
            counts.stalled = false;
            self.roster.changed.notify_all();
        }
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.ready();
        let counts = &mut *self.roster.counts();
        *if self.running { &mut counts.running } else { &mut counts.unstarted } -= 1;
        self.roster.changed.notify_all();
    }
}
