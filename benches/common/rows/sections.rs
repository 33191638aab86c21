//! The rows.

use super::target::Rule::{AsFastAs, AtMost, CpuAtMost, NanosOver, OfIdeal, Within};
use super::target::{Goal, LEVEL};
use super::{Row, Section};
use crate::contestant::Contestant::{self, *};
use crate::contestant::RAYON;
use crate::work::Job;
use crate::work::algorithm::{Algorithm, Input};
use crate::work::fork::Fork;
use crate::work::guest::Guest;
use crate::work::loops::Loop;
use crate::work::primitive::Primitive;
use crate::work::reduction::Reduction;
use crate::work::shapes::Shape;

const LOOP_PEERS: &[Contestant] = &[ForkUnion, Paralight, Orx, OpenMp, Tbb];
const JOINERS: &[Contestant] = &[Sequential, RayonMain, RayonInstall, Chili];

pub fn all() -> Vec<Section> {
    let section = |title, rows| Section { title, unit: ("Microseconds", 1e3), rows };
    vec![
        section("Loops", loops()),
        section("Joins and tasks", joins_and_tasks()),
        section("Programs", programs()),
        section("Iterators and algorithms", algorithms()),
        section("Embedding", guests()),
        Section { title: "Primitives and teams", unit: ("Nanoseconds", 1.0), rows: primitives() },
    ]
}

fn flat(name: &'static str, work: Loop) -> Row {
    Row::new(name, Job::Loop(work)).and(LOOP_PEERS)
}

fn fork(name: &'static str, work: Fork) -> Row {
    Row::new(name, Job::Fork(work)).and(&[Chili, Tbb])
}

fn cold(row: Row) -> Row {
    row.goal(Goal::Cold, AtMost(1.15), &[Sequential, RayonMain, RayonInstall]).goal(
        Goal::Cold,
        CpuAtMost(1.0),
        RAYON,
    )
}

fn uneven(row: Row) -> Row {
    row.goal(Goal::Uneven, OfIdeal(1.05), &[Sequential])
}

fn loops() -> Vec<Row> {
    let tiny = |name, len| {
        let row = flat(name, Loop::Axpy(len)).charted().goal(
            Goal::TinyLoops,
            NanosOver(40.0),
            &[Sequential],
        );
        row.goal(Goal::TinyLoops, AsFastAs(1.0), &[RAYON, LOOP_PEERS].concat())
    };
    let small = |name, len| {
        flat(name, Loop::Axpy(len)).averaged().goal(
            Goal::SmallLoops,
            AsFastAs(LEVEL),
            &[ForkUnion, OpenMp],
        )
    };
    let cluster = |name, first_heavy| {
        let work = Loop::Uneven { len: 1000, light: 10.0, first_heavy, heavies: 8, heavy: 1e4 };
        uneven(flat(name, work))
    };
    // 20 ms in all, nine tenths of it in the last 16 items.
    let light = 2000.0 / 4080.0;
    let tail = Loop::Uneven { len: 4096, light, first_heavy: 4080, heavies: 16, heavy: 1125.0 };
    let gap = |name, micros| flat(name, Loop::Gap(micros)).averaged();
    let crowded = flat("axpy 100K, 16 threads", Loop::Axpy(100_000)).on(16);
    vec![
        tiny("axpy 100", 100).traced(),
        tiny("axpy 1K", 1_000).patched_target(2.0, &[RayonMain]),
        small("axpy 10K", 10_000).target(AsFastAs(8.0), &[RayonMain]).traced(),
        small("axpy 100K", 100_000).target(AsFastAs(2.5), &[RayonMain]),
        small("axpy 1M", 1_000_000),
        flat("axpy 16M", Loop::Axpy(16_000_000)).averaged(),
        cold(flat("axpy 100K, cold", Loop::ColdAxpy(100_000))).averaged(),
        crowded.averaged().goal(Goal::Crowded, AtMost(1.3), &[Sequential]),
        gap("20 µs loop, no gap", 0).traced(),
        gap("20 µs loop, gaps of 10 µs", 10),
        cold(gap("20 µs loop, gaps of 1 ms", 1_000)),
        cold(gap("20 µs loop, gaps of 16 ms", 16_000)),
        Row::new("300 loops of 2 to 50 µs", Job::Loop(Loop::Decoder(300)))
            .and(&[ForkUnion, OpenMp, Tbb])
            .target(AsFastAs(LEVEL), &[ForkUnion, OpenMp]),
        uneven(flat("heavy tail", tail)).averaged(),
        cluster("8 heavy items first", 0),
        cluster("8 heavy items in the middle", 496),
        cluster("8 heavy items last", 992),
    ]
}

