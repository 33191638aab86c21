//! The pool as a guest in an application. As in `suite`, tests prove behaviour with counters and
//! rendezvous, and a watchdog turns a hang into a failure.
#![cfg(not(loom))]

mod blocking;
mod cancelling;
mod cpus;
mod ending;
mod forking;
mod handles;
mod resizing;
mod scaling;
mod seeing;
mod sharing;
mod starting;
#[path = "../support/mod.rs"]
mod support;

use tussah::ThreadPool;

/// The workers that have a thread.
fn running(pool: &ThreadPool) -> usize {
    pool.stats().iter().filter(|worker| worker.running).count()
}

/// Returns once every worker that has a thread sleeps.
fn see_parked(pool: &ThreadPool) {
    support::until(|| {
        pool.stats().iter().all(|worker| !worker.running || worker.parks > worker.wakes)
    });
}

/// An item that is long enough for a thread to look up after it.
fn long_item() {
    let start = std::time::Instant::now();
    while start.elapsed().as_micros() < 30 {
        std::hint::spin_loop();
    }
}
