//! Loom models of the scheduler's protocols, on the shipped code. A lost wake-up shows as a
//! deadlock, and a missing acquire or release as a race on a cell.
//!
//! Loom may never run a thread that loads and then stores before one that only loads. So where a
//! model has one writer, that is its first thread.

#![expect(clippy::arc_with_non_send_sync, reason = "loom's threads all run on one real thread")]

mod blocked;
mod calls;
mod deadlock;
mod fork_deque;
mod handing_on;
mod idle;
mod indices;
mod latch;
mod listing;
mod nest;
mod ref_count;
mod regions;
mod reserving;
mod start;
mod task_queue;
mod timer;
mod turns;
mod waking_by_name;
mod whole_pool;

use std::ptr;
use std::sync::Arc;

use loom::cell::UnsafeCell;
use loom::sync::atomic::Ordering::Relaxed;
use loom::sync::atomic::{AtomicBool, AtomicUsize};
use loom::thread::{self, JoinHandle};
use tussah_sync::Waiter;

use super::queue::fork_deque::{Effort, ForkDeque};
pub(crate) use super::queue::latch::Sleeper;
use super::queue::latch::{CallId, Latch};
pub(crate) use super::queue::ref_count::RefCount;
use super::sleep::capacity::Demand;
use super::sleep::idle::{Idle, Pool, SleepState};
use super::{Config, Registry, Size, Slot};

pub(crate) fn model(preemptions: usize, body: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    // `LOOM_MAX_PREEMPTIONS` overrides the bound.
    builder.preemption_bound.get_or_insert(preemptions);
    // A whole pool takes more steps than loom allows by default.
    builder.max_branches = builder.max_branches.max(5_000);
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

/// A pool that has no workers, and starts none.
fn registry(threads: usize, config: Config) -> Arc<Registry> {
    let config = Config { is_fixed: true, cpus: Some(threads), ..config };
    let start = |_: &_, _, _| unreachable!("none is startable");
    Registry::new(Size { threads, is_stated: true }, config, start)
}

/// Makes the slots that a model will use. Loom does not see the `OnceLock` that they are made
/// under, and would take the use of one that another thread has made for a race.
fn make_slots(registry: &Registry) {
    for slot in [(); 3].map(|()| registry.claim_slot(true)) {
        // SAFETY: this thread has just become the owner.
        unsafe { slot.disown() };
    }
}

/// `Idle::sleep`, for a worker that nobody wakes by name.
fn sleep(idle: &Idle, waiter: &mut Waiter<'_>, may_sleep: impl FnOnce() -> bool) -> bool {
    idle.sleep(waiter, &SleepState::default(), may_sleep, |wait| wait.commit_wait())
}

/// `Wait::run`, with no spinning and nothing to help.
pub(crate) fn wait(sleeper: &Sleeper, call: CallId, done: impl Fn() -> bool) {
    while !done() {
        sleeper.sleep_unless(call, || done().then_some(()), |park| park());
    }
}
