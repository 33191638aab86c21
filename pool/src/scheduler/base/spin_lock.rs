//! A lock for short steps that run no user code. Nobody parks on it, so it is unlocked by a plain
//! store, which halves its cost. A thread that finds it taken spins briefly, and then yields.

use std::ops::{Deref, DerefMut};
use std::time::Duration;

use tussah_sync::Backoff;

use crate::shim::atomic::AtomicBool;
use crate::shim::atomic::Ordering::{self, Acquire, Relaxed, Release};
use crate::shim::{UnsafeCell, yield_now};
use crate::tuning::CHUNK_NANOS;

/// A short value shares its cache line with the flag.
#[repr(C)]
pub(crate) struct SpinLock<T> {
    is_held: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: one thread at a time reaches the value, which is as if it were sent there.
unsafe impl<T: Send> Sync for SpinLock<T> {}

impl<T> SpinLock<T> {
    pub(crate) fn new(value: T) -> Self {
        Self { is_held: AtomicBool::new(false), value: UnsafeCell::new(value) }
    }

    #[inline]
    pub(crate) fn lock(&self) -> Guard<'_, T> {
        // Acquire: pairs with the Release in the guard's drop.
        while self.was_held(Acquire) {
            self.wait();
        }
        Guard(self, self.value.with_mut(|value| value))
    }

    /// Tries to take the lock, and returns `true` if another thread has it. A swap is the faster
    /// way, but loom may order a swap that fails after the unlock.
    #[inline]
    fn was_held(&self, order: Ordering) -> bool {
        if cfg!(loom) {
            self.is_held.compare_exchange(false, true, order, Relaxed).is_err()
        } else {
            self.is_held.swap(true, order)
        }
    }

    #[cold]
    fn wait(&self) {
        // Long pauses let the holder keep the cache line for its next steps.
        let mut backoff = Backoff::new(Duration::from_nanos(CHUNK_NANOS)).exponential(16);
        while self.is_held.load(Relaxed) {
            if !backoff.snooze() {
                yield_now();
            }
        }
    }
}

pub(crate) struct Guard<'a, T>(&'a SpinLock<T>, *mut T);

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the lock is held, so only this guard reaches the value.
        unsafe { &*self.1 }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as for `deref`, and the guard is borrowed exclusively.
        unsafe { &mut *self.1 }
    }
}

impl<T> Drop for Guard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        // Release: pairs with the Acquire in `lock`.
        self.0.is_held.store(false, Release);
    }
}
