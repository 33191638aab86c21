//! A loop for threads that are there already: the members of a team.

use std::iter;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::chunks::Supply;
use super::grid::Grid;
use super::pacer::{ChunkLimits, Pacer};
use super::partition::TAKEN;
use super::plan::Plan;
use super::share::Share;
use super::{Options, Schedule};
use crate::shim::atomic::AtomicBool;

pub(crate) struct RankedLoop(Plan<'static>);

impl RankedLoop {
    /// Lays `items` out over `ranks` members.
    pub(crate) fn new(items: Range<usize>, options: Options, ranks: usize) -> Self {
        let threads = partitions_for(&items, &options, ranks);
        Self(Plan::with_own_partitions(items, options, threads))
    }

    /// The chunks of `rank` that nobody has claimed, until the loop is `stopped`.
    pub(crate) fn chunks<'a>(
        &'a self,
        rank: usize,
        stopped: &'a AtomicBool,
    ) -> impl Iterator<Item = Range<usize>> {
        let mut share = (rank < self.0.threads).then(|| {
            // Relaxed: it is a hint for thieves.
            self.0.partition(rank).state.store(TAKEN, Relaxed);
            Share::new(&self.0, stopped, rank)
        });
        iter::from_fn(move || Some(share.as_mut()?.draw()).filter(|chunk| !chunk.is_empty()))
    }
}

/// The chunks that `Static` binds to `rank` out of `ranks`, until the loop is `stopped`. They need
/// nothing that the members share.
pub(crate) fn static_chunks<'a>(
    items: Range<usize>,
    options: &'a Options,
    (rank, ranks): (usize, usize),
    stopped: &'a AtomicBool,
) -> impl Iterator<Item = Range<usize>> {
    let blocks = partitions_for(&items, options, ranks);
    let mut block = if rank < blocks { block_of(items, rank, blocks) } else { 0..0 };
    let mut pacer = Pacer::new(ChunkLimits::new(block.len(), (1, 1), None));
    // Relaxed: seeing it late costs a chunk.
    iter::from_fn(move || {
        (!block.is_empty() && !stopped.load(Relaxed)).then(|| {
            pacer.end_chunk_within(options.max_len);
            pacer.start_chunk(&mut block, options)
        })
    })
}

fn partitions_for(items: &Range<usize>, options: &Options, ranks: usize) -> usize {
    match options.schedule {
        // Blocks must not be shorter than `min_len`, so the last ranks may get none.
        Some(Schedule::Static) => options.threads_for(items.len(), ranks).max(1),
        _ => ranks,
    }
}

/// How many of the first `ranks` have items that the schedule binds to them.
pub(crate) fn bound_ranks(items: Range<usize>, options: &Options, ranks: usize) -> usize {
    if !matches!(options.schedule, Some(Schedule::Static | Schedule::Interleaved)) {
        return 0;
    }
    let partitions = partitions_for(&items, options, ranks);
    Plan::grid(items, options, partitions).units().min(partitions)
}

/// The block of `items` that `Static` gives to `rank` out of `ranks`.
pub(crate) fn block_of(items: Range<usize>, rank: usize, ranks: usize) -> Range<usize> {
    let grid = Grid::new(items, 1, usize::MAX);
    grid.items(grid.block(rank, ranks))
}
