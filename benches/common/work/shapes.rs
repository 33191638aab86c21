//! Loops whose shape is awkward for a scheduler: tiny and nested, growing, or cut very fine.

use std::hint::black_box;
use std::time::Duration;

use super::check::checked;
use super::churn::{churn, scatter};
use crate::library::{Library, Sequential};
use crate::sample::Sample;

#[derive(Clone, Copy)]
pub enum Shape {
    /// A walk of a tree of this many levels, with a loop over each node's 1 to 8 children.
    TreeWalk(u32),
    /// This number's factorial, by a `reduce` of big integers.
    Factorial(u32),
    /// A sum of this many cheap items, with `with_max_len(1)`.
    Singly(usize),
}

impl Shape {
    pub fn sample<L: Library>(self, time: Duration) -> Sample {
        match self {
            Self::TreeWalk(levels) => {
                let tree = Node::grow(levels, 1);
                checked(time, walk::<Sequential>(&tree), || walk::<L>(black_box(&tree)))
            }
            Self::Factorial(n) => {
                let factors = Vec::from_iter(1..=n);
                checked(time, Sequential::product(&factors), || L::product(black_box(&factors)))
            }
            Self::Singly(len) => {
                let (items, item) = (Vec::from_iter(0..len as u64), |&n: &u64| churn(n, 8) >> 32);
                checked(time, Sequential::sum_singly(&items, item), || L::sum_singly(&items, item))
            }
        }
    }
}

struct Node {
    value: u64,
    children: Vec<Node>,
}

impl Node {
    fn grow(levels: u32, place: usize) -> Self {
        let count = if levels > 1 { 1 + scatter(place) % 8 } else { 0 };
        let children = (0..count).map(|child| Self::grow(levels - 1, 8 * place + child)).collect();
        Self { value: levels.into(), children }
    }
}

fn walk<L: Library>(node: &Node) -> u64 {
    node.value + L::sum_over(&node.children, walk::<L>)
}

/// The product of two numbers, each as its digits of 32 bits from the lowest.
pub fn times(a: Vec<u32>, b: Vec<u32>) -> Vec<u32> {
    let (short, long) = if a.len() < b.len() { (a, b) } else { (b, a) };
    let mut digits = vec![0; short.len() + long.len()];
    for (place, &factor) in short.iter().enumerate() {
        let mut carry = 0;
        for (digit, &other) in digits[place..].iter_mut().zip(&long) {
            carry += u64::from(factor) * u64::from(other) + u64::from(*digit);
            (*digit, carry) = (carry as u32, carry >> 32);
        }
        digits[place + long.len()] = carry as u32;
    }
    digits.truncate(digits.len() - usize::from(digits.last() == Some(&0)));
    digits
}
