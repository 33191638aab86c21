//! Sizing one thread's chunks by how long its earlier ones took.

use std::ops::Range;

use super::options::Options;
use super::tail::Tail;
use crate::os::clock;
use crate::tuning::{
    CHUNK_GROWTH, CHUNK_MULTIPLES, CHUNK_NANOS, COLD_WAKE_NANOS, CYCLES_PER_NANO, HANDOFF_NANOS,
    SHORT_SHARES, TAPER, UNTIMED_STEPS, WAKE_NANOS,
};

/// What a site's history says of a loop.
#[derive(Clone, Copy)]
pub(super) struct ChunkLimits {
    /// The smallest chunk worth claiming.
    grain: usize,
    /// The longest claim. Items can turn heavy at any point, and a claim cannot be stolen.
    most: usize,
    /// How often the range is halved into the parts that no claim may span.
    halvings: u32,
    pub(super) tail: Tail,
}

impl ChunkLimits {
    /// For `len` items that are expected to take `estimate` nanoseconds, which `partitions` share
    /// at first, and `threads` if that is wrong.
    pub(super) fn new(
        len: usize,
        (partitions, threads): (usize, usize),
        estimate: Option<u64>,
    ) -> Self {
        // Rounded up, it is the longer of the parts between two splits.
        let most = len.div_ceil(2 * least_shares(threads).max(TAPER * partitions)).max(1);
        let (halvings, tail) = match estimate {
            Some(nanos) if nanos < COLD_WAKE_NANOS && is_vectorised(len, nanos) => (0, Tail::NONE),
            _ => (halvings(threads, false), Tail::new(len, threads, estimate)),
        };
        let Some(estimate) = estimate else { return Self { grain: 1, most, halvings, tail } };
        // A longer loop has more to lose from a heavy tail, and less from claiming.
        let shrink = |nanos| nanos * WAKE_NANOS / estimate.max(WAKE_NANOS);
        let grain = items_in(shrink(shrink(HANDOFF_NANOS)), len, estimate).clamp(1, most);
        Self { grain, most, halvings, tail }
    }

    /// Where a claim from `start` must end, in a loop over `0..len`. rayon splits a call from outside
    /// there whatever it costs, so heavy items that have two threads on rayon have two here.
    #[inline]
    pub(super) fn next_split(&self, start: usize, len: usize) -> usize {
        let halve = |part: Range<usize>, _| match part.start + part.len() / 2 {
            middle if start < middle => part.start..middle,
            middle => middle..part.end,
        };
        (0..self.halvings).fold(0..len, halve).end
    }
}

pub(super) struct Pacer {
    /// The items that are expected to take `CHUNK_NANOS`, once it has grown that far.
    step: usize,
    limits: ChunkLimits,
    /// The items that have begun since the clock was read, and in how many chunks.
    running: usize,
    chunks: u32,
    since: u64,
    busy: u64,
}

impl Pacer {
    pub(super) fn new(limits: ChunkLimits) -> Self {
        Self { step: 1, limits, running: 0, chunks: 0, since: clock::now(), busy: 0 }
    }

    /// Forgets the pace, which says nothing of items that lie elsewhere.
    pub(super) fn start_again(&mut self) {
        self.step = 1;
        self.skip_time();
    }

    /// The nanoseconds spent in chunks since the last call.
    pub(super) fn take_busy(&mut self) -> u64 {
        std::mem::take(&mut self.busy)
    }

    /// The clock when the last chunk ended.
    #[inline]
    pub(super) fn now(&self) -> u64 {
        self.since
    }

    /// The items to claim out of `left`, which this thread would otherwise do alone.
    #[inline]
    pub(super) fn share_of(&self, left: usize) -> usize {
        let grain = self.limits.grain;
        if left <= self.step.min(grain + grain / 2) {
            // So few would end before the others had left.
            return left;
        }
        self.step.min(grain.max(left / TAPER)).min(self.limits.most)
    }

    /// Whether `left` items are too few to be worth splitting.
    pub(super) fn is_below_grain(&self, left: usize) -> bool {
        left <= self.limits.grain.min(self.step)
    }

    /// Begins a chunk, which it cuts from the front of what is `claimed`.
    #[inline]
    pub(super) fn start_chunk(
        &mut self,
        claimed: &mut Range<usize>,
        options: &Options,
    ) -> Range<usize> {
        let (start, left) = (claimed.start, claimed.len());
        let len = if self.step < left { aligned(start, self.step) } else { left };
        let len = options.bound(len).min(left);
        // In a search from the end, what a chunk has of each leaf is an accumulator of its own.
        let len = if options.leaf > 0 && len < left { len - len % options.min_len } else { len };
        let len = if left - len < options.min_len && left <= options.max_len { left } else { len };
        self.running += len;
        self.chunks += 1;
        claimed.start += len;
        start..claimed.start
    }

    /// As `end_chunk`, but chunks that `max_len` or the loop's tail keeps short are timed together.
    #[inline]
    pub(super) fn end_chunk_within(&mut self, max_len: usize) {
        let is_worth_timing = self.running >= self.step.min(self.limits.grain) / 2
            && self.running.saturating_add(max_len) > self.step;
        if is_worth_timing || self.chunks >= UNTIMED_STEPS {
            self.end_chunk();
        }
    }

    #[inline]
    pub(super) fn end_chunk(&mut self) {
        let len = std::mem::take(&mut self.running);
        self.chunks = 0;
        if len > 0 {
            let now = clock::now();
            self.learn(len, now.saturating_sub(self.since));
            self.since = now;
        }
    }

