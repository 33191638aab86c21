//! Noticing that the process is the child of a `fork`, and holding forks back for a moment.
//!
//! A child has only the thread that forked. All that the others held stays held for ever, so it
//! must never touch a pool of its parent's. It tells those by their *generation*.
//!
//! Loom cannot see the orderings here: it has no `fork`, and takes a `SeqCst` access for a weaker
//! one.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;

/// `Relaxed`: it changes only while the process has one thread.
static GENERATION: AtomicUsize = AtomicUsize::new(0);

/// Forks in progress, and `NoFork`s. Each side counts itself and then reads the other's count, with
/// `SeqCst`, so one sees the other.
static FORKS: AtomicUsize = AtomicUsize::new(0);
static HOLDS: AtomicUsize = AtomicUsize::new(0);

/// A number that differs between a process and its child, once `watch` has been called.
#[inline]
pub(crate) fn generation() -> usize {
    GENERATION.load(Relaxed)
}

/// Has `in_child` called in each child from now on. Only the first call counts.
pub(crate) fn watch(in_child: Handler) {
    static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
    let no_fork = NoFork::begin();
    // The first use of any deque would make this, behind a `Once`.
    crossbeam_epoch::default_collector();
    drop(no_fork);
    register(&IS_REGISTERED, [None, None, Some(in_child)]);
}

/// Has the counts and the generation follow each fork from now on.
fn count_forks() {
    extern "C" fn before() {
        FORKS.fetch_add(1, SeqCst);
        while HOLDS.load(SeqCst) > 0 {
            thread::yield_now();
        }
    }
    extern "C" fn parent() {
        FORKS.fetch_sub(1, SeqCst);
    }
    extern "C" fn child() {
        FORKS.store(0, SeqCst);
        HOLDS.store(0, SeqCst);
        GENERATION.fetch_add(1, Relaxed);
    }

    static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
    register(&IS_REGISTERED, [Some(before), Some(parent), Some(child)]);
}

/// It may touch only atomics, and thread-locals without destructors.
type Handler = extern "C" fn();

/// A `Once` would hang a child that was forked in the middle of it. Handlers that two racing
/// threads both register do no harm.
#[cfg(all(unix, not(target_os = "emscripten")))]
fn register(is_registered: &AtomicBool, handlers: [Option<Handler>; 3]) {
    if !is_registered.load(SeqCst) {
        let [before, parent, child] = handlers.map(|handler| handler.map(|handler| handler as _));
        // SAFETY: see `Handler`.
        let error = unsafe { libc::pthread_atfork(before, parent, child) };
        is_registered.fetch_or(error == 0, SeqCst);
    }
}

#[cfg(not(all(unix, not(target_os = "emscripten"))))]
fn register(_: &AtomicBool, _: [Option<Handler>; 3]) {}

/// Holds forks back while this thread may have a lock that a child would need. std takes one as
/// each thread starts and as it exits, and a child that inherited it held could start no thread.
pub(crate) struct NoFork(());

impl NoFork {
    pub(crate) fn begin() -> Self {
        count_forks();
        loop {
            HOLDS.fetch_add(1, SeqCst);
            let hold = Self(());
            if FORKS.load(SeqCst) == 0 {
                return hold;
            }
            drop(hold);
            thread::yield_now();
        }
    }
}

/// Holds forks back until this thread's thread-locals are dropped, which is after std is done with
/// it. The newest is dropped first, so no user code runs meanwhile.
pub(super) fn hold_until_exit() {
    thread_local!(static HOLD: NoFork = NoFork::begin());
    HOLD.with(|_| ());
}

impl Drop for NoFork {
    fn drop(&mut self) {
        HOLDS.fetch_sub(1, SeqCst);
    }
}
