//! Running a node, which gives the hash of what it computed.

use std::sync::Arc;

use check::program::{BuilderOption, Node, Through};

use super::forks::{self, Task};
use super::work::{self, mix, then};
use super::{loops, meters, pools, sorts};

pub fn run(node: &'static Node) -> u64 {
    meters::note_stack();
    match *node {
        Node::Nothing => 0,
        Node::Sleep { micros } => {
            work::sleep(micros);
            mix(micros as u64)
        }
        Node::Steps { ref parts } => parts.iter().map(run).fold(0, then),
        Node::Repeat { times, ref body } => (0..times).map(|_| run(body)).fold(0, then),
        Node::Join { ref left, ref right } => {
            let (left, right) = rayon::join(|| run(left), || run(right));
            then(left, right)
        }
        Node::Tasks { fork, count, ref task, ref body } => {
            let task: Task = Arc::new(move |number| mix(then(number as u64, run(task))));
            forks::fork(fork, count, &task, &|| run(body))
        }
        Node::Install { pool, ref body } => pools::get(pool).install(|| run(body)),
        Node::OwnPool { threads, option, ref body } => in_own_pool(threads, option, body),
        Node::Broadcast { micros } => broadcast(micros),
        Node::Yield => (rayon::yield_now(), 0).1,
        Node::Loop { chain, len, cost, end, ref inner, ref earlier } => {
            let earlier = earlier.iter().flat_map(|calls| (0..calls.times).map(move |_| calls));
            let earlier = earlier.map(|call| loops::run(chain, call.len, call.cost, end, &|| 0));
            let earlier = earlier.fold(0, then);
            then(earlier, loops::run(chain, len, cost, end, &|| run(inner)))
        }
        Node::Recurse { through, depth, width, branches, skip, micros } => {
            Recursion { through, width, branches, skip, micros }.run(depth)
        }
        Node::Sort { method, len, input, swaps, sleep_every } => {
            sorts::run(method, sorts::keys(input, len, swaps), sleep_every)
        }
    }
}

#[inline(never)]
fn in_own_pool(threads: usize, option: BuilderOption, body: &'static Node) -> u64 {
    pools::build(threads, option).install(|| run(body))
}

#[inline(never)]
fn broadcast(micros: usize) -> u64 {
    let indices = rayon::broadcast(|context| (work::sleep(micros), context.index() as u64).1);
    indices.into_iter().fold(0, then)
}

#[derive(Clone, Copy)]
struct Recursion {
    through: Through,
    width: usize,
    branches: usize,
    skip: usize,
    micros: usize,
}

impl Recursion {
    fn run(&self, depth: usize) -> u64 {
        if depth == 0 {
            work::sleep(self.micros);
            return 1;
        }
        meters::note_stack();
        mix(forks::spread(self.through, self.width, &self.children(depth)))
    }

    #[inline(never)]
    fn children(&self, depth: usize) -> Task {
        let this = *self;
        Arc::new(move |child| {
            this.run(if child.wrapping_sub(this.skip) < this.branches { depth - 1 } else { 0 })
        })
    }
}
