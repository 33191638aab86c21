//! Costs that must not grow faster than they do on rayon.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use tussah::prelude::*;
use tussah::{CancelToken, Schedule, ThreadPoolBuilder};

use crate::support::*;
use crate::{each_shared_pool, in_an_item, slow_item};

const LEN: usize = 4096;

/// Merges two lists, at a `cost` of their lengths.
fn merge(cost: &AtomicUsize, left: Vec<usize>, right: Vec<usize>) -> Vec<usize> {
    cost.fetch_add(left.len() + right.len(), SeqCst);
    [left, right].concat()
}

/// What it costs to fold `leaves` equal parts from the left, and to merge those in a tree.
fn cost_of_a_tree(leaves: usize) -> usize {
    LEN * (LEN / leaves + 1) / 2 + LEN * (leaves.ilog2() as usize + 8)
}

#[test]
fn operands_that_grow_are_combined_as_a_tree() {
    type Op<'a> = &'a (dyn Fn(Vec<usize>, Vec<usize>) -> Vec<usize> + Sync);
    fn lists() -> impl IndexedParallelIterator<Item = Vec<usize>> {
        (0..LEN).into_par_iter().map(|item| vec![item])
    }
    type Reduction = fn(Op<'_>) -> Option<Vec<usize>>;
    let reductions: [Reduction; 4] = [
        |op| Some(lists().reduce(Vec::new, op)),
        |op| lists().reduce_with(op),
        |op| lists().map(Some).try_reduce(Vec::new, |left, right| Some(op(left, right))),
        |op| lists().with_schedule(Schedule::Static).reduce_with(op),
    ];
    each_pool(|pool, size| {
        for reduce in reductions {
            let check = || {
                let cost = AtomicUsize::new(0);
                assert_eq!(reduce(&|a, b| merge(&cost, a, b)), Some(Vec::from_iter(0..LEN)));
                let cost = cost.into_inner();
                // Thieves make the tree uneven.
                let most = match size {
                    1 => cost_of_a_tree(8) * 5 / 4,
                    _ => 2 * cost_of_a_tree(4 * size.min(8).pow(2)),
                };
                assert!(cost <= most, "the merges moved {cost} items, against {most}");
            };
            pool.install(check);
            pool.install(|| in_an_item(&check));
            with_workers_blocked(pool, || pool.install(check));
        }
    });
}

#[test]
fn a_fold_whose_items_get_dearer_starts_again() {
    each_pool(|pool, _| {
        let fold = |mut list: Vec<usize>, item| {
            thread::sleep(Duration::from_micros(100) * list.len() as u32);
            list.push(item);
            list
        };
        let lists = || (0..120).into_par_iter().fold(Vec::new, fold).collect::<Vec<_>>();
        // A thread that is held up in the first part of a run takes that for the usual cost.
        let mut tries = (0..9).map(|_| with_workers_blocked(pool, || pool.install(lists)));
        let lists = tries.find(|lists| lists.len() >= 3).expect("it has few accumulators");
        assert!(lists.into_iter().flatten().eq(0..120));
    });
}

#[test]
fn so_does_one_before_a_search() {
    let pool = tussah::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let fold = |mut list: Vec<usize>, item| {
        thread::sleep(Duration::from_micros(100) * list.len() as u32);
        list.push(item);
        list
    };
    // For the search alone, two accumulators of 60 would do.
    let are_short = || (0..120).into_par_iter().fold(Vec::new, fold).all(|list| list.len() < 60);
    assert!((0..9).any(|_| pool.install(are_short)));
}

#[test]
fn with_max_len_bounds_each_accumulator() {
    each_schedule(|schedule, _| {
        for (min, max) in [(1, 1), (1, 10), (4, 4), (3, 7), (20, 2)] {
            let items = (0..1000).into_par_iter().with_schedule(schedule);
            let lens: Vec<usize> =
                items.with_min_len(min).with_max_len(max).fold(|| 0, |len, _| len + 1).collect();
            assert!(
                lens.iter().all(|&len| len < max.max(2 * min - 1) + min),
                "{min}, {max}: {lens:?}"
            );
            assert!(min > 1 || lens.iter().all(|&len| len <= max), "{max}: {lens:?}");
            assert_eq!(lens.iter().sum::<usize>(), 1000);
        }
    });
}

#[test]
fn both_bounds_hold_for_each_accumulator_but_the_last_where_threads_meet() {
    each_shared_pool(|pool, _| {
        for len in [205, 225] {
            let items = (0..len).into_par_iter().with_min_len(10).with_max_len(20);
            let count = || items.fold(|| 0, |count, _| (slow_item(), count + 1).1).collect();
            let counts: Vec<usize> = pool.install(count);
            let is_bounded = |count| (10..=20).contains(count);
            assert!(counts[..counts.len() - 1].iter().all(is_bounded), "{counts:?}");
        }
    });
}

#[test]
fn one_thread_fills_each_accumulator_up_to_the_upper_bound() {
    let pool = tussah::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let items = (0..56).into_par_iter().with_min_len(10).with_max_len(20);
    let counts: Vec<usize> = pool.install(|| items.fold(|| 0, |count, _| count + 1).collect());
    assert_eq!(counts, [20, 20, 16]);
}

#[test]
fn what_with_min_len_leaves_over_is_shared_among_the_accumulators() {
    each_shared_pool(|pool, size| {
        let (all, len) = (Visitors::default(), 19 * size - 1 + 19 * usize::from(size == 2));
        let items = (0..len.min(151)).into_par_iter().with_min_len(19);
        let threads = items.len() / 19;
        let push = |mut list: Vec<_>, item| (all.meet(threads), list.push(item), list).2;
        let lens = || items.fold(Vec::new, push).map(|list| list.len()).collect();
        let lens: Vec<_> = without_history(|| pool.install(lens));
        assert!(lens.iter().max().unwrap() - lens.iter().min().unwrap() < threads, "{lens:?}");
    });
}

#[test]
fn recursive_spawns_run_depth_first() {
    const DEPTH: usize = 14;
    #[derive(Default)]
    struct Tree {
        queued: AtomicUsize,
        peak: AtomicUsize,
        visited: Counter,
    }
    fn grow(tree: Arc<Tree>, depth: usize) {
        tree.peak.fetch_max(tree.queued.fetch_add(1, SeqCst) + 1, SeqCst);
        tussah::spawn(move || {
            tree.queued.fetch_sub(1, SeqCst);
            tree.visited.bump();
            (0..depth.min(1) * 2).for_each(|_| grow(Arc::clone(&tree), depth - 1));
        });
    }
    each_builder(|builder, size| {
        let (pool, tree) = (builder().build().unwrap(), Arc::<Tree>::default());
        pool.install(|| grow(Arc::clone(&tree), DEPTH));
        pool.shutdown();
        assert_eq!(tree.visited.get(), (2 << DEPTH) - 1);
        assert!(tree.peak.load(SeqCst) <= size * (DEPTH + 2), "{:?} queued", tree.peak);
    });
}

#[test]
fn a_worker_ends_one_tree_of_fifo_spawns_before_it_begins_the_next() {
    watched("one worker", || {
        let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let order = Arc::new(Mutex::new(String::new()));
        let grow = |order: Arc<Mutex<String>>, leaves: &'static str| {
            for (leaf, order) in leaves.chars().zip(std::iter::repeat(order)) {
                tussah::spawn_fifo(move || order.lock().unwrap().push(leaf));
            }
        };
        with_workers_blocked(&pool, || {
            for (root, leaves, order) in [('A', "bc", order.clone()), ('X', "yz", order.clone())] {
                pool.spawn_fifo(move || {
                    order.lock().unwrap().push(root);
                    grow(order, leaves);
                });
            }
        });
        pool.shutdown();
        assert_eq!(*order.lock().unwrap(), "AbcXyz");
    });
}

