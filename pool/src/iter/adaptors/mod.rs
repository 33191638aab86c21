//! Iterators that wrap others.
//!
//! Most adaptors are one of three types with a few lines of their own: a `map` with a transform, a
//! `pipe` with a stage, or a `select` with a selection. Aliases give them rayon's names.

mod chain;
mod enumerate;
mod flatten;
mod map;
mod pipe;
mod progress;
mod resumed;
pub(super) mod select;
pub(super) mod stages;
pub(super) mod transforms;
mod tuned;
mod zip;

pub use chain::Chain;
pub use enumerate::Enumerate;
pub use flatten::{FlatMap, Flatten};
pub use map::Map;
pub(super) use pipe::{Pipe, Stage};
pub use progress::WithProgress;
pub use select::{Chunks, Rev, Skip, StepBy, Take};
pub use stages::{
    Filter, FilterMap, FlatMapIter, FlattenIter, Fold, FoldWith, TryFold, TryFoldWith, WhileSome,
};
pub(crate) use transforms::Pure;
pub use transforms::{Cloned, Copied, Inspect, MapInit, MapWith, Update};
pub use tuned::{MaxLen, MinLen, Tuned};
pub use zip::{Zip, ZipEq};
