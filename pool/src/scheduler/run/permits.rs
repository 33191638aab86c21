//! Giving up a thread's places in its pools and calls, until the result of each step is dropped.
//!
//! A thread in `blocking` gives up all. Those that wait for it could fill a pool or a call, and leave
//! no room for what it waits for in turn. So a waiter that sleeps on a blocked call *stands aside*:
//! it gives up all but its place in that call. If the call comes to be blocked during the sleep, the
//! blocker takes those steps for the waiter.

use std::sync::Arc;
use std::{iter, ptr};

use crate::scheduler::base::races::race_point;
use crate::scheduler::pool::entry_queue::{Request, RequestKind};
use crate::scheduler::pool::local::Local;
use crate::scheduler::pool::registry::{Registry, Undo};
use crate::scheduler::pool::wake;
use crate::scheduler::sleep::capacity::Role;
use crate::scheduler::slot::call::{Call, Concurrency, Permit};
use crate::scheduler::slot::thread_slot::OpenWork;
use crate::scheduler::threads::worker_set::Pause;
use crate::scheduler::threads::worker_thread::WorkerThread;
use crate::shim::atomic::Ordering::Relaxed;

/// Counts a worker off, and lets a spare start for it.
fn stand_down<'a>(home: &'a WorkerThread<'a>, role: Role, pause: Pause) -> Option<impl Drop + 'a> {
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
fn give_up_turn(local: Local<'_>) -> Option<impl Drop> {
    local.private().is_counted.replace(false).then_some(())?;
    wake::stop_work(local.registry(), Role::Caller);
    Some(Undo(local.registry(), move || {
        local.registry().capacity().add(Role::Caller);
        local.private().is_counted.set(true);
    }))
}

/// Gives up the turn that the thread was waiting for at this slot when it began other work. It takes
/// that afterwards whatever the limit, since a caller that has passed it may wait for its result.
fn give_up_awaited_turn(local: Local<'_>) -> Option<impl Drop> {
    let (registry, cell) = (local.registry(), &local.private().request);
    // SAFETY: it is on the thread's stack, beneath that other work.
    let request = unsafe { cell.replace(ptr::null()).cast::<Request<'_>>().as_ref() }?;
    if registry.entry.lock().cancel(request) {
        wake::admit_caller(registry, &mut registry.entry.lock());
    } else {
        wake::stop_work(registry, Role::Caller);
    }
    Some(Undo(registry, move || {
        cell.set(ptr::from_ref(request).cast());
        registry.capacity().add(Role::Caller);
        if let RequestKind::Turn { grant, .. } = request.kind {
            grant();
        }
    }))
}

fn leave_call<'a>(local: Local<'a>, home: Option<&'a WorkerThread<'a>>) -> Option<impl Drop + 'a> {
    let (registry, call) = (local.registry(), call_of(local));
    (!local.private().has_left_call.replace(true)).then(|| {
        let extra = home.map(|home| &home.extra_in).filter(|it| ptr::eq(it.get(), call.call));
        let permit = if extra.is_some() { Permit::Extra } else { Permit::Regular };
        extra.inspect(|extra| extra.set(ptr::null()));
        call.leave(permit);
        race_point();
        registry.idle.wake_for_freed_work(registry);
        Undo(registry, move || {
            call.join(permit);
            extra.inspect(|extra| extra.set(call.call));
            local.private().has_left_call.set(false);
        })
    })
}

/// The slots of a thread that gives its places up.
#[derive(Clone, Copy)]
struct Held<'a> {
    innermost: Local<'a>,
    /// The one that it had taken before its last. Any wait for a turn in the last is its present one.
    beneath: Option<Local<'a>>,
}

impl<'a> Held<'a> {
    fn of_this_thread(innermost: Local<'a>) -> Self {
        // SAFETY: the calls that own those enclose the one that has the innermost.
        Self { innermost, beneath: unsafe { Local::held() }.nth(1) }
    }
}

/// Gives up the places of a thread, but for that in the `kept` call.
fn give_up<'a>(
    Held { innermost, beneath }: Held<'a>,
    worker: Option<(&'a WorkerThread<'a>, Role)>,
    pause: Pause,
    kept: *const Call,
) -> impl Sized + 'a {
    let paused = worker.and_then(|(home, role)| stand_down(home, role, pause));
    let turns = Vec::from_iter(innermost.and_previous().filter_map(give_up_turn));
    let beneath = iter::successors(beneath, |local| local.held_before());
    let turns = (turns, Vec::from_iter(beneath.filter_map(give_up_awaited_turn)));
    let mut one_for_each_pool = Vec::<Local<'_>>::new();
    for local in innermost.and_previous() {
        if !one_for_each_pool.iter().any(|seen| seen.is_in(local.registry())) {
            one_for_each_pool.push(local);
        }
    }
    let others = one_for_each_pool.into_iter().filter(|&it| !ptr::eq(call_of(it).call, kept));
    let home = worker.map(|(home, _)| home);
    (Vec::from_iter(others.filter_map(|local| leave_call(local, home))), turns, paused)
}

/// Gives up all places of this thread, whose `current` slot that is, and has its calls blocked. The
/// result must not leave the calling function.
pub(super) fn block(current: Local<'_>) -> impl Sized {
    // SAFETY: the caller does not let the result leave.
    let places = give_up(
        Held::of_this_thread(current),
        unsafe { this_worker() },
        Pause::Blocking,
        ptr::null(),
    );
    let count = |local| {
        let blocked = &call_of(local).call.blocked;
        blocked.count(true);
        Undo(local.registry(), || blocked.count(false))
    };
    (Vec::from_iter(current.and_previous().map(count)), places)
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
    let (worker, mut places) = (unsafe { this_worker() }, None);
    let held = Held::of_this_thread(local);
    let mut stand_aside = || {
        places = Some(give_up(held, worker, Pause::Waiting, awaited));
        let calls = local.and_previous().map(|local| call_of(local).call);
        calls.filter(|&it| !ptr::eq(it, awaited)).map(|it| Arc::clone(&it.blocked)).collect()
    };
    // SAFETY: of this thread's own cells, it writes only those that say which places it has or awaits,
    // and reads those that link its slots. A thread that does no work uses none of the first, and
    // takes no slot.
    unsafe { awaited.blocked.watch(&mut stand_aside, sleep) }
}

/// # Safety
///
/// As for `WorkerThread::current`.
unsafe fn this_worker<'a>() -> Option<(&'a WorkerThread<'a>, Role)> {
    // SAFETY: passed on to the caller.
    unsafe { WorkerThread::current() }
        .map(|it| (it, Registry::of(it.slot).capacity().role_of_worker()))
}

pub(super) fn call_of(local: Local<'_>) -> Concurrency<'_> {
    OpenWork { slot: local.slot(), region: None }.concurrency()
}
