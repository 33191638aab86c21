//! A pool's settings, and the starting and stopping of its workers.

pub(super) mod config;
pub(super) mod counters;
pub(super) mod error;
pub(super) mod size;
pub(super) mod worker_set;
pub(super) mod worker_thread;
