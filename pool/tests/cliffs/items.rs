//! What an iterator does besides running the user's closures: adding up, skipping, cloning and
//! dropping.

use std::collections::{BTreeSet, BinaryHeap};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Duration;

use tussah::iter::plumbing::{Folder, Reducer, UnindexedConsumer};
use tussah::iter::{once, repeat_n, walk_tree};
use tussah::prelude::*;
use tussah::{Schedule, ThreadPoolBuilder};

use crate::support::*;
use crate::{each_shared_pool, in_an_item, slow_item};

#[test]
fn a_long_sum_of_floats_loses_no_item() {
    // Folded from the left, it would never get past its first item. rayon loses up to a half.
    const LEN: usize = if cfg!(debug_assertions) { 1 << 20 } else { 1 << 25 };
    let terms = || (0..LEN).into_par_iter().map(|at| if at == 0 { (1 << 24) as f32 } else { 1.0 });
    let check = || {
        let sums = [
            terms().sum(),
            terms().reduce(|| 0.0, |a, b| a + b),
            terms().map(Some).try_reduce_with(|a, b| Some(a + b)).flatten().unwrap(),
        ];
        for lost in sums.map(|sum| (sum as usize).abs_diff((1 << 24) + LEN)) {
            assert!(lost < LEN / 8, "{lost} items were lost");
        }
    };
    each_pool(|pool, _| {
        pool.install(check);
        with_workers_blocked(pool, || pool.install(|| in_an_item(&check)));
    });
}

#[test]
fn try_reduce_applies_its_identity() {
    let most = [-3, -1].into_par_iter().map(Some).try_reduce(|| 0, |a, b| Some(a.max(b)));
    assert_eq!(most, Some(0));
}

#[test]
fn try_reduce_calls_its_closures_where_the_items_run() {
    let caller = thread::current().id();
    let elsewhere = |value| (assert_ne!(thread::current().id(), caller), value).1;
    let report = in_child(&[("TUSSAH_CALLER_WORKS", "0")], &|| {
        let items = (0..100).into_par_iter().map(Some);
        format!("{:?}", items.try_reduce(|| elsewhere(0), |a, b| Some(elsewhere(a + b))))
    });
    assert_eq!(report, "Some(4950)");
}

#[test]
#[cfg_attr(debug_assertions, ignore = "it needs the optimiser, as on rayon")]
fn skipped_items_of_a_pure_closure_cost_nothing() {
    let items = || (0..usize::MAX / 2).into_par_iter().map(|n| n % 10).skip(usize::MAX / 2 - 10);
    each_pool(|pool, _| {
        assert_eq!(pool.install(|| items().sum::<usize>()), 45);
        assert_eq!(pool.install(|| items().find_any(|&n| n == 3)), Some(3));
    });
}

#[test]
fn a_search_begins_in_both_sides_of_a_chain() {
    let endless = || (0..u64::MAX / 2).into_par_iter();
    each_shared_pool(|pool, _| {
        assert!(pool.install(|| endless().chain(once(u64::MAX)).any(|n| n == u64::MAX)));
        let results = endless().map(|_| Ok(())).chain(once(Err(7)));
        assert_eq!(pool.install(|| results.collect::<Result<(), _>>()), Err(7));
    });
}

#[test]
fn items_that_an_early_exit_leaves_are_dropped_in_parallel() {
    each_shared_pool(|pool, _| {
        let visitors = Visitors::default();
        let items = Vec::from_iter((0..100).map(|_| OnDrop(|| visitors.meet(2))));
        assert_eq!(pool.install(|| items.into_par_iter().skip(100).count()), 0);
        assert!(visitors.count() > 1);
    });
}

#[test]
fn no_more_threads_drop_them_than_the_chain_may_have() {
    each_shared_pool(|pool, _| {
        let visitors = Visitors::default();
        let items = Vec::from_iter((0..100).map(|_| OnDrop(|| (visitors.note(), slow_item()).1)));
        assert_eq!(pool.install(|| items.into_par_iter().take(3).with_max_threads(1).count()), 3);
        assert_eq!(visitors.count(), 1);
    });
}

#[test]
fn they_are_all_dropped_even_if_one_panics() {
    each_pool(|pool, _| {
        let census = Census::default();
        let item = |at| (census.make(), OnDrop(move || _ = (at == 500).then(|| fail("drop"))));
        let items = Vec::from_iter((0..1000).map(item)).into_par_iter();
        assert_eq!(panic_of(|| pool.install(|| items.take(3).count())), "drop");
        assert_eq!(census.live(), 0);
    });
}

/// Its clones take long, and note how many are being made at once. The one of that number panics.
struct Slow<'a>(&'a Census, &'a Counter, usize);

