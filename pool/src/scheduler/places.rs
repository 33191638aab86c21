//! How many threads may work on one call.
//!
//! A call has `n` places, and a caller that works has one of them, so `n` threads share `n` CPUs.
//! But a scope's body may block on its tasks. So while the body runs, the scope lends the caller's
//! place to its tasks and their descendants. It lends it to nothing else: the last worker could
//! block in another body, and leave nobody to run the tasks of either.
//!
//! All accesses are `Relaxed`: they guard no data, and the fences of `idle` order them.

use crate::shim::atomic::Ordering::Relaxed;
use crate::shim::atomic::{AtomicBool, AtomicIsize, AtomicUsize};

/// Who is at the head of a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Head {
    /// One of the pool's workers.
    Worker,
    /// Another thread, which works on its call.
    Caller,
    /// A thread that only waits.
    HandsOver,
}

impl Head {
    fn places(self) -> isize {
        isize::from(self != Self::HandsOver)
    }
}

/// The places of one call from outside the pool, or of one detached task.
pub(super) struct Places {
    /// The threads that have one. They are more than `n` while a lent place is in use.
    taken: AtomicIsize,
}

impl Places {
    pub(super) fn new(head: Head) -> Self {
        Self { taken: AtomicIsize::new(head.places()) }
    }

    /// Readies the places for a call with another kind of head. No thread of the last call may be
    /// left.
    pub(super) fn reset(&self, head: Head) {
        self.taken.store(head.places(), Relaxed);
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
    /// The pool's `n`.
    pub(super) size: &'a AtomicUsize,
}

impl Room<'_> {
    fn is_lent(self) -> bool {
        self.lender.is_some_and(Lender::lends)
    }

    fn size(self) -> isize {
        self.size.load(Relaxed) as isize
    }

    /// The threads that work on the call.
    #[inline]
    pub(super) fn taken(self) -> isize {
        self.places.taken.load(Relaxed)
    }

    /// How many more workers may come. With the caller's place lent, all of them may.
    pub(super) fn vacancies(self) -> usize {
        if self.is_lent() { usize::MAX } else { (self.size() - self.taken()).max(0) as usize }
    }

    /// Takes a place for this worker, if there is one.
    pub(super) fn fill(self) -> bool {
        let most = if self.is_lent() { isize::MAX } else { self.size() };
        let take = |taken| (taken < most).then(|| taken + 1);
        self.places.taken.fetch_update(Relaxed, Relaxed, take).is_ok()
    }

    /// Gives a place back. Work that was passed over for lack of it is now this thread's to find,
    /// or to wake a worker for.
    pub(super) fn vacate(self) {
        self.places.taken.fetch_sub(1, Relaxed);
    }

    /// Takes back a place that this thread vacated, even if that overfills the room.
    pub(super) fn squeeze_in(self) {
        self.places.taken.fetch_add(1, Relaxed);
    }

    /// Whether a place is in use twice, after its first holder has gone back to work.
    #[inline]
    pub(super) fn is_overfull(self) -> bool {
        self.taken() > self.size() && !self.is_lent()
    }
}
