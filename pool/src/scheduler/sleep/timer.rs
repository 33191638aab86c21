//! The worker that keeps the timer for deferred work.
//!
//! A loop that is expected to be short is better off with few threads, or none, and with nobody
//! woken. But the guess may be wrong, and its threads may be stuck in their first items. So the
//! rest of it is published as *deferred* work, which workers leave alone until it is due.
//!
//! Invariant: **while deferred work is open, a worker is searching, or one keeps the timer, or none
//! is asleep.** The one that keeps it sleeps like the others, but with an alarm, at which it wakes
//! a worker. The steps are those of `idle`, for which deferred work counts as work unless the timer
//! is kept. Whoever gives the timer up is a searcher, or fences and wakes one.
//!
//! The timer lapses a few alarms after the last deferred work, so an idle pool has none.

use std::sync::atomic::AtomicU64;

use tussah_sync::Waiter;

use super::idle::{Idle, Pool, SleepState};
use crate::shim::atomic::Ordering::Relaxed;
use crate::shim::atomic::{AtomicBool, AtomicU32};
use crate::tuning::{LONG_SLEEP, TIMER_ALARMS};

/// All accesses are `Relaxed`: the fences of `idle` order them.
#[derive(Default)]
pub(crate) struct Timer {
    is_kept: AtomicBool,
    alarms_left: AtomicU32,
    /// When the last work was due that found the timer lapsed.
    last_untimed: AtomicU64,
}

/// How a sleep ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Woken {
    /// It never began.
    Early,
    ByWake,
    /// Nothing is known to have happened.
    AfterAlarm,
}

impl Timer {
    #[inline]
    pub(crate) fn is_kept(&self) -> bool {
        self.is_kept.load(Relaxed)
    }

    /// Notes work that is deferred until `due`, and returns whether its publisher must wake a
    /// worker as for any other. A `SeqCst` fence must separate this from the publishing.
    #[inline]
    pub(crate) fn renew(&self, due: u64) -> bool {
        let is_kept = self.is_kept();
        let span = (LONG_SLEEP * TIMER_ALARMS).as_nanos() as u64;
        // Work that comes seldom would find the timer lapsed in any case.
        let is_seldom = !is_kept && due.abs_diff(self.last_untimed.swap(due, Relaxed)) > span;
        let alarms = if is_seldom { 1 } else { TIMER_ALARMS };
        if self.alarms_left.load(Relaxed) != alarms {
            self.alarms_left.store(alarms, Relaxed);
        }
        !is_kept
    }

    /// As `Idle::sleep`, and keeps the timer meanwhile if it is wanted and nobody else does.
    pub(crate) fn sleep(
        &self,
        idle: &Idle,
        pool: &impl Pool,
        waiter: &mut Waiter<'_>,
        state: &SleepState,
        may_sleep: impl FnOnce() -> bool,
    ) -> Woken {
        let keeps = self.alarms_left.load(Relaxed) > 0
            && self.is_kept.compare_exchange(false, true, Relaxed, Relaxed).is_ok();
        let mut has_rung = false;
        let alarm = || {
            has_rung = true;
            _ = self.alarms_left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1));
            self.is_kept.store(false, Relaxed);
            idle.wake_for_new_work(1, pool);
        };
        let slept = idle.sleep(waiter, state, may_sleep, |wait| {
            if keeps { wait.commit_wait_with_alarm(LONG_SLEEP, alarm) } else { wait.commit_wait() }
        });
        if has_rung {
            return Woken::AfterAlarm;
        }
        if keeps {
            self.is_kept.store(false, Relaxed);
        }
        if slept { Woken::ByWake } else { Woken::Early }
    }
}
