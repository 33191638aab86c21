//! Deciding whether a loop is worth sharing, and running it alone for as long as it is not.

use std::cell::OnceCell;
use std::ptr;

use super::chunks::Chunks;
use super::history::{self, Site};
use super::shared::SharedLoop;
use super::{Options, Schedule, blocks, clock};
use crate::scheduler::{Caller, LateGuest, catch, with_caller, with_slot};
use crate::tuning::{PAUSE_NANOS, TINY_AFTER_PAUSE_NANOS, TINY_NANOS};

/// One thread's part in a loop. It must draw on its chunks until there are no more, or `quit`.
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

/// What the user asked for.
#[derive(Clone, Copy)]
pub(super) struct Loop<'a> {
    pub(super) len: usize,
    pub(super) options: &'a Options,
    pub(super) body: &'a dyn Body,
    pub(super) site: Site,
}

/// Runs `body` over `0..len` in the current pool, once on each thread that takes part.
pub(crate) fn run(len: usize, options: &Options, body: &dyn Body) {
    if options.reproducible && len > 0 {
        return blocks::run(len, options, body);
    }
    let ran = with_caller(|caller| {
        if options.threads_for(len, caller.registry().num_threads()) <= 1 {
            return body.run(&mut Chunks::whole(len));
        }
        let location = options.location.map_or(0, |location| ptr::from_ref(location).addr());
        let job = Loop { len, options, body, site: Site::new(body.code(), location) };
        let estimate = job.site.estimate(len);
        let now = clock::now();
        let paused = history::pause_before(now) > PAUSE_NANOS;
        let allowance = if paused { TINY_AFTER_PAUSE_NANOS } else { TINY_NANOS };
        let is_auto = options.schedule.unwrap_or_default() == Schedule::Auto;
        match estimate.filter(|&nanos| is_auto && !options.unpredictable && nanos < allowance) {
            Some(estimate) => job.run_alone(caller, now, estimate, allowance),
            None => job.run_shared(estimate),
        }
    });
    if ran.is_none() {
        hand_over(len, options, body);
    }
}

#[cold]
#[inline(never)]
fn hand_over(len: usize, options: &Options, body: &dyn Body) {
    with_slot(|_| run(len, options, body));
}

impl Loop<'_> {
    #[inline(never)]
    fn run_shared(self, estimate: Option<u64>) {
        with_slot(|slot| {
            // SAFETY: this thread owns the slot, and the loop is a local of this call.
            let mut shared = unsafe { SharedLoop::new(self, slot, 0, estimate) };
            // SAFETY: the loop stays here, and `finish` follows, since the body's panic is caught.
            unsafe { shared.open() };
            let outcome = catch(|| self.body.run(&mut Chunks::shared(&shared, 0)));
            // SAFETY: this thread made the loop.
            unsafe { shared.finish(outcome) };
            shared.resume_panic();
        });
    }

    /// Runs the loop without so much as a slot. If it overruns its `allowance`, the rest is shared
    /// from within the body's one call on this thread, so that this thread's state is made once.
    #[inline]
    fn run_alone(self, caller: &Caller<'_>, started: u64, estimate: u64, allowance: u64) {
        // The loop comes first, so it is dropped before its slot is given up.
        let mut late = OnceCell::<(SharedLoop<'_>, LateGuest<'_>)>::new();
        let share_from = |start, spent| {
            if self.options.threads_for(self.len - start, usize::MAX) <= 1 {
                return None;
            }
            // The body may be inside a call of its own on the current slot, so this takes another.
            // SAFETY: the guest goes into `late`, a local of the function that `with_caller` called.
            let guest = unsafe { caller.arrive_late() };
            // SAFETY: this thread owns the slot, and nothing else reserves a station there first.
            let shared = unsafe { SharedLoop::new(self, guest.slot(), start, None) };
            assert!(late.set((shared, guest)).is_ok(), "a loop is shared once");
            let (shared, _) = late.get()?;
            shared.plan.add_busy(spent);
            // SAFETY: the loop stays in `late`, and `finish` follows below.
            unsafe { shared.open() };
            Some(shared)
        };
        let mut chunks = Chunks::alone(&self, &share_from, started, estimate, allowance);
        let outcome = catch(|| self.body.run(&mut chunks));

        if let Some((shared, _)) = late.get() {
            // SAFETY: this thread made the loop.
            unsafe { shared.finish(outcome) };
            late.get_mut().into_iter().for_each(|(shared, _)| shared.resume_panic());
        } else if let Err(payload) = outcome {
            std::panic::resume_unwind(payload);
        } else {
            let now = clock::now();
            self.site.record(self.len, now.saturating_sub(started), now);
        }
    }
}
