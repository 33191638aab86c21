//! What the builder decides about a pool, apart from its size.

use std::env;
use std::sync::Arc;
use std::time::Duration;

use super::error::{Cause, ThreadPoolBuildError};
use crate::scheduler::base::unwind::{Handler, Payload};
use crate::scheduler::queue::lanes::Order;

#[derive(Clone, Default)]
pub(crate) struct Config {
    pub(crate) hands_over: bool,
    /// Whether the program or its environment has asked for that. A loop that is too short to split
    /// then hands over too, where rayon would leave it on its caller.
    pub(crate) always_hands_over: bool,
    /// See `barrier_setting`. The process's first pool decides.
    pub(crate) barrier: Option<bool>,
    /// Whether the size limits the callers at work. By default it does if it is stated.
    pub(crate) limits_callers: Option<bool>,
    /// Whether a spawn handler has started the workers, so that the pool can start none.
    pub(crate) is_fixed: bool,
    /// Whether its start handler knows nothing of spares, as one that was given to rayon does not.
    pub(crate) shuns_spares: bool,
    /// Whether the handle's drop waits for nothing, as rayon's does not.
    pub(crate) never_joins: bool,
    /// Whether spawns and scopes all run their oldest task first.
    pub(crate) breadth_first: bool,
    /// The CPUs to plan for, in place of those that there are.
    pub(crate) cpus: Option<usize>,
    /// How long the first worker leaves a call to its caller, in place of the default.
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

impl Config {
    /// The order of a scope or a spawn that asks for `order`.
    #[inline]
    pub(crate) fn order(&self, order: Order) -> Order {
        if self.breadth_first { Order::Fifo } else { order }
    }
}

/// Whether the environment lets callers work by default.
pub(crate) fn callers_may_work() -> Result<bool, ThreadPoolBuildError> {
    Ok(switch("TUSSAH_CALLER_WORKS")?.unwrap_or(true))
}

/// Whether the environment asks for the asymmetric fence, or forbids it.
pub(crate) fn barrier_setting() -> Result<Option<bool>, ThreadPoolBuildError> {
    switch("TUSSAH_MEMBARRIER")
}

fn switch(variable: &'static str) -> Result<Option<bool>, ThreadPoolBuildError> {
    match env::var_os(variable).unwrap_or_default().to_string_lossy().trim() {
        "" => Ok(None),
        value @ ("0" | "1") => Ok(Some(value == "1")),
        value => Err(Cause::BadSwitch { variable, value: value.to_owned() }.into()),
    }
}
