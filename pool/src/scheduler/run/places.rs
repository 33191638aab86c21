//! Giving up a thread's places in a pool and in a call, until the result of each step is dropped.
//!
//! A thread in `blocking` gives up both. The waiters of its call may be waiting for it, and could
//! fill the pool and leave no room for what it waits for in turn. So those that sleep in a full pool
//! *stand aside*: they give up their places in the pool, and keep those in the call.

use std::ptr;

use crate::scheduler::base::races::race_point;
use crate::scheduler::pool::local::Local;
use crate::scheduler::pool::registry::Registry;
use crate::scheduler::pool::wake;
use crate::scheduler::sleep::capacity::Role;
use crate::scheduler::slot::call::{Concurrency, Seat};
use crate::scheduler::slot::thread_slot::OpenWork;
use crate::scheduler::threads::home::Home;
use crate::scheduler::threads::worker_set::Pause;
use crate::shim::atomic::Ordering::{Relaxed, SeqCst};
use crate::shim::atomic::fence;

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
pub(super) fn stand_down<'a>(home: &'a Home<'a>, pause: Pause) -> Option<impl Drop + 'a> {
    (!home.is_paused.replace(true)).then_some(())?;
    let (registry, was_at_work) = (Registry::of(home.slot), home.state.is_at_work.load(Relaxed));
    let was_spare = registry.capacity().is_spare();
    registry.workers().set_pause(home.index, Some(pause));
    was_at_work.then(|| wake::stop_work(registry, Role::Worker));
    Some(Undo(registry, move || {
        home.is_paused.set(false);
        was_at_work.then(|| registry.capacity().resume(was_spare));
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

/// Has the waiters of this slot's call stand aside. This thread must have given up its own place.
pub(super) fn count_as_blocked(local: Local<'_>) -> impl Drop {
    let (registry, call) = (local.registry(), call_of(local).call);
    if call.blocked.fetch_add(1, Relaxed) == 0 {
        // Pairs with the fence in `Sleeper::sleep_unless`.
        fence(SeqCst);
        if registry.sleeping_waiters.load(Relaxed) > 0 && is_full(registry) {
            let slots = registry.slots.listed().filter(|it| ptr::eq(it.ancestry.get().call, call));
            slots.for_each(|slot| slot.sleeper.nudge());
        }
    }
    Undo(registry, move || _ = call.blocked.fetch_sub(1, Relaxed))
}

/// For a waiter that is about to sleep, and has fenced.
pub(super) fn stand_aside<'a>(local: Local<'a>, home: Option<&'a Home<'a>>) -> Option<impl Sized> {
    let registry = local.registry();
    (call_of(local).call.blocked.load(Relaxed) > 0 && is_full(registry)).then(|| {
        let home = home.filter(|home| local.is_in(Registry::of(home.slot)));
        let mut in_pool = local.and_previous().filter(|other| other.is_in(registry));
        (home.and_then(|home| stand_down(home, Pause::Waiting)), in_pool.find_map(give_up_turn))
    })
}

fn is_full(registry: &Registry) -> bool {
    registry.capacity().counts().at_work() >= registry.num_threads()
}

fn call_of(local: Local<'_>) -> Concurrency<'_> {
    OpenWork { slot: local.slot(), region: None }.concurrency()
}
