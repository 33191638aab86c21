//! Two collections that are filled from one loop.

use std::collections::{BTreeSet, LinkedList};
use std::fmt::Debug;

use tussah::iter::Either;
use tussah::prelude::*;

use super::foreign::{Loose, Veiled, claiming, owned};
use crate::support::*;

const LEN: u64 = 3000;

/// A collection that is what `$chain` makes of its items.
macro_rules! collection {
    ($name:ident($output:ty): $item:ty, |$items:ident| $chain:expr) => {
        #[derive(Debug, Default, PartialEq)]
        struct $name($output);

        impl<'a> ParallelExtend<$item> for $name {
            fn par_extend<I: IntoParallelIterator<Item = $item>>(&mut self, items: I) {
                let $items = items.into_par_iter();
                self.0 = $chain;
            }
        }
    };
}

collection!(Tally(usize): Counted<'a>, |items| items.count());
collection!(Total(u64): u64, |items| items.sum());
collection!(Odd(Vec<u64>): u64, |items| items.filter(|n| n % 2 == 1).collect());
collection!(Framed(Vec<u64>): u64, |items| (0..2).into_par_iter().chain(items).chain([7]).collect());
collection!(Spaced(Vec<u64>): u64, |items| items.intersperse(0).collect());
collection!(Spread(Vec<u64>): u64, |items| items.flat_map(|n| 0..n % 3).collect());
collection!(Folded(u64): u64, |items| items.fold(|| 0, |sum, n| sum + n).sum());
collection!(First(Option<u64>): u64, |items| items.find_first(|n| n % 700 == 699));
collection!(Last(Option<u64>): u64, |items| items.find_last(|n| n % 700 == 0));
collection!(Inner(Option<u64>): u64, |items| items.flat_map(|n| [n, n]).find_first(|&n| n > 900));
collection!(Any(bool): u64, |items| items.flat_map(|n| [n, n]).any(|n| n % 100 == 5));
collection!(Few(usize): u64, |items| items.take_any(5).count());
collection!(Foreign(Vec<u64>): u64, |items| Veiled(items).collect());

/// Each side gets what it would get alone.
fn check<A, B>()
where
    A: Default + Send + ParallelExtend<u64> + PartialEq + Debug,
    B: Default + Send + ParallelExtend<u64> + PartialEq + Debug,
{
    fn alone<C: Default + ParallelExtend<u64>>(items: impl Iterator<Item = u64>) -> C {
        let mut collection = C::default();
        collection.par_extend(Vec::from_iter(items));
        collection
    }
    for len in [0, 1, LEN] {
        let (items, pair) = (|| (0..len).into_par_iter(), |n| (n, n + 1));
        let both: (A, B) = (alone(0..len), alone(1..=len));
        assert_eq!(items().map(pair).unzip(), both);
        assert_eq!(Loose(Vec::from_iter(0..len)).map(pair).unzip(), both);
        assert_eq!(items().flat_map(|n| [pair(n)]).unzip(), both);
        let (left, right): (Vec<_>, Vec<_>) = (0..len).partition(|n| n % 3 == 0);
        let both: (A, B) = (alone(left.into_iter()), alone(right.into_iter()));
        assert_eq!(items().partition(|n| n % 3 == 0), both);
    }
}

#[test]
fn each_side_may_have_a_chain_of_its_own() {
    each_pool(|pool, _| {
        pool.install(|| {
            check::<Odd, Framed>();
            check::<Framed, Spaced>();
            check::<Spread, Folded>();
            check::<Folded, LinkedList<_>>();
            check::<Foreign, Total>();
            check::<BTreeSet<_>, Foreign>();
        });
    });
}

#[test]
fn a_side_that_ends_early_leaves_the_other_its_items() {
    each_pool(|pool, _| {
        pool.install(|| {
            check::<First, Last>();
            check::<Vec<_>, Inner>();
            check::<Any, Vec<_>>();
            check::<Total, Few>();
        });
    });
}

#[test]
fn the_loop_ends_when_both_sides_have() {
    each_pool(|pool, _| {
        let pairs = (0..u64::MAX).into_par_iter().map(|n| (n, n));
        assert_eq!(pool.install(|| pairs.unzip()), (Any(true), Few(5)));
    });
}

#[test]
fn no_item_is_stored_on_its_way() {
    each_pool(|pool, size| {
        let (census, len) = (Census::default(), LEN as usize);
        let items = || (0..len).into_par_iter().map(|n| (n, census.make()));
        let triples = items().map(|(_, item)| (item.clone(), (item.clone(), item)));
        assert_eq!(pool.install(|| triples.unzip()), (Tally(len), (Tally(len), Tally(len))));
        let sides = items().map(|(n, it)| if n < 9 { Either::Left(it) } else { Either::Right(it) });
        assert_eq!(pool.install(|| sides.partition_map(|it| it)), (Tally(9), Tally(len - 9)));
        assert!(census.peak() <= 3 * size, "{} items were alive at once", census.peak());
    });
}

#[test]
fn a_panic_leaves_both_sides_as_they_were() {
    each_pool(|pool, _| {
        let census = Census::default();
        let mut both = (census.many(1), (census.many(2), LinkedList::new()));
        let make = |n| {
            (n == LEN / 2).then(|| fail("item"));
            (census.make(), (census.make(), census.make()))
        };
        let extend = || both.par_extend((0..LEN).into_par_iter().map(make));
        assert_eq!(panic_of(|| pool.install(extend)), "item");
        assert_eq!((both.0.len(), both.1.0.len(), both.1.1.len(), census.live()), (1, 2, 0, 3));
    });
}

#[test]
fn a_wrong_length_panics_whichever_side_counts_on_it() {
    for len in [90, 110] {
        let pairs = || claiming(len, vec![(1, 2); 100]);
        assert!(panic_of(|| pairs().unzip::<_, _, Vec<u64>, Total>()).contains("length"));
        assert!(panic_of(|| pairs().unzip::<_, _, Total, Vec<u64>>()).contains("length"));
    }
}

#[test]
fn a_second_side_that_ignores_its_items_is_named() {
    collection!(Idle(()): u64, |_items| ());
    let message = panic_of(|| owned(vec![(1, 2)]).unzip::<_, _, Total, Idle>());
    assert_eq!(message, "a collection in a pair has not consumed its iterator");
}

#[test]
fn a_match_is_dropped_if_a_later_item_panics_in_its_drop() {
    struct Item<'a>(#[expect(dead_code)] Counted<'a>, bool);
    impl Drop for Item<'_> {
        fn drop(&mut self) {
            self.1.then(|| fail("drop"));
        }
    }
    collection!(Found(bool): Item<'a>, |items| items.find_first(|_| true).is_some());
    let census = Census::default();
    let pairs =
        [false, true].into_par_iter().with_min_len(2).map(|it| (Item(census.make(), it), 0));
    assert_eq!(panic_of(|| pairs.unzip::<_, _, Found, Total>()), "drop");
    assert_eq!(census.live(), 0);
}
