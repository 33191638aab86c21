//! Programs that ask for thread indices, broadcast or yield, and so count on rayon's `n` threads.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::thread;

use tussah::prelude::*;
use tussah::{ThreadPoolBuilder, Yield, current_thread_index, yield_local, yield_now};

use crate::slow_item;
use crate::support::*;

/// Asks for its thread's index under a lock.
fn say(log: &Mutex<Vec<usize>>) {
    log.lock().unwrap().push(current_thread_index().unwrap());
}

fn log_an_item(log: &Mutex<Vec<usize>>) {
    say(log);
    slow_item();
    say(log);
}

#[test]
fn the_owner_of_a_first_scope_does_not_join_in_beside_all_workers() {
    each_builder(|builder, size| {
        let (pool, log) = (builder().build().unwrap(), Mutex::default());
        let ([workers, asked], owner) = (<[Visitors; 2]>::default(), thread::current().id());
        let task = || {
            (thread::current().id() != owner).then(|| workers.meet(size));
            say(&log);
            asked.note();
            (0..10).for_each(|_| log_an_item(&log));
        };
        pool.scope(|scope| {
            (0..2 * size).for_each(|_| scope.spawn(|_| task()));
            until(|| asked.count() == size);
        });
        assert_eq!(log.into_inner().unwrap().len(), 42 * size);
    });
}

#[test]
fn but_it_does_beside_one_that_blocks() {
    watched("one worker", || {
        let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let [has_asked, has_run] = <[Signal; 2]>::default();
        pool.scope(|scope| {
            scope.spawn(|_| {
                current_thread_index();
                has_asked.raise();
                tussah::blocking(|| has_run.wait());
            });
            has_asked.wait();
            scope.spawn(|_| has_run.raise());
        });
    });
}

#[test]
fn and_it_wants_no_index_once_the_tasks_have_gone() {
    for _ in 0..20 {
        watched("one worker", || {
            let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
            let (has_asked, has_ended) = (Signal::default(), Arc::new(Signal::default()));
            let end = Arc::clone(&has_ended);
            pool.in_place_scope(|scope| {
                scope.spawn(|_| (current_thread_index(), has_asked.raise(), slow_item()).2);
                has_asked.wait();
                scope.spawn(|_| ());
                pool.spawn(move || (current_thread_index(), end.wait()).1);
            });
            has_ended.raise();
        });
    }
}

#[test]
fn from_then_on_a_scope_has_no_more_threads_than_indices() {
    each_builder(|builder, size| {
        let log = Mutex::default();
        let scope = || {
            tussah::scope(|scope| {
                log_an_item(&log);
                (0..2 * size).for_each(|_| scope.spawn(|_| log_an_item(&log)));
                (0..10).for_each(|_| log_an_item(&log));
            });
        };
        // In the call that first asks, and in one that is handed over.
        let pool = warm(builder());
        (0..2).for_each(|_| pool.install(scope));
        assert_eq!(log.into_inner().unwrap().len(), 4 * (2 * size + 11));
    });
}

#[test]
fn nor_have_later_callers() {
    each_builder(|builder, size| {
        let (pool, log) = (builder().limit_callers(false).build().unwrap(), Mutex::default());
        pool.install(current_thread_index);
        let call = || (0..10).into_par_iter().for_each(|_| log_an_item(&log));
        on_callers(size + 3, |_| pool.install(call));
        assert_eq!(log.into_inner().unwrap().len(), 20 * (size + 3));
    });
}

#[test]
fn every_call_after_a_broadcast_finds_its_thread_locals() {
    thread_local!(static IS_SET: Cell<bool> = const { Cell::new(false) });
    each_pool(|pool, _| {
        pool.broadcast(|_| IS_SET.set(true));
        let check = || assert!(IS_SET.get());
        pool.install(check);
        pool.join(check, check);
        pool.in_place_scope(|scope| (0..20).for_each(|_| scope.spawn(|_| check())));
    });
}

#[test]
fn work_in_another_pool_is_not_in_this_one() {
    each_pool(|outer, _| {
        let inner = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let ask = || {
            (
                outer.current_thread_index(),
                outer.current_thread_has_pending_tasks(),
                outer.yield_now(),
            )
        };
        assert_eq!(outer.install(|| inner.install(ask)), (None, None, None));
    });
}

