//! The sorts: their results, their comparisons, and orders that panic or are not total.

use std::cell::Cell;
use std::cmp::Ordering;
use std::panic::{self, AssertUnwindSafe};

use fastrand::Rng;
use tussah::ThreadPoolBuilder;
use tussah::prelude::*;

use crate::support::{Counter, SIZES, Visitors, each_pool, fail, watched};

const SHAPES: [fn(usize, usize, &mut Rng) -> usize; 17] = [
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
    |at, len, _| at % (len / 2 + 512),
    |at, len, rng| if rng.usize(..100) == 0 { rng.usize(..len) } else { at },
    |at, len, rng| if rng.usize(..100) == 0 { rng.usize(..len) } else { len - at },
    |at, len, rng| if at < len - len / 50 { at } else { rng.usize(..len) },
    |at, _, rng| at + rng.usize(..8),
    |at, _, _| at % 50,
    |at, _, _| at % 700,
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
    in_each_size(|size, rng| {
        for shape in SHAPES {
            let len = rng.usize(17_000..size.clamp(3, 9) * 10_000);
            let mut items = Vec::from_iter((0..len).map(|at| shape(at, len, rng)));
            let mut expected = items.clone();
            expected.sort_unstable();
            items.par_sort_unstable();
            assert!(items == expected, "{len} items on {size} threads");
        }
    });
}

#[test]
fn all_threads_take_part_in_the_first_pass_whatever_the_keys() {
    thread_local!(static CALLS: Cell<usize> = const { Cell::new(0) });
    for (sort, shape) in SORTS.into_iter().flat_map(|sort| [0, 1].map(|at| (sort, SHAPES[at]))) {
        let (pool, mut rng) =
            (ThreadPoolBuilder::new().num_threads(8).build().unwrap(), Rng::with_seed(0));
        let mut items =
            Vec::from_iter((0..80_000).map(|at| Cell::new(shape(at, 80_000, &mut rng))));
        let visitors = Visitors::default();
        let compare = |a: &Cell<usize>, b: &Cell<usize>| {
            // No thread gets through more than its share before all have come.
            if CALLS.replace(CALLS.get() + 1) == 9000 {
                visitors.meet(8);
            }
            a.cmp(b)
        };
        CALLS.set(0);
        watched("8 threads", || pool.install(|| sort(&mut items, &compare)));
        assert!(items.is_sorted() && visitors.count() == 8);
    }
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
        // Threads share the partitions of the longer ones.
        let (len, truths) = match size {
            3 => (30_000, 4000),
            8 => (40_000, 0),
            _ => (9000, 0),
        };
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
            assert_eq!(outcome.is_err(), calls.get() >= fuse && (!lies || fuse <= truths));
            items.sort_unstable();
            assert!(items.into_iter().map(Cell::into_inner).eq(0..len));
        }
    });
}

#[test]
fn the_stable_sort_reads_a_run_with_one_stray_once() {
    const LEN: usize = 60_000;
    each_pool(|pool, size| {
        for (descends, at) in [(false, 12_345), (true, 12_345), (false, 54_321), (true, 54_321)] {
            let (mut items, calls) = (Vec::from_iter(0..LEN), Counter::default());
            descends.then(|| items.reverse());
            items.swap(at, at + 1);
            pool.install(|| items.par_sort_by(|a, b| (calls.bump(), a.cmp(b)).1));
            assert!(items.into_iter().eq(0..LEN));
            assert!(calls.get() < LEN * 5 / 4, "{} on {size} threads", calls.get());
        }
    });
}

