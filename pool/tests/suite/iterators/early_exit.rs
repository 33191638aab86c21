//! Searches and failures end a loop that would otherwise never end.

use std::collections::BTreeSet;
use std::iter;

use tussah::Schedule;
use tussah::prelude::*;

use crate::support::{
    Counter, Visitors, each_pool, each_schedule, fail, panic_of, without_history,
};

const HUGE: u64 = 1 << 60;

#[test]
fn every_search_ends_at_an_early_match() {
    each_schedule(|schedule, _| {
        for max_len in [usize::MAX, 1] {
            let all = || (0..HUGE).into_par_iter().with_schedule(schedule).with_max_len(max_len);
            let check = |n| if n == 300 { Err(n) } else { Ok(n) };
            assert_eq!(all().find_any(|&n| n == 300), Some(300));
            assert_eq!(all().find_first(|&n| n >= 300), Some(300));
            assert_eq!(all().position_first(|n| n == 300), Some(300));
            assert_eq!(all().position_last(|n| n < HUGE - 9), Some(HUGE as usize - 10));
            assert!(all().any(|n| n == 300) && !all().all(|n| n != 300));
            assert_eq!(all().try_for_each(|n| check(n).map(drop)), Err(300));
            assert_eq!(
                all().try_fold(|| 0, |_, n| check(n)).try_reduce(|| 0, |a, _| Ok(a)),
                Err(300)
            );
            assert_eq!(all().map(check).collect::<Result<Vec<_>, _>>(), Err(300));
            assert_eq!(all().map(|n| check(n).ok()).collect::<Option<BTreeSet<_>>>(), None);
            assert!(all().map(|n| check(n).ok()).while_some().all(|n| n != 300));
            let add = |a: u32, b| Some(a + b).filter(|&sum| sum < 200_000);
            assert_eq!(all().map(|_| Some(1)).reproducible().try_reduce(|| 0, add), None);
            assert_eq!(all().reproducible().find_first(|&n| n >= 300), Some(300));
        }
    });
}

#[test]
fn so_it_does_through_other_adaptors() {
    each_schedule(|schedule, _| {
        let upto = |end| (0..end).into_par_iter().with_schedule(schedule);
        let hit = |&(outer, inner): &(u64, u64)| (outer, inner) == (0, 300);
        let nested = || upto(99).flat_map(|outer| upto(HUGE).map(move |inner| (outer, inner)));
        assert_eq!(nested().find_any(hit), Some((0, 300)));
        assert_eq!(nested().find_first(hit), Some((0, 300)));
        assert_eq!(nested().map_init(|| 0, |_, pair| pair).find_any(hit), Some((0, 300)));
        nested().map(|pair| (!hit(&pair)).then_some(())).while_some().for_each(drop);
        let capped = |outer| upto(HUGE).with_max_threads(1).map(move |inner| (outer, inner));
        assert_eq!(
            upto(99).flat_map(capped).find_any(|&pair| pair == (0, 99_999)),
            Some((0, 99_999))
        );
        assert_eq!(
            upto(HUGE).map(|n| n).step_by(1 << 40).with_max_threads(1).find_first(|_| true),
            Some(0)
        );
        assert_eq!((upto(HUGE), upto(HUGE)).into_par_iter().skip((1 << 60) - 1).count(), 1);
        assert_eq!(upto(5).chain(upto(HUGE).skip(1 << 59)).take(2).count(), 2);
        let endless = upto(99).flat_map_iter(|outer| iter::repeat(outer).zip(0..));
        assert_eq!(endless.find_any(hit), Some((0, 300)));

        assert_eq!(upto(9).chain(9..HUGE).chain(0..HUGE).find_first(|&n| n >= 300), Some(300));
        assert_eq!(
            (0..=u128::MAX).into_par_iter().with_schedule(schedule).find_any(|&n| n == 300),
            Some(300)
        );
        let longest = || (0..u128::MAX).into_par_iter().with_schedule(schedule);
        assert_eq!(
            (0..9).into_par_iter().chain(longest()).chain(longest()).find_first(|&n| n >= 300),
            Some(300)
        );
        assert!((0_u64..).par_bridge().with_schedule(schedule).any(|n| n == 300));
        assert_eq!(upto(HUGE).skip(1 << 59).step_by(1 << 58).count(), 2);
        assert_eq!(upto(HUGE).enumerate().step_by(1 << 58).count(), 4);
    });
}

#[test]
fn a_later_match_that_is_found_sooner_does_not_win() {
    each_pool(|pool, size| {
        for &schedule in Schedule::ALL {
            let both_matches = Visitors::default();
            let items = (0..200).into_par_iter().with_schedule(schedule).with_max_len(1);
            let is_match = |&n: &u32| {
                if n == 0 || n == 150 {
                    both_matches.meet(size.min(2));
                }
                n == 0 || n == 150
            };
            // A site that has been tiny runs its first item alone, where it would wait for ever.
            assert_eq!(without_history(|| pool.install(|| items.find_first(is_match))), Some(0));
        }
    });
}

#[test]
fn while_some_halts_only_its_own_side_of_a_chain() {
    each_schedule(|schedule, _| {
        let none = (0..HUGE).into_par_iter().with_max_len(1).map(|_| None).while_some();
        let all: Vec<_> = none.clone().chain(0..500).chain(none).with_schedule(schedule).collect();
        assert!(all.into_iter().eq(0..500));
        let inner = |n| (0..HUGE).into_par_iter().map(move |_| None).while_some().chain([n]);
        assert_eq!((0..9).into_par_iter().with_schedule(schedule).flat_map(inner).sum::<u32>(), 36);
    });
}

#[test]
fn a_panic_stops_both_skipped_items_and_the_others() {
    each_schedule(|schedule, size| {
        let all = || (0..2 * HUGE).into_par_iter().with_schedule(schedule);
        let fail_at = |at| {
            move |n: u64| {
                if n == at {
                    fail("item")
                }
            }
        };
        assert_eq!(panic_of(|| all().map(fail_at(0)).skip(1).for_each(drop)), "item");
        if size > 1 {
            let kept = || all().map(fail_at(HUGE)).skip(HUGE as usize).for_each(drop);
            assert_eq!(panic_of(kept), "item");
        }
    });
}

#[test]
fn an_early_end_leaves_no_skipped_item_out() {
    each_schedule(|schedule, _| {
        let seen = Counter::default();
        let see = |_: &u32| _ = (seen.bump(), std::thread::yield_now());
        let items = || (0..301).into_par_iter().with_schedule(schedule).inspect(see).skip(300);
        assert_eq!(items().map(|_| None::<()>).while_some().count(), 0);
        assert!(items().any(|_| true));
        assert_eq!(seen.get(), 602);
    });
}

#[test]
fn a_panic_ends_an_endless_bridge() {
    each_schedule(|schedule, _| {
        let bridge = (0_u64..).par_bridge().with_schedule(schedule);
        assert_eq!(
            panic_of(|| bridge.for_each(|n| if n == 300 {
                fail("item")
            })),
            "item"
        );

        let chained = [0].into_par_iter().chain((1_u64..).par_bridge()).with_schedule(schedule);
        assert_eq!(
            panic_of(|| chained.for_each(|n| if n == 0 {
                fail("first side")
            })),
            "first side"
        );

        let calls = Counter::default();
        let source = iter::from_fn(|| if calls.bump() < 300 { Some(()) } else { fail("source") });
        assert_eq!(panic_of(|| source.par_bridge().with_schedule(schedule).count()), "source");
        assert_eq!(calls.get(), 300, "it is not asked again");
    });
}
