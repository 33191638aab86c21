//! One thread's share of a plan, chunk by chunk.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::pacer::Pacer;
use super::plan::{Cursor, Plan};

pub(super) struct Share<'a> {
    plan: &'a Plan<'a>,
    /// Ends the share early. `Relaxed`: seeing it late costs a chunk.
    stopped: &'a AtomicBool,
    cursor: Cursor,
    pacer: Pacer,
    /// Items that are claimed but not yet handed out. A long claim is run as many chunks, so that a
    /// stop is seen.
    claimed: Range<usize>,
}

impl<'a> Share<'a> {
    pub(super) fn new(plan: &'a Plan<'a>, stopped: &'a AtomicBool, seat: usize) -> Self {
        let pacer = Pacer::new(plan.floor);
        Self { plan, stopped, cursor: Cursor::at(seat), pacer, claimed: 0..0 }
    }

    /// Ends the share while it may still have chunks.
    pub(super) fn quit(&mut self) {
        self.pacer.end_chunk();
        self.plan.add_busy(self.pacer.busy());
    }
}

impl Iterator for Share<'_> {
    type Item = Range<usize>;

    #[inline(never)]
    fn next(&mut self) -> Option<Range<usize>> {
        self.pacer.end_chunk();
        if self.stopped.load(Relaxed) {
            return None;
        }
        if self.claimed.is_empty() {
            let Some(claimed) = self.plan.claim(&mut self.cursor, &mut self.pacer) else {
                self.plan.add_busy(self.pacer.busy());
                return None;
            };
            self.claimed = claimed;
        }
        let len = self.plan.options.bound(self.pacer.step()).min(self.claimed.len());
        self.pacer.start_chunk(len);
        self.claimed.start += len;
        Some(self.claimed.start - len..self.claimed.start)
    }
}
