//! The work that is timed. Each piece checks its result against a sequential computation.

pub mod algorithm;
pub mod basic;
pub mod guest;
pub mod primitive;
