//! Cutting runs short, where the cost of a step may grow with what the run has built up.
//!
//! A product of big numbers, or a union of sets, takes quadratic time if it is folded from the
//! left. But in a full tree, an operator that appends would copy each item once for each level. So
//! the range is cut into *leaves*, about as many as rayon makes, which are folded from the left and
//! then combined as a tree.
//!
//! A `fold`'s accumulator may be costly to make and to combine. So its run goes on past the end of
//! a leaf, unless its items have become slower, or the rest of the chain is waiting for it: a
//! search that it may end, or work that grows with it and that only a shorter run lets threads
//! share.

use super::body::Body;
use super::chunks::Chunks;
use super::options::Builds;
use super::pacer::halvings;
use super::{Options, traced};
use crate::scheduler::{is_in_a_pool, with_registry};
use crate::tuning::{LEAST_LEAF, LEAVES, SLOW_LEAVES};

/// Sets the `leaf` of a loop over `len`. Leaves and chunks then both end at multiples of `min_len`,
/// so it raises that until little is left over for the last chunk. If its accumulators
/// `are_awaited`, each is passed on no later than in rayon.
pub(crate) fn set_leaves(len: usize, options: &mut Options, are_awaited: bool) {
    let threads = with_registry(|registry| registry.num_threads()).min(options.max_threads);
    if are_awaited {
        options.run_halvings = halvings(threads, is_in_a_pool() && !options.has_entered) as u8;
    }
    let leaf_of = |options: &Options| leaf_len(len, options, threads);
    if options.min_len > 1 && options.is_auto() && !options.bounds_runs(len) && leaf_of(options) > 0
    {
        options.min_len = len / (len / options.min_len);
    }
    options.leaf = leaf_of(options);
}

/// The positions in each leaf, or zero if the runs need no cutting. Only `min_len` makes one
/// longer than the `longest_run`.
fn leaf_len(len: usize, options: &Options, threads: usize) -> usize {
    // A position may stand for many items, so few positions still make as many leaves as in rayon.
    let leaves = (LEAVES * threads * threads).max(1 << halvings(threads, false));
    let leaf = (len / (2 * threads)).clamp(1, LEAST_LEAF).max(len / leaves);
    let leaf = match options.builds {
        _ if options.reproducible => return 0,
        Builds::Nothing => return 0,
        Builds::Operand => leaf,
        Builds::GrowingAccumulator if !options.bounds_runs(len) => {
            LEAST_LEAF.max(leaf / (SLOW_LEAVES + 1))
        }
        Builds::GrowingAccumulator | Builds::Accumulator => usize::MAX,
    };
    let leaf = options.bound(leaf.min(options.longest_run(len)));
    if leaf < len { leaf - leaf % options.min_len } else { 0 }
}

#[inline(never)]
pub(super) fn run(len: usize, options: &Options, body: &dyn Body) {
    traced::run(len, options, &InLeaves { len, options, body });
}

struct InLeaves<'a> {
    len: usize,
    options: &'a Options,
    body: &'a dyn Body,
}

impl Body for InLeaves<'_> {
    fn run(&self, chunks: &mut Chunks<'_>) {
        chunks.cut_into_leaves(self.len, self.options);
        self.body.run(chunks);
    }

    fn code(&self) -> usize {
        self.body.code()
    }
}
