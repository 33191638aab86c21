//! Numerical loops. One thread computes each cell, so the results are exactly the sequential ones.

use std::time::Duration;

use super::check::filling;
use super::churn::scatter;
use crate::library::{Loops, Sequential};
use crate::sample::Sample;

/// The side of a matrix's blocks.
const SIDE: usize = 32;

type Block = [[f32; SIDE]; SIDE];

/// From 0 to 1.
fn fraction(index: usize) -> f32 {
    (scatter(index) % 1024) as f32 / 1024.0
}

pub fn bodies<L: Loops>(count: usize, time: Duration) -> Sample {
    // Each is a position and then a mass.
    let body = |at| std::array::from_fn(|part| f64::from(fraction(4 * at + part)));
    let bodies: Vec<[f64; 4]> = (0..count).map(body).collect();
    let accelerate = |at: usize, cell: &mut [f64; 3]| {
        let [x, y, z, _] = bodies[at];
        *cell = bodies.iter().fold([0.0; 3], |sum, other| {
            let (dx, dy, dz) = (other[0] - x, other[1] - y, other[2] - z);
            let squared = dx * dx + dy * dy + dz * dz + 1e-4;
            let pull = other[3] / (squared * squared.sqrt());
            [sum[0] + pull * dx, sum[1] + pull * dy, sum[2] + pull * dz]
        });
    };
    filling(
        time,
        vec![[0.0; 3]; count],
        |cells| Sequential::for_each(cells, accelerate),
        |cells| L::for_each(cells, accelerate),
    )
}

/// The matrices are stored block by block, and an item is one block of the product.
pub fn matrix<L: Loops>(side: usize, time: Duration) -> Sample {
    let across = side / SIDE;
    let count = across * across;
    let block = |at: usize| -> Block {
        std::array::from_fn(|y| std::array::from_fn(|x| fraction((at * SIDE + y) * SIDE + x)))
    };
    let [a, b] = [0, count].map(|first| Vec::from_iter((first..first + count).map(block)));
    let multiply = |at: usize, product: &mut Block| {
        *product = [[0.0; SIDE]; SIDE];
        for step in 0..across {
            add_product(&a[at / across * across + step], &b[step * across + at % across], product);
        }
    };
    filling(
        time,
        vec![[[0.0; SIDE]; SIDE]; count],
        |cells| Sequential::for_each(cells, multiply),
        |cells| L::for_each(cells, multiply),
    )
}

fn add_product(a: &Block, b: &Block, product: &mut Block) {
    for (a_row, sums) in a.iter().zip(product) {
        for (factor, b_row) in a_row.iter().zip(b) {
            sums.iter_mut().zip(b_row).for_each(|(sum, value)| *sum += factor * value);
        }
    }
}

/// The nth longest row has `5 * side / n` entries. A prime stride spreads the rows out.
pub fn sparse<L: Loops>(side: usize, time: Duration) -> Sample {
    let mut starts = vec![0];
    (0..side).for_each(|row| starts.push(starts[row] + 5 * side / ((row + 1) * 7919 % side + 1)));
    let entry = |at| ((scatter(at) % side) as u32, fraction(at));
    let entries = Vec::from_iter((0..starts[side]).map(entry));
    let xs = Vec::from_iter((0..side).map(fraction));
    let multiply = |row: usize, y: &mut f32| {
        let entries = &entries[starts[row]..starts[row + 1]];
        *y = entries.iter().map(|&(column, value)| value * xs[column as usize]).sum();
    };
    filling(
        time,
        vec![-1.0; side],
        |ys| Sequential::for_each(ys, multiply),
        |ys| L::for_each(ys, multiply),
    )
}
