//! Readings of the clock, by which a call's start is compared with other calls' forks and tasks.
//!
//! A pool that has one call at a time has nothing to compare. So timestamps are zero, and cost
//! nothing, until a call may not have been alone.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::os::clock;
use crate::shim::this_thread;

const NO_CALLER: usize = 0;
/// No thread has that address.
const SEVERAL: usize = 1;

#[derive(Default)]
pub(crate) struct Timestamps {
    /// The `this_thread` of the only thread that has called from outside, or one of the constants.
    /// `Relaxed`: it is a hint. Models have no clock, so it is no atomic of theirs.
    lone_caller: AtomicUsize,
}

impl Timestamps {
    #[inline]
    pub(crate) fn now(&self) -> u64 {
        if self.are_on() { clock::now() } else { 0 }
    }

    #[inline]
    pub(crate) fn are_on(&self) -> bool {
        clock::EXISTS && self.lone_caller.load(Relaxed) == SEVERAL
    }

    pub(crate) fn turn_on(&self) {
        if !self.are_on() {
            self.lone_caller.store(SEVERAL, Relaxed);
        }
    }

    /// As `now`, for a call that this thread begins from outside. The pool `is_idle` if no worker
    /// is at work.
    #[inline]
    pub(crate) fn for_caller(&self, is_idle: impl Fn() -> bool) -> u64 {
        let own = this_thread();
        _ = self.lone_caller.fetch_update(Relaxed, Relaxed, |last| {
            let is_alone = (last == own || last == NO_CALLER) && clock::EXISTS && is_idle();
            let next = if is_alone { own } else { SEVERAL };
            (next != last).then_some(next)
        });
        self.now()
    }
}
