//! Chains that have another crate's sources and adaptors in them.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use tussah::iter::plumbing::{Folder, Producer, ProducerCallback, Reducer, UnindexedConsumer};
use tussah::prelude::*;
use tussah::{CancelToken, Cancelled, Schedule, ThreadPoolBuilder};

use super::foreign::*;
use crate::cases::each_case;
use crate::support::*;

/// Checks each kind of end on the iterators that `make` makes of `values`.
fn check_ends<I: ParallelIterator<Item = u64>>(values: &[u64], make: impl Fn() -> I) {
    let (all, is_rare) = (|| values.iter().copied(), |value: &u64| value % 37 == 0);
    assert_eq!(make().collect::<Vec<_>>(), values);
    assert_eq!(make().filter(is_rare).collect::<Vec<_>>(), Vec::from_iter(all().filter(is_rare)));
    assert_eq!(make().find_first(is_rare), all().find(is_rare));
    assert_eq!(make().find_last(is_rare), all().rfind(is_rare));
    let checked: Option<Vec<_>> = make().map(|value| value.checked_sub(2)).collect();
    assert_eq!(checked, all().map(|value| value.checked_sub(2)).collect());
    let lists = make().fold(Vec::new, |mut list, value| (list.push(value), list).1);
    assert_eq!(lists.reduce_with(|left, right| [left, right].concat()).unwrap(), values);
}

#[test]
fn each_end_works_on_each_kind_with_and_without_options() {
    each_case(|case, values, rng| {
        let (own, is_tuned) = (|| values.par_iter().copied(), rng.bool());
        let tuned = |values: &Vec<u64>| case.on(owned(values.clone()));
        if is_tuned {
            check_ends(&values, || tuned(&values));
            check_ends(&values, || Veiled(case.on(own())));
        } else {
            check_ends(&values, || owned(values.clone()));
            check_ends(&values, || Loose(values.clone()));
            check_ends(&values, || Passing(own(), Some(values.len())));
            let (left, right) = values.split_at(rng.usize(..=values.len()));
            check_ends(&values, || {
                Veiled(Loose(left.to_vec()).chain(right.par_chunks(7).flatten().copied()))
            });
        }
    });
}

#[test]
fn indexed_adaptors_work_on_a_producer() {
    each_case(|case, values, rng| {
        let (skipped, step) = (rng.usize(..9), rng.usize(1..5));
        let expected = values.iter().copied().zip(values.iter().rev()).enumerate();
        let expected = Vec::from_iter(expected.skip(skipped).step_by(step));
        let pairs = || owned(values.clone()).zip(Veiled(values.par_iter()).rev()).enumerate();
        assert_eq!(pairs().skip(skipped).step_by(step).collect::<Vec<_>>(), expected);
        assert_eq!(case.on(pairs()).skip(skipped).step_by(step).collect::<Vec<_>>(), expected);
    });
}

#[test]
fn a_part_of_one_of_our_producers_gives_its_own_items_and_drops_the_others() {
    each_case(|case, values, rng| {
        let (census, skipped) = (&Census::default(), rng.usize(..=values.len()));
        let rest = || After(census.many(values.len()).into_par_iter().zip(&values), skipped);
        let expected = Vec::from_iter(values[skipped..].iter().enumerate());
        let plain = |(at, (_, value))| (at, value);
        assert_eq!(Vec::from_par_iter(rest().enumerate().map(plain)), expected);
        assert_eq!(Vec::from_par_iter(case.on(rest().enumerate()).map(plain)), expected);
        let few = rng.usize(..=expected.len());
        assert_eq!(Passing(rest(), Some(few)).enumerate().count(), few);
        assert_eq!(census.live(), 0);
    });
}

#[test]
fn a_long_step_over_a_producer_visits_no_items_between() {
    let passed = || Passing([(); 1 << 40].par_iter(), None).step_by(1 << 30).count();
    assert_eq!(watched("the global pool", passed), 1 << 10);
    let steps = || Veiled([(); 1 << 40].par_iter()).step_by(1 << 30).count();
    assert_eq!(watched("the global pool", steps), 1 << 10);
    let backwards = || Veiled([(); 1 << 40].par_iter()).step_by(1 << 30).rev().count();
    assert_eq!(watched("the global pool", backwards), 1 << 10);
}

