//! Letting others stand in for a thread that blocks, may block, or is in their way.

use std::sync::Arc;
use std::{ptr, thread};

use super::permits;
use super::preempt::{has_caller_to_admit, joinable};
use super::wait;
use crate::context::{ContextRef, Priority};
use crate::os::clock;
use crate::scheduler::pool::local::{self, Local};
use crate::scheduler::pool::registry::{Registry, Undo};
use crate::scheduler::pool::wake;
use crate::scheduler::pool::{deadlock, lending};
use crate::scheduler::sleep::capacity::Demand;
use crate::scheduler::slot::call::Owner;
use crate::scheduler::slot::thread_slot::{OpenWork, Slot};
use crate::scheduler::threads::worker_thread::WorkerThread;
use crate::shim::atomic::Ordering::Relaxed;
use crate::shim::thread_cells;
use crate::tuning::NAP;

thread_cells! {
    /// The clock when this thread last ended its naps.
    static WOKE_AT: u64 = 0;
}

/// Calls `body` with this thread counted in no call and no pool, with its indices lent out, and
/// with a spare for it if it is a worker.
pub(crate) fn blocking<R>(body: impl FnOnce() -> R) -> R {
    // SAFETY: the slot stays within this call.
    let Some(current) = (unsafe { Local::current() }) else { return body() };
    // SAFETY: the reference stays within this call.
    let worker = unsafe { WorkerThread::current() };
    let _indices = wait::lend_indices(None);
    // The body may take another index, and not in the slot that has lent one.
    let _taken = Undo(current.registry(), || current.release_index());
    let _blocked = lending::block(&|_| false);
    let _released = permits::block(current);
    if let Some(worker) = worker {
        wake::announce_urgent(Registry::of(worker.slot));
        // That has fenced, so a call that comes back later sees its own as blocked.
        if worker.cross_pool_calls.get() > 0 {
            deadlock::bury_calls(Registry::of(worker.slot), true);
        }
    }
    body()
}

/// Whether this thread's next call could occupy every worker, where a caller that works leaves one
/// over. If so, this lets the pool keep a spare instead of that caller. It does not for threads
/// that a handler sets up, which may know only `n` indices.
fn asks_for_spare(registry: &Registry) -> bool {
    let has_no_caller =
        is_owned_by(registry, Owner::Caller).map_or(registry.config.hands_over, |is| !is);
    let asks =
        has_no_caller && !registry.config.is_fixed && registry.config.start_handler.is_none();
    if asks && !registry.worker_set.keeps_spare() {
        registry.workers().keep_spare();
    }
    asks
}

/// Whether this thread's present call has that `owner`. `None` if it has no call of `registry`.
fn is_owned_by(registry: &Registry, owner: Owner) -> Option<bool> {
    // SAFETY: this thread is working in that call.
    let call = unsafe { local::current_call().as_ref() }?;
    registry.has(call).then(|| call.is_owned_by(owner))
}

/// Lets a scope's tasks have a thread, even if its body blocks the pool's only worker.
#[inline]
pub(crate) fn spare_for_scope(registry: &Registry) {
    if registry.num_threads() == 1 && local::worker_index(registry).is_some() {
        asks_for_spare(registry);
    }
}

/// Until it is dropped, detached tasks have a thread even if all workers are in one call.
pub(crate) struct TaskSpare(Arc<Registry>);

impl TaskSpare {
    /// As `ask`, but only to stand in for a caller that hands over. A detached task has no caller.
    pub(crate) fn for_caller(registry: &Registry) -> Option<Self> {
        if is_owned_by(registry, Owner::Worker) == Some(true) {
            return None;
        }
        Self::ask(registry)
    }

    pub(crate) fn ask(registry: &Registry) -> Option<Self> {
        if !asks_for_spare(registry) {
            return None;
        }
        registry.task_lenders.fetch_add(1, Relaxed);
        registry.idle.wake_for_freed_work(registry);
        Some(Self(registry.share()))
    }
}

impl Drop for TaskSpare {
    fn drop(&mut self) {
        self.0.task_lenders.fetch_sub(1, Relaxed);
    }
}

/// Calls `body` with workers polling for longer.
pub(crate) fn keep_warm<R>(registry: &Registry, body: impl FnOnce() -> R) -> R {
    registry.warm.fetch_add(1, Relaxed);
    let _warm = Undo(registry, || _ = registry.warm.fetch_sub(1, Relaxed));
    registry.idle.wake_for_new_work(registry.spin().most_pollers(false), registry);
    body()
}

/// If this thread's work is in the background, naps while normal work is short of threads. It may
/// hold a lock that the normal work needs, so it still runs an eighth of the time.
#[inline]
pub(crate) fn throttle(registry: &Registry) {
    if ContextRef::current().priority() == Priority::Background {
        nap(registry);
    }
}

#[cold]
fn nap(registry: &Registry) {
    let napping = &registry.napping;
    let is_rested = u128::from(clock::now().abs_diff(WOKE_AT.get())) < NAP.as_nanos() * 5 / 8;
    let is_needed = |others| is_crowded(registry, others) || is_starving(registry);
    // A thread that has normal work to publish may be waiting for this CPU.
    thread::yield_now();
    if !clock::EXISTS || is_rested || !is_needed(napping.load(Relaxed)) {
        return;
    }
    napping.fetch_add(1, Relaxed);
    let mut naps =
        (0..4).take_while(|_| is_needed(napping.load(Relaxed) - 1)).map(|_| thread::sleep(NAP));
    // A worker that can leave gets one nap's time to do so, before a spare is started.
    if naps.any(|()| is_starving(registry)) {
        blocking(|| naps.for_each(drop));
    }
    napping.fetch_sub(1, Relaxed);
    WOKE_AT.set(clock::now());
    registry.idle.wake_for_freed_work(registry);
}

/// Whether normal work has no thread at all, and can get none.
fn is_starving(registry: &Registry) -> bool {
    let waits = |work: OpenWork<'_>| {
        work.ancestry().context.priority() == Priority::Normal && work.concurrency().threads() <= 0
    };
    let has_work = || {
        registry.has_queued(Priority::Normal)
            || registry.slots.listed().flat_map(joinable).any(waits)
    };
    registry.entry.has_callers(Priority::Normal) && !has_caller_to_admit(registry, Priority::Normal)
        || !registry.has_worker_for(Demand::Task) && has_work()
}

/// Whether a normal call is running, and the running threads, not counting the `napping` ones, are
/// more than the pool's size.
fn is_crowded(registry: &Registry, napping: usize) -> bool {
    let has_caller = |slot: &&Slot| {
        slot.is_owned()
            && slot.call.is_owned_by(Owner::Caller)
            && ptr::eq(slot.ancestry.get().call, &slot.call)
    };
    let is_normal = |slot: &Slot| {
        !slot.has_no_open_work() && slot.ancestry.get().context.priority() == Priority::Normal
    };
    let idle = registry.capacity().counts().free() + registry.idle.startable();
    registry.slots.listed().filter(has_caller).count() > idle + napping
        && registry.slots.listed().any(is_normal)
}
