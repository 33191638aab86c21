//! How a thread sleeps until its own call has news.
//!
//! The waiter writes its [`Sleeper`], fences, and looks for news. Whoever has news (a latch set, a
//! gate emptied, a descendant's work published) writes it, fences, and reads the `Sleeper`. So one
//! sees the other. The `Sleeper` belongs to the pool, because news that a call is complete frees
//! the call's stack frame at once.

use tussah_sync::Parker;

use super::races::race_point;
use crate::shim::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::shim::atomic::{AtomicBool, AtomicUsize, fence};

/// Names a call in progress by the address of its latch or gate.
///
/// Addresses are reused, but two ids are only compared for isolation while both calls are in
/// progress. Anywhere else a stale id can only cause a needless wake-up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct CallId(usize);

impl CallId {
    pub(super) fn of<T>(address: *const T) -> Self {
        Self(address.addr())
    }
}

const AWAKE: usize = 0;

/// Where a slot's owner sleeps while it waits for a call.
#[derive(Default)]
pub(super) struct Sleeper {
    /// The call that the owner is about to sleep on, or `AWAKE`.
    awaiting: AtomicUsize,
    parker: Parker,
}

impl Sleeper {
    /// Sleeps until `call` has news, unless `look` finds some. May return `None` for no reason.
    pub(super) fn sleep_unless<T>(
        &self,
        call: CallId,
        look: impl FnOnce() -> Option<T>,
    ) -> Option<T> {
        race_point();
        self.awaiting.store(call.0, Relaxed);
        // Pairs with the fence that comes before every `wake`.
        fence(SeqCst);
        let news = look();
        race_point();
        if news.is_none() {
            self.parker.park();
        }
        self.awaiting.store(AWAKE, Relaxed);
        news
    }

    /// Wakes the owner, whatever it sleeps on. A `SeqCst` fence must separate this from the news.
    pub(super) fn nudge(&self) {
        let awaiting = self.awaiting.load(Relaxed);
        if awaiting != AWAKE {
            self.wake(CallId(awaiting));
        }
    }

    /// Wakes the owner if it sleeps on `call`. A `SeqCst` fence must separate this from the news.
    pub(super) fn wake(&self, call: CallId) {
        // Clearing the word spares later callers a second unpark. The owner looks again after a
        // fence of its own before it next sleeps, so their news is not lost.
        if self.awaiting.load(Relaxed) == call.0
            && self.awaiting.compare_exchange(call.0, AWAKE, Relaxed, Relaxed).is_ok()
        {
            race_point();
            self.parker.unpark();
        }
    }
}

/// Says that a stolen job has finished. It lives on the stack of the thread that waits for it.
#[derive(Default)]
pub(super) struct Latch(AtomicBool);

impl Latch {
    pub(super) fn is_set(&self) -> bool {
        // Acquire: pairs with the Release in `set`, for the job's result.
        self.0.load(Acquire)
    }

    /// Sets the latch and wakes its waiter. It takes a pointer, since the waiter may free the latch
    /// before this returns.
    ///
    /// # Safety
    ///
    /// `latch` must point to a latch that stays alive until it is set.
    pub(super) unsafe fn set(latch: *const Self, waiter: &Sleeper) {
        // SAFETY: the latch is alive up to this store, and is not touched after it.
        // Release: pairs with the Acquire in `is_set`.
        unsafe { (*latch).0.store(true, Release) };
        race_point();
        // Pairs with the fence in `Sleeper::sleep_unless`.
        fence(SeqCst);
        waiter.wake(CallId::of(latch));
    }
}

/// As a `Latch`, for any number of jobs.
#[derive(Default)]
pub(super) struct Countdown(AtomicUsize);

impl Countdown {
    #[inline]
    pub(super) fn add(&self, jobs: usize) {
        // Relaxed: a queue carries this to the jobs' ends, and the spawner's own end comes later.
        self.0.fetch_add(jobs, Relaxed);
    }

    #[inline]
    pub(super) fn is_zero(&self) -> bool {
        // Acquire: pairs with the Release in `count_off`, for all that the jobs did.
        self.0.load(Acquire) == 0
    }

    /// Counts a job off, and wakes the `waiter` if it was the last.
    ///
    /// # Safety
    ///
    /// `countdown` must stay alive until it is zero, and count a job that is not counted off yet.
    #[inline]
    pub(super) unsafe fn count_off(countdown: *const Self, waiter: &Sleeper) {
        // SAFETY: it is alive up to this step, and is not touched after it.
        // Release: pairs with the Acquire in `is_zero`.
        if unsafe { (*countdown).0.fetch_sub(1, Release) } == 1 {
            // Pairs with the fence in `Sleeper::sleep_unless`.
            fence(SeqCst);
            waiter.wake(CallId::of(countdown));
        }
    }
}
