//! Iterators that wrap others.
//!
//! Most adaptors are one of three types with a few lines of their own. Aliases give them rayon's
//! names.
//!
//! | Type | Takes | Which are in |
//! |---|---|---|
//! | `map` | a transform of each item | `transforms` |
//! | `pipe` | a stage for each run | `stages`, `folds`, `halts` |
//! | `select` | a selection by index | `select`, `groups`, `step_by` |

mod before;
mod blocks;
mod chain;
mod either;
mod enumerate;
mod flatten;
pub(super) mod folds;
mod fuse;
pub(super) mod groups;
pub(super) mod halts;
mod interleave;
mod intersperse;
mod map;
mod pipe;
mod progress;
mod resumed;
pub(super) mod seed;
pub(super) mod select;
mod sides;
pub(super) mod stages;
pub(super) mod step_by;
pub(super) mod transforms;
mod tuned;
mod zip;

pub(super) use blocks::Blocks;
pub use blocks::{ExponentialBlocks, UniformBlocks};
pub use chain::Chain;
pub use enumerate::Enumerate;
pub use flatten::{FlatMap, Flatten};
pub use folds::{Fold, FoldWith, TryFold, TryFoldWith};
pub use fuse::PanicFuse;
pub use groups::{Chunks, FoldChunks, FoldChunksWith};
pub use halts::{SkipAny, SkipAnyWhile, TakeAny, TakeAnyWhile, WhileSome};
pub use interleave::{Interleave, InterleaveShortest};
pub use intersperse::Intersperse;
pub use map::Map;
pub(super) use pipe::{Pipe, Stage};
pub use progress::WithProgress;
pub use select::{Rev, Skip, Take};
pub use stages::{Filter, FilterMap, FlatMapIter, FlattenIter, Positions};
pub use step_by::StepBy;
pub(crate) use transforms::Pure;
pub use transforms::{Cloned, Copied, Inspect, MapInit, MapWith, Update};
pub use tuned::{MaxLen, MinLen, Tuned};
pub use zip::{Zip, ZipEq};
