//! What an iterator does besides running the user's closures: adding up, skipping, cloning and
//! dropping.

use std::collections::{BTreeSet, BinaryHeap};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use tussah::iter::{once, repeat_n, walk_tree};
use tussah::prelude::*;

use crate::support::*;
use crate::{each_shared_pool, in_an_item};

#[test]
fn a_long_sum_of_floats_loses_no_item() {
    // Folded from the left, it would never get past its first item. rayon loses up to a half.
    const LEN: usize = 1 << 20;
    let terms = || (0..LEN).into_par_iter().map(|at| if at == 0 { (1 << 24) as f32 } else { 1.0 });
    let check = || {
        let sums = [
            terms().sum(),
            terms().reduce(|| 0.0, |a, b| a + b),
            terms().map(Some).try_reduce_with(|a, b| Some(a + b)).flatten().unwrap(),
        ];
        for lost in sums.map(|sum| (sum as usize).abs_diff((1 << 24) + LEN)) {
            assert!(lost < LEN / 20, "{lost} items were lost");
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
fn each_group_and_each_space_is_one_clone() {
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
        assert_eq!(clones.swap(0, SeqCst), 1);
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
    struct Float(f64);
    impl Eq for Float {}
    impl Ord for Float {
        fn cmp(&self, other: &Self) -> std::cmp::Ordering {
            self.0.partial_cmp(&other.0).unwrap_or(std::cmp::Ordering::Equal)
        }
    }
    impl PartialOrd for Float {
        fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
            Some(self.cmp(other))
        }
    }
    let mut rng = fastrand::Rng::with_seed(0);
    for len in [[1000; 100], [5000; 100]].concat() {
        let float = |_| Float(if rng.u8(..50) == 0 { f64::NAN } else { rng.f64() });
        assert!(!BTreeSet::from_par_iter(Vec::from_iter((0..len).map(float))).is_empty());
    }
}

#[test]
fn a_walk_in_no_promised_order_has_rayons() {
    let nodes = walk_tree(1, |&n: &u32| [2 * n, 2 * n + 1].into_iter().filter(|&child| child < 6));
    assert_eq!(Vec::from_par_iter(nodes), [4, 5, 2, 3, 1]);
}
