//! What is measured, and the target for each row on two threads.

use crate::contestant::Contestant::{self, OpenMp, RayonInstall, RayonMain, Sequential, Std};
use crate::work::algorithm::{Algorithm, Input};
use crate::work::basic::Work;
use crate::work::guest::Guest;
use crate::work::primitive::Primitive;

/// Rows that are printed together.
pub struct Section {
    pub title: &'static str,
    /// What the times are printed in: a name, and its nanoseconds.
    pub unit: (&'static str, f64),
    pub rows: &'static [Row],
}

pub struct Row {
    pub name: &'static str,
    pub job: Job,
    /// The pool's size, if it is not the one on the command line.
    pub threads: Option<usize>,
    pub rivals: &'static [Contestant],
    pub targets: &'static [Target],
}

impl Row {
    /// tussah, its rivals, and rayon on tussah in each form that rayon has among those.
    pub fn contestants(&self) -> Vec<Contestant> {
        let patched = self.rivals.iter().filter_map(|rival| rival.patched());
        self.rivals.iter().copied().chain(patched).chain([Contestant::Tussah]).collect()
    }
}

#[derive(Clone, Copy)]
pub enum Job {
    Pool(Work),
    Algorithm(Algorithm),
    Guest(Guest),
    Primitive(Primitive),
}

#[derive(Clone, Copy)]
pub enum Target {
    /// At most this many nanoseconds more than sequential.
    OverSequential(f64),
    /// At least this many times as fast as a rival.
    AsFastAs(f64, Contestant),
    /// At most this many times the time of a rival.
    AtMost(f64, Contestant),
    /// At most this many times the CPU time of sequential code.
    CpuAtMost(f64),
    /// At most this many times the sequential time divided by the threads.
    OfIdeal(f64),
}

/// "Level with" means within 5%.
const LEVEL: f64 = 0.95;

const EVERY_LOOP: &[Contestant] = &[Sequential, RayonMain, RayonInstall];

const fn row(name: &'static str, work: Work, targets: &'static [Target]) -> Row {
    Row { name, job: Job::Pool(work), threads: None, rivals: EVERY_LOOP, targets }
}

const fn primitive(
    name: &'static str,
    work: Primitive,
    rivals: &'static [Contestant],
    targets: &'static [Target],
) -> Row {
    Row { name, job: Job::Primitive(work), threads: None, rivals, targets }
}

const fn cluster(name: &'static str, first_heavy: usize) -> Row {
    let work = Work::Uneven { len: 1000, light: 10.0, first_heavy, heavies: 8, heavy: 10_000.0 };
    row(name, work, &[Target::OfIdeal(1.1)])
}

/// 20 ms in all, nine tenths of it in the last 16 items.
const HEAVY_TAIL: Work = Work::Uneven {
    len: 4096,
    light: 2000.0 / 4080.0,
    first_heavy: 4080,
    heavies: 16,
    heavy: 1125.0,
};

const LOOPS_AND_TASKS: &[Row] = &[
    row("axpy 100", Work::Axpy(100), &[Target::OverSequential(100.0)]),
    row("axpy 1K", Work::Axpy(1_000), &[Target::OverSequential(100.0)]),
    row("axpy 10K", Work::Axpy(10_000), &[Target::AsFastAs(8.0, RayonMain)]),
    row("axpy 100K", Work::Axpy(100_000), &[Target::AsFastAs(2.5, RayonMain)]),
    row("axpy 1M", Work::Axpy(1_000_000), &[]),
    row("axpy 16M", Work::Axpy(16_000_000), &[Target::AsFastAs(LEVEL, RayonMain)]),
    row("fib 30", Work::Fib(30), &[Target::AsFastAs(1.7, RayonMain)]),
    row("join of two 200 µs leaves", Work::Leaves(200.0), &[Target::AsFastAs(LEVEL, RayonInstall)]),
    row("heavy tail", HEAVY_TAIL, &[Target::OfIdeal(1.1)]),
    cluster("8 heavy items first", 0),
    cluster("8 heavy items in the middle", 496),
    cluster("8 heavy items last", 992),
    row("100K scoped tasks", Work::Tasks(100_000), &[Target::AsFastAs(1.5, RayonMain)]),
];

const fn algorithm(name: &'static str, work: Algorithm, targets: &'static [Target]) -> Row {
    Row { name, job: Job::Algorithm(work), threads: None, rivals: EVERY_LOOP, targets }
}

const fn not_in_rayon(name: &'static str, work: Algorithm, targets: &'static [Target]) -> Row {
    Row { rivals: &[Sequential], ..algorithm(name, work, targets) }
}

const fn on_one_thread(name: &'static str, work: Algorithm) -> Row {
    Row { threads: Some(1), ..not_in_rayon(name, work, &[Target::AtMost(1.1, Sequential)]) }
}

const fn sort(name: &'static str, stable: bool, input: Input) -> Row {
    let work = Algorithm::Sort { stable, input };
    match input {
        Input::Random => algorithm(name, work, &[Target::AsFastAs(1.6, RayonMain)]),
        _ => algorithm(name, work, &[Target::AsFastAs(LEVEL, Sequential)]),
    }
}

const NEVER_BEHIND: &[Target] =
    &[Target::AsFastAs(LEVEL, RayonMain), Target::AsFastAs(LEVEL, RayonInstall)];
const AHEAD: &[Target] = &[Target::AsFastAs(1.0, Sequential)];

const ALGORITHMS: &[Row] = &[
    algorithm("zip, map, sum 1K", Algorithm::Sum(1_000), NEVER_BEHIND),
    algorithm("zip, map, sum 100K", Algorithm::Sum(100_000), NEVER_BEHIND),
    algorithm("zip, map, sum 16M", Algorithm::Sum(16_000_000), NEVER_BEHIND),
    algorithm("zip, map, collect 1K", Algorithm::Collect(1_000), NEVER_BEHIND),
    algorithm("zip, map, collect 100K", Algorithm::Collect(100_000), NEVER_BEHIND),
    algorithm("zip, map, collect 16M", Algorithm::Collect(16_000_000), NEVER_BEHIND),
    on_one_thread("1 thread: sum 1K", Algorithm::Sum(1_000)),
    on_one_thread("1 thread: sum 100K", Algorithm::Sum(100_000)),
    on_one_thread("1 thread: sum 16M", Algorithm::Sum(16_000_000)),
    on_one_thread("1 thread: collect 1K", Algorithm::Collect(1_000)),
    on_one_thread("1 thread: collect 100K", Algorithm::Collect(100_000)),
    on_one_thread("1 thread: collect 16M", Algorithm::Collect(16_000_000)),
    algorithm("into a Result, 100K", Algorithm::CollectResult(100_000), &[]),
    algorithm("filter 1M", Algorithm::Filter(1_000_000), &[]),
    algorithm("flat_map, 10K slices of 10", Algorithm::FlatMap(10_000), &[]),
    algorithm("find_first in 16M", Algorithm::Find(16_000_000), &[]),
    algorithm("1M words", Algorithm::Words(1_000_000), &[]),
    algorithm("reproducible 1M floats", Algorithm::Reproducible(1_000_000), &[]),
    sort("stable sort, random", true, Input::Random),
    sort("stable sort, sorted", true, Input::Sorted),
    sort("stable sort, reversed", true, Input::Reversed),
    sort("stable sort, all equal", true, Input::Equal),
    sort("unstable sort, random", false, Input::Random),
    sort("unstable sort, sorted", false, Input::Sorted),
    sort("unstable sort, reversed", false, Input::Reversed),
    sort("unstable sort, all equal", false, Input::Equal),
    algorithm(
        "histogram, 256 bins",
        Algorithm::Histogram(256),
        &[Target::AsFastAs(1.5, RayonMain)],
    ),
    algorithm(
        "histogram, 4M bins",
        Algorithm::Histogram(4_000_000),
        &[Target::AsFastAs(2.5, RayonMain)],
    ),
    not_in_rayon("scan 16M in place", Algorithm::Scan { in_place: true }, AHEAD),
    not_in_rayon("scan 16M into a vector", Algorithm::Scan { in_place: false }, AHEAD),
    not_in_rayon("ordered stream", Algorithm::Stream, &[Target::AsFastAs(1.7, Sequential)]),
];

const fn guest(name: &'static str, work: Guest, targets: &'static [Target]) -> Row {
    Row { name, job: Job::Guest(work), threads: None, rivals: &[Sequential, RayonMain], targets }
}

const TWICE_SERIAL: &[Target] = &[Target::AtMost(2.0, Sequential)];

const GUESTS: &[Row] = &[
    guest("small call beside a large one", Guest::BesideLarge { in_tasks: false }, TWICE_SERIAL),
    guest("small task beside a large one", Guest::BesideLarge { in_tasks: true }, TWICE_SERIAL),
    Row {
        threads: Some(16),
        ..guest("seldom, on 16 threads", Guest::Seldom, &[Target::CpuAtMost(2.0)])
    },
    Row { rivals: EVERY_LOOP, ..guest("idle after work", Guest::Idle, &[]) },
    guest("burst", Guest::Burst { kept_warm: false }, &[]),
    guest("burst, kept warm", Guest::Burst { kept_warm: true }, &[]),
];

const PAIR: &[Target] = &[Target::AsFastAs(10.0, Std), Target::AsFastAs(LEVEL, OpenMp)];
const CROWD: &[Target] = &[Target::AsFastAs(LEVEL, Std)];
const NEAR_A_MUTEX: &[Target] = &[Target::AtMost(1.5, Std)];

const PRIMITIVES: &[Row] = &[
    primitive("barrier round, 2 threads", Primitive::Barrier(2), &[Std, OpenMp], PAIR),
    primitive("barrier round, 8 threads", Primitive::Barrier(8), &[Std, OpenMp], CROWD),
    primitive("barrier round, team of 2", Primitive::TeamBarrier(2), &[Std, OpenMp], PAIR),
    primitive("barrier round, team of 8", Primitive::TeamBarrier(8), &[Std, OpenMp], CROWD),
    primitive(
        "empty team of 2",
        Primitive::EmptyTeam(2),
        &[OpenMp],
        &[Target::AsFastAs(LEVEL, OpenMp)],
    ),
    primitive("empty team of 8", Primitive::EmptyTeam(8), &[OpenMp], &[]),
    primitive("empty loop, team of 2", Primitive::TeamLoop(2), &[OpenMp], &[]),
    primitive("notify with no waiter", Primitive::Notify, &[Std], &[Target::AsFastAs(LEVEL, Std)]),
    primitive("uncontended token", Primitive::Token, &[Std], NEAR_A_MUTEX),
    primitive("uncontended semaphore read", Primitive::SemaphoreRead, &[Std], NEAR_A_MUTEX),
    primitive("uncontended scratch value", Primitive::Scratch, &[Std], &[]),
    primitive("uncontended lock", Primitive::Lock, &[Std], &[]),
];

const MICROS: (&str, f64) = ("Microseconds", 1e3);

pub const SECTIONS: &[Section] = &[
    Section { title: "Loops and tasks", unit: MICROS, rows: LOOPS_AND_TASKS },
    Section { title: "Iterators and algorithms", unit: MICROS, rows: ALGORITHMS },
    Section { title: "Embedding", unit: MICROS, rows: GUESTS },
    Section { title: "Primitives and teams", unit: ("Nanoseconds", 1.0), rows: PRIMITIVES },
];

pub fn all() -> impl Iterator<Item = &'static Row> {
    SECTIONS.iter().flat_map(|section| section.rows)
}
