//! What a worker does while it waits.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;
use std::thread::{self, ThreadId};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::common::*;
use crate::support::*;

/// Queues a job in `pool` from a thread outside it, blocks until it has run, and says where it did.
fn run_unrelated(pool: &ThreadPool) -> ThreadId {
    thread::scope(|threads| threads.spawn(|| pool.install(here)).join().unwrap())
}

#[test]
fn the_waiter_of_a_join_takes_an_unrelated_job() {
    each_pool_with_free(2, |pool| {
        let stolen = Signal::default();
        let (waiter, taker) =
            pool.join(|| (stolen.wait(), here()).1, || (stolen.raise(), run_unrelated(pool)).1);
        assert_eq!(taker, waiter);
    });
}

#[test]
fn the_waiter_of_a_scope_takes_an_unrelated_job() {
    each_pool_with_free(2, |pool| {
        let (stolen, mut taker) = (Signal::default(), None);
        let waiter = pool.scope(|scope| {
            scope.spawn(|_| {
                stolen.raise();
                taker = Some(run_unrelated(pool));
            });
            stolen.wait();
            here()
        });
        assert_eq!(taker, Some(waiter));
    });
}

#[test]
fn a_waiter_takes_a_detached_job_from_another_worker() {
    each_pool_with_free(2, |pool| {
        let stolen = Signal::default();
        let thief = || {
            stolen.raise();
            let (sender, receiver) = mpsc::channel();
            rayon::spawn(move || sender.send(here()).unwrap());
            receiver.recv().unwrap()
        };
        let (waiter, taker) = pool.join(|| (stolen.wait(), here()).1, thief);
        assert_eq!(taker, waiter);
    });
}

#[test]
fn a_waiter_takes_half_of_an_unrelated_join() {
    each_pool_with_free(3, |pool| {
        let (all, taken) = (Visitors::default(), Signal::default());
        thread::scope(|threads| {
            let unrelated = threads.spawn(|| {
                pool.install(|| {
                    all.meet(3);
                    rayon::join(|| taken.wait(), || (taken.raise(), here()).1).1
                })
            });
            let (waiter, ()) =
                pool.join(|| (all.meet(3), here()).1, || (all.meet(3), taken.wait()).1);
            assert_eq!(unrelated.join().unwrap(), waiter);
        });
    });
}

#[test]
fn a_worker_that_waits_on_another_pool_serves_its_own() {
    each_pool_with_free(1, |pool| {
        let (other, log) = (ThreadPoolBuilder::new().num_threads(1).build().unwrap(), Log::new());
        let back = || log.push(run_unrelated(pool));
        let worker = pool.install(|| {
            other.install(back);
            other.join(back, back);
            other.scope(|scope| scope.spawn(|_| back()));
            other.in_place_scope(|scope| scope.spawn(|_| back()));
            other.broadcast(|_| back());
            here()
        });
        assert_eq!(log.take(0), [worker; 6]);
    });
}

#[test]
fn two_pools_may_call_each_other_back_and_forth() {
    fn bounce(to: &ThreadPool, from: &ThreadPool, times: usize) -> usize {
        to.install(|| {
            assert!(to.current_thread_index().is_some() && from.current_thread_index().is_none());
            if times == 0 { 0 } else { 1 + bounce(from, to, times - 1) }
        })
    }
    each_rayon_builder(|builder, _| {
        assert_eq!(bounce(&builder().build().unwrap(), &builder().build().unwrap(), 20), 20);
    });
}

#[test]
fn waits_for_another_pool_stack_up_only_so_far() {
    watched("a loop whose items call another pool", || {
        let one = || rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let (outer, inner, begun, ended) = (one(), one(), Counter::default(), Counter::default());
        let (release, deepest) = (hold(&inner, 1), AtomicUsize::new(0));
        let item = || {
            let depth = begun.bump() - ended.get();
            deepest.fetch_max(depth, Relaxed);
            if depth == 65 {
                // The waiter still takes this, but only once it has passed over its own jobs.
                let release = std::sync::Arc::clone(&release);
                std::thread::scope(|threads| {
                    threads.spawn(|| outer.spawn(move || release.raise()));
                });
            }
            inner.install(|| ());
            ended.bump();
        };
        outer.scope(|scope| (0..10_000).for_each(|_| scope.spawn(|_| item())));
        assert_eq!((ended.get(), deepest.into_inner()), (10_000, 65));
    });
}

#[test]
fn a_worker_of_tussahs_serves_its_pool_while_it_waits_for_one_of_rayons() {
    each_builder(|builder, _| {
        let ours = builder().caller_works(false).build().unwrap();
        let theirs = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        assert_eq!(ours.install(|| theirs.install(|| ours.install(rayon_sum))), SUM);
        let scoped = || ours.in_place_scope(|scope| scope.spawn(|_| assert_eq!(rayon_sum(), SUM)));
        ours.install(|| theirs.install(scoped));
    });
}
