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

/// They may have been set for another program, so as in rayon, no value of theirs is an error.
const RAYONS_VARIABLES: [&str; 2] = ["RAYON_NUM_THREADS", "RAYON_RS_NUM_CPUS"];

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

/// The size of a pool that was given none: that of the environment, or else `cpus()`.
pub(crate) fn default_size(cpus: fn() -> usize) -> Result<usize, ThreadPoolBuildError> {
    Ok(size_in_environment()?.unwrap_or_else(cpus).min(MAX_THREADS))
}

/// The first variable that has a number decides, and zero leaves the size to the CPUs.
fn size_in_environment() -> Result<Option<usize>, ThreadPoolBuildError> {
    let value = env::var_os(THREADS_VARIABLE).unwrap_or_default();
    let value = value.to_string_lossy();
    let size = match value.trim().parse() {
        Ok(size @ 0..=MAX_THREADS) => Some(size),
        _ if value.trim().is_empty() => {
            RAYONS_VARIABLES.into_iter().find_map(|name| env::var(name).ok()?.parse().ok())
        }
        _ => return Err(Cause::BadVariable(value.into_owned()).into()),
    };
    Ok(size.filter(|&size| size > 0))
}

pub(crate) fn check_size(size: usize) -> Result<usize, ThreadPoolBuildError> {
    match size {
        0 => Err(Cause::NoThreads.into()),
        1..=MAX_THREADS => Ok(size),
        _ => Err(Cause::TooManyThreads(size).into()),
    }
}
