//! A worker that comes on a scope's loan, or for a detached task, may pass older work for which the
//! call has no room. That work must still get a thread, since the newer may wait for it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use tussah::prelude::*;
use tussah::{Schedule, Scope, ThreadPoolBuilder};

use crate::hold_a_worker;
use crate::support::*;

/// The second task gets the worker that the body lends its place to, and the first then ends.
#[test]
fn a_task_on_the_bodys_loan_leaves_an_older_fork_its_vacancy() {
    watched("a pool of two", || {
        let pool = warm(ThreadPoolBuilder::new().num_threads(2));
        let [first, second, fork] = &[(); 3].map(|()| Signal::default());
        pool.scope(|scope| {
            scope.spawn(|_| (first.raise(), second.wait()).1);
            first.wait();
            let spawn = || scope.spawn(|_| (second.raise(), fork.wait()).1);
            tussah::join(|| (spawn(), fork.wait()), || fork.raise());
        });
    });
}

/// The same, where the older work is a task of an outer scope, whose owner is in another of them.
#[test]
fn it_leaves_an_older_task_its_vacancy_too() {
    watched("a pool of two", || {
        let pool = warm(ThreadPoolBuilder::new().num_threads(2));
        let held = [(); 2].map(|()| hold_a_worker(&pool));
        let [first, second, older] = &[(); 3].map(|()| Signal::default());
        pool.scope(|outer| {
            outer.spawn(|outer| {
                held.iter().for_each(|release| release.raise());
                outer.spawn(|_| (first.raise(), second.wait()).1);
                first.wait();
                outer.spawn(|_| older.raise());
                tussah::in_place_scope(|inner| {
                    inner.spawn(|_| (second.raise(), older.wait()).1);
                    older.wait();
                });
            });
        });
    });
}

/// A second caller has one of the places in the pool, and the call has a vacancy.
#[test]
fn so_it_does_beside_a_second_caller() {
    watched("a pool of three", || {
        let pool = warm(ThreadPoolBuilder::new().num_threads(3));
        let held = [(); 3].map(|()| hold_a_worker(&pool));
        let [first, is_crowded, second, older] = &[(); 4].map(|()| Signal::default());
        thread::scope(|threads| {
            threads.spawn(|| {
                first.wait();
                pool.install(|| (is_crowded.raise(), second.wait()).1);
            });
            pool.scope(|outer| {
                outer.spawn(|outer| {
                    held.iter().for_each(|release| release.raise());
                    outer.spawn(|_| (first.raise(), older.wait()).1);
                    is_crowded.wait();
                    outer.spawn(|_| older.raise());
                    tussah::in_place_scope(|inner| {
                        inner.spawn(|_| (second.raise(), older.wait()).1);
                        older.wait();
                    });
                });
            });
        });
    });
}

/// That caller stays until the older fork has run, so tasks must not fill the pool ahead of that.
#[test]
fn it_leaves_the_fork_its_place_in_the_pool_too() {
    let run = |size, is_detached| {
        let pool = warm(ThreadPoolBuilder::new().num_threads(size));
        let held = Vec::from_iter((2..size).map(|_| hold_a_worker(&pool)));
        let [is_crowded, has_blocked, older] = [(); 3].map(|()| Arc::new(Signal::default()));
        let (raised, awaited) = (Arc::clone(&has_blocked), Arc::clone(&older));
        let block = move || (raised.raise(), awaited.wait()).1;
        let lend = |scope: &Scope<'_>| {
            for block in std::iter::repeat_n(block, size) {
                if is_detached { tussah::spawn(block) } else { scope.spawn(move |_| block()) }
            }
            (has_blocked.wait(), held[0].raise(), older.wait()).2
        };
        thread::scope(|threads| {
            threads.spawn(|| pool.install(|| (is_crowded.raise(), older.wait()).1));
            is_crowded.wait();
            pool.join(|| tussah::scope(lend), || older.raise());
        });
        held.iter().for_each(|release| release.raise());
    };
    for (size, is_detached) in [3, 8, 64].into_iter().flat_map(|it| [(it, false), (it, true)]) {
        watched(&format!("a pool of {size}, detached: {is_detached}"), || run(size, is_detached));
    }
}

