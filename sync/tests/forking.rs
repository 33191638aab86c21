//! A `fork` in the middle of making a value that the whole process shares. The allocator is what
//! holds a thread there, so this test has a program of its own.
#![cfg(all(target_os = "linux", not(loom)))]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;

use tussah_sync::{Barrier, Bins, UniqueToken};

thread_local! {
    /// How many more allocations this thread makes before it is held for good.
    static ALLOWANCE: Cell<usize> = const { Cell::new(usize::MAX) };
}

static IS_HELD: AtomicBool = AtomicBool::new(false);

struct Holding;

// SAFETY: every call that returns is `System`'s.
unsafe impl GlobalAlloc for Holding {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        while ALLOWANCE.get() == 0 {
            IS_HELD.store(true, SeqCst);
            // SAFETY: the call has no preconditions.
            unsafe { libc::pause() };
        }
        ALLOWANCE.set(ALLOWANCE.get() - 1);
        // SAFETY: passed on to the caller.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: passed on to the caller.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Holding = Holding;

/// Returns what `body` gives in a forked child, and fails if it panics or hangs there.
fn forked(body: impl FnOnce() -> bool) -> bool {
    // SAFETY: the child runs only `body`, and never returns.
    let child = unsafe { libc::fork() };
    if child == 0 {
        // SAFETY: the call has no preconditions. The alarm is the child's watchdog.
        unsafe { libc::alarm(60) };
        let code = panic::catch_unwind(AssertUnwindSafe(body)).map_or(2, i32::from);
        // SAFETY: the call has no preconditions.
        unsafe { libc::_exit(code) };
    }
    let mut status = -1;
    // SAFETY: the status is a place for an integer.
    assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
    assert!(libc::WIFEXITED(status) && libc::WEXITSTATUS(status) < 2, "status {status}");
    libc::WEXITSTATUS(status) == 1
}

/// Holds a thread at one allocation of `first_use`, and sees a child that is forked then do the
/// same call. Returns `false` if the call has no such allocation.
fn fork_during(first_use: fn(), allocation: usize) -> bool {
    let user = thread::spawn(move || {
        ALLOWANCE.set(allocation);
        first_use();
        ALLOWANCE.set(usize::MAX);
    });
    while !IS_HELD.load(SeqCst) && !user.is_finished() {
        thread::yield_now();
    }
    IS_HELD.load(SeqCst) && forked(|| (first_use(), true).1)
}

/// qemu cannot start a thread in the child of a `fork`.
#[test]
fn the_child_makes_for_itself_what_another_thread_was_making() {
    if std::env::var_os("TUSSAH_TEST_RUNNER").is_some() {
        return;
    }
    let first_uses: [fn(); 3] = [
        || drop(Barrier::new(2)),
        || drop(Bins::new(4, String::new())),
        || drop(UniqueToken::global().acquire()),
    ];
    for first_use in first_uses {
        // Each try has a process in which nothing has been made yet.
        let held = (0..).take_while(|&allocation| forked(|| fork_during(first_use, allocation)));
        assert!(held.count() > 0);
    }
}
