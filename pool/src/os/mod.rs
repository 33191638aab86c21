//! What the pool needs of the system. It knows nothing of the scheduler.

#[cfg_attr(loom, path = "models/barrier.rs")]
pub(crate) mod barrier;
pub(crate) mod cache;
pub(crate) mod clock;
pub(crate) mod cpus;
mod cpuset;
pub(crate) mod fork;
pub(crate) mod thread;