/// Has `start` set tasks going that spawn others until a token is cancelled, and cancels that from
/// a task, a call and a broadcast.
fn endless_tasks_let_others_in(start: fn(CancelToken, usize)) {
    each_builder(|builder, size| {
        for way in 0..3 {
            let (pool, stop) = (builder().caller_works(false).build().unwrap(), CancelToken::new());
            pool.install(|| start(stop.clone(), size));
            let cancel = move || stop.cancel();
            match way {
                0 => pool.spawn(cancel),
                1 => pool.install(cancel),
                _ => drop(pool.broadcast(|_| cancel())),
            }
            pool.shutdown();
        }
    });
}

fn fifo_chain(stop: CancelToken) {
    if !stop.is_cancelled() {
        tussah::spawn_fifo(move || fifo_chain(stop));
    }
}

#[test]
fn fifo_tasks_that_each_spawn_the_next_let_others_in() {
    endless_tasks_let_others_in(|stop, size| (0..5 * size).for_each(|_| fifo_chain(stop.clone())));
}

#[test]
fn fifo_tasks_whose_number_varies_let_others_in() {
    fn round(stop: CancelToken) {
        if !stop.is_cancelled() {
            (0..127).for_each(|_| tussah::spawn_fifo(|| ()));
            tussah::spawn_fifo(move || round(stop));
        }
    }
    endless_tasks_let_others_in(|stop, _| round(stop));
}

