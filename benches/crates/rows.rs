//! The work. Most items take under a nanosecond, so any cost of the plumbing shows.

use hashbrown::HashMap;
use image::{Rgba, RgbaImage};
use indexmap::IndexMap;
use ndarray::{Array2, Zip};
use rayon::prelude::*;
use winter_math::fields::f64::BaseElement;
use winter_math::{StarkField, fft};

/// Gives the same number on any library.
type Work = Box<dyn FnMut() -> u64>;

const SIDE: usize = 1024;

fn scrambled(index: usize) -> u64 {
    (index as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 24
}

fn grid() -> Array2<u64> {
    Array2::from_shape_fn((SIDE, SIDE), |(row, column)| scrambled(row * SIDE + column))
}

fn picture() -> RgbaImage {
    RgbaImage::from_fn(SIDE as u32, SIDE as u32, |x, y| Rgba((x * y).to_le_bytes()))
}

fn entries<C: FromIterator<(u64, u64)>>() -> C {
    (0..300_000).map(|index| (scrambled(index), index as u64)).collect()
}

/// A name, and what prepares its work.
type Row = (&'static str, fn() -> Work);

pub const ROWS: [Row; 14] = [
    ("ndarray: `Zip::par_for_each`", || {
        let (from, mut to) = (grid(), grid());
        Box::new(move || {
            Zip::from(&mut to).and(&from).par_for_each(|to, from| *to = 2 * from);
            to[(7, 7)]
        })
    }),
    ("ndarray: a stencil over `windows`", || {
        let (from, mut to) = (grid(), Array2::zeros((SIDE - 2, SIDE - 2)));
        Box::new(move || {
            Zip::from(&mut to)
                .and(from.windows((3, 3)))
                .par_for_each(|to, it| *to = it[(0, 1)] + it[(1, 0)] + it[(1, 2)] + it[(2, 1)]);
            to[(7, 7)]
        })
    }),
    ("ndarray: `sum`", || {
        let all = grid();
        Box::new(move || all.par_iter().sum())
    }),
    ("ndarray: `filter`, `collect`", || {
        let all = grid();
        Box::new(move || all.par_iter().filter(|&n| n % 8 == 0).collect::<Vec<_>>().len() as u64)
    }),
    ("ndarray: `try_for_each`", || {
        let (all, check) = (grid(), |&n: &u64| if n < u64::MAX { Ok(()) } else { Err(()) });
        Box::new(move || all.par_iter().try_for_each(check).is_ok().into())
    }),
    ("ndarray: rows of 4, `zip`", || {
        let rows = grid().into_shape_with_order((SIDE * SIDE / 4, 4)).expect("it divides");
        let mut sums = vec![0; rows.nrows()];
        Box::new(move || {
            let pairs = rows.outer_iter().into_par_iter().zip(&mut sums);
            pairs.for_each(|(row, sum)| *sum = row[0] + row[3]);
            sums[7]
        })
    }),
    ("image: `par_pixels`, `sum`", || {
        let all = picture();
        Box::new(move || all.par_pixels().map(|pixel| u64::from(pixel[1])).sum())
    }),
    ("image: `par_pixels_mut`, `zip`", || {
        let (from, mut to) = (picture(), picture());
        Box::new(move || {
            to.par_pixels_mut().zip(from.par_pixels()).for_each(|(to, from)| to[0] = from[1]);
            to[(99, 99)][0].into()
        })
    }),
    ("image: `flat_map_iter` to 3 bytes, `collect`", || {
        let all = picture();
        Box::new(move || {
            let bytes =
                all.par_pixels().flat_map_iter(|&Rgba([red, green, blue, _])| [red, green, blue]);
            bytes.collect::<Vec<_>>()[99_999].into()
        })
    }),
    ("indexmap: `enumerate`, `collect`", || {
        let map: IndexMap<_, _> = entries();
        Box::new(move || {
            let sums = map.par_values().enumerate().map(|(index, value)| index as u64 + value);
            sums.collect::<Vec<_>>()[7]
        })
    }),
    ("hashbrown: `par_values`, `sum`", || {
        let map: HashMap<_, _> = entries();
        Box::new(move || map.par_values().sum())
    }),
    ("hashbrown: `collect`", || {
        let all: Vec<_> = entries();
        Box::new(move || all.par_iter().copied().collect::<HashMap<_, _>>().len() as u64)
    }),
    ("winter-math: FFT of 2,048", || transform(2048)),
    ("winter-math: FFT of 131,072", || transform(131_072)),
];

/// It has nested loops, and then a scope.
fn transform(len: usize) -> Work {
    let terms = Vec::from_iter((0..len).map(scrambled).map(BaseElement::new));
    let twiddles = fft::get_twiddles::<BaseElement>(len);
    Box::new(move || {
        fft::evaluate_poly_with_offset(&terms, &twiddles, BaseElement::GENERATOR, 4)[7].as_int()
    })
}
