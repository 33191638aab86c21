//! Thread indices, broadcasts and yields, through the native API.

use std::cell::Cell;
use std::sync::{Arc, Mutex};
use std::thread;

use tussah::prelude::*;
use tussah::{ThreadPoolBuilder, Yield};

use crate::support::*;

#[test]
fn no_two_running_items_share_an_index() {
    each_pool(|pool, size| {
        let cells = Vec::from_iter((0..size).map(|_| Mutex::new(0)));
        let item = |_| {
            let mut cell = cells[tussah::current_thread_index().unwrap()].try_lock().unwrap();
            thread::yield_now();
            *cell += 1;
        };
        on_callers(3, |_| pool.install(|| (0..300).into_par_iter().for_each(item)));
        assert_eq!(cells.into_iter().map(|cell| cell.into_inner().unwrap()).sum::<u32>(), 900);
    });
}

#[test]
fn a_loop_that_has_one_thread_has_an_index_too() {
    let report = || {
        format!(
            "{:?}",
            Vec::from_par_iter(
                [(); 2].into_par_iter().map(|()| tussah::current_thread_index().is_some())
            )
        )
    };
    assert_eq!(in_child(&[], &report), "[true, true]");
}

#[test]
fn loops_after_a_broadcast_find_its_thread_locals() {
    thread_local!(static IS_SET: Cell<bool> = const { Cell::new(false) });
    let report = || {
        tussah::broadcast(|_| IS_SET.set(true));
        let is_set = |len| (0..len).into_par_iter().chain(0..1).all(|_| IS_SET.get());
        format!(
            "{} {}",
            (0..9).into_par_iter().all(|_| IS_SET.get()),
            [1, 999].into_iter().all(is_set)
        )
    };
    assert_eq!(in_child(&[], &report), "true true");
}

#[test]
fn a_broadcast_reaches_every_worker_of_a_cold_pool() {
    each_pool(|pool, size| {
        let (all, calls) = (Visitors::default(), Arc::new(Counter::default()));
        let indices =
            pool.broadcast(|context| (all.meet(context.num_threads()), context.index()).1);
        assert_eq!(indices, Vec::from_iter(0..size));
        pool.scope_fifo(|scope| scope.spawn_broadcast(|_, _| _ = calls.bump()));
        let shared = Arc::clone(&calls);
        pool.spawn_broadcast(move |_| _ = shared.bump());
        until(|| calls.get() == 2 * size);
    });
}

#[test]
fn a_yield_runs_a_task_when_no_worker_can() {
    each_pool(|pool, _| {
        let ran = Arc::new(Counter::default());
        let outcomes = with_workers_blocked(pool, || {
            let [outside, detached] = [(); 2].map(|()| Arc::clone(&ran));
            pool.spawn(move || _ = outside.bump());
            pool.scope(|scope| {
                scope.spawn(|_| _ = ran.bump());
                tussah::spawn(move || _ = detached.bump());
                [tussah::yield_local, tussah::yield_local, tussah::yield_local, tussah::yield_now]
                    .map(|yields| yields())
            })
        });
        assert_eq!(
            outcomes,
            [Yield::Executed, Yield::Executed, Yield::Idle, Yield::Executed].map(Some)
        );
        assert_eq!(ran.get(), 3);
    });
}

#[test]
fn a_join_tells_which_closures_have_moved() {
    each_builder(|builder, size| {
        let (pool, stolen) = (builder().build().unwrap(), Signal::default());
        let first = |at: tussah::FnContext| ((size > 1).then(|| stolen.wait()), at.migrated()).1;
        let moved =
            pool.install(|| tussah::join_context(first, |at| (stolen.raise(), at.migrated()).1));
        assert_eq!(moved, (false, size > 1));
    });
}

#[test]
fn a_variable_has_every_caller_hand_over() {
    let report = || {
        let caller = thread::current().id();
        let is_here = || thread::current().id() == caller;
        ThreadPoolBuilder::new().build().map_or_else(
            |error| error.to_string(),
            |pool| {
                format!("{} {}", pool.install(is_here), (0..1).into_par_iter().all(|_| is_here()))
            },
        )
    };
    let reports =
        ["", "1", "0", "no"].map(|value| in_child(&[("TUSSAH_CALLER_WORKS", value)], &report));
    let error = "TUSSAH_CALLER_WORKS is \"no\", but must be 0 or 1";
    assert_eq!(reports, ["true true", "true true", "false false", error]);
}

#[test]
fn the_building_thread_can_be_worker_zero() {
    let report = || {
        let build = || ThreadPoolBuilder::new().num_threads(3).use_current_thread().build();
        let (pool, all) = (build().unwrap(), Visitors::default());
        join_leaves(3, &|| all.meet(3));
        format!("{:?}: {}", pool.current_thread_index(), build().unwrap_err())
    };
    let expected = "Some(0): this thread is in a pool already, so it cannot be a new one's";
    assert_eq!(in_child(&[], &report), expected);
}
