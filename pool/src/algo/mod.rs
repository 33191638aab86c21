//! Algorithms that rayon does not have, after the operators of Futhark's multicore back end.
//!
//! | For | Use |
//! |---|---|
//! | a loop over a 2-D or 3-D index space | [`grid`], and its [`tiles`](Grid::tiles) |
//! | a loop that writes to the tiles of an image or a matrix | [`ViewMut`] |
//! | scans, histograms, and a fold with one accumulator a thread | [`ParallelAlgorithms`] |
//! | a scan in place | [`ParallelScan`] |
//! | any of those for each segment of the data | the `_segments` methods, with [`Segments`] |
//! | a stream whose results must stay in order | [`map_ordered`], [`try_map_ordered`] |
//!
//! Both traits are in the [`prelude`](crate::prelude).
//!
//! ```
//! use tussah::prelude::*;
//!
//! let rolls = [2, 0, 2, 3];
//! let counts = rolls.par_iter().copied().histogram(4);
//! assert_eq!(counts.into_par_iter().scan_exclusive(|| 0, |a, b| a + b), [0, 1, 1, 3]);
//! ```

mod commutative;
mod counting;
mod grid;
mod methods;
mod scan;
mod segmented;
mod segments;
mod view;

pub use grid::{Grid, Tiles, grid};
pub use methods::{ParallelAlgorithms, ParallelScan};
pub use segments::Segments;
pub use view::{TilesMut, ViewMut};

pub use crate::flow::ordered_map::{map_ordered, try_map_ordered};
