//! Waiting for a detached task through its handle.

use tussah_sync::WaitSet;

use super::entry::{Entry, request};
use super::wait::{ParkOn, Wait};
use crate::context::ContextRef;
use crate::scheduler::pool::entry_queue::RequestKind;
use crate::scheduler::pool::local::{self, Local};
use crate::scheduler::pool::registry::Registry;
use crate::shim::atomic::Ordering::Relaxed;
use crate::shim::lock;

/// A detached task that a thread waits for. Except for `slot`, it may be asked under the lock of
/// its `WaitSet`.
pub(crate) trait AwaitedTask: Sync {
    fn is_queued(&self) -> bool;

    fn is_done(&self) -> bool;

    /// The number of the slot in which it has begun, while it runs.
    fn slot(&self) -> Option<usize>;

    /// Runs it, unless another thread has begun it.
    fn run(&self);
}

/// Waits on `set` until a `task` of `registry` is done, and runs it if it is queued and this thread
/// may work there. If this thread is in a pool, the set must also be told when the task begins.
pub(crate) fn wait_for_task(registry: &Registry, set: &WaitSet, task: &dyn AwaitedTask) {
    let detached = || Entry::in_new_slot(registry, false, true);
    let run = |_: Local<'_>, _| {
        // SAFETY: the guard is a local of this closure, and `NONE` borrows nothing.
        let _context = unsafe { ContextRef::NONE.install() };
        task.run();
    };
    let park_on = ParkOn::Set(set, None);
    let has_begun = &|| !task.is_queued();
    if task.is_queued() {
        let entry = detached();
        if entry.may_work() || entry.queue_for_turn(park_on, &|| set.notify_all(), has_begun) {
            entry.run(run);
        }
    }
    let request = request(registry, RequestKind::Task(set));
    let holds_up_another = || {
        request.outer_calls().any(|call| !registry.has(call)) || !lock(&registry.covered).is_empty()
    };
    let may_close_cycle = local::is_in_a_pool() && !task.is_done() && holds_up_another();
    let queued = may_close_cycle.then_some((registry, &request));
    if may_close_cycle {
        // SAFETY: it is taken back below, and nothing before that unwinds.
        unsafe { registry.entry.lock().push(&request) };
    }
    if local::is_in_a_pool() && task.is_queued() {
        let is_stuck = || request.is_urgent.load(Relaxed);
        Wait { park_on, done: &|| has_begun() || is_stuck(), request: queued }.run(None);
        if task.is_queued() {
            detached().run(run);
        }
    }
    if !task.is_done() {
        let call = task.slot().and_then(|slot| registry.slots.get(slot)).map(|slot| &slot.call);
        Wait { park_on: ParkOn::Set(set, call), done: &|| task.is_done(), request: queued }
            .run(None);
    }
    if may_close_cycle {
        registry.entry.lock().cancel(&request);
    }
}
