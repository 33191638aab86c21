//! An asymmetric fence: a `light` side that costs nothing, and a `heavy` side that has the system
//! issue a fence on every running thread of the process. Together they act as two `SeqCst` fences.
//!
//! Linux wants a process to register first. That takes microseconds while it has one thread, and
//! then it is done at once. Otherwise it takes 10 to 20 ms, which even the process's exit waits
//! for. So a thread of its own does it, and only once fences have cost about as much.
//!
//! Loom cannot see the orderings here. It has a stand-in for this file.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, compiler_fence};
use std::thread::{Builder, JoinHandle};
use std::{fs, io, ptr};

use super::thread::{self, Deadline};

/// Whether this kind of system may have the barrier. Some Android kernels kill a process that asks.
pub(crate) const MAY_EXIST: bool = cfg!(all(any(target_os = "linux", windows), not(miri)));

const OFF: u8 = 0;
/// It may be had, by a slow registration.
const ON_DEMAND: u8 = 1;
const ON: u8 = 2;

/// It is `Relaxed`: a thread that is wrong about it has `heavy` fail.
static STATE: AtomicU8 = AtomicU8::new(OFF);
/// `Relaxed`: a thread that finds it set needs nothing of `prepare`.
static IS_PREPARED: AtomicBool = AtomicBool::new(false);
/// Whether a thread is in `heavy`. `Relaxed`: it is a hint.
static IS_BUSY: AtomicBool = AtomicBool::new(false);
/// Null, or a box that whoever swaps it out owns.
static REGISTRAR: AtomicPtr<JoinHandle<()>> = AtomicPtr::new(ptr::null_mut());

/// Decides whether this process will have the barrier, unless that has been done. The user may have
/// a `setting`.
pub(crate) fn prepare(setting: Option<bool>) {
    if !MAY_EXIST || IS_PREPARED.swap(true, Relaxed) {
        return;
    }
    match setting.or(cfg!(windows).then_some(true)) {
        Some(true) => register(),
        Some(false) => {}
        None => match threads_if_safe_to_ask().as_deref() {
            Some("1") => register(),
            Some(_) => STATE.store(ON_DEMAND, Relaxed),
            None => {}
        },
    }
}

/// Has the child of a `fork` decide for itself. It touches only atomics.
pub(crate) fn forget() {
    STATE.store(OFF, Relaxed);
    IS_PREPARED.store(false, Relaxed);
    IS_BUSY.store(false, Relaxed);
    REGISTRAR.store(ptr::null_mut(), Relaxed);
}

/// The number of the process's threads, unless this one should not ask for the barrier.
fn threads_if_safe_to_ask() -> Option<String> {
    let status = fs::read_to_string("/proc/thread-self/status").ok()?;
    if !is_safe_to_ask(&status, || fs::read_to_string("/proc/1/status").unwrap_or_default()) {
        return None;
    }
    field(&status, "Threads").map(str::to_owned)
}

/// A seccomp filter may kill where it could refuse. One that the first process has too is a
/// container's, and those allow the call or refuse it.
fn is_safe_to_ask(status: &str, status_of_init: impl FnOnce() -> String) -> bool {
    let has_one_filter = |status: &str| field(status, "Seccomp_filters") == Some("1");
    field(status, "Seccomp") == Some("0")
        || has_one_filter(status) && has_one_filter(&status_of_init())
}

fn field<'a>(status: &'a str, name: &str) -> Option<&'a str> {
    status.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim()))
}

fn register() {
    STATE.store(if system::register() { ON } else { OFF }, Relaxed);
}

/// Says that fences have cost much. It starts a slow registration, if there is one to do.
#[cold]
pub(crate) fn demand() {
    if STATE.load(Relaxed) == ON_DEMAND
        && STATE.compare_exchange(ON_DEMAND, OFF, Relaxed, Relaxed).is_ok()
    {
        // The program may have set a filter since its first pool.
        let body = || _ = threads_if_safe_to_ask().map(|_| register());
        if let Ok(thread) = thread::spawn(|| (Builder::new().name("tussah-barrier".into()), body)) {
            // Release: pairs with the swap in `await_registration`.
            REGISTRAR.store(Box::into_raw(Box::new(thread)), Release);
        }
    }
}

/// Waits for the thread that `demand` has started, so that none is left to run this crate's code.
/// Returns whether none is.
pub(crate) fn await_registration(deadline: Deadline) -> bool {
    // Pairs with the Release in `demand`.
    let thread = REGISTRAR.swap(ptr::null_mut(), Acquire);
    // SAFETY: see `REGISTRAR`.
    thread.is_null() || thread::join(*unsafe { Box::from_raw(thread) }, deadline)
}

#[inline]
pub(crate) fn is_on() -> bool {
    MAY_EXIST && STATE.load(Relaxed) == ON
}

#[inline]
pub(crate) fn light() {
    compiler_fence(SeqCst);
}

/// Whether `heavy` would have to wait. Linux runs one at a time.
pub(crate) fn is_busy() -> bool {
    IS_BUSY.load(Relaxed)
}

/// Returns whether it has fenced. If the system has refused, the barrier is off for good.
#[cold]
pub(crate) fn heavy() -> bool {
    if !is_on() {
        return false;
    }
    IS_BUSY.store(true, Relaxed);
    let has_fenced = system::fence_all();
    if !has_fenced && io::Error::last_os_error().kind() != io::ErrorKind::OutOfMemory {
        STATE.store(OFF, Relaxed);
    }
    IS_BUSY.store(false, Relaxed);
    has_fenced
}

#[cfg(target_os = "linux")]
mod system {
    /// From `linux/membarrier.h`.
    const PRIVATE_EXPEDITED: libc::c_int = 1 << 3;
    const REGISTER_PRIVATE_EXPEDITED: libc::c_int = 1 << 4;

    fn membarrier(command: libc::c_int) -> bool {
        // SAFETY: the call takes only numbers.
        unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) == 0 }
    }

    pub(super) fn register() -> bool {
        membarrier(REGISTER_PRIVATE_EXPEDITED)
    }

    pub(super) fn fence_all() -> bool {
        membarrier(PRIVATE_EXPEDITED)
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub(super) fn register() -> bool {
        cfg!(windows)
    }

    pub(super) fn fence_all() -> bool {
        #[cfg(windows)]
        {
            #[link(name = "kernel32")]
            unsafe extern "system" {
                safe fn FlushProcessWriteBuffers();
            }
            FlushProcessWriteBuffers();
        }
        cfg!(windows)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_no_filter_or_a_containers_is_trusted() {
        let status =
            |mode: u8, filters: u8| format!("Seccomp:\t{mode}\nSeccomp_filters:\t{filters}\n");
        let trusts = |own: &str, init: u8| is_safe_to_ask(own, || status(2 * init.min(1), init));
        assert!(trusts(&status(0, 0), 0) && trusts(&status(2, 1), 1));
        assert!(!trusts(&status(2, 1), 0) && !trusts(&status(2, 2), 1));
        assert!(!trusts("Seccomp:\t2\n", 1) && !trusts("", 0));
    }
}
