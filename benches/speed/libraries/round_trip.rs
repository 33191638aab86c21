//! The time that a cache line takes to go to another core and back.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::thread;
use std::time::Duration;

use common::sample::Sample;

const BATCH: u32 = 1000;
const STOP: u64 = u64::MAX;

/// Odd on the way out, and even on the way back.
#[repr(align(128))]
struct Ball(AtomicU64);

impl Ball {
    /// It polls with no pause, which would be a part of the time. Its yields, which are too rare to
    /// matter on two cores, let it finish on one.
    fn wait_for_change(&self, from: u64) -> u64 {
        loop {
            let mut polls = (0..10_000).map(|_| self.0.load(Acquire));
            match polls.find(|&count| count != from) {
                Some(count) => return count,
                None => thread::yield_now(),
            }
        }
    }
}

pub fn sample(time: Duration) -> Sample {
    let ball = Ball(AtomicU64::new(0));
    // The system may leave two new threads on one CPU for longer than a sample takes.
    let cpus = core_affinity::get_core_ids().unwrap_or_default();
    let pin = |nth: usize| cpus.get(nth).map(|&cpu| core_affinity::set_for_current(cpu));
    thread::scope(|scope| {
        scope.spawn(|| {
            pin(1);
            let mut count = 0;
            while ball.wait_for_change(count) != STOP {
                count += 2;
                ball.0.store(count, Release);
            }
        });
        pin(0);
        let mut count = 0;
        let sample = Sample::of(time, || {
            for _ in 0..BATCH {
                ball.0.store(count + 1, Release);
                count = ball.wait_for_change(count + 1);
            }
        });
        ball.0.store(STOP, Release);
        sample.per(BATCH)
    })
}
