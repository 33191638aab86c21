//! Scoped tasks.

use std::hint::black_box;
use std::time::Duration;

use crate::library::Library;
use crate::sample::Sample;

pub fn sample<L: Library>(len: usize, time: Duration) -> Sample {
    let (mut cells, mut calls) = (vec![0; len], 0);
    let sample = Sample::of(time, || {
        L::count_in_tasks(black_box(&mut cells));
        calls += 1;
    });
    assert!(cells.iter().all(|&count| count == calls));
    sample
}
