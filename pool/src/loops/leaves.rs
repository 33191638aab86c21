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

use std::num::NonZero;

use super::body::Body;
use super::chunks::Chunks;
use super::options::Builds;
use super::pacer::halvings;
use super::{Options, traced};
use crate::scheduler::{Local, fork, with_registry};
use crate::tuning::{LEAST_LEAF, LEAVES, SLOW_LEAVES};

/// Sets the `leaf` of a loop over `len`. Leaves and chunks then both end at multiples of `min_len`,
/// so it raises that until little is left over for the last chunk. If its accumulators
/// `are_awaited`, each is passed on no later than in rayon.
pub(crate) fn set_leaves(len: usize, options: &mut Options, are_awaited: bool) {
    let threads = with_registry(|registry| registry.num_threads()).min(options.max_threads);
    let run = if are_awaited { len.div_ceil(rayons_parts(options, threads)) } else { usize::MAX };
    let leaf_of = |options: &Options| leaf_len(len, options, threads, run);
    if options.min_len > 1 && options.is_auto() && !options.bounds_runs(len) && leaf_of(options) > 0
    {
        options.min_len = len / (len / options.min_len);
    }
    options.leaf = leaf_of(options);
    if are_awaited && options.leaf > 0 {
        options.leaves_in_run = Some(leaves_in(run, options.leaf));
    }
}

/// The fewest parts into which rayon would split the loop. A worker that is idle would steal some,
/// and split those again.
fn rayons_parts(options: &Options, threads: usize) -> usize {
    // SAFETY: the slot stays within this call.
    match unsafe { Local::current() }.filter(|_| !options.has_entered) {
        Some(local) => 1 << (halvings(threads, true) + u32::from(fork::is_wanted(local))),
        None => 1 << halvings(threads, false),
    }
}

/// How many leaves a run may have. Too few only make more accumulators.
fn leaves_in(run: usize, leaf: usize) -> NonZero<u16> {
    NonZero::new((run / leaf).try_into().unwrap_or(u16::MAX)).unwrap_or(NonZero::<u16>::MIN)
}

/// The positions in each leaf, or zero if the runs need no cutting. Only `min_len` makes one
/// longer than `run`.
fn leaf_len(len: usize, options: &Options, threads: usize, run: usize) -> usize {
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
    let leaf = options.bound(leaf.min(run));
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_awaited_run_has_a_bound_however_many_leaves_fit_in_it() {
        let leaves = [2, 10, 268_555].map(|run| leaves_in(run, 3).get());
        assert_eq!(leaves, [1, 3, u16::MAX]);
    }
}
