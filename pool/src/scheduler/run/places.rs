//! Giving up a thread's places in a pool and in a call, until the result of each step is dropped.
//!
//! A thread in `blocking` gives up both. Those that wait for it could fill a pool, and leave no room
//! for what it waits for in turn. So a waiter that sleeps on a blocked call *stands aside*: it gives
//! up its places in the pools, and keeps those in its calls. Its other calls are then blocked too.
//! If the call comes to be blocked during the sleep, the blocker takes those steps for the waiter.

use std::ptr;

use crate::scheduler::base::races::race_point;
use crate::scheduler::pool::local::Local;
use crate::scheduler::pool::registry::Registry;
use crate::scheduler::pool::wake;
use crate::scheduler::sleep::capacity::Role;
use crate::scheduler::slot::call::{Call, Concurrency, Seat};
use crate::scheduler::slot::thread_slot::OpenWork;
use crate::scheduler::threads::home::Home;
use crate::scheduler::threads::worker_set::Pause;
use crate::shim::atomic::Ordering::Relaxed;

/// Undoes a step in a pool when it is dropped, unless that is in the child of a `fork`.
pub(super) struct Undo<'a, F: FnMut()>(pub(super) &'a Registry, pub(super) F);

impl<F: FnMut()> Drop for Undo<'_, F> {
    fn drop(&mut self) {
        if !self.0.is_inherited() {
            self.1();
        }
    }
}

/// Counts a worker off, and lets a spare start for it.
pub(super) fn stand_down<'a>(
    home: &'a Home<'a>,
    role: Role,
    pause: Pause,
) -> Option<impl Drop + 'a> {
    (!home.is_paused.replace(true)).then_some(())?;
    let (registry, was_at_work) = (Registry::of(home.slot), home.state.is_at_work.load(Relaxed));
    registry.workers().set_pause(home.index, Some(pause));
    was_at_work.then(|| wake::stop_work(registry, role));
    Some(Undo(registry, move || {
        home.is_paused.set(false);
        was_at_work.then(|| registry.capacity().add(role));
        registry.workers().set_pause(home.index, None);
    }))
}

/// Counts a caller off, if it has been counted at this slot.
pub(super) fn give_up_turn(local: Local<'_>) -> Option<impl Drop> {
    local.private().is_counted.replace(false).then_some(())?;
    wake::stop_work(local.registry(), Role::Caller);
    Some(Undo(local.registry(), move || {
        local.registry().capacity().add(Role::Caller);
        local.private().is_counted.set(true);
    }))
}

pub(super) fn leave_call<'a>(
    local: Local<'a>,
    home: Option<&'a Home<'a>>,
) -> Option<impl Drop + 'a> {
    let (registry, call) = (local.registry(), call_of(local));
    (!local.private().has_left_call.replace(true)).then(|| {
        let extra = home.map(|home| &home.extra_in).filter(|it| ptr::eq(it.get(), call.call));
        let seat = if extra.is_some() { Seat::Extra } else { Seat::Regular };
        extra.inspect(|extra| extra.set(ptr::null()));
        call.leave(seat);
        race_point();
        registry.idle.wake_for_freed_work(registry);
        Undo(registry, move || {
            call.join(seat);
            extra.inspect(|extra| extra.set(call.call));
            local.private().has_left_call.set(false);
        })
    })
}

/// Has the waiters of this slot's call stand aside.
pub(super) fn count_as_blocked(local: Local<'_>) -> impl Drop {
    let blocked = &call_of(local).call.blocked;
    blocked.add();
    Undo(local.registry(), || blocked.remove())
}

/// Calls `sleep`, in which this thread waits for another thread of its present call, if it has one.
pub(crate) fn as_waiter<R>(sleep: impl FnOnce() -> R) -> R {
    // SAFETY: the slot stays within this call.
    match unsafe { Local::current() } {
        Some(local) => as_waiter_for(call_of(local).call, local, sleep),
        None => sleep(),
    }
}

/// Calls `sleep`, in which this thread waits for work of the `awaited` call, and does none. `local`
/// is its innermost slot.
pub(super) fn as_waiter_for<R>(awaited: &Call, local: Local<'_>, sleep: impl FnOnce() -> R) -> R {
    // SAFETY: the reference stays within this call.
    let worker = unsafe { Home::current() }.map(|home| (home, role_of(home)));
    let mut steps = None;
    let mut stand_aside = || {
        let worker = worker.and_then(|(home, role)| stand_down(home, role, Pause::Waiting));
        let turns = Vec::from_iter(local.and_previous().filter_map(give_up_turn));
        let others = local.and_previous().filter(|&it| !ptr::eq(call_of(it).call, awaited));
        steps = Some((Vec::from_iter(others.map(count_as_blocked)), turns, worker));
    };
    // SAFETY: of this thread's own cells, it writes `is_paused` and `is_counted`, and reads
    // `previous`. A thread that does no work uses neither of the first, and does not write the last.
    unsafe { awaited.blocked.watch(&mut stand_aside, sleep) }
}

/// It must be this thread's.
pub(super) fn role_of(home: &Home<'_>) -> Role {
    Registry::of(home.slot).capacity().role_of_worker()
}

pub(super) fn call_of(local: Local<'_>) -> Concurrency<'_> {
    OpenWork { slot: local.slot(), region: None }.concurrency()
}
