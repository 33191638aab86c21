//! What the pool needs of the system. It knows nothing of the scheduler.

pub(crate) mod cache;
pub(crate) mod clock;
pub(crate) mod cpus;
mod cpuset;
pub(crate) mod fork;
pub(crate) mod thread;
