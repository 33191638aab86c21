//! Running a queued job in the middle of another.

use rayon::Yield::{Executed, Idle};

use crate::common::*;
use crate::support::*;

#[test]
fn each_yield_runs_one_of_the_workers_own_spawns() {
    each_pool_with_free(1, |pool| {
        let yields: [&(dyn Fn() -> Option<rayon::Yield> + Sync); 4] =
            [&rayon::yield_local, &rayon::yield_now, &|| pool.yield_local(), &|| pool.yield_now()];
        for yield_once in yields {
            let log = Log::new();
            pool.scope(|scope| {
                rayon::spawn(log.job("spawn"));
                rayon::spawn_fifo(log.job("FIFO spawn"));
                scope.spawn(|_| log.push("scope's job"));
                for count in 1..=3 {
                    assert_eq!(rayon_core::current_thread_has_pending_tasks(), Some(true));
                    assert_eq!((yield_once(), log.len()), (Some(Executed), count));
                }
                assert_eq!(rayon_core::current_thread_has_pending_tasks(), Some(false));
                assert_eq!(yield_once(), Some(Idle));
            });
        }
    });
}

#[test]
fn yield_local_reaches_the_second_half_of_a_join() {
    each_pool_with_free(1, |pool| {
        let ran = Counter::default();
        let seen = pool.join(|| (rayon::yield_local(), ran.get()), || ran.bump());
        assert_eq!((seen, ran.get()), (((Some(Executed), 1), 1), 1));
    });
}

#[test]
fn only_yield_now_takes_a_job_from_outside() {
    each_pool_with_free(1, |pool| {
        let log = Log::new();
        pool.install(|| {
            without_history(|| pool.spawn(log.job(())));
            assert_eq!((rayon::yield_local(), log.len()), (Some(Idle), 0));
            assert_eq!((rayon::yield_now(), log.len()), (Some(Executed), 1));
        });
    });
}

#[test]
fn only_yield_now_takes_another_workers_job() {
    each_pool_with_free(2, |pool| {
        let (queued, done, log) = (Signal::default(), Signal::default(), Log::new());
        let yielder = || {
            let _done = OnDrop(|| done.raise());
            queued.wait();
            [(rayon::yield_local(), log.len()), (rayon::yield_now(), log.len())]
        };
        let owner = || {
            rayon::spawn(log.job(()));
            queued.raise();
            done.wait();
        };
        assert_eq!(pool.join(yielder, owner).0, [(Some(Idle), 0), (Some(Executed), 1)]);
    });
}

#[test]
fn both_yields_return_none_outside_a_pool() {
    each_rayon_builder(|builder, _| {
        let (pool, other) = (builder().build().unwrap(), builder().build().unwrap());
        let yields = || [pool.yield_now(), pool.yield_local()];
        assert_eq!([yields(), other.install(yields)], [[None; 2]; 2]);
        assert_eq!([rayon::yield_now(), rayon::yield_local()], [None; 2]);
    });
}
