//! Detached tasks start in the order of their spawning, even if they lie in the queues of different
//! calls, or in the pool's own.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::thread;

use tussah::{ThreadPool, ThreadPoolBuilder};

use crate::support::*;
use crate::{hold_a_worker, noting, slow_item};

/// On rayon, a call begins only when all earlier tasks have. The calls overlap, and so have two
/// slots.
#[test]
fn tasks_start_in_the_order_of_the_calls_that_spawn_them() {
    watched("a pool of one", || {
        let pool = ThreadPoolBuilder::new().num_threads(1).limit_callers(false).build().unwrap();
        let (thief, order) = (hold_a_worker(&pool), Arc::new(Mutex::new(Vec::new())));
        let spawn = |first| {
            (first..first + 3).for_each(|at| tussah::spawn(noting(&order, at)));
        };
        let last = || {
            tussah::scope(|scope| {
                scope.spawn(|_| order.lock().unwrap().push(6));
                thief.raise();
                until(|| order.lock().unwrap().len() == 7);
            });
        };
        let apart = |call: crate::Call<'_>| thread::scope(|it| _ = it.spawn(|| pool.install(call)));
        apart(&|| (spawn(0), apart(&|| (spawn(3), apart(&last)).1)).1);
        assert_eq!(*order.lock().unwrap(), [0, 1, 2, 3, 4, 5, 6]);
    });
}

#[test]
fn a_task_that_is_left_in_a_slot_keeps_its_age_through_a_later_call() {
    watched("a pool of one", || {
        let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let (thief, order) = (hold_a_worker(&pool), Arc::new(Mutex::new(Vec::new())));
        let note = |at| noting(&order, at);
        pool.spawn(note(0));
        pool.install(|| pool.spawn(note(1)));
        pool.spawn(note(2));
        pool.in_place_scope(|scope| {
            scope.spawn(|_| note(3)());
            thief.raise();
            until(|| order.lock().unwrap().len() == 4);
        });
        assert_eq!(*order.lock().unwrap(), [0, 1, 2, 3]);
    });
}

#[test]
fn a_preempted_worker_runs_its_own_task_before_a_newer_one_from_outside() {
    watched("a pool of two", || {
        let pool = warm(ThreadPoolBuilder::new().num_threads(2));
        let (busy, has_run) = (hold_a_worker(&pool), Arc::new(Signal::default()));
        let (owner, is_first) = (thread::current().id(), AtomicBool::new(true));
        pool.parallel_for(0..100, tussah::Schedule::Dynamic, |_| {
            let [raised, awaited] = [(); 2].map(|()| Arc::clone(&has_run));
            if thread::current().id() == owner {
                has_run.wait();
            } else if is_first.swap(false, Relaxed) {
                tussah::spawn(move || raised.raise());
                thread::scope(|outside| _ = outside.spawn(|| pool.spawn(move || awaited.wait())));
            }
            slow_item();
        });
        busy.raise();
    });
}

/// Calls `test` while a loop has both workers of a pool that hands over. One is held, and the other
/// can be preempted once the signal is raised.
fn beside_an_endless_loop(test: impl Fn(&ThreadPool, &Signal) + Sync) {
    watched("a pool of two", || {
        let pool = warm(ThreadPoolBuilder::new().num_threads(2).caller_works(false));
        let ([is_full, go], is_over) =
            ([(); 2].map(|()| Signal::default()), AtomicBool::new(false));
        let long_loop = || {
            let owner = thread::current().id();
            tussah::parallel_for(0..1 << 20, tussah::Schedule::Dynamic, |_| {
                if thread::current().id() == owner {
                    until(|| is_over.load(Relaxed));
                } else if !is_over.load(Relaxed) {
                    is_full.raise();
                    go.wait();
                    slow_item();
                }
            });
        };
        thread::scope(|threads| {
            threads.spawn(|| pool.install(long_loop));
            is_full.wait();
            test(&pool, &go);
            is_over.store(true, Relaxed);
        });
    });
}

#[test]
fn it_runs_an_outside_scopes_task_before_a_call_that_the_body_hands_over() {
    beside_an_endless_loop(|pool, go| {
        let has_run = Signal::default();
        pool.in_place_scope(|scope| {
            scope.spawn(|_| has_run.raise());
            go.raise();
            pool.install(|| has_run.wait());
        });
    });
}

#[test]
fn a_worker_that_starts_late_runs_a_callers_tasks_oldest_first() {
    for _ in 0..20 {
        watched("a new pool of one", || {
            let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
            let has_run = Arc::new(Signal::default());
            let awaited = Arc::clone(&has_run);
            pool.install(|| tussah::spawn(move || has_run.raise()));
            pool.install(|| tussah::spawn(move || awaited.wait()));
            pool.shutdown();
        });
    }
}
