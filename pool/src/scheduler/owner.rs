//! Who has a slot or a desk: one thread at a time, which sees all that the last one did.

use crate::shim::atomic::AtomicUsize;
use crate::shim::atomic::Ordering::{Acquire, Relaxed, Release};

const NOBODY: usize = 0;

/// The `this_thread` of the thread that took it. To any other thread, a reading is a hint.
#[derive(Default)]
pub(super) struct Owner(AtomicUsize);

impl Owner {
    #[inline]
    pub(super) fn is_nobody(&self) -> bool {
        self.is(NOBODY)
    }

    #[inline]
    pub(super) fn is(&self, thread: usize) -> bool {
        self.0.load(Relaxed) == thread
    }

    #[inline]
    pub(super) fn try_take(&self, thread: usize) -> bool {
        // Acquire: pairs with the Release in `give_up`, for the state that only an owner touches.
        self.is_nobody() && self.0.compare_exchange(NOBODY, thread, Acquire, Relaxed).is_ok()
    }

    #[inline]
    pub(super) fn give_up(&self) {
        // Release: pairs with the Acquire in `try_take`.
        self.0.store(NOBODY, Release);
    }
}