impl Clone for Slow<'_> {
    fn clone(&self) -> Self {
        let _cloning = self.0.make();
        thread::sleep(Duration::from_millis(2));
        (self.1.bump() == self.2).then(|| fail("clone"));
        Self(self.0, self.1, self.2)
    }
}

#[test]
fn slow_clones_of_a_seed_are_made_in_parallel() {
    each_shared_pool(|pool, size| {
        let (at_once, clones) = (Census::default(), Counter::default());
        // It takes several threads that come during one clone.
        while size >= 8 && at_once.peak() < 2 {
            let (seed, visitors, before) =
                (Slow(&at_once, &clones, 0), Visitors::default(), clones.get());
            let items = (0..size).into_par_iter().with_max_len(1);
            pool.install(|| items.for_each_with(seed, |_, _| visitors.meet(size)));
            assert_eq!(clones.get() - before, size);
        }
    });
}

#[test]
fn a_clone_that_panics_leaves_nobody_waiting() {
    each_pool(|pool, _| {
        for failing in 1..=5 {
            let (at_once, clones) = (Census::default(), Counter::default());
            let seed = Slow(&at_once, &clones, failing);
            let groups = (0..40).into_par_iter().fold_chunks_with(2, seed, |seed, _| seed);
            assert_eq!(panic_of(|| pool.install(|| groups.count())), "clone");
        }
    });
}

#[test]
fn each_group_and_each_space_is_one_clone_and_a_lone_item_is_none() {
    struct Cloned<'a>(&'a AtomicUsize);
    impl Clone for Cloned<'_> {
        fn clone(&self) -> Self {
            self.0.fetch_add(1, SeqCst);
            Self(self.0)
        }
    }
    each_pool(|pool, _| {
        let clones = AtomicUsize::new(0);
        let (seed, items) = (|| Cloned(&clones), || (0..100).into_par_iter());
        pool.install(|| items().fold_chunks_with(4, seed(), |seed, _| seed).count());
        assert_eq!(clones.swap(0, SeqCst), 25);
        pool.install(|| items().map(|_| seed()).intersperse(seed()).enumerate().count());
        assert_eq!(clones.swap(0, SeqCst), 99);
        pool.install(|| repeat_n(seed(), 1).count());
        pool.install(|| once(()).for_each_with(seed(), |_, ()| ()));
        assert_eq!(clones.swap(0, SeqCst), 0);
    });
}

#[test]
fn a_drained_heap_is_empty_and_keeps_its_room() {
    let mut heap = BinaryHeap::from_iter(0..200);
    let room = heap.capacity();
    assert_eq!(heap.par_drain().take(9).count(), 9);
    assert!(heap.is_empty() && heap.capacity() == room);
    heap.push(1);
    drop(heap.par_drain());
    assert!(heap.is_empty() && heap.capacity() == room);
}

#[test]
fn a_collected_vector_has_little_room_to_spare() {
    each_pool(|pool, _| {
        for len in [0, 5, 70, 1100] {
            let all: Vec<_> = pool.install(|| (0..len).into_par_iter().filter(|_| true).collect());
            assert!(all.capacity() <= 4 + len * 3 / 2, "{} for {len}", all.capacity());
            let mut roomy = Vec::with_capacity(10_000);
            roomy.extend(all);
            assert_eq!(pool.install(|| Vec::from_par_iter(roomy)).capacity(), len);
            let list = pool.install(|| (0..100 * len).into_par_iter().collect_vec_list());
            assert_eq!(list.len(), len.min(1));
        }
    });
}

#[test]
fn a_tree_of_floats_with_nans_gets_some_order() {
    #[derive(PartialEq)]
    struct Float(f64, std::cmp::Ordering);
    impl Eq for Float {}
    impl Ord for Float {
        fn cmp(&self, other: &Self) -> std::cmp::Ordering {
            self.0.partial_cmp(&other.0).unwrap_or(self.1)
        }
    }
    impl PartialOrd for Float {
        fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
            Some(self.cmp(other))
        }
    }
    let mut rng = fastrand::Rng::with_seed(0);
    for len in [[30; 200], [100; 200], [1000; 200]].concat().into_iter().chain([5000; 20]) {
        let unordered = rng.i8(-1..=1).cmp(&0);
        let float = |_| Float(if rng.u8(..30) == 0 { f64::NAN } else { rng.f64() }, unordered);
        assert!(!BTreeSet::from_par_iter(Vec::from_iter((0..len).map(float))).is_empty());
    }
}

#[test]
fn a_walk_in_no_promised_order_has_rayons() {
    let nodes = walk_tree(1, |&n: &u32| [2 * n, 2 * n + 1].into_iter().filter(|&child| child < 6));
    assert_eq!(Vec::from_par_iter(nodes), [4, 5, 2, 3, 1]);
}