/// Runs `body` while `count` workers of its call are held, and one more until `release`.
fn with_held_thieves(count: usize, release: &Signal, older: &Signal, body: &(dyn Fn() + Sync)) {
    fn fork(left: usize, hold: &(dyn Fn(usize) + Sync)) {
        match left {
            0 => hold(0),
            _ => _ = tussah::join(|| fork(left - 1, hold), || hold(left)),
        }
    }
    let all = Visitors::default();
    fork(count + 1, &|leaf| {
        all.meet(count + 2);
        match leaf {
            0 => body(),
            1 => release.wait(),
            _ => older.wait(),
        }
    });
}

/// The call has no vacancy for the fork until a second caller has the thread beyond the size. That
/// caller's loop must not get the worker that comes free.
#[test]
fn a_newer_caller_leaves_it_that_place_as_well() {
    let run = |size: usize| {
        let pool = warm(ThreadPoolBuilder::new().num_threads(size));
        let [has_forked, has_blocked, older] = &[(); 3].map(|()| Signal::default());
        let body = || _ = tussah::join(|| (has_forked.raise(), older.wait()), || older.raise());
        thread::scope(|threads| {
            threads.spawn(|| {
                has_forked.wait();
                let block = |_| (has_blocked.raise(), older.wait()).1;
                without_history(|| pool.parallel_for(0..size, Schedule::Dynamic, block));
            });
            pool.install(|| with_held_thieves(size - 2, has_blocked, older, &body));
        });
    };
    for size in [2, 3, 8, 64] {
        watched(&format!("a pool of {size}"), || run(size));
    }
}

/// The same for the one task on a bridge's spare, which may block or outlast the bridge.
#[test]
fn so_does_a_task_on_a_spare() {
    let run = |size: usize, blocks: bool, outlasts: bool| {
        let pool = warm(ThreadPoolBuilder::new().num_threads(size).caller_works(false));
        let [has_blocked, release, older] = [(); 3].map(|()| Arc::new(Signal::default()));
        let (raised, awaited) = (Arc::clone(&has_blocked), Arc::clone(&older));
        let task = move || {
            blocks.then(|| tussah::blocking(|| ()));
            (raised.raise(), awaited.wait()).1
        };
        let wait = || (release.raise(), older.wait()).1;
        let first = || {
            (0..1).par_bridge().for_each(|_| {
                tussah::spawn(task.clone());
                has_blocked.wait();
                (!outlasts).then(wait);
            });
            wait();
        };
        let body = || _ = tussah::join(first, || older.raise());
        pool.install(|| with_held_thieves(size - 2, &release, &older, &body));
    };
    for size in [2, 3, 8, 64] {
        for (blocks, outlasts) in [(false, false), (false, true), (true, false), (true, true)] {
            let what = format!("a pool of {size}, blocks: {blocks}, outlasts: {outlasts}");
            watched(&what, || run(size, blocks, outlasts));
        }
    }
}

/// Calls hand over, and an open bridge lets detached tasks have a spare.
#[test]
fn tasks_do_not_take_a_spare_ahead_of_older_work() {
    let run = |size, is_a_fork| {
        let pool = warm(ThreadPoolBuilder::new().num_threads(size).caller_works(false));
        let held = Vec::from_iter((1..size).map(|_| hold_a_worker(&pool)));
        let [has_blocked, older] = [(); 2].map(|()| Arc::new(Signal::default()));
        let (raised, awaited) = (Arc::clone(&has_blocked), Arc::clone(&older));
        let block = move || (raised.raise(), awaited.wait()).1;
        let spawn = || {
            (0..1).par_bridge().for_each(|_| {
                (0..size).for_each(|_| tussah::spawn(block.clone()));
                (has_blocked.wait(), held[0].raise(), older.wait()).2
            })
        };
        if is_a_fork {
            pool.join(spawn, || older.raise());
        } else {
            pool.scope(|scope| (scope.spawn(|_| older.raise()), spawn()).1);
        }
        held.iter().for_each(|release| release.raise());
    };
    for (size, is_a_fork) in [2, 3, 8, 64].into_iter().flat_map(|it| [(it, false), (it, true)]) {
        watched(&format!("a pool of {size}, a fork: {is_a_fork}"), || run(size, is_a_fork));
    }
}

