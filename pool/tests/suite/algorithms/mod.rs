//! The algorithms of `tussah::algo`, against sequential twins.

mod grids;
mod histograms;
mod scans;
mod streams;
mod views;

use std::ops::Range;

use fastrand::Rng;
use tussah::algo::Segments;

/// Calls `test` with equal and ragged segments of `len` items, and their ranges. Among the ragged
/// ones are empty segments at both ends, and one that has most of the items.
fn each_cut(len: usize, rng: &mut Rng, test: impl Fn(Segments<'_>, Vec<Range<usize>>)) {
    let size = rng.choice([1, 2, 7, 100, usize::MAX]).unwrap();
    let equal = (0..len).step_by(size).map(|start| start..len.min(start.saturating_add(size)));
    test(Segments::equal(size), equal.collect());
    for reach in [len, len / 20] {
        let cuts = (0..rng.usize(..30)).map(|_| rng.usize(..=reach));
        let mut offsets =
            Vec::from_iter(cuts.chain([0, len]).chain([0, len].into_iter().take(reach % 3)));
        offsets.sort_unstable();
        test(Segments::ragged(&offsets), offsets.windows(2).map(|pair| pair[0]..pair[1]).collect());
    }
}

/// `x -> a * x + b`. Composing two is associative and not commutative.
type Affine = (u64, u64);

const IDENTITY: Affine = (1, 0);

fn affine(value: &u64) -> Affine {
    (2 * value + 1, value + 7)
}

fn compose(first: Affine, then: Affine) -> Affine {
    (first.0.wrapping_mul(then.0), first.1.wrapping_mul(then.0).wrapping_add(then.1))
}
