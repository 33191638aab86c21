//! The state that all threads of one pool share.

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicUsize, fence};
use std::time::Duration;

use crossbeam_deque::Injector;
use crossbeam_utils::CachePadded;
use tussah_sync::Backoff;

use super::idle::Idle;
use super::lineage::Lineage;
use super::roster::Roster;
use super::slot::Slot;
use super::table::Table;
use super::unwind::{Payload, catch, discard};
use crate::tuning::{CROWDED_SPIN, SPIN};

/// What the builder decides, apart from the number of threads and how they are started.
pub(crate) struct Config {
    pub(crate) caller_works: bool,
    pub(crate) spin: Duration,
    pub(crate) start_handler: Option<Box<dyn Fn(usize) + Send + Sync>>,
    pub(crate) exit_handler: Option<Box<dyn Fn(usize) + Send + Sync>>,
    pub(crate) panic_handler: Option<Box<dyn Fn(Payload) + Send + Sync>>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            caller_works: true,
            spin: SPIN,
            start_handler: None,
            exit_handler: None,
            panic_handler: None,
        }
    }
}

pub(crate) struct Registry {
    pub(super) config: Config,
    num_threads: usize,
    /// The CPUs that the process could use when the pool was made.
    pub(super) cpus: usize,
    pub(super) idle: Idle,
    pub(super) roster: Arc<Roster>,
    /// The slots of workers and callers alike.
    slots: Table<Slot>,
    /// One more than the highest slot that was ever owned. `Relaxed`: it is raised before that slot
    /// publishes anything, so the publisher's fence covers it.
    slots_in_use: AtomicUsize,
    /// Threads that sleep on a call and would help its descendants here. `Relaxed`: the fence in
    /// `Sleeper::sleep_unless` follows each increment.
    pub(super) sleeping_helpers: CachePadded<AtomicUsize>,
    pub(super) detached: Injector<Box<dyn FnOnce() + Send>>,
    /// One for the pool's handle, and one for each unfinished detached task. Workers exit at zero.
    holds: CachePadded<AtomicUsize>,
}

impl Registry {
    pub(super) fn new(num_threads: usize, config: Config) -> Arc<Self> {
        Arc::new(Self {
            config,
            num_threads,
            cpus: super::threads::usable_cpus(),
            idle: Idle::new(num_threads),
            roster: Arc::default(),
            slots: Table::new(),
            slots_in_use: AtomicUsize::new(0),
            sleeping_helpers: CachePadded::default(),
            detached: Injector::new(),
            holds: CachePadded::new(AtomicUsize::new(1)),
        })
    }

    #[inline]
    pub(crate) fn num_threads(&self) -> usize {
        self.num_threads
    }

    /// The pacing for a thread of this pool that has nothing to do.
    pub(crate) fn backoff(&self) -> Backoff {
        let backoff = Backoff::new(self.config.spin);
        if self.num_threads > self.cpus { backoff.yield_after(CROWDED_SPIN) } else { backoff }
    }

    /// Makes this thread the owner of a free slot, the one at `hint` if possible. Returns its index.
    #[inline]
    pub(super) fn own_slot(&self, hint: usize) -> (usize, &Slot) {
        if hint < self.slots_in_use() {
            if let Some(slot) = self.slots.get(hint).filter(|slot| slot.try_own()) {
                return (hint, slot);
            }
        }
        self.own_lowest_slot()
    }

    #[cold]
    fn own_lowest_slot(&self) -> (usize, &Slot) {
        let mut index = 0;
        loop {
            let slot = self.slots.get_or_make(index, || Slot::new(self));
            if slot.try_own() {
                self.slots_in_use.fetch_max(index + 1, Relaxed);
                return (index, slot);
            }
            index += 1;
        }
    }

    #[inline]
    pub(super) fn slots_in_use(&self) -> usize {
        self.slots_in_use.load(Relaxed)
    }

    /// Every slot that may have work, beginning at `start` and wrapping round.
    pub(super) fn slots_from(&self, start: usize) -> impl Iterator<Item = &Slot> {
        let len = self.slots_in_use();
        let start = start.min(len);
        (start..len).chain(0..start).filter_map(|index| self.slots.get(index))
    }

    /// Wakes those who could take newly published work, of which there is enough for `wanted`
    /// threads. A `SeqCst` fence must separate this from the publishing.
    ///
    /// # Safety
    ///
    /// `lineage` must be that of work in this pool that stays unfinished during the call.
    pub(super) unsafe fn announce(&self, lineage: Lineage, wanted: usize) {
        if self.idle.needs_wake(wanted) {
            // SAFETY: the lineage is that of work in this pool.
            let room = unsafe { lineage.room() };
            // With no vacancy, the next worker to leave the call will search, and find this work.
            self.idle.wake(wanted.min(room.vacancies()));
        }
        if self.sleeping_helpers.load(Relaxed) > 0 {
            // SAFETY: passed on to the caller.
            unsafe { lineage.wake_ancestors() };
        }
    }

    /// Queues a task that no call waits for.
    pub(crate) fn spawn(&self, task: Box<dyn FnOnce() + Send>) {
        let hold = |holds| (holds > 0).then(|| holds + 1);
        // Relaxed: the queue carries this to the worker that releases the hold.
        if self.holds.fetch_update(Relaxed, Relaxed, hold).is_ok() {
            self.detached.push(task);
            // Pairs with the fences in `idle`.
            fence(SeqCst);
            self.idle.wake(1);
        } else {
            // The workers are exiting, or never started, so nobody else would run it.
            self.run_unobserved(task);
        }
    }

    /// Runs user code that has no caller to take its panic.
    pub(super) fn run_unobserved(&self, body: impl FnOnce()) {
        if let Err(payload) = catch(body) {
            match &self.config.panic_handler {
                Some(handler) => discard(catch(|| handler(payload))),
                None => discard(payload),
            }
        }
    }

    /// Gives up a hold, and returns whether it was the last, which tells the workers to exit.
    pub(super) fn release(&self) -> bool {
        // Pairs with the other releases and with `has_ended`: finished tasks come before the end.
        let last = self.holds.fetch_sub(1, AcqRel) == 1;
        if last {
            self.idle.wake_all_to_exit();
        }
        last
    }

    pub(super) fn has_ended(&self) -> bool {
        // Acquire: pairs with `release`.
        self.holds.load(Acquire) == 0
    }
}
