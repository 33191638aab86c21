//! Whether a chain ends, stops early or panics, each value is dropped once.

use std::collections::{HashMap, VecDeque};
use std::panic::{self, AssertUnwindSafe};

use tussah::algo::{Segments, try_map_ordered};
use tussah::prelude::*;

use crate::cases::each_case;
use crate::support::{Census, Counted, Counter, OnDrop, each_pool, fail, message_of, panic_of};

/// Counts down to one panic.
struct Fuse(Counter, usize);

impl Fuse {
    fn tick<T>(&self, value: T) -> T {
        if self.0.bump() == self.1 { fail("fuse") } else { value }
    }

    /// Counts down to one `false` as well.
    fn holds(&self) -> bool {
        self.tick(self.0.get() != self.1 / 2 + 50)
    }
}

#[test]
fn inner_iterators_of_any_length_drop_each_value_once() {
    fn check<'a, I>(census: &'a Census, len: usize, inner: impl Fn() -> I + Send + Sync)
    where
        I: IntoParallelIterator<Item = Counted<'a>>,
    {
        let all = Vec::from_par_iter((0..10).into_par_iter().flat_map(|_| inner()));
        assert_eq!((all.len(), census.live()), (10 * len, 10 * len));
    }
    each_pool(|pool, _| {
        let census = &Census::default();
        pool.install(|| {
            (0..4).for_each(|len| check(census, len, || census.many(len)));
            check(census, 1, || [census.make()]);
            check(census, 2, || [census.make(), census.make()]);
            check(census, 1, || Some(census.make()));
        });
    });
}

#[test]
fn every_chain_drops_each_value_once() {
    each_case(|case, values, rng| {
        let (census, len) = (Census::default(), values.len());
        let (n, step) = (rng.usize(..=len), rng.usize(1..5));
        let all = || case.on(census.many(len).into_par_iter());
        let first = |a, _| a;
        let chains: [&dyn Fn(&Fuse); 22] = [
            &|fuse| drop(all().rev().skip(n).map(|v| fuse.tick(v)).collect::<Vec<_>>()),
            &|fuse| {
                drop(all().map(|v| fuse.tick(v)).skip(n).step_by(step).collect::<VecDeque<_>>())
            },
            &|fuse| {
                drop(
                    all()
                        .take(n)
                        .chain(all())
                        .map(|v| fuse.tick(v))
                        .chunks(step)
                        .rev()
                        .collect::<Vec<_>>(),
                )
            },
            &|fuse| {
                drop(
                    all()
                        .filter(|_| fuse.holds())
                        .chain(all())
                        .chain(Some(census.make()))
                        .collect::<Vec<_>>(),
                )
            },
            &|fuse| drop((all(), all().rev(), 0..n).into_par_iter().find_any(|_| !fuse.holds())),
            &|fuse| drop(all().chain(all()).find_first(|_| !fuse.holds())),
            &|fuse| drop(all().flat_map(|v| [v, census.make()]).find_first(|_| !fuse.holds())),
            &|fuse| {
                drop(
                    all()
                        .flat_map(|v| [v, census.make()])
                        .map_with(census.make(), |_, v| fuse.tick(v))
                        .collect::<Vec<_>>(),
                )
            },
            &|fuse| {
                drop(
                    all()
                        .flat_map_iter(|v| [v, census.make()])
                        .find_map_any(|v| (!fuse.holds()).then_some(v)),
                )
            },
            &|fuse| {
                drop(
                    all()
                        .map(|v| if fuse.holds() { Ok(v) } else { Err(v) })
                        .collect::<Result<Vec<_>, _>>(),
                )
            },
            &|fuse| {
                drop(
                    all()
                        .map(|v| fuse.holds().then(|| (v, census.make())))
                        .collect::<Option<(Vec<_>, Vec<_>)>>(),
                )
            },
            &|fuse| drop(all().map(|v| fuse.holds().then_some(v)).while_some().collect::<Vec<_>>()),
            &|fuse| {
                drop(
                    all()
                        .try_fold(
                            || census.make(),
                            |a, b| if fuse.holds() { Ok(a) } else { Err(b) },
                        )
                        .try_reduce_with(|a, b| Ok(fuse.tick(first(a, b)))),
                )
            },
            &|fuse| drop(all().reproducible().min_by_key(|_| fuse.tick(1))),
            &|fuse| drop(all().partition::<Vec<_>, Vec<_>, _>(|_| fuse.holds())),
            &|fuse| drop(all().enumerate().map(|pair| fuse.tick(pair)).collect::<HashMap<_, _>>()),
            &|fuse| _ = census.many(len).into_iter().par_bridge().all(|_| fuse.holds()),
            &|fuse| drop(all().scan_exclusive(|| census.make(), |a, b| fuse.tick(first(a, b)))),
            &|fuse| {
                drop(all().reduce_segments(
                    Segments::equal(step),
                    || census.make(),
                    |a, b| fuse.tick(first(a, b)),
                ))
            },
            &|fuse| {
                drop(all().map(|v| (n % 5, v)).histogram_commutative(
                    [5, 5000][step / 4],
                    || census.make(),
                    |a, b| fuse.tick(first(a, b)),
                ))
            },
            &|fuse| {
                drop(all().fold_commutative(
                    || census.make(),
                    |a, b| fuse.tick(first(a, b)),
                    |a, b| fuse.tick(first(a, b)),
                ))
            },
            &|fuse| {
                _ = try_map_ordered(
                    census.many(len),
                    step,
                    |v| fuse.tick(v),
                    |_| fuse.holds().then_some(()),
                )
            },
        ];
        for (number, chain) in chains.iter().enumerate() {
            let fuse = Fuse(Counter::default(), rng.usize(1..2 * len + 2));
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| chain(&fuse)));
            let expected = (fuse.0.get() >= fuse.1).then(|| "fuse".to_owned());
            assert_eq!(
                outcome.err().map(|payload| message_of(&*payload)),
                expected,
                "chain {number}"
            );
            assert_eq!(census.live(), 0, "chain {number}");
        }
    });
}

