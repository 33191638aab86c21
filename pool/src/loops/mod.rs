//! The loop engine: one descriptor that threads enter, for every schedule.
//!
//! A loop is a length and a `Body`. Each thread that takes part calls the body once, with the
//! [`Chunks`] from which it draws ranges of indices. A `plan` decides who gets which range, a
//! `pacer` how much runs between looks at the rest of the world, and the `history` whether the loop
//! is `shared` at once or `lazy`. Nothing here is generic over user code.

mod blocks;
mod body;
mod chunks;
mod claim;
mod cutter;
mod engine;
mod entering;
mod grid;
mod history;
mod interleaved;
mod lazy;
mod leaves;
#[cfg(all(test, loom))]
mod models;
mod options;
mod pacer;
mod partition;
mod plan;
mod ranked;
mod schedule;
mod share;
mod shared;
mod start;
mod stealing;
mod tail;
mod traced;

pub(crate) use body::Body;
pub(crate) use chunks::Chunks;
pub(crate) use entering::{follow_up, in_a_pool, in_one_call, leaves_unsplit_outside};
pub(crate) use leaves::set_leaves;
pub(crate) use options::Builds;
pub use options::Options;
pub(crate) use pacer::halvings;
pub(crate) use ranked::{RankedLoop, block_of, bound_ranks, static_chunks};
pub use schedule::{ParseScheduleError, Schedule};
pub(crate) use start::{may_skip, run, run_untraced};
