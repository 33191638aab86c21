//! An idle pool uses no CPU and has no timer thread. The kernel's own counters are the witness.
#![cfg(target_os = "linux")]

use std::time::Duration;
use std::{fs, thread};

use tussah::Schedule;

use crate::support::*;

/// For each thread named `name`: its state, and how often it has been taken off a CPU.
fn threads_named(name: &str) -> Vec<Vec<String>> {
    let tasks = fs::read_dir("/proc/self/task").unwrap();
    let statuses =
        tasks.filter_map(|task| fs::read_to_string(task.ok()?.path().join("status")).ok());
    let of_interest = |line: &&str| line.starts_with("State:") || line.contains("ctxt_switches:");
    statuses
        .filter(|status| status.starts_with(&format!("Name:\t{name}\n")))
        .map(|status| status.lines().filter(of_interest).map(str::to_owned).collect())
        .collect()
}

/// Returns once `count` threads named `name` have all slept through the same stretch of time. One
/// that spins, or that wakes on a timer, never does, and the watchdog fails the test.
fn see_asleep(name: &str, count: usize) -> usize {
    loop {
        let before = threads_named(name);
        thread::sleep(Duration::from_millis(250));
        let asleep = before.iter().filter(|thread| thread[0].contains("sleeping")).count();
        if asleep >= count && threads_named(name) == before {
            return before.len();
        }
    }
}

#[test]
fn idle_workers_sleep_until_there_is_work() {
    each_builder(|builder, size| {
        let pool = warm(builder().thread_name(|_| "quiet-idle".to_owned()));
        pool.parallel_for(0..1000, Schedule::Static, |_| join_leaves(4, &thread::yield_now));
        assert_eq!(see_asleep("quiet-idle", size), size);

        let all = Visitors::default();
        pool.install(|| join_leaves(size, &|| all.meet(size)));
        assert_eq!(all.count(), size);
    });
}

#[test]
fn waiters_and_spare_workers_sleep_while_a_call_is_blocked() {
    each_builder(|builder, size| {
        let size = size.max(2);
        let name = || "quiet-waiting".to_owned();
        let pool = warm(builder().num_threads(size).thread_name(move |_| name()));
        let (stolen, release) = (Signal::default(), Signal::default());
        let blocked = || {
            stolen.raise();
            release.wait();
        };
        thread::scope(|threads| {
            let caller = thread::Builder::new().name(name());
            caller.spawn_scoped(threads, || pool.join(|| stolen.wait(), blocked)).unwrap();
            stolen.wait();
            let seen = see_asleep(&name(), size + 1);
            release.raise();
            assert_eq!(seen, size + 1);
        });
    });
}
