//! Histograms, and the commutative fold.

use std::collections::BTreeSet;

use tussah::prelude::*;

use super::{IDENTITY, affine, compose, each_cut};
use crate::cases::each_case;
use crate::support::{Counter, each_schedule, panic_of};

/// Few enough for a table a thread, and so many that the threads share them.
const BINS: [usize; 2] = [13, 5000];

#[test]
fn every_tier_gives_the_sequential_histogram() {
    each_case(|case, values, rng| {
        let bins = rng.choice(BINS).unwrap();
        let bin_of = |value: u64| (value * 7) as usize % bins;
        let (mut counts, mut sums, mut sets) =
            (vec![0; bins], vec![0.0; bins], vec![BTreeSet::new(); bins]);
        for &value in &values {
            counts[bin_of(value)] += 1;
            sums[bin_of(value)] += value as f64;
            sets[bin_of(value)].insert(value);
        }
        let items = || case.on(values.par_iter()).copied();
        assert_eq!(items().map(bin_of).histogram(bins), counts);
        let floats = items().map(|value| (bin_of(value), value as f64));
        assert_eq!(floats.histogram_commutative(bins, || 0.0, |a, b| a + b), sums);
        let singles = items().map(|value| (bin_of(value), BTreeSet::from([value])));
        assert_eq!(singles.histogram_commutative(bins, BTreeSet::new, |a, b| &a | &b), sets);
    });
}

#[test]
fn counts_in_many_bins_go_past_a_byte() {
    each_schedule(|schedule, _| {
        let bin_of = |n: usize| if n % 2 == 0 { 39_999 } else { n % 7 };
        let mut expected = vec![0; 40_000];
        (0..9000).for_each(|n| expected[bin_of(n)] += 1);
        // With its length unknown, it may be long enough for a table a thread.
        let indices =
            (0..9000).into_par_iter().with_schedule(schedule).filter(|_| true).map(bin_of);
        assert!(indices.clone().histogram(40_000) == expected);
        assert_eq!(
            panic_of(|| indices.histogram(39_999)),
            "bin 39999 is out of range for 39999 bins"
        );
    });
}

#[test]
fn each_segment_has_its_own_histogram_in_order() {
    each_case(|case, values, rng| {
        let bins = rng.choice([1, 5, 90]).unwrap();
        each_cut(values.len(), rng, |segments, ranges| {
            let mut expected = vec![IDENTITY; ranges.len() * bins];
            for (segment, range) in ranges.into_iter().enumerate() {
                for value in &values[range] {
                    let bin = &mut expected[segment * bins + *value as usize % bins];
                    *bin = compose(*bin, affine(value));
                }
            }
            let items =
                case.on(values.par_iter()).map(|value| (*value as usize % bins, affine(value)));
            assert_eq!(items.histogram_segments(segments, bins, || IDENTITY, compose), expected);
        });
    });
}

#[test]
fn an_index_out_of_range_panics_alike_everywhere() {
    each_schedule(|schedule, _| {
        for bins in [0, BINS[0], BINS[1]] {
            let indices = || [bins; 9].into_par_iter().with_schedule(schedule);
            let expected = format!("bin {bins} is out of range for {bins} bins");
            assert_eq!(panic_of(|| indices().histogram(bins)), expected);
            let (pairs, segments) =
                (indices().map(|index| (index, 1)), tussah::algo::Segments::equal(2));
            assert_eq!(
                panic_of(|| pairs.histogram_segments(segments, bins, || 0, u8::max)),
                expected
            );
        }
    });
}

#[test]
fn a_commutative_fold_has_one_accumulator_a_thread() {
    each_schedule(|schedule, size| {
        let made = Counter::default();
        let identity = || (made.bump(), 0);
        let items = (0..3000).into_par_iter().with_schedule(schedule).with_max_len(1);
        let total =
            items.fold_commutative(identity, |(id, sum), n| (id, sum + n), |a, b| (a.0, a.1 + b.1));
        assert!(total.1 == 4_498_500 && made.get() <= size);
        assert_eq!((0..0).into_par_iter().fold_commutative(|| 9, i32::max, i32::max), 9);
    });
}
