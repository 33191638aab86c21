//! Reproducible loops, whose runs are fixed by the length alone.

use super::body::Body;
use super::chunks::Chunks;
use super::{Options, traced};

/// The fewest blocks of a reproducible loop, and the most items in one. Between those, the blocks
/// are a quarter of the root of the length. Changing either changes the bits of users' float
/// results.
const REPRODUCIBLE_BLOCKS: usize = 64;
const REPRODUCIBLE_BLOCK_LEN: usize = 1 << 16;

/// The items in each run of a reproducible loop over `len`, but for the last.
fn block_len(len: usize) -> usize {
    len.div_ceil((len.isqrt() / 4).max(REPRODUCIBLE_BLOCKS)).clamp(1, REPRODUCIBLE_BLOCK_LEN)
}

/// Runs `body` over `0..len`, which is not empty, as a loop over its blocks.
#[cold]
pub(super) fn run(len: usize, options: &Options, body: &dyn Body) {
    let block = block_len(len);
    let options = Options {
        min_len: options.min_len.div_ceil(block),
        max_len: (options.max_len / block).max(1),
        reproducible: false,
        ..*options
    };
    traced::run(len.div_ceil(block), &options, &InBlocks { len, block, body });
}

struct InBlocks<'a> {
    len: usize,
    block: usize,
    body: &'a dyn Body,
}

impl Body for InBlocks<'_> {
    fn run(&self, chunks: &mut Chunks<'_>) {
        let next_chunk = || chunks.next_of_any_run();
        let items =
            |index: usize| index * self.block..(index + 1).saturating_mul(self.block).min(self.len);
        let mut blocks = std::iter::from_fn(next_chunk).flatten().map(items);
        self.body.run(&mut Chunks::from(&mut blocks).in_separate_runs());
    }

    fn code(&self) -> usize {
        // Its items cost more than those of the same body in a plain loop.
        !self.body.code()
    }
}
