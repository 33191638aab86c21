//! Whether a call has a thread that is blocked, and the waiters who must be told when it gets one.
//!
//! A *watcher* is a closure on a sleeping waiter's stack. It is called under the lock, which that
//! waiter takes before it goes on. The closure may count threads in other calls, and so take their
//! locks. That makes no cycle: only a thread that raises a count from zero calls watchers, and the
//! count stays up until it is done.

use std::ptr;

use crate::scheduler::base::races::race_point;
use crate::scheduler::base::unwind::AbortOnUnwind;
use crate::shim::atomic::AtomicUsize;
use crate::shim::atomic::Ordering::Relaxed;
use crate::shim::{Mutex, lock};

pub(crate) struct Blocked {
    /// It counts a thread once for each of its slots. `Relaxed`: the lock orders it.
    count: AtomicUsize,
    watchers: Mutex<Vec<Watcher>>,
}

struct Watcher(*mut dyn FnMut());

// SAFETY: the caller of `watch` lets any thread call it.
unsafe impl Send for Watcher {}

impl Default for Blocked {
    /// It has room for a call's owner, so that a warm loop allocates nothing.
    fn default() -> Self {
        Self { count: AtomicUsize::new(0), watchers: Mutex::new(Vec::with_capacity(1)) }
    }
}

impl Blocked {
    pub(crate) fn add(&self) {
        if self.count.fetch_add(1, Relaxed) == 0 {
            race_point();
            // SAFETY: each is alive, and is ours alone, until its thread has had the lock.
            lock(&self.watchers).drain(..).for_each(|watcher| unsafe { (*watcher.0)() });
        }
    }

    pub(crate) fn remove(&self) {
        self.count.fetch_sub(1, Relaxed);
    }

    /// Calls `sleep`. If the call is blocked, or comes to be meanwhile, `watcher` is called once.
    ///
    /// # Safety
    ///
    /// It must be sound for any thread to call `watcher` while this one is in `sleep`.
    pub(crate) unsafe fn watch<R>(
        &self,
        watcher: &mut dyn FnMut(),
        sleep: impl FnOnce() -> R,
    ) -> R {
        let mut watchers = lock(&self.watchers);
        if self.count.load(Relaxed) > 0 {
            drop(watchers);
            watcher();
            return sleep();
        }
        // SAFETY: this erases only the lifetime. The pointer is removed before that ends.
        let own = unsafe { std::mem::transmute::<&mut dyn FnMut(), *mut dyn FnMut()>(watcher) };
        watchers.push(Watcher(own));
        drop(watchers);
        let result = AbortOnUnwind::around(sleep);
        race_point();
        let mut watchers = lock(&self.watchers);
        let at = watchers.iter().rposition(|watcher| ptr::addr_eq(watcher.0, own));
        at.map(|at| watchers.swap_remove(at));
        result
    }
}
