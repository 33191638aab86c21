//! Recursions with a join at every level.

use std::hint::{black_box, spin_loop};
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::check::{checked, on_copies};
use super::churn::{churn, random, scatter};
use super::puzzles::{multiply, queens, skynet};
use crate::library::{Joins, Sequential};
use crate::sample::Sample;

#[derive(Clone, Copy)]
pub enum Fork {
    /// This Fibonacci number.
    Fib(u64),
    /// The sum of a full binary tree of this many levels.
    TreeSum(u32),
    /// One join of two leaves of this many microseconds.
    Leaves(f64),
    /// The count of the nodes in this many random trees, of which a few are most of the work.
    Search(usize),
    /// A quicksort of this many random `u64`s.
    Quicksort(usize),
    /// The sum over this many leaves, of a tree whose nodes have ten children.
    Skynet(u64),
    /// The placements of this many queens.
    Queens(u64),
    /// The product of two square matrices of this side, by quadrants.
    Quadrants(usize),
    /// This many nested joins, whose first leaf does not end until all their forks have run.
    Behind(usize),
}

impl Fork {
    pub fn sample<L: Joins>(self, pace: f64, time: Duration) -> Sample {
        L::enter(|context| match self {
            Self::Fib(n) => {
                let expected = (0..n).fold((0, 1), |(a, b), _| (b, a + b)).0;
                Sample::of(time, || assert_eq!(fib::<L>(context, black_box(n)), expected))
            }
            Self::TreeSum(levels) => {
                let tree = Node::full(levels, 1);
                let expected = sum::<Sequential>(&mut (), &tree);
                Sample::of(time, || assert_eq!(sum::<L>(context, black_box(&tree)), expected))
            }
            Self::Leaves(micros) => {
                let leaf = |seed| churn(black_box(seed), (micros * pace) as u64);
                checked(time, (leaf(1), leaf(2)), || L::join(context, |_| leaf(1), |_| leaf(2)))
            }
            Self::Search(trees) => {
                let expected = forest::<Sequential>(&mut (), 0..trees);
                checked(time, expected, || forest::<L>(context, black_box(0..trees)))
            }
            Self::Skynet(size) => {
                checked(time, size * (size - 1) / 2, || skynet::<L>(context, 0, black_box(size)))
            }
            Self::Queens(side) => {
                let expected = queens::<Sequential>(&mut (), side, [0; 3]);
                checked(time, expected, || queens::<L>(context, black_box(side), [0; 3]))
            }
            Self::Quadrants(side) => {
                let [a, b, zeros] = [9, 10, 1].map(|end| random(side * side, end));
                let mut expected = zeros.clone();
                multiply::<Sequential>(&mut (), &a, &b, &mut expected);
                checked(time, expected, || {
                    let mut product = zeros.clone();
                    multiply::<L>(context, &a, &b, &mut product);
                    product
                })
            }
            Self::Behind(forks) => Sample::of(time, || {
                behind::<L>(context, forks, &AtomicUsize::new(forks));
            }),
            Self::Quicksort(len) => {
                let values = Vec::from_iter((0..len).map(|index| scatter(index) as u64));
                let mut expected = values.clone();
                expected.sort_unstable();
                on_copies(time, &values, expected, |values| quicksort::<L>(context, values))
            }
        })
    }
}

fn fib<L: Joins>(context: &mut L::Context<'_>, n: u64) -> u64 {
    if n < 2 {
        // Opaque, or the compiler turns the sequential recursion into something shorter.
        return black_box(n);
    }
    let (a, b) = L::join(context, |c| fib::<L>(c, n - 1), |c| fib::<L>(c, n - 2));
    a + b
}

fn behind<L: Joins>(context: &mut L::Context<'_>, forks: usize, unrun: &AtomicUsize) {
    if forks > 0 {
        L::join(context, |c| behind::<L>(c, forks - 1, unrun), |_| _ = unrun.fetch_sub(1, Relaxed));
    }
    while unrun.load(Relaxed) > 0 {
        spin_loop();
    }
}

struct Node {
    value: u64,
    children: Option<Box<[Node; 2]>>,
}

impl Node {
    /// Either child may lie first in memory, since libraries differ in the half that they run
    /// first.
    fn full(levels: u32, place: usize) -> Self {
        let children = (levels > 1).then(|| {
            let mut children = [0, 1].map(|side| Self::full(levels - 1, 2 * place + side));
            children.rotate_left(scatter(place) % 2);
            Box::new(children)
        });
        Self { value: levels.into(), children }
    }
}

fn sum<L: Joins>(context: &mut L::Context<'_>, node: &Node) -> u64 {
    let Some([left, right]) = node.children.as_deref() else { return node.value };
    let (a, b) = L::join(context, |c| sum::<L>(c, left), |c| sum::<L>(c, right));
    node.value + a + b
}

fn forest<L: Joins>(context: &mut L::Context<'_>, Range { start, end }: Range<usize>) -> u64 {
    if end - start == 1 {
        return search::<L>(context, scatter(start) as u64);
    }
    let middle = (start + end) / 2;
    let (a, b) =
        L::join(context, |c| forest::<L>(c, start..middle), |c| forest::<L>(c, middle..end));
    a + b
}

/// A node has two children a little less than half of the time, so a tree has 100 nodes on average,
/// and nothing tells a large one from a small one in advance.
fn search<L: Joins>(context: &mut L::Context<'_>, seed: u64) -> u64 {
    let state = churn(seed, 64);
    if (state >> 32) % 1000 >= 495 {
        return 1;
    }
    let (a, b) = L::join(context, |c| search::<L>(c, state), |c| search::<L>(c, !state));
    1 + a + b
}

fn quicksort<L: Joins>(context: &mut L::Context<'_>, values: &mut [u64]) {
    if values.len() <= 32 {
        return insertion_sort(values);
    }
    let pivot = partition(values);
    let (low, high) = values.split_at_mut(pivot);
    L::join(context, |c| quicksort::<L>(c, low), |c| quicksort::<L>(c, &mut high[1..]));
}

/// Partitions around the last value, and returns where that ends up.
fn partition(values: &mut [u64]) -> usize {
    let (last, mut low) = (values.len() - 1, 0);
    let pivot = values[last];
    for at in 0..last {
        let is_low = values[at] < pivot;
        values.swap(at, low);
        low += usize::from(is_low);
    }
    values.swap(low, last);
    low
}

fn insertion_sort(values: &mut [u64]) {
    for mut at in 1..values.len() {
        let value = values[at];
        while at > 0 && values[at - 1] > value {
            values[at] = values[at - 1];
            at -= 1;
        }
        values[at] = value;
    }
}
