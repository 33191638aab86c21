//! The handle of a detached task, to wait for it, await it or cancel it.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use super::task_cell::{Body, TaskCell};
use super::task_error::TaskError;
use crate::scheduler::{Registry, with_registry};

/// As [`spawn`](crate::spawn), and returns a handle to wait for the task's result, or to await it.
///
/// The task runs under a [`CancelToken`](crate::CancelToken) of its own, which its handle cancels.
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
    TaskHandle { cell: TaskCell::spawn(registry, body), cancels_on_drop: true }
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
    /// pool has its callers [hand over](crate::ThreadPoolBuilder::caller_works) and this thread is
    /// not at its work. Otherwise it sleeps, and runs no other task. A worker still runs its part of
    /// a broadcast, or a call that two pools need to go on.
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
        self.cell.wait()
    }

    /// Drops the task if it has not started, and otherwise cancels its
    /// [`CancelToken`](crate::CancelToken). A task that has started still gives whatever it returns.
    ///
    /// ```
    /// let task = tussah::spawn_with_handle(|| while tussah::check_cancelled().is_ok() {});
    /// task.cancel();
    /// assert!(task.wait().err().is_none_or(|error| error.is_cancelled()));
    /// ```
    pub fn cancel(&self) {
        self.cell.cancel();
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
        self.cell.is_finished()
    }
}

impl<T> Future for TaskHandle<T> {
    type Output = Result<T, TaskError>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        self.cell.poll(context.waker())
    }
}

impl<T> Drop for TaskHandle<T> {
    fn drop(&mut self) {
        self.cell.lose_handle(self.cancels_on_drop);
    }
}

impl<T> fmt::Debug for TaskHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskHandle")
            .field("is_finished", &self.is_finished())
            .finish_non_exhaustive()
    }
}
