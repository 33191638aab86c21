//! The loop engine: one descriptor that threads enter, for every schedule.
//!
//! A loop is a length and a `Body`. Each thread that takes part calls the body once, with the
//! [`Chunks`] from which it draws ranges of indices. A `plan` decides who gets which range, a
//! `pacer` how much runs between looks at the rest of the world, and the `history` whether the loop
//! is worth sharing at all. Nothing here is generic over user code.

mod blocks;
mod chunks;
mod engine;
mod grid;
mod handback;
mod history;
mod interleaved;
#[cfg(all(test, loom))]
mod models;
mod options;
mod pacer;
mod plan;
mod ranked;
mod schedule;
mod share;
mod shared;
mod stealing;
mod traced;

pub(crate) use chunks::Chunks;
pub(crate) use engine::run;
pub use options::Options;
pub(crate) use ranked::{RankedLoop, block_of, bound_ranks};
pub use schedule::{ParseScheduleError, Schedule};
