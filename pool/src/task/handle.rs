//! A detached task with a handle: whoever takes it from its cell first runs it, or drops it.
//!
//! ```text
//! Queued -> Running -> Done -> Taken
//!    '------------------^  (dropped unrun)
//! ```
//!
//! User code, which here includes every drop and every waker, never runs under the cell's lock.

use std::pin::Pin;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::{Context, Poll, Waker};
use std::time::Duration;
use std::{fmt, mem};

use tussah_sync::{Backoff, WaitSet};

use super::spawn::Inherited;
use super::task_error::TaskError;
use crate::context::CancelToken;
use crate::context::trace::Subscriber;
use crate::scheduler::{
    KeepAlive, PanicSink, Payload, Registry, TaskBody, catch, discard, run_on_top, spawn_keeping,
    wait_for_task, with_registry,
};

/// As [`spawn`](crate::spawn), and returns a handle to wait for the task's result, or to await it.
///
/// The task runs under a [`CancelToken`] of its own, which its handle cancels.
///
/// ```
/// use tussah::prelude::*;
///
/// let total = tussah::spawn_with_handle(|| (1..=100).into_par_iter().sum::<u32>());
/// assert_eq!(total.wait().unwrap(), 5050);
/// ```
pub fn spawn_with_handle<F, T>(func: F) -> TaskHandle<T>
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    with_registry(|registry| spawn_with_handle_in(registry, Box::new(func)))
}

pub(crate) fn spawn_with_handle_in<T: Send + 'static>(
    registry: &Registry,
    body: Body<T>,
) -> TaskHandle<T> {
    let inherited = Inherited::of_this_thread();
    let priority = inherited.priority;
    let cell = Arc::new(TaskCell {
        state: Mutex::new(State { stage: Stage::Running, waker: None, has_handle: true }),
        done: WaitSet::new(),
        is_queued: AtomicBool::new(true),
        is_done: AtomicBool::new(false),
        token: CancelToken::new(),
        pool: registry.downgrade(),
        panics: registry.panic_sink(),
        subscriber: inherited.subscriber(),
    });
    let make = |keep_alive| {
        cell.lock().stage = Stage::Queued(Box::new(Work { body, inherited, keep_alive }));
        let entry = Entry(Arc::clone(&cell));
        Box::new(move |idle: &dyn Fn()| entry.run(idle)) as TaskBody
    };
    spawn_keeping(registry, make, priority);
    TaskHandle { cell, cancels_on_drop: true }
}

/// The result of a task from [`spawn_with_handle`], to [`wait`](Self::wait) for or to `.await`.
///
/// Awaiting works in any async runtime, and never runs the task on the executor.
///
/// **Dropping the handle [cancels](Self::cancel) the task**, unless that has finished, as dropping
/// a future does. It does not wait. [`detach`](Self::detach) lets the task go on. A panic that no
/// handle takes goes to the pool's [`panic_handler`](crate::ThreadPoolBuilder::panic_handler).
///
/// ```
/// async fn checksum(bytes: Vec<u8>) -> Result<u64, tussah::TaskError> {
///     tussah::spawn_with_handle(move || bytes.iter().map(|&byte| u64::from(byte)).sum()).await
/// }
/// ```
#[must_use = "dropping the handle cancels the task; call `detach` to let it run"]
pub struct TaskHandle<T> {
    cell: Arc<TaskCell<T>>,
    cancels_on_drop: bool,
}

impl<T> TaskHandle<T> {
    /// Returns the task's result. If nobody has started the task, this thread runs it, unless the
    /// pool has its callers [hand over](crate::ThreadPoolBuilder::caller_works) and this is not one
    /// of its workers. Otherwise it sleeps, and runs no other task. Inside a closure of rayon's, it
    /// may run that thread's part of a `rayon::broadcast`.
    ///
    /// # Errors
    ///
    /// If the task panicked, or was dropped before it started.
    ///
    /// ```
    /// let error = tussah::spawn_with_handle(|| panic!("torn")).wait().unwrap_err();
    /// assert_eq!(error.to_string(), "the task panicked: torn");
    /// ```
    pub fn wait(self) -> Result<T, TaskError> {
        if !self.is_finished() {
            self.cell.wait();
        }
        self.cell.lock().stage.take()
    }

