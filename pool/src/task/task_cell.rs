//! What a task and its handle share. Whoever takes the task from its cell first runs it, or drops
//! it.
//!
//! ```text
//! Queued -> Running -> Done -> Taken
//!    '------------------^  (dropped unrun)
//! ```
//!
//! User code, which here includes every drop and every waker, never runs under the cell's lock.
//! Programs queue millions of tasks, so what few of them need is boxed.

use std::mem;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};
use std::time::Duration;

use tussah_sync::{Backoff, WaitSet};

use super::spawn::Inherited;
use super::task_error::TaskError;
use crate::context::Token;
use crate::context::trace::Subscriber;
use crate::scheduler::{
    AwaitedTask, KeepAlive, PoolLink, Registry, SharedTask, catch, discard, is_in_a_pool,
    run_on_top, slot_number, spawn_keeping, wait_for_task,
};
use crate::shim::atomic::AtomicBool;

pub(super) type Body<T> = Box<dyn FnOnce() -> T + Send>;

pub(super) struct TaskCell<T> {
    state: Mutex<State<T>>,
    /// The stage, for a waiter, which may take no lock under its set's. `Relaxed`: they are written
    /// under the lock, and the set's fences order them.
    is_queued: AtomicBool,
    is_done: AtomicBool,
    /// The task's token.
    is_cancelled: AtomicBool,
    pool: Arc<PoolLink>,
}

struct State<T> {
    stage: Stage<T>,
    handle: Handle,
}

enum Stage<T> {
    Queued(Queued<T>, Option<KeepAlive>),
    /// With the number of the slot in which it began.
    Running(Option<usize>),
    Done(Result<T, TaskError>, Subscriber),
    Taken,
}

enum Queued<T> {
    Plain(Body<T>),
    Inheriting(Box<(Body<T>, Inherited)>),
}

/// A task that has been taken from its cell.
struct Work<T> {
    body: Body<T>,
    inherited: Inherited,
    keep_alive: Option<KeepAlive>,
}

/// What the task's handle is doing.
enum Handle {
    Idle,
    /// With whether it must be told when the task begins.
    Waits(Arc<WaitSet>, bool),
    Awaits(Box<Waker>),
    Gone,
}

impl<T> Stage<T> {
    fn is_pending(&self) -> bool {
        matches!(self, Self::Queued(..) | Self::Running(_))
    }

    /// Takes the outcome. The stage must not be pending.
    fn take(&mut self) -> Result<T, TaskError> {
        match mem::replace(self, Self::Taken) {
            Self::Done(outcome, _) => outcome,
            _ => panic!("a TaskHandle was used after it had given its result"),
        }
    }
}

impl<T: Send + 'static> TaskCell<T> {
    pub(super) fn spawn(registry: &Registry, body: Body<T>) -> Arc<Self> {
        let inherited = Inherited::of_this_thread();
        let priority = inherited.priority;
        let queued = if inherited.is_nothing() {
            Queued::Plain(body)
        } else {
            Queued::Inheriting(Box::new((body, inherited)))
        };
        let cell = Arc::new(Self {
            state: Mutex::new(State { stage: Stage::Taken, handle: Handle::Idle }),
            is_queued: AtomicBool::new(true),
            is_done: AtomicBool::new(false),
            is_cancelled: AtomicBool::new(false),
            pool: Arc::clone(&registry.link),
        });
        let make = |keep_alive| {
            cell.lock().stage = Stage::Queued(queued, keep_alive);
            Arc::clone(&cell) as Arc<dyn SharedTask>
        };
        spawn_keeping(registry, make, priority);
        cell
    }
}

impl<T: Send> SharedTask for TaskCell<T> {
    fn run(&self, idle: &dyn Fn()) {
        if let Some(work) = self.claim() {
            self.run_work(work, Some(idle));
        }
    }
}

struct Awaited<'a, T>(&'a TaskCell<T>);

// SAFETY: a cell is made only for a `T` that is `Send`, and is then `Sync`.
unsafe impl<T> Sync for Awaited<'_, T> {}

impl<T> AwaitedTask for Awaited<'_, T> {
    fn is_queued(&self) -> bool {
        self.0.is_queued.load(Relaxed)
    }

    fn is_done(&self) -> bool {
        self.0.is_done.load(Relaxed)
    }

    fn slot(&self) -> Option<usize> {
        if let Stage::Running(slot) = self.0.lock().stage { slot } else { None }
    }

    fn run(&self) {
        if let Some(work) = self.0.claim() {
            self.0.run_work(work, None);
        }
    }
}

