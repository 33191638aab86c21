//! Pipelines.

use std::cell::RefCell;
use std::sync::{Mutex, mpsc};
use std::{io, thread};

use tussah::flow::pipeline;
use tussah::prelude::*;
use tussah::{CancelToken, Cancelled};

use crate::support::{
    Census, Counter, OnDrop, Signal, Visitors, each_builder, each_pool, fail, on_callers, panic_of,
    peak_at_work, until, with_workers_blocked,
};

fn dawdle(n: u64) {
    (0..n.wrapping_mul(0x9E37_79B9) % 3).for_each(|_| thread::yield_now());
}

/// Each stage hashes, drops some items and may fail. One that is in order also keeps a running sum.
#[test]
fn random_chains_of_stages_give_what_sequential_code_does() {
    each_builder(|builder, size| {
        let mut rng = fastrand::Rng::with_seed(size as u64);
        let pools = [true, false].map(|works| builder().caller_works(works).build().unwrap());
        for round in 0..30 {
            let (len, limit) = (rng.u64(..120), [1, 2, 7, usize::MAX][rng.usize(..4)]);
            let stages =
                Vec::from_iter((0..rng.usize(..6)).map(|_| (rng.u8(..3), rng.u64(3..400))));
            let step = |key: u64, (at, n): (u64, u64)| match (n ^ key).wrapping_mul(31) {
                hash if hash % 211 == 0 => Err((at, key)),
                hash => Ok((hash % key != 0).then_some((at, hash >> 1))),
            };
            let stateful = |sum: &mut u64, (at, n): (u64, u64)| {
                *sum = sum.wrapping_add(n);
                (at, *sum)
            };

            let (mut sums, mut expected) = (vec![0; stages.len()], Vec::new());
            let ending: Result<(), (u64, u64)> = (0..len).try_for_each(|n| {
                let mut item = Some((n, n));
                for (&(kind, key), sum) in stages.iter().zip(&mut sums) {
                    let Some(kept) = item else { break };
                    item = step(key, if kind == 0 { stateful(sum, kept) } else { kept })?;
                }
                expected.extend(item);
                Ok(())
            });

            let (census, mut got) = (Census::default(), Vec::new());
            let mut chain = pipeline((0..len).map(|n| (census.make(), (n, n))), limit);
            for &(kind, key) in &stages {
                let (mut sum, alone) = (0, Mutex::new(()));
                let apply = move |counted, item: (u64, u64)| {
                    dawdle(item.1);
                    Ok(step(key, item)?.map(|item| (counted, item)))
                };
                let stage = match kind {
                    0 => chain.in_order().try_map(move |(it, n)| apply(it, stateful(&mut sum, n))),
                    1 => chain
                        .any_order()
                        .try_map(move |(it, n)| (alone.try_lock().unwrap(), apply(it, n)).1),
                    _ => chain.try_map(move |(it, n)| apply(it, n)),
                };
                chain = stage.filter_map(|item| item);
            }
            let last = chain.in_order();
            let outcome =
                pools[round % 2].install(|| last.try_for_each(|it| (got.push(it.1), Ok(())).1));
            assert_eq!((outcome, got), (ending, expected), "{stages:?}");
            assert!(census.live() == 0 && census.peak() <= limit);
        }
    });
}

#[test]
fn n_threads_are_in_a_parallel_stage_at_once_and_no_more() {
    each_pool(|pool, size| {
        let visitors = Visitors::default();
        pool.install(|| pipeline(0..4 * size, 2 * size).for_each(|_| visitors.meet(size)));
        let peak = peak_at_work(|item| pool.install(|| pipeline(0..200, 200).for_each(|_| item())));
        assert!(peak <= size);
    });
}

#[test]
fn the_source_and_serial_stages_overlap() {
    each_pool(|pool, size| {
        if size >= 3 {
            let all = Visitors::default();
            let meet_at = |number| {
                let all = &all;
                move |n: u32| ((n == number).then(|| all.meet(3)), n).1
            };
            let source = pipeline((0..9).map(meet_at(2)), 3);
            let last = source.any_order().map(meet_at(1)).in_order();
            pool.install(|| last.for_each(|n| _ = meet_at(0)(n)));
        }
    });
}

#[test]
fn a_result_is_passed_on_while_the_source_is_blocked() {
    each_builder(|builder, _| {
        for caller_works in [true, false] {
            let pool = builder().caller_works(caller_works).build().unwrap();
            let (sender, receiver) = mpsc::channel();
            (0..3).for_each(|n| sender.send(n).unwrap());
            let (mut sender, mut seen) = (Some(sender), 0);
            let slow = pipeline(receiver, 16).map(|n| (dawdle(n), n).1).in_order();
            pool.install(|| {
                slow.for_each(|n| {
                    assert_eq!(n, std::mem::replace(&mut seen, n + 1));
                    // Only the last of each three makes the source go on.
                    match n {
                        299 => sender = None,
                        _ if n % 3 == 2 => (1..=3)
                            .for_each(|k| sender.iter().for_each(|it| it.send(n + k).unwrap())),
                        _ => {}
                    }
                });
            });
            assert_eq!(seen, 300);
        }
    });
}

#[test]
fn an_earlier_error_wins_over_one_that_comes_sooner() {
    each_pool(|pool, size| {
        let (later_has_failed, mut sunk) = (Signal::default(), 0);
        let check = |n: u32| match n {
            10 if size > 1 => (later_has_failed.wait(), Err(n)).1,
            10 | 11 => (later_has_failed.raise(), Err(n)).1,
            _ => Ok(()),
        };
        let checked = pipeline(0.., 8).try_map(check).in_order();
        let outcome = pool.install(|| checked.try_for_each(|()| (sunk += 1, Ok(())).1));
        assert_eq!((outcome, sunk), (Err(10), 10));
    });
}

