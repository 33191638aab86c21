//! One loop from start to end: deciding whether to share it, letting threads in, and waiting.

use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::chunks::Chunks;
use super::history::{self, Site};
use super::pacer::Pacer;
use super::plan::{Cursor, Layout, Plan};
use super::{Options, Schedule, clock};
use crate::scheduler::{FirstPanic, Offer, Reservation, Slot, Visit, catch, with_slot};
use crate::tuning::{PAUSE_NANOS, TINY_AFTER_PAUSE_NANOS, TINY_NANOS};

/// One thread's part in a loop. It must draw on its chunks until there are no more.
pub(crate) trait Body: Sync {
    fn run(&self, chunks: &mut Chunks<'_>);

    /// The address of the code of `run`.
    fn code(&self) -> usize;
}

impl<F: Fn(&mut Chunks<'_>) + Sync> Body for F {
    fn run(&self, chunks: &mut Chunks<'_>) {
        self(chunks);
    }

    fn code(&self) -> usize {
        Self::run as fn(&Self, &mut Chunks<'_>) as usize
    }
}

/// Runs `body` over `0..len` in the current pool, once on each thread that takes part.
pub(crate) fn run(len: usize, options: &Options, body: &dyn Body) {
    // SAFETY: `with_slot` passes a slot that the running thread owns.
    with_slot(|slot| unsafe { run_in(slot, len, options, body) });
}

/// # Safety
///
/// This thread must own `slot`.
unsafe fn run_in(slot: &Slot, len: usize, options: &Options, body: &dyn Body) {
    if options.threads_for(len, slot.registry().num_threads()) <= 1 {
        return body.run(&mut Chunks::whole(len));
    }
    let mut job = Loop {
        len,
        options,
        body,
        site: Site::new(body.code(), options.location.map_or(0, |at| ptr::from_ref(at).addr())),
        // SAFETY: this thread owns the slot, and the reservation is a local of this call.
        station: unsafe { Reservation::new(slot) },
        layout: OnceLock::new(),
        stopped: AtomicBool::new(false),
        panic: FirstPanic::default(),
    };
    job.lead();
    if let Some(payload) = job.panic.take() {
        std::panic::resume_unwind(payload);
    }
}

/// A loop's descriptor, on its caller's stack.
pub(super) struct Loop<'a> {
    pub(super) len: usize,
    pub(super) options: &'a Options,
    pub(super) site: Site,
    body: &'a dyn Body,
    station: Reservation<'a>,
    /// Set when the loop is shared.
    layout: OnceLock<Layout>,
    /// `Relaxed`: seeing it late costs a chunk. The gate carries it to the caller at the end.
    stopped: AtomicBool,
    panic: FirstPanic,
}

impl Loop<'_> {
    /// The caller's part. It ends with the gate quiet.
    #[inline]
    fn lead(&self) {
        let estimate = self.site.estimate(self.len);
        let now = clock::now();
        let paused = history::pause_before(now) > PAUSE_NANOS;
        let allowance = if paused { TINY_AFTER_PAUSE_NANOS } else { TINY_NANOS };
        let is_auto = self.options.schedule.unwrap_or_default() == Schedule::Auto;

        if let Some(estimate) = estimate.filter(|&nanos| is_auto && nanos < allowance) {
            self.take_part(&mut Chunks::alone(self, now, estimate, allowance));
        } else {
            // SAFETY: this is `lead`, and its first call.
            let plan =
                unsafe { self.share(0, estimate) }.expect("`run_in` saw work for two threads");
            self.take_part(&mut Chunks::shared(self, plan, Cursor::at(0)));
        }
        if let Some(layout) = self.layout.get() {
            // SAFETY: this thread reserved the station.
            let quiet = unsafe { self.station.wait_while_others_work() };
            assert!(quiet, "a loop invites only once");
            // A loop that was cut short says nothing of what its items cost.
            if !self.has_stopped() {
                self.site.record(self.len, layout.busy(), clock::now());
            }
        }
    }

    /// Invites other threads to the items from `start` on, unless those are too few to share.
    ///
    /// # Safety
    ///
    /// Only the loop's caller may call this, within `lead`, and not again once it has succeeded.
    #[inline(never)]
    pub(super) unsafe fn share(&self, start: usize, estimate: Option<u64>) -> Option<Plan<'_>> {
        let items = start..self.len;
        let pool_size = self.station.slot().registry().num_threads();
        let threads = self.options.threads_for(items.len(), pool_size);
        if threads <= 1 {
            return None;
        }
        let floor = Pacer::floor(items.len(), threads, estimate);
        let layout = self.layout.get_or_init(|| Layout::new(items, *self.options, threads, floor));
        let plan = Plan { layout, seats: self.station.seats() };
        plan.prepare_seats();
        // SAFETY: this is the reserving thread, and its first invitation. With the layout set, `lead`
        // waits for the gate to be quiet; it catches the body's panics on the way.
        unsafe { self.station.set_offer(self) };
        self.station.invite(threads - 1);
        Some(plan)
    }

    #[inline]
    fn take_part(&self, chunks: &mut Chunks<'_>) {
        if let Err(payload) = catch(|| self.body.run(chunks)) {
            self.stopped.store(true, Relaxed);
            self.panic.record(payload);
        }
        // Either way, nothing is left for a newcomer.
        self.station.retract();
    }

    #[inline]
    pub(super) fn has_stopped(&self) -> bool {
        self.stopped.load(Relaxed)
    }
}

impl Offer for Loop<'_> {
    fn work(&self, visit: &mut Visit<'_>) {
        let layout = self.layout.get().expect("the layout comes before the invitation");
        let plan = Plan { layout, seats: self.station.seats() };
        let Some((cursor, free_seats)) = plan.seat_visitor() else {
            return self.station.retract();
        };
        if free_seats == 0 {
            self.station.retract();
        }
        visit.begin(|| free_seats);
        self.take_part(&mut Chunks::shared(self, plan, cursor));
    }
}
