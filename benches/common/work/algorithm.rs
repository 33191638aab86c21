//! Iterator chains, sorts and the algorithms of `tussah::algo`. Each checks its result.

use std::hint::black_box;
use std::time::Duration;

use super::check::{checked, on_copies};
use super::churn::{churn, random};
use crate::sample::Sample;

#[derive(Clone, Copy)]
pub enum Algorithm {
    /// `zip`, `map` and `collect` over this many pairs of `u32`s.
    Collect(usize),
    /// The same, into a `Result` that is `Ok`.
    CollectResult(usize),
    /// `filter` and `collect`, which keep a third of this many.
    Filter(usize),
    /// `flat_map` and `sum` over this many slices of 10.
    FlatMap(usize),
    /// `find_first` over this many, with the match at a tenth of the way.
    Find(usize),
    /// The words of a text of this many.
    Words(usize),
    /// A sum of this many `f32`s, which tussah makes `reproducible`.
    Reproducible(usize),
    Sort {
        stable: bool,
        input: Input,
    },
    /// An inclusive sum of 16M `u64`s.
    Scan {
        in_place: bool,
    },
    /// An ordered stream of 1,000 items of 10 µs.
    Stream,
}

/// The order of 4M `u64`s.
#[derive(Clone, Copy)]
pub enum Input {
    Random,
    Sorted,
    Reversed,
    Equal,
}

const LONG: usize = 16_000_000;

/// The calls that the work is written in. What rayon does not have, it is not asked for.
pub trait Algorithms {
    fn collect(xs: &[u32], ys: &[u32]) -> Vec<u32>;
    fn collect_result(xs: &[u32], ys: &[u32]) -> Result<Vec<u32>, u32>;
    fn filter(xs: &[u32]) -> Vec<u32>;
    fn flat_map(rows: &[[u32; 10]]) -> u32;
    fn find(xs: &[u32], wanted: u32) -> Option<&u32>;
    fn words(text: &str) -> usize;
    fn sort(values: &mut [u64], stable: bool);
    fn float_sum(xs: &[f32]) -> f32;

    fn scan(values: &[u64]) -> Vec<u64> {
        let mut total = 0;
        values.iter().map(|value| add_to(&mut total, *value)).collect()
    }

    fn scan_in_place(values: &mut [u64]) {
        let mut total = 0;
        values.iter_mut().for_each(|value| *value = add_to(&mut total, *value));
    }

    fn stream(len: u64, map: impl Fn(u64) -> u64 + Sync, sink: impl FnMut(u64)) {
        (0..len).map(map).for_each(sink);
    }
}

fn add_to(total: &mut u64, value: u64) -> u64 {
    *total = total.wrapping_add(value);
    *total
}

/// The methods that differ between the libraries only by name.
#[macro_export]
macro_rules! chains {
    ($iter:ident, $find:ident, $words:ident, $sort:ident, $sort_unstable:ident) => {
        fn collect(xs: &[u32], ys: &[u32]) -> Vec<u32> {
            xs.$iter().zip(ys).map(|(x, y)| x * y).collect()
        }

        fn collect_result(xs: &[u32], ys: &[u32]) -> Result<Vec<u32>, u32> {
            xs.$iter().zip(ys).map(|(x, y)| x.checked_mul(*y).ok_or(*x)).collect()
        }

        fn filter(xs: &[u32]) -> Vec<u32> {
            xs.$iter().copied().filter(|x| x % 3 == 0).collect()
        }

        fn flat_map(rows: &[[u32; 10]]) -> u32 {
            rows.$iter().flat_map(|row| row.$iter()).sum()
        }

        fn find(xs: &[u32], wanted: u32) -> Option<&u32> {
            xs.$iter().$find(|&&x| x == wanted)
        }

        fn words(text: &str) -> usize {
            text.$words().count()
        }

        fn sort(values: &mut [u64], stable: bool) {
            if stable { values.$sort() } else { values.$sort_unstable() }
        }
    };
}

impl Algorithms for crate::library::Sequential {
    chains!(iter, find, split_whitespace, sort, sort_unstable);

    fn float_sum(xs: &[f32]) -> f32 {
        xs.iter().sum()
    }
}

type Std = crate::library::Sequential;

impl Algorithm {
    pub fn sample<L: Algorithms>(self, pace: f64, time: Duration) -> Sample {
        macro_rules! timed {
            ($method:ident($($input:expr),*)) => {
                checked(time, Std::$method($($input),*), || L::$method($(black_box($input)),*))
            };
        }
        match self {
            Self::Collect(len) | Self::CollectResult(len) => {
                let (xs, ys) = (random(len, 9), random(len, 10));
                match self {
                    Self::Collect(_) => timed!(collect(&xs, &ys)),
                    _ => timed!(collect_result(&xs, &ys)),
                }
            }
            Self::Filter(len) => {
                let xs = random(len, 999);
                timed!(filter(&xs))
            }
            Self::FlatMap(len) => {
                let rows = Vec::from_iter(random(len, 9).into_iter().map(|x| [x; 10]));
                timed!(flat_map(&rows))
            }
            Self::Find(len) => {
                let xs = Vec::from_iter(0..len as u32);
                timed!(find(&xs, len as u32 / 10))
            }
            Self::Words(len) => {
                let text = String::from_iter(
                    random(len, 9).into_iter().map(|x| &"raw-silks "[x as usize..]),
                );
                timed!(words(&text))
            }
            Self::Reproducible(len) => {
                // Every partial sum of these is exact.
                let xs = Vec::from_iter(random(len, 2).into_iter().map(|x| x as f32));
                timed!(float_sum(&xs))
            }
            Self::Scan { in_place } => {
                let values = Vec::from_iter(random(LONG, u32::MAX).into_iter().map(u64::from));
                if in_place {
                    on_copies(time, &values, Std::scan(&values), L::scan_in_place)
                } else {
                    timed!(scan(&values))
                }
            }
            Self::Sort { stable, input } => {
                let (values, mut expected) = (input.values(), input.values());
                expected.sort_unstable();
                on_copies(time, &values, expected, |values| L::sort(values, stable))
            }
            Self::Stream => {
                let map = |item| churn(item, (10.0 * pace) as u64);
                checked(time, Vec::from_iter((0..1000).map(map)), || {
                    let mut results = Vec::with_capacity(1000);
                    L::stream(1000, map, |result| results.push(result));
                    results
                })
            }
        }
    }
}

impl Input {
    fn values(self) -> Vec<u64> {
        let mut rng = fastrand::Rng::with_seed(1);
        let value = |index: u64| match self {
            Self::Random => rng.u64(..),
            Self::Sorted => index,
            Self::Reversed => !index,
            Self::Equal => 7,
        };
        (0..4_000_000).map(value).collect()
    }
}
