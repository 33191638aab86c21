//! Mutable views and their tiles.

use std::cell::Cell;

use tussah::algo::{ViewMut, grid};
use tussah::prelude::*;

use crate::support::{each_schedule, panic_of};

#[test]
fn tiles_write_each_cell_once_and_none_between_the_rows() {
    each_schedule(|schedule, size| {
        let mut rng = fastrand::Rng::with_seed(size as u64);
        for _ in 0..20 {
            let (shape @ [rows, columns], tile) =
                ([rng.usize(..20), rng.usize(..20)], [rng.usize(1..9), rng.usize(1..30)]);
            let stride = columns + rng.usize(..3);
            let len = (rows * stride).saturating_sub(stride - columns);
            // A `Cell` is `Send` and not `Sync`.
            let mut cells = vec![Cell::new(0); len];
            let mut view = ViewMut::with_stride(&mut cells, shape, stride);
            let tiles = view.par_tiles(tile).with_schedule(schedule);
            tiles.zip(grid([0..rows, 0..columns]).tiles(tile)).rev().for_each(
                |(mut tile, ranges)| {
                    assert_eq!(tile.ranges(), ranges);
                    tile.cells_mut()
                        .for_each(|([y, x], cell)| *cell.get_mut() += 1 + y * stride + x);
                    assert_eq!(tile[[0, 0]].get(), 1 + ranges[0].start * stride + ranges[1].start);
                },
            );
            let expected = (0..len).map(|at| if at % stride < columns { at + 1 } else { 0 });
            assert!(cells.iter().map(Cell::get).eq(expected));
        }
    });
}

#[test]
fn tiles_can_be_kept_and_tiled_again() {
    let mut cells = [0; 6 * 6];
    let mut view = ViewMut::new(&mut cells, [6, 6]);
    let mut inner = view.part([1..5, 1..5]);
    let mut halves: Vec<_> = inner.par_tiles([4, 2]).collect();
    halves
        .par_iter_mut()
        .for_each(|half| half.par_tiles([3, 1]).for_each(|mut tile| tile[[0, 0]] = 1));
    let marked = Vec::from_iter((0..36).filter(|&at| cells[at] == 1));
    assert_eq!(marked, [7, 8, 9, 10, 25, 26, 27, 28]);
}

#[test]
fn empty_views_have_no_cells_whatever_the_stride() {
    let mut view = ViewMut::<u8>::with_stride(&mut [], [3, 0], usize::MAX);
    assert_eq!(view.rows_mut().map(|row| row.len()).collect::<Vec<_>>(), [0; 3]);
    assert_eq!(view.par_tiles([1, 1]).count(), 0);
    let mut cell = [1];
    let mut view = ViewMut::with_stride(&mut cell, [1, 1], usize::MAX);
    assert_eq!(view.part([1..1, 1..1]).cells_mut().count(), 0);
}

#[test]
fn shapes_that_do_not_fit_are_refused() {
    let refusal = |misuse: fn(&mut [u8])| panic_of(|| misuse(&mut [0; 6]));
    assert_eq!(refusal(|it| _ = ViewMut::new(it, [2, 2])), "6 cells are not 2 rows of 2");
    assert!(
        refusal(|it| _ = ViewMut::new(it, [usize::MAX / 2 + 4, 2])).starts_with("6 cells are not")
    );
    assert_eq!(
        refusal(|it| _ = ViewMut::with_stride(it, [2, 3], 2)),
        "a stride of 2 is less than the 3 columns"
    );
    assert_eq!(
        refusal(|it| _ = ViewMut::with_stride(it, [2, 3], 4)),
        "6 cells are too few for 2 rows of 3 with a stride of 4"
    );
    assert!(
        refusal(|it| _ = ViewMut::with_stride(it, [3, 1], usize::MAX / 2 + 1))
            .starts_with("6 cells are too few")
    );
    assert_eq!(
        refusal(|it| _ = ViewMut::new(it, [2, 3]).row(2)),
        "row 2 is not within a view of 2 rows"
    );
    assert_eq!(
        refusal(|it| _ = ViewMut::new(it, [2, 3]).part([0..2, 1..4])),
        "[0..2, 1..4] is not within a view of [2, 3]"
    );
    assert!(
        refusal(|it| _ = ViewMut::new(it, [2, 3]).part([0..1, 0..1])[[0, 1]])
            .contains("out of bounds")
    );
}
