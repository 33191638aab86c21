//! Sorts, and their inputs.

use std::cell::Cell;
use std::cmp::Ordering;

use check::program::{Input, SortMethod};
use rayon::prelude::*;

use super::work::{self, mix, then};

const SLEEP_MICROS: usize = 200;

pub fn keys(input: Input, len: usize, swaps: usize) -> Vec<u64> {
    let indices = 0..len as u64;
    let mut keys: Vec<u64> = match input {
        Input::Ascending => indices.collect(),
        Input::Descending => indices.rev().collect(),
        Input::Random { keys } => indices.map(|index| scatter(index, keys) as u64).collect(),
        Input::Sawtooth { period } => (0..period as u64).cycle().take(len).collect(),
    };
    for swap in 0..swaps.min(len) as u64 {
        keys.swap(scatter(2 * swap, len), scatter(2 * swap + 1, len));
    }
    keys
}

#[inline(never)]
pub fn run(method: SortMethod, mut keys: Vec<u64>, sleep_every: usize) -> u64 {
    match method {
        SortMethod::Unstable => keys.par_sort_unstable(),
        SortMethod::Stable => {
            // The lower half is the position, which shows whether equal keys stay in order.
            keys.iter_mut().zip(0..).for_each(|(key, position)| *key = *key << 32 | position);
            keys.par_sort_by(|a, b| {
                count_comparison(sleep_every);
                (a >> 32).cmp(&(b >> 32))
            });
        }
        SortMethod::UnstableFloats { nans } | SortMethod::StableFloats { nans } => {
            let mut floats: Vec<f64> = keys.into_iter().map(|key| key as f64).collect();
            let len = floats.len();
            (0..nans.min(len) as u64).for_each(|nan| floats[scatter(!nan, len)] = f64::NAN);
            let compare = |a: &f64, b: &f64| {
                count_comparison(sleep_every);
                a.partial_cmp(b).unwrap_or(Ordering::Equal)
            };
            match method {
                SortMethod::StableFloats { .. } => floats.par_sort_by(compare),
                _ => floats.par_sort_unstable_by(compare),
            }
            keys = floats.into_iter().map(f64::to_bits).collect();
            if nans > 0 {
                // Any order is right, so long as it has the same items.
                return keys.into_iter().map(mix).fold(0, u64::wrapping_add);
            }
        }
    }
    keys.into_iter().zip(0..).map(|(key, place)| mix(then(place, key))).fold(0, u64::wrapping_add)
}

/// A number below `limit` that looks random.
fn scatter(seed: u64, limit: usize) -> usize {
    ((u128::from(mix(mix(seed))) * limit as u128) >> 64) as usize
}

#[inline]
fn count_comparison(sleep_every: usize) {
    thread_local!(static SINCE_SLEEP: Cell<usize> = const { Cell::new(0) });
    if sleep_every > 0 && SINCE_SLEEP.replace(SINCE_SLEEP.get() + 1) >= sleep_every {
        SINCE_SLEEP.set(0);
        work::sleep(SLEEP_MICROS);
    }
}
