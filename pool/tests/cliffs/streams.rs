//! One caller's tasks that keep coming must leave other callers their share.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use tussah::{ThreadPool, ThreadPoolBuilder};

use crate::support::*;
use crate::{Call, slow_item};

/// Calls `other` while a call in `pool` keeps its detached tasks well ahead of the workers.
fn beside_a_stream(pool: &ThreadPool, other: Call<'_>) {
    let (is_over, is_ahead) = (AtomicBool::new(false), Signal::default());
    let stream = || {
        let unfinished = Arc::new(());
        while !is_over.load(Relaxed) {
            while Arc::strong_count(&unfinished) < 200 {
                let count = Arc::clone(&unfinished);
                tussah::spawn(move || (slow_item(), drop(count)).1);
            }
            is_ahead.raise();
            thread::yield_now();
        }
    };
    thread::scope(|threads| {
        threads.spawn(|| pool.install(stream));
        is_ahead.wait();
        other();
        is_over.store(true, Relaxed);
    });
}

#[test]
fn a_stream_of_spawns_starves_no_scope_and_no_task() {
    for works in [false, true] {
        watched("a pool of three", || {
            let pool = ThreadPoolBuilder::new().num_threads(3).caller_works(works).build().unwrap();
            beside_a_stream(&pool, &|| {
                let has_run = Signal::default();
                pool.in_place_scope(|scope| (scope.spawn(|_| has_run.raise()), has_run.wait()));
                let [inside, outside] = [(); 2].map(|()| Arc::new(Signal::default()));
                let raised = (Arc::clone(&inside), Arc::clone(&outside));
                pool.install(|| tussah::spawn(move || raised.0.raise()));
                pool.spawn(move || raised.1.raise());
                inside.wait();
                outside.wait();
            });
        });
    }
}

#[test]
fn a_call_does_not_wait_for_a_scope_that_has_a_detached_task_behind_it() {
    watched("a pool of three", || {
        let pool = ThreadPoolBuilder::new().num_threads(3).caller_works(false).build().unwrap();
        let (is_queued, is_over) = (Signal::default(), AtomicBool::new(false));
        let task = |_: &tussah::Scope<'_>| {
            (!is_over.load(Relaxed)).then(|| thread::sleep(Duration::from_millis(50)));
        };
        thread::scope(|threads| {
            threads.spawn(|| {
                pool.scope(|scope| {
                    (0..20_000).for_each(|_| scope.spawn(task));
                    tussah::spawn(|| ());
                    is_queued.raise();
                });
            });
            is_queued.wait();
            pool.install(|| is_over.store(true, Relaxed));
        });
    });
}

#[test]
fn a_scope_whose_tasks_each_detach_one_lets_a_call_in() {
    fn poll<'a>(scope: &tussah::Scope<'a>, has_begun: &'a Signal, is_over: &'a AtomicBool) {
        has_begun.raise();
        if !is_over.load(Relaxed) {
            scope.spawn(|scope| poll(scope, has_begun, is_over));
            tussah::spawn(|| ());
        }
    }
    watched("a pool of one", || {
        let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let (has_begun, is_over) = (Signal::default(), Arc::new(AtomicBool::new(false)));
        let ended = Arc::clone(&is_over);
        thread::scope(|threads| {
            threads.spawn(|| (has_begun.wait(), pool.spawn(move || ended.store(true, Relaxed))));
            pool.scope(|scope| poll(scope, &has_begun, &is_over));
        });
    });
}

