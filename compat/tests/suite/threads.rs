//! Which threads run the work, and how they start.

use std::cell::Cell;
use std::hint::black_box;
use std::{io, thread};

use rayon::{ThreadPoolBuilder, Yield};

use crate::common::*;
use crate::support::*;

thread_local! {
    static MARK: Cell<Option<usize>> = const { Cell::new(None) };
}

#[test]
fn work_runs_on_workers_with_their_names_and_thread_locals() {
    each_rayon_builder(|builder, _| {
        let builder = builder().thread_name(|index| format!("worker-{index}"));
        let pool = builder.start_handler(|index| MARK.set(Some(index))).build().unwrap();
        let probe = || (rayon::current_thread_index(), thread_name(), MARK.get());
        for (place, (index, name, mark)) in in_all_closures(|calls| pool.install(calls), probe) {
            assert_eq!((name, mark), (format!("worker-{}", index.unwrap()), index), "{place}");
        }
    });
}

#[test]
fn work_sees_the_thread_locals_of_a_scoped_wrapper() {
    each_rayon_builder(|builder, _| {
        let wrapper = |worker: rayon::ThreadBuilder| {
            MARK.set(Some(worker.index()));
            worker.run();
        };
        let probe = || (rayon::current_thread_index(), MARK.get());
        let seen = builder()
            .build_scoped(wrapper, |pool| in_all_closures(|calls| pool.install(calls), probe));
        for (place, (index, mark)) in seen.unwrap() {
            assert_eq!(mark, Some(index.unwrap()), "{place}");
        }
    });
}

/// A stack that is too small ends the process.
#[test]
fn work_has_the_stack_that_was_asked_for() {
    fn descend(levels: usize) -> usize {
        let frame = [1_u8; 1 << 16];
        let frame = black_box(&frame);
        if levels == 0 { 0 } else { descend(levels - 1) + usize::from(frame[levels]) }
    }
    let report = in_clean_child(&[], &|| {
        let builder = || ThreadPoolBuilder::new().num_threads(2).stack_size(64 << 20);
        let pool = builder().build().unwrap();
        builder().build_global().unwrap();
        let deep = || descend(256);
        format!("{:?} {:?}", pool.join(deep, deep), rayon::join(deep, deep))
    });
    assert_eq!(report, "(256, 256) (256, 256)");
}

#[test]
fn an_outside_caller_hands_over_and_blocks_though_no_worker_is_free() {
    each_pool_with_free(1, |pool| {
        let (busy, log) = (Signal::default(), Log::new());
        thread::scope(|threads| {
            threads.spawn(|| {
                busy.wait();
                pool.install(|| log.push(("ran", here())));
                log.push(("returned", here()));
            });
            let worker = pool.install(|| {
                busy.raise();
                until(|| rayon::yield_now() == Some(Yield::Executed) || log.len() > 0);
                here()
            });
            let events = log.take(2);
            assert_eq!((events[0], events[1].0), (("ran", worker), "returned"));
        });
    });
}

#[test]
fn threads_are_spawned_in_order_before_the_build_returns() {
    each_rayon_builder(|builder, size| {
        let mut spawned = Vec::new();
        let builder = builder().thread_name(|index| index.to_string()).stack_size(1 << 20);
        let builder = builder.spawn_handler(|worker| {
            spawned.push((worker.index(), worker.name().map(str::to_owned), worker.stack_size()));
            thread::Builder::new().spawn(|| worker.run()).map(drop)
        });
        let _pool = builder.build().unwrap();
        let expected = (0..size).map(|index| (index, Some(index.to_string()), Some(1 << 20)));
        assert_eq!(spawned, Vec::from_iter(expected));
    });
}

#[test]
fn threads_start_with_no_work_to_do() {
    each_rayon_builder(|builder, size| {
        let started = Log::new();
        let log = started.clone();
        let _pool = builder().start_handler(move |index| log.push(index)).build().unwrap();
        let mut started = started.take(size);
        started.sort();
        assert_eq!(started, Vec::from_iter(0..size));
    });
}

#[test]
fn a_failed_build_stops_the_threads_that_it_started() {
    each_rayon_builder(|builder, size| {
        for refused in [0, size / 2, size - 1] {
            let (mut asked, mut threads) = (0, Vec::new());
            let builder = builder().spawn_handler(|worker| {
                asked += 1;
                if worker.index() == refused {
                    return Err(io::Error::other("no more threads"));
                }
                threads.push(thread::spawn(|| worker.run()));
                Ok(())
            });
            assert_eq!(builder.build().unwrap_err().to_string(), "no more threads");
            assert_eq!((asked, threads.len()), (refused + 1, refused));
            threads.into_iter().for_each(|thread| thread.join().unwrap());
        }
    });
}

#[test]
fn use_current_thread_makes_the_caller_index_0() {
    for size in SIZES {
        let test = || {
            let mut spawned = Vec::new();
            let builder = ThreadPoolBuilder::new().num_threads(size).use_current_thread();
            let builder = builder.spawn_handler(|worker| {
                spawned.push(worker.index());
                thread::Builder::new().spawn(|| worker.run()).map(drop)
            });
            let pool = builder.build().unwrap();
            assert_eq!(spawned, Vec::from_iter(1..size));
            assert_eq!(pool.current_thread_index(), Some(0));
            assert_eq!(rayon::current_thread_index(), Some(0));
            assert_eq!((rayon::current_num_threads(), pool.install(here)), (size, here()));
            let probe = || (rayon::current_thread_index(), here());
            for (place, (index, thread)) in in_awaited_closures(probe) {
                assert_eq!(index == Some(0), thread == here(), "{place}");
            }
        };
        watched(&format!("{size} threads"), || without_history(test));
    }
}

#[test]
fn use_current_thread_fails_on_a_thread_that_is_in_a_pool() {
    let adopt = || {
        let built = ThreadPoolBuilder::new().num_threads(2).use_current_thread().build();
        built.map(drop).map_err(|error| error.to_string())
    };
    let refusal = Err("this thread is in a pool already, so it cannot be a new one's".to_owned());
    each_rayon_pool(|pool, _| assert_eq!(pool.install(adopt), refusal));
    let twice = watched("twice", || without_history(|| (adopt(), adopt())));
    assert_eq!(twice, (Ok(()), refusal));
}
