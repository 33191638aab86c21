//! What it costs to find work, which should follow neither the pool's size nor its past callers.
//! These only report.

use std::hint::black_box;
use std::sync::{Barrier, mpsc};
use std::time::{Duration, Instant};
use std::{fs, thread};

use tussah::{Schedule, ThreadPoolBuilder};

use crate::support::{on_callers, warm};

const ROUNDS: u32 = 200;

/// The CPU time of the other threads that this process has now.
fn cpu_time() -> Duration {
    let of_thread = |folder: fs::DirEntry| {
        let stat = fs::read_to_string(folder.path().join("schedstat")).ok()?;
        stat.split(' ').next()?.parse::<u64>().ok()
    };
    let threads = fs::read_dir("/proc/self/task").unwrap().flatten();
    let others = threads.filter(|folder| !is_this_thread(folder));
    Duration::from_nanos(others.filter_map(of_thread).sum())
}

fn is_this_thread(folder: &fs::DirEntry) -> bool {
    fs::read_link("/proc/thread-self").unwrap().ends_with(folder.file_name())
}

/// Prints the median time of a `call` to a sleeping pool, and the workers' CPU time for one.
fn report(what: &str, call: impl Fn()) {
    thread::sleep(Duration::from_millis(500));
    let before = cpu_time();
    let mut times = Vec::from_iter((0..ROUNDS).map(|_| {
        let start = Instant::now();
        call();
        let time = start.elapsed();
        thread::sleep(Duration::from_millis(10));
        time
    }));
    times.sort();
    let cpu = cpu_time().saturating_sub(before) / ROUNDS;
    println!("{what}: {:.1?}, and {cpu:.1?} of the workers' CPU", times[times.len() / 2]);
}

#[test]
#[ignore = "takes seconds, and many threads"]
fn a_lone_task() {
    for size in [8, 1024] {
        let pool = warm(ThreadPoolBuilder::new().num_threads(size));
        report(&format!("a lone task on {size} threads"), || {
            let (sender, receiver) = mpsc::channel();
            pool.spawn(move || sender.send(()).unwrap());
            receiver.recv().unwrap();
        });
    }
}

#[test]
#[ignore = "takes seconds, and many threads"]
fn a_small_call_around_a_burst_of_callers() {
    let pool = warm(ThreadPoolBuilder::new());
    let call = || pool.parallel_for(0..64, Schedule::Static, |item| _ = black_box(item));
    report("a small call", call);
    let all = Barrier::new(1000);
    on_callers(1000, |_| _ = pool.join(|| all.wait(), || ()));
    report("the same after 1,000 callers", call);
}
