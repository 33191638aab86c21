//! Which workers a pool should have, which it has, and starting those that it lacks.
//!
//! Each index has a line, which goes round these states under one lock:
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
//! end of a pool waits for a `Described` worker only if it is needed, and a team only so long.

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

#[derive(Default)]
struct Line {
    state: State,
    pause: Option<Pause>,
    thread: Option<JoinHandle<()>>,
    shared: SharedState,
}

impl Line {
    fn is_absent(&self) -> bool {
        matches!(self.state, State::Vacant | State::Leaving) || self.pause == Some(Pause::Blocking)
    }
}

#[derive(Default)]
struct Book {
    lines: Vec<Line>,
    /// How many lines the table shows.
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
    book: CachePadded<Mutex<Book>>,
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
        let lines: Vec<_> = (0..size).map(|_| Line::default()).collect();
        let table = WorkerTable::new(states_of(&lines));
        let book = CachePadded::new(Mutex::new(Book { lines, listed: size, ..Book::default() }));
        let (changed, quota, present, first_absent, keeps_spare, is_refused) = Default::default();
        Self {
            book,
            changed,
            size: AtomicUsize::new(size),
            quota,
            present,
            first_absent,
            keeps_spare,
            is_refused,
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
        Locked { set: self, pool, book: self.book.lock().unwrap_or_else(PoisonError::into_inner) }
    }
}

fn states_of(lines: &[Line]) -> Vec<SharedState> {
    lines.iter().map(|line| Arc::clone(&line.shared)).collect()
}

/// The set, under its lock. No user code runs meanwhile, and nothing wakes a worker.
pub(crate) struct Locked<'a> {
    set: &'a WorkerSet,
    pool: &'a dyn WorkerPool,
    book: MutexGuard<'a, Book>,
}

