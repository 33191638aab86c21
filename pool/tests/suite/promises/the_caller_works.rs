//! The caller works, and can finish alone.

use std::sync::{Barrier, Mutex};
use std::thread;

use tussah::prelude::*;
use tussah::{Schedule, ThreadPool, parallel_for};

use crate::support::*;

fn runs_on_caller(pool: &ThreadPool) -> bool {
    pool.install(|| thread::current().id()) == thread::current().id()
}

#[test]
fn install_and_a_scopes_body_run_on_the_caller() {
    each_pool(|pool, _| {
        let here = || thread::current().id();
        assert!(runs_on_caller(pool));
        assert_eq!(pool.scope(|_| here()), here());
        assert_eq!(pool.join(here, || ()).0, here());
    });
}

#[test]
fn calls_end_while_every_worker_is_blocked_on_the_callers_lock() {
    each_pool(|pool, _| {
        let (ran, threads) = (Counter::default(), Visitors::default());
        let item = || {
            ran.bump();
            threads.note();
        };
        with_workers_blocked(pool, || {
            for &schedule in Schedule::ALL {
                pool.parallel_for(0..100, schedule, |_| parallel_for(0..10, schedule, |_| item()));
                let numbers = (0..10_000_u64).into_par_iter().with_schedule(schedule);
                assert_eq!(pool.install(|| numbers.with_max_len(3).sum::<u64>()), 49_995_000);
            }
            pool.install(|| join_leaves(100, &item));
            pool.scope(|scope| (0..100).for_each(|_| scope.spawn(|s| s.spawn(|_| item()))));
        });
        assert_eq!((ran.get(), threads.count()), (5200, 1));
    });
}

#[test]
fn calls_end_though_no_worker_ever_started() {
    each_builder(|builder, _| {
        let pool = builder().caller_works(true).spawn_handler(|_| Ok(())).build().unwrap();
        let ran = Counter::default();
        for &schedule in Schedule::ALL {
            pool.parallel_for(0..100, schedule, |_| join_leaves(2, &|| _ = ran.bump()));
        }
        assert_eq!(ran.get(), 1000);
    });
}

#[test]
fn n_threads_and_no_more_work_on_a_loop() {
    each_builder(|builder, size| {
        let pool = builder().build().unwrap();
        for &schedule in Schedule::ALL {
            let threads = Visitors::default();
            let run = || {
                parallel_for(0..size * 20, schedule, |_| {
                    threads.meet(size);
                    thread::yield_now();
                });
            };
            without_history(|| pool.install(run));
            assert_eq!(threads.count(), size, "{schedule}");
        }
    });
}

#[test]
fn at_most_n_threads_are_in_one_call_at_a_time() {
    each_pool(|pool, size| {
        let inside = Census::default();
        let leaf = || {
            let _inside = inside.make();
            thread::yield_now();
        };
        pool.parallel_for(0..size * 4, Schedule::Dynamic, |_| join_leaves(16, &leaf));
        assert!(inside.peak() <= size, "{} at once", inside.peak());
    });
}

#[test]
fn a_scopes_body_may_block_on_its_own_tasks() {
    each_pool(|pool, size| {
        for _ in 0..20 {
            let (all, leaders) = (Barrier::new(size + 1), Counter::default());
            let meet = || _ = all.wait().is_leader().then(|| leaders.bump());
            pool.scope(|scope| {
                (0..size).for_each(|_| scope.spawn(|_| meet()));
                meet();
            });
            assert_eq!(leaders.get(), 1);
        }
    });
}

#[test]
fn a_body_may_block_on_any_of_thousands_of_tasks() {
    each_pool(|pool, _| {
        let census = Census::default();
        let ran: Vec<_> = (0..2000).map(|_| Signal::default()).collect();
        pool.scope(|scope| {
            for (index, ran) in ran.iter().enumerate() {
                let value = census.make();
                scope.spawn(|_| (drop(value), ran.raise()).1);
                if index % 256 < 2 || index % 97 == 0 {
                    ran.wait();
                }
            }
        });
        ran.iter().for_each(Signal::wait);
        assert_eq!(census.live(), 0);
    });
}

#[test]
fn the_caller_alone_runs_thousands_of_tasks_newest_first() {
    each_pool(|pool, _| {
        let order = &Mutex::new(Vec::new());
        let spawn = |scope: &_, index| {
            tussah::Scope::spawn(scope, move |_| order.lock().unwrap().push(index))
        };
        with_workers_blocked(pool, || {
            pool.scope(|scope| (0..2000).for_each(|at| spawn(scope, at)))
        });
        assert_eq!(*order.lock().unwrap(), Vec::from_iter((0..2000).rev()));
    });
}

#[test]
fn many_bodies_in_one_call_may_block_on_their_tasks() {
    each_pool(|pool, size| {
        let ran = Counter::default();
        let leaf = || {
            let done = Signal::default();
            tussah::scope(|scope| {
                scope.spawn(|_| done.raise());
                done.wait();
            });
            ran.bump();
        };
        (0..10).for_each(|_| pool.install(|| join_leaves(4 * size + 20, &leaf)));
        assert_eq!(ran.get(), 10 * (4 * size + 20));
    });
}

#[test]
fn all_n_workers_serve_the_task_that_a_body_blocks_on() {
    each_pool(|pool, size| {
        let (all, done) = (Visitors::default(), Signal::default());
        pool.scope(|scope| {
            scope.spawn(|_| {
                join_leaves(size, &|| all.meet(size));
                done.raise();
            });
            done.wait();
        });
        assert_eq!(all.count(), size);
    });
}

#[test]
fn the_waiter_reaches_tasks_that_blocked_workers_spawned() {
    each_pool(|pool, size| {
        let (all_busy, children) = (Barrier::new(size + 1), Visitors::default());
        let released: Vec<_> = (0..size).map(|_| Signal::default()).collect();
        pool.scope(|scope| {
            for released in &released {
                scope.spawn(|scope| {
                    all_busy.wait();
                    scope.spawn(|_| {
                        children.note();
                        released.raise();
                    });
                    tussah::spawn(|| ());
                    released.wait();
                });
            }
            all_busy.wait();
        });
        assert!(children.count() >= 1);
    });
}

#[test]
fn callers_hand_over_by_default_where_threads_are_customised() {
    each_builder(|builder, _| {
        let spawn = |worker: tussah::ThreadBuilder| thread::Builder::new().spawn(|| worker.run());
        assert!(!runs_on_caller(&builder().stack_size(1 << 20).build().unwrap()));
        assert!(!runs_on_caller(&builder().start_handler(|_| ()).build().unwrap()));
        assert!(!runs_on_caller(&builder().spawn_handler(|w| spawn(w).map(drop)).build().unwrap()));
        assert!(runs_on_caller(&builder().stack_size(1 << 20).caller_works(true).build().unwrap()));
    });
}

#[test]
fn a_caller_that_hands_over_runs_nothing_and_all_workers_can() {
    each_builder(|builder, size| {
        let pool = builder().caller_works(false).build().unwrap();
        let (caller, workers) = (thread::current().id(), Visitors::default());
        let item = || assert_ne!(thread::current().id(), caller);
        pool.install(|| join_leaves(size, &|| workers.meet(size)));
        pool.parallel_for(0..100, Schedule::Static, |_| item());
        pool.in_place_scope(|scope| {
            assert_eq!(thread::current().id(), caller);
            (0..100).for_each(|_| scope.spawn(|scope| scope.spawn(|_| item())));
        });
        workers.note();
        assert_eq!(workers.count(), size + 1);
    });
}