#[test]
fn a_stage_that_is_in_order_gets_nothing_after_its_error() {
    each_pool(|pool, _| {
        let mut calls = 0;
        let write = |n| (calls += 1, if n == 50 { Err("full") } else { Ok(()) }).1;
        assert_eq!(pool.install(|| pipeline(0.., 64).in_order().try_for_each(write)), Err("full"));
        assert_eq!(calls, 51);
    });
}

#[test]
fn a_panic_anywhere_reaches_the_caller_and_drops_each_item_once() {
    each_pool(|pool, _| {
        for place in ["source", "parallel", "any order", "in order", "drop"] {
            let census = Census::default();
            let pass = |here, n| (n == 100 && here == place).then(|| fail(here));
            let make =
                |n| (pass("source", n), (n, census.make(), OnDrop(move || _ = pass("drop", n)))).1;
            let run = || {
                pipeline((0..).map(make), 16)
                    .map(|item| (pass("parallel", item.0), item).1)
                    .any_order()
                    .map(|item| (pass("any order", item.0), item).1)
                    .in_order()
                    .for_each(|item| _ = pass("in order", item.0));
            };
            assert_eq!(panic_of(|| pool.install(run)), place);
            assert_eq!(census.live(), 0);
        }
    });
}

#[test]
fn only_a_cancellable_pipeline_heeds_a_token() {
    each_pool(|pool, size| {
        let (token, begun) = (CancelToken::new(), Counter::default());
        let item = |_| {
            (begun.bump() >= 100).then(|| token.cancel());
            Ok::<_, io::Error>(())
        };
        let endless = pipeline(0_u64.., 1000).cancellable();
        let error = pool.install(|| token.run(|| endless.try_for_each(item))).unwrap_err();
        assert_eq!(error.downcast::<Cancelled>().unwrap(), Cancelled);
        assert!((100..100 + size).contains(&begun.get()));

        let mut count = 0;
        pool.install(|| token.run(|| pipeline(0..50, 4).any_order().for_each(|_| count += 1)));
        assert_eq!(count, 50);
    });
}

#[test]
fn the_caller_can_finish_alone() {
    each_pool(|pool, _| {
        let mut total = 0;
        let doubled = pipeline(0..100, 8).map(|n| 2 * n).in_order();
        with_workers_blocked(pool, || pool.install(|| doubled.for_each(|n| total += n)));
        assert_eq!(total, 9900);
    });
}

#[test]
fn a_borrow_may_be_held_across_a_pipeline_whose_stages_run_loops() {
    thread_local!(static HELD: RefCell<()> = const { RefCell::new(()) });
    each_pool(|pool, _| {
        let outer = |_| {
            HELD.with_borrow_mut(|()| {
                let mut total = 0;
                let sums = pipeline(0..20_u64, 4).map(|n| (0..n).into_par_iter().sum::<u64>());
                sums.in_order().for_each(|sum| total += sum);
                assert_eq!(total, 1140);
            });
        };
        on_callers(4, |_| pool.install(|| (0..8).into_par_iter().for_each(outer)));
    });
}

#[test]
fn state_is_made_once_for_each_thread_at_most() {
    each_pool(|pool, size| {
        let made = Counter::default();
        pool.install(|| {
            pipeline(0..500, 64).map_init(|| made.bump(), |_, n| dawdle(n)).for_each(drop)
        });
        assert!((1..=size).contains(&made.get()));
    });
}

#[test]
fn ten_thousand_stages_take_no_stack() {
    each_pool(|pool, _| {
        let add = |chain: tussah::flow::Pipeline<'static, u32>, at| match at % 50 {
            0 => chain.in_order().map(|n| n + 1),
            _ => chain.map(|n| n + 1),
        };
        let (chain, (sender, receiver)) =
            ((0..10_000).fold(pipeline(0..3, 2), add), mpsc::channel());
        pool.install(|| chain.in_order().for_each(move |n| sender.send(n).unwrap()));
        assert_eq!(Vec::from_iter(receiver), [10_000, 10_001, 10_002]);
    });
}

#[test]
fn a_worker_leaves_a_background_pipeline_for_a_task() {
    each_pool(|pool, size| {
        let (all, has_run, stop) = (Visitors::default(), Counter::default(), Counter::default());
        thread::scope(|threads| {
            let endless = || {
                let item = |_| (all.meet(size), if stop.get() > 0 { Err(()) } else { Ok(()) }).1;
                tussah::background(|| pipeline(0_u64.., 2 * size).try_for_each(item))
            };
            threads.spawn(move || pool.install(endless));
            until(|| all.count() >= size);
            // Each of these keeps its worker, so all the workers must come.
            pool.in_place_scope(|scope| {
                let wait_for_all = || (has_run.bump(), until(|| has_run.get() >= size));
                (0..size).for_each(|_| scope.spawn(move |_| _ = wait_for_all()));
                until(|| has_run.get() >= size);
            });
            stop.bump();
        });
    });
}

#[test]
fn a_limit_of_zero_is_refused() {
    assert_eq!(
        panic_of(|| pipeline(0..1, 0).for_each(drop)),
        "a pipeline's limit on the items in flight must not be zero"
    );
}
