//! How a thread sleeps until its own call has news.
//!
//! The waiter writes its [`Sleeper`], fences, and looks for news. Whoever has news (a latch set, a
//! region emptied, a descendant's work published) writes it, fences, and reads the `Sleeper`. So
//! one sees the other. The `Sleeper` belongs to the pool, because news that a call is complete
//! frees the call's stack frame at once.

use tussah_sync::Parker;

use crate::scheduler::base::races::race_point;
use crate::shim::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::shim::atomic::{AtomicBool, AtomicUsize, fence};
use crate::shim::{Mutex, lock};

/// Names a call in progress by the address of its latch or region.
///
/// Addresses are reused, but two ids are only compared for isolation while both calls are in
/// progress. Anywhere else a stale id can only cause a needless wake-up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CallId(usize);

impl CallId {
    pub(crate) fn of<T>(address: *const T) -> Self {
        Self(address.addr())
    }
}

const AWAKE: usize = 0;

/// Where a slot's owner sleeps while it waits for a call.
#[derive(Default)]
pub(crate) struct Sleeper {
    /// The call that the owner is about to sleep on, or `AWAKE`.
    awaiting: AtomicUsize,
    parker: Parker,
    /// How to wake the owner while it sleeps somewhere else. The lock orders this and the news.
    elsewhere: Mutex<Option<Waker>>,
}

/// Points into the stack of a thread that is in `Sleeper::forward_to`.
struct Waker(*const (dyn Fn() + Sync));

// SAFETY: it stands for a shared reference to something that is `Sync`.
unsafe impl Send for Waker {}

impl Sleeper {
    /// Sleeps until `call` has news, unless `look` finds some. May return `None` for no reason. The
    /// sleep itself is a closure, which `around` must call.
    pub(crate) fn sleep_unless<T>(
        &self,
        call: CallId,
        look: impl FnOnce() -> Option<T>,
        around: impl FnOnce(&dyn Fn()),
    ) -> Option<T> {
        race_point();
        self.awaiting.store(call.0, Relaxed);
        // Pairs with the fence that comes before every `wake`.
        fence(SeqCst);
        let news = look();
        race_point();
        if news.is_none() {
            around(&|| self.parker.park());
        }
        self.awaiting.store(AWAKE, Relaxed);
        news
    }

    /// Calls `sleep`, which must not unwind. Meanwhile each `unpark` of this sleeper calls `wake`.
    pub(crate) fn forward_to<R>(&self, wake: &(dyn Fn() + Sync), sleep: impl FnOnce() -> R) -> R {
        // SAFETY: this erases only the lifetime. The pointer is cleared before that ends.
        let wake = unsafe { std::mem::transmute::<&_, &'static (dyn Fn() + Sync)>(wake) };
        *lock(&self.elsewhere) = Some(Waker(wake));
        let result = sleep();
        *lock(&self.elsewhere) = None;
        result
    }

    /// Wakes the owner, whatever it sleeps on. A `SeqCst` fence must separate this from the news.
    pub(crate) fn unpark(&self) {
        let awaiting = self.awaiting.load(Relaxed);
        if awaiting != AWAKE {
            self.wake(CallId(awaiting));
        }
        if let Some(Waker(wake)) = *lock(&self.elsewhere) {
            // SAFETY: `forward_to` borrows it until it has cleared the pointer, under this lock.
            unsafe { (*wake)() };
        }
    }

    /// Wakes the owner if it sleeps on `call`. A `SeqCst` fence must separate this from the news.
    pub(crate) fn wake(&self, call: CallId) {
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
pub(crate) struct Latch(AtomicBool);

impl Latch {
    pub(crate) fn is_set(&self) -> bool {
        // Acquire: pairs with the Release in `set`, for the job's result.
        self.0.load(Acquire)
    }

    /// Sets the latch and wakes the `waiter` of `call`. It takes a pointer, since the waiter may
    /// free the latch before this returns.
    ///
    /// # Safety
    ///
    /// `latch` must point to a latch that stays alive until it is set.
    pub(crate) unsafe fn set(latch: *const Self, waiter: &Sleeper, call: CallId) {
        // SAFETY: the latch is alive up to this store, and is not touched after it.
        // Release: pairs with the Acquire in `is_set`.
        unsafe { (*latch).0.store(true, Release) };
        race_point();
        // Pairs with the fence in `Sleeper::sleep_unless`.
        fence(SeqCst);
        waiter.wake(call);
    }
}
