//! The state that all threads of one pool share, and what work it has for an idle worker.

use std::sync::{Arc, OnceLock, Weak};
use std::thread::JoinHandle;
use std::{io, ptr};

use crossbeam_utils::CachePadded;

use super::entry_queue::EntryQueue;
use super::indices::{BlockedWork, Indices};
use super::timestamps::Timestamps;
use crate::context::Priority;
use crate::os::cpus::{self, Mask};
use crate::os::{barrier, clock, fork};
use crate::scheduler::base::unwind::{PanicSink, catch};
use crate::scheduler::queue::injector::Injector;
use crate::scheduler::queue::queued::LogicalTime;
use crate::scheduler::sleep::capacity::{Capacity, Demand};
use crate::scheduler::sleep::idle::{Idle, Pool};
use crate::scheduler::sleep::spin::Spin;
use crate::scheduler::sleep::timer::Timer;
use crate::scheduler::slot::call::{Call, Concurrency, Owner};
use crate::scheduler::slot::nest::Nested;
use crate::scheduler::slot::region::RegionKind;
use crate::scheduler::slot::slots::Slots;
use crate::scheduler::slot::thread_slot::{OpenWork, Slot};
use crate::scheduler::threads::config::Config;
use crate::scheduler::threads::counters::SharedState;
use crate::scheduler::threads::size::Size;
use crate::scheduler::threads::worker_set::{Locked, MAX_WORKERS, WorkerPool, WorkerSet};
use crate::scheduler::threads::worker_thread::WorkerThread;
use crate::shim::Mutex;
use crate::shim::atomic::Ordering::{AcqRel, Relaxed};
use crate::shim::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize};

/// Starts a thread that runs the worker with that index.
pub(crate) type StartWorker = fn(&Registry, usize, SharedState) -> io::Result<JoinHandle<()>>;

/// Which threads may work, in a program that counts on rayon's.
#[derive(Clone, Copy)]
pub(crate) enum Restriction {
    /// Callers hand over, since the program may keep things for each worker.
    ToWorkers = 1,
    /// As `ToWorkers`, and a scope's body does not lend its permit to its tasks. A thread beyond
    /// `n` would wait for an index, perhaps under a lock that the others need.
    ToSize,
}

/// The atomics are `Relaxed` unless they say otherwise: each is a hint, or a fence follows its
/// rise.
pub(crate) struct Registry {
    pub(crate) config: Config,
    /// Whether the program or its environment has given the size.
    pub(crate) is_size_stated: AtomicBool,
    /// The `fork::generation` of the process that made the pool.
    generation: usize,
    /// How many CPUs the pool's maker could use, and which.
    pub(crate) cpus: usize,
    pub(crate) mask: Mask,
    pub(crate) slots: Slots,
    pub(crate) injector: Injector,
    pub(crate) entry: CachePadded<EntryQueue>,
    pub(crate) idle: Idle,
    pub(crate) timer: CachePadded<Timer>,
    pub(crate) worker_set: WorkerSet,
    /// Only a pool that rayon has used has them.
    pub(crate) indices: OnceLock<Indices>,
    /// The strictest `Restriction` that has been asked for.
    restriction: AtomicU8,
    /// See `lending`. Work may be listed here before the pool has indices.
    pub(crate) blocked: Mutex<Vec<BlockedWork>>,
    /// The pools that have calls beneath this one's work, once for each such piece. See `deadlock`.
    pub(crate) covered: Mutex<Vec<Arc<Registry>>>,
    /// Threads that sleep on a call and would help its descendants here.
    pub(crate) sleeping_waiters: CachePadded<AtomicUsize>,
    /// Workers that sleep with an earlier call to another pool beneath their wait.
    pub(crate) buried_waiters: AtomicUsize,
    /// The calls of `keep_warm` in progress.
    pub(crate) warm: AtomicUsize,
    /// See `spin`.
    yielders: AtomicUsize,
    /// Loops that could keep every worker waiting for a detached task.
    pub(crate) task_lenders: AtomicUsize,
    /// Whether there has ever been background work. Until then, one search serves both priorities.
    pub(crate) has_background: AtomicBool,
    /// The threads in background work that nap.
    pub(crate) napping: AtomicUsize,
    /// When a worker set out to leave its region, so that not all leave for the same work; or zero.
    pub(crate) preempted_at: CachePadded<AtomicU64>,
    pub(crate) timestamps: Timestamps,
    /// Whether detached tasks are dropped instead of run.
    pub(crate) discards: AtomicBool,
    /// One for the pool's handle, and one for each detached task until its thread releases it. The
    /// pool ends at zero.
    users: CachePadded<AtomicUsize>,
    start_worker: StartWorker,
    pub(crate) link: Arc<PoolLink>,
}

