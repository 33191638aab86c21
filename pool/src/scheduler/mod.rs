//! The scheduler: who runs what, and who sleeps. Nothing here is generic over user code.
//!
//! Every thread that is inside a pool, worker or caller, holds a [`Slot`] and publishes its work
//! there: the second halves of joins as `forks`, and loops, scopes and teams behind a `gate`. Other
//! threads `search` the slots, and take work by its `age`. A `worker` at top level may take anything; a thread that must `wait`
//! for a call takes only work whose `lineage` leads to that call. The `roster` starts workers
//! and lets them go, and `sharing` moves them between calls. `docs/architecture.md` has the whole
//! picture, and the argument that no wake-up is lost.

mod age;
mod backlog;
mod blocking;
mod config;
mod context;
mod counters;
mod deque;
mod detached;
mod draft;
mod error;
mod forks;
mod gate;
mod global;
mod idle;
mod inherit;
mod job;
mod latch;
mod lineage;
#[cfg(all(test, loom))]
pub(crate) mod models;
pub(crate) mod open;
mod owner;
mod places;
mod races;
mod registry;
mod roster;
mod search;
mod sharing;
mod slot;
mod spin;
mod station;
mod table;
mod task_queue;
mod thread_builder;
mod threads;
mod unwind;
mod visit;
mod wait;
mod watch;
mod worker;

pub(crate) use blocking::blocking;
pub(crate) use config::{Config, MAX_THREADS, check_size, default_size};
pub(crate) use context::{
    Guest, count_tasks, current_slot, enter, this_thread, with_own_registry, with_registry,
    with_slot,
};
pub use counters::{Pin, WorkerStats};
pub(crate) use detached::{Chore, Hold};
pub(crate) use draft::Draft;
pub(crate) use error::Cause;
pub use error::ThreadPoolBuildError;
pub(crate) use global::{global_threads, has_global, init_global};
pub(crate) use inherit::{CallersSpan, with_ambient};
pub(crate) use job::StackJob;
pub(crate) use registry::Registry;
pub(crate) use sharing::Lookout;
pub(crate) use slot::Slot;
pub(crate) use station::{Offer, Reservation, Seat};
pub(crate) use table::Table;
pub(crate) use task_queue::{Lane, Task, TaskQueue};
pub use thread_builder::ThreadBuilder;
pub(crate) use threads::Threads;
pub(crate) use unwind::{
    AbortOnUnwind, FirstPanic, PanicSink, Payload, catch, discard, keep_during,
};
pub(crate) use visit::Visit;
pub(crate) use wait::Help;
pub(crate) use watch::is_before;
