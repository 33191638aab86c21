//! Breadth-first search of a random graph, with a parallel loop for each level.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::check::checked;
use super::churn::scatter;
use crate::library::{Library, Sequential};
use crate::sample::Sample;

const DEGREE: usize = 4;
const UNSEEN: u32 = u32::MAX;

pub fn sample<L: Library>(vertices: usize, time: Duration) -> Sample {
    let edges = |from| std::array::from_fn(|at| (scatter(from * DEGREE + at) % vertices) as u32);
    let graph = Vec::from_iter((0..vertices).map(edges));
    checked(time, distances::<Sequential>(&graph), || distances::<L>(&graph))
}

fn distances<L: Library>(graph: &[[u32; DEGREE]]) -> Vec<u32> {
    let distances = Vec::from_iter(graph.iter().map(|_| AtomicU32::new(UNSEEN)));
    distances[0].store(0, Relaxed);
    let (mut frontier, mut level) = (vec![0], 0);
    while !frontier.is_empty() {
        level += 1;
        let claim = |to: &u32| {
            let distance = &distances[*to as usize];
            distance.load(Relaxed) == UNSEEN
                && distance.compare_exchange(UNSEEN, level, Relaxed, Relaxed).is_ok()
        };
        frontier = L::expand(&frontier, |&from| graph[from as usize].into_iter().filter(claim));
    }
    distances.into_iter().map(AtomicU32::into_inner).collect()
}
