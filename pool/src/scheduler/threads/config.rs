//! What the builder decides about a pool, apart from its size.

use std::sync::Arc;
use std::time::Duration;

use crate::scheduler::base::unwind::{Handler, Payload};

#[derive(Clone, Default)]
pub(crate) struct Config {
    pub(crate) hands_over: bool,
    /// Whether the size limits the callers at work. By default it does if it is stated.
    pub(crate) limits_callers: Option<bool>,
    /// Whether a spawn handler has started the workers, so that the pool can start none.
    pub(crate) is_fixed: bool,
    /// Whether its start handler knows nothing of spares, as one that was given to rayon does not.
    pub(crate) shuns_spares: bool,
    /// Whether the handle's drop waits for nothing, as rayon's does not.
    pub(crate) never_joins: bool,
    /// Whether rayon's spawns and scopes all run their oldest task first.
    pub(crate) breadth_first: bool,
    /// The CPUs to plan for, in place of those that there are.
    pub(crate) cpus: Option<usize>,
    /// How long the first worker leaves a call to its caller, if not for `COLD_WAKE_NANOS`.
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
