//! Which workers a pool should have, which it has, and starting those that it lacks.
//!
//! Each index has an entry, which goes round these states under one lock:
//!
//! ```text
//! Vacant -> (Described ->) Starting -> Running -> Leaving -> Vacant
//! ```
//!
//! The indices below the *quota* may have a thread. It is the least number that leaves `n` workers
//! and the spares that have been asked for unblocked, and zero once the pool has ended. A wake
//! starts the lowest vacant one. A worker at or above the quota is *surplus*, and leaves when it is
//! next idle.
//!
//! A spawn handler keeps its join handles to itself, and may hold a worker back for good. So the
//! end of a pool waits for a `Described` worker only if it is needed, and a team waits only for a
//! limited time.

use std::io;
use std::sync::{Arc, PoisonError};
use std::thread::JoinHandle;

use crossbeam_utils::CachePadded;

use super::counters::{SharedState, WorkerTable};
use super::error::{Cause, MAX_THREADS, ThreadPoolBuildError};
use crate::os::thread::{self, Deadline};
use crate::scheduler::sleep::idle::{Idle, Pool};
use crate::shim::atomic::Ordering::Relaxed;
use crate::shim::atomic::{AtomicBool, AtomicUsize};
use crate::shim::{Condvar, Mutex, MutexGuard, thread_cells};
use crate::tuning::START_PATIENCE;

/// The most workers at one time, with the spares.
pub(crate) const MAX_WORKERS: usize = 2 * MAX_THREADS;

thread_cells! {
    /// Whether this thread is a worker that others may be waiting for. It waits for none itself.
    static IS_AWAITED: bool = false;
}

/// What the set needs of its pool.
pub(crate) trait WorkerPool: Pool {
    fn idle(&self) -> &Idle;

    /// Whether a spawn handler has started the workers.
    fn is_fixed(&self) -> bool;

    /// Runs the worker `index` on a new thread.
    fn spawn(&self, index: usize, state: SharedState) -> io::Result<JoinHandle<()>>;
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Vacant,
    /// In the hands of a spawn handler.
    Described,
    /// It has a thread, which is in the start handler or has stepped out to report an event.
    Starting,
    Running,
    /// In the exit handler.
    Leaving,
}

/// Why a worker lets a spare start in its place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pause {
    Blocking,
    /// It sleeps as a waiter, and nobody else runs its broadcasts.
    Waiting,
}

/// What the set knows of the worker with one index.
#[derive(Default)]
struct WorkerEntry {
    state: State,
    pause: Option<Pause>,
    thread: Option<JoinHandle<()>>,
    shared: SharedState,
}

impl WorkerEntry {
    fn is_absent(&self) -> bool {
        matches!(self.state, State::Vacant | State::Leaving) || self.pause == Some(Pause::Blocking)
    }
}

/// The state under the set's lock.
#[derive(Default)]
struct Inner {
    entries: Vec<WorkerEntry>,
    /// How many entries the table shows.
    listed: usize,
    /// Workers that will be free without another start, unless a handler holds them back.
    coming: usize,
    /// The thread that left last. Each joins the one before, so joining this one joins them all.
    last_gone: Option<JoinHandle<()>>,
    /// The urgent calls that have a spare.
    spares: usize,
    /// Whether somebody has waited for the `coming` in vain, since the last one came.
    stalled: bool,
    /// Whether a spawn handler has dropped a worker unrun.
    orphaned: bool,
    ended: bool,
    /// Whether the pool's owner has stopped waiting, so that no worker may begin any more.
    closed: bool,
}

/// The atomics are written under the lock. `Relaxed`: the fences of `idle` order them.
pub(crate) struct WorkerSet {
    inner: CachePadded<Mutex<Inner>>,
    changed: Condvar,
    /// The pool's `n`.
    size: AtomicUsize,
    quota: AtomicUsize,
    /// Once a worker has been present, one is present or startable until the end.
    present: AtomicUsize,
    /// No worker with a lower index is absent.
    first_absent: AtomicUsize,
    /// Whether one spare may stay for good, so that it is not started anew each time.
    keeps_spare: AtomicBool,
    /// Whether the system has refused a thread. Wakes then ask for no more, which would slow each.
    is_refused: AtomicBool,
    pub(crate) table: WorkerTable,
}

