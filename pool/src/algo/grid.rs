//! Index spaces of several dimensions, flattened to one loop.

use std::array;
use std::ops::Range;

use crate::iter::plumbing::from_source::{driven_by_source, with_source};
use crate::iter::protocol::{Exact, Items, Own, Source};
use crate::iter::{IndexedParallelIterator, Map, ParallelIterator, Pure};

/// Iterates over every point of a box of indices, as one loop. The last index changes fastest, as
/// in nested `for` loops.
///
/// # Panics
///
/// If there are more than `usize::MAX` points.
///
/// ```
/// # use tussah::prelude::*;
/// let points: Vec<_> = tussah::algo::grid([0..2, 5..7]).collect();
/// assert_eq!(points, [[0, 5], [0, 6], [1, 5], [1, 6]]);
/// ```
#[track_caller]
pub fn grid<const N: usize>(ranges: [Range<usize>; N]) -> Grid<N> {
    const { assert!(N > 0, "a grid needs at least one dimension") };
    let is_empty = ranges.iter().any(Range::is_empty);
    let len =
        ranges.iter().try_fold(usize::from(!is_empty), |len, range| len.checked_mul(range.len()));
    Grid { len: len.expect("the grid has more than usize::MAX points"), ranges }
}

/// The iterator of [`grid`].
///
/// ```
/// # use tussah::prelude::*;
/// let cube: tussah::algo::Grid<3> = tussah::algo::grid([0..4, 0..4, 0..4]);
/// assert_eq!(cube.len(), 64);
/// ```
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct Grid<const N: usize> {
    ranges: [Range<usize>; N],
    len: usize,
}

impl<const N: usize> Grid<N> {
    /// Iterates over boxes of `shape` instead, each as its ranges. Those at the far edges may be
    /// smaller. One thread works through each, so its data can stay in a cache.
    ///
    /// # Panics
    ///
    /// If `shape` has a zero.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let tiles: Vec<_> = tussah::algo::grid([0..2, 0..5]).tiles([2, 3]).collect();
    /// assert_eq!(tiles, [[0..2, 0..3], [0..2, 3..5]]);
    /// ```
    #[track_caller]
    pub fn tiles(self, shape: [usize; N]) -> Tiles<N> {
        assert!(!shape.contains(&0), "a tile must not have a side of zero, but it is {shape:?}");
        let places = grid(array::from_fn(|axis| 0..self.ranges[axis].len().div_ceil(shape[axis])));
        Tiles { places, ranges: self.ranges, shape }
    }

    /// The first point of the row numbered `row`.
    fn row_start(&self, mut row: usize) -> [usize; N] {
        let mut point = self.ranges.each_ref().map(|range| range.start);
        for (index, range) in point.iter_mut().zip(&self.ranges).rev().skip(1) {
            *index += row % range.len();
            row /= range.len();
        }
        point
    }
}

impl<const N: usize> ParallelIterator for Grid<N> {
    type Item = [usize; N];

    driven_by_source!();
}

impl<const N: usize> IndexedParallelIterator for Grid<N> {
    fn len(&self) -> usize {
        self.len
    }

    with_source!(|this| Points(this));
}

struct Points<const N: usize>(Grid<N>);

// SAFETY: the parts of the rows that a range touches have one point for each of its indices.
unsafe impl<const N: usize> Source for Points<N> {
    type Item = [usize; N];
    type Local = ();
    type Origin = Own;

    fn len(&self) -> usize {
        self.0.len
    }

    #[inline]
    unsafe fn items(&self, (): &(), range: Range<usize>) -> impl Items<Item = [usize; N]> {
        let (left, width) = (range.len(), self.0.ranges[N - 1].len());
        let rows = if left == 0 { 0..0 } else { range.start / width..range.end.div_ceil(width) };
        // Only a row takes divisions, so the loop along it is that of a plain range.
        let items = rows.flat_map(move |row| {
            let (start, first) = (self.0.row_start(row), row * width);
            (range.start.saturating_sub(first)..width.min(range.end - first)).map(move |column| {
                let mut point = start;
                point[N - 1] += column;
                point
            })
        });
        Exact { items, left }
    }
}

/// The iterator of [`Grid::tiles`].
///
/// ```
/// # use tussah::prelude::*;
/// let tiles: tussah::algo::Tiles<2> = tussah::algo::grid([0..100, 0..64]).tiles([32, 32]);
/// assert_eq!(tiles.len(), 8);
/// ```
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct Tiles<const N: usize> {
    places: Grid<N>,
    ranges: [Range<usize>; N],
    shape: [usize; N],
}

impl<const N: usize> ParallelIterator for Tiles<N> {
    type Item = [Range<usize>; N];

    driven_by_source!();
}

impl<const N: usize> IndexedParallelIterator for Tiles<N> {
    fn len(&self) -> usize {
        self.places.len
    }

    with_source!(|this, callback| {
        let Self { places, ranges, shape } = this;
        let tile = move |place: [usize; N]| {
            array::from_fn(|axis| {
                let start = ranges[axis].start + place[axis] * shape[axis];
                start..start.saturating_add(shape[axis]).min(ranges[axis].end)
            })
        };
        Map::new(places, Pure(tile)).with_source(callback)
    });
}