/// The other workers come free only once the task has published work, all of which blocks.
#[test]
fn what_that_task_publishes_comes_after_the_fork_that_it_has_passed() {
    fn joins(count: usize, leaf: &(dyn Fn(usize) + Sync)) {
        match count - 1 {
            0 => leaf(0),
            last => _ = tussah::join(|| joins(last, leaf), || leaf(last)),
        }
    }
    let publishers = [
        |count, leaf: &(dyn Fn() + Sync)| joins(count, &|_| leaf()),
        |count, leaf: &(dyn Fn() + Sync)| (0..count).into_par_iter().for_each(|_| leaf()),
        |count, leaf: &(dyn Fn() + Sync)| {
            tussah::scope(|scope| (0..count).for_each(|_| scope.spawn(|_| leaf())))
        },
    ];
    for (size, publish) in [2, 3, 8].into_iter().flat_map(|size| publishers.map(|it| (size, it))) {
        watched(&format!("a pool of {size}"), || {
            let pool = warm(ThreadPoolBuilder::new().num_threads(size));
            let (all, has_published, older) =
                (Visitors::default(), Signal::default(), Signal::default());
            let lend = || {
                tussah::scope(|scope| {
                    scope.spawn(|_| publish(2 * size, &|| (has_published.raise(), older.wait()).1));
                    older.wait();
                })
            };
            let leaf = |number| {
                all.meet(size);
                if number == 0 {
                    _ = tussah::join(lend, || older.raise())
                } else {
                    has_published.wait()
                }
            };
            pool.install(|| joins(size, &leaf));
        });
    }
}

/// The same, where the loan brings a worker to a fork that a waiter has published behind its task.
#[test]
fn so_does_what_a_lent_fork_publishes() {
    let run = || {
        let pool = warm(ThreadPoolBuilder::new().num_threads(3));
        let (all, held) = (Visitors::default(), hold_a_worker(&pool));
        let [is_lent, has_published, older] = &[(); 3].map(|()| Signal::default());
        let block = || (has_published.raise(), older.wait()).1;
        let first = || (held.raise(), older.wait()).1;
        let lend = || {
            all.meet(3);
            tussah::scope(|inner| {
                inner.spawn(|_| _ = tussah::join(first, || tussah::join(block, block)));
                is_lent.raise();
                older.wait();
            })
        };
        pool.scope(|outer| {
            outer.spawn(|outer| {
                let spawn = || (all.meet(3), is_lent.wait(), outer.spawn(|_| older.raise())).2;
                tussah::join(spawn, || tussah::join(lend, || (all.meet(3), has_published.wait())));
            });
        });
    };
    // Where the worker that comes free looks first depends on the order of the slots.
    (0..20).for_each(|_| watched("a pool of three", run));
}

/// The same, where that waiter's own task has come from an extra that had passed another fork.
#[test]
fn so_it_does_after_an_earlier_loan() {
    let run = || {
        let pool = warm(ThreadPoolBuilder::new().num_threads(3));
        let [full, all] = &[(); 2].map(|()| Visitors::default());
        let [is_queued, go, has_begun, is_lent, has_published, older] =
            &[(); 6].map(|()| Signal::default());
        let block = || (has_published.raise(), older.wait()).1;
        let lend = |held: &Signal| {
            all.meet(3);
            let first = || (held.raise(), older.wait()).1;
            tussah::scope(|inner| {
                inner.spawn(|_| _ = tussah::join(first, || tussah::join(block, block)));
                is_lent.raise();
                older.wait();
            })
        };
        let fill = || (full.meet(3), go.wait()).1;
        pool.scope(|outer| {
            outer.spawn(|outer| {
                let spawn = || {
                    outer.spawn(|outer| {
                        let held = hold_a_worker(&pool);
                        has_begun.raise();
                        let spawn =
                            || (all.meet(3), is_lent.wait(), outer.spawn(|_| older.raise()));
                        let wait = || (all.meet(3), has_published.wait());
                        tussah::join(spawn, || tussah::join(|| lend(&held), wait));
                    });
                    is_queued.raise();
                };
                let first_loan = || tussah::scope(|it| (it.spawn(|_| spawn()), is_queued.wait()));
                let pass = || (full.meet(3), tussah::join(first_loan, || ()), go.raise());
                tussah::join(|| tussah::join(pass, fill), fill);
                has_begun.wait();
            });
        });
    };
    (0..20).for_each(|_| watched("a pool of three", run));
}

