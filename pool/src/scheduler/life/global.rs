//! The pool that calls use when they are made outside any other.
//!
//! Threads take turns at building it, and a first use is a build with the defaults. So a build that
//! has begun cannot lose to a later use, such as one by a thread of its own spawn handler.
//!
//! Loom cannot see the orderings here, since its atomics cannot be plain statics.

use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::handle::{self, Threads};
use crate::os::{cpus, fork};
use crate::scheduler::pool::local::Local;
use crate::scheduler::pool::registry::Registry;
use crate::scheduler::run::entry::enter;
use crate::scheduler::threads::config::{Config, barrier_setting, callers_may_work};
use crate::scheduler::threads::error::{Cause, ThreadPoolBuildError};
use crate::scheduler::threads::size::Size;
use crate::shim::this_thread;

/// Null, or a box that is never dropped, so its threads run until the process exits. A `OnceLock`
/// would hang a child that was forked while another thread filled it.
static GLOBAL: AtomicPtr<Threads> = AtomicPtr::new(ptr::null_mut());

/// Null, or a box that is never dropped. The child of a `fork` forgets it, since it may be locked.
static BUILD: AtomicPtr<Build> = AtomicPtr::new(ptr::null_mut());

#[derive(Default)]
struct Build {
    /// The `this_thread` of the lock's holder, or zero. `Relaxed`: a thread only looks for its own.
    thread: AtomicUsize,
    lock: Mutex<()>,
}

/// A thread's turn at building.
struct Turn {
    build: &'static Build,
    _locked: MutexGuard<'static, ()>,
}

impl Turn {
    /// Waits for the turn. `None` means that this thread has it already, in a call that encloses
    /// this one.
    fn take() -> Option<Self> {
        watch_for_forks();
        let new = Box::into_raw(Box::default());
        // Pairs with another thread's exchange.
        let build = match BUILD.compare_exchange(ptr::null_mut(), new, AcqRel, Acquire) {
            Ok(_) => new,
            Err(first) => {
                // SAFETY: no other thread has seen a box that has lost.
                drop(unsafe { Box::from_raw(new) });
                first
            }
        };
        // SAFETY: see `BUILD`.
        let build = unsafe { &*build };
        if build.thread.load(Relaxed) == this_thread() {
            return None;
        }
        let _locked = build.lock.lock().unwrap_or_else(PoisonError::into_inner);
        build.thread.store(this_thread(), Relaxed);
        Some(Self { build, _locked })
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.build.thread.store(0, Relaxed);
    }
}

#[inline]
fn existing() -> Option<&'static Threads> {
    // SAFETY: see `GLOBAL`. Acquire: pairs with the Release in `init_global`.
    unsafe { GLOBAL.load(Acquire).as_ref() }
}

#[inline]
pub(crate) fn has_global() -> bool {
    existing().is_some()
}

/// The global pool, made on first use.
///
/// # Panics
///
/// If it has to be made and one of our environment variables is not valid.
#[inline]
pub(crate) fn global_threads() -> &'static Threads {
    existing().unwrap_or_else(first_use)
}

#[inline]
fn global() -> &'static Registry {
    global_threads().registry()
}

/// Must be called before any pool is made.
pub(crate) fn watch_for_forks() {
    extern "C" fn in_child() {
        handle::leave_parents_pools();
        BUILD.store(ptr::null_mut(), Relaxed);
    }
    fork::watch(in_child);
}

/// Calls `body` with the current slot, entering the global pool if this thread is in none.
#[inline]
pub(crate) fn with_slot<R: Send>(body: impl FnOnce(Local<'_>) -> R + Send) -> R {
    // SAFETY: the slot stays within this call.
    match unsafe { Local::current() } {
        Some(local) => body(local),
        None => enter_global(body),
    }
}

/// Out of line, so that calls which nest do not each have its locals on the stack.
#[inline(never)]
fn enter_global<R: Send>(body: impl FnOnce(Local<'_>) -> R + Send) -> R {
    enter(global(), false, |local, _| body(local))
}

/// Calls `body` with the current pool, or else the global one.
#[inline]
pub(crate) fn with_registry<R>(body: impl FnOnce(&Registry) -> R) -> R {
    // SAFETY: the slot stays within this call.
    body(unsafe { Local::current() }.map_or_else(global, Local::registry))
}

#[cold]
fn first_use() -> &'static Threads {
    let make = || {
        let hands_over = !callers_may_work()?;
        let config = Config {
            hands_over,
            always_hands_over: hands_over,
            barrier: barrier_setting()?,
            ..Config::default()
        };
        Ok(Threads::new(Size::new(None, cpus::usable)?, config))
    };
    let built = init_global(make, |_| Ok(()));
    existing().unwrap_or_else(|| {
        panic!("tussah cannot make its global pool: {}", built.expect_err("there is none"))
    })
}

/// Makes a pool, starts it, and has it be the global one, unless there is one already.
pub(crate) fn init_global(
    make: impl FnOnce() -> Result<Threads, ThreadPoolBuildError>,
    start: impl FnOnce(&Threads) -> Result<(), ThreadPoolBuildError>,
) -> Result<(), ThreadPoolBuildError> {
    let is_vacant = || if has_global() { Err(Cause::GlobalExists) } else { Ok(()) };
    is_vacant()?;
    // A pool that fails is dropped after the turn: it joins its workers, which may wait for the
    // turn.
    let threads;
    let _turn = Turn::take();
    is_vacant()?;
    threads = make()?;
    start(&threads)?;
    // The closures may have used the global pool themselves.
    is_vacant()?;
    // Release: pairs with the Acquire in `existing`.
    GLOBAL.store(Box::into_raw(Box::new(threads)), Release);
    Ok(())
}
