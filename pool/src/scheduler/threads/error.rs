//! Why a pool could not be built, started or resized.

use std::error::Error;
use std::{fmt, io};

/// The most threads in one pool. Past this, a count is more likely a mistake than a machine.
pub(crate) const MAX_THREADS: usize = 4096;

pub(crate) const THREADS_VARIABLE: &str = "TUSSAH_NUM_THREADS";

/// The error of [building](crate::ThreadPoolBuilder::build) a pool, of
/// [starting its threads](crate::ThreadPool::warm_up), and of [resizing](crate::ThreadPool::resize)
/// it. Its message names the cause.
///
/// ```
/// let error = tussah::ThreadPoolBuilder::new().num_threads(1 << 20).build().unwrap_err();
/// assert_eq!(error.to_string(), "a pool has at most 4096 threads, but 1048576 were asked for");
/// ```
#[derive(Debug)]
pub struct ThreadPoolBuildError(Cause);

#[derive(Debug)]
pub(crate) enum Cause {
    TooManyThreads(usize),
    BadVariable(String),
    BadSwitch { variable: &'static str, value: String },
    AlreadyInPool,
    BadName(String),
    Spawn { index: usize, error: io::Error },
    GlobalExists,
    NoThreads,
    CannotGrow { from: usize, to: usize },
}

impl ThreadPoolBuildError {
    pub(crate) fn kind(&self) -> &Cause {
        &self.0
    }
}

impl From<Cause> for ThreadPoolBuildError {
    fn from(cause: Cause) -> Self {
        Self(cause)
    }
}

impl fmt::Display for ThreadPoolBuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Cause::TooManyThreads(count) => {
                write!(f, "a pool has at most {MAX_THREADS} threads, but {count} were asked for")
            }
            Cause::BadVariable(value) => write!(
                f,
                "{THREADS_VARIABLE} is {value:?}, but must be a whole number from 1 to \
                 {MAX_THREADS}, or 0 for one thread a CPU"
            ),
            Cause::BadSwitch { variable, value } => {
                write!(f, "{variable} is {value:?}, but must be 0 or 1")
            }
            Cause::AlreadyInPool => {
                f.write_str("this thread is in a pool already, so it cannot be a new one's")
            }
            Cause::BadName(name) => write!(f, "the thread name {name:?} contains a NUL byte"),
            Cause::Spawn { index, error } => write!(f, "could not start thread {index}: {error}"),
            Cause::GlobalExists => f.write_str("the global pool has already been built"),
            Cause::NoThreads => f.write_str("a pool cannot be resized to 0 threads"),
            Cause::CannotGrow { from, to } => {
                write!(f, "a pool with a spawn handler cannot grow from {from} to {to} threads")
            }
        }
    }
}

impl Error for ThreadPoolBuildError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match &self.0 {
            Cause::Spawn { error, .. } => Some(error),
            _ => None,
        }
    }
}
