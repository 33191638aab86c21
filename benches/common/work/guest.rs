//! Work that shows what kind of guest a pool is: beside other work, and between pauses.

use std::hint::black_box;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use super::churn::churn;
use super::loops::SMALL_ITEMS;
use crate::library::Library;
use crate::sample::Sample;

/// 50 ms of work, in items of 5 µs.
const LARGE_ITEMS: usize = 10_000;

#[derive(Clone, Copy)]
pub enum Guest {
    /// A loop of 100 µs every millisecond, while large loops run. With `in_tasks`, both are
    /// spawned.
    BesideLarge { in_tasks: bool },
    /// A loop of 60 µs every 8 ms.
    Seldom,
    /// A loop of 100 µs, and then a sleep of 20 ms.
    Idle,
    /// A loop of 40 µs after each 200 µs of serial work.
    Burst { kept_warm: bool },
}

impl Guest {
    pub fn sample<L: Library>(self, pace: f64, time: Duration) -> Sample {
        let steps = move |micros: f64| (micros * pace) as u64;
        let small =
            |micros: f64| checked_loop::<L>(SMALL_ITEMS, steps(micros / SMALL_ITEMS as f64));
        let sleep = |millis| move || thread::sleep(Duration::from_millis(millis));
        match self {
            Self::BesideLarge { in_tasks } => {
                let (small, large) = (small(100.0), checked_loop::<L>(LARGE_ITEMS, steps(5.0)));
                let stop = Arc::new(AtomicBool::new(!L::HAS_THREADS));
                let stopped = Arc::clone(&stop);
                let load = thread::spawn(move || {
                    while !stopped.load(Relaxed) {
                        if in_tasks { in_task::<L>(large.clone()) } else { large() }
                    }
                });
                let call = || if in_tasks { in_task::<L>(small.clone()) } else { small() };
                let sample = Sample::between_pauses(time, sleep(1), call);
                stop.store(true, Relaxed);
                load.join().expect("the large loops are right");
                sample
            }
            Self::Seldom => Sample::between_pauses(4 * time, sleep(8), small(60.0)),
            Self::Idle => {
                // The system books a running thread's CPU time late, so the two are timed together.
                let work = small(100.0);
                Sample::of(4 * time, || (work(), sleep(20)()).1)
            }
            Self::Burst { kept_warm } => {
                let run = || {
                    Sample::between_pauses(
                        time,
                        || _ = black_box(churn(1, steps(200.0))),
                        small(40.0),
                    )
                };
                if kept_warm { L::keep_warm(run) } else { run() }
            }
        }
    }
}

/// A loop over `len` items of `steps` each, which checks its result.
fn checked_loop<L: Library>(len: usize, steps: u64) -> impl Fn() + Clone + Send + 'static {
    let item = move |index: usize| churn(index as u64, steps);
    let expected: Arc<[u64]> = (0..len).map(item).collect();
    move || {
        let mut cells = vec![0; len];
        L::for_each(&mut cells, |index, cell| *cell = item(index));
        assert!(cells == *expected);
    }
}

fn in_task<L: Library>(task: impl FnOnce() + Send + 'static) {
    let (sender, done) = mpsc::channel();
    L::spawn(move || {
        task();
        sender.send(()).expect("the spawner waits");
    });
    done.recv().expect("the task ends");
}
