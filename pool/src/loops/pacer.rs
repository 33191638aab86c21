//! Sizing one thread's chunks by how long its earlier ones took.

use std::ops::Range;

use super::options::Options;
use crate::os::clock;
use crate::tuning::{
    CHUNK_GROWTH, CHUNK_MULTIPLES, CHUNK_NANOS, HANDOFF_NANOS, STEADY_STRETCH, STEADY_WITHIN,
    TAPER, UNTIMED_STEPS, WAKE_NANOS,
};

/// What a site's history says of a loop.
#[derive(Clone, Copy)]
pub(super) struct Outlook {
    /// The smallest chunk worth claiming.
    floor: usize,
    /// The items that take `CHUNK_NANOS` on average, or zero if that is not known.
    step: usize,
    /// The longest claim. Items can turn heavy at any point, and a claim cannot be stolen.
    most: usize,
}

impl Outlook {
    /// For `len` items that are expected to take `estimate` nanoseconds, which `partitions` share
    /// at first, and `threads` if that is wrong.
    pub(super) fn new(
        len: usize,
        (partitions, threads): (usize, usize),
        estimate: Option<u64>,
    ) -> Self {
        let most = (len / (2 * threads.max(TAPER * partitions))).max(1);
        let Some(estimate) = estimate else { return Self { floor: 1, step: 0, most } };
        // A longer loop has more to lose from a heavy tail, and less from claiming.
        let shrink = |nanos| nanos * WAKE_NANOS / estimate.max(WAKE_NANOS);
        let floor = items_in(shrink(shrink(HANDOFF_NANOS)), len, estimate).clamp(1, most);
        Self { floor, step: items_in(CHUNK_NANOS, len, estimate), most }
    }
}

pub(super) struct Pacer {
    /// The items that are expected to take `CHUNK_NANOS`, once it has grown that far.
    step: usize,
    /// The most items in the next chunk.
    stride: usize,
    outlook: Outlook,
    /// The items that have begun since the clock was read, and in how many chunks.
    running: usize,
    chunks: u32,
    since: u64,
    busy: u64,
}

impl Pacer {
    pub(super) fn new(outlook: Outlook) -> Self {
        Self { step: 1, stride: 1, outlook, running: 0, chunks: 0, since: clock::now(), busy: 0 }
    }

    /// Forgets the pace, which says nothing of items that lie elsewhere.
    pub(super) fn start_again(&mut self) {
        (self.step, self.stride) = (1, 1);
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
        let floor = self.outlook.floor;
        if left <= self.step.min(floor + floor / 2) {
            // A crumb would end before the others had left.
            return left;
        }
        self.stride.min(floor.max(left / TAPER)).min(self.outlook.most)
    }

    /// How long `items` would take this thread.
    pub(super) fn nanos_for(&self, items: usize) -> u64 {
        (items as u64).saturating_mul(CHUNK_NANOS) / self.step as u64
    }

    /// Whether `left` items are too few to be worth splitting.
    pub(super) fn is_crumb(&self, left: usize) -> bool {
        left <= self.outlook.floor.min(self.step)
    }

    /// Begins a chunk, which it cuts from the front of what is `claimed`.
    #[inline]
    pub(super) fn start_chunk(
        &mut self,
        claimed: &mut Range<usize>,
        options: &Options,
    ) -> Range<usize> {
        let (start, left) = (claimed.start, claimed.len());
        let len = if self.stride < left { aligned(start, self.stride) } else { left };
        let len = options.bound(len).min(left);
        self.running += len;
        self.chunks += 1;
        claimed.start += len;
        start..claimed.start
    }

    /// As `end_chunk`, but chunks that `max_len` keeps short are timed together.
    #[inline]
    pub(super) fn end_chunk_within(&mut self, max_len: usize) {
        if self.running.saturating_add(max_len) > self.step || self.chunks >= UNTIMED_STEPS {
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
        // Heavy items further on would have made the average dearer than these.
        let is_steady = ideal > 1 && ideal.abs_diff(self.outlook.step) <= ideal / STEADY_WITHIN;
        self.stride = self.step.saturating_mul(if is_steady { STEADY_STRETCH } else { 1 });
    }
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

    #[test]
    fn chunks_grow_by_steps_and_shrink_at_once() {
        let mut pacer = Pacer::new(Outlook { floor: 1, step: 0, most: usize::MAX });
        let steps = [(); 6].map(|()| {
            pacer.learn(pacer.stride, pacer.stride as u64);
            pacer.stride
        });
        assert_eq!(steps, [8, 64, 512, 4000, 4000, 4000]);
        assert_eq!(pacer.share_of(24), 6);
        pacer.learn(10, 10_000_000);
        assert_eq!(pacer.stride, 1);
    }

    #[test]
    fn the_last_chunk_takes_in_a_crumb() {
        let mut pacer = Pacer::new(Outlook { floor: 6, step: 0, most: usize::MAX });
        pacer.learn(6, 600);
        assert_eq!([10, 9, 4].map(|left| pacer.share_of(left)), [6, 9, 4]);
        assert_eq!(Pacer::new(Outlook { floor: 1, step: 0, most: usize::MAX }).share_of(2), 1);
    }

    #[test]
    fn chunks_are_longer_only_while_items_cost_their_average() {
        let mut pacer = Pacer::new(Outlook::new(10_000, (2, 2), Some(10_000_000)));
        let strides = [1_000, 500, 1_000, 2_000].map(|item_nanos| {
            pacer.learn(20, 20 * item_nanos);
            pacer.stride
        });
        assert_eq!(strides, [12, 8, 12, 2]);
    }

    #[test]
    fn no_claim_is_a_large_part_of_the_loop_and_a_thief_starts_with_one_item() {
        let mut pacer = Pacer::new(Outlook::new(6400, (2, 64), Some(10_000)));
        (0..9).for_each(|_| pacer.learn(1000, 1000));
        assert_eq!(pacer.share_of(3200), 50);
        pacer.start_again();
        assert_eq!(pacer.share_of(3200), 1);
    }

    #[test]
    fn only_short_loops_have_a_floor() {
        assert_eq!(Outlook::new(100_000, (2, 2), Some(25_000)).floor, 6_000);
        assert_eq!(
            Outlook::new(100_000, (2, 2), Some(10_000)).floor,
            6_250,
            "eight chunks for each thread"
        );
        assert_eq!(Outlook::new(100_000, (2, 2), Some(250_000)).floor, 6);
        assert_eq!(Outlook::new(1_000_000, (2, 2), Some(20_000_000)).floor, 1);
        assert_eq!(Outlook::new(100_000, (2, 2), None).floor, 1);
    }
}