#[test]
fn groups_and_steps_of_a_producer_go_both_ways() {
    each_case(|case, values, rng| {
        let (size, items) = (rng.usize(1..9), || case.on(owned(values.clone())));
        let mut groups = Vec::from_iter(values.chunks(size).map(<[_]>::to_vec));
        let mut steps = Vec::from_iter(values.iter().copied().step_by(size));
        assert_eq!(items().chunks(size).collect::<Vec<_>>(), groups);
        assert_eq!(items().step_by(size).collect::<Vec<_>>(), steps);
        groups.reverse();
        steps.reverse();
        assert_eq!(items().chunks(size).rev().collect::<Vec<_>>(), groups);
        assert_eq!(items().step_by(size).rev().collect::<Vec<_>>(), steps);
    });
}

#[test]
fn a_producer_is_not_split_for_each_group_or_step() {
    let pool = warm(tussah::ThreadPoolBuilder::new().num_threads(1));
    let splits = |run: fn(Owned<u8>) -> usize| {
        pool.install(|| (SPLITS.set(0), run(owned(vec![0; 9000])), SPLITS.get()))
    };
    for run in [|all: Owned<u8>| all.chunks(3).count(), |all: Owned<u8>| all.step_by(3).count()] {
        let ((), count, splits) = splits(run);
        assert!(count == 3000 && splits < 50, "{splits} splits");
    }
}

#[test]
fn a_producer_is_split_once_for_each_fork_of_a_tree_and_at_its_ends() {
    let pool = warm(tussah::ThreadPoolBuilder::new().num_threads(1));
    let items = || owned(vec![0_u8; 9001]);
    let chains: [(&(dyn Fn() -> usize + Sync), _); 3] = [
        (&|| items().rev().fold(|| (), |(), _| ()).count(), 0),
        (&|| items().step_by(7).fold(|| (), |(), _| ()).count(), 3),
        (&|| items().take(8000).fold(|| (), |(), _| ()).count(), 1),
    ];
    for (chain, at_ends) in chains {
        let ((), leaves, splits) = pool.install(|| (SPLITS.set(0), chain(), SPLITS.get()));
        assert!(leaves > 1 && splits < leaves + at_ends, "{splits} splits for {leaves} leaves");
    }
}

#[test]
fn a_limit_on_threads_crosses_an_adaptor_in_both_directions() {
    let pool = warm(tussah::ThreadPoolBuilder::new().num_threads(8));
    let items = || (0..200).into_par_iter();
    let chains: [&(dyn Fn(&Job) + Sync); 8] = [
        &|item| {
            Veiled(items().take(4).flat_map(|_| items().take(50)))
                .with_max_threads(2)
                .for_each(|_| item())
        },
        &|item| Veiled(items().with_max_threads(2)).for_each(|_| item()),
        &|item| Veiled(items()).with_max_threads(2).for_each(|_| item()),
        &|item| Veiled(items().with_max_threads(2)).enumerate().for_each(|_| item()),
        &|item| Passing(items().with_max_threads(2), None).enumerate().for_each(|_| item()),
        &|item| owned(vec![0; 200]).with_max_threads(2).for_each(|_| item()),
        &|item| Loose(vec![0; 200]).with_max_threads(2).for_each(|_| item()),
        &|item| Veiled(items().chain(items())).with_max_threads(2).for_each(|_| item()),
    ];
    for (number, chain) in chains.into_iter().enumerate() {
        let peak = watched("eight threads", || peak_at_work(|item| pool.install(|| chain(item))));
        assert!(peak <= 2, "chain {number} had {peak} threads");
    }
}

