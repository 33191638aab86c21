//! Each schedule shares a range as its docs say.

use std::collections::HashMap;
use std::sync::Mutex;
use std::thread::{self, ThreadId};

use tussah::prelude::*;
use tussah::{Schedule, ThreadPool};

use crate::support::*;

/// The items that each thread ran, in its order. No thread gets past its first item until `threads`
/// have one.
fn shares(
    pool: &ThreadPool,
    threads: usize,
    items: impl ParallelIterator<Item = usize>,
) -> HashMap<ThreadId, Vec<usize>> {
    let (all, shares) = (Visitors::default(), Mutex::new(HashMap::<_, Vec<_>>::new()));
    let item = |index| {
        all.meet(threads);
        shares.lock().unwrap().entry(thread::current().id()).or_default().push(index);
    };
    without_history(|| pool.install(|| items.for_each(item)));
    shares.into_inner().unwrap()
}

fn sorted(shares: HashMap<ThreadId, Vec<usize>>) -> Vec<Vec<usize>> {
    let mut shares = Vec::from_iter(shares.into_values());
    shares.sort();
    shares
}

fn items(len: usize, schedule: Schedule) -> impl IndexedParallelIterator<Item = usize> {
    (0..len).into_par_iter().with_schedule(schedule)
}

#[test]
fn static_gives_each_thread_one_block_of_nearly_equal_size() {
    each_pool(|pool, size| {
        for len in [size, 3 * size + 1, 1001] {
            let blocks = sorted(shares(pool, size, items(len, Schedule::Static)));
            assert_eq!(blocks.concat(), Vec::from_iter(0..len));
            assert_eq!(blocks.len(), size);
            assert!(blocks.iter().all(|block| block.len().abs_diff(len / size) <= 1));
        }
    });
}

#[test]
fn static_gives_a_thread_the_same_block_again() {
    each_builder(|builder, size| {
        // With the spare worker never started, the same threads are free every time.
        let pool = builder()
            .caller_works(true)
            .spawn_handler(|worker| {
                _ = (worker.index() > 0).then(|| thread::spawn(|| worker.run()));
                Ok(())
            })
            .build()
            .unwrap();
        let workers_blocks = || {
            let mut blocks = shares(&pool, size, items(500, Schedule::Static));
            blocks.retain(|_, block| block[0] > 0);
            blocks
        };
        let first = workers_blocks();
        (0..5).for_each(|_| assert_eq!(workers_blocks(), first));
    });
}

#[test]
fn interleaved_deals_chunks_round_robin() {
    each_pool(|pool, size| {
        let dealt = items(1001, Schedule::Interleaved).with_min_len(3).with_max_len(3);
        let hand = |seat| Vec::from_iter((0..1001).filter(|index| index / 3 % size == seat));
        assert_eq!(sorted(shares(pool, size, dealt)), Vec::from_iter((0..size).map(hand)));
    });
}

#[test]
fn dynamic_hands_out_chunks_in_ascending_order() {
    each_pool(|pool, size| {
        let shares = sorted(shares(pool, size, items(2000, Schedule::Dynamic)));
        assert!(shares.iter().all(|share| share.is_sorted()));
        assert!(shares.iter().map(|share| share[0]).eq(0..size));
    });
}

#[test]
fn guided_chunks_shrink_with_the_remainder() {
    each_pool(|pool, size| {
        let shares = sorted(shares(pool, size, items(10_000, Schedule::Guided)));
        assert!(shares.iter().all(|share| share.is_sorted()));
        let starts = std::iter::successors(Some(0), |at| Some(at + (10_000 - at) / (2 * size)));
        assert!(shares.iter().map(|share| share[0]).eq(starts.take(size)));
    });
}

#[test]
fn only_auto_keeps_a_tiny_loop_to_its_caller() {
    each_pool(|pool, size| {
        for &schedule in &Schedule::ALL[1..] {
            let site = |item: &(dyn Fn(u8) + Sync)| pool.parallel_for(0..2, schedule, item);
            (0..200).for_each(|_| site(&|_| ()));
            let pair = Visitors::default();
            site(&|_| pair.meet(size.min(2)));
            assert_eq!(pair.count(), size.min(2));
        }
    });
}

#[test]
fn with_max_threads_caps_one_loop() {
    each_pool(|pool, size| {
        for &schedule in Schedule::ALL {
            for cap in [1, 2, 5, 1000] {
                let capped = items(500, schedule).with_max_threads(cap);
                assert_eq!(shares(pool, cap.min(size), capped).len(), cap.min(size));
            }
        }
    });
}

#[test]
fn with_min_len_bounds_every_run_from_below() {
    each_schedule(|schedule, _| {
        for (len, min) in [(1000, 7), (199, 100), (1050, 100), (5, 100)] {
            let count = |count, _| {
                thread::yield_now();
                count + 1
            };
            let runs: Vec<_> = items(len, schedule).with_min_len(min).fold(|| 0, count).collect();
            assert_eq!(runs.iter().sum::<usize>(), len);
            assert!(runs.iter().all(|&run| run >= min.min(len)), "{runs:?}");
        }
    });
}

#[test]
fn with_max_len_leaves_the_next_item_open_after_cheap_ones() {
    each_builder(|builder, size| {
        let pool = builder().num_threads(size.max(2)).build().unwrap();
        for schedule in [Schedule::Auto, Schedule::Dynamic, Schedule::Guided] {
            let pair = Visitors::default();
            let item = |index| _ = matches!(index, 3000 | 3001).then(|| pair.meet(2));
            without_history(|| {
                pool.install(|| items(9000, schedule).with_max_len(1).for_each(item))
            });
            assert_eq!(pair.count(), 2);
        }
    });
}

#[test]
fn names_parse_back() {
    for &schedule in Schedule::ALL {
        assert_eq!(schedule.to_string().parse(), Ok(schedule));
        assert_eq!(format!("{schedule:?}").parse(), Ok(schedule));
    }
    assert!("".parse::<Schedule>().is_err());
}