#[test]
fn many_chains_of_spawn_fifo_give_way_after_as_many_laps_as_one() {
    const CHAINS: usize = 100;
    fn link(links: Arc<Counter>, is_over: Arc<AtomicBool>) {
        links.bump();
        (!is_over.load(Relaxed)).then(|| tussah::spawn_fifo(move || link(links, is_over)));
    }
    watched("a pool of one", || {
        let pool = Arc::new(ThreadPoolBuilder::new().num_threads(1).build().unwrap());
        let (links, is_over) = (Arc::new(Counter::default()), Arc::new(AtomicBool::new(false)));
        let (shared, counted, ended) =
            (Arc::clone(&pool), Arc::clone(&links), Arc::clone(&is_over));
        pool.spawn(move || {
            for (links, is_over) in vec![(counted, Arc::clone(&ended)); CHAINS] {
                tussah::spawn_fifo(move || link(links, is_over));
            }
            let end = move || shared.spawn(move || ended.store(true, Relaxed));
            thread::spawn(end).join().unwrap();
        });
        until(|| is_over.load(Relaxed));
        assert!(links.get() < 100 * CHAINS, "{} links", links.get());
    });
}

#[test]
fn a_chain_gives_way_to_a_fork_before_a_newer_task() {
    fn poll(is_over: Arc<AtomicBool>) {
        (!is_over.load(Relaxed)).then(|| tussah::spawn_fifo(move || poll(is_over)));
    }
    watched("a pool of two", || {
        let pool = warm(ThreadPoolBuilder::new().num_threads(2).caller_works(false));
        let [has_begun, is_published, has_run] = [(); 3].map(|()| Arc::new(Signal::default()));
        let is_over = Arc::new(AtomicBool::new(false));
        let chain = (Arc::clone(&has_begun), Arc::clone(&is_published), Arc::clone(&is_over));
        pool.spawn(move || (chain.0.raise(), chain.1.wait(), poll(chain.2)).2);
        has_begun.wait();
        let first = || {
            let awaited = Arc::clone(&has_run);
            thread::scope(|outside| _ = outside.spawn(|| pool.spawn(move || awaited.wait())));
            is_published.raise();
            has_run.wait();
        };
        pool.join(first, || has_run.raise());
        is_over.store(true, Relaxed);
    });
}

/// Keeps the tasks of that many nested scopes well ahead of the workers, until it `is_over`. With
/// one scope, each task spawns two more.
fn feed_scopes(pool: &ThreadPool, scopes: usize, is_ahead: &Signal, is_over: &AtomicBool) {
    let unfinished = Arc::new(());
    pool.in_place_scope(|outer| {
        pool.in_place_scope(|inner| {
            for turn in (0..).take_while(|_| !is_over.load(Relaxed)) {
                until(|| Arc::strong_count(&unfinished) < 200);
                let count = Arc::clone(&unfinished);
                [inner, outer][turn % scopes].spawn(move |scope| {
                    slow_item();
                    drop(count);
                    (0..2).filter(|_| scopes == 1).for_each(|_| scope.spawn(|_| ()));
                });
                (turn == 300).then(|| is_ahead.raise());
            }
        });
    });
}

/// rayon queues such tasks with the calls, and takes any fork first.
#[test]
fn scopes_that_are_fed_from_outside_starve_no_task_no_call_and_no_fork() {
    let forms = [1, 2, 3].into_iter().flat_map(|size| [(size, false), (size, true)]);
    for ((size, works), scopes) in forms.flat_map(|form| [(form, 1), (form, 2)]) {
        watched(&format!("{size} threads, {scopes} scopes, caller works: {works}"), || {
            let pool = warm(ThreadPoolBuilder::new().num_threads(size).caller_works(works));
            let (is_ahead, is_over) = (Signal::default(), AtomicBool::new(false));
            thread::scope(|threads| {
                threads.spawn(|| feed_scopes(&pool, scopes, &is_ahead, &is_over));
                is_ahead.wait();
                let has_run = Arc::new(Signal::default());
                let raised = Arc::clone(&has_run);
                pool.spawn(move || raised.raise());
                has_run.wait();
                let [forks, tasks] = <[Visitors; 2]>::default();
                pool.install(|| join_leaves(size, &|| forks.meet(size)));
                pool.scope(|scope| (0..size).for_each(|_| scope.spawn(|_| tasks.meet(size))));
                is_over.store(true, Relaxed);
            });
        });
    }
}
