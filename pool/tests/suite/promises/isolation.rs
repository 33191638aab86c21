//! A thread that waits runs only work that descends from its call.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;

use tussah::prelude::*;
use tussah::{Schedule, parallel_for};

use crate::support::*;

/// A loop, a join and a scope. Their leaves yield, so that even on one CPU they get stolen and
/// their owner has to wait.
fn inner_calls(schedule: Schedule) {
    let leaves = Counter::default();
    let leaf = || {
        thread::yield_now();
        leaves.bump();
    };
    parallel_for(0..4, schedule, |_| leaf());
    join_leaves(4, &leaf);
    tussah::scope(|scope| (0..4).for_each(|_| scope.spawn(|_| leaf())));
    assert_eq!(leaves.get(), 12);
}

/// Runs `item` as the items of a loop, the leaves of joins and the tasks of a scope.
fn as_outer_work(schedule: Schedule, item: impl Fn() + Sync) {
    parallel_for(0..24, schedule, |_| item());
    join_leaves(24, &item);
    tussah::scope(|scope| (0..24).for_each(|_| scope.spawn(|_| item())));
}

#[test]
fn outer_items_may_hold_a_mutex() {
    each_schedule(|schedule, _| {
        let total = Mutex::new(0);
        as_outer_work(schedule, || {
            let mut total = total.lock().unwrap();
            inner_calls(schedule);
            *total += 1;
        });
        assert_eq!(total.into_inner().unwrap(), 72);
    });
}

#[test]
fn outer_items_may_borrow_a_thread_local() {
    thread_local!(static SCRATCH: RefCell<()> = const { RefCell::new(()) });
    each_schedule(|schedule, _| {
        let done = Counter::default();
        as_outer_work(schedule, || {
            SCRATCH.with_borrow_mut(|()| inner_calls(schedule));
            done.bump();
        });
        assert_eq!(done.get(), 72);
    });
}

#[test]
fn outer_items_may_initialise_a_once_lock() {
    each_schedule(|schedule, _| {
        let (cells, arrivals, inits) =
            ([const { OnceLock::new() }; 12], Counter::default(), Counter::default());
        as_outer_work(schedule, || {
            cells[(arrivals.bump() - 1) / 6].get_or_init(|| {
                inner_calls(schedule);
                inits.bump()
            });
        });
        assert_eq!(inits.get(), 12);
    });
}

#[test]
fn one_outer_task_at_most_is_on_a_stack() {
    thread_local!(static INSIDE: Cell<bool> = const { Cell::new(false) });
    each_pool(|pool, _| {
        let items = Counter::default();
        pool.scope(|scope| {
            for task in 0..2000 {
                let items = &items;
                scope.spawn(move |_| {
                    assert!(!INSIDE.replace(true), "two outer tasks on one stack");
                    parallel_for(0..4, Schedule::ALL[task % 5], |_| {
                        thread::yield_now();
                        items.bump();
                    });
                    INSIDE.set(false);
                });
            }
        });
        assert_eq!(items.get(), 8000);
    });
}

#[test]
fn a_call_does_not_wait_for_the_detached_tasks_it_spawns() {
    each_builder(|builder, _| {
        for &schedule in Schedule::ALL {
            let pool = builder().build().unwrap();
            let (returned, ran) = (Arc::new(Signal::default()), Arc::new(Counter::default()));
            pool.install(|| {
                as_outer_work(schedule, || {
                    let (returned, ran) = (Arc::clone(&returned), Arc::clone(&ran));
                    tussah::spawn(move || {
                        returned.wait();
                        ran.bump();
                    });
                });
            });
            returned.raise();
            pool.shutdown();
            assert_eq!(ran.get(), 72);
        }
    });
}

#[test]
fn a_task_descends_from_its_scope_and_not_from_where_it_was_spawned() {
    each_pool(|pool, _| {
        let (inner_returned, ran) = (Signal::default(), Counter::default());
        pool.scope(|outer| {
            as_outer_work(Schedule::Static, || {
                outer.spawn(|_| {
                    inner_returned.wait();
                    ran.bump();
                });
            });
            inner_returned.raise();
        });
        assert_eq!(ran.get(), 72);
    });
}

#[test]
fn callers_never_run_each_others_work() {
    thread_local!(static CALLER: Cell<Option<usize>> = const { Cell::new(None) });
    each_pool(|pool, _| {
        thread::scope(|threads| {
            for (caller, &schedule) in Schedule::ALL.iter().enumerate() {
                threads.spawn(move || {
                    CALLER.set(Some(caller));
                    pool.install(|| {
                        as_outer_work(schedule, || {
                            thread::yield_now();
                            assert!(CALLER.get().is_none_or(|owner| owner == caller));
                        });
                    });
                });
            }
        });
    });
}

#[test]
fn a_lock_may_be_held_around_a_call_into_another_pool() {
    each_builder(|builder, _| {
        for caller_works in [true, false] {
            let [outer, inner] =
                [(); 2].map(|()| builder().caller_works(caller_works).build().unwrap());
            let total = Mutex::new(0);
            outer.install(|| {
                as_outer_work(Schedule::Dynamic, || {
                    let mut total = total.lock().unwrap();
                    *total += inner.install(|| (1..=4).into_par_iter().sum::<i32>());
                });
            });
            assert_eq!(total.into_inner().unwrap(), 720);
        }
    });
}

#[test]
fn a_call_may_come_back_to_a_pool_through_another() {
    each_builder(|builder, _| {
        for (a_works, b_works) in [(true, true), (true, false), (false, true), (false, false)] {
            let a = builder().caller_works(a_works).build().unwrap();
            let b = builder().caller_works(b_works).build().unwrap();
            let leaves = Counter::default();
            let leaf = || {
                thread::yield_now();
                leaves.bump();
            };
            let in_a = || a.install(|| join_leaves(4, &leaf));
            a.install(|| join_leaves(4, &|| b.install(|| join_leaves(4, &in_a))));
            assert_eq!(leaves.get(), 64);
        }
    });
}

/// With no other thread free, only the waiter can run the half that its thief blocks on.
#[test]
fn a_waiter_helps_its_descendants() {
    each_builder(|builder, _| {
        let pool = builder().num_threads(2).build().unwrap();
        for _ in 0..50 {
            let (stolen, pair) = (Signal::default(), Visitors::default());
            pool.join(
                || stolen.wait(),
                || {
                    stolen.raise();
                    thread::yield_now();
                    join_leaves(2, &|| pair.meet(2));
                },
            );
            assert_eq!(pair.count(), 2);
        }
    });
}
