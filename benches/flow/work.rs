//! The rows, and how sequential code and tussah run them. `cpp/flow.hpp` has the same work.

use std::hint::black_box;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use tussah::flow::{Graph, pipeline};

pub const NODES: usize = 10_000;

#[derive(Clone, Copy)]
pub enum Work {
    /// A read, a parallel step and a write in order, which cost 1, 8 and 1 times `steps`.
    Pipeline {
        items: u64,
        steps: u64,
    },
    /// The same, but the stages sleep for 2, 8 and 2 ms.
    SleepingPipeline {
        items: u64,
    },
    Graph {
        shape: Shape,
        steps: u64,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Chain,
    Wavefront,
    Random,
}

impl Shape {
    /// Each goes from a lower node to a higher one.
    pub fn edges(self) -> Vec<(usize, usize)> {
        let (mut rng, side) = (fastrand::Rng::with_seed(1), NODES.isqrt());
        let before = |to: usize| match self {
            Self::Chain => vec![to - 1],
            Self::Wavefront => [(to % side > 0).then(|| to - 1), to.checked_sub(side)]
                .into_iter()
                .flatten()
                .collect(),
            Self::Random => {
                (0..rng.usize(1..=4)).map(|_| rng.usize(to.saturating_sub(500)..to)).collect()
            }
        };
        let edges = (1..NODES).map(before).zip(1..);
        edges.flat_map(|(before, to)| before.into_iter().map(move |from| (from, to))).collect()
    }
}

/// A chain of multiplications that no compiler can shorten.
#[inline(never)]
pub fn churn(value: u64, steps: u64) -> u64 {
    (0..steps).fold(value, |value, _| (value ^ value >> 29).wrapping_mul(0x9E37_79B9_7F4A_7C15))
}

/// The steps of `churn` that take a microsecond.
pub fn steps_in_a_micro() -> u64 {
    let time = |_| {
        let start = Instant::now();
        black_box(churn(black_box(1), 1_000_000));
        start.elapsed()
    };
    (1e6 / (0..9).map(time).min().unwrap_or_default().as_secs_f64() / 1e6) as u64
}

fn nap(value: u64, millis: u64) -> u64 {
    thread::sleep(Duration::from_millis(millis));
    value
}

/// Calls `run` once to warm up, and then for 50 ms. Returns the seconds that a call took.
fn time(mut run: impl FnMut()) -> f64 {
    run();
    let (start, mut calls) = (Instant::now(), 0.0);
    while start.elapsed().as_millis() < 50 {
        run();
        calls += 1.0;
    }
    start.elapsed().as_secs_f64() / calls
}

impl Work {
    /// Returns the seconds of one call, and its result. On zero threads it is sequential code; for
    /// the sleeping pipeline, that is the time of its slowest serial stage alone.
    pub fn run(self, threads: usize) -> (f64, u64) {
        let pool = tussah::ThreadPoolBuilder::new().num_threads(threads.max(1));
        pool.build_global().expect("tussah starts");
        match self {
            Self::Pipeline { items, steps } => {
                stream(items, threads, |n, cost| churn(n, cost * steps))
            }
            Self::SleepingPipeline { items } if threads == 0 => {
                stream(items, 0, |n, cost| if cost == 8 { nap(n, 2) } else { n })
            }
            Self::SleepingPipeline { items } => {
                stream(items, threads, |n, cost| nap(n, cost.max(2)))
            }
            Self::Graph { shape, steps } => graph(shape, steps, threads),
        }
    }
}

fn stream(items: u64, threads: usize, stage: impl Fn(u64, u64) -> u64 + Sync) -> (f64, u64) {
    let mut digest = 0_u64;
    let seconds = time(|| {
        digest = 0;
        let (source, step) = ((0..items).map(|n| stage(n, 1)), |n| stage(n, 8));
        let write = |n| digest = digest.rotate_left(7) ^ stage(n, 1);
        match threads {
            0 => source.map(step).for_each(write),
            _ => pipeline(source, 4 * threads).map(step).in_order().for_each(write),
        }
    });
    (seconds, digest)
}

/// Each node's value follows from that of its last predecessor. Each has a cache line.
fn graph(shape: Shape, steps: u64, threads: usize) -> (f64, u64) {
    #[derive(Default)]
    #[repr(align(64))]
    struct Value(AtomicU64);

    let (edges, mut inputs) = (shape.edges(), vec![None; NODES]);
    edges.iter().for_each(|&(from, to)| inputs[to] = Some(from));
    let values = Vec::from_iter((0..NODES).map(|_| Value::default()));
    let visit = &|at: usize| {
        let input = inputs[at].map_or(0, |from: usize| values[from].0.load(Relaxed));
        values[at].0.store(churn(input.wrapping_add(at as u64), steps), Relaxed);
    };
    let mut graph = Graph::new();
    let nodes = Vec::from_iter((0..NODES).map(|at| graph.add("", move || visit(at))));
    edges.iter().for_each(|&(from, to)| _ = graph.add_edge(nodes[from], nodes[to]));
    let seconds = time(|| match threads {
        0 => (0..NODES).for_each(visit),
        _ => graph.run().expect("there is no cycle"),
    });
    (seconds, values.iter().fold(0, |sum, value| sum ^ value.0.load(Relaxed)))
}
