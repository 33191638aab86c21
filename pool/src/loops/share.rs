//! One thread's share of a plan, chunk by chunk.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::Schedule;
use super::handback::Rest;
use super::pacer::{Pacer, aligned};
use super::plan::{Cursor, Plan};
use crate::shim::atomic::AtomicBool;

pub(super) struct Share<'a> {
    plan: &'a Plan<'a>,
    /// Ends the share early. `Relaxed`: seeing it late costs a chunk.
    stopped: &'a AtomicBool,
    first_seat: usize,
    cursor: Cursor,
    pub(super) pacer: Pacer,
    /// Items that are claimed but not yet handed out. A long claim is run as many chunks, so that a
    /// stop is seen.
    claimed: Range<usize>,
}

impl<'a> Share<'a> {
    pub(super) fn new(plan: &'a Plan<'a>, stopped: &'a AtomicBool, seat: usize) -> Self {
        let pacer = Pacer::new(plan.outlook);
        Self { plan, stopped, first_seat: seat, cursor: Cursor::at(seat), pacer, claimed: 0..0 }
    }

    /// Ends the share while it may still have chunks.
    pub(super) fn quit(&mut self) {
        self.pacer.end_chunk();
        self.plan.add_busy(self.first_seat, self.pacer.take_busy());
    }

    pub(super) fn seat(&self) -> usize {
        self.cursor.seat
    }

    /// What no other thread would get to if this one left now.
    pub(super) fn rest(&self) -> Option<Rest> {
        let is_dealt = self.plan.options.schedule == Some(Schedule::Interleaved);
        let rest =
            Rest { claimed: self.claimed.clone(), seat: is_dealt.then_some(self.cursor.seat) };
        (is_dealt || !self.claimed.is_empty()).then_some(rest)
    }

    /// Goes on with another thread's `rest`. This share must have run out, or not have begun.
    pub(super) fn adopt(&mut self, rest: Rest) {
        self.claimed = rest.claimed;
        self.pacer.start_again();
        self.cursor = Cursor::at(rest.seat.unwrap_or(self.cursor.seat));
    }

    #[inline]
    pub(super) fn end_chunk(&mut self) {
        self.pacer.end_chunk_within(self.plan.options.max_len);
    }

    pub(super) fn plan(&self) -> &'a Plan<'a> {
        self.plan
    }

    /// The next chunk. The last one must have been ended.
    #[inline]
    pub(super) fn start_chunk(&mut self) -> Option<Range<usize>> {
        if self.stopped.load(Relaxed) {
            return None;
        }
        if self.claimed.is_empty() {
            self.claimed = self.plan.claim(&mut self.cursor, &mut self.pacer)?;
        }
        let (step, left) = (self.pacer.stride(), self.claimed.len());
        let len = if step < left { aligned(self.claimed.start, step) } else { left };
        let len = self.plan.options.bound(len).min(left);
        self.pacer.start_chunk(len);
        self.claimed.start += len;
        Some(self.claimed.start - len..self.claimed.start)
    }
}

impl Iterator for Share<'_> {
    type Item = Range<usize>;

    #[inline(never)]
    fn next(&mut self) -> Option<Range<usize>> {
        self.end_chunk();
        self.start_chunk()
    }
}