impl<T> TaskCell<T> {
    fn lock(&self) -> MutexGuard<'_, State<T>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn is_finished(&self) -> bool {
        !self.lock().stage.is_pending()
    }

    /// Waits for the outcome, and runs the task if nobody has begun it and this thread may.
    pub(super) fn wait(&self) -> Result<T, TaskError> {
        let mut state = self.lock();
        if !state.stage.is_pending() {
            return state.stage.take();
        }
        let set = Arc::new(WaitSet::new());
        let before =
            mem::replace(&mut state.handle, Handle::Waits(Arc::clone(&set), is_in_a_pool()));
        drop(state);
        drop(before);

        let task = Awaited(self);
        match self.pool.registry.upgrade().filter(|pool| !pool.is_inherited()) {
            Some(pool) => wait_for_task(&pool, &set, &task),
            None => {
                task.run();
                set.wait_until(Backoff::new(Duration::ZERO), || task.is_done());
            }
        }
        self.lock().stage.take()
    }

    pub(super) fn poll(&self, waker: &Waker) -> Poll<Result<T, TaskError>> {
        // It is declared first, so whichever waker it ends up with is dropped after the lock is.
        let mut handle = Handle::Awaits(Box::new(waker.clone()));
        let mut state = self.lock();
        if state.stage.is_pending() {
            mem::swap(&mut state.handle, &mut handle);
            Poll::Pending
        } else {
            Poll::Ready(state.stage.take())
        }
    }

    pub(super) fn cancel(&self) {
        Token::of(&self.is_cancelled).cancel();
        if let Some(work) = self.claim() {
            self.discard(work);
        }
    }

    /// Gets rid of the outcome, now or when there is one. A task that is pending is cancelled if
    /// the handle `cancels`.
    pub(super) fn lose_handle(&self, cancels: bool) {
        let mut state = self.lock();
        let _before = mem::replace(&mut state.handle, Handle::Gone);
        let ended =
            (!state.stage.is_pending()).then(|| mem::replace(&mut state.stage, Stage::Taken));
        drop(state);
        match ended {
            Some(Stage::Done(outcome, subscriber)) => self.abandon(outcome, &subscriber),
            None if cancels => self.cancel(),
            _ => {}
        }
    }

    /// Takes the task, if nobody has begun it.
    fn claim(&self) -> Option<Work<T>> {
        let State { stage, handle } = &mut *self.lock();
        self.is_queued.store(false, Relaxed);
        match mem::replace(stage, Stage::Running(slot_number())) {
            Stage::Queued(queued, keep_alive) => {
                if let Handle::Waits(set, true) = handle {
                    set.notify_all();
                }
                let (body, inherited) = match queued {
                    Queued::Plain(body) => (body, Inherited::default()),
                    Queued::Inheriting(both) => *both,
                };
                Some(Work { body, inherited, keep_alive })
            }
            other => {
                *stage = other;
                None
            }
        }
    }

    /// `idle` is `None` if this thread has not come through the queue.
    fn run_work(&self, work: Work<T>, idle: Option<&dyn Fn()>) {
        if work.keep_alive.as_ref().is_some_and(KeepAlive::discards) {
            return self.discard(work);
        }
        let Work { body, inherited, keep_alive } = work;
        let subscriber = inherited.subscriber();
        let outcome = catch(|| inherited.run(Some(Token::of(&self.is_cancelled)), body));
        // Whoever has the result may drop the pool, which must then find no task outstanding.
        discard((inherited, keep_alive));
        self.finish(outcome.map_err(TaskError::panicked), subscriber, idle);
    }

    fn discard(&self, Work { body, inherited, keep_alive }: Work<T>) {
        let subscriber = inherited.subscriber();
        let drop_body = || catch(|| subscriber.around(|| drop(body)));
        // The body may own the pool, whose shutdown must know not to wait for this task.
        let dropped = match keep_alive.as_ref().and_then(KeepAlive::registry) {
            Some(registry) => run_on_top(registry, |_| drop_body()),
            None => drop_body(),
        };
        discard((inherited, keep_alive));
        let error = dropped.map_or_else(TaskError::panicked, |()| TaskError::cancelled());
        self.finish(Err(error), subscriber, None);
    }

    fn finish(
        &self,
        outcome: Result<T, TaskError>,
        subscriber: Subscriber,
        idle: Option<&dyn Fn()>,
    ) {
        let mut state = self.lock();
        if matches!(state.handle, Handle::Gone) {
            state.stage = Stage::Taken;
            drop(state);
            return self.abandon(outcome, &subscriber);
        }
        state.stage = Stage::Done(outcome, subscriber);
        self.is_done.store(true, Relaxed);
        let handle = mem::replace(&mut state.handle, Handle::Idle);
        // The waiter's next team has this worker then. A waker is user code, which must come first.
        let has_waker = matches!(handle, Handle::Awaits(_));
        if let Some(idle) = idle.filter(|_| !has_waker) {
            idle();
        }
        drop(state);
        match handle {
            Handle::Waits(set, _) => set.notify_all(),
            Handle::Awaits(waker) => discard(catch(|| waker.wake())),
            Handle::Idle | Handle::Gone => {}
        }
    }

    /// Gets rid of an outcome that nobody will take.
    fn abandon(&self, outcome: Result<T, TaskError>, subscriber: &Subscriber) {
        let drop_value = |value| catch(|| subscriber.around(|| drop(value))).err();
        if let Some(payload) = outcome.map_or_else(TaskError::into_panic, drop_value) {
            self.pool.panics.take(payload);
        }
    }
}