#[test]
fn a_static_schedule_gives_each_thread_one_block_of_a_producer() {
    each_pool(|pool, size| {
        let (firsts, all) = (Mutex::new(HashMap::new()), Visitors::default());
        let note = |index: usize| {
            firsts.lock().unwrap().entry(thread::current().id()).or_insert(index);
            all.meet(size);
        };
        let items = owned(Vec::from_iter(0..size * 10)).with_schedule(Schedule::Static);
        pool.install(|| items.for_each(note));
        let mut firsts = Vec::from_iter(firsts.into_inner().unwrap().into_values());
        firsts.sort();
        assert_eq!(firsts, Vec::from_iter((0..size).map(|block| block * 10)));
    });
}

#[test]
fn reproducible_sums_are_the_same_on_every_pool() {
    let terms = Vec::from_iter((1..5000).map(|n| 1.0 / n as f32));
    let seen = Mutex::new(None);
    each_pool(|pool, _| {
        let sums: [f32; 4] = pool.install(|| {
            [
                owned(terms.clone()).reproducible().sum(),
                Veiled(terms.par_chunks(999).flatten()).reproducible().sum(),
                Loose(terms.clone()).reproducible().sum(),
                Veiled(terms.par_iter().reproducible()).sum(),
            ]
        });
        assert_eq!(*seen.lock().unwrap().get_or_insert(sums), sums);
    });
}

#[test]
fn progress_and_cancellation_cross_an_adaptor() {
    each_pool(|pool, _| {
        let done = Counter::default();
        let report = |count| (0..count).for_each(|_| _ = done.bump());
        pool.install(|| {
            let veiled = Veiled((0..999).into_par_iter().with_progress(report));
            assert!(Vec::from_par_iter(veiled).into_iter().eq(0..999));
            assert_eq!(owned(vec![0; 999]).with_progress(report).count(), 999);
            let (token, endless) = (CancelToken::new(), Veiled((0..u64::MAX).into_par_iter()));
            let outcome = token.run(|| endless.cancellable().for_each(|_| token.cancel()));
            assert_eq!(outcome, Err(Cancelled));
        });
        assert_eq!(done.get(), 2 * 999);
    });
}

#[test]
fn a_type_that_passes_its_consumer_on_makes_state_once_a_thread() {
    each_pool(|pool, size| {
        let made = Counter::default();
        let items = Passing((0..256).into_par_iter(), None);
        let pause = Duration::from_micros(20);
        pool.install(|| items.for_each_init(|| made.bump(), |_, _| thread::sleep(pause)));
        assert!(made.get() <= size, "{} states", made.get());
    });
}

#[test]
fn a_tree_brings_in_every_thread() {
    each_pool(|pool, size| {
        let all = Visitors::default();
        pool.install(|| owned(vec![0; size]).for_each(|_| all.meet(size)));
        assert_eq!(all.count(), size);
    });
}

#[test]
fn a_wrong_length_panics_and_drops_each_value_once() {
    each_pool(|pool, _| {
        let census = &Census::default();
        for (claimed, real) in [(10, 30), (30, 10), (0, 1), (1, 0)] {
            let liar = || claiming(claimed, census.many(real));
            let many = |_| census.many(3);
            let chains: [&(dyn Fn() -> usize + Sync); 7] = [
                &|| Vec::from_par_iter(liar()).len(),
                &|| Vec::from_par_iter(liar().flat_map_iter(|item| [item.clone(), item])).len(),
                &|| {
                    let pairs = (0..claimed)
                        .into_par_iter()
                        .flat_map_iter(|_| [census.make(), census.make()]);
                    Vec::from_par_iter(Passing(pairs, Some(claimed))).len()
                },
                &|| Vec::from_par_iter(liar().chain(census.many(5))).len(),
                &|| {
                    Vec::from_par_iter(Passing(census.many(real).into_par_iter(), Some(claimed)))
                        .len()
                },
                &|| Vec::from_par_iter(Passing(Loose(census.many(real)), Some(claimed))).len(),
                &|| {
                    let tripled = (0..claimed.max(1)).into_par_iter().flat_map_iter(many);
                    Vec::from_par_iter(Passing(tripled, Some(claimed.max(1)))).len()
                },
            ];
            for (number, chain) in chains.into_iter().enumerate() {
                let message = panic_of(|| pool.install(chain));
                assert!(message.contains("length"), "chain {number}: {message}");
                assert_eq!(census.live(), 0, "chain {number}");
            }
        }
        // Where it is read by index, the items beyond its length are left out.
        let pairs = pool.install(|| Vec::from_par_iter(claiming(10, census.many(30)).enumerate()));
        assert_eq!((pairs.len(), census.live()), (10, 10));
    });
}