fn joins_and_tasks() -> Vec<Row> {
    let fine = |name, work| {
        let row = fork(name, work).goal(Goal::FineJoins, AsFastAs(3.0), RAYON);
        row.goal(Goal::FineJoins, AsFastAs(LEVEL), &[Chili])
    };
    let shape = |name, work, least| Row::new(name, Job::Shape(work)).target(AsFastAs(least), RAYON);
    let tasks = |name| {
        let row = Row::new(name, Job::Tasks(100_000)).and(&[OpenMp, Tbb]);
        row.averaged().goal(Goal::Tasks, AsFastAs(3.0), RAYON)
    };
    // Without a second thread that steals, it would never end.
    let behind = fork("8 forks behind a busy leaf", Fork::Behind(8)).only(RAYON);
    vec![
        fine("fib 30", Fork::Fib(30)).averaged().patched_target(1.5, RAYON),
        fine("fib 30, 1 thread", Fork::Fib(30)).averaged().on(1).patched_target(1.5, RAYON),
        fine("sum of a 1023-node tree", Fork::TreeSum(10)).averaged(),
        fine("sum of a 1M-node tree", Fork::TreeSum(20)),
        fine("skynet, 1M leaves", Fork::Skynet(1_000_000)).only(JOINERS),
        fine("skynet, 1 thread", Fork::Skynet(1_000_000)).only(JOINERS).on(1),
        fork("10 queens", Fork::Queens(10)).only(JOINERS),
        fork("matrix product by quadrants", Fork::Quadrants(256)).only(JOINERS),
        shape("tree walk by loops", Shape::TreeWalk(8), 2.0).traced(),
        shape("reduce of big integers", Shape::Factorial(10_000), 1.5),
        shape("100K items, with_max_len(1)", Shape::Singly(100_000), 1.5),
        fork("join of two 200 µs leaves", Fork::Leaves(200.0)).and(&[OpenMp]),
        fork("join of two 5 ms leaves", Fork::Leaves(5000.0)).and(&[OpenMp]).averaged(),
        behind.on(2).target(Within(100_000.0), &[Tussah]),
        tasks("100K scoped tasks"),
        tasks("100K scoped tasks, 1 thread").on(1).target(AsFastAs(LEVEL), &[OpenMp]),
    ]
}

fn programs() -> Vec<Row> {
    // The other peers' loops borrow their pool mutably, or wait for each other's threads.
    let nested = |name, even| Row::new(name, Job::Loop(Loop::Nested { even })).and(&[OpenMp, Tbb]);
    let callers = Row::new("four callers", Job::Loop(Loop::Callers(4)));
    let rows = [
        flat("n-body, 128 bodies", Loop::Bodies(128)),
        fork("unbalanced tree search", Fork::Search(1000)).and(&[OpenMp]),
        nested("nested loops, even", true),
        uneven(nested("nested loops, uneven", false)),
        flat("blocked matrix product", Loop::Matrix(256)),
        uneven(flat("sparse rows", Loop::Sparse(20_000))),
        fork("quicksort by join", Fork::Quicksort(250_000)).and(&[OpenMp]),
        Row::new("breadth-first search", Job::Levels(200_000)).and(&[OpenMp, Tbb]),
        callers.only(&[Sequential, RayonMain, Orx, Tbb]),
    ];
    rows.map(Row::averaged).into()
}

