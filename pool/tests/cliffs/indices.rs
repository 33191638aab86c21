//! No wait inside the runtime holds a thread index that the awaited work needs.

use std::sync::{Arc, Barrier, Mutex, OnceLock};
use std::thread;
use std::time::Duration;

use tussah::{ThreadPool, ThreadPoolBuilder};

use crate::support::*;

/// That of the patches, with which callers go on working.
fn index() -> usize {
    tussah::unstable::Pool::if_current(|pool| pool.index()).unwrap()
}

/// Runs `body` on a pool in which other callers keep every index but one.
fn with_one_index(body: impl Fn(&ThreadPool)) {
    for size in [2, 3, 8, 64] {
        watched(&format!("{size} threads"), || {
            let pool = warm(ThreadPoolBuilder::new().num_threads(size).limit_callers(false));
            let holding = Barrier::new(size);
            thread::scope(|threads| {
                for _ in 1..size {
                    threads.spawn(|| pool.install(|| (index(), holding.wait(), holding.wait())));
                }
                holding.wait();
                body(&pool);
                holding.wait();
            });
        });
    }
}

/// Runs `stolen` as the second half of a join, on another thread, while this one has an index.
fn join_with_an_index(pool: &ThreadPool, stolen: impl FnOnce() + Send) {
    let is_stolen = Signal::default();
    pool.install(|| {
        let before = index();
        tussah::join(|| is_stolen.wait(), || (is_stolen.raise(), stolen()));
        assert_eq!(index(), before);
    });
}

/// Ways to wait for something that is not a descendant.
const WAITS: [fn(&(dyn Fn() + Sync)); 3] = [
    |wait| wait(),
    |wait| ThreadPoolBuilder::new().caller_works(false).build().unwrap().install(wait),
    |wait| ThreadPoolBuilder::new().build().unwrap().install(wait),
];

#[test]
fn work_that_is_stolen_from_a_borrower_may_wait_for_the_lender() {
    with_one_index(|pool| {
        for (way, is_blocking) in WAITS.into_iter().flat_map(|way| [(way, false), (way, true)]) {
            let signals = Arc::new(<[Signal; 3]>::default());
            let [has_index, is_borrowed, has_ended] = &*signals;
            let shared = Arc::clone(&signals);
            let lender = Mutex::new(Some(pool.spawn_with_handle(move || {
                let ([has_index, is_borrowed, has_ended], before) = (&*shared, index());
                has_index.raise();
                tussah::blocking(|| is_borrowed.wait());
                assert_eq!(index(), before);
                has_ended.raise();
            })));
            let join_lender = || lender.lock().unwrap().take().map(|it| it.wait().unwrap());
            has_index.wait();
            join_with_an_index(pool, || {
                is_borrowed.raise();
                way(&|| {
                    is_blocking.then(|| tussah::blocking(|| has_ended.wait()));
                    join_lender();
                });
            });
        }
    });
}

#[test]
fn stolen_work_may_wait_for_a_task_that_needs_its_owners_index() {
    with_one_index(|pool| {
        for way in WAITS {
            // The waiter may run the task itself, and a thief may have its second half.
            let task = || tussah::join(index, index);
            join_with_an_index(pool, || way(&|| _ = pool.spawn_with_handle(task).wait().unwrap()));
            join_with_an_index(pool, || {
                let has_asked = Arc::new(Signal::default());
                let shared = Arc::clone(&has_asked);
                pool.spawn(move || _ = (index(), shared.raise()));
                way(&|| tussah::blocking(|| has_asked.wait()));
            });
        }
    });
}

#[test]
fn stolen_work_may_yield_to_a_task_that_needs_its_owners_index() {
    with_one_index(|pool| {
        // Other workers are woken too late to take most of these tasks.
        for _ in 0..20 {
            pool.scope(|scope| {
                join_with_an_index(pool, || {
                    scope.spawn(|_| _ = index());
                    tussah::yield_now();
                });
            });
        }
    });
}

/// Each of two callers borrows the index of the other's stolen half, and then waits for its own.
#[test]
fn lenders_get_their_indices_back_from_each_others_owners() {
    watched("two threads", || {
        let pool = warm(ThreadPoolBuilder::new().num_threads(2).limit_callers(false));
        let (all, turn) = (Barrier::new(4), Signal::default());
        let mut indices = Mutex::new(Vec::new());
        on_callers(2, |_| {
            let lent = OnceLock::new();
            let borrow = || {
                all.wait();
                // The first to ask gets the highest.
                (lent.get() == Some(&1)).then(|| turn.wait());
                indices.lock().unwrap().push(index() + lent.get().unwrap());
                turn.raise();
                all.wait();
                // Nothing depends on the pause. It makes it likely that both have left `blocking`.
                thread::sleep(Duration::from_millis(20));
            };
            let lend = || (lent.set(index()), tussah::blocking(|| (all.wait(), all.wait())));
            _ = pool.join(borrow, lend);
        });
        assert_eq!(indices.get_mut().unwrap(), &[1, 1]);
    });
}

#[test]
fn an_index_that_is_taken_in_blocking_is_given_up() {
    watched("two threads", || {
        let pool = warm(ThreadPoolBuilder::new().num_threads(2));
        let (pair, has_left) = (Barrier::new(2), Signal::default());
        thread::scope(|threads| {
            threads
                .spawn(|| (pool.install(|| (index(), pair.wait(), pair.wait())), has_left.raise()));
            pair.wait();
            let within = || (pair.wait(), has_left.wait(), index()).2;
            assert_eq!(pool.install(|| [index(), tussah::blocking(within), index()]), [0, 1, 0]);
        });
        on_callers(2, |_| _ = pool.install(|| (index(), pair.wait())));
    });
}

