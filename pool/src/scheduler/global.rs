//! The pool that calls use when they are made outside any other.
//!
//! Loom cannot see the orderings here, since its atomics cannot be plain statics.

use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use super::config::{Config, default_size};
use super::error::{Cause, ThreadPoolBuildError};
use super::registry::Registry;
use super::threads::Threads;
use crate::os::cpus;

/// Null, or a box that is never dropped, so its threads run until the process exits. A `OnceLock`
/// would hang a child that was forked while another thread filled it.
static GLOBAL: AtomicPtr<Threads> = AtomicPtr::new(ptr::null_mut());

/// Null, or the global pool's registry in this process, which is never dropped. It saves each call
/// two loads.
static REGISTRY: AtomicPtr<Registry> = AtomicPtr::new(ptr::null_mut());

#[inline]
fn existing() -> Option<&'static Threads> {
    // SAFETY: see `GLOBAL`. Acquire: pairs with the exchange in `install`.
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
/// If it has to be made and `TUSSAH_NUM_THREADS` is not valid.
#[inline]
pub(crate) fn global_threads() -> &'static Threads {
    existing().unwrap_or_else(first_use)
}

#[inline]
pub(super) fn global() -> &'static Registry {
    // SAFETY: see `REGISTRY`. Acquire: pairs with the Release in `remember_registry`.
    unsafe { REGISTRY.load(Acquire).as_ref() }.unwrap_or_else(remember_registry)
}

#[cold]
fn remember_registry() -> &'static Registry {
    let registry = global_threads().registry();
    // Release: pairs with the Acquire in `global`.
    REGISTRY.store(ptr::from_ref(registry).cast_mut(), Release);
    registry
}

/// For the child of a `fork`, which has one thread.
pub(super) fn forget_registry() {
    REGISTRY.store(ptr::null_mut(), Relaxed);
}

#[cold]
fn first_use() -> &'static Threads {
    let threads = default_size(cpus::usable).map(|size| Threads::new(size, Config::default()));
    install(threads.unwrap_or_else(|error| panic!("tussah cannot make its global pool: {error}")));
    existing().expect("this thread or another has installed one")
}

/// Returns whether `threads` has become the global pool. If not, it has been dropped.
fn install(threads: Threads) -> bool {
    let threads = Box::into_raw(Box::new(threads));
    // Pairs with the Acquire in `existing`.
    let installed = GLOBAL.compare_exchange(ptr::null_mut(), threads, AcqRel, Acquire).is_ok();
    if !installed {
        // SAFETY: it came from `into_raw` just now, and no other thread has seen it.
        drop(unsafe { Box::from_raw(threads) });
    }
    installed
}

/// Makes the result of `build` the global pool, unless there is one already.
pub(crate) fn init_global(
    build: impl FnOnce() -> Result<Threads, ThreadPoolBuildError>,
) -> Result<(), ThreadPoolBuildError> {
    if existing().is_none() && install(build()?) { Ok(()) } else { Err(Cause::GlobalExists.into()) }
}
