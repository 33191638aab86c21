//! Deciding whether a loop is worth sharing, and running it alone for as long as it is not.

use std::cell::OnceCell;
use std::ptr;

use super::chunks::Chunks;
use super::history::{self, Site};
use super::shared::SharedLoop;
use super::{Options, blocks, traced};
use crate::ambient::trace;
use crate::os::clock;
use crate::scheduler::{Caller, LateGuest, Registry, catch, with_caller, with_slot};
use crate::tuning::{
    DEEP_SLEEP_NANOS, DOZE_NANOS, PAUSE_NANOS, TINY_AFTER_DOZE_NANOS, TINY_AFTER_PAUSE_NANOS,
    TINY_AFTER_SLEEP_NANOS, TINY_NANOS,
};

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

/// How a loop was run.
#[derive(Clone, Copy)]
pub(super) enum Way {
    /// On its caller, with nobody invited.
    Inline,
    Shared,
}

/// Runs `body` over `0..len` in the current pool, once on each thread that takes part.
pub(crate) fn run(len: usize, options: &Options, body: &dyn Body) {
    if options.reproducible && len > 0 {
        blocks::run(len, options, body);
    } else if trace::is_on() {
        traced::run(len, options, body);
    } else {
        run_untraced(len, options, body);
    }
}

#[inline(always)]
pub(super) fn run_untraced(len: usize, options: &Options, body: &dyn Body) -> Way {
    let way = with_caller(|caller| {
        let is_alone = options.threads_for(len, caller.registry().num_threads()) <= 1;
        if is_alone && (options.may_be_whole() || !options.can_split(len)) {
            body.run(&mut Chunks::whole(len));
            return Way::Inline;
        }
        let location = options.location.map_or(0, |location| ptr::from_ref(location).addr());
        let job = Loop { len, options, body, site: Site::new(body.code(), location) };
        let estimate = job.site.estimate(len);
        let now = clock::now();
        let tiny = tiny_nanos(history::pause_before(now), caller.registry());
        match estimate.filter(|&nanos| options.trusts_history() && nanos < tiny) {
            Some(estimate) => {
                job.run_alone(caller, now, estimate, tiny.min(allowance_for(estimate)))
            }
            None => job.run_shared(estimate),
        }
    });
    way.unwrap_or_else(|| hand_over(len, options, body))
}

/// The time after which an `estimate` has proved wrong.
#[inline]
pub(super) fn allowance_for(estimate: u64) -> u64 {
    TINY_AFTER_PAUSE_NANOS.max(estimate.saturating_mul(2))
}

/// The work that is not worth sharing, when it follows a `pause`.
#[inline]
fn tiny_nanos(pause: u64, registry: &Registry) -> u64 {
    match pause {
        _ if pause <= PAUSE_NANOS || registry.polls_through(pause) => TINY_NANOS,
        _ if pause <= DOZE_NANOS => TINY_AFTER_PAUSE_NANOS,
        _ if pause <= DEEP_SLEEP_NANOS => TINY_AFTER_DOZE_NANOS,
        _ => TINY_AFTER_SLEEP_NANOS,
    }
}

#[cold]
#[inline(never)]
fn hand_over(len: usize, options: &Options, body: &dyn Body) -> Way {
    with_slot(|_| run_untraced(len, options, body))
}

impl Loop<'_> {
    #[inline(never)]
    fn run_shared(self, estimate: Option<u64>) -> Way {
        with_slot(|slot| {
            // SAFETY: this thread owns the slot, and the loop is a local of this call.
            let mut shared = unsafe { SharedLoop::new(self, slot, 0, estimate) };
            // SAFETY: the loop stays here, and `finish` follows, since the body's panic is caught.
            unsafe { shared.open() };
            let outcome = catch(|| self.body.run(&mut Chunks::shared(shared.owners_part())));
            // SAFETY: this thread made the loop.
            unsafe { shared.finish(outcome) };
            shared.resume_panic();
            shared.way()
        })
    }

    /// Runs the loop without so much as a slot. If it overruns its `allowance`, the rest is shared
    /// from within the body's one call on this thread, so that this thread's state is made once.
    #[inline]
    fn run_alone(self, caller: &Caller<'_>, started: u64, estimate: u64, allowance: u64) -> Way {
        // The loop comes first, so it is dropped before its slot is given up.
        let mut late = OnceCell::<(SharedLoop<'_>, LateGuest<'_>)>::new();
        let share_from = |start, spent| {
            if !self.options.can_split(self.len - start) {
                return None;
            }
            // The body may be inside a call of its own on the current slot, so this takes another.
            // SAFETY: the guest goes into `late`, a local of the function that `with_caller`
            // called.
            let guest = unsafe { caller.arrive_late() };
            // SAFETY: this thread owns the slot, and nothing else reserves a station there first.
            let shared = unsafe { SharedLoop::new(self, guest.slot(), start, None) };
            assert!(late.set((shared, guest)).is_ok(), "a loop is shared once");
            let (shared, _) = late.get()?;
            // SAFETY: the loop stays in `late`, and `finish` follows below.
            unsafe { shared.open() };
            shared.plan.add_busy(0, spent);
            Some(shared)
        };
        let mut chunks = Chunks::alone(&self, &share_from, started, estimate, allowance);
        let outcome = catch(|| self.body.run(&mut chunks));

        if let Some((shared, _)) = late.get() {
            // SAFETY: this thread made the loop.
            unsafe { shared.finish(outcome) };
            let way = shared.way();
            late.get_mut().into_iter().for_each(|(shared, _)| shared.resume_panic());
            way
        } else if let Err(payload) = outcome {
            std::panic::resume_unwind(payload);
        } else {
            let now = clock::now();
            self.site.record_unless_near(estimate, self.len, now.saturating_sub(started), now);
            Way::Inline
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::scheduler::with_registry;

    #[test]
    fn a_millisecond_is_one_kind_of_pause_however_fast_the_clock_runs() {
        let pauses = [10_000, 200_000, 500_000, 2_000_000, 16_000_000];
        let tiny = with_registry(|registry| pauses.map(|pause| tiny_nanos(pause, registry)));
        assert_eq!(tiny, [5_000, 25_000, 50_000, 50_000, 125_000]);
    }
}
