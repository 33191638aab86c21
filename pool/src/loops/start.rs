//! Where every loop begins: how its runs are cut.

use super::body::Body;
use super::options::Options;
use super::{blocks, leaves, traced};

/// Runs `body` over `0..len` in the current pool, once on each thread that takes part.
pub(crate) fn run(len: usize, options: &Options, body: &dyn Body) {
    if options.reproducible && len > 0 {
        blocks::run(len, options, body);
    } else if options.leaf > 0 {
        leaves::run(len, options, body);
    } else {
        traced::run(len, options, body);
    }
}
