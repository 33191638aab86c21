//! Changing the number of workers while work runs.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::thread;

use tussah::prelude::*;
use tussah::{CancelToken, Schedule, ThreadPoolBuilder};

use crate::support::*;
use crate::{long_item, see_parked};

/// Has the builder keep a list of the workers that have started and not exited.
fn listing(builder: ThreadPoolBuilder) -> (ThreadPoolBuilder, impl Fn() -> Vec<usize> + Sync) {
    let live = Arc::new(Mutex::new(Vec::new()));
    let (on_start, on_exit) = (Arc::clone(&live), Arc::clone(&live));
    let builder = builder
        .caller_works(true)
        .start_handler(move |index| on_start.lock().unwrap().push(index))
        .exit_handler(move |index| on_exit.lock().unwrap().retain(|&other| other != index));
    let sorted = move || {
        let mut live = live.lock().unwrap().clone();
        live.sort();
        live
    };
    (builder, sorted)
}

#[test]
fn surplus_workers_leave_and_new_ones_come() {
    each_builder(|builder, _| {
        let (builder, live) = listing(builder());
        let pool = warm(builder);
        for size in [5, 2, 9, 1, 3] {
            see_parked(&pool);
            pool.resize(size).unwrap();
            assert_eq!((pool.current_num_threads(), pool.stats().len()), (size, size));
            let all = Visitors::default();
            pool.install(|| join_leaves(size, &|| all.meet(size)));
            pool.warm_up().unwrap();
            until(|| live() == Vec::from_iter(0..size));
        }
        drop(pool);
        assert_eq!(live(), []);
    });
}

#[test]
fn a_team_has_the_new_size_at_once() {
    each_pool(|pool, _| {
        for size in [6, 2, 7, 1, 8, 3, 8] {
            pool.resize(size).unwrap();
            assert_eq!(pool.team(99, |team| team.barrier()).len(), size);
        }
    });
}

#[test]
fn surplus_workers_leave_in_the_middle_of_a_loop() {
    each_builder(|builder, size| {
        for &schedule in Schedule::ALL {
            let (builder, live) = listing(builder());
            let (pool, token, all) = (warm(builder), CancelToken::new(), Visitors::default());
            let endless = (0..1_u64 << 50).into_par_iter().with_schedule(schedule).cancellable();
            let item = |_| (all.meet(size), long_item()).1;
            thread::scope(|threads| {
                threads.spawn(|| token.run(|| pool.install(|| endless.for_each(item))));
                until(|| all.count() == size);
                pool.resize(1).unwrap();
                until(|| live() == [0]);
                token.cancel();
            });
        }
    });
}

#[test]
fn no_work_is_lost_while_the_size_keeps_changing() {
    each_builder(|builder, size| {
        let (pool, ran) = (builder().build().unwrap(), Arc::new(Counter::default()));
        let done = AtomicBool::new(false);
        thread::scope(|threads| {
            threads.spawn(|| {
                let mut sizes = fastrand::Rng::with_seed(size as u64);
                while !done.load(SeqCst) {
                    pool.resize(sizes.usize(1..=size + 2)).unwrap();
                    assert!(!pool.stats().is_empty());
                    long_item();
                    thread::yield_now();
                }
            });
            let _done = OnDrop(|| done.store(true, SeqCst));
            for &schedule in Schedule::ALL.iter().cycle().take(15) {
                for ran in vec![Arc::clone(&ran); 10] {
                    pool.spawn(move || _ = ran.bump());
                }
                let items = (0..100).into_par_iter().with_schedule(schedule);
                let all: Vec<_> = pool.install(|| items.inspect(|_| long_item()).collect());
                assert!(all.into_iter().eq(0..100));
                pool.scope(|scope| {
                    (0..5).for_each(|_| scope.spawn(|_| join_leaves(2, &|| _ = ran.bump())))
                });
                pool.team(size, |team| (team.barrier(), team.single(|| ran.bump())));
            }
        });
        pool.shutdown();
        assert_eq!(ran.get(), 15 * 21);
    });
}

#[test]
fn a_bad_size_is_named_and_changes_nothing() {
    let pool = ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    let error = |size| pool.resize(size).unwrap_err().to_string();
    assert_eq!(error(0), "a pool cannot be resized to 0 threads");
    assert_eq!(error(4097), "a pool has at most 4096 threads, but 4097 were asked for");
    assert_eq!(pool.current_num_threads(), 3);
}

#[test]
fn a_resize_runs_no_other_crates_garbage_under_its_lock() {
    watched("deferred spawns", || {
        let pool = Arc::new(ThreadPoolBuilder::new().num_threads(2).build().unwrap());
        for size in 1..20 {
            let deferred = Arc::clone(&pool);
            crossbeam_epoch::pin().defer(move || deferred.spawn(|| ()));
            pool.resize(size).unwrap();
        }
        assert_eq!(pool.current_num_threads(), 19);
    });
}

#[test]
fn a_slow_exit_that_is_over_makes_no_later_team_short() {
    watched("a slow exit", || {
        let (exiting, release) = (Arc::new(Signal::default()), Arc::new(Signal::default()));
        let signals = (Arc::clone(&exiting), Arc::clone(&release));
        let on_exit = move |_| (signals.0.raise(), signals.1.wait()).1;
        let pool = warm(ThreadPoolBuilder::new().num_threads(2).exit_handler(on_exit));
        pool.resize(1).unwrap();
        exiting.wait();
        pool.resize(2).and_then(|()| pool.warm_up()).unwrap();
        release.raise();
        until(|| crate::running(&pool) == 1);
        pool.resize(8).unwrap();
        assert_eq!(pool.team(8, |_| ()).len(), 8);
    });
}
