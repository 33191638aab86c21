//! Plain loops, joins and tasks.

use std::hint::black_box;
use std::time::{Duration, Instant};

use crate::library::Library;
use crate::sample::Sample;

#[derive(Clone, Copy)]
pub enum Work {
    /// `y[i] += a * x[i]` over this many `f32`s.
    Axpy(usize),
    /// This Fibonacci number, with a join at every level.
    Fib(u64),
    /// One join of two leaves of this many microseconds.
    Leaves(f64),
    /// A loop of `len` items of `light` microseconds, but for those from `first_heavy` on, of which
    /// `heavies` take `heavy`.
    Uneven { len: usize, light: f64, first_heavy: usize, heavies: usize, heavy: f64 },
    /// This many scoped tasks that do next to nothing.
    Tasks(usize),
}

impl Work {
    /// `pace` is the result of `steps_per_micro`, the same for all contestants.
    pub fn sample<L: Library>(self, pace: f64, time: Duration) -> Sample {
        let steps = |micros: f64| (micros * pace) as u64;
        match self {
            Self::Axpy(len) => axpy::<L>(len, time),
            Self::Fib(n) => {
                let expected = (0..n).fold((0, 1), |(a, b), _| (b, a + b)).0;
                Sample::of(time, || assert_eq!(fib::<L>(black_box(n)), expected))
            }
            Self::Leaves(micros) => {
                let leaf = |seed| move || churn(black_box(seed), steps(micros));
                let expected = (leaf(1)(), leaf(2)());
                Sample::of(time, || assert_eq!(L::join(leaf(1), leaf(2)), expected))
            }
            Self::Uneven { len, light, first_heavy, heavies, heavy } => {
                let is_heavy = |index| (first_heavy..first_heavy + heavies).contains(&index);
                let (light, heavy) = (steps(light), steps(heavy));
                uneven::<L>(len, time, |at| {
                    churn(at as u64, if is_heavy(at) { heavy } else { light })
                })
            }
            Self::Tasks(len) => {
                let (mut cells, mut calls) = (vec![0; len], 0);
                let sample = Sample::of(time, || {
                    L::count_in_tasks(black_box(&mut cells));
                    calls += 1;
                });
                assert!(cells.iter().all(|&count| count == calls));
                sample
            }
        }
    }
}

fn axpy<L: Library>(len: usize, time: Duration) -> Sample {
    // These values keep every sum exact, until it stops growing at the end of an f32's precision.
    let xs: Vec<f32> = (0..len).map(|index| (index % 3) as f32).collect();
    let (mut ys, mut calls) = (vec![0.0; len], 0_u32);
    let sample = Sample::of(time, || {
        L::axpy(black_box(0.5), black_box(&xs), black_box(&mut ys));
        calls += 1;
    });
    let calls = calls.min(1 << f32::MANTISSA_DIGITS) as f32;
    assert!(ys.iter().zip(&xs).all(|(&y, x)| y == calls * 0.5 * x));
    sample
}

fn fib<L: Library>(n: u64) -> u64 {
    if n < 2 {
        // Opaque, or the compiler turns the sequential recursion into something shorter.
        return black_box(n);
    }
    let (a, b) = L::join(|| fib::<L>(n - 1), || fib::<L>(n - 2));
    a + b
}

fn uneven<L: Library>(len: usize, time: Duration, item: impl Fn(usize) -> u64 + Sync) -> Sample {
    let (mut cells, mut calls) = (vec![0_u64; len], 0);
    let sample = Sample::of(time, || {
        L::for_each(black_box(&mut cells), |index, cell| *cell = cell.wrapping_add(item(index)));
        calls += 1;
    });
    assert!((0..len).all(|index| cells[index] == item(index).wrapping_mul(calls)));
    sample
}

/// Computes for `steps` steps, each of which needs the one before. Unlike watching a clock, this
/// makes no progress while its thread has no CPU.
#[inline(never)]
pub fn churn(seed: u64, steps: u64) -> u64 {
    (0..steps).fold(seed | 1, |state, _| (state ^ state >> 29).wrapping_mul(0x2545_F491_4F6C_DD1D))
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