#[test]
fn a_task_keeps_its_index_while_it_drops_a_pool() {
    each_pool(|pool, size| {
        let arenas = Vec::from_iter((0..size).map(|_| Mutex::new(())));
        let (_, threads) = (pool.install(current_thread_index), Visitors::default());
        let task = || {
            let _arena = arenas[current_thread_index().unwrap()].try_lock().expect("it is in use");
            threads.note();
            drop(warm(ThreadPoolBuilder::new().num_threads(2)));
        };
        pool.scope(|scope| (0..100 + size).for_each(|_| scope.spawn(|_| task())));
        assert!(threads.count() <= size);
    });
}

#[test]
fn unless_that_pools_handlers_may_need_its_own() {
    watched("one worker", || {
        let outer = Arc::new(warm(ThreadPoolBuilder::new().num_threads(1).caller_works(false)));
        let (shared, has_begun) = (Arc::clone(&outer), Arc::new(Signal::default()));
        let begins = Arc::clone(&has_begun);
        let handler = move |_| (begins.raise(), shared.install(|| ())).1;
        outer.install(|| {
            let inner = ThreadPoolBuilder::new().num_threads(2).start_handler(handler);
            let inner = inner.caller_works(true).build().unwrap();
            inner.join(|| has_begun.wait(), || ());
        });
    });
}

#[test]
fn tasks_that_each_yield_do_not_pile_up_on_the_stack() {
    thread_local!(static DEPTH: Cell<usize> = const { Cell::new(0) });
    each_pool(|pool, _| {
        for (yields, most) in [(1, 33), (20, 97)] {
            let deepest = AtomicUsize::new(0);
            let task = || {
                deepest.fetch_max(DEPTH.replace(DEPTH.get() + 1) + 1, SeqCst);
                (0..yields).for_each(|_| _ = yield_now());
                DEPTH.set(DEPTH.get() - 1);
            };
            pool.scope(|scope| (0..200).for_each(|_| scope.spawn(|_| task())));
            assert!(deepest.load(SeqCst) <= most, "{deepest:?} were on one stack");
        }
    });
}

#[test]
fn a_deep_yield_still_gets_other_work_if_it_goes_on_asking() {
    each_pool(|pool, _| {
        let begun = Counter::default();
        let task = || {
            begun.bump();
            while yield_now() == Some(Yield::Executed) {}
            assert_eq!(begun.get(), 70);
        };
        with_workers_blocked(pool, || {
            pool.scope(|scope| (0..70).for_each(|_| scope.spawn(|_| task())))
        });
    });
}

#[test]
fn and_its_own_task_at_once() {
    fn descend(levels: usize) {
        let (sender, receiver) = mpsc::channel();
        tussah::spawn(move || sender.send((levels > 0).then(|| descend(levels - 1))).unwrap());
        yield_local();
        receiver.try_recv().unwrap();
    }
    each_pool(|pool, _| with_workers_blocked(pool, || pool.install(|| descend(70))));
}

#[test]
fn a_scope_that_waits_for_an_index_ends_with_its_last_task() {
    watched("one thread", || {
        let pool = ThreadPoolBuilder::new().num_threads(1).limit_callers(false).build().unwrap();
        let [has_begun, has_index, is_over] = &<[Signal; 3]>::default();
        let keep_index = || (current_thread_index(), has_index.raise(), is_over.wait());
        thread::scope(|callers| {
            callers.spawn(|| (has_begun.wait(), pool.install(keep_index)));
            pool.in_place_scope(|scope| {
                // It outlasts the body, and never asks.
                scope.spawn(|_| {
                    _ = (has_begun.raise(), has_index.wait(), (0..50).for_each(|_| slow_item()))
                });
                has_index.wait();
            });
            is_over.raise();
        });
    });
}

#[test]
fn a_broadcast_may_call_the_pool_for_which_its_worker_waits_already() {
    watched("two pools of one", || {
        let [first, second] = [(); 2].map(|()| warm(ThreadPoolBuilder::new().num_threads(1)));
        let [is_full, has_called, has_called_again] = &<[Signal; 3]>::default();
        let pause = || (0..50).for_each(|_| slow_item());
        first.broadcast(|_| ());
        thread::scope(|callers| {
            callers
                .spawn(|| second.install(|| (is_full.raise(), has_called_again.wait(), pause())));
            is_full.wait();
            callers.spawn(|| first.install(|| (has_called.raise(), second.install(|| ()))));
            has_called.wait();
            // The turn goes to the call that is beneath this one.
            first.broadcast(|_| (has_called_again.raise(), second.install(|| ())));
        });
    });
}

