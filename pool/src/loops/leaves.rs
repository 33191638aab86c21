//! Cutting runs short, where the cost of a step may grow with what the run has built up.
//!
//! A product of big numbers, or a union of sets, takes quadratic time if it is folded from the
//! left. But in a full tree, an operator that appends would copy each item once for each level. So
//! the range is cut into *leaves*, about as many as rayon makes, which are folded from the left and
//! then combined as a tree.
//!
//! A `fold`'s accumulator may be costly to make and to combine. So its run goes on past the end of
//! a leaf, unless its items have become slower.

use std::cell::Cell;
use std::ops::Range;

use super::body::Body;
use super::chunks::Chunks;
use super::options::Builds;
use super::{Options, traced};
use crate::os::clock;
use crate::scheduler::with_registry;
use crate::tuning::{LEAST_LEAF, LEAVES, SLOW_LEAVES, SLOWING};

/// The positions in each leaf of a loop over `len`, or zero if its runs need no cutting.
pub(crate) fn leaf_len(len: usize, options: &Options) -> usize {
    let threads = with_registry(|registry| registry.num_threads()).min(options.max_threads);
    // A position may stand for many items, so few positions still make as many leaves as in rayon.
    let leaf = (len / (2 * threads)).clamp(1, LEAST_LEAF).max(len / (LEAVES * threads * threads));
    let leaf = options.bound(match options.builds {
        _ if options.reproducible => return 0,
        Builds::Nothing => return 0,
        Builds::Operand => leaf,
        Builds::GrowingAccumulator if !is_bounded(len, options) => {
            LEAST_LEAF.max(leaf / (SLOW_LEAVES + 1))
        }
        Builds::GrowingAccumulator | Builds::Accumulator => usize::MAX,
    });
    if leaf < len { leaf - leaf % options.min_len } else { 0 }
}

fn is_bounded(len: usize, options: &Options) -> bool {
    options.max_len < len
}

#[inline(never)]
pub(super) fn run(len: usize, options: &Options, body: &dyn Body) {
    traced::run(len, options, &InLeaves { len, options, body });
}

#[derive(Clone, Copy)]
struct InLeaves<'a> {
    len: usize,
    options: &'a Options,
    body: &'a dyn Body,
}

impl Body for InLeaves<'_> {
    fn run(&self, chunks: &mut Chunks<'_>) {
        let begins_run = Cell::new(false);
        let mut cutter = Cutter {
            job: self,
            chunks,
            begins_run: &begins_run,
            rest: usize::MAX..usize::MAX,
            run_start: 0,
            leaf_end: 0,
            pace: Pace::default(),
        };
        self.body.run(&mut Chunks::from(&mut cutter).cut_by(&begins_run));
    }

    fn code(&self) -> usize {
        self.body.code()
    }
}

/// One thread's chunks, split at the ends of leaves.
struct Cutter<'a, 'b> {
    job: &'a InLeaves<'a>,
    chunks: &'a mut Chunks<'b>,
    begins_run: &'a Cell<bool>,
    /// What is left of the last chunk.
    rest: Range<usize>,
    run_start: usize,
    leaf_end: usize,
    pace: Pace,
}

impl Iterator for Cutter<'_, '_> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        let (InLeaves { len, options, .. }, done) = (*self.job, self.rest.start);
        if self.rest.is_empty() {
            self.rest = self.chunks.next_of_any_run()?;
        }
        let start = self.rest.start;
        let is_timed = options.builds == Builds::GrowingAccumulator && !is_bounded(len, options);
        let mut begins_run = start != done;
        if begins_run || start == self.leaf_end {
            // `with_min_len` holds for runs too, unless `with_max_len` leaves no other way.
            let is_last_short = self.rest.len() < options.min_len && !is_bounded(len, options);
            begins_run = begins_run
                || start - self.run_start >= options.min_len
                    && !is_last_short
                    && (!is_timed || self.pace.has_slowed(start));
            self.leaf_end = (start - start % options.leaf).saturating_add(options.leaf);
        }
        if begins_run {
            self.run_start = start;
            self.pace = if is_timed { Pace::from(start) } else { Pace::default() };
        }
        self.begins_run.set(begins_run);
        self.rest.start = self.rest.end.min(self.leaf_end);
        Some(start..self.rest.start)
    }
}

/// What the leaves of one run have cost.
#[derive(Default)]
struct Pace {
    /// The position and the clock at the start of the current leaf.
    start: usize,
    since: u64,
    /// The nanoseconds for each position of the first leaf, once that has ended.
    first: Option<f32>,
    slow_leaves: u8,
}

impl Pace {
    fn from(start: usize) -> Self {
        Self { start, since: clock::now(), ..Self::default() }
    }

    /// Notes that a leaf has ended at `end`.
    fn has_slowed(&mut self, end: usize) -> bool {
        let now = clock::now();
        let cost = now.saturating_sub(self.since) as f32 / (end - self.start) as f32;
        (self.start, self.since) = (end, now);
        let is_slow = cost > SLOWING * *self.first.get_or_insert(cost);
        self.slow_leaves = if is_slow { self.slow_leaves.saturating_add(1) } else { 0 };
        usize::from(self.slow_leaves) >= SLOW_LEAVES
    }
}