/// Runs `program` on a pool of two, whose other place is taken until something calls `block`. That
/// waits for `older`, which the program has to raise.
fn in_a_full_call(program: impl Fn(&Scope<'static>, &Arc<Signal>, Job) + Sync) {
    watched("a pool of two", || {
        let pool = warm(ThreadPoolBuilder::new().num_threads(2));
        let [is_full, has_blocked, older] = [(); 3].map(|()| Arc::new(Signal::default()));
        let (raised, awaited) = (Arc::clone(&has_blocked), Arc::clone(&older));
        let block: Job = Arc::new(move || (raised.raise(), awaited.wait()).1);
        pool.scope(|scope| {
            let first = || (is_full.wait(), program(scope, &older, block));
            tussah::join(first, || (is_full.raise(), has_blocked.wait()));
        });
    });
}

#[test]
fn so_do_the_forks_of_a_task_that_it_has_spawned_and_gone_on_to() {
    for is_detached in [false, true] {
        in_a_full_call(|outer, older, block| {
            let fork = move || _ = tussah::join(&*block, &*block);
            let spawn =
                || if is_detached { tussah::spawn(fork) } else { outer.spawn(move |_| fork()) };
            let lend = || tussah::scope(|inner| (inner.spawn(|_| spawn()), older.wait()).1);
            tussah::join(lend, || older.raise());
        });
    }
}

#[test]
fn so_do_those_of_a_detached_task_that_has_passed_it() {
    in_a_full_call(|_, older, block| {
        let spawn = || tussah::spawn(move || _ = tussah::join(&*block, &*block));
        tussah::join(|| (spawn(), older.wait()), || older.raise());
    });
}

#[test]
fn so_do_those_of_a_later_task_that_has_passed_a_second_fork() {
    in_a_full_call(|_, older, block| {
        let [has_begun, is_queued] = &[(); 2].map(|()| Signal::default());
        let lend = || {
            tussah::scope(|scope| {
                scope.spawn(|_| (has_begun.raise(), is_queued.wait()).1);
                has_begun.wait();
                scope.spawn(|_| ());
                let spawn = || scope.spawn(|_| _ = tussah::join(&*block, &*block));
                tussah::join(|| (spawn(), is_queued.raise(), older.wait()), || older.raise());
            })
        };
        tussah::join(lend, || ());
    });
}

/// The body has a new fork whenever the one free worker searches.
#[test]
fn it_does_not_come_after_the_bodys_later_forks() {
    fn feed(
        left: usize,
        previous: &Signal,
        on_steal: &(dyn Fn() + Sync),
        is_over: &AtomicBool,
    ) -> bool {
        let [is_stolen, is_replaced] = &[(); 2].map(|()| Signal::default());
        let deeper = || {
            previous.raise();
            is_stolen.wait();
            on_steal();
            let was_over =
                is_over.load(Relaxed) || left > 0 && feed(left - 1, is_replaced, &|| (), is_over);
            (is_replaced.raise(), was_over).1
        };
        tussah::join(deeper, || (is_stolen.raise(), is_replaced.wait())).0
    }
    watched("a pool of two", || {
        let pool = warm(ThreadPoolBuilder::new().num_threads(2));
        let ([has_forked, done], is_over) =
            (&[(); 2].map(|()| Signal::default()), &AtomicBool::new(false));
        pool.scope(|scope| {
            let task = || {
                tussah::join(|| (has_forked.raise(), done.wait()), || is_over.store(true, Relaxed))
            };
            let spawn = || (scope.spawn(move |_| _ = task()), has_forked.wait()).1;
            let was_over = feed(20, &Signal::default(), &spawn, is_over);
            done.raise();
            assert!(was_over);
        });
    });
}

#[test]
fn but_a_fork_gets_no_second_one_while_it_is_in_blocking() {
    each_pool(|pool, size| {
        let (all, is_over) = (Visitors::default(), Signal::default());
        let (have_begun, are_blocked) =
            (Visitors::default(), || (all.meet(size + 1), is_over.wait()));
        let peak = pool.scope(|scope| {
            for _ in 0..size {
                scope.spawn(|_| _ = (have_begun.meet(size), tussah::blocking(are_blocked)));
            }
            all.meet(size + 1);
            let peak = peak_at_work(|job| join_leaves(8 * size, &|| job()));
            is_over.raise();
            peak
        });
        assert!(peak <= size, "{peak} threads");
    });
}
