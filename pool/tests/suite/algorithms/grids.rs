//! Index spaces.

use tussah::algo::grid;
use tussah::prelude::*;

use crate::cases::each_case;
use crate::support::panic_of;

#[test]
fn points_come_as_in_nested_loops_and_tiles_cover_them_once() {
    each_case(|case, _, rng| {
        let [zs, ys, xs] = [(); 3].map(|()| rng.usize(..4)..rng.usize(2..12));
        let mut points = Vec::new();
        for z in zs.clone() {
            for y in ys.clone() {
                points.extend(xs.clone().map(|x| [z, y, x]));
            }
        }
        let space = || grid([zs.clone(), ys.clone(), xs.clone()]);
        assert_eq!(case.on(space()).collect::<Vec<_>>(), points);
        let backwards = case.on(space()).zip(&points).rev().step_by(2);
        assert!(backwards.all(|(point, expected)| point == *expected));

        let shape = [(); 3].map(|()| rng.choice([1, 2, 5, usize::MAX]).unwrap());
        let tiles = case.on(space().tiles(shape)).inspect(|tile| {
            assert!(tile.iter().zip(shape).all(|(range, side)| (1..=side).contains(&range.len())));
        });
        let mut covered: Vec<_> = tiles.flat_map(grid).collect();
        covered.sort_unstable();
        assert_eq!(covered, points);
    });
}

#[test]
fn the_edges_of_the_index_space_hold() {
    let top = usize::MAX;
    assert_eq!(grid([0..top, 0..top, 0..0]).count(), 0);
    let corner = grid([top - 1..top, top - 3..top]);
    assert_eq!(corner.clone().max(), Some([top - 1, top - 1]));
    assert_eq!(corner.tiles([2, 2]).collect::<Vec<_>>()[1], [top - 1..top, top - 1..top]);
    assert_eq!(panic_of(|| grid([0..top, 0..2])), "the grid has more than usize::MAX points");
    assert!(panic_of(|| grid([0..2, 0..2]).tiles([1, 0])).contains("a side of zero"));
}
