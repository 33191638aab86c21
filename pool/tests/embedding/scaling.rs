//! What waking and searching cost as a pool grows, by its counters. Each pool behaves as it would
//! with a CPU for each thread.

use std::time::Duration;

use tussah::{Schedule, ThreadPool, ThreadPoolBuilder, WorkerStats, unstable};

use crate::see_parked;
use crate::support::*;

fn each_large_pool(spin: Duration, test: impl Fn(&ThreadPool, usize)) {
    for size in [2, 8, 64, 256] {
        let builder = ThreadPoolBuilder::new().num_threads(size).spin_time(spin);
        let pool = || warm(unstable::assume_cpus(builder, size));
        watched(&format!("{size} threads"), || test(&pool(), size));
    }
}

/// What `call` adds to each worker's `count`, from a pool that is asleep until it is so again.
fn added(pool: &ThreadPool, count: fn(&WorkerStats) -> u64, call: impl FnOnce()) -> Vec<u64> {
    let at_rest = || {
        see_parked(pool);
        pool.stats()
    };
    let before = at_rest();
    call();
    at_rest().iter().zip(&before).map(|(after, before)| count(after) - count(before)).collect()
}

/// Calls that need exactly one worker.
const SMALL_CALLS: [fn(&ThreadPool); 4] = [
    |pool| pollster::block_on(pool.spawn_with_handle(|| ())).unwrap(),
    |pool| with_pair(|meet| _ = pool.join(meet, meet)),
    |pool| with_pair(|meet| pool.parallel_for(0..2, Schedule::Static, |_| meet())),
    |pool| with_pair(|meet| pool.scope(|scope| (scope.spawn(|_| meet()), meet()).1)),
];

fn with_pair(call: impl FnOnce(&(dyn Fn() + Sync))) {
    let pair = Visitors::default();
    call(&|| pair.meet(2));
}

#[test]
fn one_small_task_wakes_at_most_two_workers() {
    for spin in [Duration::ZERO, Duration::from_micros(50)] {
        each_large_pool(spin, |pool, size| {
            for (kind, call) in SMALL_CALLS.iter().enumerate().cycle().take(40) {
                let wakes: u64 = added(pool, |worker| worker.wakes, || call(pool)).iter().sum();
                assert!(wakes <= 2, "call {kind} on {size} threads woke {wakes}");
            }
        });
    }
}

#[test]
fn failed_steals_do_not_grow_with_the_idle_threads() {
    each_large_pool(Duration::ZERO, |pool, size| {
        for (kind, call) in SMALL_CALLS.iter().enumerate().cycle().take(40) {
            let failed = added(pool, |worker| worker.failed_steals, || call(pool));
            let searchers = failed.iter().filter(|&&count| count > 0).count();
            let failed: u64 = failed.iter().sum();
            assert!(searchers <= 2 && failed <= 8, "call {kind} on {size} threads: {failed}");
        }
    });
}

/// Each worker that comes wakes two more, until all that are wanted have been woken. So their
/// number doubles in each step. In a chain, each would wake one.
#[test]
fn a_wide_loop_wakes_its_workers_in_a_tree() {
    each_large_pool(Duration::ZERO, |pool, size| {
        for &schedule in Schedule::ALL {
            let all = Visitors::default();
            let call =
                || without_history(|| pool.parallel_for(0..size, schedule, |_| all.meet(size)));
            let sent = added(pool, |worker| worker.wakes_sent, call);
            let in_pairs: u64 = sent.iter().filter(|&&count| count >= 2).sum();
            assert!(in_pairs >= size as u64 / 4, "{schedule} on {size} threads: {sent:?}");
            assert!(sent.iter().all(|&count| count <= 3), "{schedule}: {sent:?}");
            assert!(sent.iter().sum::<u64>() + 3 >= size as u64, "the caller woke more than two");
        }
    });
}
