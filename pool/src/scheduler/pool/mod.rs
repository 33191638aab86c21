//! The state that all threads of a pool share, and whom to wake when it changes.

pub(super) mod deadlock;
pub(super) mod entry_queue;
pub(super) mod indices;
pub(super) mod lending;
pub(super) mod local;
pub(super) mod registry;
mod timestamps;
pub(super) mod wake;