impl WorkerSet {
    pub(crate) fn new(size: usize) -> Self {
        let entries: Vec<_> = (0..size).map(|_| WorkerEntry::default()).collect();
        let table = WorkerTable::new(states_of(&entries));
        let inner =
            CachePadded::new(Mutex::new(Inner { entries, listed: size, ..Inner::default() }));
        Self {
            inner,
            changed: Condvar::default(),
            size: AtomicUsize::new(size),
            quota: AtomicUsize::new(0),
            present: AtomicUsize::new(0),
            first_absent: AtomicUsize::new(0),
            keeps_spare: AtomicBool::new(false),
            is_refused: AtomicBool::new(false),
            table,
        }
    }

    #[inline]
    pub(crate) fn size(&self) -> usize {
        self.size.load(Relaxed)
    }

    #[inline]
    pub(crate) fn is_surplus(&self, index: usize) -> bool {
        index >= self.quota.load(Relaxed)
    }

    #[inline]
    pub(crate) fn has_any(&self) -> bool {
        self.present.load(Relaxed) > 0
    }

    pub(crate) fn first_absent(&self) -> usize {
        self.first_absent.load(Relaxed)
    }

    pub(crate) fn keeps_spare(&self) -> bool {
        self.keeps_spare.load(Relaxed)
    }

    pub(crate) fn is_refused(&self) -> bool {
        self.is_refused.load(Relaxed)
    }

    pub(crate) fn lock<'a>(&'a self, pool: &'a dyn WorkerPool) -> Locked<'a> {
        Locked { set: self, pool, inner: self.inner.lock().unwrap_or_else(PoisonError::into_inner) }
    }
}

fn states_of(entries: &[WorkerEntry]) -> Vec<SharedState> {
    entries.iter().map(|entry| Arc::clone(&entry.shared)).collect()
}

/// The set, under its lock. No user code runs meanwhile, and nothing wakes a worker.
pub(crate) struct Locked<'a> {
    set: &'a WorkerSet,
    pool: &'a dyn WorkerPool,
    inner: MutexGuard<'a, Inner>,
}

