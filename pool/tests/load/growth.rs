//! Measures a load at a quarter, a half and all of its size, each in a process of its own.

use std::time::{Duration, Instant};
use std::{env, fs, mem};

use crate::support::in_child;

const SIZE: &str = "TUSSAH_TEST_LOAD";

/// Prints the figures, and fails if memory grows half again as fast as the size.
pub fn report(load: fn(usize), full: usize) {
    let measure = || {
        let (size, before) = (env::var(SIZE).unwrap().parse().unwrap(), peak_bytes());
        let start = Instant::now();
        load(size);
        let (wall, cpu) = (start.elapsed().as_secs_f64(), cpu_time().as_secs_f64());
        format!("{wall} {cpu} {}", peak_bytes() - before)
    };
    println!("\n      size   wall s    CPU s  peak MB  CPU µs each  bytes each");
    let [first, .., last] = [full / 4, full / 2, full].map(|size| {
        let figures = in_child(&[(SIZE, &size.to_string())], &measure);
        let figures: Vec<f64> = figures.split(' ').map(|text| text.parse().unwrap()).collect();
        let [wall, cpu, bytes] = figures[..] else { unreachable!() };
        let (megabytes, micros, each) = (bytes / 1e6, cpu * 1e6 / size as f64, bytes / size as f64);
        println!("{size:10} {wall:8.3} {cpu:8.3} {megabytes:8.1} {micros:12.3} {each:11.0}");
        each
    });
    assert!(last <= 1.5 * first, "the bytes for each rose from {first:.0} to {last:.0}");
}

/// The most that has been resident.
fn peak_bytes() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    1024 * line.trim_end_matches("kB").trim().parse::<u64>().unwrap()
}

fn cpu_time() -> Duration {
    // SAFETY: zero is valid for every field.
    let mut time: libc::timespec = unsafe { mem::zeroed() };
    // SAFETY: the call only writes the time.
    assert_eq!(unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) }, 0);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
