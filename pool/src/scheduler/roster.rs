//! Which workers a pool should have, which it has, and starting those that it lacks.
//!
//! Each index has a line, which goes round these states under one lock:
//!
//! ```text
//! Vacant -> (Described ->) Starting -> Running -> Leaving -> Vacant
//! ```
//!
//! The indices below the *quota* may have a thread. It is the least number that leaves `n` workers
//! that do not block, and zero once the pool has ended. A wake starts the lowest vacant one. A
//! worker at or above the quota is *surplus*, and leaves when it is next idle.
//!
//! A spawn handler keeps its join handles to itself, and may hold a worker back for good. So the
//! end of a pool waits for a `Described` worker only if it is needed, and a team only so long.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use super::config::MAX_WORKERS;
use super::counters::{SharedCounters, WorkerTable};
use super::error::{Cause, ThreadPoolBuildError};
use super::open::Desks;
use super::registry::Registry;
use super::thread_builder::ThreadBuilder;
use crate::os::thread::{self, Deadline};
use crate::tuning::START_PATIENCE;

thread_local! {
    /// Whether this thread is a worker that others may be waiting for. It waits for none itself.
    static IS_AWAITED: Cell<bool> = const { Cell::new(false) };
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

#[derive(Default)]
struct Line {
    state: State,
    is_blocking: bool,
    thread: Option<JoinHandle<()>>,
    counters: SharedCounters,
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
    /// Whether the system has refused a thread. Wakes then ask for no more, which would slow each.
    refused: bool,
    /// Whether somebody has waited for the `coming` in vain, since the last one came.
    stalled: bool,
    /// Whether a spawn handler has dropped a worker unrun.
    orphaned: bool,
    ended: bool,
    /// Whether the pool's owner has stopped waiting, so that no worker may begin any more.
    closed: bool,
}

pub(super) struct Roster {
    book: Mutex<Book>,
    changed: Condvar,
    /// These are written under the lock. `Relaxed`: the fences of `idle` order them. Once a worker
    /// has been present, one is present or startable until the end.
    quota: AtomicUsize,
    present: AtomicUsize,
    has_surplus: AtomicBool,
    pub(super) table: WorkerTable,
}

impl Roster {
    pub(super) fn new(size: usize) -> Self {
        let lines: Vec<_> = (0..size).map(|_| Line::default()).collect();
        Self {
            table: WorkerTable::new(counters_of(&lines)),
            book: Mutex::new(Book { lines, listed: size, ..Book::default() }),
            changed: Condvar::new(),
            quota: AtomicUsize::new(0),
            present: AtomicUsize::new(0),
            has_surplus: AtomicBool::new(false),
        }
    }

    #[inline]
    pub(super) fn is_surplus(&self, index: usize) -> bool {
        index >= self.quota.load(Relaxed)
    }
}

fn counters_of(lines: &[Line]) -> Vec<SharedCounters> {
    lines.iter().map(|line| Arc::clone(&line.counters)).collect()
}

impl Registry {
    pub(super) fn roster(&self) -> Locked<'_> {
        let book = self.roster.book.lock().unwrap_or_else(PoisonError::into_inner);
        Locked { registry: self, book }
    }

    /// Whether there is something for the worker `index` alone to do: to leave, or to run its mail.
    #[inline]
    pub(super) fn summons(&self, index: usize) -> bool {
        self.roster.is_surplus(index) || self.desks.get().is_some_and(|desks| desks.summons(index))
    }

    /// Whether a worker has yet to wake and see that it is summoned. No other may sleep meanwhile:
    /// it could take that one's signal, since signals are anonymous.
    pub(super) fn is_summoned_dozing(&self) -> bool {
        (self.roster.has_surplus.load(Relaxed) || self.desks.get().is_some_and(Desks::has_mail))
            && {
                let lines = &self.roster().book.lines;
                let is_dozing = |index: &usize| lines[*index].counters.is_dozing.load(Relaxed);
                (0..lines.len()).filter(is_dozing).any(|index| self.summons(index))
            }
    }

    /// Starts every worker, and waits for none.
    pub(crate) fn start_all(&self) -> Result<(), ThreadPoolBuildError> {
        let mut roster = self.roster();
        while roster.start_counted()? {}
        Ok(())
    }

    /// Whether the pool has a worker. If it has none, this tries to start one.
    #[inline]
    pub(super) fn has_a_worker(&self) -> bool {
        self.roster.present.load(Relaxed) > 0 || self.roster().start_first()
    }
}