fn algorithms() -> Vec<Row> {
    let row = |name, work| Row::new(name, Job::Algorithm(work));
    let reduction = |name, work| Row::new(name, Job::Reduction(work)).and(LOOP_PEERS);
    let sum = |name, len| reduction(name, Reduction::Sum(len));
    let collect = |name, len| row(name, Algorithm::Collect(len));
    let alone = |row: Row| row.only(&[Sequential]).on(1).target(AtMost(1.1), &[Sequential]);
    let random_sort = |name, stable| {
        let row = row(name, Algorithm::Sort { stable, input: Input::Random });
        row.averaged().target(AsFastAs(1.6), &[RayonMain])
    };
    let sort = |name, stable, input| {
        row(name, Algorithm::Sort { stable, input }).target(AsFastAs(LEVEL), &[Sequential])
    };
    let histogram = |name, bins, least| {
        reduction(name, Reduction::Histogram(bins)).averaged().target(AsFastAs(least), &[RayonMain])
    };
    let not_in_rayon = |name, work, least| {
        row(name, work).only(&[Sequential]).target(AsFastAs(least), &[Sequential])
    };
    vec![
        sum("zip, map, sum 1K", 1_000),
        sum("zip, map, sum 100K", 100_000),
        sum("zip, map, sum 16M", 16_000_000),
        collect("zip, map, collect 1K", 1_000),
        collect("zip, map, collect 100K", 100_000),
        collect("zip, map, collect 16M", 16_000_000),
        alone(sum("1 thread: sum 1K", 1_000)),
        alone(sum("1 thread: sum 100K", 100_000)),
        alone(sum("1 thread: sum 16M", 16_000_000)),
        alone(collect("1 thread: collect 1K", 1_000)),
        alone(collect("1 thread: collect 100K", 100_000)),
        alone(collect("1 thread: collect 16M", 16_000_000)),
        row("into a Result, 100K", Algorithm::CollectResult(100_000)),
        row("filter 1M", Algorithm::Filter(1_000_000)),
        row("flat_map, 10K slices of 10", Algorithm::FlatMap(10_000)),
        row("find_first in 16M", Algorithm::Find(16_000_000)),
        row("1M words", Algorithm::Words(1_000_000)),
        row("reproducible 1M floats", Algorithm::Reproducible(1_000_000)),
        random_sort("stable sort, random", true).and(&[OpenMp]),
        sort("stable sort, sorted", true, Input::Sorted),
        sort("stable sort, reversed", true, Input::Reversed),
        sort("stable sort, all equal", true, Input::Equal),
        random_sort("unstable sort, random", false).and(&[OpenMp, Tbb]),
        sort("unstable sort, sorted", false, Input::Sorted),
        sort("unstable sort, reversed", false, Input::Reversed),
        sort("unstable sort, all equal", false, Input::Equal),
        histogram("histogram, 256 bins", 256, 1.5),
        histogram("histogram, 4M bins", 4_000_000, 2.5),
        not_in_rayon("scan 16M in place", Algorithm::Scan { in_place: true }, 1.0),
        not_in_rayon("scan 16M into a vector", Algorithm::Scan { in_place: false }, 1.0),
        not_in_rayon("ordered stream", Algorithm::Stream, 1.7),
    ]
}

fn guests() -> Vec<Row> {
    let row = |name, work| Row::new(name, Job::Guest(work));
    let beside = |name, in_tasks| {
        let row = row(name, Guest::BesideLarge { in_tasks }).only(&[Sequential, RayonMain]);
        row.target(AtMost(2.0), &[Sequential])
    };
    vec![
        beside("small call beside a large one", false),
        beside("small task beside a large one", true),
        row("seldom, on 16 threads", Guest::Seldom).on(16).target(CpuAtMost(2.0), &[Sequential]),
        row("idle after work", Guest::Idle),
        row("burst", Guest::Burst { kept_warm: false }),
        row("burst, kept warm", Guest::Burst { kept_warm: true }),
    ]
}

fn primitives() -> Vec<Row> {
    let row = |name, work: Primitive, rivals: &[Contestant]| {
        Row::new(name, Job::Primitive(work)).only(rivals).on(work.threads())
    };
    let pair = |name, work| {
        let row = row(name, work, &[Std, OpenMp]);
        row.target(AsFastAs(10.0), &[Std]).target(AsFastAs(LEVEL), &[OpenMp])
    };
    let crowd = |name, work| row(name, work, &[Std, OpenMp]).target(AsFastAs(LEVEL), &[Std]);
    let near_a_mutex = |name, work| row(name, work, &[Std]).target(AtMost(1.5), &[Std]);
    let two_items = row("empty two-item Static loop", Primitive::TwoItems, &[RoundTrip, OpenMp]);
    vec![
        two_items.goal(Goal::TwoItems, AtMost(3.0), &[RoundTrip]),
        pair("barrier round, 2 threads", Primitive::Barrier(2)),
        crowd("barrier round, 8 threads", Primitive::Barrier(8)),
        pair("barrier round, team of 2", Primitive::TeamBarrier(2)),
        crowd("barrier round, team of 8", Primitive::TeamBarrier(8)),
        row("empty team of 2", Primitive::EmptyTeam(2), &[OpenMp])
            .target(AsFastAs(LEVEL), &[OpenMp]),
        row("empty team of 8", Primitive::EmptyTeam(8), &[OpenMp]),
        row("empty loop, team of 2", Primitive::TeamLoop(2), &[OpenMp])
            .target(AsFastAs(LEVEL), &[OpenMp]),
        row("notify with no waiter", Primitive::Notify, &[Std]).target(AsFastAs(LEVEL), &[Std]),
        near_a_mutex("uncontended token", Primitive::Token),
        near_a_mutex("uncontended semaphore read", Primitive::SemaphoreRead),
        row("uncontended scratch value", Primitive::Scratch, &[Std]),
        row("uncontended lock", Primitive::Lock, &[Std]),
    ]
}