#[test]
fn a_vector_keeps_what_it_had_if_extending_it_panics() {
    each_case(|case, values, rng| {
        let (census, len) = (Census::default(), values.len() + 1);
        let (mut kept, fuse): (Vec<Counted<'_>>, _) =
            (census.many(3), Fuse(Counter::default(), rng.usize(1..=len)));
        let more = case.on((0..len).into_par_iter()).map(|_| fuse.tick(census.make()));
        assert!(panic::catch_unwind(AssertUnwindSafe(|| kept.par_extend(more))).is_err());
        assert_eq!((kept.len(), census.live()), (3, 3));
    });
}

#[test]
fn a_result_is_dropped_if_an_item_that_an_early_exit_left_panics_in_its_drop() {
    each_pool(|pool, _| {
        let census = Census::default();
        let item = |at| (at, census.make(), OnDrop(move || _ = (at == 8).then(|| fail("drop"))));
        let all = || Vec::from_iter((0..10).map(item)).into_par_iter().with_max_threads(1);
        let results = || all().map(|item| if item.0 < 5 { Ok(item.1) } else { Err(item.1) });
        let chains: [&(dyn Fn() + Sync); 6] = [
            &|| drop(results().collect::<Result<Vec<_>, _>>()),
            &|| drop(results().try_for_each(|result| result.map(drop))),
            &|| drop(results().map(Result::ok).while_some().reduce_with(|a, _| a)),
            &|| drop(all().find_first(|item| item.0 == 3)),
            &|| drop(all().flat_map(Some).find_first(|item| item.0 == 3)),
            &|| {
                drop(
                    [()].into_par_iter()
                        .flat_map_iter(|()| Vec::from_iter((0..10).map(item)))
                        .find_any(|_| true),
                )
            },
        ];
        for (number, chain) in chains.into_iter().enumerate() {
            assert_eq!(
                (panic_of(|| pool.install(chain)).as_str(), census.live()),
                ("drop", 0),
                "chain {number}"
            );
        }
    });
}
