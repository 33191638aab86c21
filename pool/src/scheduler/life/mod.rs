//! Making a pool and its threads, and ending them.

pub(super) mod global;
pub(super) mod handle;
pub(super) mod thread_builder;
