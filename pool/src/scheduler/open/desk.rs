//! The desks of a pool: one for each of rayon's thread indices, with its queues.
//!
//! A thread holds a desk for as long as it has open work on its stack, and no two hold one. Worker
//! `i` takes desk `i`, so a program that uses only rayon sees fixed indices. In one that *mixes*, a
//! thread that comes to open work from a call of ours takes any free desk. So it needs no free
//! worker.

use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, fence};

use crossbeam_deque::{Injector, Stealer, Worker};
use crossbeam_utils::CachePadded;

use super::bell::{self, Bell};
use super::mail::{has_own_mail, serve_own_mail};
use super::queues::Fifos;
use crate::scheduler::context::{self, this_thread};
use crate::scheduler::latch::CallId;
use crate::scheduler::owner::Owner;
use crate::scheduler::registry::Registry;
use crate::scheduler::slot::Slot;
use crate::scheduler::task_queue::Task;

pub(super) struct Desk {
    /// It carries the deque, and whatever users keep by index, from one holder to the next.
    holder: Owner,
    /// Only the holder may touch this.
    pub(super) own: Worker<Task>,
    pub(super) stealer: Stealer<Task>,
    /// Broadcasts, which only the holder runs.
    pub(super) mail: Injector<Task>,
    /// Whether some of the mail is urgent, and whether any thread may stand in for the desk's
    /// worker. `Relaxed`: a fence follows each change.
    pub(super) is_urgent: AtomicBool,
    pub(super) is_unattended: AtomicBool,
    pub(super) bell: Bell,
    /// The slot in which the holder is about to sleep in an open wait, or null. The sleeper's fence
    /// follows the store.
    pub(super) asleep_in: AtomicPtr<Slot>,
}

// SAFETY: `own` is the only field that is not `Sync`, and `holder` gives it to one thread at a
// time.
unsafe impl Sync for Desk {}

impl Desk {
    pub(super) fn is_free(&self) -> bool {
        self.holder.is_nobody()
    }

    pub(super) fn try_hold(&self) -> bool {
        self.holder.try_take(this_thread())
    }
}

/// The counts and flags are `Relaxed`: a `SeqCst` fence follows each change that a sleeper must
/// see.
pub(in crate::scheduler) struct Desks {
    pub(super) desks: Box<[CachePadded<Desk>]>,
    /// Jobs from threads that have no desk.
    pub(super) injected: Injector<Task>,
    /// For detached jobs.
    pub(super) fifos: Fifos,
    /// Whether a desk may be held by another than its worker.
    pub(super) is_mixed: AtomicBool,
    /// Whether a thread that is no worker holds desk 0 for good.
    pub(super) is_adopted: AtomicBool,
    /// Threads that wait for a desk, each in a slot. Workers at top level leave the desks to them.
    claimants: AtomicUsize,
    /// Keeps broadcasts in one order on all desks.
    pub(super) posting: Mutex<()>,
    /// At least the jobs in all mail.
    pub(super) letters: AtomicUsize,
    /// Holders that sleep in an open wait.
    pub(super) sleepers: CachePadded<AtomicUsize>,
    /// Holders that wait for another pool.
    pub(super) hosts: AtomicUsize,
}

impl Registry {
    /// They are made on first use, as many as the pool's size is then, and stay that many.
    #[inline]
    pub(in crate::scheduler) fn desks(&self) -> &Desks {
        self.desks.get_or_init(|| Desks::new(self.num_threads(), self.config.breadth_first))
    }

    pub(crate) fn num_desks(&self) -> usize {
        self.desks().desks.len()
    }
}

impl Desks {
    fn new(count: usize, breadth_first: bool) -> Self {
        let desk = |_| {
            let own = if breadth_first { Worker::new_fifo() } else { Worker::new_lifo() };
            CachePadded::new(Desk {
                holder: Owner::default(),
                stealer: own.stealer(),
                own,
                mail: Injector::new(),
                is_urgent: AtomicBool::new(false),
                is_unattended: AtomicBool::new(false),
                bell: Bell::default(),
                asleep_in: AtomicPtr::new(ptr::null_mut()),
            })
        };
        Self {
            desks: (0..count).map(desk).collect(),
            injected: Injector::new(),
            fifos: Fifos::new(count),
            is_mixed: AtomicBool::new(false),
            is_adopted: AtomicBool::new(false),
            claimants: AtomicUsize::new(0),
            posting: Mutex::new(()),
            letters: AtomicUsize::new(0),
            sleepers: CachePadded::default(),
            hosts: AtomicUsize::new(0),
        }
    }

    /// Whether a worker at top level could get a desk.
    #[inline]
    pub(in crate::scheduler) fn has_vacancy(&self) -> bool {
        !self.is_mixed.load(Relaxed) || self.claimants.load(Relaxed) == 0 && self.has_a_free_one()
    }

    fn has_a_free_one(&self) -> bool {
        self.desks.iter().any(|desk| desk.is_free())
    }

    /// Holds a desk for the `worker` at top level.
    pub(in crate::scheduler) fn hold_for_worker(&self, worker: usize) -> Option<usize> {
        (self.claimants.load(Relaxed) == 0).then(|| self.try_hold(Some(worker)))?
    }

    /// Holds the desk numbered `own` if it can, and otherwise any.
    pub(super) fn try_hold(&self, own: Option<usize>) -> Option<usize> {
        own.filter(|&own| self.desks.get(own).is_some_and(|desk| desk.try_hold())).or_else(|| {
            self.mix();
            // Workers start from the lowest index, so the highest desks are the least wanted.
            self.desks.iter().rposition(|desk| desk.try_hold())
        })
    }

    pub(super) fn mix(&self) {
        if !self.is_mixed.load(Relaxed) {
            self.is_mixed.store(true, Relaxed);
        }
    }

    /// Holds a desk. If there is none, it waits in `slot`, which this thread must own, until there
    /// is one or `call` is `done`.
    ///
    /// Each holder is in open work, and all that takes part in that within the pool has a desk, so
    /// it ends without this thread. `docs/rayon-core.md` has the limits for work that leaves it.
    pub(super) fn hold_unless(
        &self,
        slot: &Slot,
        call: CallId,
        done: &dyn Fn() -> bool,
    ) -> Option<usize> {
        let registry = slot.registry();
        let own = context::worker_index_in(registry);
        let mut held = self.try_hold(own);
        while held.is_none() && !done() {
            // The mail may need a worker of this pool, so it is run with no claim.
            serve_own_mail();
            self.claimants.fetch_add(1, Relaxed);
            let mut backoff = registry.backoff();
            while held.is_none() && !done() && !has_own_mail() {
                if !backoff.snooze() {
                    bell::sleep_in(slot, call, done, || self.has_a_free_one().then_some(()));
                    backoff.reset();
                }
                held = self.try_hold(own);
            }
            self.claimants.fetch_sub(1, Relaxed);
            registry.wake_for_freed_work();
        }
        held
    }

    /// Only the holder may call this. It must then search, or wake a worker for the work that is
    /// freed.
    pub(super) fn release(&self, registry: &Registry, index: usize) {
        let desk = &self.desks[index];
        desk.holder.give_up();
        // Pairs with the fences of claimants, of posters, and of threads that are going to sleep.
        // Loom cannot see the mail, which is in a crossbeam queue.
        fence(SeqCst);
        if !desk.mail.is_empty() {
            registry.rouse_all();
        } else if self.claimants.load(Relaxed) > 0 {
            registry.nudge_waiters();
        }
    }
}
