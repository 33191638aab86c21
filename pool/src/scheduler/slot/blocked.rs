//! Whether a call is *blocked*, and the waiters who must release their permits if it is.
//!
//! A call counts its threads in `blocking`, and those that sleep on another call while that is
//! blocked. Whoever takes a count to zero or from it then brings the call's *watchers* up to date,
//! under the call's lock. That changes further counts, which go on a list. So a thread has one lock
//! at a time, and a long chain of waiters takes no stack.

use std::sync::Arc;
use std::{mem, ptr};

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

type Calls = Vec<Arc<Blocked>>;

/// A thread that sleeps on the call.
struct Watcher {
    /// Releases the thread's permits, and returns its other calls. It is on that thread's stack.
    release_permits: *mut dyn FnMut() -> Calls,
    /// The thread's other calls, once it has released its permits, and whether those count it.
    others: Option<Calls>,
    is_counted: bool,
}

// SAFETY: the caller of `watch` lets any thread call the closure.
unsafe impl Send for Watcher {}

impl Watcher {
    /// Has the thread's other calls count it if the watched call `is_blocked`, and otherwise not.
    /// Each call that becomes blocked or unblocked by this is added to `changed`.
    fn follow(&mut self, is_blocked: bool, changed: &mut Calls) {
        if mem::replace(&mut self.is_counted, is_blocked) != is_blocked {
            // SAFETY: a watcher does not outlast `watch`, which borrows the closure for it.
            let others = self.others.get_or_insert_with(|| unsafe { (*self.release_permits)() });
            changed.extend(others.iter().filter(|other| other.step(is_blocked)).cloned());
        }
    }
}

impl Default for Blocked {
    /// The list of watchers has capacity for a call's owner, so that a warm loop allocates nothing.
    fn default() -> Self {
        Self { count: AtomicUsize::new(0), watchers: Mutex::new(Vec::with_capacity(1)) }
    }
}

impl Blocked {
    /// Counts this thread in if it `blocks`, and otherwise out again.
    pub(crate) fn count(self: &Arc<Self>, blocks: bool) {
        if self.step(blocks) {
            tell_watchers(vec![Arc::clone(self)]);
        }
    }

    /// Moves the count by one, and returns whether that has changed the call's state.
    fn step(&self, up: bool) -> bool {
        if up {
            self.count.fetch_add(1, Relaxed) == 0
        } else {
            self.count.fetch_sub(1, Relaxed) == 1
        }
    }

    pub(crate) fn is_blocked(&self) -> bool {
        self.count.load(Relaxed) > 0
    }

    /// Calls `sleep`. If the call is blocked, or comes to be meanwhile, `release_permits` is called
    /// once. The calls that it returns are then blocked whenever this one is, until the sleep ends.
    ///
    /// # Safety
    ///
    /// It must be sound for any thread to call `release_permits` while this one is in `sleep`.
    pub(crate) unsafe fn watch<R>(
        &self,
        release_permits: &mut dyn FnMut() -> Calls,
        sleep: impl FnOnce() -> R,
    ) -> R {
        // SAFETY: this erases only the lifetime. The watcher is removed below, and nothing unwinds.
        let release_permits: *mut dyn FnMut() -> Calls = unsafe { mem::transmute(release_permits) };
        AbortOnUnwind::around(|| {
            let mut own = Watcher { release_permits, others: None, is_counted: false };
            let mut changed = Vec::new();
            let mut watchers = lock(&self.watchers);
            own.follow(self.is_blocked(), &mut changed);
            watchers.push(own);
            drop(watchers);
            tell_watchers(mem::take(&mut changed));
            let result = sleep();
            race_point();
            let mut watchers = lock(&self.watchers);
            let at =
                watchers.iter().rposition(|it| ptr::addr_eq(it.release_permits, release_permits));
            watchers.swap_remove(at.expect("it has been listed")).follow(false, &mut changed);
            drop(watchers);
            tell_watchers(changed);
            result
        })
    }
}

fn tell_watchers(mut changed: Calls) {
    while let Some(call) = changed.pop() {
        race_point();
        let mut watchers = lock(&call.watchers);
        let is_blocked = call.is_blocked();
        for watcher in watchers.iter_mut() {
            watcher.follow(is_blocked, &mut changed);
        }
    }
}
