//! One thread's share of a plan, chunk by chunk.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::Schedule;
use super::chunks::Supply;
use super::claim::claim;
use super::pacer::Pacer;
use super::plan::{Cursor, Plan};
use crate::shim::atomic::AtomicBool;

pub(super) struct Share<'a> {
    plan: &'a Plan<'a>,
    /// Ends the share early. `Relaxed`: seeing it late costs a chunk.
    stopped: &'a AtomicBool,
    cursor: Cursor,
    pub(super) pacer: Pacer,
    /// Items that are claimed but not yet handed out. A long claim is run as many chunks, so that a
    /// stop is seen.
    claimed: Range<usize>,
}

impl<'a> Share<'a> {
    pub(super) fn new(plan: &'a Plan<'a>, stopped: &'a AtomicBool, partition: usize) -> Self {
        let pacer = Pacer::new(plan.limits);
        Self { plan, stopped, cursor: Cursor::at(partition), pacer, claimed: 0..0 }
    }

    /// Ends the share while it may still have chunks.
    pub(super) fn quit(&mut self) {
        self.pacer.end_chunk();
        self.plan.add_busy(self.cursor.partition, self.pacer.take_busy());
    }

    /// Whether it has items that no other thread would get to unless it took the partition.
    pub(super) fn has_own_items(&self) -> bool {
        self.plan.options.schedule == Some(Schedule::Interleaved) || !self.claimed.is_empty()
    }

    /// Gives the partition up, with the items that are claimed. The caller must then invite.
    pub(super) fn leave(&mut self) {
        self.plan.leave_partition(self.cursor.partition, std::mem::take(&mut self.claimed));
    }

    /// Goes on in a `partition` that has been left. This share must have run out, or not have
    /// begun.
    pub(super) fn adopt(&mut self, (partition, unrun): (usize, Range<usize>)) {
        (self.cursor, self.claimed) = (Cursor::at(partition), unrun);
        self.pacer.start_again();
    }

    #[inline]
    pub(super) fn end_chunk(&mut self) {
        self.pacer.end_chunk_within(self.plan.options.max_len);
    }

    /// The next chunk, as `Supply::draw` gives it. The last one must have been ended.
    #[inline]
    pub(super) fn start_chunk(&mut self) -> Range<usize> {
        if self.stopped.load(Relaxed) {
            return 0..0;
        }
        if self.claimed.is_empty() {
            let Some(items) = claim(self.plan, &mut self.cursor, &mut self.pacer) else {
                return 0..0;
            };
            self.claimed = items;
        }
        self.pacer.start_chunk(&mut self.claimed, &self.plan.options)
    }
}

impl Supply for Share<'_> {
    #[inline(never)]
    fn draw(&mut self) -> Range<usize> {
        self.end_chunk();
        self.start_chunk()
    }
}