#[test]
fn one_run_takes_one_pass_and_anything_else_is_shared() {
    each_pool(|pool, size| {
        // The unstable sort first takes eight steps to find the slope.
        for (sort, survey) in SORTS.into_iter().zip([0, 8]) {
            for shape in &SHAPES[3..6] {
                let (mut items, calls) = (
                    Vec::from_iter((0..9000).map(|at| Cell::new(shape(at, 9000, &mut Rng::new())))),
                    Counter::default(),
                );
                pool.install(|| sort(&mut items, &|a, b| (calls.bump() > 0, a).cmp(&(true, b))));
                assert!(items.is_sorted() && calls.get() <= 9000 + survey);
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

/// Calls `test` inside one pool of each size, with a generator that the size seeds.
fn in_each_size(test: impl Fn(usize, &mut Rng) + Sync) {
    for size in SIZES {
        let pool = ThreadPoolBuilder::new().num_threads(size).build().unwrap();
        watched(&format!("{size} threads"), || {
            pool.install(|| test(size, &mut Rng::with_seed(size as u64)));
        });
    }
}

#[test]
fn floats_with_nan_get_some_order() {
    let by = |a: &f64, b: &f64| a.partial_cmp(b).unwrap_or(Ordering::Equal);
    in_each_size(|_, rng| {
        for len in [30, 100, 1000, 20_000] {
            let float = |_| if rng.usize(..100) == 0 { f64::NAN } else { rng.f64() };
            let input = Vec::from_iter((0..len).map(float));
            let mut results = [input.clone(), input.clone(), input];
            results[1].par_sort_by(by);
            results[2].par_sort_unstable_by(by);
            let [input, stable, unstable] = results.map(|mut floats| {
                floats.sort_by(f64::total_cmp);
                Vec::from_iter(floats.into_iter().map(f64::to_bits))
            });
            assert!(stable == input && unstable == input);
        }
    });
}

/// A key whose order is whatever its function says.
#[derive(Clone, Copy)]
struct Judged<'a>(usize, &'a (dyn Fn(usize, usize) -> Ordering + Sync));

impl Ord for Judged<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.1(self.0, other.0)
    }
}

impl PartialOrd for Judged<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Judged<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Judged<'_> {}

const FORMS: [fn(&mut [Judged]); 7] = [
    |all| all.par_sort(),
    |all| all.par_sort_by(Judged::cmp),
    |all| all.par_sort_by_key(|item| *item),
    |all| all.par_sort_by_cached_key(|item| *item),
    |all| all.par_sort_unstable(),
    |all| all.par_sort_unstable_by(Judged::cmp),
    |all| all.par_sort_unstable_by_key(|item| *item),
];

#[test]
fn no_form_panics_or_takes_long_whatever_the_answers() {
    let judges: [fn(usize, usize, &mut Rng) -> Ordering; 5] = [
        |_, _, rng| rng.u8(..3).cmp(&1),
        |_, _, rng| rng.u8(..40).cmp(&1),
        |_, _, rng| 1.cmp(&rng.u8(..40)),
        |a, b, rng| if rng.u8(..50) == 0 { b.cmp(&a) } else { a.cmp(&b) },
        |a, b, _| ((a % 3 + 4 - b % 3) % 3).cmp(&1),
    ];
    in_each_size(|_, rng| {
        for (form, judge) in FORMS.into_iter().flat_map(|form| judges.map(|judge| (form, judge))) {
            for len in [rng.usize(..24), rng.usize(24..400), rng.usize(2048..5000)] {
                let (calls, seed) = (Counter::default(), rng.u64(..));
                let judge = |a, b| judge(a, b, &mut Rng::with_seed(seed ^ calls.bump() as u64));
                let mut items = Vec::from_iter((0..len).map(|at| Judged(at, &judge)));
                form(&mut items);
                assert!(calls.get() <= 8 * len * (len + 2).ilog2() as usize, "{len} items");
                items.sort_unstable_by_key(|item| item.0);
                assert!(items.iter().map(|item| item.0).eq(0..len));
            }
        }
    });
}

/// An element that is not `Sync`. Its width decides how a sort moves it.
struct Marked<const PAD: usize> {
    key: u16,
    id: u16,
    marks: Cell<u32>,
    _pad: [Option<Box<u8>>; PAD],
}

/// Sorts with a comparison that marks both elements, and panics at call number `fuse`. Checks what
/// the slice then holds, and returns the number of calls.
fn sort_marked<const PAD: usize>(keys: &[usize], stable: bool, fuse: usize) -> usize {
    let mut items = Vec::from_iter(keys.iter().zip(0..).map(|(&key, id)| Marked::<PAD> {
        key: key as u16,
        id,
        marks: Cell::new(0),
        _pad: std::array::from_fn(|at| (at == 0).then(Box::default)),
    }));
    let calls = Counter::default();
    let compare = |a: &Marked<PAD>, b: &Marked<PAD>| {
        [a, b].iter().for_each(|item| item.marks.set(item.marks.get() + 1));
        if calls.bump() == fuse { fail("compare") } else { a.key.cmp(&b.key) }
    };
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
        if stable { items.par_sort_by(compare) } else { items.par_sort_unstable_by(compare) }
    }));
    assert_eq!(outcome.is_err(), fuse <= calls.get());
    let rank = |item: &Marked<PAD>| (item.key, if stable { item.id } else { 0 });
    assert!(outcome.is_err() || items.is_sorted_by_key(rank), "{} items", keys.len());
    assert_eq!(items.iter().map(|item| item.marks.get() as usize).sum::<usize>(), 2 * calls.get());
    let mut ids = Vec::from_iter(items.iter().map(|item| usize::from(item.id)));
    ids.sort_unstable();
    assert!(ids.into_iter().eq(0..keys.len()));
    calls.get()
}