/// What a task's handle needs of its pool, which it may outlive.
pub(crate) struct PoolLink {
    pub(crate) registry: Weak<Registry>,
    pub(crate) panics: PanicSink,
}

/// Undoes a step in a pool when it is dropped, unless that is in the child of a `fork`.
pub(crate) struct Undo<'a, F: FnMut()>(pub(crate) &'a Registry, pub(crate) F);

impl<F: FnMut()> Drop for Undo<'_, F> {
    fn drop(&mut self) {
        if !self.0.is_inherited() {
            self.1();
        }
    }
}

impl Registry {
    /// Makes a pool, and starts no worker.
    pub(crate) fn new(size: Size, config: Config, start_worker: StartWorker) -> Arc<Self> {
        barrier::prepare(config.barrier);
        let registry = Arc::new_cyclic(|this| Self {
            cpus: config.cpus.unwrap_or_else(cpus::usable),
            link: Arc::new(PoolLink {
                registry: this.clone(),
                panics: PanicSink(config.panic_handler.clone()),
            }),
            restriction: AtomicU8::new(if config.hands_over {
                Restriction::ToWorkers as u8
            } else {
                0
            }),
            config,
            is_size_stated: AtomicBool::new(size.is_stated),
            generation: fork::generation(),
            mask: Mask::of_this_thread(),
            slots: Slots::new(),
            injector: Injector::default(),
            entry: CachePadded::default(),
            idle: Idle::new(if cfg!(loom) { size.threads + 1 } else { MAX_WORKERS }),
            timer: CachePadded::default(),
            worker_set: WorkerSet::new(size.threads),
            indices: OnceLock::new(),
            blocked: Mutex::default(),
            covered: Mutex::default(),
            sleeping_waiters: CachePadded::default(),
            buried_waiters: AtomicUsize::new(0),
            warm: AtomicUsize::new(0),
            yielders: AtomicUsize::new(0),
            task_lenders: AtomicUsize::new(0),
            has_background: AtomicBool::new(false),
            napping: AtomicUsize::new(0),
            preempted_at: CachePadded::default(),
            timestamps: Timestamps::default(),
            discards: AtomicBool::new(false),
            users: CachePadded::new(AtomicUsize::new(1)),
            start_worker,
        });
        registry.workers().recount();
        registry
    }

    #[inline]
    pub(crate) fn of(slot: &Slot) -> &Self {
        Self::of_call(&slot.call)
    }

    #[inline]
    pub(crate) fn of_call(call: &Call) -> &Self {
        // SAFETY: only `claim_slot` makes slots, with the registry that holds them. So that is
        // alive, and it is in an `Arc`, unmoved.
        unsafe { &*call.pool.cast() }
    }

    #[inline]
    pub(crate) fn has(&self, call: &Call) -> bool {
        ptr::eq(Self::of_call(call), self)
    }

    /// Makes this thread the owner of a free slot, in which tasks may be left if it `is_root`.
    #[inline]
    pub(crate) fn claim_slot(&self, is_root: bool) -> &Slot {
        self.slots.own(ptr::from_ref(self).cast(), is_root)
    }

    pub(crate) fn share(&self) -> Arc<Self> {
        self.link.registry.upgrade().expect("a borrowed registry has an owner")
    }

    #[inline]
    pub(crate) fn num_threads(&self) -> usize {
        self.worker_set.size()
    }

    #[inline]
    pub(crate) fn limits_callers(&self) -> bool {
        self.config.limits_callers.unwrap_or_else(|| self.is_size_stated.load(Relaxed))
    }

    /// Whether this is the copy that the child of a `fork` has of its parent's pool.
    #[inline]
    pub(crate) fn is_inherited(&self) -> bool {
        self.generation != fork::generation()
    }

    #[inline]
    pub(crate) fn capacity(&self) -> &Capacity {
        self.idle.capacity()
    }

