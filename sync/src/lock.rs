//! A lock that backs off and then parks, after the one in LLVM's OpenMP device runtime.
//!
//! A thread marks the lock `CONTENDED` before each sleep, and takes it in that state too, since it
//! cannot know whether others still sleep. Only the unlock of a contended lock notifies.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use crate::shim::atomic::AtomicU32;
use crate::shim::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::shim::{UnsafeCell, const_unless_loom};
use crate::{Backoff, WaitSet};

const FREE: u32 = 0;
const HELD: u32 = 1;
const CONTENDED: u32 = 2;

/// A lock for short sections: it backs off exponentially for up to 50 µs before it parks.
///
/// It is not fair, and not reentrant. A panic releases it and does not poison it.
///
/// ```
/// let total = tussah_sync::Lock::new(0);
/// std::thread::scope(|threads| {
///     for _ in 0..4 {
///         threads.spawn(|| *total.lock() += 10);
///     }
/// });
/// assert_eq!(total.into_inner(), 40);
/// ```
// A short value shares its cache line with the state.
#[repr(C)]
pub struct Lock<T> {
    /// Taking it is `Acquire`, and pairs with the `Release` in the guard's drop.
    state: AtomicU32,
    value: UnsafeCell<T>,
    waiters: WaitSet,
    backoff: Backoff,
}

// SAFETY: one thread at a time reaches the value, which is as if it were sent there.
unsafe impl<T: Send> Sync for Lock<T> {}

impl<T> Lock<T> {
    const_unless_loom! {
        /// Makes a free lock around `value`.
        ///
        /// ```
        /// static NAMES: tussah_sync::Lock<Vec<&str>> = tussah_sync::Lock::new(Vec::new());
        /// ```
        pub fn new(value: T) -> Self {
            Self {
                state: AtomicU32::new(FREE),
                value: UnsafeCell::new(value),
                waiters: WaitSet::new(),
                backoff: Backoff::COMPETING,
            }
        }
    }

    /// Sets how a thread polls before it parks.
    ///
    /// ```
    /// # use {std::time::Duration, tussah_sync::{Backoff, Lock}};
    /// let parks_at_once = Lock::new(()).with_backoff(Backoff::new(Duration::ZERO));
    /// ```
    #[must_use]
    pub const fn with_backoff(mut self, backoff: Backoff) -> Self {
        self.backoff = backoff;
        self
    }

    /// Waits for the lock, and holds it until the guard is dropped.
    ///
    /// ```
    /// let lock = tussah_sync::Lock::new(1);
    /// *lock.lock() += 1;
    /// assert_eq!(*lock.lock(), 2);
    /// ```
    #[inline]
    pub fn lock(&self) -> LockGuard<'_, T> {
        if !self.take() {
            self.wait();
        }
        LockGuard { lock: self, value: PhantomData }
    }

    /// Takes the lock if it is free.
    ///
    /// ```
    /// let lock = tussah_sync::Lock::new(());
    /// let held = lock.try_lock();
    /// assert!(held.is_some() && lock.try_lock().is_none());
    /// ```
    #[inline]
    pub fn try_lock(&self) -> Option<LockGuard<'_, T>> {
        self.take().then(|| LockGuard { lock: self, value: PhantomData })
    }

    /// The value, with no locking.
    ///
    /// ```
    /// let mut lock = tussah_sync::Lock::new(1);
    /// assert_eq!(lock.get_mut(), &mut 1);
    /// ```
    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }

    /// Gives up the value.
    ///
    /// ```
    /// assert_eq!(tussah_sync::Lock::new(1).into_inner(), 1);
    /// ```
    pub fn into_inner(self) -> T {
        self.value.into_inner()
    }

    #[inline]
    fn take(&self) -> bool {
        self.state.compare_exchange(FREE, HELD, Acquire, Relaxed).is_ok()
    }

    #[cold]
    fn wait(&self) {
        let mut backoff = self.backoff.fresh();
        while backoff.snooze() {
            if self.state.load(Relaxed) == FREE && self.take() {
                return;
            }
        }
        self.waiters.sleep_until(&mut || self.state.swap(CONTENDED, Acquire) == FREE);
    }
}

impl<T: Default> Default for Lock<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> fmt::Debug for Lock<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let held = self.state.load(Relaxed) != FREE;
        f.debug_struct("Lock").field("held", &held).finish_non_exhaustive()
    }
}

/// A held [`Lock`], through which its value is reached. Dropping it unlocks.
///
/// ```
/// let lock = tussah_sync::Lock::new(vec![1]);
/// let mut values: tussah_sync::LockGuard<'_, _> = lock.lock();
/// values.push(2);
/// ```
///
/// Threads can share a guard only if they could share its value:
///
/// ```compile_fail,E0277
/// let lock = tussah_sync::Lock::new(std::cell::Cell::new(0));
/// let guard = lock.lock();
/// std::thread::scope(|threads| drop(threads.spawn(|| guard.set(1))));
/// ```
#[must_use = "dropping the guard unlocks"]
pub struct LockGuard<'a, T> {
    lock: &'a Lock<T>,
    value: PhantomData<&'a mut T>,
}

impl<T> LockGuard<'_, T> {
    /// Unlocks, as a drop does. It is not a method, so that it hides none of the value's.
    ///
    /// ```
    /// let lock = tussah_sync::Lock::new(());
    /// tussah_sync::LockGuard::unlock(lock.lock());
    /// assert!(lock.try_lock().is_some());
    /// ```
    pub fn unlock(guard: Self) {
        drop(guard);
    }
}

impl<T> Deref for LockGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the lock is held, so only this guard reaches the value.
        unsafe { &*self.lock.value.get() }
    }
}

impl<T> DerefMut for LockGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as for `deref`, and the guard is borrowed exclusively.
        unsafe { &mut *self.lock.value.get() }
    }
}

impl<T> Drop for LockGuard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        // Release: pairs with the Acquires in `take` and `wait`.
        if self.lock.state.swap(FREE, Release) == CONTENDED {
            self.lock.waiters.notify_one();
        }
    }
}

impl<T: fmt::Debug> fmt::Debug for LockGuard<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}
