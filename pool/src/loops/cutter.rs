//! Splitting one thread's chunks at the ends of `leaves`, and saying which of them begin a run.

use std::ops::Range;

use super::options::{Builds, Options};
use crate::os::clock;
use crate::tuning::{CHUNK_GROWTH, HANDOFF_NANOS, SLOW_LEAVES, SLOWING};

pub(super) struct Cutter {
    leaf: usize,
    min_len: usize,
    /// Whether `with_max_len` bounds the runs.
    is_bounded: bool,
    /// Whether a run ends only once its items have become slower.
    is_timed: bool,
    /// Or at a multiple of this.
    longest: usize,
    /// What is left of the last chunk.
    rest: Range<usize>,
    /// The end of the last piece.
    done: usize,
    run_start: usize,
    leaf_end: usize,
    pace: Pace,
}

impl Cutter {
    /// For a loop over `len`, of which this thread has the chunk `first`, unless that is empty.
    pub(super) fn new(len: usize, options: &Options, first: Range<usize>) -> Self {
        let is_bounded = options.bounds_runs(len);
        let longest = match options.longest_run(len) {
            _ if options.run_halvings == 0 => usize::MAX,
            longest if options.min_len == 1 => longest,
            longest => (longest - longest % options.leaf).max(options.leaf),
        };
        Self {
            leaf: options.leaf,
            min_len: options.min_len,
            is_bounded,
            is_timed: options.builds == Builds::GrowingAccumulator && !is_bounded,
            longest,
            rest: first,
            done: usize::MAX,
            run_start: 0,
            leaf_end: 0,
            pace: Pace::default(),
        }
    }

    /// The next piece of the chunks that `draw` gives, and whether it begins a run.
    pub(super) fn next(
        &mut self,
        draw: impl FnOnce() -> Option<Range<usize>>,
    ) -> Option<(Range<usize>, bool)> {
        if self.rest.is_empty() {
            self.rest = draw()?;
        }
        let start = self.rest.start;
        let mut begins_run = start != self.done;
        if begins_run || start == self.leaf_end {
            begins_run = begins_run || !self.is_short(start) && self.ends_run(start);
            let next_multiple = |step: usize| (start - start % step).saturating_add(step);
            let leaves = if self.pace.is_brief && !begins_run { CHUNK_GROWTH } else { 1 };
            self.leaf_end =
                next_multiple(self.leaf.saturating_mul(leaves)).min(next_multiple(self.longest));
        }
        if begins_run {
            self.run_start = start;
            self.pace = if self.is_timed { Pace::from(start) } else { Pace::default() };
        }
        if self.leaf_end < self.rest.end && self.is_short(self.leaf_end) {
            self.leaf_end = self.rest.end;
        }
        self.done = self.rest.end.min(self.leaf_end);
        self.rest.start = self.done;
        Some((start..self.done, begins_run))
    }

    /// Whether the chunk has too little from `start` on for a run. `with_min_len` holds for the
    /// last run too, unless there is a `with_max_len`.
    fn is_short(&self, start: usize) -> bool {
        self.rest.end - start < self.min_len && !self.is_bounded
    }

    /// Whether the run ends with the leaf that ends at `end`.
    fn ends_run(&mut self, end: usize) -> bool {
        let len = end - self.run_start;
        let is_full = end / self.longest > self.run_start / self.longest;
        len >= self.min_len && (!self.is_timed || is_full || self.pace.has_slowed(end))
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
    slow_leaves: usize,
    /// Whether the last leaf was too brief to be worth timing. The next is then several.
    is_brief: bool,
}

impl Pace {
    fn from(start: usize) -> Self {
        Self { start, since: clock::now(), ..Self::default() }
    }

    /// Notes that a leaf has ended at `end`.
    fn has_slowed(&mut self, end: usize) -> bool {
        let now = clock::now();
        let nanos = now.saturating_sub(self.since);
        let cost = nanos as f32 / (end - self.start) as f32;
        (self.start, self.since, self.is_brief) = (end, now, nanos < HANDOFF_NANOS);
        let is_slow = cost > SLOWING * *self.first.get_or_insert(cost);
        self.slow_leaves = if is_slow { self.slow_leaves + 1 } else { 0 };
        self.slow_leaves >= SLOW_LEAVES
    }
}
