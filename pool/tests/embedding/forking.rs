//! The child of a `fork`. Each case forks in a process of its own, where no other test holds a
//! lock.
#![cfg(unix)]

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;

use tussah::prelude::*;
use tussah::{Schedule, ThreadPool, ThreadPoolBuilder};

use crate::support::*;

/// Runs `body` in a forked child, and fails if it panics or hangs there.
pub fn forked(body: impl FnOnce()) {
    // SAFETY: the child runs only `body`, and never returns.
    let child = unsafe { libc::fork() };
    if child == 0 {
        // SAFETY: the call has no preconditions. The alarm is the child's watchdog.
        unsafe { libc::alarm(60) };
        let failed = panic::catch_unwind(AssertUnwindSafe(body)).is_err();
        // SAFETY: the call has no preconditions.
        unsafe { libc::_exit(failed.into()) };
    }
    let mut status = -1;
    // SAFETY: the status is a place for an integer.
    assert_eq!((unsafe { libc::waitpid(child, &mut status, 0) }, status), (child, 0));
}

/// Sees the current pool give a right result, and bring all its threads together.
fn use_all_threads() {
    let (size, all) = (tussah::current_num_threads(), Visitors::default());
    assert_eq!((1..=1000).into_par_iter().sum::<u32>(), 500_500);
    join_leaves(size, &|| all.meet(size));
}

/// Runs `body` while two other threads keep `pool` busy.
fn while_busy(pool: &ThreadPool, body: impl FnOnce()) {
    let (stop, rounds) = (AtomicBool::new(false), Counter::default());
    let busy = || {
        while !stop.load(SeqCst) {
            pool.parallel_for(0..50, Schedule::Dynamic, |_| join_leaves(4, &thread::yield_now));
            pool.spawn(|| ());
            rounds.bump();
        }
    };
    thread::scope(|threads| {
        let _stop = OnDrop(|| stop.store(true, SeqCst));
        (0..2).for_each(|_| _ = threads.spawn(busy));
        until(|| rounds.get() > 2);
        body();
    });
}

fn in_own_process(test: impl Fn()) {
    in_child(&[("TUSSAH_NUM_THREADS", "3")], &|| (test(), "done".to_owned()).1);
}

#[test]
fn the_child_of_a_busy_pool_finishes_and_regains_workers() {
    in_own_process(|| {
        let global = tussah::global_pool();
        while_busy(global, || (0..20).for_each(|_| forked(use_all_threads)));
        for (size, caller_works) in SIZES.into_iter().flat_map(|size| [(size, true), (size, false)])
        {
            let pool = warm(ThreadPoolBuilder::new().num_threads(size).caller_works(caller_works));
            let in_child = || {
                pool.install(use_all_threads);
                assert_eq!(pollster::block_on(pool.spawn_with_handle(|| 7)).unwrap(), 7);
                forked(|| pool.install(use_all_threads));
            };
            while_busy(&pool, || (0..3).for_each(|_| forked(in_child)));
            pool.install(use_all_threads);
        }
    });
}

#[test]
fn a_fork_while_workers_start_and_exit_leaves_the_child_able_to_start_its_own() {
    in_own_process(|| {
        for _ in 0..200 {
            let pool = ThreadPoolBuilder::new().num_threads(3).build().unwrap();
            warm(ThreadPoolBuilder::new().num_threads(4)).spawn(std::thread::yield_now);
            pool.parallel_for(0..3, Schedule::Static, drop);
            forked(|| pool.install(use_all_threads));
        }
    });
}

#[test]
fn the_child_may_end_the_pool_and_fork_from_inside_it() {
    in_own_process(|| {
        for end in [drop, ThreadPool::shutdown] {
            let mut pool = Some(warm(ThreadPoolBuilder::new().num_threads(2)));
            forked(|| end(pool.take().unwrap()));
            // The child's threads reuse the stacks of those that are gone, so it may borrow from
            // none.
            let pool = &*Box::leak(Box::new(pool.unwrap()));
            let (pair, token) = (Visitors::default(), tussah::CancelToken::new());
            let in_child = move || {
                assert_eq!(tussah::check_cancelled(), Ok(()));
                use_all_threads();
                pool.install(use_all_threads);
            };
            token.cancel();
            token.run(|| {
                pool.parallel_for(0..2, Schedule::Static, |_| (pair.meet(2), forked(in_child)).1)
            });
        }
    });
}

#[test]
fn a_spawn_handlers_pool_is_the_caller_alone_in_the_child() {
    in_own_process(|| {
        let with_pool = |pool: &ThreadPool| {
            pool.warm_up().unwrap();
            forked(|| {
                let caller = thread::current().id();
                pool.parallel_for(0..99, Schedule::Static, |_| {
                    assert_eq!(thread::current().id(), caller)
                });
            });
        };
        ThreadPoolBuilder::new().build_scoped(tussah::ThreadBuilder::run, with_pool).unwrap();
    });
}

#[test]
fn the_child_does_not_wait_for_its_parents_build_of_the_global_pool() {
    in_own_process(|| {
        let (began, has_forked) = (Signal::default(), Signal::default());
        let spawn = |worker: tussah::ThreadBuilder| {
            began.raise();
            has_forked.wait();
            thread::Builder::new().spawn(|| worker.run()).map(drop)
        };
        thread::scope(|threads| {
            threads.spawn(|| ThreadPoolBuilder::new().spawn_handler(spawn).build_global().unwrap());
            began.wait();
            let _raise = OnDrop(|| has_forked.raise());
            forked(use_all_threads);
        });
    });
}