    /// Drops the task if it has not started, and otherwise cancels its [`CancelToken`]. A task that
    /// has started still gives whatever it returns.
    ///
    /// ```
    /// let task = tussah::spawn_with_handle(|| while tussah::check_cancelled().is_ok() {});
    /// task.cancel();
    /// assert!(task.wait().err().is_none_or(|error| error.is_cancelled()));
    /// ```
    pub fn cancel(&self) {
        self.cell.token.cancel();
        self.cell.drop_unrun();
    }

    /// Lets the task run with nobody waiting for it, as one from [`spawn`](crate::spawn) does.
    ///
    /// ```
    /// tussah::spawn_with_handle(|| println!("nobody waits")).detach();
    /// ```
    pub fn detach(mut self) {
        self.cancels_on_drop = false;
    }

    /// Whether [`wait`](Self::wait) would return at once.
    ///
    /// ```
    /// let task = tussah::spawn_with_handle(|| 7);
    /// while !task.is_finished() {
    ///     std::thread::yield_now();
    /// }
    /// ```
    pub fn is_finished(&self) -> bool {
        !self.cell.lock().stage.is_pending()
    }
}

impl<T> Future for TaskHandle<T> {
    type Output = Result<T, TaskError>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        // It is declared first, so whichever waker it ends up with is dropped after the lock is.
        let mut waker = Some(context.waker().clone());
        let mut state = self.cell.lock();
        if state.stage.is_pending() {
            mem::swap(&mut state.waker, &mut waker);
            Poll::Pending
        } else {
            Poll::Ready(state.stage.take())
        }
    }
}

impl<T> Drop for TaskHandle<T> {
    fn drop(&mut self) {
        let mut state = self.cell.lock();
        state.has_handle = false;
        let (_waker, is_pending) = (state.waker.take(), state.stage.is_pending());
        let unclaimed = matches!(state.stage, Stage::Done(_)).then(|| state.stage.take());
        drop(state);
        if let Some(outcome) = unclaimed {
            self.cell.abandon(outcome);
        } else if is_pending && self.cancels_on_drop {
            self.cancel();
        }
    }
}

impl<T> fmt::Debug for TaskHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskHandle")
            .field("is_finished", &self.is_finished())
            .finish_non_exhaustive()
    }
}

type Body<T> = Box<dyn FnOnce() -> T + Send>;

struct Work<T> {
    body: Body<T>,
    inherited: Inherited,
    keep_alive: Option<KeepAlive>,
}

enum Stage<T> {
    Queued(Box<Work<T>>),
    Running,
    Done(Result<T, TaskError>),
    Taken,
}

impl<T> Stage<T> {
    fn is_pending(&self) -> bool {
        matches!(self, Self::Queued(_) | Self::Running)
    }

    /// It must not be pending.
    fn take(&mut self) -> Result<T, TaskError> {
        match mem::replace(self, Self::Taken) {
            Self::Done(outcome) => outcome,
            _ => panic!("a TaskHandle was used after it had given its result"),
        }
    }
}

struct State<T> {
    stage: Stage<T>,
    waker: Option<Waker>,
    has_handle: bool,
}

struct TaskCell<T> {
    state: Mutex<State<T>>,
    done: WaitSet,
    /// The stage, for a waiter, which may take no lock under the set's. `Relaxed`: they are written
    /// under the lock, and the set's fences order them.
    is_queued: AtomicBool,
    is_done: AtomicBool,
    token: CancelToken,
    pool: Weak<Registry>,
    panics: PanicSink,
    subscriber: Subscriber,
}

