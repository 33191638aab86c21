//! Once the answer is known, each thread begins at most a few more items, however long its chunk.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::{Duration, Instant};

use tussah::prelude::*;
use tussah::{CancelToken, Cancelled};

use crate::support::*;
use crate::{each_shared_pool, outermost_and_nested};

const LEN: usize = 800_000;

type Fails<'a> = &'a (dyn Fn(usize) -> bool + Sync);

/// Runs `program` on items that are slow but for cheap stretches, of which one soon fails.
fn begins_few_after_a_failure(program: fn(Fails<'_>)) {
    outermost_and_nested(|size| {
        for is_cheap in [|item| item < LEN / 2, |item| item % (LEN / 8) < LEN / 80] {
            let is_cheap: fn(usize) -> bool = is_cheap;
            let (slow, late) = (Counter::default(), Counter::default());
            let has_failed = AtomicBool::new(false);
            program(&|item| {
                if is_cheap(item) {
                    return false;
                }
                // These outlast whatever holds the failing thread up on its way to say so.
                let is_late = has_failed.load(SeqCst) && late.bump() > 0;
                thread::sleep(Duration::from_millis(if is_late { 50 } else { 1 }));
                slow.bump() == 20 && !has_failed.swap(true, SeqCst)
            });
            assert!(late.get() <= 3 * size, "{} items began after the failure", late.get());
        }
    });
}

#[test]
fn after_an_error_in_a_collect() {
    begins_few_after_a_failure(|fails| {
        let items =
            (0..LEN).into_par_iter().map(|item| if fails(item) { Err(()) } else { Ok(item) });
        assert_eq!(items.collect::<Result<Vec<_>, _>>(), Err(()));
    });
}

#[test]
fn after_an_error_in_a_loop() {
    begins_few_after_a_failure(|fails| {
        assert_eq!(
            (0..LEN).into_par_iter().try_for_each(|item| (!fails(item)).then_some(())),
            None
        );
    });
}

#[test]
fn after_a_match() {
    begins_few_after_a_failure(|fails| assert!((0..LEN).into_par_iter().any(fails)));
}

#[test]
fn after_a_match_in_an_inner_loop() {
    begins_few_after_a_failure(|fails| {
        let part = |part| part * LEN / 4..(part + 1) * LEN / 4;
        assert!((0..4).into_par_iter().flat_map(part).find_any(|&item| fails(item)).is_some());
    });
}

#[test]
fn after_a_cancel() {
    begins_few_after_a_failure(|fails| {
        let token = CancelToken::new();
        let goes_on = |&item: &usize| fails(item).then(|| token.cancel()).is_none();
        let count = || (0..LEN).into_par_iter().filter(goes_on).cancellable().count();
        assert_eq!(token.run(count), Err(Cancelled));
    });
}

#[test]
fn after_a_cancel_among_skipped_items() {
    begins_few_after_a_failure(|fails| {
        let token = CancelToken::new();
        let items = (0..LEN + 1).into_par_iter().map(|item| fails(item).then(|| token.cancel()));
        assert_eq!(token.run(|| items.skip(LEN).cancellable().count()), Err(Cancelled));
    });
}

#[test]
fn after_a_deadline() {
    each_pool(|pool, size| {
        let deadline = Instant::now() + Duration::from_millis(60);
        let (token, late) = (CancelToken::with_deadline(deadline), Counter::default());
        let item = |item| {
            if item % (LEN / 8) >= LEN / 80 {
                _ = (Instant::now() > deadline).then(|| late.bump());
                thread::sleep(Duration::from_millis(1));
            }
        };
        let run = || pool.install(|| (0..LEN).into_par_iter().cancellable().for_each(item));
        assert_eq!(token.run(run), Err(Cancelled));
        assert!(late.get() <= 8 * size, "{} items began after the deadline", late.get());
    });
}

#[test]
fn a_search_of_a_very_long_range_looks_in_all_its_parts() {
    outermost_and_nested(|_| {
        assert!((0..u128::MAX).into_par_iter().find_any(|&n| n > 1 << 100).is_some());
        assert!((i128::MIN..=i128::MAX).into_par_iter().any(|n| n >= 0));
        let panics = |n| n == 1000 && fail("the thousandth");
        assert_eq!(panic_of(|| (0..u128::MAX).into_par_iter().any(panics)), "the thousandth");
    });
}

/// Has `program` search two parts: items 0 and 1, which it shares, and the rest, which it does not.
/// Item 1 matches while item 0 holds the first part up.
fn begins_few_while_the_matching_part_is_held_up(program: fn(Fails<'_>)) {
    each_pool(|pool, size| {
        let (all, has_matched, late) = (Visitors::default(), Signal::default(), Counter::default());
        let item = |item| {
            all.meet(3);
            match item {
                1 => has_matched.raise(),
                _ => {
                    has_matched.wait();
                    let is_slow = item == 0 || late.bump() < 10;
                    let millis = if item == 0 { 300 } else { 50 };
                    is_slow.then(|| thread::sleep(Duration::from_millis(millis)));
                }
            }
            item == 1
        };
        if size >= 3 {
            without_history(|| pool.install(|| program(&item)));
            assert!(late.get() <= 3, "{} items began after the match", late.get());
        }
    });
}

fn part(number: usize) -> impl IndexedParallelIterator<Item = usize> {
    let (items, least) = if number == 0 { (0..2, 1) } else { (2..100, 100) };
    items.into_par_iter().with_min_len(least)
}

#[test]
fn a_match_in_an_inner_loop_stops_the_outer_one_at_once() {
    begins_few_while_the_matching_part_is_held_up(|matches| {
        assert!((0..2).into_par_iter().flat_map(part).any(matches));
    });
    begins_few_while_the_matching_part_is_held_up(|matches| {
        let items = (0..2).into_par_iter().flat_map(|outer| [outer]).flat_map(part);
        assert_eq!(items.find_first(|&item| matches(item)), Some(1));
    });
}

#[test]
fn a_panic_stops_the_long_chunks_of_a_search_that_is_within_another_loop() {
    const HUGE: usize = usize::MAX / 2;
    each_shared_pool(|pool, _| {
        let long = || (0..HUGE).into_par_iter().with_min_len(HUGE / 2);
        let panics = |threads: &Visitors, item: usize| {
            if item % (HUGE / 2) == 0 {
                threads.meet(2);
            }
            if item == 0 { fail("first") } else { false }
        };
        let (inner, side) = (&Visitors::default(), &Visitors::default());
        let nested = || (0..1).into_par_iter().flat_map(|_| long()).any(|it| panics(inner, it));
        assert_eq!(panic_of(|| pool.install(nested)), "first");
        let chained = || long().chain(1..2).any(|it| panics(side, it));
        assert_eq!(panic_of(|| pool.install(chained)), "first");
    });
}

#[test]
fn a_match_in_an_inner_loop_stops_it_in_the_part_that_is_searched_last() {
    each_shared_pool(|pool, _| {
        let (threads, slow) = (Visitors::default(), Counter::default());
        let outer = (0..1).into_par_iter().with_min_len(2).chain(1..2);
        let items = outer.flat_map(|at| (0..4000 * (1 - at)).into_par_iter().with_min_len(2000));
        let is_last = |&item: &usize| {
            threads.meet(2);
            if item < 2000 {
                slow.bump();
                thread::sleep(Duration::from_millis(5));
            }
            item == 3999
        };
        assert_eq!(pool.install(|| items.find_last(is_last)), Some(3999));
        assert!(slow.get() < 2000, "no earlier item was left out");
    });
}

#[test]
fn a_match_in_one_side_of_a_chain_stops_the_other_at_once() {
    begins_few_while_the_matching_part_is_held_up(|matches| {
        let sides = [0, 1].map(|number| [number].into_par_iter().flat_map(part));
        let [left, right] = sides;
        assert!(left.chain(right).any(matches));
    });
}

#[test]
fn a_match_in_an_inner_loop_leaves_none_of_its_skipped_items_out() {
    outermost_and_nested(|_| {
        let seen = Counter::default();
        let see = |&item: &usize| _ = (seen.bump(), (item < 300).then(crate::slow_item));
        let inner = |()| (0..301).into_par_iter().with_max_len(1).inspect(see).skip(300);
        assert!([()].into_par_iter().flat_map(inner).any(|_| true));
        assert_eq!(seen.get(), 301);
    });
}

#[test]
fn a_search_sees_the_accumulators_of_a_fold_as_soon_as_in_rayon() {
    each_pool(|pool, size| {
        let counts = || (0..LEN).into_par_iter().fold(|| 0, |count, _| count + 1);
        let lists =
            || (0..LEN).into_par_iter().fold(Vec::new, |mut list, _| (list.push(()), list).1);
        let is_long = |len: usize| len > LEN.div_ceil(2 << size.ilog2());
        with_workers_blocked(pool, || {
            assert_eq!(pool.install(|| counts().find_any(|&count| is_long(count))), None);
            assert!(pool.install(|| lists().all(|list| !is_long(list.len()))));
            let tries = (0..LEN).into_par_iter().try_fold(|| 0, |count, _| Some(count + 1));
            assert!(pool.install(|| tries.all(|count| !is_long(count.unwrap()))));
            assert_eq!(pool.install(|| counts().cancellable().find_any(|&n| is_long(n))), Ok(None));
            // A token waits for no accumulator.
            assert_eq!(pool.install(|| counts().cancellable().count()), Ok(1));
            // They may be costly to make, so there are no more than in rayon either.
            let made = Counter::default();
            pool.install(|| counts().any(|_| made.bump() == 0));
            assert!(made.get() <= 2 * size + 1, "{} accumulators", made.get());
        });
    });
}

#[test]
fn a_search_from_outside_sees_them_as_soon_whatever_its_source_and_its_end() {
    let report = in_child(&[("TUSSAH_NUM_THREADS", "1")], &|| {
        let short = |count: usize| (count <= 100).then_some(count);
        let counts = || (0..800).into_par_iter().fold(|| 0, |count, _| count + 1).map(short);
        let owned = vec![String::new(); 800].into_par_iter().fold(|| 0, |count, _| count + 1);
        let are_short = [
            counts().collect::<Option<Vec<_>>>().is_some(),
            counts().collect::<Option<BTreeSet<_>>>().is_some(),
            owned.map(short).try_reduce(|| 0, |a, b| Some(a + b)).is_some(),
        ];
        format!("{are_short:?}")
    });
    assert_eq!(report, "[true, true, true]");
}

#[test]
fn a_search_from_the_end_sees_no_accumulator_below_the_lower_bound() {
    each_schedule(|schedule, _| {
        for (len, min) in [(7, 3), (19, 9), (600, 7), (1366, 339), (20_000, 13)] {
            let items = || (0..len).into_par_iter().with_min_len(min).with_schedule(schedule);
            let counts = items().fold(|| 0, |count, _| count + 1);
            assert_eq!(counts.find_last(|&count| count < min), None);
            let lists = items().fold(Vec::new, |mut list, at| (list.push(at), list).1);
            assert_eq!(lists.find_last(|list| list.len() < min), None);
        }
    });
}

#[test]
fn a_search_has_a_thread_begin_at_the_middle_as_rayon_does() {
    const LEN: usize = 4801;
    each_shared_pool(|pool, size| {
        let search = |is_held: bool| {
            let (middle, first_items) = (Signal::default(), Visitors::default());
            (0..LEN).into_par_iter().any(|at| {
                if is_held {
                    // Each thread has one item until the match is found.
                    first_items.meet(size);
                    if at == LEN / 2 { middle.raise() } else { middle.wait() }
                }
                at == LEN / 2 || !is_held
            })
        };
        for earlier_calls in [0, 50] {
            let calls = || (0..=earlier_calls).all(|call| search(call == earlier_calls));
            assert!(without_history(|| pool.install(calls)));
        }
    });
}
