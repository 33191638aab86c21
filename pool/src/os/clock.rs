//! A cheap, rough clock for sizing chunks and telling older work. No result and no wake-up depends
//! on it.
//!
//! Loom cannot see the orderings here, since a model has no clock.

use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::time::Instant;

/// Whether std has a clock here. Where it has none, nothing may call `Instant::now`. A model has
/// none, since its runs must repeat exactly.
pub(crate) const EXISTS: bool =
    !cfg!(any(loom, all(target_family = "wasm", target_os = "unknown")));

/// Nanoseconds since some fixed moment, within a factor of two. It may step backwards when the
/// thread moves to another CPU.
#[inline]
pub(crate) fn now() -> u64 {
    #[cfg(all(target_arch = "x86_64", not(any(loom, miri))))]
    {
        // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
        let ticks = unsafe { std::arch::x86_64::_rdtsc() };
        // The counter runs at the nominal frequency, 2 to 4 GHz. This takes it to be 2.67.
        (ticks >> 3) * 3
    }
    #[cfg(not(all(target_arch = "x86_64", not(any(loom, miri)))))]
    exact()
}

/// Spins until `nanos` after `start`, or until `is_over`. It touches no shared memory of its own.
#[inline]
pub(crate) fn linger(start: u64, nanos: u64, is_over: impl Fn() -> bool) {
    while EXISTS && now().abs_diff(start) < nanos && !is_over() {
        std::hint::spin_loop();
    }
}

/// True nanoseconds since the first call, or zero for ever where there is no clock.
pub(crate) fn exact() -> u64 {
    // SAFETY: see `START`. Acquire: pairs with the exchange in `start`.
    let start = || unsafe { START.load(Acquire).as_ref() }.unwrap_or_else(start);
    if EXISTS { start().elapsed().as_nanos() as u64 } else { 0 }
}

/// Null, or a box that is never dropped. A `LazyLock` would hang a child that was forked while
/// another thread filled it.
static START: AtomicPtr<Instant> = AtomicPtr::new(ptr::null_mut());

#[cold]
fn start() -> &'static Instant {
    let own = Box::into_raw(Box::new(Instant::now()));
    // Pairs with the Acquire in `exact`, and with a rival's exchange.
    let Err(first) = START.compare_exchange(ptr::null_mut(), own, AcqRel, Acquire) else {
        // SAFETY: see `START`.
        return unsafe { &*own };
    };
    // SAFETY: it came from `into_raw` just now, and no other thread has seen it.
    drop(unsafe { Box::from_raw(own) });
    // SAFETY: see `START`.
    unsafe { &*first }
}
