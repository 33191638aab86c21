//! Releasing a thread's permits in its pools and calls. Each step returns a guard, which takes the
//! permit back when it is dropped.
//!
//! A thread in `blocking` releases all its permits. Those that wait for it could fill a pool or a
//! call, and leave no free permit for what it waits for in turn. So a waiter that sleeps on a
//! blocked call releases all but its permit in that call. If the call comes to be blocked during
//! the sleep, the blocker takes those steps for the waiter.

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
fn pause_worker<'a>(
    worker: &'a WorkerThread<'a>,
    role: Role,
    pause: Pause,
) -> Option<impl Drop + 'a> {
    if worker.is_paused.replace(true) {
        return None;
    }
    let registry = Registry::of(worker.slot);
    let was_at_work = worker.state.is_at_work.load(Relaxed);
    registry.workers().set_pause(worker.index, Some(pause));
    if was_at_work {
        wake::stop_work(registry, role);
    }
    Some(Undo(registry, move || {
        worker.is_paused.set(false);
        if was_at_work {
            registry.capacity().add(role);
        }
        registry.workers().set_pause(worker.index, None);
    }))
}

/// Counts a caller off, if it has been counted at this slot.
fn give_up_turn(local: Local<'_>) -> Option<impl Drop> {
    if !local.private().is_counted.replace(false) {
        return None;
    }
    wake::stop_work(local.registry(), Role::Caller);
    Some(Undo(local.registry(), move || {
        local.registry().capacity().add(Role::Caller);
        local.private().is_counted.set(true);
    }))
}

/// Gives up the turn that the thread was waiting for at this slot when it began other work. It
/// takes the turn afterwards whatever the limit, since a caller that has passed it may wait for its
/// result.
fn give_up_awaited_turn(local: Local<'_>) -> Option<impl Drop> {
    let registry = local.registry();
    let cell = &local.private().request;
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

/// Releases the thread's permit in the call of this slot, unless it has done so already.
fn leave_call<'a>(
    local: Local<'a>,
    worker: Option<&'a WorkerThread<'a>>,
) -> Option<impl Drop + 'a> {
    let registry = local.registry();
    let call = call_of(local);
    if local.private().has_left_call.replace(true) {
        return None;
    }
    let extra = worker.map(|worker| &worker.extra_in).filter(|it| ptr::eq(it.get(), call.call));
    let permit = if extra.is_some() { Permit::Extra } else { Permit::Regular };
    if let Some(extra) = extra {
        extra.set(ptr::null());
    }
    call.leave(permit);
    race_point();
    registry.idle.wake_for_freed_work(registry);
    Some(Undo(registry, move || {
        call.join(permit);
        if let Some(extra) = extra {
            extra.set(call.call);
        }
        local.private().has_left_call.set(false);
    }))
}

/// The slots of a thread that releases its permits.
#[derive(Clone, Copy)]
struct Held<'a> {
    innermost: Local<'a>,
    /// The slot that the thread had taken before its last. Any wait for a turn in the last is its
    /// present wait.
    beneath: Option<Local<'a>>,
}

impl<'a> Held<'a> {
    fn of_this_thread(innermost: Local<'a>) -> Self {
        // SAFETY: the calls that own those enclose the one that has the innermost.
        Self { innermost, beneath: unsafe { Local::held() }.nth(1) }
    }
}

/// Releases a thread's permits, except the one in the `kept` call.
fn release<'a>(
    Held { innermost, beneath }: Held<'a>,
    worker: Option<(&'a WorkerThread<'a>, Role)>,
    pause: Pause,
    kept: *const Call,
) -> impl Sized + 'a {
    let paused = worker.and_then(|(worker, role)| pause_worker(worker, role, pause));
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
    let worker = worker.map(|(worker, _)| worker);
    let calls = Vec::from_iter(others.filter_map(|local| leave_call(local, worker)));
    (calls, turns, paused)
}

/// Releases all permits of this thread, which is in the slot `current`, and counts its calls as
/// blocked. The result must not leave the calling function.
pub(super) fn block(current: Local<'_>) -> impl Sized {
    // SAFETY: the caller does not let the result leave.
    let released = release(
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
    (Vec::from_iter(current.and_previous().map(count)), released)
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
    let worker = unsafe { this_worker() };
    let mut released = None;
    let held = Held::of_this_thread(local);
    let mut release_permits = || {
        released = Some(release(held, worker, Pause::Waiting, awaited));
        let calls = local.and_previous().map(|local| call_of(local).call);
        calls.filter(|&it| !ptr::eq(it, awaited)).map(|it| Arc::clone(&it.blocked)).collect()
    };
    // SAFETY: of this thread's own cells, the closure writes only those that say which permits it
    // has or awaits, and reads those that link its slots. A thread that does no work uses none of
    // the first, and takes no slot.
    unsafe { awaited.blocked.watch(&mut release_permits, sleep) }
}

/// This thread as a worker, if it is one, and the role in which its pool counts it.
///
/// # Safety
///
/// As for `WorkerThread::current`.
unsafe fn this_worker<'a>() -> Option<(&'a WorkerThread<'a>, Role)> {
    // SAFETY: passed on to the caller.
    let worker = unsafe { WorkerThread::current() }?;
    Some((worker, Registry::of(worker.slot).capacity().role_of_worker()))
}

pub(super) fn call_of(local: Local<'_>) -> Concurrency<'_> {
    OpenWork { slot: local.slot(), region: None }.concurrency()
}