impl<T> TaskCell<T> {
    fn lock(&self) -> MutexGuard<'_, State<T>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for the task, and runs it if nobody has begun it and this thread may.
    fn wait(&self) {
        struct Shared<'a, T>(&'a TaskCell<T>);
        // SAFETY: a cell is made only for a `T` that is `Send`, and is then `Sync`.
        unsafe impl<T> Sync for Shared<'_, T> {}

        let shared = &Shared(self);
        let run = move || shared.0.claim().into_iter().for_each(|work| shared.0.run(work, None));
        let is_queued = || self.is_queued.load(Relaxed);
        let is_done = || self.is_done.load(Relaxed);
        match self.pool.upgrade().filter(|pool| !pool.is_inherited()) {
            Some(pool) => wait_for_task(&pool, &self.done, [&is_queued, &is_done], &run),
            None => (run(), self.done.wait_until(Backoff::new(Duration::ZERO), is_done)).1,
        }
    }

    /// Takes the task, if nobody has begun it.
    fn claim(&self) -> Option<Work<T>> {
        let stage = &mut self.lock().stage;
        self.is_queued.store(false, Relaxed);
        match mem::replace(stage, Stage::Running) {
            Stage::Queued(work) => Some(*work),
            other => {
                *stage = other;
                None
            }
        }
    }

    /// `idle` is the chore's argument, or `None` if this thread has not come through the queue.
    fn run(&self, work: Work<T>, idle: Option<&dyn Fn()>) {
        if work.keep_alive.as_ref().is_some_and(KeepAlive::discards) {
            return self.discard(work);
        }
        let Work { body, inherited, keep_alive } = work;
        let outcome = catch(|| inherited.run(Some(&self.token), body));
        // Whoever has the result may drop the pool, which must then find no task outstanding.
        discard((inherited, keep_alive));
        self.finish(outcome.map_err(TaskError::panicked), idle);
    }

    fn drop_unrun(&self) {
        self.claim().into_iter().for_each(|work| self.discard(work));
    }

    fn discard(&self, Work { body, inherited, keep_alive }: Work<T>) {
        let drop_body = || self.drop_leftover(body);
        // The body may own the pool, whose shutdown must know not to wait for this task.
        let dropped = match keep_alive.as_ref().and_then(KeepAlive::registry) {
            Some(registry) => run_on_top(registry, |_| drop_body()),
            None => drop_body(),
        };
        discard((inherited, keep_alive));
        self.finish(
            Err(dropped.map_or_else(TaskError::panicked, |()| TaskError::cancelled())),
            None,
        );
    }

    fn finish(&self, outcome: Result<T, TaskError>, idle: Option<&dyn Fn()>) {
        let mut state = self.lock();
        if state.has_handle {
            state.stage = Stage::Done(outcome);
            self.is_done.store(true, Relaxed);
            let waker = state.waker.take();
            // The waiter's next team has this worker then. A waker is user code, which must come
            // first.
            idle.filter(|_| waker.is_none()).into_iter().for_each(|idle| idle());
            drop(state);
            self.done.notify_all();
            discard(catch(|| waker.map(Waker::wake)));
        } else {
            state.stage = Stage::Taken;
            drop(state);
            self.abandon(outcome);
        }
    }

    /// Gets rid of an outcome that nobody will take.
    fn abandon(&self, outcome: Result<T, TaskError>) {
        let panic =
            outcome.map_or_else(TaskError::into_panic, |value| self.drop_leftover(value).err());
        panic.into_iter().for_each(|payload| self.panics.take(payload));
    }

    fn drop_leftover(&self, leftover: impl Sized) -> Result<(), Payload> {
        catch(|| self.subscriber.around(|| drop(leftover)))
    }
}

/// The task's place in the pool's queue. If the pool drops it, the task is dropped.
struct Entry<T>(Arc<TaskCell<T>>);

impl<T> Entry<T> {
    fn run(self, idle: &dyn Fn()) {
        if let Some(work) = self.0.claim() {
            self.0.run(work, Some(idle));
        }
    }
}

impl<T> Drop for Entry<T> {
    fn drop(&mut self) {
        self.0.drop_unrun();
    }
}