#[test]
fn a_caller_that_has_asked_for_an_index_still_runs_the_task_that_it_waits_for() {
    each_pool(|pool, _| {
        let wait = || (current_thread_index(), pool.spawn_with_handle(|| 7).wait().unwrap()).1;
        assert_eq!(with_workers_blocked(pool, || pool.install(wait)), 7);
    });
}

#[test]
fn a_call_that_comes_back_is_served_though_a_yield_was_running_when_its_worker_began_to_wait() {
    watched("two pools", || {
        let home = ThreadPoolBuilder::new().num_threads(1).caller_works(false).build().unwrap();
        let other = warm(ThreadPoolBuilder::new().num_threads(3));
        let pause = |millis| thread::sleep(std::time::Duration::from_millis(millis));
        let member = |team: &tussah::Team<'_>| {
            match team.rank() {
                0 => pause(40),
                1 => home.install(|| ()),
                _ => _ = (pause(20), tussah::spawn(move || pause(40)), yield_local()),
            }
            _ = team.barrier();
        };
        assert_eq!(home.install(|| other.team(3, member)).len(), 3);
    });
}

#[test]
fn a_broadcast_that_is_blocked_keeps_no_turn_that_its_worker_was_waiting_for() {
    for is_in_a_thief in [false, true] {
        watched(&format!("in a thief: {is_in_a_thief}"), || {
            let [first, second] =
                [2, 1].map(|size| warm(ThreadPoolBuilder::new().num_threads(size)));
            let [is_full, has_called, has_blocked, is_over] = &<[Signal; 4]>::default();
            let (waiter, block) = (OnceLock::new(), || (has_blocked.raise(), is_over.wait()).1);
            let on_waiter = || match is_in_a_thief {
                true => _ = tussah::join(|| has_blocked.wait(), || tussah::blocking(block)),
                false => tussah::blocking(block),
            };
            first.broadcast(|_| ());
            on_callers(4, |caller| match caller {
                0 => second.install(|| (is_full.raise(), has_blocked.wait()).1),
                1 => first.install(|| {
                    waiter.set(thread::current().id()).unwrap();
                    (is_full.wait(), has_called.raise(), second.install(|| ())).2
                }),
                2 => {
                    has_called.wait();
                    first.broadcast(|_| {
                        (waiter.get() == Some(&thread::current().id())).then(on_waiter)
                    });
                }
                _ => (has_blocked.wait(), second.install(|| ()), is_over.raise()).2,
            });
        });
    }
}

#[test]
fn nor_does_its_worker_then_wait_behind_a_caller_that_has_passed_it() {
    watched("two pools of one", || {
        let [first, second] = [(); 2].map(|()| warm(ThreadPoolBuilder::new().num_threads(1)));
        let [is_full, has_called, has_blocked, has_passed, has_run] = &<[Signal; 5]>::default();
        first.broadcast(|_| ());
        on_callers(4, |caller| match caller {
            0 => second.install(|| (is_full.raise(), has_blocked.wait()).1),
            1 => first.install(|| {
                (is_full.wait(), has_called.raise(), second.install(|| has_run.raise())).2
            }),
            2 => {
                has_called.wait();
                first.broadcast(|_| tussah::blocking(|| (has_blocked.raise(), has_passed.wait())));
            }
            _ => (has_blocked.wait(), second.install(|| (has_passed.raise(), has_run.wait()).1)).1,
        });
    });
}

#[test]
fn the_operator_of_a_scan_or_of_a_team_may_broadcast() {
    each_pool(|pool, size| {
        let add = |a: usize, b: usize| (tussah::broadcast(|_| thread::yield_now()), a + b).1;
        let mut sums = [1; 24];
        pool.install(|| sums.par_scan_inclusive(add));
        assert!(sums.into_iter().eq(1..=24));
        let totals = pool.team(size, |team| (team.reduce(1, add), Some(team.size())));
        assert!(totals.iter().all(|(total, size)| total == size));
    });
}
