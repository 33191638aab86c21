//! The loads. Each takes its size, and checks with counters that all its work was done once.

use std::sync::{Arc, Barrier};
use std::thread;

use tussah::prelude::*;
use tussah::{Schedule, ThreadPool, ThreadPoolBuilder};

use crate::support::*;

fn pool_of(threads: usize) -> ThreadPool {
    ThreadPoolBuilder::new().num_threads(threads).build().unwrap()
}

pub fn detached_tasks(tasks: usize) {
    let (pool, ran) = (pool_of(2), Arc::new(Counter::default()));
    with_workers_blocked(&pool, || {
        for _ in 0..tasks {
            let ran = Arc::clone(&ran);
            pool.spawn(move || _ = ran.bump());
        }
        assert_eq!(ran.get(), 0);
    });
    pool.shutdown();
    assert_eq!((ran.get(), Arc::strong_count(&ran)), (tasks, 1));
}

pub fn tasks_with_handles(tasks: usize) {
    let pool = pool_of(2);
    let queue = || (0..tasks).map(|index| pool.spawn_with_handle(move || index)).collect();
    let handles: Vec<_> = with_workers_blocked(&pool, queue);
    assert!(handles.into_iter().map(|handle| handle.wait().unwrap()).eq(0..tasks));
    pool.shutdown();
}

pub fn scoped_tasks(tasks: usize) {
    let (pool, ran) = (pool_of(2), Counter::default());
    pool.scope(|scope| {
        with_workers_blocked(&pool, || {
            (0..tasks).for_each(|_| scope.spawn(|_| _ = ran.bump()));
            assert_eq!(ran.get(), 0);
        });
    });
    assert_eq!(ran.get(), tasks);
}

pub fn working_callers(callers: usize) {
    let pool = ThreadPoolBuilder::new().num_threads(4).limit_callers(false).build().unwrap();
    let inside = Barrier::new(callers);
    // They are all in the pool at once, so each has a slot of its own.
    call_from(callers, &pool, || pool.install(|| _ = inside.wait()));
}

pub fn callers_that_hand_over(callers: usize) {
    let pool = ThreadPoolBuilder::new().num_threads(4).caller_works(false).build().unwrap();
    let ready = Barrier::new(callers);
    call_from(callers, &pool, || _ = ready.wait());
}

/// Has that many threads `meet`, and then each make a hundred small calls.
fn call_from(callers: usize, pool: &ThreadPool, meet: impl Fn() + Sync) {
    const CALLS: usize = 100;
    let ran = Counter::default();
    let count = || _ = ran.bump();
    let caller = || {
        meet();
        for call in 0..CALLS {
            pool.install(|| match call % 3 {
                0 => join_leaves(8, &count),
                1 => tussah::scope(|scope| (0..8).for_each(|_| scope.spawn(|_| count()))),
                _ => tussah::parallel_for(0..8, Schedule::Dynamic, |_| count()),
            });
        }
    };
    thread::scope(|threads| (0..callers).for_each(|_| _ = threads.spawn(caller)));
    assert_eq!(ran.get(), callers * CALLS * 8);
    assert!(pool.stats().len() <= pool.current_num_threads(), "callers started spare workers");
}

pub fn pool_that_starts_and_ends(threads: usize) {
    let pool = warm(ThreadPoolBuilder::new().num_threads(threads));
    assert_eq!(pool.stats().iter().filter(|worker| worker.running).count(), threads);
    pool.shutdown();
}

/// Each call has the same work for each thread, whatever their number.
pub fn pool_at_work(threads: usize) {
    let (pool, all) = (pool_of(threads), Barrier::new(threads));
    let items = 1000 * threads as u64;
    for &schedule in Schedule::ALL {
        pool.install(|| join_leaves(threads, &|| _ = all.wait()));
        let ranks = pool.team(threads, |team| (team.barrier(), team.rank()).1);
        assert!(ranks.into_iter().eq(0..threads));
        let sum: u64 = pool.install(|| (0..items).into_par_iter().with_schedule(schedule).sum());
        assert_eq!(sum, items * (items - 1) / 2);
    }
}
