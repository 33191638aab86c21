//! Loom models of the scheduler's protocols, on the shipped code. A lost wake-up shows as a
//! deadlock, and a missing acquire or release as a race on a cell.
//!
//! Loom may never run a thread that loads and then stores before one that only loads. So where a
//! model has one writer, that is its first thread.

#![expect(clippy::arc_with_non_send_sync, reason = "loom's threads all run on one real thread")]

mod calls;
mod draft;
mod forks;
mod gate;
mod handing_on;
mod latch;
mod sleep;
mod start;
mod watch;

use std::ptr;
use std::sync::Arc;

use loom::cell::UnsafeCell;
use loom::sync::atomic::Ordering::Relaxed;
use loom::sync::atomic::{AtomicBool, AtomicUsize};
use loom::thread::{self, JoinHandle};

use super::forks::{Effort, Forks};
use super::gate::Gate;
use super::idle::{Crew, Idle};
use super::latch::{CallId, Countdown, Latch, Sleeper};

pub(crate) fn model(preemptions: usize, body: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    // `LOOM_MAX_PREEMPTIONS` overrides the bound.
    builder.preemption_bound.get_or_insert(preemptions);
    builder.check(body);
}

pub(crate) fn spawn<S: 'static, T: 'static>(shared: &Arc<S>, body: fn(&S) -> T) -> JoinHandle<T> {
    let shared = Arc::clone(shared);
    thread::spawn(move || body(&shared))
}

/// Stands for memory on a call's stack. Loom reports any access that races with a write.
#[derive(Default)]
pub(crate) struct Stack(UnsafeCell<usize>);

impl Stack {
    pub(crate) fn read(&self) -> usize {
        // SAFETY: loom panics before an access that would race.
        self.0.with(|value| unsafe { *value })
    }

    pub(crate) fn write(&self, new: usize) {
        // SAFETY: as in `read`.
        self.0.with_mut(|value| unsafe { *value = new });
    }
}

/// `wait::until`, with no spinning and nothing to help.
fn wait(sleeper: &Sleeper, call: CallId, done: impl Fn() -> bool) {
    while !done() {
        sleeper.sleep_unless(call, || done().then_some(()));
    }
}
