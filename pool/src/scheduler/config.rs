//! What the builder decides about a pool, apart from its size.

use std::env;
use std::sync::Arc;
use std::time::Duration;

use super::error::{Cause, ThreadPoolBuildError};
use super::unwind::Payload;

/// The most threads in one pool. Past this, a count is more likely a mistake than a machine.
pub(crate) const MAX_THREADS: usize = 4096;

/// The most workers at one time, with the spares for those that block.
pub(super) const MAX_WORKERS: usize = 2 * MAX_THREADS;

pub(super) const THREADS_VARIABLE: &str = "TUSSAH_NUM_THREADS";

pub(super) type Handler<T> = Option<Arc<dyn Fn(T) + Send + Sync>>;

#[derive(Clone, Default)]
pub(crate) struct Config {
    pub(crate) hands_over: bool,
    /// Whether a spawn handler has started the workers, so that the pool can start none.
    pub(crate) is_fixed: bool,
    /// Whether the handle's drop waits for nothing, as rayon's does not.
    pub(crate) never_joins: bool,
    /// Whether a desk runs its oldest job first.
    pub(crate) breadth_first: bool,
    /// The CPUs to plan for, in place of those that there are.
    pub(crate) cpus: Option<usize>,
    /// In place of `FIRST_WORKER_GRACE`.
    pub(crate) first_worker_grace: Option<Duration>,
    /// `None` for the default, which adapts.
    pub(crate) spin: Option<Duration>,
    /// One for each worker of the size at build, or none.
    pub(crate) names: Arc<[String]>,
    pub(crate) stack_size: Option<usize>,
    /// The CPUs to pin workers to, in turn. If it is empty, they are all that the pool may use.
    pub(crate) pins: Option<Arc<[usize]>>,
    pub(crate) start_handler: Handler<usize>,
    pub(crate) exit_handler: Handler<usize>,
    pub(crate) panic_handler: Handler<Payload>,
}

/// The size of a pool that was given none: that of the variable, or else `cpus()`.
pub(crate) fn default_size(cpus: fn() -> usize) -> Result<usize, ThreadPoolBuildError> {
    let value = env::var_os(THREADS_VARIABLE).unwrap_or_default();
    let value = value.to_string_lossy();
    let count = if value.trim().is_empty() { Ok(0) } else { value.trim().parse() };
    match count {
        Ok(0) => Ok(cpus().min(MAX_THREADS)),
        Ok(count @ 1..=MAX_THREADS) => Ok(count),
        _ => Err(Cause::BadVariable(value.into_owned()).into()),
    }
}

pub(crate) fn check_size(size: usize) -> Result<usize, ThreadPoolBuildError> {
    match size {
        0 => Err(Cause::NoThreads.into()),
        1..=MAX_THREADS => Ok(size),
        _ => Err(Cause::TooManyThreads(size).into()),
    }
}