#[test]
fn a_length_that_is_given_only_once_puts_no_two_items_in_one_place() {
    struct Fickle(AtomicBool);
    impl ParallelIterator for Fickle {
        type Item = u8;

        fn drive_unindexed<C: UnindexedConsumer<u8>>(self, consumer: C) -> C::Result {
            let (left, right, reducer) = consumer.split_at(1);
            let leaf = |half: C, item| half.into_folder().consume(item).complete();
            reducer.reduce(leaf(left, 1), leaf(right, 2))
        }

        fn opt_len(&self) -> Option<usize> {
            self.0.swap(false, SeqCst).then_some(2)
        }
    }
    assert_eq!(Vec::from_par_iter(Fickle(true.into()).intersperse(0)), [1, 0, 2]);
}

#[test]
fn a_forgotten_iterator_of_a_producer_drops_nothing_twice() {
    struct Forgetting;

    impl<T> ProducerCallback<T> for Forgetting {
        type Output = ();

        fn callback<P: Producer<Item = T>>(self, producer: P) {
            let mut items = producer.into_iter();
            drop(items.next());
            std::mem::forget(items);
        }
    }

    let census = Census::default();
    [census.make(), census.make()].into_par_iter().with_producer(Forgetting);
    assert_eq!(census.live(), 1);
    let passed = Passing([census.make(), census.make()].into_par_iter(), None);
    passed.enumerate().with_producer(Forgetting);
    assert_eq!(census.live(), 2);
}

#[test]
fn a_panic_drops_each_value_once() {
    each_case(|case, values, rng| {
        let (census, len) = (&Census::default(), values.len() + 1);
        let (calls, at) = (&Counter::default(), rng.usize(..len));
        let tick = |value| if calls.bump() % len == at { fail("item") } else { value };
        let chains: [&dyn Fn() -> usize; 4] = [
            &|| Vec::from_par_iter(owned(census.many(len)).map(tick)).len(),
            &|| {
                Vec::from_par_iter(
                    case.on(owned(census.many(len))).enumerate().map(|it| tick(it.1)),
                )
                .len()
            },
            &|| Vec::from_par_iter(Veiled(census.many(len).into_par_iter().map(tick))).len(),
            &|| Vec::from_par_iter(case.on_any(Loose(census.many(len))).map(tick)).len(),
        ];
        for chain in chains {
            assert_eq!((panic_of(chain).as_str(), census.live()), ("item", 0));
        }
    });
}

#[test]
fn a_tree_that_nobody_steals_from_has_no_more_leaves_than_rayons() {
    each_pool(|pool, size| {
        let leaves = || Loose(vec![(); 1000]).fold(|| (), |(), ()| ()).count();
        let leaves = with_workers_blocked(pool, || pool.install(leaves));
        assert!(leaves <= 2 * size, "{leaves} leaves");
    });
}

#[test]
fn a_stolen_half_has_as_many_leaves_as_rayons() {
    watched("two threads", || {
        let (pool, later) = (warm(ThreadPoolBuilder::new().num_threads(2)), Counter::default());
        let item = |at| if at < 8 { until(|| later.get() == 8) } else { _ = later.bump() };
        let leaves = || owned(Vec::from_iter(0..16)).fold(|| 0, |_, at| (item(at), at).1);
        assert_eq!(pool.install(|| leaves().filter(|&last| last >= 8).count()), 8);
    });
}

#[test]
fn so_has_a_tree_that_begins_outside_the_pool() {
    watched("the global pool", || {
        let size = tussah::current_num_threads();
        let leaves = Loose(vec![(); 16 * size]).fold(|| (), |(), ()| ()).count();
        assert!(size == 1 || leaves > 4 * size, "{leaves} leaves on {size} threads");
    });
}
