//! Parallel iterators, with rayon's names and signatures.
//!
//! A chain of adaptors runs as one loop, so it takes a [`Schedule`](crate::Schedule) and keeps all
//! the pool's promises. Import [`prelude`](crate::prelude) to use them.
//!
//! ```
//! use tussah::prelude::*;
//!
//! let (xs, ys) = (vec![1.0, 2.0, 3.0], vec![4.0, 5.0, 6.0]);
//! let dot: f64 = xs.par_iter().zip(&ys).map(|(x, y)| x * y).sum();
//! assert_eq!(dot, 32.0);
//! ```

mod collect;
pub(crate) mod convert;
mod ends;
mod enumerate;
mod fold;
mod indexed;
mod map;
mod parallel;
mod plumbing;
mod runs;
pub(crate) mod sources;
mod tuned;
mod zip;

pub use collect::FromParallelIterator;
pub use convert::{IntoParallelIterator, IntoParallelRefIterator, IntoParallelRefMutIterator};
pub use enumerate::Enumerate;
pub use fold::Fold;
pub use indexed::IndexedParallelIterator;
pub use map::{Map, MapInit};
pub use parallel::ParallelIterator;
pub use tuned::Tuned;
pub use zip::Zip;