type SortMarked = fn(&[usize], bool, usize) -> usize;

const WIDTHS: [SortMarked; 5] =
    [sort_marked::<0>, sort_marked::<1>, sort_marked::<3>, sort_marked::<15>, sort_marked::<20>];

#[test]
fn what_a_comparison_does_to_elements_is_kept_even_if_it_panics() {
    in_each_size(|_, rng| {
        for (shape, stable) in SHAPES.into_iter().flat_map(|it| [(it, false), (it, true)]) {
            let short = WIDTHS.map(|sort| (sort, rng.usize(2..300)));
            let long = (rng.choice(WIDTHS).unwrap(), rng.usize(2048..5000));
            for (sort, len) in short.into_iter().chain([long]) {
                let keys = Vec::from_iter((0..len).map(|at| shape(at, len, rng)));
                let calls = sort(&keys, stable, usize::MAX);
                sort(&keys, stable, rng.usize(1..=calls));
            }
        }
    });
}

#[test]
fn a_short_sort_survives_a_panic_at_each_of_its_comparisons() {
    let mut rng = Rng::with_seed(0);
    for (sort, stable) in WIDTHS.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let random = |len| Vec::from_iter((0..len).map(|_| rng.usize(..len)));
        // Two runs for the stable sort to merge: as long as each other, and not.
        let runs =
            [Vec::from_iter((0..50).chain(0..50)), Vec::from_iter((0..70).chain([3, 3, 40]))];
        for keys in (0..26).chain([60]).map(random).chain(runs) {
            (1..=sort(&keys, stable, usize::MAX)).for_each(|fuse| _ = sort(&keys, stable, fuse));
        }
    }
}

#[test]
fn no_period_in_the_input_leads_to_bad_pivots() {
    let pool = tussah::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    for (sort, period) in SORTS.into_iter().flat_map(|it| (70..80).map(move |at| (it, at))) {
        let mut items = Vec::from_iter((0..30_000).map(|at| Cell::new(at * 37 % period)));
        let calls = Counter::default();
        pool.install(|| sort(&mut items, &|a, b| (calls.bump() > 0, a).cmp(&(true, b))));
        assert!(items.is_sorted());
        // Random input takes about 17.
        assert!(calls.get() < 15 * items.len(), "{} for a period of {period}", calls.get());
    }
}