#[test]
fn a_task_that_spawns_its_successor_and_a_job_lets_others_in() {
    fn round(stop: CancelToken) {
        if !stop.is_cancelled() {
            tussah::spawn(move || round(stop));
            tussah::spawn(|| ());
        }
    }
    for start in [|stop, _| round(stop), |stop, _| tussah::spawn(|| round(stop))] {
        endless_tasks_let_others_in(start);
    }
}

fn chain(stop: CancelToken) {
    if !stop.is_cancelled() {
        tussah::spawn(move || chain(stop));
    }
}

#[test]
fn a_chain_of_spawns_on_top_of_other_tasks_lets_others_in() {
    endless_tasks_let_others_in(|stop, _| {
        tussah::spawn(move || {
            tussah::spawn_fifo(|| ());
            (0..3).for_each(|_| chain(stop.clone()));
        });
    });
}

#[test]
fn a_chain_of_spawns_lets_in_the_tasks_beneath_it() {
    each_builder(|builder, _| {
        let (pool, stop) = (builder().build().unwrap(), CancelToken::new());
        pool.spawn(move || {
            let stopped = stop.clone();
            tussah::spawn(move || stopped.cancel());
            chain(stop);
        });
        pool.shutdown();
    });
}

#[test]
fn a_chain_of_spawns_lets_in_the_task_of_a_blocked_worker() {
    for chain in [chain, fifo_chain] {
        watched("two workers", || {
            let pool = warm(ThreadPoolBuilder::new().num_threads(2).caller_works(false));
            let (stop, both, has_begun) =
                (CancelToken::new(), Visitors::default(), Signal::default());
            let blocks = || {
                both.meet(2);
                has_begun.wait();
                let stopped = stop.clone();
                tussah::spawn(move || stopped.cancel());
                until(|| stop.is_cancelled());
            };
            pool.join(blocks, || (both.meet(2), chain(stop.clone()), has_begun.raise()));
        });
    }
}

#[test]
fn few_positions_that_stand_for_many_items_are_leaves_of_their_own() {
    each_pool(|pool, size| {
        let (parts, cost) = (2 * size, AtomicUsize::new(0));
        let len = LEN / parts;
        let items = (0..parts).into_par_iter().flat_map_iter(|part| part * len..(part + 1) * len);
        pool.install(|| items.map(|item| vec![item]).reduce_with(|a, b| merge(&cost, a, b)));
        assert!(cost.into_inner() <= cost_of_a_tree(parts));
    });
}

#[test]
fn short_chains_of_tasks_are_not_taken_for_one_that_is_endless() {
    fn chain(left: usize, links: Arc<Counter>) {
        links.bump();
        (left > 1).then(|| tussah::spawn_fifo(move || chain(left - 1, links)));
    }
    watched("one worker", || {
        let (pool, links) =
            (warm(ThreadPoolBuilder::new().num_threads(1)), Arc::<Counter>::default());
        let (sender, starts) = std::sync::mpsc::channel();
        with_workers_blocked(&pool, || {
            for (links, sender) in vec![(links, sender); 20] {
                pool.spawn(move || (sender.send(links.get()), chain(30, links)).1);
            }
        });
        assert_eq!(Vec::from_iter(starts), Vec::from_iter((0..20).map(|it| 30 * it)));
    });
}

#[test]
fn a_workers_own_spawns_start_newest_first_and_outlast_it() {
    watched("one worker", || {
        let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let order = Arc::new(Mutex::new(Vec::new()));
        let shared = Arc::clone(&order);
        pool.spawn(move || {
            for (task, order) in std::iter::repeat_n(shared, 300).enumerate() {
                tussah::spawn(move || order.lock().unwrap().push(task));
            }
        });
        pool.shutdown();
        assert_eq!(*order.lock().unwrap(), Vec::from_iter((0..300).rev()));
    });
    each_builder(|builder, size| {
        let pool = builder().build().unwrap();
        let (ran, all, shrunk) = <(Arc<Counter>, Arc<Visitors>, Arc<Signal>)>::default();
        for (ran, all, shrunk) in vec![(ran.clone(), all.clone(), shrunk.clone()); size] {
            pool.spawn(move || {
                all.meet(size);
                shrunk.wait();
                vec![ran; 100].into_iter().for_each(|ran| tussah::spawn(move || _ = ran.bump()));
            });
        }
        until(|| all.count() == size);
        pool.resize(1).unwrap();
        shrunk.raise();
        pool.shutdown();
        assert_eq!(ran.get(), 100 * size);
    });
}

