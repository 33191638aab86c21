//! A work-stealing deque whose owner can change.

use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

use crossbeam_deque::{Steal, Stealer, Worker};

/// One thread at a time may push and pop at its new end, and any may steal from the old one.
pub(crate) struct Deque<T> {
    owner: Mutex<Worker<T>>,
    stealer: Stealer<T>,
}

impl<T> Deque<T> {
    pub(crate) fn new() -> Self {
        let owner = Worker::new_lifo();
        Self { stealer: owner.stealer(), owner: Mutex::new(owner) }
    }

    pub(crate) fn own(&self) -> MutexGuard<'_, Worker<T>> {
        self.owner.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn try_own(&self) -> Option<MutexGuard<'_, Worker<T>>> {
        match self.owner.try_lock() {
            Ok(own) => Some(own),
            Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.stealer.is_empty()
    }

    pub(crate) fn steal(&self) -> Steal<T> {
        // A steal pins the epoch, so look first.
        if self.is_empty() { Steal::Empty } else { self.stealer.steal() }
    }
}
