//! Every value is dropped exactly once, wherever a panic or an early end comes.

use std::iter::Sum;

use tussah::prelude::*;

use crate::support::*;

const LEN: usize = 400;

#[test]
fn a_panic_anywhere_in_a_chain_drops_inputs_and_outputs_once() {
    each_schedule(|schedule, _| {
        for bad in [1, 2, LEN / 2, LEN] {
            for form in 0..4 {
                let (census, calls) = (Census::default(), Counter::default());
                let step = |input| {
                    if calls.bump() == bad {
                        fail("step");
                    }
                    (input, census.make())
                };
                let inputs = census.many(LEN).into_par_iter().with_schedule(schedule);
                let message = panic_of(|| match form {
                    0 => inputs.for_each(|input| drop(step(input))),
                    1 => drop(inputs.with_max_len(3).map(step).collect::<Vec<_>>()),
                    2 => drop(inputs.reduce(|| census.make(), |left, _| step(left).0)),
                    _ => drop(inputs.fold(|| census.make(), |a, _| step(a).0).collect::<Vec<_>>()),
                });
                assert_eq!((message.as_str(), census.live()), ("step", 0), "form {form} at {bad}");
            }
        }
    });
}

#[test]
fn collect_hands_every_value_to_its_vector() {
    each_schedule(|schedule, _| {
        let census = Census::default();
        let moved: Vec<_> = census.many(LEN).into_par_iter().with_schedule(schedule).collect();
        assert_eq!(census.live(), LEN);
        drop(moved);
        assert_eq!(census.live(), 0);
    });
}

#[test]
fn items_that_nobody_asks_for_are_dropped() {
    /// Takes one item of each run, or none.
    struct Lazy<const TAKES: usize>;
    impl<T, const TAKES: usize> Sum<T> for Lazy<TAKES> {
        fn sum<I: Iterator<Item = T>>(items: I) -> Self {
            items.take(TAKES).for_each(drop);
            Self
        }
    }
    each_schedule(|schedule, _| {
        let census = Census::default();
        let inputs = |len| census.many(len).into_par_iter().with_schedule(schedule);
        for short in [0, 1, LEN / 3] {
            inputs(LEN).zip(inputs(short)).for_each(drop);
            inputs(short).zip(inputs(LEN)).enumerate().for_each(drop);
        }
        inputs(LEN).sum::<Lazy<0>>();
        inputs(LEN).sum::<Lazy<1>>();
        drop(inputs(LEN));
        assert_eq!(census.live(), 0);
    });
}

#[test]
fn an_item_whose_drop_panics_does_not_leak_the_others() {
    each_schedule(|schedule, _| {
        for used in [LEN, 5] {
            let census = Census::default();
            let item =
                |index| (OnDrop(move || _ = (index == 9).then(|| fail("drop"))), census.make());
            let items = Vec::from_iter((0..LEN).map(item)).into_par_iter().with_schedule(schedule);
            assert_eq!(panic_of(|| items.zip(0..used).for_each(drop)), "drop");
            assert_eq!(census.live(), 0);
        }
    });
}

#[test]
fn a_finished_result_is_dropped_if_a_leftover_or_a_closure_panics_in_its_drop() {
    each_schedule(|schedule, _| {
        for form in 0..4 {
            let census = Census::default();
            let (bomb, make) = (OnDrop(|| fail("drop")), || census.make());
            let inputs = census.many(LEN).into_par_iter().with_schedule(schedule);
            let message = panic_of(|| match form {
                0 => drop(inputs.map(move |item| (&bomb, item).1).collect::<Vec<_>>()),
                1 => drop(inputs.reduce(make, move |left, _| (&bomb, left).1)),
                2 => drop(inputs.fold(make, move |all, _| (&bomb, all).1).collect::<Vec<_>>()),
                _ => {
                    let longer = Vec::from_iter((0..LEN).map(|_| None).chain([Some(bomb)]));
                    drop(inputs.zip(longer).collect::<Vec<_>>());
                }
            });
            assert_eq!((message.as_str(), census.live()), ("drop", 0), "form {form}");
        }
    });
}

#[test]
fn joins_and_scopes_drop_their_captures_and_results() {
    each_pool(|pool, _| {
        let census = Census::default();
        for _ in 0..50 {
            let half = |panics: bool| {
                let captured = census.make();
                move || if panics { fail("half") } else { captured }
            };
            drop(pool.join(half(false), half(false)));
            panic_of(|| pool.join(half(true), half(false)));
            panic_of(|| pool.join(half(false), half(true)));
            panic_of(|| {
                pool.scope(|scope| {
                    // One closure is held inline, and the other is too large for that.
                    let (small, large) = (half(true), [(); 9].map(|()| census.make()));
                    scope.spawn(|_| drop(small()));
                    scope.spawn(|_| drop(large));
                    census.make()
                })
            });
        }
        assert_eq!(census.live(), 0);
    });
}