impl Locked<'_> {
    /// Brings all that follows from the lines up to date.
    pub(crate) fn recount(&mut self) {
        let (set, book) = (self.set, &mut *self.book);
        // A spare is one more than all that may be held up. After a shrink, or when workers come
        // back from `blocking`, more than `n` are at work.
        let at_work =
            if book.spares > 0 { self.pool.idle().capacity().counts().workers() } else { 0 };
        let wanted = at_work.max(set.size() + usize::from(set.keeps_spare())) + book.spares;
        let mut quota = if book.ended { 0 } else { wanted.min(MAX_WORKERS) };
        for (index, line) in book.lines.iter().enumerate() {
            quota += usize::from(line.pause.is_some() && index < quota && quota < MAX_WORKERS);
        }
        book.lines.resize_with(book.lines.len().max(quota), Line::default);

        let count = |lines: &[Line], states: &[State]| {
            lines.iter().filter(|line| states.contains(&line.state)).count()
        };
        let present = count(&book.lines, &[State::Described, State::Starting, State::Running]);
        let most = match self.pool.is_fixed() {
            _ if set.is_refused() => 0,
            true => usize::from(book.orphaned && present == 0),
            false => usize::MAX,
        };
        self.pool.idle().set_startable(count(&book.lines[..quota], &[State::Vacant]).min(most));
        let coming =
            count(&book.lines[..quota], &[State::Described, State::Starting, State::Leaving]);
        book.stalled &= coming >= book.coming;
        book.coming = coming;
        set.present.store(present, Relaxed);
        let first_absent = book.lines.iter().take_while(|line| !line.is_absent()).count();
        set.first_absent.store(first_absent, Relaxed);
        set.quota.store(quota, Relaxed);
        set.changed.notify_all();
    }

    fn set(&mut self, index: usize, state: State) {
        let line = &mut self.book.lines[index];
        line.state = state;
        line.shared.running.store(!matches!(state, State::Vacant | State::Described), Relaxed);
        self.recount();
    }

    fn list(&mut self, listed: usize) {
        self.book.listed = listed;
        self.set.table.replace(states_of(&self.book.lines[..listed]));
    }

    /// Starts the lowest vacant worker, if any may be started. Before it unlocks, the caller must
    /// count the worker as a searcher.
    pub(crate) fn start(&mut self) -> Result<bool, ThreadPoolBuildError> {
        let vacant = self.book.lines.iter().position(|line| line.state == State::Vacant);
        let Some(index) = vacant.filter(|_| self.pool.idle().startable() > 0) else {
            return Ok(false);
        };
        match self.pool.spawn(index, Arc::clone(&self.book.lines[index].shared)) {
            Ok(thread) => self.book.lines[index].thread = Some(thread),
            Err(error) => {
                self.set.is_refused.store(true, Relaxed);
                self.recount();
                return Err(Cause::Spawn { index, error }.into());
            }
        }
        self.set(index, State::Starting);
        if index >= self.book.listed {
            self.list(index + 1);
        }
        Ok(true)
    }

    /// Starts every worker but the spares, and waits for none.
    pub(crate) fn start_all(mut self) -> Result<(), ThreadPoolBuildError> {
        let is_vacant = |line: &Line| line.state == State::Vacant;
        while self.book.lines.iter().take(self.set.size()).any(is_vacant) && self.start_counted()? {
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
        self.set.has_any() || {
            self.forget_refusal();
            self.start_counted().unwrap_or(false)
        }
    }

    /// Whether the worker `index` has no thread or is in `blocking`, or if that `counts_busy`, at
    /// work.
    pub(crate) fn is_absent(&self, index: usize, counts_busy: bool) -> bool {
        self.book.lines.get(index).is_none_or(|line| {
            line.is_absent() || counts_busy && line.shared.is_at_work.load(Relaxed)
        })
    }

    pub(crate) fn forget_refusal(&mut self) {
        self.set.is_refused.store(false, Relaxed);
        self.recount();
    }

    /// Unlocks, and has each worker whose index `is_wanted` look at the pool before it sleeps on.
    pub(crate) fn wake_by_name(self, is_wanted: impl Fn(usize) -> bool) {
        let lines = self.book.lines.iter().enumerate();
        let wanted =
            lines.filter(|&(index, _)| is_wanted(index)).map(|(_, line)| &line.shared.sleep);
        let (pool, must_wake) = (self.pool, self.pool.idle().wake_by_name(wanted));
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
            while missing > self.book.coming && self.pool.idle().startable() > 0 {
                outcome = outcome.and(self.start_counted().map(drop));
            }
            let coming = self.book.coming;
            if coming == 0
                || self.book.stalled
                || IS_AWAITED.get()
                || thread::is_holding_others_up()
            {
                break;
            }
            let no_news = |book: &Book| book.coming == coming;
            let changed = &self.set.changed;
            let (book, has_news) =
                Deadline::after(START_PATIENCE).wait_while(changed, self.book, no_news);
            self.book = book;
            self.book.stalled |= !has_news;
        }
        outcome
    }

    /// Enters the worker numbered `index`, for a spawn handler to start.
    pub(crate) fn describe(mut self, index: usize) -> SharedState {
        self.set(index, State::Described);
        Arc::clone(&self.book.lines[index].shared)
    }

    /// Lets this thread be the worker `index`, as a searcher, unless it comes too late.
    pub(crate) fn begin(mut self, index: usize) -> bool {
        if self.book.lines[index].state == State::Described {
            if self.book.closed {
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

    /// Frees the line of a worker that has left, or that a spawn handler has dropped.
    pub(crate) fn vacate(mut self, index: usize) {
        if self.book.lines[index].state == State::Leaving {
            IS_AWAITED.set(false);
        } else {
            self.book.orphaned = true;
        }
        let own = self.book.lines[index].thread.take();
        let earlier = own.and_then(|own| self.book.last_gone.replace(own));
        self.change(|locked| locked.set(index, State::Vacant));
        earlier.into_iter().for_each(|earlier| _ = thread::join(earlier, Deadline::NEVER));
    }

    pub(crate) fn set_pause(self, index: usize, pause: Option<Pause>) {
        self.change(|locked| {
            // One that blocks in a handler has no work to wait for, and its spare would block too.
            let line = &mut locked.book.lines[index];
            line.pause = pause.filter(|_| line.state == State::Running);
            locked.set.is_refused.fetch_and(pause.is_none(), Relaxed);
        });
    }

    pub(crate) fn keep_spare(self) {
        self.change(|locked| locked.set.keeps_spare.store(true, Relaxed));
    }

    /// Allows one more worker until `remove_spare`. The caller must wake one.
    pub(crate) fn add_spare(mut self) {
        self.book.spares += 1;
        self.set.keeps_spare.store(true, Relaxed);
        self.forget_refusal();
    }

    pub(crate) fn remove_spare(self) {
        self.change(|locked| locked.book.spares -= 1);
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
        self.change(|locked| locked.book.ended = true);
    }

    /// Makes a change that may move the quota or free a line, unlocks, and wakes whom it concerns.
    fn change(mut self, change: impl FnOnce(&mut Self)) {
        let (set, pool) = (self.set, self.pool);
        change(&mut self);
        self.recount();
        self.wake_by_name(|index| set.is_surplus(index));
        pool.idle().wake_for_freed_work(pool);
    }

    /// Waits until the pool has ended and its threads have, and returns `true`; or until
    /// `deadline`.
    pub(crate) fn join(self, deadline: Deadline) -> bool {
        let has_thread = |line: &Line| !matches!(line.state, State::Vacant | State::Described);
        let is_alive = |book: &Book| !book.ended || book.lines.iter().any(has_thread);
        let (mut book, has_ended) = deadline.wait_while(&self.set.changed, self.book, is_alive);
        if !has_ended {
            return false;
        }
        book.closed = true;
        let last = book.last_gone.take();
        drop(book);
        last.is_none_or(|last| thread::join(last, deadline))
    }
}
