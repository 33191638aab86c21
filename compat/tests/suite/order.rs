//! The order in which a thread runs the jobs that it has queued, when nobody steals.

use std::collections::{HashMap, VecDeque};
use std::hint::black_box;
use std::thread::ThreadId;

use rayon::ThreadPool;

use crate::common::*;

/// Spawns a numbered job for each letter, FIFO for an `F`, and returns the order in which they ran.
fn order_of(pool: &ThreadPool, kinds: &str) -> Vec<usize> {
    let log = Log::new();
    pool.install(|| {
        for (number, kind) in kinds.chars().enumerate() {
            let job = log.job(number);
            if kind == 'F' { rayon::spawn_fifo(job) } else { rayon::spawn(job) }
        }
    });
    log.take(kinds.len())
}

#[test]
fn spawn_is_lifo() {
    each_pool_with_free(1, |pool| {
        assert_eq!(order_of(pool, &"L".repeat(300)), Vec::from_iter((0..300).rev()));
    });
}

#[test]
fn spawn_fifo_is_fifo() {
    each_pool_with_free(1, |pool| {
        assert_eq!(order_of(pool, &"F".repeat(300)), Vec::from_iter(0..300));
    });
}

#[test]
fn a_fifo_spawn_holds_a_lifo_place_that_runs_the_oldest_fifo_job() {
    each_pool_with_free(1, |pool| {
        assert_eq!(order_of(pool, "FLFLLF"), [0, 4, 3, 2, 1, 5]);
        for bits in 0..64 {
            let is_fifo = |place: usize| bits >> place & 1 == 1;
            let kinds =
                String::from_iter((0..6).map(|place| if is_fifo(place) { 'F' } else { 'L' }));
            let mut fifo = VecDeque::from_iter((0..6).filter(|&place| is_fifo(place)));
            let run = |place| if is_fifo(place) { fifo.pop_front().unwrap() } else { place };
            assert_eq!(order_of(pool, &kinds), Vec::from_iter((0..6).rev().map(run)), "{kinds}");
        }
    });
}

#[test]
fn a_pools_own_methods_keep_the_two_orders() {
    each_pool_with_free(1, |pool| {
        let log = Log::new();
        pool.install(|| {
            (0..3).for_each(|number| pool.spawn(log.job(number)));
            (3..6).for_each(|number| pool.spawn_fifo(log.job(number)));
        });
        assert_eq!(log.take(6), [3, 4, 5, 2, 1, 0]);
    });
}

#[test]
fn scopes_keep_the_two_orders() {
    each_pool_with_free(1, |pool| {
        let log = &Log::new();
        pool.scope(|scope| (0..4).for_each(|number| scope.spawn(move |_| log.push(number))));
        assert_eq!(log.take(0), [3, 2, 1, 0]);
        pool.scope_fifo(|scope| {
            (0..4).for_each(|number| scope.spawn_fifo(move |_| log.push(number)));
        });
        assert_eq!(log.take(0), [0, 1, 2, 3]);
    });
}

#[test]
fn nested_fifo_scopes_each_run_their_own_jobs_in_order() {
    each_pool_with_free(1, |pool| {
        let log = &Log::new();
        pool.scope_fifo(|outer| {
            rayon::scope_fifo(|inner| {
                for number in 0..2 {
                    inner.spawn_fifo(move |_| log.push(("inner", number)));
                    outer.spawn_fifo(move |_| log.push(("outer", number)));
                }
            });
        });
        assert_eq!(log.take(0), [("inner", 0), ("inner", 1), ("outer", 0), ("outer", 1)]);
    });
}

const LINKS: usize = 5000;

/// The thread and the stack address of each link of a chain.
type Trail = Log<(ThreadId, usize)>;

/// Leaves a mark, and says whether the chain goes on.
fn mark(trail: &Trail) -> bool {
    let local = 0_u8;
    trail.push((here(), black_box(&raw const local).addr()));
    trail.len() < LINKS
}

fn detached_chain(trail: Trail, is_fifo: bool) {
    if mark(&trail) {
        let next = move || detached_chain(trail, is_fifo);
        if is_fifo { rayon::spawn_fifo(next) } else { rayon::spawn(next) }
    }
}

fn scoped_chain<'scope>(scope: &rayon::Scope<'scope>, trail: &'scope Trail) {
    if mark(trail) {
        scope.spawn(|scope| scoped_chain(scope, trail));
    }
}

fn fifo_chain<'scope>(scope: &rayon::ScopeFifo<'scope>, trail: &'scope Trail) {
    if mark(trail) {
        scope.spawn_fifo(|scope| fifo_chain(scope, trail));
    }
}

#[test]
fn chained_spawns_do_not_grow_the_stack() {
    let chains: [fn(&Trail); 4] = [
        |trail| detached_chain(trail.clone(), false),
        |trail| detached_chain(trail.clone(), true),
        |trail| rayon::scope(|scope| scoped_chain(scope, trail)),
        |trail| rayon::scope_fifo(|scope| fifo_chain(scope, trail)),
    ];
    for free in [1, 2] {
        each_pool_with_free(free, |pool| {
            for chain in chains {
                let (trail, mut firsts) = (Trail::new(), HashMap::new());
                pool.install(|| chain(&trail));
                for (thread, address) in trail.take(LINKS) {
                    // A frame for each link would take at least 16 bytes.
                    let growth = firsts.entry(thread).or_insert(address).abs_diff(address);
                    assert!(growth < 8 * LINKS, "the stack moved by {growth} bytes");
                }
            }
        });
    }
}

#[test]
fn the_first_halfs_spawns_stay_lifo_and_run_after_the_join() {
    each_pool_with_free(1, |pool| {
        let log = Log::new();
        let first = || (0..2).for_each(|number| rayon::spawn(log.job(number)));
        pool.install(|| {
            rayon::spawn(log.job(3));
            rayon::join(first, log.job(2));
        });
        assert_eq!(log.take(4), [2, 1, 0, 3]);
    });
}