#[test]
fn batches_that_a_fold_passes_on_are_no_longer_than_in_rayon() {
    const LEN: usize = 4096;
    each_pool(|pool, size| {
        let batches = |len| {
            (0..len).into_par_iter().fold(Vec::new, |mut batch, at| {
                batch.push(at);
                batch
            })
        };
        let check = |batch: &Vec<usize>| assert!(batch.len() <= LEN >> (size.ilog2() + 1));
        let run = || {
            batches(LEN).for_each(|batch| check(&batch));
            assert_eq!(batches(LEN).inspect(check).map(|it| it.len()).sum::<usize>(), LEN);
            assert!(
                Vec::from_par_iter(batches(LEN).inspect(check).flatten()).into_iter().eq(0..LEN)
            );
        };
        pool.install(run);
        with_workers_blocked(pool, || {
            pool.install(run);
            // Nor are there more. These are too short to end because their items seem to slow.
            let parts = 2 << size.ilog2();
            let lens = batches(6 * parts).map(|batch| batch.len());
            assert_eq!(pool.install(|| Vec::from_par_iter(lens)), vec![6; parts]);
            // Nothing is done with these, so more of them would only cost more.
            assert!(pool.install(|| batches(LEN).count()) <= 64);
        });
    });
}

#[test]
fn batches_that_are_worked_on_are_then_combined_as_a_tree() {
    const LEN: usize = 100_003;
    each_pool(|pool, size| {
        let (moved, levels) = (AtomicUsize::new(0), size.ilog2() as usize + 1);
        let push = |mut batch: Vec<_>, at| {
            batch.push(at);
            batch
        };
        let merge = |left: Vec<_>, right: Vec<usize>| {
            // A run that seems to slow down ends early, which adds merges within its part.
            if right[0] % LEN.div_ceil(1 << levels) == 0 {
                moved.fetch_add(left.len() + right.len(), SeqCst);
            }
            [left, right].concat()
        };
        let batches = (0..LEN).into_par_iter().fold(Vec::new, push).map(|batch| batch);
        let all = with_workers_blocked(pool, || pool.install(|| batches.reduce_with(merge)));
        assert!(all.unwrap().into_iter().eq(0..LEN));
        assert_eq!(moved.into_inner(), LEN * levels);
    });
}

#[test]
fn the_results_of_a_bridges_threads_are_combined_as_a_tree() {
    each_shared_pool(|pool, size| {
        let (all, merging) = (Visitors::default(), Visitors::default());
        let lists = (0..size).par_bridge().map(|at| {
            all.meet(size);
            vec![at]
        });
        let merge = |mut left: Vec<_>, right| {
            // The first merge goes on only when another thread has begun one.
            merging.meet(if size >= 4 { 2 } else { 1 });
            left.extend(right);
            left
        };
        assert_eq!(pool.install(|| lists.reduce_with(merge)).unwrap().len(), size);
    });
}

#[test]
fn batches_that_are_kept_for_a_later_loop_are_enough_for_its_threads() {
    each_pool(|pool, size| {
        let items = || (0..40 * size).into_par_iter();
        let batches = || {
            items().fold(Vec::new, |mut batch, at| {
                batch.push(at);
                batch
            })
        };
        with_workers_blocked(pool, || {
            let counts = pool.install(|| {
                let list = items().filter(|_| true).collect_vec_list();
                assert!(list.iter().flatten().copied().eq(0..40 * size));
                let folded = batches().fold(|| 0, |count, _| count + 1).sum();
                [Vec::from_par_iter(batches()).len(), folded, list.len()]
            });
            assert!(counts.iter().all(|&count| count > size), "{counts:?}");
            assert!(pool.install(|| items().filter(|_| false).collect_vec_list()).is_empty());
        });
    });
}

#[test]
fn a_reduction_makes_no_operand_for_a_leaf_that_has_no_items() {
    let text = format!("{}\n", "silk".repeat(2000)).repeat(5);
    each_pool(|pool, _| {
        let made = Counter::default();
        let identity = || {
            made.bump();
            Vec::new()
        };
        let lens = text.par_lines().map(|line| vec![line.len()]);
        assert_eq!(pool.install(|| lens.reduce(identity, |a, b| [a, b].concat())), [8000; 5]);
        assert!(made.get() <= 5, "{} identities", made.get());
    });
}

#[test]
fn a_pool_of_one_splits_a_value_as_often_as_rayon_does() {
    let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let halve = |size: usize| (size / 2, Some(size / 2));
    assert_eq!(pool.install(|| Vec::from_par_iter(tussah::iter::split(64, halve))), [32, 32]);
}