impl Locked<'_> {
    /// Brings all that follows from the entries up to date.
    pub(crate) fn recount(&mut self) {
        let set = self.set;
        let inner = &mut *self.inner;
        // A spare is one more than all that may be held up. After a shrink, or when workers come
        // back from `blocking`, more than `n` are at work.
        let at_work =
            if inner.spares > 0 { self.pool.idle().capacity().counts().workers() } else { 0 };
        let wanted = at_work.max(set.size() + usize::from(set.keeps_spare())) + inner.spares;
        let mut quota = if inner.ended { 0 } else { wanted.min(MAX_WORKERS) };
        for (index, entry) in inner.entries.iter().enumerate() {
            quota += usize::from(entry.pause.is_some() && index < quota && quota < MAX_WORKERS);
        }
        inner.entries.resize_with(inner.entries.len().max(quota), WorkerEntry::default);

        let count = |entries: &[WorkerEntry], states: &[State]| {
            entries.iter().filter(|entry| states.contains(&entry.state)).count()
        };
        let present = count(&inner.entries, &[State::Described, State::Starting, State::Running]);
        let most = match self.pool.is_fixed() {
            _ if set.is_refused() => 0,
            true => usize::from(inner.orphaned && present == 0),
            false => usize::MAX,
        };
        self.pool.idle().set_startable(count(&inner.entries[..quota], &[State::Vacant]).min(most));
        let coming =
            count(&inner.entries[..quota], &[State::Described, State::Starting, State::Leaving]);
        inner.stalled &= coming >= inner.coming;
        inner.coming = coming;
        set.present.store(present, Relaxed);
        let first_absent = inner.entries.iter().take_while(|entry| !entry.is_absent()).count();
        set.first_absent.store(first_absent, Relaxed);
        set.quota.store(quota, Relaxed);
        set.changed.notify_all();
    }

    fn set(&mut self, index: usize, state: State) {
        let entry = &mut self.inner.entries[index];
        entry.state = state;
        entry.shared.running.store(!matches!(state, State::Vacant | State::Described), Relaxed);
        self.recount();
    }

    fn list(&mut self, listed: usize) {
        self.inner.listed = listed;
        self.set.table.replace(states_of(&self.inner.entries[..listed]));
    }

    /// Starts the lowest vacant worker, if any may be started. Before it unlocks, the caller must
    /// count the worker as a searcher.
    pub(crate) fn start(&mut self) -> Result<bool, ThreadPoolBuildError> {
        let vacant = self.inner.entries.iter().position(|entry| entry.state == State::Vacant);
        let Some(index) = vacant.filter(|_| self.pool.idle().startable() > 0) else {
            return Ok(false);
        };
        match self.pool.spawn(index, Arc::clone(&self.inner.entries[index].shared)) {
            Ok(thread) => self.inner.entries[index].thread = Some(thread),
            Err(error) => {
                self.set.is_refused.store(true, Relaxed);
                self.recount();
                return Err(Cause::Spawn { index, error }.into());
            }
        }
        self.set(index, State::Starting);
        if index >= self.inner.listed {
            self.list(index + 1);
        }
        Ok(true)
    }

    /// Starts every worker but the spares, and waits for none.
    pub(crate) fn start_all(mut self) -> Result<(), ThreadPoolBuildError> {
        let is_vacant = |entry: &WorkerEntry| entry.state == State::Vacant;
        while self.inner.entries.iter().take(self.set.size()).any(is_vacant) {
            if !self.start_counted()? {
                break;
            }
        }
        Ok(())
    }

    fn start_counted(&mut self) -> Result<bool, ThreadPoolBuildError> {
        let started = self.start()?;
        if started {
            self.pool.idle().start_searching();
        }
        Ok(started)
    }

    #[cold]
    pub(crate) fn start_first(mut self) -> bool {
        if self.set.has_any() {
            return true;
        }
        self.forget_refusal();
        self.start_counted().unwrap_or(false)
    }

    /// Whether the worker `index` has no thread or is in `blocking`. With `counts_busy`, a worker
    /// that is at work is absent too.
    pub(crate) fn is_absent(&self, index: usize, counts_busy: bool) -> bool {
        self.inner.entries.get(index).is_none_or(|entry| {
            entry.is_absent() || counts_busy && entry.shared.is_at_work.load(Relaxed)
        })
    }

    pub(crate) fn forget_refusal(&mut self) {
        self.set.is_refused.store(false, Relaxed);
        self.recount();
    }

    /// Unlocks, and has each worker whose index `is_wanted` look at the pool before it sleeps on.
    pub(crate) fn wake_by_name(self, is_wanted: impl Fn(usize) -> bool) {
        let entries = self.inner.entries.iter().enumerate();
        let wanted =
            entries.filter(|&(index, _)| is_wanted(index)).map(|(_, entry)| &entry.shared.sleep);
        let pool = self.pool;
        let must_wake = pool.idle().wake_by_name(wanted);
        drop(self);
        if must_wake {
            pool.idle().wake_all(pool);
        }
    }

    /// Starts workers, and waits for them, until none is `missing` or no more are on their way.
    pub(crate) fn start_and_wait(
        mut self,
        mut missing: impl FnMut() -> usize,
    ) -> Result<(), ThreadPoolBuildError> {
        let mut outcome = Ok(());
        while let missing @ 1.. = missing() {
            while missing > self.inner.coming && self.pool.idle().startable() > 0 {
                outcome = outcome.and(self.start_counted().map(drop));
            }
            let coming = self.inner.coming;
            if coming == 0
                || self.inner.stalled
                || IS_AWAITED.get()
                || thread::is_holding_others_up()
            {
                break;
            }
            let no_news = |inner: &Inner| inner.coming == coming;
            let changed = &self.set.changed;
            let (inner, has_news) =
                Deadline::after(START_PATIENCE).wait_while(changed, self.inner, no_news);
            self.inner = inner;
            self.inner.stalled |= !has_news;
        }
        outcome
    }

    /// Enters the worker numbered `index`, for a spawn handler to start.
    pub(crate) fn describe(mut self, index: usize) -> SharedState {
        self.set(index, State::Described);
        Arc::clone(&self.inner.entries[index].shared)
    }

    /// Lets this thread be the worker `index`, as a searcher, unless it comes too late.
    pub(crate) fn begin(mut self, index: usize) -> bool {
        if self.inner.entries[index].state == State::Described {
            if self.inner.closed {
                return false;
            }
            self.set(index, State::Starting);
            self.pool.idle().start_searching();
        }
        IS_AWAITED.set(true);
        true
    }

    /// Says that this thread, the worker `index`, is free.
    pub(crate) fn ready(mut self, index: usize) {
        IS_AWAITED.set(false);
        self.set(index, State::Running);
    }

    /// Has this thread, the idle worker `index`, be `Starting` again, unless a team counts on it.
    pub(crate) fn step_out(mut self, index: usize) -> bool {
        let may = self.pool.idle().capacity().try_remove_free();
        if may {
            IS_AWAITED.set(true);
            self.set(index, State::Starting);
        }
        may
    }

    /// Has this thread, the idle worker `index`, leave if it is surplus and no team counts on it.
    pub(crate) fn try_leave(mut self, index: usize) -> bool {
        let leaves = self.set.is_surplus(index) && self.pool.idle().capacity().try_remove_free();
        if leaves {
            IS_AWAITED.set(true);
            self.set(index, State::Leaving);
        }
        leaves
    }

    /// Frees the entry of a worker that has left, or that a spawn handler has dropped.
    pub(crate) fn vacate(mut self, index: usize) {
        if self.inner.entries[index].state == State::Leaving {
            IS_AWAITED.set(false);
        } else {
            self.inner.orphaned = true;
        }
        let own = self.inner.entries[index].thread.take();
        let earlier = own.and_then(|own| self.inner.last_gone.replace(own));
        self.change(|locked| locked.set(index, State::Vacant));
        if let Some(earlier) = earlier {
            thread::join(earlier, Deadline::NEVER);
        }
    }

    pub(crate) fn set_pause(self, index: usize, pause: Option<Pause>) {
        self.change(|locked| {
            // One that blocks in a handler has no work to wait for, and its spare would block too.
            let entry = &mut locked.inner.entries[index];
            entry.pause = pause.filter(|_| entry.state == State::Running);
            locked.set.is_refused.fetch_and(pause.is_none(), Relaxed);
        });
    }

    pub(crate) fn keep_spare(self) {
        self.change(|locked| locked.set.keeps_spare.store(true, Relaxed));
    }

    /// Allows one more worker until `remove_spare`. The caller must wake one.
    pub(crate) fn add_spare(mut self) {
        self.inner.spares += 1;
        self.set.keeps_spare.store(true, Relaxed);
        self.forget_refusal();
    }

    pub(crate) fn remove_spare(self) {
        self.change(|locked| locked.inner.spares -= 1);
    }

    pub(crate) fn resize(self, size: usize) -> Result<(), ThreadPoolBuildError> {
        let from = self.set.size();
        if self.pool.is_fixed() && size > from {
            return Err(Cause::CannotGrow { from, to: size }.into());
        }
        self.change(|locked| {
            locked.set.size.store(size, Relaxed);
            locked.forget_refusal();
            locked.list(size);
        });
        Ok(())
    }

    /// Tells every worker to leave.
    pub(crate) fn end(self) {
        self.change(|locked| locked.inner.ended = true);
    }

    /// Makes a change that may move the quota or free an entry, unlocks, and wakes whom it
    /// concerns.
    fn change(mut self, change: impl FnOnce(&mut Self)) {
        let Self { set, pool, .. } = self;
        change(&mut self);
        self.recount();
        self.wake_by_name(|index| set.is_surplus(index));
        pool.idle().wake_for_freed_work(pool);
    }

    /// Waits until the pool and its threads have ended, or until `deadline`. Returns whether they
    /// have ended.
    pub(crate) fn join(self, deadline: Deadline) -> bool {
        let has_thread =
            |entry: &WorkerEntry| !matches!(entry.state, State::Vacant | State::Described);
        let is_alive = |inner: &Inner| !inner.ended || inner.entries.iter().any(has_thread);
        let (mut inner, has_ended) = deadline.wait_while(&self.set.changed, self.inner, is_alive);
        if !has_ended {
            return false;
        }
        inner.closed = true;
        let last = inner.last_gone.take();
        drop(inner);
        last.is_none_or(|last| thread::join(last, deadline))
    }
}
