//! A value for the whole process, made on first use.
//!
//! A `LazyLock` has all other threads wait for the one that makes the value. The child of a `fork`
//! lacks that thread, and would wait for ever. So here every thread that finds no value makes one,
//! and the first to finish wins.
//!
//! Loom cannot see the orderings here, since its atomics cannot be plain statics.

use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

/// Null, or a box that is never dropped.
pub(crate) struct Global<T>(AtomicPtr<T>);

impl<T: Send + Sync> Global<T> {
    pub(crate) const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    #[inline]
    pub(crate) fn get_or_make(&self, make: impl Fn() -> T) -> &T {
        loop {
            // SAFETY: see the type. Acquire: pairs with the exchange in `offer`.
            match unsafe { self.0.load(Acquire).as_ref() } {
                Some(value) => return value,
                None => self.offer(make()),
            }
        }
    }

    #[cold]
    fn offer(&self, value: T) {
        let value = Box::into_raw(Box::new(value));
        // Pairs with the Acquire in `get_or_make`, and with a rival's exchange.
        if self.0.compare_exchange(ptr::null_mut(), value, AcqRel, Acquire).is_err() {
            // SAFETY: it came from `into_raw` just now, and no other thread has seen it.
            drop(unsafe { Box::from_raw(value) });
        }
    }
}
