//! The recursions that fork-join runtimes are usually compared on.

use std::hint::black_box;
use std::ops::Range;

use crate::library::Joins;

/// The sum of `leaf` over a range that is not empty, by halves.
fn sum<L: Joins>(
    context: &mut L::Context<'_>,
    Range { start, end }: Range<u64>,
    leaf: impl Fn(&mut L::Context<'_>, u64) -> u64 + Copy + Send,
) -> u64 {
    if end - start == 1 {
        return leaf(context, start);
    }
    let middle = start + (end - start) / 2;
    let (a, b) = L::join(
        context,
        move |c| sum::<L>(c, start..middle, leaf),
        move |c| sum::<L>(c, middle..end, leaf),
    );
    a + b
}

/// The sum of the numbers of `size` leaves from `first` on, in a tree whose nodes have ten children.
pub fn skynet<L: Joins>(context: &mut L::Context<'_>, first: u64, size: u64) -> u64 {
    if size == 1 {
        return black_box(first);
    }
    sum::<L>(context, 0..10, move |c, child| skynet::<L>(c, first + child * (size / 10), size / 10))
}

/// The ways to fill the rest of a board, given the columns and the two kinds of diagonals that are
/// attacked in the next row.
pub fn queens<L: Joins>(context: &mut L::Context<'_>, side: u64, attacked: [u32; 3]) -> u64 {
    let [columns, rising, falling] = attacked;
    if u64::from(columns.count_ones()) == side {
        return 1;
    }
    sum::<L>(context, 0..side, move |c, column| match 1 << column {
        bit if (columns | rising | falling) & bit != 0 => 0,
        bit => queens::<L>(c, side, [columns | bit, (rising | bit) << 1, (falling | bit) >> 1]),
    })
}

const LEAF_SIDE: usize = 16;

/// Adds `a` times `b` to `c`. Each is its four quadrants in turn, down to blocks that are in rows.
pub fn multiply<L: Joins>(context: &mut L::Context<'_>, a: &[u32], b: &[u32], c: &mut [u32]) {
    if c.len() == LEAF_SIDE * LEAF_SIDE {
        for (c, a) in c.chunks_exact_mut(LEAF_SIDE).zip(a.chunks_exact(LEAF_SIDE)) {
            for (a, b) in a.iter().zip(b.chunks_exact(LEAF_SIDE)) {
                c.iter_mut().zip(b).for_each(|(c, b)| *c += a * b);
            }
        }
        return;
    }
    let len = c.len() / 4;
    let quadrant = |context: &mut L::Context<'_>, row: usize, column: usize, c: &mut [u32]| {
        for k in 0..2 {
            let (a, b) = (&a[(2 * row + k) * len..][..len], &b[(2 * k + column) * len..][..len]);
            multiply::<L>(context, a, b, c);
        }
    };
    let half = |context: &mut L::Context<'_>, row: usize, c: &mut [u32]| {
        let (left, right) = c.split_at_mut(len);
        L::join(context, |x| quadrant(x, row, 0, left), |x| quadrant(x, row, 1, right));
    };
    let (top, bottom) = c.split_at_mut(2 * len);
    L::join(context, |x| half(x, 0, top), |x| half(x, 1, bottom));
}
