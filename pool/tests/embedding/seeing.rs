//! Counters, progress, and the idle policy as the counters show it.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use tussah::prelude::*;
use tussah::{ThreadPool, WorkerStats};

use crate::support::*;
use crate::{long_item, see_parked};

fn total(pool: &ThreadPool, count: fn(&WorkerStats) -> u64) -> u64 {
    pool.stats().iter().map(count).sum()
}

#[test]
fn tasks_and_steals_are_counted_by_the_time_that_a_call_returns() {
    each_builder(|builder, size| {
        let pool = builder().caller_works(false).build().unwrap();
        let counts = || (total(&pool, |worker| worker.tasks), total(&pool, |worker| worker.steals));
        assert_eq!(counts(), (0, 0));
        let all = Visitors::default();
        pool.install(|| join_leaves(size, &|| all.meet(size)));
        assert!(pool.stats().iter().all(|worker| (worker.tasks, worker.steals) == (1, 1)));
        pollster::block_on(pool.spawn_with_handle(|| ())).unwrap();
        assert_eq!(counts(), (size as u64 + 1, size as u64));
        pool.scope(|scope| (0..100).for_each(|_| scope.spawn(|_| ())));
        assert_eq!(counts().0, size as u64 + 102);
    });
}

#[test]
fn parks_and_wakes_are_counted_and_stand_still_in_an_idle_pool() {
    each_builder(|builder, size| {
        let pool = warm(builder());
        see_parked(&pool);
        let idle = pool.stats();
        assert!(
            idle.iter().all(|worker| worker.parks == worker.wakes + 1 && worker.failed_steals > 0)
        );
        std::thread::sleep(Duration::from_millis(5));
        assert_eq!(pool.stats(), idle);
        with_workers_blocked(&pool, || {
            assert!(pool.stats().iter().all(|worker| worker.parks == worker.wakes));
            assert!(total(&pool, |worker| worker.wakes) >= size as u64);
        });
    });
}

#[test]
fn busy_time_lies_between_that_of_the_work_and_that_of_the_pool() {
    each_builder(|builder, _| {
        let (built, pool) = (Instant::now(), builder().build().unwrap());
        let worked = with_workers_blocked(&pool, || {
            let start = Instant::now();
            long_item();
            let worked = start.elapsed();
            assert!(pool.stats().iter().all(|worker| worker.busy >= worked));
            worked
        });
        see_parked(&pool);
        assert!(pool.stats().iter().all(|worker| (worked..built.elapsed()).contains(&worker.busy)));
    });
}

#[test]
fn keep_warm_starts_a_worker_which_still_sleeps_in_the_end() {
    each_pool(|pool, _| {
        pool.install(|| {
            tussah::keep_warm(|| {
                assert!(crate::running(pool) > 0);
                see_parked(pool);
            });
        });
    });
}

#[test]
fn progress_never_runs_ahead_and_is_exact_at_the_end() {
    each_schedule(|schedule, _| {
        for len in [0, 1, 2, 77, 3000] {
            let (finished, reported) = (Counter::default(), AtomicUsize::new(0));
            let report = |count| {
                assert!(count > 0 && reported.fetch_add(count, SeqCst) + count <= finished.get());
            };
            let items = || (0..len).into_par_iter().with_schedule(schedule).with_progress(report);
            let finish = |_: &usize| _ = finished.bump();
            assert!(items().inspect(finish).collect::<Vec<_>>().into_iter().eq(0..len));
            assert_eq!(items().inspect(finish).reproducible().count(), len);
            assert_eq!(items().chain(items()).inspect(finish).cancellable().count(), Ok(2 * len));
            assert_eq!(items().inspect(finish).find_first(|_| false), None);
            assert_eq!(reported.load(SeqCst), 5 * len);
        }
    });
}

#[test]
fn progress_comes_in_steps_even_on_one_thread() {
    each_schedule(|schedule, _| {
        let reports = Counter::default();
        let items = (0..50).into_par_iter().with_schedule(schedule).with_max_threads(1);
        items.with_progress(|_| _ = reports.bump()).for_each(|_| long_item());
        assert_eq!(reports.get(), 50);
    });
}
