//! Sorts that are long enough to be shared.

use std::cell::Cell;
use std::cmp::Ordering;
use std::panic::{self, AssertUnwindSafe};

use fastrand::Rng;
use tussah::prelude::*;

use crate::support::{Counter, Visitors, each_pool, fail};

const SHAPES: [fn(usize, usize, &mut Rng) -> usize; 11] = [
    |_, _, rng| rng.usize(..),
    |_, _, rng| rng.usize(..3),
    |_, _, rng| rng.usize(..1000).saturating_sub(900),
    |_, _, _| 7,
    |at, _, _| at,
    |at, len, _| len - at,
    |at, len, _| (len - at) / 3,
    |at, len, _| at.min(len - at),
    |at, len, _| (at + len / 3) % len,
    |at, len, _| if at == len - 1 { 0 } else { at },
    |at, len, _| at % (1024 + (len - 1024) / 2),
];

#[test]
fn every_shape_sorts_as_std_does() {
    each_pool(|pool, size| {
        let mut rng = Rng::with_seed(size as u64);
        for shape in SHAPES {
            let len = rng.choice([2048, 3100, 20_011, 20_011]).unwrap();
            let items = Vec::from_iter((0..len).map(|at| (shape(at, len, &mut rng), at)));
            let (mut expected, mut stable, mut cached, mut unstable) =
                (items.clone(), items.clone(), items.clone(), items);
            expected.sort_by_key(|item| item.0);
            let keys = Counter::default();
            pool.install(|| {
                stable.par_sort_by_key(|item| item.0);
                cached.par_sort_by_cached_key(|item| (keys.bump() > 0, item.0));
                unstable.par_sort_unstable_by_key(|item| item.0);
            });
            assert!(stable == expected && cached == expected && keys.get() == len);
            assert!(unstable.is_sorted_by_key(|item| item.0));
            unstable.sort_unstable();
            assert!(unstable == expected);
        }
    });
}

#[test]
fn every_shape_sorts_when_threads_share_a_partition() {
    each_pool(|pool, size| {
        let mut rng = Rng::with_seed(size as u64);
        // The shapes whose values mostly differ.
        for shape in [0, 6, 7, 8, 9, 10].map(|at| SHAPES[at]) {
            let len = rng.usize(66_000..140_000);
            let mut items = Vec::from_iter((0..len).map(|at| shape(at, len, &mut rng)));
            let mut expected = items.clone();
            expected.sort_unstable();
            pool.install(|| items.par_sort_unstable());
            assert!(items == expected, "{len} items on {size} threads");
        }
    });
}

#[test]
fn a_long_run_is_recognised_unless_any_one_pair_breaks_it() {
    each_pool(|pool, size| {
        let len = 150_000 + size;
        let broken_at = [None, Some(size % 9), Some(len / 2 + size), Some(len - 2 - size % 9)];
        for (broken_at, descends) in broken_at.into_iter().flat_map(|at| [(at, false), (at, true)])
        {
            let mut items =
                Vec::from_iter((0..len).map(|at| if descends { len - 1 - at } else { at }));
            broken_at.inspect(|&at| items.swap(at, at + 1));
            pool.install(|| items.par_sort());
            assert!(items.into_iter().eq(0..len), "{broken_at:?}, descending: {descends}");
        }
    });
}

type Sort = fn(&mut [Cell<usize>], &(dyn Fn(&Cell<usize>, &Cell<usize>) -> Ordering + Sync));

const SORTS: [Sort; 2] = [|all, by| all.par_sort_by(by), |all, by| all.par_sort_unstable_by(by)];

#[test]
fn a_comparison_that_panics_or_lies_loses_no_element() {
    each_pool(|pool, size| {
        let mut rng = Rng::with_seed(size as u64);
        // The longer one is partitioned in halves, if its sample is sorted without lies.
        let (len, truths) = if size == 3 { (70_000, 4000) } else { (9000, 0) };
        for (sort, lies) in SORTS.into_iter().flat_map(|sort| [(sort, false), (sort, true)]) {
            let mut items = Vec::from_iter((0..len).map(Cell::new));
            rng.shuffle(&mut items);
            let (calls, fuse) = (Counter::default(), rng.usize(1..13 * len));
            let compare = |a: &Cell<usize>, b: &Cell<usize>| match calls.bump() {
                call if lies && call > truths => (call * call % 7).cmp(&3),
                call if call == fuse => fail("compare"),
                _ => a.cmp(b),
            };
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
                pool.install(|| sort(&mut items, &compare))
            }));
            assert!(lies || outcome.is_err() == (calls.get() >= fuse));
            items.sort_unstable();
            assert!(items.into_iter().map(Cell::into_inner).eq(0..len));
        }
    });
}

#[test]
fn one_run_takes_one_pass_and_anything_else_is_shared() {
    each_pool(|pool, size| {
        for sort in SORTS {
            for shape in &SHAPES[3..6] {
                let (mut items, calls) = (
                    Vec::from_iter((0..9000).map(|at| Cell::new(shape(at, 9000, &mut Rng::new())))),
                    Counter::default(),
                );
                pool.install(|| sort(&mut items, &|a, b| (calls.bump() > 0, a).cmp(&(true, b))));
                assert!(items.is_sorted() && calls.get() <= 9000);
            }
            let (mut items, calls) = (
                Vec::from_iter((0..9000).map(|at| Cell::new(at * 7919 % 9001))),
                Counter::default(),
            );
            let visitors = Visitors::default();
            let compare = |a: &Cell<usize>, b: &Cell<usize>| {
                // The first partition is over by then, and has forked.
                visitors.note();
                if calls.bump() > 12_000 {
                    visitors.meet(size.min(2));
                }
                a.cmp(b)
            };
            pool.install(|| sort(&mut items, &compare));
            assert!(items.is_sorted());
        }
    });
}
