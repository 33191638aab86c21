//! Comparing two ways to do some short work.

use std::fmt::Debug;
use std::hint::black_box;
use std::time::{Duration, Instant};

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

/// The seconds of a call, over `millis` of them, and its result.
pub fn time<R>(millis: u64, work: impl Fn() -> R) -> (f64, R) {
    let (result, start, mut calls) = (work(), Instant::now(), 0.0);
    while start.elapsed() < Duration::from_millis(millis) {
        black_box(work());
        calls += 1.0;
    }
    (start.elapsed().as_secs_f64() / calls, result)
}

/// How many times as fast `ours` is, as the median of alternating `rounds`. Each side returns its
/// `time`, and the results must agree.
pub fn lead<R: PartialEq + Debug>(
    name: &str,
    rounds: usize,
    theirs: impl Fn() -> (f64, R),
    ours: impl Fn() -> (f64, R),
) -> f64 {
    median((0..rounds).map(|_| {
        let (theirs, ours) = (theirs(), ours());
        assert_eq!(theirs.1, ours.1, "the results of `{name}` differ");
        theirs.0 / ours.0
    }))
}
