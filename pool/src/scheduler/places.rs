//! How many workers may join one call.
//!
//! A caller works, so its call has places for only `n - 1` of the `n` workers, and `n` threads share
//! `n` CPUs. But a scope's body may block on its tasks. So while the body runs, the scope lends the
//! caller's place to its tasks and their descendants. It lends it to nothing else: the last worker
//! could block in another body, and leave nobody to run the tasks of either.
//!
//! All accesses are `Relaxed`: they guard no data, and the fences of `idle` order them.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicIsize};

/// The free places of one call from outside the pool. Negative while a lent place is in use.
pub(super) struct Places(AtomicIsize);

impl Places {
    pub(super) fn new(count: usize) -> Self {
        Self(AtomicIsize::new(count as isize))
    }
}

/// Says whether a scope's body is running.
#[derive(Default)]
pub(super) struct Lender(AtomicBool);

impl Lender {
    pub(super) fn lends(&self) -> bool {
        self.0.load(Relaxed)
    }

    pub(super) fn set(&self, lends: bool) {
        self.0.store(lends, Relaxed);
    }
}

/// The places that are open to some work.
#[derive(Clone, Copy)]
pub(super) struct Room<'a> {
    pub(super) places: &'a Places,
    pub(super) lender: Option<&'a Lender>,
}

impl Room<'_> {
    fn is_lent(self) -> bool {
        self.lender.is_some_and(Lender::lends)
    }

    /// How many more workers may come. With the caller's place lent, all of them may.
    pub(super) fn vacancies(self) -> usize {
        if self.is_lent() { usize::MAX } else { self.places.0.load(Relaxed).max(0) as usize }
    }

    /// Takes a place for this worker, if there is one.
    pub(super) fn fill(self) -> bool {
        let lent = self.is_lent();
        let take = |free| (free > 0 || lent).then(|| free - 1);
        self.places.0.fetch_update(Relaxed, Relaxed, take).is_ok()
    }

    /// Gives a place back. The worker must search next: work that was passed over for lack of this
    /// place is now its to find.
    pub(super) fn vacate(self) {
        self.places.0.fetch_add(1, Relaxed);
    }

    /// Whether a lent place is still in use after its owner has gone back to work.
    #[inline]
    pub(super) fn is_overfull(self) -> bool {
        self.places.0.load(Relaxed) < 0 && !self.is_lent()
    }
}
