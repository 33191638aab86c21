//! A caller begins at once, where rayon first has the forks and tasks of older calls begin. So its
//! work must not take the workers that those need: it may be waiting for such a call to end.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Barrier};
use std::time::Duration;
use std::{iter, thread};

use tussah::prelude::*;
use tussah::{ThreadPool, ThreadPoolBuilder};

use crate::support::*;
use crate::{Call, each_shared_pool, hold_a_worker, slow_item};

/// Ways to have up to that many threads call a closure.
const SPREADS: [fn(usize, Call<'_>); 3] = [
    |count, leaf| join_leaves(count, &leaf),
    |count, task| tussah::scope(|it| ((1..count).for_each(|_| it.spawn(|_| task())), task()).1),
    |count, item| (0..count).into_par_iter().for_each(|_| item()),
];

/// Ways to publish that many children, and to call a closure while all are open.
const FORKS: [fn(usize, Call<'_>, Call<'_>); 2] = [nested_joins, |count, child, rest| {
    tussah::scope(|scope| ((0..count).for_each(|_| scope.spawn(|_| child())), rest()).1);
}];

fn nested_joins(count: usize, child: Call<'_>, rest: Call<'_>) {
    match count {
        0 => rest(),
        _ => _ = tussah::join(|| nested_joins(count - 1, child, rest), child),
    }
}

/// While all workers are held, one of the `callers` publishes children that must meet it, and the
/// others then spread work that waits for that meeting. Each caller has its turn as the first, so
/// the order of their slots is no help.
fn meet_before_newer_calls(pool: &ThreadPool, callers: usize, children: usize) {
    let size = pool.current_num_threads();
    for (fork, spread) in FORKS.into_iter().flat_map(|fork| SPREADS.map(|it| (fork, it))) {
        let rounds = Vec::from_iter((0..callers).map(|_| {
            (Signal::default(), Counter::default(), Barrier::new(children + 1), Signal::default())
        }));
        let (all, in_step) = (Visitors::default(), Barrier::new(callers));
        on_callers(callers, |caller| {
            pool.install(|| tussah::blocking(|| all.meet(callers)));
            for (first, (has_forked, begun, meeting, has_met)) in rounds.iter().enumerate() {
                in_step.wait();
                if caller != first {
                    has_forked.wait();
                    pool.install(|| spread(size, &|| (begun.bump(), has_met.wait()).1));
                    continue;
                }
                let held = Vec::from_iter((0..size).map(|_| hold_a_worker(pool)));
                let release = || {
                    has_forked.raise();
                    until(|| begun.get() >= callers - 1);
                    held.iter().for_each(|worker| worker.raise());
                    meeting.wait();
                };
                pool.install(|| fork(children, &|| _ = meeting.wait(), &release));
                has_met.raise();
            }
        });
    }
}

#[test]
fn workers_take_an_older_calls_forks_and_tasks_before_they_help_newer_callers() {
    each_builder(|builder, size| {
        if size > 1 {
            let pool = builder().limit_callers(false).build().unwrap();
            [1, size - 1].into_iter().for_each(|it| meet_before_newer_calls(&pool, 4, it));
        }
    });
}

/// The older work is a detached task, and has a worker of its own.
#[test]
fn so_they_do_those_of_a_task_and_in_a_pool_whose_size_is_a_limit() {
    each_builder(|builder, size| {
        let forms = FORKS.into_iter().flat_map(|fork| SPREADS.map(|it| (fork, it)));
        for (fork, spread) in forms.filter(|_| size > 1) {
            let pool = builder().build().unwrap();
            // The caller then has the first slot.
            pool.install(|| pool.warm_up()).unwrap();
            let held = Vec::from_iter((1..size).map(|_| hold_a_worker(&pool)));
            let shared = Arc::new((Signal::default(), Barrier::new(size), Signal::default()));
            let own = Arc::clone(&shared);
            pool.spawn(move || {
                let (has_forked, meeting, has_met) = &*own;
                let meet = || _ = meeting.wait();
                fork(size - 1, &meet, &|| (has_forked.raise(), meet()).1);
                has_met.raise();
            });
            shared.0.wait();
            let release = || held.iter().for_each(|worker| worker.raise());
            pool.install(|| spread(size, &|| (release(), shared.2.wait()).1));
        }
    });
}

/// The pool is full, so the newer callers wait for their turns. The older work needs all workers.
#[test]
fn a_worker_keeps_its_place_for_work_that_is_older_than_a_waiting_caller() {
    type Publish = fn(&ThreadPool, usize, &Job, Call<'_>);
    let publishers: [Publish; 4] = [
        |pool, count, child, rest| pool.install(|| FORKS[0](count, &**child, rest)),
        |pool, count, child, rest| pool.install(|| FORKS[1](count, &**child, rest)),
        |pool, count, child, rest| pool.install(|| (detach(pool, count, child), rest()).1),
        |pool, count, child, rest| (detach(pool, count, child), pool.install(rest)).1,
    ];
    fn detach(pool: &ThreadPool, count: usize, child: &Job) {
        iter::repeat_n(Arc::clone(child), count).for_each(|child| pool.spawn(move || child()));
    }
    each_shared_pool(|pool, size| {
        for publish in iter::repeat_n(publishers, 200 / (size * size) + 1).flatten() {
            let held = Vec::from_iter((0..size).map(|_| hold_a_worker(pool)));
            let (meeting, has_met) = (Barrier::new(size), Signal::default());
            let meet: Job = Arc::new(move || _ = meeting.wait());
            thread::scope(|callers| {
                let rest = || {
                    (0..size).for_each(|_| _ = callers.spawn(|| pool.install(|| has_met.wait())));
                    until(|| tussah::unstable::waiting_callers(pool) == size);
                    held.iter().for_each(|worker| worker.raise());
                    (meet(), has_met.raise()).1
                };
                publish(pool, size - 1, &meet, &rest);
            });
        }
    });
}

/// Calls `test` while that many callers run one tree of joins after another. They publish nothing
/// until it calls its argument.
fn beside_endless_trees(pool: &ThreadPool, callers: usize, test: impl FnOnce(Call<'_>)) {
    let (begun, go, is_over) = (Counter::default(), Signal::default(), AtomicBool::new(false));
    let grow = |leaves| {
        begun.bump();
        go.wait();
        while !is_over.load(Relaxed) {
            join_leaves(leaves, &|| _ = (!is_over.load(Relaxed)).then(slow_item));
        }
    };
    thread::scope(|threads| {
        for caller in 0..callers {
            threads.spawn(move || pool.install(|| grow(128 + 50 * caller)));
        }
        until(|| begun.get() == callers);
        test(&|| (go.raise(), thread::sleep(Duration::from_millis(20))).1);
        is_over.store(true, Relaxed);
    });
}

#[test]
fn forks_that_come_after_a_call_keep_it_from_neither_its_turn_nor_a_thief() {
    watched("endless trees", || {
        let pool = warm(ThreadPoolBuilder::new().num_threads(8));
        beside_endless_trees(&pool, 7, |start| (start(), pool.install(|| ())).1);
        let has_run = Signal::default();
        let fork = || _ = tussah::join(|| has_run.wait(), || has_run.raise());
        beside_endless_trees(&pool, 5, |start| pool.install(|| (start(), fork()).1));
    });
}

/// The team has counted a sleeping worker, so one that comes from a task leaves room for the caller
/// even if it takes that rank.
#[test]
fn a_worker_that_goes_on_to_a_team_lets_a_waiting_caller_in() {
    watched("a team", || {
        let pool = warm(ThreadPoolBuilder::new().num_threads(4));
        let spin_until = |flag: &AtomicBool| {
            while !flag.load(Relaxed) {
                thread::yield_now()
            }
        };
        for round in 0..500 {
            let [is_held, go, has_come] = [(); 3].map(|()| Arc::new(AtomicBool::new(false)));
            let ([is_in, has_run], flags) =
                ([(); 2].map(|()| Signal::default()), (is_held.clone(), has_come.clone()));
            pool.spawn(move || {
                flags.0.store(true, Relaxed);
                spin_until(&flags.1);
                (0..round % 20).for_each(|_| thread::yield_now());
            });
            spin_until(&is_held);
            thread::scope(|callers| {
                callers.spawn(|| pool.install(|| (is_in.raise(), has_run.wait())));
                is_in.wait();
                callers.spawn(|| {
                    spin_until(&go);
                    has_come.store(true, Relaxed);
                    pool.install(|| has_run.raise());
                });
                slow_item();
                pool.team(3, |_| (go.store(true, Relaxed), has_run.wait()));
            });
        }
    });
}
