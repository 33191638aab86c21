//! Synthetic work of a known length, and synthetic input.

use std::hint::black_box;
use std::time::Instant;

/// Computes for `steps` steps, each of which needs the one before. Unlike watching a clock, this
/// makes no progress while its thread has no CPU.
#[inline(never)]
pub fn churn(seed: u64, steps: u64) -> u64 {
    (0..steps).fold(seed | 1, |state, _| (state ^ state >> 29).wrapping_mul(0x2545_F491_4F6C_DD1D))
}

/// A number below 2^32 that looks random, and is the same in C++.
pub fn scatter(index: usize) -> usize {
    (churn(2 * index as u64, 3) >> 32) as usize
}

/// The steps of `churn` that this machine takes in a microsecond, at its best.
pub fn steps_per_micro() -> f64 {
    const STEPS: u64 = 1_000_000;
    let time = || {
        let start = Instant::now();
        black_box(churn(black_box(1), black_box(STEPS)));
        start.elapsed()
    };
    let best = (0..20).map(|_| time()).min().unwrap_or_default();
    STEPS as f64 / (best.as_secs_f64() * 1e6)
}

pub(super) fn random(len: usize, below: u32) -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(u64::from(below));
    (0..len).map(|_| rng.u32(..below)).collect()
}
