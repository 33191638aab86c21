//! The worker that this thread is.

use std::cell::Cell;
use std::ptr;

use super::counters::WorkerState;
use crate::scheduler::slot::call::Call;
use crate::scheduler::slot::thread_slot::Slot;
use crate::shim::thread_cells;

thread_cells! {
    static WORKER: *const WorkerThread<'static> = ptr::null();
}

pub(crate) struct WorkerThread<'a> {
    /// The slot that it owns for life.
    pub(crate) slot: &'a Slot,
    pub(crate) index: usize,
    pub(crate) state: &'a WorkerState,
    /// Whether it has asked for a spare.
    pub(crate) is_paused: Cell<bool>,
    /// How many calls it is in that it has made to other pools.
    pub(crate) cross_pool_calls: Cell<usize>,
    /// The call that counts it as an extra, or null.
    pub(crate) extra_in: Cell<*const Call>,
}

impl<'a> WorkerThread<'a> {
    pub(crate) fn new(slot: &'a Slot, index: usize, state: &'a WorkerState) -> Self {
        Self {
            slot,
            index,
            state,
            is_paused: Cell::new(false),
            cross_pool_calls: Cell::new(0),
            extra_in: Cell::new(ptr::null()),
        }
    }

    /// # Safety
    ///
    /// The reference must not be used after the calling function returns.
    #[inline]
    pub(crate) unsafe fn current() -> Option<&'a Self> {
        // SAFETY: only `install` sets the pointer, for a call that has the value and encloses this.
        unsafe { WORKER.get().cast::<Self>().as_ref() }
    }

    /// Makes this thread the worker, until the result is dropped.
    ///
    /// # Safety
    ///
    /// The result must be dropped before `self` is, and before any earlier one.
    pub(crate) unsafe fn install(&self) -> Installed {
        // A spawn handler may run a worker on a thread that is another pool's.
        Installed(WORKER.replace(ptr::from_ref(self).cast()))
    }

    /// For the child of a `fork`.
    pub(crate) fn forget() {
        WORKER.set(ptr::null());
    }
}

pub(crate) struct Installed(*const WorkerThread<'static>);

impl Drop for Installed {
    fn drop(&mut self) {
        WORKER.set(self.0);
    }
}
