//! A thread that waits in one of rayon's calls runs only work that descends from that call. The
//! yields and `broadcast` are the ways out.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::Duration;

use rayon::prelude::*;
use rayon::{ThreadPool, Yield};

use crate::common::*;
use crate::support::*;

type Body<'a> = &'a (dyn Fn() + Sync);

/// Each calls the body that many times.
const CALLS: [fn(usize, Body<'_>); 6] = [
    rayon_leaves,
    |count, body| rayon::scope(|scope| (0..count).for_each(|_| scope.spawn(|_| body()))),
    |count, body| rayon::scope_fifo(|scope| (0..count).for_each(|_| scope.spawn_fifo(|_| body()))),
    |count, body| rayon::in_place_scope(|scope| (0..count).for_each(|_| scope.spawn(|_| body()))),
    |count, body| (0..count).into_par_iter().for_each(|_| body()),
    |count, body| (0..count).par_bridge().for_each(|_| body()),
];

/// Each kind of call. Their leaves yield, so that even on one CPU they get stolen and their owner
/// has to wait.
fn inner_calls() {
    let leaves = Counter::default();
    CALLS.iter().for_each(|call| call(4, &|| _ = (thread::yield_now(), leaves.bump())));
    assert_eq!(leaves.get(), 4 * CALLS.len());
    let mut numbers = Vec::from_iter((0..4500).rev());
    numbers.par_sort_by(|a, b| ((a % 1500 == 0).then(thread::yield_now), a.cmp(b)).1);
    assert!(numbers.is_sorted());
}

const OUTER: usize = 8;

/// Has one caller and then three run `hold` as the work of each kind of call. It is given the
/// number of its item and the calls to make: in the pool, in a second one, or there and back.
fn as_outer_work<S: Default + Sync>(hold: impl Fn(&S, usize, Body<'_>) + Sync) {
    each_rayon_builder(|builder, _| {
        let (pool, second) = (builder().build().unwrap(), builder().build().unwrap());
        let back = || pool.install(|| rayon_leaves(2, &thread::yield_now));
        let inner: [Body<'_>; 3] =
            [&inner_calls, &|| second.install(|| rayon_leaves(4, &thread::yield_now)), &|| {
                second.install(|| rayon_leaves(2, &back))
            }];
        for (callers, inner) in [1, 3].into_iter().flat_map(|n| inner.map(|inner| (n, inner))) {
            let (state, items) = (S::default(), Counter::default());
            let item = || hold(&state, items.bump() - 1, inner);
            on_callers(callers, |_| {
                CALLS.iter().for_each(|call| pool.install(|| call(OUTER, &item)))
            });
            assert_eq!(items.get(), callers * CALLS.len() * OUTER);
        }
    });
}

#[test]
fn outer_work_may_hold_a_mutex() {
    as_outer_work(|total: &Mutex<usize>, _, inner| {
        let mut total = total.lock().unwrap();
        inner();
        *total += 1;
    });
}

#[test]
fn outer_work_may_borrow_a_thread_local() {
    thread_local!(static SCRATCH: RefCell<()> = const { RefCell::new(()) });
    as_outer_work(|(), _, inner| SCRATCH.with_borrow_mut(|()| inner()));
}

#[test]
fn outer_work_may_initialise_a_once_lock() {
    as_outer_work(|cells: &[OnceLock<()>; 32], item, inner| {
        cells[item / OUTER].get_or_init(inner);
    });
}

#[test]
fn one_outer_task_at_most_is_on_a_stack() {
    thread_local!(static INSIDE: Cell<bool> = const { Cell::new(false) });
    each_rayon_builder(|builder, _| {
        let (pool, second) = (builder().build().unwrap(), builder().build().unwrap());
        let (tasks, stacked) = (Counter::default(), Counter::default());
        let task = || {
            if INSIDE.replace(true) {
                stacked.bump();
                return;
            }
            CALLS[tasks.bump() % CALLS.len()](4, &thread::yield_now);
            second.install(thread::yield_now);
            INSIDE.set(false);
        };
        pool.scope(|scope| (0..1000).for_each(|_| scope.spawn(|_| task())));
        assert_eq!((tasks.get(), stacked.get()), (1000, 0));
    });
}

/// Each has another thread run the body, and waits for it.
const WAITS: [fn(Body<'_>); 3] = [
    |body| {
        let stolen = Signal::default();
        rayon::join(|| stolen.wait(), || (stolen.raise(), body()));
    },
    |body| {
        let stolen = Signal::default();
        rayon::scope(|scope| (scope.spawn(|_| (stolen.raise(), body()).1), stolen.wait()));
    },
    |body| rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(body),
];

/// Nothing depends on this. It gives a waiter the time to take work that it should leave.
fn tempt() {
    thread::sleep(Duration::from_millis(5));
}

#[test]
fn a_short_call_is_not_trapped_under_a_strangers_blocked_task() {
    let strangers: [fn(&ThreadPool, Body<'_>); 2] = [
        |pool, task| pool.install(task),
        |pool, task| pool.in_place_scope(|scope| scope.spawn(|_| task())),
    ];
    each_pool_with_free(2, |pool| {
        for (wait, stranger) in WAITS.into_iter().flat_map(|wait| strangers.map(|s| (wait, s))) {
            let (waiting, returned) = (Signal::default(), Signal::default());
            thread::scope(|threads| {
                threads.spawn(|| (waiting.wait(), stranger(pool, &|| returned.wait())));
                pool.install(|| wait(&|| (waiting.raise(), tempt()).1));
                returned.raise();
            });
        }
    });
}

#[test]
fn a_waiter_leaves_its_own_detached_spawns() {
    each_pool_with_free(1, |pool| {
        for call in CALLS {
            let log = Log::new();
            let spawn = || (rayon::spawn(log.job(())), rayon::spawn_fifo(log.job(()))).1;
            assert_eq!(pool.install(|| (spawn(), call(4, &spawn), log.len()).2), 0);
            log.take(10);
        }
    });
}

#[test]
fn a_waiter_leaves_the_detached_spawns_of_the_work_that_it_waits_for() {
    each_pool_with_free(2, |pool| {
        for wait in WAITS {
            let (returned, log) = (Arc::new(Signal::default()), Log::new());
            let spawn = || {
                let (returned, ran) = (Arc::clone(&returned), log.job(()));
                pool.spawn(move || (returned.wait(), ran()).1);
                tempt();
            };
            pool.install(|| wait(&spawn));
            returned.raise();
            log.take(1);
        }
    });
}

#[test]
fn a_waiter_leaves_the_tasks_of_an_outer_scope() {
    each_pool_with_free(1, |pool| {
        for call in CALLS {
            let ran = Counter::default();
            pool.scope(|outer| {
                call(4, &|| outer.spawn(|_| _ = ran.bump()));
                assert_eq!(ran.get(), 0);
            });
            assert_eq!(ran.get(), 4);
        }
    });
}

#[test]
fn a_yield_reaches_all_that_its_thread_has_queued_outside_the_current_call() {
    each_pool_with_free(1, |pool| {
        for yield_once in [rayon::yield_local, rayon::yield_now] {
            let log = Log::new();
            let drain = || {
                while yield_once() == Some(Yield::Executed) {}
                let mut ran = log.take(0);
                ran.sort_unstable();
                assert_eq!(ran, ["FIFO spawn", "FIFO task", "half", "spawn", "task"]);
            };
            pool.scope(|scope| {
                rayon::spawn(log.job("spawn"));
                rayon::spawn_fifo(log.job("FIFO spawn"));
                scope.spawn(|_| log.push("task"));
                rayon::scope_fifo(|scope| {
                    scope.spawn_fifo(|_| log.push("FIFO task"));
                    rayon::join(|| rayon::scope(|_| drain()), log.job("half"));
                });
            });
        }
    });
}

#[test]
fn a_waiter_runs_a_strangers_broadcast() {
    each_rayon_builder(|builder, size| {
        let pool = builder().num_threads(size.max(2)).build().unwrap();
        for wait in WAITS {
            let log = Log::new();
            pool.install(|| {
                let (waiter, seen) = (here(), log.clone());
                wait(&|| {
                    let each = seen.clone();
                    let note = move |_: rayon::BroadcastContext<'_>| {
                        (here() == waiter).then(each.job(()));
                    };
                    without_history(|| pool.spawn_broadcast(note));
                    until(|| seen.len() == 1);
                });
            });
        }
    });
}
