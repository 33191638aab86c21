//! Running a graph: all that is worked out once, and then the flow of one run.
//!
//! Each node counts down as its predecessors end, and the thread that ends the last makes it ready.
//! That thread keeps one such node to run next. The others go to a queue, from which threads take
//! the one that has the costliest chain ahead of it.

use std::cmp::Reverse;
use std::ops::Range;
use std::panic;

use crossbeam_utils::CachePadded;
use tussah_sync::Lock;

use super::rank_set::RankSet;
use super::shape::{self, Vertex};
use crate::context::check_cancelled;
use crate::flow::dispatch::{self, Flow, Shared, Status};
use crate::scheduler::{Registry, discard};
use crate::shim::atomic::Ordering::{AcqRel, Relaxed};
use crate::shim::atomic::{AtomicBool, AtomicUsize};

/// A node's place in the order of urgency: the costliest chain first, and then the oldest node.
type Rank = usize;

/// The ready nodes that are not tied, and those that are.
type Ready = [RankSet; 2];

struct Planned {
    /// Its index among the vertices.
    vertex: usize,
    is_tied: bool,
    /// Where its successors are in `Plan::edges`, the most urgent first.
    successors: Range<usize>,
    predecessors: usize,
    /// The predecessors that have not ended in this run.
    pending: AtomicUsize,
}

/// All that a run needs, so that none allocates.
pub(super) struct Plan {
    nodes: Vec<Planned>,
    edges: Vec<Rank>,
    /// The nodes that have no predecessor, and the number that have no successor.
    roots: Vec<Rank>,
    leaves: usize,
    ready: Ready,
    /// Whether the last run has stopped early, and so left nodes half counted down.
    is_stale: bool,
}

/// Why a run has stopped.
pub(super) enum Stop<E> {
    Failed { vertex: usize, error: E },
    Cancelled,
}

impl Plan {
    /// The error is a cycle.
    pub(super) fn new(vertices: &[Vertex]) -> Result<Self, Vec<usize>> {
        let costs = shape::chain_costs(vertices)?;
        let mut order = Vec::from_iter(0..vertices.len());
        order.sort_unstable_by_key(|&vertex| (Reverse(costs[vertex]), vertex));
        let mut ranks = vec![0; order.len()];
        let mut predecessors = vec![0; order.len()];
        for (rank, &vertex) in order.iter().enumerate() {
            ranks[vertex] = rank;
            for &next in &vertices[vertex].successors {
                predecessors[next] += 1;
            }
        }
        let mut edges = Vec::new();
        let plan = |&vertex: &usize| {
            let Vertex { is_tied, successors, .. } = &vertices[vertex];
            let start = edges.len();
            edges.extend(successors.iter().map(|&next| ranks[next]));
            edges[start..].sort_unstable();
            let successors = start..edges.len();
            let predecessors = predecessors[vertex];
            let pending = AtomicUsize::new(predecessors);
            Planned { vertex, is_tied: *is_tied, successors, predecessors, pending }
        };
        let nodes = Vec::from_iter(order.iter().map(plan));
        Ok(Self {
            roots: (0..nodes.len()).filter(|&rank| nodes[rank].predecessors == 0).collect(),
            leaves: nodes.iter().filter(|node| node.successors.is_empty()).count(),
            ready: [(); 2].map(|()| RankSet::new(nodes.len())),
            is_stale: false,
            nodes,
            edges,
        })
    }

