//! Work that is left to its owner for a while, and the worker that watches the time.
//!
//! A loop that is expected to be short is better off with few threads, or none, and with nobody
//! woken. But the guess may be wrong, and its threads may be stuck in their first items. So the
//! rest of it is published as *deferred* work, which workers leave alone until it is [`Due`].
//!
//! Invariant: **while deferred work is open, a worker is searching, or one keeps the watch, or none
//! is asleep.** The one that keeps it sleeps like the others, but with an alarm, at which it wakes a
//! worker. The steps are those of `idle`, for which deferred work counts as work unless the watch is
//! kept. Whoever gives the watch up is a searcher, or fences and wakes one.
//!
//! The watch lapses a few alarms after the last deferred work, so an idle pool has no timer.

use std::sync::atomic::AtomicU64;

use tussah_sync::Waiter;

use super::idle::{Crew, Idle};
use crate::os::clock;
use crate::shim::atomic::Ordering::Relaxed;
use crate::shim::atomic::{AtomicBool, AtomicU32};
use crate::tuning::{LONGEST_DEFERRAL_NANOS, WATCH_ALARM, WATCH_ALARMS};

/// The clock at which some work opens to workers, or zero if it is not deferred. `Relaxed`: a fence
/// and an announcement follow each `set`, and a stale one is soon past.
#[derive(Default)]
pub(super) struct Due(AtomicU64);

impl Due {
    #[inline]
    pub(super) fn set(&self, clock: u64) {
        self.0.store(clock, Relaxed);
    }

    #[inline]
    pub(super) fn clear(&self) {
        self.set(0);
    }

    #[inline]
    pub(super) fn is_pending(&self) -> bool {
        let due = self.0.load(Relaxed);
        due != 0 && is_before(due)
    }
}

/// Whether the clock has yet to reach `due`. It may be far behind that of the CPU which set the
/// time, so a distant one counts as past.
#[inline]
pub(crate) fn is_before(due: u64) -> bool {
    due.wrapping_sub(clock::now()) <= LONGEST_DEFERRAL_NANOS
}

/// All are `Relaxed`: the fences of `idle` order them.
#[derive(Default)]
pub(super) struct Watch {
    is_kept: AtomicBool,
    alarms_left: AtomicU32,
    /// When the last work was due that found the watch lapsed.
    last_unwatched: AtomicU64,
}

/// How a sleep ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Woken {
    /// It never began.
    Early,
    ByWake,
    /// Nothing is known to have happened.
    AfterAlarm,
}

impl Watch {
    #[inline]
    pub(super) fn is_kept(&self) -> bool {
        self.is_kept.load(Relaxed)
    }

    /// Notes work that is deferred until `due`, and returns whether its publisher must wake a worker
    /// as for any other. A `SeqCst` fence must separate this from the publishing.
    #[inline]
    pub(super) fn renew(&self, due: u64) -> bool {
        let is_kept = self.is_kept();
        let span = (WATCH_ALARM * WATCH_ALARMS).as_nanos() as u64;
        // Work that comes seldom would find the watch lapsed in any case.
        let is_seldom = !is_kept && due.abs_diff(self.last_unwatched.swap(due, Relaxed)) > span;
        let alarms = if is_seldom { 1 } else { WATCH_ALARMS };
        if self.alarms_left.load(Relaxed) != alarms {
            self.alarms_left.store(alarms, Relaxed);
        }
        !is_kept
    }

    /// As `Idle::sleep`, and keeps the watch meanwhile if it is wanted and nobody else does.
    pub(super) fn sleep(
        &self,
        (idle, crew): (&Idle, &impl Crew),
        waiter: &mut Waiter<'_>,
        may_sleep: impl FnOnce() -> bool,
    ) -> Woken {
        let keeps = self.alarms_left.load(Relaxed) > 0
            && self.is_kept.compare_exchange(false, true, Relaxed, Relaxed).is_ok();
        let mut has_rung = false;
        let alarm = || {
            has_rung = true;
            _ = self.alarms_left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1));
            self.is_kept.store(false, Relaxed);
            idle.wake_for_new_work(1, crew);
        };
        let slept = if keeps {
            idle.sleep_by(waiter, may_sleep, |wait| wait.commit_wait_with_alarm(WATCH_ALARM, alarm))
        } else {
            idle.sleep(waiter, may_sleep)
        };
        if has_rung {
            return Woken::AfterAlarm;
        } else if keeps {
            self.is_kept.store(false, Relaxed);
        }
        if slept { Woken::ByWake } else { Woken::Early }
    }
}