/// The roster, under its lock. No user code runs meanwhile, and nothing wakes a worker.
pub(super) struct Locked<'a> {
    registry: &'a Registry,
    book: MutexGuard<'a, Book>,
}

impl Locked<'_> {
    /// Brings all that follows from the lines up to date.
    pub(super) fn recount(&mut self) {
        let (registry, book) = (self.registry, &mut *self.book);
        let mut quota = if book.ended { 0 } else { registry.num_threads() };
        for (index, line) in book.lines.iter().enumerate() {
            quota += usize::from(line.is_blocking && index < quota && quota < MAX_WORKERS);
        }
        book.lines.resize_with(book.lines.len().max(quota), Line::default);

        let count = |lines: &[Line], states: &[State]| {
            lines.iter().filter(|line| states.contains(&line.state)).count()
        };
        let (wanted, surplus) = book.lines.split_at(quota);
        let present = count(&book.lines, &[State::Described, State::Starting, State::Running]);
        let most = match registry.config.is_fixed {
            _ if book.refused => 0,
            true => usize::from(book.orphaned && present == 0),
            false => usize::MAX,
        };
        registry.idle.set_startable(count(wanted, &[State::Vacant]).min(most));
        let coming = count(wanted, &[State::Described, State::Starting, State::Leaving]);
        book.stalled &= coming >= book.coming;
        book.coming = coming;
        registry.roster.has_surplus.store(count(surplus, &[State::Running]) > 0, Relaxed);
        registry.roster.present.store(present, Relaxed);
        registry.roster.quota.store(quota, Relaxed);
        registry.roster.changed.notify_all();
    }

    fn set(&mut self, index: usize, state: State) {
        let line = &mut self.book.lines[index];
        line.state = state;
        line.counters.running.store(!matches!(state, State::Vacant | State::Described), Relaxed);
        self.recount();
    }

    fn list(&mut self, listed: usize) {
        self.book.listed = listed;
        self.registry.roster.table.replace(counters_of(&self.book.lines[..listed]));
    }

    fn builder(&self, index: usize) -> ThreadBuilder {
        let counters = Arc::clone(&self.book.lines[index].counters);
        ThreadBuilder::new(self.registry.share(), index, counters)
    }

    /// Starts the lowest vacant worker, if any may be started. Before it unlocks, the caller must
    /// count the worker as a searcher.
    fn start(&mut self) -> Result<bool, ThreadPoolBuildError> {
        let vacant = self.book.lines.iter().position(|line| line.state == State::Vacant);
        let Some(index) = vacant.filter(|_| self.registry.idle.startable() > 0) else {
            return Ok(false);
        };
        match self.builder(index).spawn() {
            Ok(thread) => self.book.lines[index].thread = Some(thread),
            Err(error) => {
                self.book.refused = true;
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

    /// Starts a worker for a wake, which has counted it.
    pub(super) fn start_for_wake(mut self) -> bool {
        self.start().unwrap_or(false)
    }

    fn start_counted(&mut self) -> Result<bool, ThreadPoolBuildError> {
        let started = self.start()?;
        if started {
            self.registry.idle.start_searching();
        }
        Ok(started)
    }

    #[cold]
    fn start_first(mut self) -> bool {
        self.registry.roster.present.load(Relaxed) > 0 || {
            self.forget_refusal();
            self.start_counted().unwrap_or(false)
        }
    }

    /// Whether the worker `index` has no thread that will look for its mail.
    pub(super) fn is_gone(&self, index: usize) -> bool {
        let is_gone = |line: &Line| matches!(line.state, State::Vacant | State::Leaving);
        self.book.lines.get(index).is_none_or(is_gone)
    }

    pub(super) fn is_away(&self, index: usize) -> bool {
        self.book.lines.get(index).is_some_and(|line| line.counters.is_away.load(Relaxed))
    }

    pub(super) fn forget_refusal(&mut self) {
        self.book.refused = false;
        self.recount();
    }

    /// Starts workers, and waits for them, until none is `missing` or no more are on their way.
    pub(super) fn muster(
        mut self,
        mut missing: impl FnMut() -> usize,
    ) -> Result<(), ThreadPoolBuildError> {
        let mut outcome = Ok(());
        while let missing @ 1.. = missing() {
            while missing > self.book.coming && self.registry.idle.startable() > 0 {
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
            let changed = &self.registry.roster.changed;
            let (book, has_news) =
                Deadline::after(START_PATIENCE).wait_while(changed, self.book, no_news);
            self.book = book;
            self.book.stalled |= !has_news;
        }
        outcome
    }

    /// Enters the worker numbered `index`, for a spawn handler to start.
    pub(super) fn describe(mut self, index: usize) -> ThreadBuilder {
        self.set(index, State::Described);
        self.builder(index).for_handler()
    }

    /// Lets this thread be the worker `index`, as a searcher, unless it comes too late.
    pub(super) fn begin(mut self, index: usize) -> bool {
        if self.book.lines[index].state == State::Described {
            if self.book.closed {
                return false;
            }
            self.set(index, State::Starting);
            self.registry.idle.start_searching();
        }
        IS_AWAITED.set(true);
        true
    }

    /// Says that this thread, the worker `index`, is free.
    pub(super) fn ready(mut self, index: usize) {
        IS_AWAITED.set(false);
        self.set(index, State::Running);
    }

    /// Has this thread, the idle worker `index`, be `Starting` again, unless a team counts on it.
    pub(super) fn step_out(mut self, index: usize) -> bool {
        let may = self.registry.idle.engage();
        if may {
            IS_AWAITED.set(true);
            self.set(index, State::Starting);
        }
        may
    }

    /// Has this thread, the idle worker `index`, leave if it is surplus, has no mail that it could
    /// run, and no team counts on it.
    pub(super) fn try_leave(mut self, index: usize) -> bool {
        let registry = self.registry;
        let has_mail = registry.desks.get().is_some_and(|desks| desks.summons(index));
        let leaves = registry.roster.is_surplus(index) && !has_mail && registry.idle.engage();
        if leaves {
            IS_AWAITED.set(true);
            self.set(index, State::Leaving);
            if self.abandon_mail(index) {
                drop(self);
                registry.rouse_all();
            }
        }
        leaves
    }

    /// Frees the line of a worker that has left, or that a spawn handler has dropped.
    pub(super) fn vacate(mut self, index: usize) {
        if self.book.lines[index].state == State::Leaving {
            IS_AWAITED.set(false);
        } else {
            self.book.orphaned = true;
        }
        let own = self.book.lines[index].thread.take();
        let earlier = own.and_then(|own| self.book.last_gone.replace(own));
        let (registry, leaves_mail) = (self.registry, self.abandon_mail(index));
        self.change(|locked| locked.set(index, State::Vacant));
        if leaves_mail {
            registry.rouse_all();
        }
        earlier.into_iter().for_each(|earlier| _ = thread::join(earlier, Deadline::NEVER));
    }

    fn abandon_mail(&self, index: usize) -> bool {
        self.registry.desks.get().is_some_and(|desks| desks.abandon_mail(index))
    }

    pub(super) fn set_blocking(self, index: usize, is_blocking: bool) {
        self.change(|locked| {
            // One that blocks in a handler has no work to wait for, and its spare would block too.
            let line = &mut locked.book.lines[index];
            line.is_blocking = is_blocking && line.state == State::Running;
            locked.book.refused &= !is_blocking;
        });
    }

    pub(super) fn resize(self, size: usize) -> Result<(), ThreadPoolBuildError> {
        let from = self.registry.num_threads();
        if self.registry.config.is_fixed && size > from {
            return Err(Cause::CannotGrow { from, to: size }.into());
        }
        self.change(|locked| {
            locked.registry.size.store(size, Relaxed);
            locked.forget_refusal();
            locked.list(size);
        });
        Ok(())
    }

    /// Tells every worker to leave.
    pub(super) fn end(self) {
        self.change(|locked| locked.book.ended = true);
    }

    /// Makes a change that may move the quota or free a line, unlocks, and wakes whom it concerns.
    fn change(mut self, change: impl FnOnce(&mut Self)) {
        let (registry, before) = (self.registry, self.registry.roster.quota.load(Relaxed));
        change(&mut self);
        self.recount();
        let must_leave = registry.roster.quota.load(Relaxed) < before
            && registry.roster.has_surplus.load(Relaxed);
        drop(self);
        if must_leave {
            registry.idle.wake_all(registry);
        }
        registry.wake_for_freed_work();
    }

    /// Waits until the pool has ended and its threads have, and returns `true`; or until
    /// `deadline`.
    pub(super) fn join(self, deadline: Deadline) -> bool {
        let has_thread = |line: &Line| !matches!(line.state, State::Vacant | State::Described);
        let is_alive = |book: &Book| !book.ended || book.lines.iter().any(has_thread);
        let (mut book, has_ended) =
            deadline.wait_while(&self.registry.roster.changed, self.book, is_alive);
        if !has_ended {
            return false;
        }
        book.closed = true;
        let last = book.last_gone.take();
        drop(book);
        last.is_none_or(|last| thread::join(last, deadline))
    }
}
