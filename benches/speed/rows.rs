//! What is measured, and the target for each row on two threads.

use crate::contestant::Contestant::{self, RayonInstall, RayonMain};
use crate::work::Work;

pub struct Row {
    pub name: &'static str,
    pub work: Work,
    pub target: Target,
}

#[derive(Clone, Copy)]
pub enum Target {
    None,
    /// At most this many nanoseconds more than sequential.
    OverSequential(f64),
    /// At least this many times as fast as a rival.
    AsFastAs(f64, Contestant),
    /// At most this many times the sequential time divided by the threads.
    OfIdeal(f64),
}

/// "Level with" means within 5%.
const LEVEL: f64 = 0.95;

const fn row(name: &'static str, work: Work, target: Target) -> Row {
    Row { name, work, target }
}

const fn cluster(name: &'static str, first_heavy: usize) -> Row {
    let work = Work::Uneven { len: 1000, light: 10.0, first_heavy, heavies: 8, heavy: 10_000.0 };
    row(name, work, Target::OfIdeal(1.1))
}

/// 20 ms in all, nine tenths of it in the last 16 items.
const HEAVY_TAIL: Work = Work::Uneven {
    len: 4096,
    light: 2000.0 / 4080.0,
    first_heavy: 4080,
    heavies: 16,
    heavy: 1125.0,
};

pub const ROWS: &[Row] = &[
    row("axpy 100", Work::Axpy(100), Target::OverSequential(100.0)),
    row("axpy 1K", Work::Axpy(1_000), Target::OverSequential(100.0)),
    row("axpy 10K", Work::Axpy(10_000), Target::AsFastAs(8.0, RayonMain)),
    row("axpy 100K", Work::Axpy(100_000), Target::AsFastAs(2.5, RayonMain)),
    row("axpy 1M", Work::Axpy(1_000_000), Target::None),
    row("axpy 16M", Work::Axpy(16_000_000), Target::AsFastAs(LEVEL, RayonMain)),
    row("fib 30", Work::Fib(30), Target::AsFastAs(1.7, RayonMain)),
    row("join of two 200 µs leaves", Work::Leaves(200.0), Target::AsFastAs(LEVEL, RayonInstall)),
    row("heavy tail", HEAVY_TAIL, Target::OfIdeal(1.1)),
    cluster("8 heavy items first", 0),
    cluster("8 heavy items in the middle", 496),
    cluster("8 heavy items last", 992),
    row("100K scoped tasks", Work::Tasks(100_000), Target::AsFastAs(1.5, RayonMain)),
];
