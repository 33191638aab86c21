//! Results combine in index order, and as they finish.

use std::ops::Range;
use std::thread;

use tussah::Schedule;
use tussah::prelude::*;

use crate::support::*;

/// Joins two ranges that must be neighbours in this order. An empty one is the identity.
fn adjoin(left: Range<usize>, right: Range<usize>) -> Range<usize> {
    match (left.is_empty(), right.is_empty()) {
        (true, _) => right,
        (_, true) => left,
        _ => {
            assert_eq!(left.end, right.start, "combined out of order");
            left.start..right.end
        }
    }
}

fn unevenly(index: usize) -> usize {
    if index % 97 == 0 {
        thread::yield_now();
    }
    index
}

#[test]
fn reductions_and_collections_keep_index_order() {
    each_schedule(|schedule, _| {
        for max_len in [1, 7, usize::MAX] {
            let all = (0..3000).into_par_iter().with_schedule(schedule).with_max_len(max_len);
            let items = || all.clone().map(unevenly);
            assert_eq!(items().map(|at| at..at + 1).reduce(|| 0..0, adjoin), 0..3000);
            assert_eq!(items().collect::<Vec<_>>(), Vec::from_iter(0..3000));
            let runs: Vec<_> = items().fold(|| 0..0, |run, at| adjoin(run, at..at + 1)).collect();
            assert_eq!(runs.into_iter().fold(0..0, adjoin), 0..3000);
        }
    });
}

#[test]
fn partial_results_follow_the_threads_and_not_the_chunks() {
    let peak_partials = |schedule| {
        let census = Census::default();
        let chunks = (0..20_000).into_par_iter().with_schedule(schedule).with_max_len(1);
        chunks.map(|at| (unevenly(at), census.make()).1).reduce(|| census.make(), |left, _| left);
        census.peak()
    };
    each_pool(|pool, size| {
        // These values are merged as a tree, and each of its levels may hold one back.
        let most = (12 + 20_000_usize.ilog2() as usize) * size;
        for &schedule in Schedule::ALL {
            let peak = pool.install(|| peak_partials(schedule));
            assert!(peak <= most, "{schedule}: {peak}");
            let peak = with_workers_blocked(pool, || pool.install(|| peak_partials(schedule)));
            assert!(peak <= most, "{schedule}, the caller alone: {peak}");
        }
    });
}
