//! Loops over slices: even and uneven, nested, after pauses and from several callers.

use std::hint::black_box;
use std::thread;
use std::time::{Duration, Instant};

use super::check::filling;
use super::churn::churn;
use super::kernels;
use crate::library::{Loops, Sequential};
use crate::sample::Sample;

#[derive(Clone, Copy)]
pub enum Loop {
    /// `y[i] += a * x[i]` over this many `f32`s.
    Axpy(usize),
    /// The same, after a sleep of 1 ms.
    ColdAxpy(usize),
    /// A loop of `len` items of `light` microseconds, but for those from `first_heavy` on, of which
    /// `heavies` take `heavy`.
    Uneven { len: usize, light: f64, first_heavy: usize, heavies: usize, heavy: f64 },
    /// A loop over 32 rows, with a loop over each row's items of 0.5 µs. Even rows have 256 items.
    /// Otherwise the nth has 5,000 / n², so that the first has three fifths of them.
    Nested { even: bool },
    /// The accelerations of this many bodies.
    Bodies(usize),
    /// The product of two square matrices of this side.
    Matrix(usize),
    /// The product of a vector and a sparse matrix of this side.
    Sparse(usize),
    /// This many threads, which each run 25 loops of 100 µs.
    Callers(usize),
    /// A loop of 20 µs, after this many microseconds of serial work.
    Gap(u64),
    /// This many loops in a row, as a model's decoder has: each has 64 items, and takes 2 to 50 µs.
    Decoder(usize),
}

/// The items of a loop whose length is given as a time.
pub(super) const SMALL_ITEMS: usize = 100;

impl Loop {
    pub fn sample<L: Loops>(self, pace: f64, time: Duration) -> Sample {
        let steps = |micros: f64| (micros * pace) as u64;
        match self {
            Self::Axpy(len) => axpy::<L>(len, false, time),
            Self::ColdAxpy(len) => axpy::<L>(len, true, time),
            Self::Uneven { len, light, first_heavy, heavies, heavy } => {
                let is_heavy = |index| (first_heavy..first_heavy + heavies).contains(&index);
                let (light, heavy) = (steps(light), steps(heavy));
                uneven::<L>(len, time, |at| {
                    churn(at as u64, if is_heavy(at) { heavy } else { light })
                })
            }
            Self::Nested { even } => {
                let rows = (1..=32).map(|nth| vec![0; if even { 256 } else { 5000 / (nth * nth) }]);
                filling(
                    time,
                    rows.collect(),
                    |rows| nested::<Sequential>(rows, steps(0.5)),
                    |rows| nested::<L>(rows, steps(0.5)),
                )
            }
            Self::Bodies(count) => kernels::bodies::<L>(count, time),
            Self::Matrix(side) => kernels::matrix::<L>(side, time),
            Self::Sparse(side) => kernels::sparse::<L>(side, time),
            Self::Callers(count) => callers::<L>(count, steps(1.0), time),
            Self::Decoder(loops) => filling(
                time,
                vec![0; 64],
                |cells| decode::<Sequential>(cells, loops, pace),
                |cells| decode::<L>(cells, loops, pace),
            ),
            Self::Gap(micros) => after_gaps::<L>(Duration::from_micros(micros), steps(0.2), time),
        }
    }
}

fn axpy<L: Loops>(len: usize, cold: bool, time: Duration) -> Sample {
    // These values keep every sum exact, until it stops growing at the end of an f32's precision.
    let xs: Vec<f32> = (0..len).map(|index| (index % 3) as f32).collect();
    let (mut ys, mut calls) = (vec![0.0; len], 0_u32);
    let call = || {
        L::axpy(black_box(0.5), black_box(&xs), black_box(&mut ys));
        calls += 1;
    };
    let sample = if cold {
        Sample::between_pauses(time, || thread::sleep(Duration::from_millis(1)), call)
    } else {
        Sample::of(time, call)
    };
    let calls = calls.min(1 << f32::MANTISSA_DIGITS) as f32;
    assert!(ys.iter().zip(&xs).all(|(&y, x)| y == calls * 0.5 * x));
    sample
}

fn uneven<L: Loops>(len: usize, time: Duration, item: impl Fn(usize) -> u64 + Sync) -> Sample {
    let (mut cells, mut calls) = (vec![0_u64; len], 0);
    let sample = Sample::of(time, || {
        L::for_each_uneven(black_box(&mut cells), |at, cell| *cell = cell.wrapping_add(item(at)));
        calls += 1;
    });
    assert!((0..len).all(|index| cells[index] == item(index).wrapping_mul(calls)));
    sample
}

fn nested<L: Loops>(rows: &mut [Vec<u64>], steps: u64) {
    L::for_each_uneven(rows, |outer, row| {
        L::for_each(row, |inner, cell| *cell = churn((outer + inner) as u64, steps));
    });
}

fn decode<L: Loops>(cells: &mut [u64], loops: usize, pace: f64) {
    cells.fill(1);
    for micros in [2.0, 12.0, 4.0, 50.0, 3.0, 25.0].into_iter().cycle().take(loops) {
        let steps = (micros * pace / cells.len() as f64) as u64;
        L::for_each(cells, |index, cell| *cell = churn(*cell ^ index as u64, steps));
    }
}

fn callers<L: Loops>(count: usize, steps: u64, time: Duration) -> Sample {
    const LOOPS: u64 = 25;
    let item = |index: usize| churn(index as u64, steps);
    let expected = Vec::from_iter((0..SMALL_ITEMS).map(|index| item(index).wrapping_mul(LOOPS)));
    let caller = || {
        let mut cells = vec![0_u64; SMALL_ITEMS];
        for _ in 0..LOOPS {
            L::for_each(&mut cells, |index, cell| *cell = cell.wrapping_add(item(index)));
        }
        assert!(cells == expected);
    };
    Sample::of(time, || thread::scope(|scope| (0..count).for_each(|_| _ = scope.spawn(caller))))
}

fn after_gaps<L: Loops>(gap: Duration, steps: u64, time: Duration) -> Sample {
    let item = |index: usize| churn(index as u64, steps);
    // It watches the clock, so that its CPU time is the same for everyone, however fast the core.
    let serial_work = || {
        let start = Instant::now();
        while start.elapsed() < gap {}
    };
    let (mut cells, mut calls) = (vec![0_u64; SMALL_ITEMS], 0);
    let sample = Sample::between_pauses(time.max(gap * 6), serial_work, || {
        L::for_each(&mut cells, |index, cell| *cell = cell.wrapping_add(item(index)));
        calls += 1;
    });
    assert!((0..SMALL_ITEMS).all(|index| cells[index] == item(index).wrapping_mul(calls)));
    sample
}
