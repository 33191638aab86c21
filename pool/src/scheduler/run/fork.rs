//! Publishing a job as a fork, and getting its result.

use super::wait;
use crate::os::clock;
use crate::scheduler::base::unwind::AbortOnUnwind;
use crate::scheduler::pool::local::Local;
use crate::scheduler::pool::wake;
use crate::scheduler::queue::job::{Job, StackJob};
use crate::scheduler::queue::latch::{CallId, Latch};
use crate::scheduler::slot::thread_slot::OpenWork;
use crate::shim::atomic::Ordering::{Relaxed, SeqCst};
use crate::shim::atomic::fence;

/// Publishes `job` in the current slot, and returns its position in the fork deque.
///
/// # Safety
///
/// This thread must `reclaim` the job exactly once, after doing so for every later fork, and must
/// not move or drop it before that returns. `withdraw`, and then `await_thief` if that fails, can
/// be used instead of `reclaim`.
#[inline]
pub(crate) unsafe fn push(local: Local<'_>, job: *const Job) -> usize {
    // SAFETY: this thread is the owner.
    unsafe { local.slot().forks.push(job, move || announce_pushed(local)) }
}

/// As `push`, but workers leave the fork alone until the clock reads `due`. There must be no open
/// fork, and the owner or the thief must clear `oldest_fork.due` once this one is no longer open.
///
/// # Safety
///
/// As for `push`.
#[inline]
pub(crate) unsafe fn push_deferred(local: Local<'_>, job: *const Job, due: u64) -> usize {
    let slot = local.slot();
    slot.oldest_fork.due.set(due);
    slot.oldest_fork.since.store(due, Relaxed);
    // SAFETY: this thread is the owner.
    let position = unsafe { slot.forks.push(job, || ()) };
    // SAFETY: this thread is itself working in the slot's call.
    AbortOnUnwind::around(|| unsafe {
        wake::announce_deferred(OpenWork { slot, region: None }, due)
    });
    position
}

/// Whether a fork would be the oldest in the current slot, and a worker could come for it.
#[inline]
pub(crate) fn is_wanted(local: Local<'_>) -> bool {
    local.slot().forks.is_empty() && has_free_permit(local)
}

#[inline(never)]
fn has_free_permit(local: Local<'_>) -> bool {
    local.registry().free_permits(OpenWork { slot: local.slot(), region: None }) > 0
}

/// Opens a deferred fork to workers now.
#[cold]
pub(crate) fn undefer(local: Local<'_>) {
    local.slot().oldest_fork.due.clear();
    // Pairs with the fences of threads that are going to sleep. Loom cannot see it, since a model
    // has no clock, and so defers nothing.
    fence(SeqCst);
    announce(local);
}

/// A push may also announce older forks that it has made public.
#[cold]
fn announce_pushed(local: Local<'_>) {
    let forks = &local.slot().forks;
    if local.registry().timestamps.are_on() && forks.next_position() <= forks.oldest_position() + 1
    {
        local.slot().oldest_fork.since.store(local.registry().timestamps.now(), Relaxed);
    }
    announce(local);
}

#[cold]
fn announce(local: Local<'_>) {
    let slot = local.slot();
    let serial = &slot.oldest_fork.serial;
    serial.store(serial.load(Relaxed).wrapping_add(1), Relaxed);
    // SAFETY: this thread is itself working in the slot's call.
    AbortOnUnwind::around(|| unsafe {
        wake::announce(OpenWork { slot, region: None }, slot.ancestry.get(), 1)
    });
}

/// Takes the fork at `position` back without running it, and says whether that came before any
/// thief. `None` means that there is a newer fork, and that nothing was done.
///
/// # Safety
///
/// `push` must have returned `position`, for a fork that has not been taken back yet.
#[inline]
pub(crate) unsafe fn withdraw(local: Local<'_>, position: usize) -> Option<bool> {
    let forks = &local.slot().forks;
    if forks.next_position() != position + 1 {
        return None;
    }
    // SAFETY: this thread is the owner, and this is its newest fork.
    Some(unsafe { forks.pop(position, move || announce(local)) })
}

/// Returns the job's result: by running it here, or by waiting for its thief.
///
/// # Safety
///
/// As for `push`, which returned `position`.
#[inline]
pub(crate) unsafe fn reclaim<R: Send>(
    local: Local<'_>,
    job: &StackJob<impl FnOnce(bool) -> R + Send, R>,
    position: usize,
) -> R {
    // SAFETY: this thread is the owner, and this is its newest fork.
    if unsafe { local.slot().forks.pop(position, move || announce(local)) } {
        // SAFETY: the pop won, so no thief has the closure or can get it.
        unsafe { job.take_closure()(false) }
    } else {
        // SAFETY: a thief has the job.
        unsafe { await_thief(local, job) }
    }
}

/// # Safety
///
/// This may be called once, for a fork of `local` that a thief has taken.
#[cold]
#[inline(never)]
pub(crate) unsafe fn await_thief<R: Send>(
    local: Local<'_>,
    job: &StackJob<impl FnOnce(bool) -> R + Send, R>,
) -> R {
    wait_for_latch(local, job.latch());
    // SAFETY: the latch is set.
    unsafe { job.take_result() }
}

fn wait_for_latch(local: Local<'_>, latch: &Latch) {
    let slot = local.slot();
    let is_first = slot.forks.next_position() == 0 && slot.ancestry.get().link.is_null();
    let own_half_ended = is_first.then(clock::now);
    wait::for_call(local, CallId::of(latch), true, &|| latch.is_set());
    if let Some(ended_at) = own_half_ended {
        slot.oldest_fork.note_own_half(ended_at);
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::thread;

    use super::*;
    use crate::join;
    use crate::scheduler::{Config, Size, Threads, enter};

    #[test]
    fn a_slot_keeps_its_timestamp_for_as_long_as_it_has_a_fork() {
        // It starts no worker, and a second caller has it read the clock.
        let config = Config { is_fixed: true, ..Config::default() };
        let pool = Threads::new(Size { threads: 1, is_stated: false }, config);
        thread::scope(|other| _ = other.spawn(|| enter(pool.registry(), false, |_, _| ())));
        let are_kept = enter(pool.registry(), false, |local, _| {
            let since = &local.slot().oldest_fork.since;
            let keeps = |step: fn(Local<'_>)| {
                since.store(1, Relaxed);
                // SAFETY: the slot stays within this call.
                step(unsafe { Local::current() }.unwrap());
                since.load(Relaxed) == 1
            };
            let fork: fn(Local<'_>) = |_| _ = join(|| (), || ());
            let defer: fn(Local<'_>) = |local| {
                let job = StackJob::new(|_| ());
                // SAFETY: it is reclaimed at once.
                unsafe { reclaim(local, &job, push_deferred(local, job.as_job(), 2)) };
                local.slot().oldest_fork.due.clear();
            };
            [[fork, defer].map(keeps), join(|| [fork, undefer].map(keeps), || ()).0]
        });
        assert_eq!(are_kept, [[false; 2], [true; 2]]);
    }
}
