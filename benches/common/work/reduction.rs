//! Loops that combine their items into one result.

use std::hint::black_box;
use std::time::Duration;

use super::check::checked;
use super::churn::random;
use crate::library::{Reductions, Sequential};
use crate::sample::Sample;

#[derive(Clone, Copy)]
pub enum Reduction {
    /// `zip`, `map` and `sum` over this many pairs of `u32`s.
    Sum(usize),
    /// A histogram of 16M random indices, with this many bins.
    Histogram(usize),
}

impl Reduction {
    pub fn sample<L: Reductions>(self, time: Duration) -> Sample {
        match self {
            Self::Sum(len) => {
                let (xs, ys) = (random(len, 9), random(len, 10));
                checked(time, Sequential::sum(&xs, &ys), || L::sum(black_box(&xs), black_box(&ys)))
            }
            Self::Histogram(bins) => {
                let indices = random(16_000_000, bins as u32);
                let expected = Sequential::histogram(&indices, bins);
                checked(time, expected, || L::histogram(black_box(&indices), bins))
            }
        }
    }
}

#[inline]
pub fn count_in(mut table: Vec<usize>, index: &u32) -> Vec<usize> {
    table[*index as usize] += 1;
    table
}

pub fn add_tables(mut left: Vec<usize>, right: Vec<usize>) -> Vec<usize> {
    left.iter_mut().zip(right).for_each(|(bin, count)| *bin += count);
    left
}
