//! The scheduler: who runs what, and who sleeps. `docs/architecture.md` has the whole picture, and
//! the argument that no wake-up is lost.
//!
//! Each layer imports only those above it.
//!
//! | Layer | Holds |
//! |---|---|
//! | `base` | panics, and a table that never moves |
//! | `queue` | jobs and tasks, their queues, latches and reference counts |
//! | `slot` | where a thread publishes work, and that work's ancestry |
//! | `sleep` | the count of threads at work, and idle workers |
//! | `threads` | settings, counters, and the set of workers |
//! | `pool` | the registry that holds all of those, and whom to wake |
//! | `run` | stealing, the wait loop, entering a pool, and the worker's loop |
//! | `life` | making and ending a pool |
//! | `rayon` | thread indices, broadcast and yield |

mod base;
mod life;
#[cfg(all(test, loom))]
pub(crate) mod models;
mod pool;
mod queue;
pub(crate) mod rayon;
mod run;
mod sleep;
mod slot;
mod threads;

pub(crate) use base::table::Table;
pub(crate) use base::unwind::{AbortOnUnwind, FirstPanic, Payload, catch, discard, keep_during};
pub(crate) use life::global::{
    global_threads, has_global, init_global, watch_for_forks, with_registry, with_slot,
};
pub(crate) use life::handle::Threads;
pub use life::thread_builder::ThreadBuilder;
pub(crate) use pool::local::{Local, count_task, is_in_a_pool, slot_number};
pub(crate) use pool::registry::{PoolLink, Registry, Restriction};
pub(crate) use queue::injector::{SharedTask, TaskBody};
pub(crate) use queue::job::StackJob;
pub use queue::lanes::Order;
pub(crate) use queue::task::Task;
pub(crate) use run::blocking::{TaskSpare, blocking, keep_warm, spare_for_scope, throttle};
pub(crate) use run::detached::{KeepAlive, discard_detached, run_on_top, spawn, spawn_keeping};
pub(crate) use run::entry::{Entry, enter};
pub(crate) use run::fork::{self, reclaim};
pub(crate) use run::inherit::{CallersSpan, with_context};
pub(crate) use run::open_region::{OpenRegion, RegionWork};
pub(crate) use run::participant::Participant;
pub(crate) use run::permits::as_waiter;
pub(crate) use run::preempt::{PreemptPolicy, Preemption};
pub(crate) use run::scope_tasks;
pub(crate) use run::task_wait::{AwaitedTask, wait_for_task};
pub(crate) use run::team::TeamReservation;
pub(crate) use run::ticker::{Ticker, check_interval};
pub(crate) use run::wait::wait_on;
pub(crate) use slot::deferral::is_before;
pub(crate) use slot::nest::Nested;
pub(crate) use slot::region::{Partition, RegionKind};
pub(crate) use slot::thread_slot::Slot;
pub(crate) use threads::config::{Config, barrier_setting, callers_may_work};
pub use threads::counters::{Pin, WorkerStats};
pub use threads::error::ThreadPoolBuildError;
pub(crate) use threads::error::{Cause, MAX_THREADS};
pub(crate) use threads::size::Size;
