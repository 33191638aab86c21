//! Counting detached tasks as they end, on cache lines that the threads seldom share.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

#[repr(align(128))]
struct Count(AtomicUsize);

static COUNTS: [Count; 32] = [const { Count(AtomicUsize::new(0)) }; 32];
static THREADS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static OWN: &'static Count = &COUNTS[THREADS.fetch_add(1, Relaxed) % COUNTS.len()];
}

pub fn count() {
    OWN.with(|own| own.0.fetch_add(1, Relaxed));
}

/// Calls `start`, and sleeps until that many further `tasks` have been counted.
pub fn wait_for(tasks: usize, start: impl FnOnce()) {
    let total = || COUNTS.iter().map(|count| count.0.load(Relaxed)).sum::<usize>();
    let before = total();
    start();
    while total() < before + tasks {
        thread::sleep(Duration::from_micros(50));
    }
}
