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
use crate::{Call, each_shared_pool, hold_a_worker, noting, slow_item};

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

/// Ways for strangers to have that many threads call a closure.
#[derive(Clone, Copy, PartialEq)]
enum Arrival {
    Tasks,
    Calls,
    ForksOfATask,
    ForksOfACall,
}

impl Arrival {
    const ALL: [Self; 4] = [Self::Tasks, Self::Calls, Self::ForksOfATask, Self::ForksOfACall];

    fn come(self, pool: &ThreadPool, count: usize, job: Job) {
        match self {
            Self::Tasks => iter::repeat_n(job, count).for_each(|job| pool.spawn(move || job())),
            Self::Calls => on_callers(count, |_| pool.install(|| job())),
            Self::ForksOfATask => pool.spawn(move || join_leaves(count, &|| job())),
            Self::ForksOfACall => pool.install(|| join_leaves(count, &|| job())),
        }
    }
}

/// The older call has all its threads when the strangers come, so one may begin beside it. All its
/// workers then search at once.
#[test]
fn workers_take_older_forks_before_queued_work_and_its_forks() {
    each_builder(|builder, size| {
        let forms = [false, true].into_iter().flat_map(|works| Arrival::ALL.map(|it| (works, it)));
        for (caller_works, arrival) in forms.filter(|_| size > 1) {
            let pool = &warm(builder().caller_works(caller_works));
            let (all, have_come, has_met) = <(Visitors, Signal, Arc<Signal>)>::default();
            let (meeting, awaited) = (Barrier::new(size), Arc::clone(&has_met));
            let (meet, wait) = (|| _ = meeting.wait(), Arc::new(move || awaited.wait()) as Job);
            thread::scope(|threads| {
                let release = || {
                    all.meet(size);
                    threads.spawn(|| arrival.come(pool, size, Arc::clone(&wait)));
                    let must_queue = caller_works && arrival == Arrival::Calls;
                    until(|| !must_queue || tussah::unstable::waiting_callers(pool) > 0);
                    (0..10).for_each(|_| slow_item());
                    (have_come.raise(), meet()).1
                };
                let (hold, rest) = (
                    || (all.meet(size), have_come.wait()).1,
                    || nested_joins(size - 1, &meet, &release),
                );
                pool.install(|| nested_joins(size - 1, &hold, &rest));
                has_met.raise();
            });
        }
    });
}

/// It may leave a scope whose body is outside the pool.
#[test]
fn the_last_worker_runs_the_tasks_that_are_older_than_each_stranger() {
    watched("a pool of one", || {
        let pool = warm(ThreadPoolBuilder::new().num_threads(1).caller_works(false));
        let order = Arc::default();
        let held = hold_a_worker(&pool);
        let (has_noticed, has_come) = (Signal::default(), Signal::default());
        pool.in_place_scope(|scope| {
            let spawn = |number| {
                let note = noting(&order, number);
                let pause = || (has_noticed.raise(), has_come.wait()).1;
                scope.spawn(move |_| (slow_item(), (number == 50).then(pause), note()).2);
            };
            (0..100).for_each(spawn);
            thread::scope(|other| _ = other.spawn(|| pool.spawn(noting(&order, 1000))));
            held.raise();
            has_noticed.wait();
            (100..200).for_each(spawn);
            thread::scope(|other| _ = other.spawn(|| pool.spawn(noting(&order, 2000))));
            has_come.raise();
        });
        pool.shutdown();
        let order = order.lock().unwrap();
        let place = |number| order.iter().position(|&it| it == number).unwrap();
        assert!(place(99) < place(1000) && place(1000) < place(150), "{order:?}");
        assert!(place(199) < place(2000), "{order:?}");
    });
}

/// The second scope is opened first. It has a harmless task, if it `is_early`, and later some that
/// wait for all of the first scope's.
fn feed_two_scopes(pool: &ThreadPool, size: usize, are_detached: bool, is_early: bool) {
    let (ran, count) = (Arc::new(Counter::default()), 60 * size);
    let [is_open, is_half_queued, has_begun, is_queued, has_come] = <[Signal; 5]>::default();
    let has_ended = || ran.get() >= count;
    let follow = |scope: &tussah::Scope<'_>| {
        let spawn = |until_count| {
            let ran = Arc::clone(&ran);
            let wait = move || until(|| ran.get() >= until_count);
            if are_detached { pool.spawn(wait) } else { scope.spawn(move |_| wait()) }
        };
        is_open.raise();
        is_half_queued.wait();
        is_early.then(|| spawn(0));
        has_begun.raise();
        is_queued.wait();
        (0..size).for_each(|_| spawn(count));
        has_come.raise();
        until(has_ended);
    };
    let task = |_: &tussah::Scope<'_>| {
        has_begun.wait();
        (ran.get() >= 10).then(|| has_come.wait());
        slow_item();
        ran.bump();
    };
    thread::scope(|threads| {
        threads.spawn(|| pool.in_place_scope(follow));
        is_open.wait();
        pool.in_place_scope(|scope| {
            (0..count / 2).for_each(|_| scope.spawn(task));
            is_half_queued.raise();
            until(|| ran.get() >= 10);
            (0..count / 2).for_each(|_| scope.spawn(task));
            is_queued.raise();
            until(has_ended);
        });
    });
}

#[test]
fn it_does_not_leave_for_the_newer_tasks_of_another_such_scope() {
    each_builder(|builder, size| {
        for form in 0..8 {
            let [works, are_detached, is_early] = [1, 2, 4].map(|bit| form & bit > 0);
            let pool = builder().caller_works(works).build().unwrap();
            feed_two_scopes(&pool, size, are_detached, is_early);
        }
    });
}
