//! Every closure has an index, which no other thread has meanwhile.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;

use rayon::prelude::*;
use tussah::Schedule;

use crate::common::*;
use crate::support::*;

/// Makes a few of rayon's calls, whose closures give up the CPU in their seats and count 6 in all.
fn use_seats(seats: &Seats, count: &Counter) {
    let sit = || _ = seats.sit(|| (thread::yield_now(), count.bump()));
    rayon::join(sit, sit);
    rayon::scope(|scope| seats.sit(|| scope.spawn(|_| sit())));
    (0..3).into_par_iter().for_each(|_| sit());
}

#[test]
fn every_closure_has_its_workers_index() {
    each_rayon_pool(|pool, size| {
        let workers = pool.broadcast(|_| here());
        let probe = || (rayon::current_thread_index(), rayon::current_num_threads(), here());
        for (place, (index, count, thread)) in in_all_closures(|calls| pool.install(calls), probe) {
            assert_eq!((workers[index.expect(place)], count), (thread, size), "{place}");
        }
    });
}

#[test]
fn every_closure_has_an_index_on_a_pool_of_tussahs() {
    each_pool(|pool, size| {
        let probe = || (rayon::current_thread_index(), rayon::current_num_threads());
        for (place, (index, count)) in in_all_closures(|calls| pool.install(calls), probe) {
            assert!(index.expect(place) < count && count == size, "{place}: {index:?} of {count}");
        }
    });
}

#[test]
fn a_thread_has_no_index_in_a_pool_that_is_not_its_own() {
    each_rayon_builder(|builder, _| {
        let (pool, other) = (builder().build().unwrap(), builder().build().unwrap());
        assert_eq!((rayon::current_thread_index(), pool.current_thread_index()), (None, None));
        pool.broadcast(|context| {
            assert_eq!(pool.current_thread_index(), Some(context.index()));
            assert_eq!(other.current_thread_index(), None);
        });
    });
}

#[test]
fn a_caller_and_workers_that_meet_have_every_index_between_them() {
    each_pool(|pool, size| {
        let (all, log) = (Visitors::default(), Log::new());
        let meet = || {
            all.meet(size);
            log.push((rayon::current_thread_index().unwrap(), here()));
        };
        pool.install(|| {
            rayon::scope(|scope| {
                (1..size).for_each(|_| scope.spawn(|_| meet()));
                meet();
            });
        });
        let holders: HashMap<_, _> = log.take(size).into_iter().collect();
        assert!((0..size).all(|index| holders.contains_key(&index)), "{holders:?}");
        assert!(holders.values().any(|&thread| thread == here()));
    });
}

#[test]
fn tussah_loops_on_several_callers_threads_share_no_index() {
    each_pool(|pool, size| {
        let (seats, count) = (Seats::new(size), Counter::default());
        on_callers(4, |_| {
            for &schedule in Schedule::ALL {
                pool.install(|| {
                    tussah::parallel_for(0..4, schedule, |_| use_seats(&seats, &count))
                });
            }
        });
        assert_eq!(count.get(), 4 * Schedule::ALL.len() * 4 * 6);
    });
}

#[test]
fn tussah_loops_on_the_global_pool_share_no_index_with_outside_calls() {
    for size in SIZES {
        let report = in_clean_child(&[("TUSSAH_NUM_THREADS", &size.to_string())], &|| {
            let size = tussah::current_num_threads();
            let (seats, count) = (Seats::new(size), Counter::default());
            on_callers(4, |_| {
                for &schedule in Schedule::ALL {
                    tussah::parallel_for(0..3, schedule, |_| use_seats(&seats, &count));
                    use_seats(&seats, &count);
                }
            });
            format!("{size} {}", count.get())
        });
        assert_eq!(report, format!("{size} {}", 4 * Schedule::ALL.len() * 4 * 6));
    }
}

#[test]
fn a_resize_leaves_the_indices_as_they_were() {
    each_pool(|pool, size| {
        assert_eq!(pool.install(rayon::current_num_threads), size);
        let seats = Seats::new(size);
        for workers in [size + 5, 1, size + 1, size.div_ceil(2)] {
            pool.resize(workers).unwrap();
            let (all, count) = (Visitors::default(), Counter::default());
            let leaf = || {
                all.meet(workers);
                use_seats(&seats, &count);
            };
            pool.install(|| join_leaves(workers, &leaf));
            assert_eq!(count.get(), workers * 6);
            let indices = pool.install(|| rayon::broadcast(|at| seats.sit(|| at.index())));
            assert_eq!(indices, Vec::from_iter(0..size));
        }
    });
}

#[test]
fn no_index_is_shared_while_the_size_keeps_changing() {
    each_pool(|pool, size| {
        let seats = Seats::new(pool.install(rayon::current_num_threads));
        let (count, resizes, done) =
            (Counter::default(), Counter::default(), AtomicBool::new(false));
        thread::scope(|threads| {
            threads.spawn(|| {
                let mut sizes = fastrand::Rng::with_seed(size as u64);
                while !done.load(SeqCst) {
                    pool.resize(sizes.usize(1..=size + 3)).unwrap();
                    resizes.bump();
                    thread::yield_now();
                }
            });
            let _done = OnDrop(|| done.store(true, SeqCst));
            on_callers(3, |_| {
                for &schedule in Schedule::ALL {
                    let seen = resizes.get();
                    until(|| resizes.get() > seen);
                    pool.install(|| {
                        tussah::parallel_for(0..4, schedule, |_| use_seats(&seats, &count));
                        rayon::broadcast(|_| seats.sit(|| count.bump()));
                    });
                }
            });
        });
        assert_eq!(count.get(), 3 * Schedule::ALL.len() * (4 * 6 + size));
    });
}