    #[inline]
    pub(crate) fn spin(&self) -> Spin<'_> {
        Spin {
            fixed: self.config.spin,
            size: self.num_threads(),
            cpus: self.cpus,
            warm: &self.warm,
            yielders: &self.yielders,
        }
    }

    pub(crate) fn workers(&self) -> Locked<'_> {
        self.worker_set.lock(self)
    }

    /// Whether the pool has a worker. If it has none, this tries to start one.
    #[inline]
    pub(crate) fn has_a_worker(&self) -> bool {
        self.worker_set.has_any() || self.workers().start_first()
    }

    /// The thread indices. They are made on first use, as many as the pool's size is then, and stay
    /// that many.
    pub(crate) fn indices(&self) -> &Indices {
        self.indices.get_or_init(|| Indices::new(self.num_threads()))
    }

    /// Whether the program has asked for an index, or has broadcast, and so may keep things for
    /// each thread.
    #[inline]
    pub(crate) fn knows_threads(&self) -> bool {
        self.indices.get().is_some_and(Indices::are_used)
    }

    /// Imposes `restriction` on all later calls.
    #[inline]
    pub(crate) fn restrict(&self, restriction: Restriction) -> &Self {
        if !self.is_restricted(restriction) {
            self.restriction.fetch_max(restriction as u8, Relaxed);
        }
        self
    }

    #[inline]
    pub(crate) fn is_restricted(&self, restriction: Restriction) -> bool {
        self.restriction.load(Relaxed) >= restriction as u8
    }

    /// What is left of a call's `concurrency` if the pool keeps to its size. A body outside the
    /// pool has no index, and so still lends.
    #[inline]
    pub(crate) fn allowed<'a>(&self, concurrency: Concurrency<'a>) -> Concurrency<'a> {
        let may_lend = |_: &&_| {
            !self.is_restricted(Restriction::ToSize) || concurrency.call.has_external_scope()
        };
        Concurrency { lender: concurrency.lender.filter(may_lend), ..concurrency }
    }

    /// Keeps the pool from ending until `release`, unless it has ended.
    pub(crate) fn try_keep(&self) -> bool {
        // Relaxed: the queue carries this to the thread that releases.
        self.users.fetch_update(Relaxed, Relaxed, |users| (users > 0).then(|| users + 1)).is_ok()
    }

    #[inline]
    pub(crate) fn now(&self) -> LogicalTime {
        // In this order, the tasks that are older than a counted call are counted too.
        let calls = self.entry.arrivals();
        LogicalTime { tasks: self.injector.now(), calls }
    }

    /// Has the detached tasks in threads' queues count as older than the call that this thread
    /// begins.
    #[inline]
    pub(crate) fn note_new_call(&self) {
        if self.users.load(Relaxed) > 1 && self.has_local_tasks() {
            self.entry.next_number();
        }
    }

    /// The timestamp for a task that a worker takes from the pool's queues. The task needs none
    /// unless taking it passes over a fork or a scope's task.
    pub(crate) fn timestamp_for_queued(&self) -> u64 {
        if !clock::EXISTS || !self.has_forks() {
            return 0;
        }
        self.timestamps.turn_on();
        self.timestamps.now()
    }

    /// Counts off that many `users`, and returns whether that ended the pool.
    pub(crate) fn release(&self, users: usize) -> bool {
        // Pairs with the other releases: finished tasks come before the end. Loom cannot see the
        // acquire, since `end` fences too.
        let is_last = users > 0 && self.users.fetch_sub(users, AcqRel) == users;
        if is_last {
            self.workers().end();
        }
        is_last
    }

    /// Runs user code that has no caller to take its panic.
    pub(crate) fn run_unobserved(&self, body: impl FnOnce()) {
        if let Err(payload) = catch(body) {
            self.link.panics.take(payload);
        }
    }

    /// Whether a worker is free or could be started, and may begin work of that `demand`.
    #[inline]
    pub(crate) fn has_worker_for(&self, demand: Demand) -> bool {
        let counts = self.capacity().counts();
        (counts.free() > 0 || self.idle.startable() > 0)
            && counts.allows(demand, self.num_threads())
    }

    pub(crate) fn demand_of_tasks(&self) -> Demand {
        if self.task_lenders.load(Relaxed) > 0 { Demand::Spare } else { Demand::Task }
    }

    pub(crate) fn demand_of(&self, work: OpenWork<'_>) -> Demand {
        // Another caller may then be in the background, where it naps and leaves its CPU to this.
        let comes_first = || {
            self.has_background.load(Relaxed)
                && work.ancestry().context.priority() == Priority::Normal
        };
        let is_lent = self.allowed(work.concurrency()).is_lent();
        if is_lent && self.num_threads() == 1 {
            Demand::Spare
        } else if work.is_a(RegionKind::Loop) && !is_lent && !comes_first() {
            Demand::Loop
        } else {
            Demand::Task
        }
    }

    /// Whether a thread works on a call of its own, or waits for its turn to. One that is not
    /// counted has listed its slot.
    #[cold]
    pub(crate) fn has_a_caller(&self) -> bool {
        let counts = self.capacity().counts();
        // A further slot may still show an earlier owner's call.
        let has_caller = |slot: &Slot| {
            slot.is_owned() && slot.call.is_owned_by(Owner::Caller) && !slot.root().is_a_workers()
        };
        counts.callers() > 0 || counts.has_waiting() || self.slots.listed().any(has_caller)
    }

    /// Whether any fork or scope is open.
    pub(crate) fn has_forks(&self) -> bool {
        let is_a_fork =
            |work: OpenWork<'_>| !work.is_a(RegionKind::Loop) && !work.is_a(RegionKind::Team);
        self.slots.listed().flat_map(Slot::open_work).any(is_a_fork)
    }

    /// How many more workers could begin `work`, at most.
    #[inline]
    pub(crate) fn free_permits(&self, work: OpenWork<'_>) -> usize {
        self.free_permits_at(work, || self.demand_of(work))
    }

    /// As `free_permits`, if the work had that `demand`.
    #[inline]
    pub(crate) fn free_permits_at(&self, work: OpenWork<'_>, demand: impl Fn() -> Demand) -> usize {
        let in_call = self.allowed(work.concurrency()).free_permits(self.num_threads());
        if in_call > 0 && self.has_worker_for(demand()) { in_call } else { 0 }
    }

    /// Whether a detached task of `priority` is open to workers. No more background tasks start
    /// while one naps, or each would bring in a spare for the next.
    pub(crate) fn has_tasks(&self, priority: Priority) -> bool {
        match priority {
            Priority::Normal => self.injector.has(priority) || self.has_local_tasks(),
            Priority::Background => self.injector.has(priority) && self.napping.load(Relaxed) == 0,
        }
    }

    pub(crate) fn has_local_tasks(&self) -> bool {
        self.slots.roots().any(|slot| slot.tasks.has_detached())
    }

    /// Whether there is a detached task or a handed-over call of at `least` that priority.
    pub(crate) fn has_queued(&self, least: Priority) -> bool {
        self.entry.has_jobs(least) || self.has_tasks(Priority::Normal) || self.has_tasks(least)
    }

    /// An index whose next broadcast this thread may run: its `own`, or that of a worker which
    /// cannot come. A caller can finish its own broadcast alone, so for such a broadcast a busy
    /// worker counts as one that cannot come.
    #[inline]
    pub(crate) fn next_broadcast(&self, own: Option<usize>) -> Option<usize> {
        self.find_broadcast(self.indices_with_broadcasts()?, own, own.is_none())
    }

    #[inline]
    pub(crate) fn indices_with_broadcasts(&self) -> Option<&Indices> {
        self.indices.get().filter(|indices| indices.has_broadcasts())
    }

    /// All workers poll this during a broadcast, so only a caller locks each index.
    #[cold]
    fn find_broadcast(
        &self,
        indices: &Indices,
        own: Option<usize>,
        is_caller: bool,
    ) -> Option<usize> {
        let others = if is_caller { 0 } else { self.worker_set.first_absent() }..indices.len();
        let mut candidates = own.filter(|&own| own < indices.len()).into_iter().chain(others);
        candidates.find(|&index| {
            indices.runnable_broadcast(index).is_some_and(|is_stand_in| {
                own == Some(index) || self.workers().is_absent(index, is_stand_in)
            })
        })
    }
}