#[test]
fn a_sum_that_has_failed_skips_the_later_items_and_gives_the_first_error() {
    each_pool(|pool, size| {
        let begun = Counter::default();
        let item = |n| (begun.bump(), slow_item(), if n < 20 { Ok(n) } else { Err(n) }).2;
        let items = || (0..100_000).into_par_iter().map(item);
        assert_eq!(pool.install(|| items().sum::<Result<usize, _>>()), Err(20));
        let boxed = items().map(|item| item.map(|_| 1).map_err(Box::new));
        assert_eq!(pool.install(|| boxed.product::<Result<usize, _>>()), Err(Box::new(20)));
        assert!(begun.get() <= 2 * (21 + 20 * size), "{} items began", begun.get());
        assert_eq!(
            pool.install(|| (0..).par_bridge().map(|_| None::<u8>).sum::<Option<u8>>()),
            None
        );
    });
}

#[test]
fn a_search_from_the_end_sees_what_comes_first_to_a_bridge_or_a_halt() {
    let items = || (0..1000).into_par_iter();
    let is_round = |n: &i32| n % 10 == 0;
    ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(|| {
        assert_eq!((0..1000).par_bridge().find_last(is_round), Some(990));
        assert_eq!((0..1000).par_bridge().flat_map(|n| [n, n]).find_last(is_round), Some(990));
        let values = items().map(|n| (n < 500).then_some(n));
        assert_eq!(values.while_some().find_last(is_round), Some(490));
        assert_eq!(items().take_any_while(|&n| n < 500).find_last(is_round), Some(490));
        assert_eq!(items().take_any(100).find_last(is_round), Some(90));
        assert_eq!(items().skip_any(100).find_last(is_round), Some(990));
    });
    each_pool(|pool, _| {
        let twice = items().map(Some).while_some().flat_map(|n| [n, n]);
        assert_eq!(pool.install(|| twice.find_last(is_round)), Some(990));
    });
}

#[test]
fn a_bridge_drops_its_iterator_at_its_end() {
    each_shared_pool(|pool, _| {
        let (sender, receiver) = mpsc::channel::<()>();
        let (items, receiver) = ((0..1).inspect(move |_| _ = &sender), Mutex::new(receiver));
        pool.install(|| items.par_bridge().for_each(|_| _ = receiver.lock().unwrap().recv()));
    });
}

#[test]
fn each_side_of_a_chain_keeps_its_own_bounds() {
    each_shared_pool(|pool, _| {
        let (visitors, items) = (Visitors::default(), |len| (0..len).into_par_iter());
        let shared = items(2).inspect(|_| visitors.meet(2));
        assert_eq!(pool.install(|| shared.chain(items(9).with_min_len(99)).count()), 11);
        let runs = items(4).with_max_len(1).chain(items(1_000_000)).fold(|| (), |(), _| ());
        assert!(pool.install(|| runs.count()) < 10_000);
        let both = items(4).with_max_len(1).chain(items(999)).with_max_len(1);
        assert_eq!(pool.install(|| both.fold(|| (), |(), _| ()).count()), 1003);
    });
}

#[test]
fn a_reproducible_chain_has_one_result_whatever_its_bounds_and_its_end() {
    let total = |most| {
        let terms = (1..100_000).into_par_iter().with_max_len(most).chain(7..33_333);
        terms.map(|n| Some(1.0 / n as f32)).reproducible().try_reduce(|| 0.0, |a, b| Some(a + b))
    };
    let expected =
        ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(|| total(usize::MAX));
    each_pool(|pool, _| assert_eq!(pool.install(|| [usize::MAX, 9].map(total)), [expected; 2]));
}

#[test]
fn a_first_piece_of_one_element_is_split_off() {
    each_shared_pool(|pool, _| {
        let (visitors, pieces) = (Visitors::default(), [1, 2, 2].par_chunk_by(|a, b| a == b));
        pool.install(|| pieces.for_each(|_| visitors.meet(2)));
    });
}

#[test]
fn a_failed_sum_of_folds_or_of_a_very_long_range_gives_the_first_error() {
    each_pool(|pool, _| {
        for first in (0..2000).step_by(130) {
            let items = (0..2000).into_par_iter().with_schedule(Schedule::Interleaved);
            let counts =
                items.try_fold(|| 0, |count, n| if n < first { Ok(count + 1) } else { Err(n) });
            assert_eq!(
                pool.install(|| counts.chain(once(Ok(1))).sum::<Result<u32, _>>()),
                Err(first)
            );
        }
        let items = (0..u128::MAX).into_par_iter().map(|n| if n < 5 { Ok(1) } else { Err(n) });
        assert_eq!(pool.install(|| items.sum::<Result<u8, _>>()), Err(5));
    });
}

