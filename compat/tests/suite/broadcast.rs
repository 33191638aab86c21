//! Running a closure on each worker.

use std::sync::Arc;

use crate::common::*;
use crate::support::*;

/// The values that each of `size` indices logged, in order.
fn by_index<T>(entries: Vec<(usize, T)>, size: usize) -> Vec<Vec<T>> {
    let mut lists = Vec::from_iter((0..size).map(|_| Vec::new()));
    entries.into_iter().for_each(|(index, value)| lists[index].push(value));
    lists
}

#[test]
fn a_broadcast_runs_once_on_each_worker() {
    each_rayon_builder(|builder, size| {
        let pool = builder().thread_name(|index| index.to_string()).build().unwrap();
        let calls = Counter::default();
        let each = |at: rayon::BroadcastContext<'_>| {
            calls.bump();
            (at.index(), at.num_threads(), thread_name())
        };
        let expected = Vec::from_iter((0..size).map(|index| (index, size, index.to_string())));
        assert_eq!(pool.broadcast(each), expected);
        assert_eq!(pool.install(|| rayon::broadcast(each)), expected);
        assert_eq!(calls.get(), 2 * size);
    });
}

#[test]
fn a_busy_workers_call_is_left_for_it() {
    each_rayon_builder(|builder, size| {
        let pool = builder().thread_name(|index| index.to_string()).build().unwrap();
        let log = Log::new();
        let mut entries = with_held(&pool, size - 1, || {
            let shared = log.clone();
            pool.spawn_broadcast(move |at| shared.push((at.index(), thread_name())));
            let early = log.take(1);
            pool.install(|| while rayon::yield_now() == Some(rayon::Yield::Executed) {});
            assert_eq!((early.len(), log.len()), (1, 0));
            early
        });
        entries.extend(log.take(size - 1));
        let expected = Vec::from_iter((0..size).map(|index| vec![index.to_string()]));
        assert_eq!(by_index(entries, size), expected);
    });
}

#[test]
fn each_worker_takes_broadcasts_in_order_of_submission() {
    each_rayon_pool(|pool, size| {
        let log = Log::new();
        let submit = || {
            for (number, log) in vec![log.clone(); 10].into_iter().enumerate() {
                pool.spawn_broadcast(move |at| log.push((at.index(), number)));
            }
        };
        let expected = vec![Vec::from_iter(0..10); size];
        with_held(pool, size, submit);
        assert_eq!(by_index(log.take(10 * size), size), expected);
        pool.install(submit);
        assert_eq!(by_index(log.take(10 * size), size), expected);
    });
}

#[test]
fn broadcasts_from_several_callers_have_one_order_on_all_workers() {
    each_rayon_pool(|pool, size| {
        let log = Log::new();
        on_callers(4, |caller| {
            for (number, log) in vec![log.clone(); 25].into_iter().enumerate() {
                pool.spawn_broadcast(move |at| log.push((at.index(), (caller, number))));
            }
        });
        let orders = by_index(log.take(100 * size), size);
        assert!(orders.iter().all(|order| *order == orders[0]), "{orders:?}");
    });
}

#[test]
fn a_worker_runs_its_own_jobs_before_a_broadcast() {
    each_pool_with_free(1, |pool| {
        let log = Log::new();
        pool.install(|| {
            let (shared, worker) = (log.clone(), here());
            rayon::spawn(log.job("earlier"));
            rayon::spawn_broadcast(move |_| {
                if here() == worker {
                    shared.push("broadcast");
                }
            });
            rayon::spawn(log.job("later"));
        });
        assert_eq!(log.take(3), ["later", "earlier", "broadcast"]);
    });
}

#[test]
fn all_calls_of_a_broadcast_run_at_the_same_time() {
    each_rayon_pool(|pool, size| {
        let meet = move |all: &Visitors| (all.meet(size), all.count()).1;
        let all = Visitors::default();
        assert_eq!(pool.broadcast(|_| meet(&all)), vec![size; size]);

        let (all, log) = (Visitors::default(), Log::new());
        pool.scope(|scope| scope.spawn_broadcast(|_, _| log.push(meet(&all))));
        assert_eq!(log.take(0), vec![size; size]);

        let (all, shared) = (Arc::new(Visitors::default()), log.clone());
        pool.spawn_broadcast(move |_| shared.push(meet(&all)));
        assert_eq!(log.take(size), vec![size; size]);
    });
}

#[test]
fn they_do_so_on_an_idle_pool_of_tussahs_too() {
    each_pool(|pool, size| {
        let all = Visitors::default();
        let counts = pool.install(|| rayon::broadcast(|_| (all.meet(size), all.count()).1));
        assert_eq!(counts, vec![size; size]);
    });
}

#[test]
fn every_call_of_a_broadcast_may_broadcast() {
    each_rayon_pool(|pool, size| {
        let nested = pool.broadcast(|_| rayon::broadcast(|at| at.index()));
        assert_eq!(nested, vec![Vec::from_iter(0..size); size]);
    });
}

#[test]
fn a_panic_is_resumed_once_every_call_has_run() {
    each_rayon_pool(|pool, size| {
        let ran = Counter::default();
        let each = |_: rayon::BroadcastContext<'_>| {
            if ran.bump() == 1 {
                fail("the earliest");
            }
        };
        assert_eq!(panic_of(|| pool.broadcast(each)), "the earliest");
        assert_eq!(ran.get(), size);
    });
}

#[test]
fn another_thread_stands_in_for_a_worker_that_is_dropped_after_the_broadcast() {
    each_rayon_builder(|builder, size| {
        let mut held_back = None;
        let builder = builder().spawn_handler(|worker| {
            if worker.index() == 0 {
                held_back = Some(worker);
                return Ok(());
            }
            std::thread::Builder::new().spawn(|| worker.run()).map(drop)
        });
        let (pool, log) = (builder.build().unwrap(), Log::new());
        let shared = log.clone();
        pool.spawn_broadcast(move |at| shared.push(at.index()));
        assert!(!log.take(size - 1).contains(&0));
        drop(held_back);
        assert_eq!(log.take(1), [0]);
    });
}

#[test]
fn a_surplus_worker_leaves_while_another_thread_has_its_index_and_a_broadcast_is_due() {
    each_builder(|builder, size| {
        let (size, log, left) = (size.max(2), Log::new(), Log::new());
        let (shared, exits) = (log.clone(), left.clone());
        let builder = builder().num_threads(size).caller_works(true);
        let pool = warm(builder.exit_handler(move |worker| exits.push(worker)));
        let holder = |_: &rayon::Scope<'_>| {
            assert_eq!(rayon::current_thread_index(), Some(size - 1));
            rayon::spawn_broadcast(move |at| shared.push(at.index()));
            pool.resize(size - 1).unwrap();
            assert_eq!(left.take(1), [size - 1]);
        };
        pool.install(|| rayon::scope(holder));
        let mut indices = log.take(size);
        indices.sort();
        assert_eq!(indices, Vec::from_iter(0..size));
    });
}
