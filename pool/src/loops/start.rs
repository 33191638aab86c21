//! Where every loop begins: how its runs are cut.

use super::body::Body;
use super::options::Options;
use super::{blocks, engine, leaves, traced};
use crate::context::trace;
use crate::scheduler::is_in_a_pool;

/// Runs `body` over `0..len` in the current pool, once on each thread that takes part.
pub(crate) fn run(len: usize, options: &Options, body: &dyn Body) {
    // Most loops of a walk through a tree are those of its leaves.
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
