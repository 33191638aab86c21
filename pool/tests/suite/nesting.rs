//! Seeded programs of nested joins, scopes and loops, from several callers over two pools.

use std::cell::RefCell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use fastrand::Rng;
use tussah::prelude::*;
use tussah::{Schedule, ThreadPool};

use crate::support::*;

thread_local! {
    /// The paths of the nodes that are on this thread's stack.
    static STACK: RefCell<Vec<Vec<u64>>> = const { RefCell::new(Vec::new()) };
}

/// Runs the program below `path`, and returns the sum of its leaves. With no pools, it runs the
/// same program sequentially.
fn run(pools: Option<&[ThreadPool; 2]>, path: &[u64]) -> u64 {
    STACK.with_borrow_mut(|stack| {
        assert!(stack.last().is_none_or(|outer| path.starts_with(outer)), "isolation: {path:?}");
        stack.push(path.to_vec());
    });
    let _pop = OnDrop(|| _ = STACK.with_borrow_mut(Vec::pop));

    let mut rng =
        Rng::with_seed(path.iter().fold(0, |seed, step| Rng::with_seed(seed ^ step).u64(..)));
    let kind = if path.len() > 5 { 0 } else { rng.u8(..8) };
    let children = match kind {
        0 => {
            _ = rng.bool().then(thread::yield_now);
            return rng.u64(..1000);
        }
        1 | 2 => 2,
        3 => 1,
        _ => rng.u64(..6),
    };
    let child = |index| run(pools, &[path, &[index]].concat());
    let Some(pools) = pools else { return (0..children).map(child).sum() };
    match kind {
        1 | 2 => {
            let (a, b) = tussah::join(|| child(0), || child(1));
            a + b
        }
        3 => pools[rng.usize(..2)].install(|| child(0)),
        4 | 5 => {
            let total = AtomicU64::new(0);
            let add = |index| _ = total.fetch_add(child(index), Relaxed);
            tussah::scope(|scope| {
                for index in 0..children {
                    match index % 3 {
                        0 => scope.spawn(move |_| add(index)),
                        1 => scope.spawn(move |scope| scope.spawn(move |_| add(index))),
                        _ => add(index),
                    }
                }
            });
            total.into_inner()
        }
        _ => {
            let schedule = *rng.choice(Schedule::ALL).unwrap();
            (0..children).into_par_iter().with_schedule(schedule).map(child).sum()
        }
    }
}

/// `TUSSAH_TEST_PROGRAMS` sets the programs for each caller, for a longer soak.
#[test]
fn random_programs_match_their_sequential_runs() {
    let programs = std::env::var("TUSSAH_TEST_PROGRAMS").map_or(20, |count| count.parse().unwrap());
    each_builder(|builder, size| {
        // Two pools that both hand over, and call into each other, can each take all of the other's
        // workers. So at most one does.
        for (callers, caller_works) in [(1, true), (4, true), (1, false), (3, false)] {
            let first = builder().caller_works(caller_works).build().unwrap();
            let pools = [first, builder().num_threads(3).build().unwrap()];
            let call = |caller: u64| {
                for program in 0..programs {
                    let seed = [(size as u64) << 40 | caller << 32 | program];
                    let sum = pools[0].install(|| run(Some(&pools), &seed));
                    assert_eq!(sum, run(None, &seed), "seed {seed:?}");
                }
            };
            thread::scope(|threads| (0..callers).for_each(|n| _ = threads.spawn(move || call(n))));
        }
    });
}