    /// Leaves the time since the last chunk ended out of the next one's.
    pub(super) fn skip_time(&mut self) {
        self.since = clock::now();
    }

    #[inline]
    fn learn(&mut self, len: usize, nanos: u64) {
        self.busy += nanos;
        let ideal = items_in(CHUNK_NANOS, len, nanos);
        self.step = if nanos > CHUNK_NANOS {
            ideal.max(1)
        } else {
            // A short chunk's time is mostly overhead, so it is no reason to shrink.
            self.step.max(ideal.min(len.saturating_mul(CHUNK_GROWTH)))
        };
    }
}

/// The shares of a loop that is expected to be tiny or short, in a pool of `threads`. If its items
/// turn heavy, rayon's thieves would split it, and the more so the more of them there are.
#[inline]
pub(super) fn least_shares(threads: usize) -> usize {
    (threads.saturating_sub(1).min(TAPER) * threads).min(SHORT_SHARES).max(threads)
}

/// How often rayon halves a range for `threads` if nobody steals: to up to two parts for each, or eight
/// in a call from outside the pool.
#[inline]
pub(crate) fn halvings(threads: usize, is_in_a_pool: bool) -> u32 {
    threads.ilog2() + if is_in_a_pool { 1 } else { 3 }
}

/// Whether `len` items that take `nanos` are too fast to have a branch, by which only some of them
/// could turn heavy.
#[inline]
pub(super) fn is_vectorised(len: usize, nanos: u64) -> bool {
    nanos.saturating_mul(CYCLES_PER_NANO) < len as u64
}

/// The items that fit in `budget` nanoseconds, if `len` of them take `nanos`.
#[inline]
pub(super) fn items_in(budget: u64, len: usize, nanos: u64) -> usize {
    usize::try_from((len as u64).saturating_mul(budget) / nanos.max(1)).unwrap_or(usize::MAX)
}

/// Shortens a chunk of `len` from `start`, so that it and the next are fit to be vectorised.
#[inline]
pub(super) fn aligned(start: usize, len: usize) -> usize {
    let [wide, narrow] = CHUNK_MULTIPLES;
    match len {
        _ if len >= wide => len - start.wrapping_add(len) % wide,
        _ if len >= narrow => len - start.wrapping_add(len) % narrow,
        _ => len,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_grain(grain: usize) -> ChunkLimits {
        ChunkLimits { grain, most: usize::MAX, halvings: 0, tail: Tail::NONE }
    }

    #[test]
    fn chunks_grow_by_steps_and_shrink_at_once() {
        let mut pacer = Pacer::new(with_grain(1));
        let steps = [(); 6].map(|()| {
            pacer.learn(pacer.step, pacer.step as u64);
            pacer.step
        });
        assert_eq!(steps, [8, 64, 512, 4000, 4000, 4000]);
        assert_eq!(pacer.share_of(24), 6);
        pacer.learn(10, 10_000_000);
        assert_eq!(pacer.step, 1);
    }

    #[test]
    fn the_last_chunk_takes_in_a_short_remainder() {
        let mut pacer = Pacer::new(with_grain(6));
        pacer.learn(6, 600);
        assert_eq!([10, 9, 4].map(|left| pacer.share_of(left)), [6, 9, 4]);
        assert_eq!(Pacer::new(with_grain(1)).share_of(2), 1);
    }

    #[test]
    fn no_claim_is_a_large_part_of_the_loop_and_a_thief_starts_with_one_item() {
        let mut pacer = Pacer::new(ChunkLimits::new(6400, (2, 64), Some(10_000)));
        (0..9).for_each(|_| pacer.learn(1000, 1000));
        assert_eq!(pacer.share_of(3200), 50);
        pacer.start_again();
        assert_eq!(pacer.share_of(3200), 1);
    }

    #[test]
    fn claims_end_where_rayon_splits_unless_the_loop_is_short_and_vectorised() {
        let split = |len, nanos| ChunkLimits::new(len, (2, 2), Some(nanos)).next_split(0, len);
        assert_eq!(split(403, 80_000), 25);
        assert_eq!(split(100_000, 10_000), 100_000);
        assert_eq!(split(10_000_000, 1_000_000), 625_000);
    }

    #[test]
    #[cfg(not(loom))]
    fn cheap_items_between_two_splits_take_one_claim() {
        use crate::loops::plan::{Partitions, Plan};

        for (len, threads, parts) in [(100_000, 16, 128), (63, 2, 16)] {
            let (options, partitions) = (Options::DEFAULT, Partitions::new(threads));
            let plan = Plan::new(0..len, options, (2, threads), Some(20_000), partitions);
            let pacer = Pacer { step: len, ..Pacer::new(plan.limits) };
            let next = |&start: &usize| Some(start + plan.units_to_claim(start..len, 1, &pacer)?);
            let claims = std::iter::successors(Some(0), next).take_while(|&start| start < len / 2);
            assert_eq!(claims.count(), parts / 2);
        }
    }

    #[test]
    fn only_short_loops_have_a_grain() {
        assert_eq!(ChunkLimits::new(100_000, (2, 2), Some(25_000)).grain, 6_000);
        assert_eq!(
            ChunkLimits::new(100_000, (2, 2), Some(10_000)).grain,
            6_250,
            "eight chunks for each thread"
        );
        assert_eq!(ChunkLimits::new(100_000, (2, 2), Some(250_000)).grain, 6);
        assert_eq!(ChunkLimits::new(1_000_000, (2, 2), Some(20_000_000)).grain, 1);
        assert_eq!(ChunkLimits::new(100_000, (2, 2), None).grain, 1);
    }
}