#[test]
fn a_stable_sort_keeps_short_runs() {
    let pool = tussah::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let mut rng = fastrand::Rng::with_seed(0);
    for run in [16, 20, 45, 100] {
        let mut items = Vec::from_iter((0..20_000).map(|_| rng.u32(..)));
        items[run / 2..].chunks_mut(run).for_each(<[u32]>::sort_unstable);
        let calls = Counter::default();
        pool.install(|| items.par_sort_by(|a, b| (calls.bump() > 0, a).cmp(&(true, b))));
        assert!(items.is_sorted());
        // Random input takes over 15 for each item.
        assert!(calls.get() < 13 * items.len(), "{} for runs of {run}", calls.get());
    }
}

#[test]
fn a_stable_sort_finds_the_runs_between_strays() {
    let pool = tussah::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let mut rng = fastrand::Rng::with_seed(0);
    for block in [130, 258, 504] {
        let mut items = Vec::from_iter((0..1 << 16).map(|_| rng.u32(2..)));
        for block in items.chunks_mut(block) {
            block.sort_unstable();
            block[..4].copy_from_slice(&[1, 0, 1, 0]);
        }
        let calls = Counter::default();
        pool.install(|| items.par_sort_by(|a, b| (calls.bump() > 0, a).cmp(&(true, b))));
        assert!(items.is_sorted());
        // Random input takes over 17 for each item.
        assert!(calls.get() < 11 * items.len(), "{} for blocks of {block}", calls.get());
    }
}

#[test]
fn a_stable_sort_reads_a_list_once_that_has_been_appended_to_or_rotated() {
    in_each_size(|size, _| {
        let len = 100_000;
        for shift in [1, 3, 500] {
            let mut items = Vec::from_iter((shift..len).chain(0..shift));
            let calls = Counter::default();
            items.par_sort_by(|a, b| (calls.bump() > 0, a).cmp(&(true, b)));
            assert!(items.into_iter().eq(0..len));
            assert!(calls.get() < len * 3 / 2, "{} on {size} threads", calls.get());
        }
    });
}

#[test]
fn an_unstable_sort_reads_a_list_about_once_that_has_a_few_items_out_of_order() {
    let flaws: [fn(&mut Vec<usize>, usize); 3] = [
        |items, at| items[at] = items[at + 1],
        |items, at| items.swap(at, at + 1),
        |items, at| items.push(at),
    ];
    in_each_size(|size, rng| {
        for (len, descends) in
            [200, 3000, 100_000].into_iter().flat_map(|it| [(it, false), (it, true)])
        {
            for (nth, flaw) in flaws.iter().enumerate() {
                let mut items = Vec::from_iter(0..len);
                if descends {
                    items.reverse();
                }
                (0..3).for_each(|_| flaw(&mut items, rng.usize(..len - 1)));
                let calls = Counter::default();
                items.par_sort_unstable_by(|a, b| (calls.bump() > 0, a).cmp(&(true, b)));
                assert!(items.is_sorted());
                assert!(
                    calls.get() < len * 3 / 2,
                    "{} for flaw {nth} in {len}, on {size} threads",
                    calls.get()
                );
            }
        }
    });
}

#[test]
fn nearly_ordered_input_takes_fewer_comparisons() {
    in_each_size(|size, rng| {
        let len = 50_000;
        for (sort, descends) in SORTS.into_iter().flat_map(|it| [(it, false), (it, true)]) {
            let mut items = Vec::from_iter((0..len).map(Cell::new));
            if descends {
                items.reverse();
            }
            (0..220).for_each(|_| items.swap(rng.usize(..len), rng.usize(..len)));
            let calls = Counter::default();
            sort(&mut items, &|a, b| (calls.bump() > 0, a).cmp(&(true, b)));
            assert!(items.is_sorted());
            // Random input takes about 17 for each item.
            assert!(calls.get() < 10 * len, "{} on {size} threads", calls.get());
        }
    });
}
