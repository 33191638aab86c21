//! The watchdog, and crowds of threads.

use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use tussah_sync::Backoff;

/// Fails the test if `body` hangs.
pub fn watched(body: impl FnOnce() + Send + 'static) {
    let (done, finished) = mpsc::channel();
    thread::spawn(move || {
        body();
        done.send(()).unwrap();
    });
    finished.recv_timeout(Duration::from_secs(120)).expect("the test hung or panicked");
}

/// Calls `test` with each number of threads, and with a backoff that polls and one that does not:
/// polling hides lost wake-ups.
pub fn each_crowd(test: fn(usize, Backoff)) {
    for threads in [1, 2, 3, 8, 64] {
        for spin in [Duration::from_micros(50), Duration::ZERO] {
            println!("{threads} threads, spinning for {spin:?}");
            watched(move || test(threads, Backoff::new(spin)));
        }
    }
}

/// Calls `body` with each number below `count`, each on a thread of its own.
pub fn on_threads<R: Send>(count: usize, body: impl Fn(usize) -> R + Sync) -> Vec<R> {
    thread::scope(|threads| {
        let body = &body;
        let running: Vec<_> = (0..count).map(|id| threads.spawn(move || body(id))).collect();
        running.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

pub fn until(holds: impl Fn() -> bool) {
    while !holds() {
        thread::yield_now();
    }
}

/// Runs `body` and then unwinds through what it returned, without the noise of the panic hook.
pub fn unwind_through<G>(body: impl FnOnce() -> G) {
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
        let _guard = body();
        panic::resume_unwind(Box::new(()))
    }));
    assert!(outcome.unwrap_err().is::<()>());
}