/// The stranger would block on the lock with the index, which the lock's holder needs to go on.
#[test]
fn so_is_one_that_is_taken_there_under_another_context() {
    with_one_index(|pool| {
        let strangers = Counter::default();
        thread::scope(|threads| {
            pool.install(|| {
                index();
                tussah::background(|| tussah::blocking(index));
                threads.spawn(|| pool.install(|| (index(), strangers.bump())));
                thread::sleep(Duration::from_millis(20));
                assert_eq!(strangers.get(), 0, "two threads have one index");
            });
        });
    });
}

#[test]
fn a_call_inside_blocking_lends_only_to_its_descendants() {
    with_one_index(|pool| {
        let strangers = &Counter::default();
        thread::scope(|threads| {
            let stolen = || {
                threads.spawn(|| pool.install(|| (index(), strangers.bump())));
                thread::sleep(Duration::from_millis(20));
                assert_eq!(strangers.get(), 0, "a stranger has borrowed the index");
            };
            pool.install(|| tussah::blocking(|| join_with_an_index(pool, stolen)));
        });
    });
}

#[test]
fn a_stranger_gets_no_index_from_a_thread_whose_call_is_running() {
    with_one_index(|pool| {
        let (lock, is_locked) = (Mutex::new(0), Signal::default());
        thread::scope(|threads| {
            threads.spawn(|| {
                is_locked.wait();
                pool.install(|| (index(), *lock.lock().unwrap() *= 2));
            });
            let mut value = lock.lock().unwrap();
            join_with_an_index(pool, || {
                tussah::blocking(|| ());
                is_locked.raise();
                // Nothing depends on the pause. It makes it likely that the stranger has asked.
                thread::sleep(Duration::from_millis(20));
            });
            *value += 1;
        });
        assert_eq!(lock.into_inner().unwrap(), 2);
    });
}

/// Tasks hold all other indices, so rank 0 has to borrow that of rank 1, which waits at a barrier.
/// It then waits for its lender: at a further barrier, or at the team's end.
#[test]
fn a_thread_that_has_borrowed_an_index_may_wait_for_its_lender() {
    let size_and_barriers = [2, 3, 8, 64].into_iter().flat_map(|size| [(size, 1), (size, 3)]);
    for (size, barriers) in size_and_barriers {
        watched(&format!("{size} threads, {barriers} barriers"), || {
            let pool = warm(ThreadPoolBuilder::new().num_threads(size));
            let (holding, lender_has_one) = (Barrier::new(size), Signal::default());
            pool.in_place_scope(|scope| {
                let holding = &holding;
                (1..size)
                    .for_each(|_| scope.spawn(|_| _ = (index(), holding.wait(), holding.wait())));
                holding.wait();
                let indices = pool.team(2, |team| {
                    if team.rank() == 0 {
                        lender_has_one.wait();
                    }
                    let first = index();
                    lender_has_one.raise();
                    (0..barriers).for_each(|_| _ = team.barrier());
                    [first, index()]
                });
                holding.wait();
                assert_eq!(indices, [[indices[0][0]; 2]; 2]);
            });
        });
    }
}

/// Workers are busy for the first of them, so the later ones are queued behind others.
#[test]
fn a_backlog_of_broadcasts_runs_in_order_on_each_worker() {
    for size in [1, 2, 3, 8, 64] {
        watched(&format!("{size} threads"), || {
            let pool = warm(ThreadPoolBuilder::new().num_threads(size).caller_works(false));
            let logs = Vec::from_iter((0..size).map(|_| Mutex::new(Vec::new())));
            let workers = pool.broadcast(|_| thread::current().id());
            let (logs, are_posted) = (&logs, &Signal::default());
            pool.in_place_scope(|scope| {
                for number in 0..200 {
                    scope.spawn_broadcast(move |scope, context| {
                        are_posted.wait();
                        logs[context.index()]
                            .lock()
                            .unwrap()
                            .push((number, thread::current().id()));
                        // With a task of its own, a worker lets its index go between broadcasts.
                        (number % 7 == 0).then(|| scope.spawn(|_| _ = index()));
                    });
                }
                are_posted.raise();
            });
            for (log, worker) in logs.iter().zip(workers) {
                assert_eq!(*log.lock().unwrap(), Vec::from_iter((0..200).map(|it| (it, worker))));
            }
        });
    }
}

#[test]
fn a_backlog_of_broadcasts_does_not_wait_for_workers_that_block() {
    for size in [2, 3, 8, 64] {
        watched(&format!("{size} threads"), || {
            let pool = warm(ThreadPoolBuilder::new().num_threads(size).caller_works(false));
            let [has_blocked, are_done] = &<[Signal; 2]>::default();
            let (sender, receiver) = std::sync::mpsc::channel();
            pool.in_place_scope(|scope| {
                scope.spawn_broadcast(|_, context| {
                    if context.index() == size / 2 {
                        tussah::blocking(|| (has_blocked.raise(), are_done.wait()));
                    }
                });
                has_blocked.wait();
                for sender in vec![sender; 20] {
                    pool.spawn_broadcast(move |context| sender.send(context.index()).unwrap());
                }
                let mut counts = vec![0; size];
                receiver.iter().for_each(|index| counts[index] += 1);
                are_done.raise();
                assert_eq!(counts, vec![20; size]);
            });
        });
    }
}
