//! Scans, and the segmented reduction.

use std::ops::Range;

use tussah::algo::Segments;
use tussah::prelude::*;

use super::{Affine, IDENTITY, affine, compose, each_cut};
use crate::cases::each_case;
use crate::support::{Signal, Visitors, each_pool, panic_of, without_history};

/// The inclusive and the exclusive scan.
fn twins(values: &[u64]) -> [Vec<Affine>; 2] {
    let mut totals = vec![IDENTITY];
    values.iter().for_each(|value| totals.push(compose(totals[totals.len() - 1], affine(value))));
    [totals[1..].to_vec(), totals[..values.len()].to_vec()]
}

#[test]
fn scans_keep_the_order() {
    each_case(|case, values, _| {
        let [inclusive, exclusive] = twins(&values);
        let items = || case.on(values.par_iter()).map(affine);
        assert_eq!(items().scan_inclusive(compose), inclusive);
        assert_eq!(items().filter(|_| true).scan_exclusive(|| IDENTITY, compose), exclusive);
        assert_eq!(items().reproducible().scan_exclusive(|| IDENTITY, compose), exclusive);

        let (mut a, mut b): (Vec<_>, Vec<_>) = (items().collect(), items().collect());
        a.par_scan_inclusive(compose);
        let total = b.par_scan_exclusive(|| IDENTITY, compose);
        assert_eq!(total, inclusive.last().copied().unwrap_or(IDENTITY));
        assert_eq!([a, b], [inclusive, exclusive]);
    });
}

#[test]
fn segments_are_scanned_and_reduced_each_on_its_own() {
    each_case(|case, values, rng| {
        each_cut(values.len(), rng, |segments, ranges| {
            let each = || ranges.iter().map(|range| &values[range.clone()]);
            let [inclusive, exclusive] = [0, 1]
                .map(|kind| Vec::from_iter(each().flat_map(|part| twins(part)[kind].clone())));
            let items = || case.on(values.par_iter()).map(affine);
            assert_eq!(items().scan_segments_inclusive(segments, compose), inclusive);
            assert_eq!(
                items().reproducible().scan_segments_inclusive(segments, compose),
                inclusive
            );
            assert_eq!(
                items().reproducible().scan_segments_exclusive(segments, || IDENTITY, compose),
                exclusive
            );

            let (mut a, mut b): (Vec<_>, Vec<_>) = (items().collect(), items().collect());
            a.par_scan_segments_inclusive(segments, compose);
            b.par_scan_segments_exclusive(segments, || IDENTITY, compose);
            assert_eq!([a, b], [inclusive, exclusive]);

            let totals =
                Vec::from_iter(each().map(|part| part.iter().map(affine).fold(IDENTITY, compose)));
            assert_eq!(items().reduce_segments(segments, || IDENTITY, compose), totals);
            assert_eq!(
                items().reproducible().reduce_segments(segments, || IDENTITY, compose),
                totals
            );
        });
    });
}

/// A slow start has the scan shared. The first shared block is held up until the last has been
/// scanned, so every carry comes late.
#[test]
fn no_block_of_a_scan_waits_for_an_earlier_one() {
    each_pool(|pool, size| {
        let last_scanned = Signal::default();
        let mut items = Vec::from_iter((0..3002).map(|at| at..at + 1));
        let join = |left: Range<u32>, right: Range<u32>| {
            if right.end == 3002 || size == 1 {
                last_scanned.raise();
            } else if right.end == 2 {
                std::thread::sleep(std::time::Duration::from_millis(1));
            } else if right.end == 4 {
                last_scanned.wait();
            }
            assert_eq!(left.end, right.start);
            left.start..right.end
        };
        without_history(|| pool.install(|| items.par_scan_inclusive(join)));
        assert!(items.into_iter().eq((0..3002).map(|at| 0..at + 1)));
    });
}

#[test]
fn one_long_segment_is_shared() {
    each_pool(|pool, size| {
        let visitors = Visitors::default();
        let add = |a, b| {
            visitors.meet(size.min(3));
            a + b
        };
        let segments = Segments::ragged(&[0, 0, 5000, 5001]);
        let reduce = || (0..5001).into_par_iter().map(|_| 1).reduce_segments(segments, || 0, add);
        assert_eq!(without_history(|| pool.install(reduce)), [0, 5000, 1]);
    });
}

#[test]
fn bad_segments_name_their_cause() {
    assert_eq!(panic_of(|| Segments::equal(0)), "equal segments must not have a length of zero");
    assert_eq!(panic_of(|| Segments::ragged(&[])), "the offsets of segments must start with 0");
    assert_eq!(panic_of(|| Segments::ragged(&[1, 2])), "the offsets of segments must start with 0");
    assert!(
        panic_of(|| Segments::ragged(&[0, 5, 3]))
            .ends_with("must not decrease, but segment 1 is 5..3")
    );
    let (short, expected) =
        (Segments::ragged(&[0, 2]), "the segments end at 2, but there are 3 items");
    assert_eq!(
        panic_of(|| (0..3).into_par_iter().reduce_segments(short, || 0, i32::max)),
        expected
    );
    assert_eq!(panic_of(|| [1, 2, 3].par_scan_segments_inclusive(short, i32::max)), expected);
}

#[test]
fn a_short_scan_with_a_slow_operator_is_shared() {
    crate::support::each_pool(|pool, size| {
        let (mut items, threads) = ([1; 40], crate::support::Visitors::default());
        let add = |a: u32, b: u32| {
            std::thread::sleep(std::time::Duration::from_micros(200));
            // Only the first call is the caller's alone.
            threads.meet(if threads.count() == 0 { 1 } else { size.min(2) });
            a + b
        };
        pool.install(|| items.par_scan_inclusive(add));
        assert!(items.into_iter().eq(1..=40));
    });
}
