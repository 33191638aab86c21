//! Why a task gave no result.

use std::any::Any;
use std::error::Error;
use std::fmt;
use std::sync::{Mutex, PoisonError};

use crate::scheduler::Payload;

/// The error of a [`TaskHandle`](crate::TaskHandle): its task panicked, or was dropped before it
/// started.
///
/// ```
/// fn result_of<T>(task: tussah::TaskHandle<T>) -> Option<T> {
///     match task.wait().map_err(tussah::TaskError::into_panic) {
///         Ok(value) => Some(value),
///         Err(Some(payload)) => std::panic::resume_unwind(payload),
///         Err(None) => None,
///     }
/// }
/// ```
pub struct TaskError {
    /// The lock makes the error `Sync`, as those that `?` boxes must be.
    panic: Option<Box<Mutex<Payload>>>,
}

impl TaskError {
    pub(super) fn panicked(payload: Payload) -> Self {
        Self { panic: Some(Box::new(Mutex::new(payload))) }
    }

    pub(super) fn cancelled() -> Self {
        Self { panic: None }
    }

    /// Whether the task was dropped before it started, by its handle or by
    /// [`shutdown_now`](crate::ThreadPool::shutdown_now). If not, it panicked.
    ///
    /// ```
    /// assert!(!tussah::spawn_with_handle(|| panic!()).wait().unwrap_err().is_cancelled());
    /// ```
    pub fn is_cancelled(&self) -> bool {
        self.panic.is_none()
    }

    /// The payload, if the task panicked.
    ///
    /// ```
    /// let error = tussah::spawn_with_handle(|| std::panic::panic_any(7)).wait().unwrap_err();
    /// assert_eq!(error.into_panic().unwrap().downcast_ref(), Some(&7));
    /// ```
    pub fn into_panic(self) -> Option<Box<dyn Any + Send>> {
        self.panic.map(|payload| payload.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}

impl fmt::Display for TaskError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(payload) = &self.panic else {
            return f.write_str("the task was cancelled before it started");
        };
        let payload = payload.lock().unwrap_or_else(PoisonError::into_inner);
        let owned = || payload.downcast_ref::<String>().map(String::as_str);
        match payload.downcast_ref::<&str>().copied().or_else(owned) {
            Some(message) => write!(f, "the task panicked: {message}"),
            None => f.write_str("the task panicked"),
        }
    }
}

impl fmt::Debug for TaskError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TaskError").field(&format_args!("{self}")).finish()
    }
}

impl Error for TaskError {}
