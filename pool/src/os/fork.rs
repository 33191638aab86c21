//! Noticing that the process is the child of a `fork`, and keeping forks and thread starts apart.
//!
//! A child has only the thread that forked. All that the others held stays held for ever, so it must
//! never touch a pool of its parent's. It tells those by their *generation*.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::thread;

/// `Relaxed`: it changes only while the process has one thread.
static GENERATION: AtomicUsize = AtomicUsize::new(0);

/// Forks and births in progress. Each side counts itself and then reads the other's count, with
/// `SeqCst`, so one sees the other.
static FORKS: AtomicUsize = AtomicUsize::new(0);
static BIRTHS: AtomicUsize = AtomicUsize::new(0);

/// A number that differs between a process and its child, once `watch` has been called.
#[inline]
pub(crate) fn generation() -> usize {
    GENERATION.load(Relaxed)
}

/// Has forks noticed from now on, and `in_child` called in each child. Only the first call counts.
#[cfg(all(unix, not(target_os = "emscripten")))]
pub(crate) fn watch(in_child: extern "C" fn()) {
    use std::sync::atomic::AtomicBool;

    extern "C" fn before() {
        FORKS.fetch_add(1, SeqCst);
        while BIRTHS.load(SeqCst) > 0 {
            thread::yield_now();
        }
    }
    extern "C" fn parent() {
        FORKS.fetch_sub(1, SeqCst);
    }
    extern "C" fn child() {
        FORKS.store(0, SeqCst);
        BIRTHS.store(0, SeqCst);
        GENERATION.fetch_add(1, Relaxed);
    }

    // A `Once` would hang a child that was forked in the middle of it. Handlers that two racing
    // threads both register do no harm.
    static WATCHING: AtomicBool = AtomicBool::new(false);
    if !WATCHING.load(SeqCst) {
        // SAFETY: the handlers only touch atomics and thread-locals without destructors.
        let failed = unsafe {
            libc::pthread_atfork(Some(before), Some(parent), Some(child)) != 0
                || libc::pthread_atfork(None, None, Some(in_child)) != 0
        };
        WATCHING.fetch_or(!failed, SeqCst);
    }
}

#[cfg(not(all(unix, not(target_os = "emscripten"))))]
pub(crate) fn watch(_: extern "C" fn()) {}

/// Holds forks back from when a thread is asked for until it runs. std takes a global lock in
/// between, and a child that inherited it held could start no thread.
pub(crate) struct Birth(());

impl Birth {
    pub(crate) fn begin() -> Self {
        loop {
            BIRTHS.fetch_add(1, SeqCst);
            let birth = Self(());
            if FORKS.load(SeqCst) == 0 {
                return birth;
            }
            drop(birth);
            thread::yield_now();
        }
    }
}

impl Drop for Birth {
    fn drop(&mut self) {
        BIRTHS.fetch_sub(1, SeqCst);
    }
}
