//! The pool as a guest in an application. As in `suite`, tests prove behaviour with counters and
//! rendezvous, and a watchdog turns a hang into a failure.
#![cfg(not(loom))]

mod blocking;
mod cancelling;
mod cpus;
mod ending;
mod forking;
mod handles;
mod off_the_caller;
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
    // A worker that has been woken, and has yet to run, still looks parked. It is a searcher.
    let none_woken = || tussah::unstable::searchers(pool) == 0;
    let all_parked =
        || pool.stats().iter().all(|worker| !worker.running || worker.parks > worker.wakes);
    support::until(|| none_woken() && all_parked() && none_woken());
}

/// An item that is long enough for a thread to look up after it.
fn long_item() {
    let start = std::time::Instant::now();
    while start.elapsed().as_micros() < 30 {
        std::hint::spin_loop();
    }
}
