//! Polling and then sleeping, for any number of threads with any predicates.
//!
//! As in the EventCount, a waiter counts itself, fences, and reads its predicate, and a notifier
//! writes the predicate, fences, and reads the count. But a waiter holds a mutex from counting
//! itself until it sleeps, and a notifier passes through that mutex, so no signal is anonymous.
//!
//! The notifier takes those it wakes off the count, so that the next one need not make a system
//! call for threads that are still getting up. A spurious wake-up or a panic leaves the count too
//! high, which costs one needless notification. It is never too low.

use std::fmt;
use std::sync::PoisonError;

use crate::Backoff;
use crate::on_unwind::on_unwind;
use crate::shim::atomic::Ordering::{Relaxed, SeqCst};
use crate::shim::atomic::{AtomicUsize, fence};
use crate::shim::{Condvar, Mutex, const_unless_loom};

/// Lets any number of threads wait, each for a lock-free predicate of its own.
///
/// With nobody asleep, a notification is a fence and a load, as for an
/// [`EventCount`](crate::EventCount). Unlike that, it needs no record for each waiter and its
/// waiters may wait for different things, but waking a sleeper takes a lock.
///
/// ```
/// use std::sync::atomic::{AtomicU32, Ordering};
/// use std::time::Duration;
/// use tussah_sync::{Backoff, WaitSet};
///
/// let (turn, waiters) = (&AtomicU32::new(0), &WaitSet::new());
/// std::thread::scope(|threads| {
///     for mine in 0..3 {
///         threads.spawn(move || {
///             let backoff = Backoff::new(Duration::from_micros(20));
///             waiters.wait_until(backoff, || turn.load(Ordering::Acquire) == mine);
///             turn.store(mine + 1, Ordering::Release);
///             waiters.notify_all();
///         });
///     }
/// });
/// ```
pub struct WaitSet {
    /// Written under `lock`. `Relaxed`: the fences order the one read outside it.
    sleepers: AtomicUsize,
    lock: Mutex<()>,
    notified: Condvar,
}

impl WaitSet {
    const_unless_loom! {
        /// Makes a set with nobody in it.
        ///
        /// ```
        /// static WAITERS: tussah_sync::WaitSet = tussah_sync::WaitSet::new();
        /// ```
        pub fn new() -> Self {
            Self { sleepers: AtomicUsize::new(0), lock: Mutex::new(()), notified: Condvar::new() }
        }
    }

    /// Returns once `ready` has returned `true`. It polls for as long as `backoff` allows, and then
    /// sleeps between notifications.
    ///
    /// `ready` may run under the set's lock, so it must neither block nor use the set. If it
    /// panics, the notification that woke this thread goes to another.
    ///
    /// ```
    /// # use {std::time::Duration, tussah_sync::{Backoff, WaitSet}};
    /// WaitSet::new().wait_until(Backoff::new(Duration::ZERO), || true);
    /// ```
    #[inline]
    pub fn wait_until(&self, mut backoff: Backoff, mut ready: impl FnMut() -> bool) {
        while !ready() {
            if !backoff.snooze() {
                return self.sleep_until(&mut ready);
            }
        }
    }

    #[cold]
    pub(crate) fn sleep_until(&self, ready: &mut dyn FnMut() -> bool) {
        // The unwinding has freed the lock by the time of the notification.
        on_unwind(|| self.sleep_under_lock(ready), || self.notify_one());
    }

    fn sleep_under_lock(&self, ready: &mut dyn FnMut() -> bool) {
        let mut guard = self.lock.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            self.sleepers.fetch_add(1, Relaxed);
            // Pairs with the fence in `has_sleepers`.
            fence(SeqCst);
            if ready() {
                self.sleepers.fetch_sub(1, Relaxed);
                return;
            }
            guard = self.notified.wait(guard).unwrap_or_else(PoisonError::into_inner);
        }
    }

    /// Wakes one sleeper, if there is any. Use it only where all wait for the same thing.
    ///
    /// ```
    /// tussah_sync::WaitSet::new().notify_one();
    /// ```
    #[inline]
    pub fn notify_one(&self) {
        if self.has_sleepers() {
            self.count_off(1);
            self.notified.notify_one();
        }
    }

    /// Wakes every sleeper, to look at its predicate again.
    ///
    /// ```
    /// tussah_sync::WaitSet::new().notify_all();
    /// ```
    #[inline]
    pub fn notify_all(&self) {
        if self.has_sleepers() {
            self.count_off(usize::MAX);
            self.notified.notify_all();
        }
    }

    #[inline]
    fn has_sleepers(&self) -> bool {
        // Pairs with the fence in `sleep_under_lock`.
        fence(SeqCst);
        self.sleepers.load(Relaxed) > 0
    }

    #[cold]
    fn count_off(&self, woken: usize) {
        let _guard = self.lock.lock();
        self.sleepers.store(self.sleepers.load(Relaxed).saturating_sub(woken), Relaxed);
    }
}

impl Default for WaitSet {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for WaitSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WaitSet").finish_non_exhaustive()
    }
}