#[test]
fn an_element_is_interspersed_before_a_later_stage_halts() {
    let items = (0..20).into_par_iter().intersperse(99).take_any_while(|&n| n != 15);
    let lists = items.map(|n| vec![n]);
    let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let all = pool.install(|| lists.reduce(Vec::new, |a, b| [a, b].concat()));
    assert_eq!(all, Vec::from_iter((0..15).flat_map(|n| [n, 99])));
}

#[test]
fn a_failed_sum_gives_the_first_error_however_often_its_items_were_split() {
    /// Two errors, in the halves of a part that is that deep. The later one comes first.
    struct Deep(usize);
    impl ParallelIterator for Deep {
        type Item = Result<u8, u8>;

        fn drive_unindexed<C: UnindexedConsumer<Self::Item>>(self, right: C) -> C::Result {
            let leaf = |part: C, item| part.into_folder().consume_iter([item]).complete();
            let (left, reducer) = (right.split_off_left(), right.to_reducer());
            let later = if self.0 == 0 {
                leaf(right, Err(2))
            } else {
                Self(self.0 - 1).drive_unindexed(right)
            };
            let item = if self.0 == 0 && !left.full() { Err(1) } else { Ok(0) };
            reducer.reduce(leaf(left, item), later)
        }
    }
    (0..100).for_each(|depth| assert_eq!(Deep(depth).sum::<Result<u8, _>>(), Err(1), "at {depth}"));
}

#[test]
fn the_closures_before_a_step_see_the_items_after_the_last_one() {
    each_pool(|pool, _| {
        for (len, step) in [(100, 10), (101, 10), (5, usize::MAX), (0, 3)] {
            let seen = Counter::default();
            let steps = || (0..len).into_par_iter().inspect(|_| _ = seen.bump()).step_by(step);
            let sums: [usize; 2] = pool.install(|| [steps().sum(), steps().rev().sum()]);
            assert_eq!((sums, seen.get()), ([(0..len).step_by(step).sum(); 2], 2 * len));
        }
    });
}

#[test]
fn a_failed_sum_of_a_bridge_stops_every_thread() {
    each_shared_pool(|pool, _| {
        // The caller has the earliest run.
        let caller = thread::current().id();
        let item = |_| (slow_item(), (thread::current().id() == caller).then_some(0)).1;
        assert_eq!(pool.install(|| (0_u64..).par_bridge().map(item).sum::<Option<u8>>()), None);
    });
}

#[test]
fn steps_through_an_owned_vector_take_linear_time() {
    let steps = || vec![String::new(); 4_000_000].into_par_iter().step_by(2).count();
    assert_eq!(watched("the global pool", steps), 2_000_000);
}

#[test]
fn a_tree_of_few_distinct_keys_takes_no_more_comparisons_than_inserting_them() {
    static COMPARISONS: AtomicUsize = AtomicUsize::new(0);
    #[derive(PartialEq, Eq)]
    struct Key(usize);
    impl Ord for Key {
        fn cmp(&self, other: &Self) -> std::cmp::Ordering {
            COMPARISONS.fetch_add(1, SeqCst);
            self.0.cmp(&other.0)
        }
    }
    impl PartialOrd for Key {
        fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
            Some(self.cmp(other))
        }
    }
    const LEN: usize = 50_000;
    each_pool(|pool, _| {
        let keys = || (0..LEN).into_par_iter().map(|at| Key(at * at / 7 % 4));
        assert_eq!(pool.install(|| BTreeSet::from_par_iter(keys())).len(), 4);
        let comparisons = COMPARISONS.swap(0, SeqCst);
        assert!(comparisons <= 4 * LEN, "{comparisons} comparisons");
    });
}

#[test]
fn flattened_options_are_items_of_the_outer_loop() {
    each_pool(|pool, _| {
        let thirds = || (0..3000).into_par_iter().flat_map(|at| (at % 3 == 0).then_some(at));
        with_workers_blocked(pool, || {
            assert_eq!(pool.install(|| thirds().fold(|| (), |(), _| ()).count()), 1);
        });
        pool.install(|| {
            assert!(Vec::from_par_iter(thirds()).into_iter().eq((0..3000).step_by(3)));
            let ends = [thirds().find_first(|&at| at > 1000), thirds().find_last(|&at| at < 2000)];
            assert_eq!(ends, [Some(1002), Some(1998)]);
        });
    });
}

#[test]
fn texts_of_any_sizes_are_collected_in_order() {
    let text = |at: usize| at.to_string().repeat([0, 1, 3, 20_000, 40_000][at * at / 3 % 5]);
    let expected = String::from_iter((0..200).map(text));
    each_pool(|pool, _| {
        let texts = || (0..200).into_par_iter().map(text);
        assert!(pool.install(|| String::from_par_iter(texts())) == expected);
        assert!(pool.install(|| String::from_par_iter(texts().map(Box::<str>::from))) == expected);
    });
}