impl Pool for Registry {
    /// Deferred work counts unless the timer is kept.
    fn has_work(&self) -> bool {
        let is_open = |work: OpenWork<'_>| {
            work.is_a(RegionKind::Team)
                || self.free_permits(work) > 0 && !(work.due().is_pending() && self.timer.is_kept())
        };
        let has_tasks =
            || Priority::DESCENDING.into_iter().any(|priority| self.has_tasks(priority));
        let broadcast = || self.find_broadcast(self.indices_with_broadcasts()?, None, false);
        let has_urgent = || self.entry.has_urgent_jobs() || broadcast().is_some();
        self.slots.listed().flat_map(Slot::open_work).any(is_open)
            || self.has_worker_for(self.demand_of_tasks()) && has_tasks()
            || self.has_worker_for(Demand::Task) && self.entry.has_jobs(Priority::Background)
            || self.has_worker_for(Demand::Urgent) && has_urgent()
    }

    fn start_worker(&self) -> bool {
        self.workers().start().unwrap_or(false)
    }

    fn count_wake(&self) {
        // SAFETY: the reference stays within this call.
        if let Some(worker) = unsafe { WorkerThread::current() } {
            worker.state.wakes_sent.bump();
        }
    }
}

impl WorkerPool for Registry {
    fn idle(&self) -> &Idle {
        &self.idle
    }

    fn is_fixed(&self) -> bool {
        self.config.is_fixed
    }

    fn spawn(&self, index: usize, state: SharedState) -> io::Result<JoinHandle<()>> {
        (self.start_worker)(self, index, state)
    }
}
