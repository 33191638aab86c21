//! Blocking one thread until another releases it.
//!
//! An atomic word stands in front of a mutex and a condition variable, so that neither side makes
//! a system call unless the thread really sleeps.
//!
//! ```text
//! EMPTY --park--> PARKED --unpark--> TOKEN --park returns--> EMPTY
//!   \---------------unpark----------->/
//! ```

use std::fmt;
use std::sync::PoisonError;
use std::time::Duration;

use crate::shim::atomic::AtomicU32;
use crate::shim::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::shim::{Condvar, Mutex};

const EMPTY: u32 = 0;
const PARKED: u32 = 1;
const TOKEN: u32 = 2;

/// Blocks a thread until it is given a token.
///
/// Unlike [`std::thread::park`], the token belongs to this value, so no other code on the thread
/// can consume it, and [`park`](Self::park) never returns without one.
///
/// ```
/// use tussah_sync::Parker;
///
/// let parker = Parker::new();
/// std::thread::scope(|threads| {
///     threads.spawn(|| parker.unpark());
///     parker.park();
/// });
/// ```
pub struct Parker {
    state: AtomicU32,
    lock: Mutex<()>,
    released: Condvar,
}

impl Parker {
    /// Makes a parker that holds no token.
    ///
    /// ```
    /// let parker = tussah_sync::Parker::new();
    /// ```
    pub fn new() -> Self {
        Self { state: AtomicU32::new(EMPTY), lock: Mutex::new(()), released: Condvar::new() }
    }

    /// Blocks until there is a token, and consumes it. What the unparking thread wrote before
    /// [`unpark`](Self::unpark) is visible afterwards.
    ///
    /// # Panics
    ///
    /// If another thread is parked here already.
    ///
    /// ```
    /// let parker = tussah_sync::Parker::new();
    /// parker.unpark();
    /// parker.park(); // Returns at once.
    /// ```
    pub fn park(&self) {
        if self.take_token() {
            return;
        }
        let mut guard = self.lock.lock().unwrap_or_else(PoisonError::into_inner);
        while !self.take_token() {
            // Relaxed: the mutex orders this against the notification.
            match self.state.compare_exchange(EMPTY, PARKED, Relaxed, Relaxed) {
                Ok(_) => loop {
                    guard = self.released.wait(guard).unwrap_or_else(PoisonError::into_inner);
                    if self.state.load(Relaxed) != PARKED {
                        break;
                    }
                },
                Err(state) => assert!(state == TOKEN, "two threads parked on one Parker at once"),
            }
        }
    }

    /// Blocks until there is a token, but for no longer than `time`. Returns whether there is one,
    /// and leaves it. It may give up early.
    pub(crate) fn await_token(&self, time: Duration) -> bool {
        let guard = self.lock.lock().unwrap_or_else(PoisonError::into_inner);
        // Relaxed: the mutex orders this against the notification, and `park` takes the token.
        self.state.compare_exchange(EMPTY, PARKED, Relaxed, Relaxed).is_err() || {
            // A model has no time, so there it is always up.
            if cfg!(loom) {
                drop(guard)
            } else {
                drop(self.released.wait_timeout(guard, time))
            }
            self.state.compare_exchange(PARKED, EMPTY, Relaxed, Relaxed).is_err()
        }
    }

    /// Leaves a token, and wakes the parked thread if there is one. Tokens do not add up.
    ///
    /// ```
    /// let parker = tussah_sync::Parker::new();
    /// parker.unpark();
    /// parker.unpark();
    /// parker.park(); // A second `park` would block.
    /// ```
    pub fn unpark(&self) {
        // Release: pairs with the Acquire in `take_token`.
        if self.state.swap(TOKEN, Release) == PARKED {
            // The sleeper holds the lock from marking itself PARKED until it waits. Without passing
            // through the lock, the notification could fall between the two and be lost.
            drop(self.lock.lock());
            self.released.notify_one();
        }
    }

    fn take_token(&self) -> bool {
        // Acquire: pairs with the Release in `unpark`.
        self.state.compare_exchange(TOKEN, EMPTY, Acquire, Relaxed).is_ok()
    }
}

impl Default for Parker {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Parker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Parker").finish_non_exhaustive()
    }
}