    /// Calls `shared` or `tied` at most once with each vertex's index, and `tied` on this thread.
    pub(super) fn run<E: Send>(
        &mut self,
        pool: &Registry,
        shared: impl Fn(usize) -> Result<(), E> + Sync,
        mut tied: impl FnMut(usize) -> Result<(), E>,
    ) -> Result<(), Stop<E>> {
        let Self { nodes, edges, roots, leaves, ready, is_stale } = self;
        if std::mem::replace(is_stale, true) {
            for node in nodes.iter() {
                node.pending.store(node.predecessors, Relaxed);
            }
            for ranks in ready.iter_mut() {
                ranks.reset(nodes.len());
            }
        }
        let run = Run {
            nodes,
            edges,
            body: shared,
            shared: Shared::new(pool, std::mem::take(ready)),
            leaves_left: AtomicUsize::new(*leaves).into(),
            has_stopped: AtomicBool::new(false),
            stop: Lock::new(None),
        };
        run.update(|ready| {
            for &root in roots.iter() {
                ready[usize::from(nodes[root].is_tied)].insert(root);
            }
        });
        let panic = dispatch::run(pool, &run, &mut || run.visit(run.pop(true)?, &mut tied));
        let stop = run.stop.into_inner();
        *ready = run.shared.state.into_inner();
        if let Some(payload) = panic {
            discard(stop);
            panic::resume_unwind(payload);
        }
        *is_stale = stop.is_some();
        stop.map_or(Ok(()), Err)
    }
}

struct Run<'a, E, F> {
    nodes: &'a [Planned],
    edges: &'a [Rank],
    body: F,
    shared: Shared<Ready>,
    /// `Relaxed`: it is for a hint.
    leaves_left: CachePadded<AtomicUsize>,
    /// It is written under the lock. `Relaxed`: a node that misses it does not depend on the one
    /// that stopped the run, which counts none down.
    has_stopped: AtomicBool,
    stop: Lock<Option<Stop<E>>>,
}

impl<E: Send, F: Fn(usize) -> Result<(), E> + Sync> Run<'_, E, F> {
    #[inline]
    fn update<R>(&self, change: impl FnOnce(&mut Ready) -> R) -> R {
        let ready = &mut *self.shared.state.lock();
        let outcome = change(ready);
        if self.has_stopped.load(Relaxed) {
            self.shared.status.set(0, false);
        } else {
            self.shared.status.set(ready[0].len(), ready[1].len() > 0);
        }
        outcome
    }

    fn push(&self, rank: Rank) {
        self.update(|ready| ready[usize::from(self.nodes[rank].is_tied)].insert(rank));
    }

    fn pop(&self, is_tied: bool) -> Option<Rank> {
        self.update(|ready| ready[usize::from(is_tied)].pop_lowest())
    }

    /// Runs a node with `body`, and returns a successor for this thread.
    #[inline]
    fn visit(&self, rank: Rank, body: impl FnOnce(usize) -> Result<(), E>) -> Option<Rank> {
        let Planned { vertex, ref successors, .. } = self.nodes[rank];
        if self.has_stopped.load(Relaxed) {
            return None;
        } else if check_cancelled().is_err() {
            return self.fail(Stop::Cancelled);
        } else if let Err(error) = body(vertex) {
            return self.fail(Stop::Failed { vertex, error });
        } else if successors.is_empty() && self.leaves_left.fetch_sub(1, Relaxed) == 1 {
            self.shared.status.end();
        }
        let mut kept = None;
        for &next in &self.edges[successors.clone()] {
            let Planned { is_tied, predecessors, ref pending, .. } = self.nodes[next];
            if predecessors > 1 {
                // Pairs with itself: the last predecessor to end acquires what the others wrote.
                if pending.fetch_sub(1, AcqRel) > 1 {
                    continue;
                }
                pending.store(predecessors, Relaxed);
            }
            if is_tied || kept.is_some() { self.push(next) } else { kept = Some(next) }
        }
        kept
    }

    #[cold]
    fn fail(&self, stop: Stop<E>) -> Option<Rank> {
        self.stop();
        let mut first = self.stop.lock();
        if first.is_none() {
            *first = Some(stop);
        }
        None
    }
}

impl<E: Send, F: Fn(usize) -> Result<(), E> + Sync> Flow for Run<'_, E, F> {
    type Step = Rank;

    fn status(&self) -> &Status {
        &self.shared.status
    }

    fn take(&self) -> Option<Rank> {
        self.pop(false)
    }

    #[inline]
    fn run(&self, rank: Rank) -> Option<Rank> {
        self.visit(rank, &self.body)
    }

    fn put_back(&self, rank: Rank) -> Option<Rank> {
        self.push(rank);
        None
    }

    fn stop(&self) {
        self.update(|_| self.has_stopped.store(true, Relaxed));
        self.shared.status.end();
    }
}
