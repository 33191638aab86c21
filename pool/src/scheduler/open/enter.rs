//! How a call comes to be open work in a pool: where it is, at a desk that it takes, or by handing
//! over.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use super::lease::{Lease, holds_a_desk, lease_in};
use super::{GroupCore, Kind, Order, waiting};
use crate::scheduler::context::{self, Guest};
use crate::scheduler::latch::CallId;
use crate::scheduler::registry::Registry;
use crate::scheduler::slot::Slot;
use crate::scheduler::thread_builder::ThreadBuilder;

/// The current slot, if it is open.
///
/// # Safety
///
/// The reference must not be used after the calling function returns.
#[inline]
pub(crate) unsafe fn open_slot<'a>() -> Option<&'a Slot> {
    // SAFETY: passed on to the caller.
    unsafe { context::current_slot() }.filter(|slot| slot.lineage.is_open())
}

/// Calls `body` with the pool whose job this thread is running.
pub(super) fn with_current_pool<R>(body: impl FnOnce(&Registry) -> R) {
    // SAFETY: the reference stays within this call. A forked child has none.
    unsafe { context::current_slot() }.map(|slot| body(slot.registry()));
}

#[derive(PartialEq, Eq)]
pub(super) enum Standing {
    /// The current slot is an open one of the pool.
    Inside,
    /// The thread is working for the pool in another way, or nobody else would.
    Beside,
    Outside,
}

impl Registry {
    /// Whether some other thread will come for a job that is queued.
    pub(super) fn has_a_taker(&self) -> bool {
        self.desks().is_adopted.load(Relaxed) || self.has_a_worker()
    }

    pub(super) fn standing(&self) -> Standing {
        // SAFETY: the references stay within this call.
        let (slot, lease) = unsafe { (context::current_slot(), lease_in(self)) };
        match slot.filter(|slot| ptr::eq(slot.registry(), self)) {
            Some(slot) if slot.lineage.is_open() => Standing::Inside,
            None if lease.is_none()
                && context::worker_index_in(self).is_none()
                && self.has_a_taker() =>
            {
                Standing::Outside
            }
            _ => Standing::Beside,
        }
    }
}

/// Calls `body` as open work of `registry`, and tells it whether it has come from elsewhere.
pub(crate) fn enter<R: Send>(registry: &Registry, body: impl FnOnce(bool) -> R + Send) -> R {
    match registry.standing() {
        Standing::Inside => body(false),
        Standing::Beside => {
            registry.desks().mix();
            at_desk(registry, || body(false))
        }
        Standing::Outside => {
            let (mut body, mut result) = (Some(body), None);
            hand_over(registry, &mut || result = body.take().map(|body| body(true)));
            result.expect("the body returned, since it did not panic")
        }
    }
}

fn hand_over(registry: &Registry, job: &mut (dyn FnMut() + Send)) {
    // SAFETY: the job borrows for longer than this call, which waits for it.
    let panic = GroupCore::run(registry, Kind::Scope(Order::Lifo), &mut |group| unsafe {
        group.spawn(|_| job())
    });
    if let Some(payload) = panic {
        std::panic::resume_unwind(payload);
    }
}

/// Calls `body` on this thread as open work of `registry`, which descends from nothing. It takes a
/// desk unless it has one. If no other thread would, it then runs all that has been queued.
pub(crate) fn at_desk<R>(registry: &Registry, body: impl FnOnce() -> R) -> R {
    let guest = Guest::in_new_slot(registry);
    at_desk_unless(&guest, CallId::of(&guest), &|| false, body).expect("it waited for a desk")
}

/// As `at_desk`, in the slot of a new `guest`. It stops waiting for a desk once `call` is `done`.
pub(super) fn at_desk_unless<R>(
    guest: &Guest<'_>,
    call: CallId,
    done: &dyn Fn() -> bool,
    body: impl FnOnce() -> R,
) -> Option<R> {
    struct WakeOnDrop<'a>(&'a Registry);
    impl Drop for WakeOnDrop<'_> {
        fn drop(&mut self) {
            if !self.0.is_inherited() {
                self.0.wake_for_freed_work();
            }
        }
    }

    let registry = guest.slot().registry();
    // SAFETY: the reference stays within this call.
    if let Some(lease) = unsafe { lease_in(registry) } {
        return Some(lease.resume(|| guest.work_detached(true, body)));
    }
    let _wake = WakeOnDrop(registry);
    let index = registry.desks().hold_unless(guest.slot(), call, done)?;
    // SAFETY: this thread has just taken the desk, and the lease is a local.
    let lease = unsafe { Lease::new(registry, index) };
    let and_the_rest = || {
        let result = body();
        while !registry.has_a_taker() && waiting::yield_now(registry, false) == Some(true) {}
        result
    };
    Some(lease.work(|| guest.work_detached(true, and_the_rest)))
}

pub(crate) fn is_in_a_pool() -> bool {
    // SAFETY: the reference stays within this call.
    unsafe { context::current_slot() }.is_some() || holds_a_desk()
}

/// Has this thread hold desk 0 for good, in place of its `worker`. The pool's memory is never
/// freed.
///
/// # Panics
///
/// If the thread is in a pool, or the desk is held.
pub(crate) fn adopt(worker: ThreadBuilder) {
    // SAFETY: the count that this leaks keeps the pool for ever.
    let registry: &'static Registry =
        unsafe { &*std::sync::Arc::into_raw(worker.registry().share()) };
    let desks = registry.desks();
    assert!(
        !is_in_a_pool() && desks.desks[0].try_hold(),
        "only a thread outside any pool can be adopted"
    );
    desks.is_adopted.store(true, Relaxed);
    if desks.desks.len() == 1 {
        // No worker could ever get a desk, and none should be started to find that out.
        desks.mix();
    }
    // SAFETY: this thread has just taken the desk. It has no outer lease that could end.
    Box::new(unsafe { Lease::new(registry, 0) }).keep();
    Guest::stay_open(registry);
}
