//! Bins of any type, under fewer locks than there are bins.

use crossbeam_utils::CachePadded;

use crate::Lock;
use crate::cpus::cpus;
use crate::shim::UnsafeCell;

/// With a thread on every CPU, an update of a random bin finds its lock held once in this many.
const STRIPES_PER_CPU: usize = 32;

pub(super) struct Striped<T> {
    bins: Box<[UnsafeCell<T>]>,
    /// A power of two of them. Bin `i` is under lock `i % locks.len()`.
    locks: Box<[CachePadded<Lock<()>>]>,
}

// SAFETY: only the holder of its lock reaches a bin, which is as if it were sent there.
unsafe impl<T: Send> Sync for Striped<T> {}

impl<T> Striped<T> {
    pub(super) fn new(values: Vec<T>) -> Self {
        let stripes = 1_usize << values.len().clamp(1, STRIPES_PER_CPU * cpus()).ilog2();
        Self {
            bins: values.into_iter().map(UnsafeCell::new).collect(),
            locks: (0..stripes).map(|_| CachePadded::default()).collect(),
        }
    }

    #[inline]
    pub(super) fn with<R>(&self, index: usize, body: impl FnOnce(&mut T) -> R) -> R {
        let _held = self.locks[index & (self.locks.len() - 1)].lock();
        // SAFETY: this thread holds the bin's lock, which is not reentrant, until `body` has ended.
        body(unsafe { &mut *self.bins[index].get() })
    }

    pub(super) fn into_vec(self) -> Vec<T> {
        self.bins.into_iter().map(UnsafeCell::into_inner).collect()
    }
}
