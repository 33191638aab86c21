//! Where every loop begins: how its runs are cut.

use super::body::Body;
use super::options::Options;
use super::{blocks, engine, leaves, traced};
use crate::context::trace;
use crate::scheduler::is_in_a_pool;

/// Whether a loop of no items needs nothing of the engine: it has no pool to enter, and no event to
/// report.
#[inline]
pub(crate) fn may_skip() -> bool {
    is_in_a_pool() && !(trace::is_on() && traced::is_reported())
}

/// Runs `body` over `0..len` in the current pool, once on each thread that takes part.
pub(crate) fn run(len: usize, options: &Options, body: &dyn Body) {
    if len < 2 && is_in_a_pool() && !trace::is_on() {
        engine::run_whole(len, body);
    } else if options.reproducible && len > 0 {
        blocks::run(len, options, body);
    } else if options.leaf > 0 {
        leaves::run(len, options, body);
    } else {
        traced::run(len, options, body);
    }
}

/// As `run`, for a plain loop that no subscriber hears of.
pub(crate) fn run_untraced(len: usize, options: &Options, body: &dyn Body) {
    engine::run(len, options, body);
}
