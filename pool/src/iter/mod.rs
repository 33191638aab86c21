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

/// Gives `$type` the name that rayon has for the iterator of `$method`. The `$example` must make
/// one of `$count` items.
macro_rules! alias {
    (
        $name:ident<$($parameter:ident),*> = $type:ty,
        $trait:ident::$method:ident, $example:literal, $count:literal
    ) => {
        #[doc = concat!(
            "The iterator of [`", stringify!($method), "`](crate::iter::",
            stringify!($trait), "::", stringify!($method), ").\n\n",
            "```\n# use tussah::prelude::*;\n",
            "let items: tussah::iter::", stringify!($name), "<", $(alias!(@any $parameter),)* "> = ",
            $example, ";\nassert_eq!(items.count(), ", $count, ");\n```",
        )]
        pub type $name<$($parameter),*> = $type;
    };
    (@any $parameter:ident) => { "_," };
}

mod adaptors;
mod cancellable;
mod collect;
pub(crate) mod convert;
pub(crate) mod ends;
pub(crate) mod fallible;
mod indexed;
mod options;
mod parallel;
pub mod plumbing;
pub(crate) mod protocol;
pub(crate) mod sources;

pub(crate) use adaptors::Pure;
pub use adaptors::{
    Chain, Chunks, Cloned, Copied, Enumerate, ExponentialBlocks, Filter, FilterMap, FlatMap,
    FlatMapIter, Flatten, FlattenIter, Fold, FoldChunks, FoldChunksWith, FoldWith, Inspect,
    Interleave, InterleaveShortest, Intersperse, Map, MapInit, MapWith, MaxLen, MinLen, PanicFuse,
    Positions, Rev, Skip, SkipAny, SkipAnyWhile, StepBy, Take, TakeAny, TakeAnyWhile, TryFold,
    TryFoldWith, Tuned, UniformBlocks, Update, WhileSome, WithProgress, Zip, ZipEq,
};
pub use cancellable::Cancellable;
pub(crate) use collect::Pieces;
pub use collect::{FromParallelIterator, ParallelExtend};
pub use convert::{IntoParallelIterator, IntoParallelRefIterator, IntoParallelRefMutIterator};
pub use either::Either;
pub use indexed::IndexedParallelIterator;
pub use options::LoopOptions;
pub use parallel::ParallelIterator;
pub use sources::bridge::{IterBridge, ParallelBridge};
pub use sources::custom::{Indexed, IndexedSource, Unindexed, UnindexedSource};
pub use sources::drain::{ParallelDrainFull, ParallelDrainRange};
#[expect(deprecated)]
pub use sources::repeat::repeatn;
pub use sources::repeat::{Empty, Once, Repeat, RepeatN, empty, once, repeat, repeat_n};
pub use sources::splitter::{Split, split};
pub use sources::tuple::MultiZip;
pub use sources::walk::{
    WalkTree, WalkTreePostfix, WalkTreePrefix, walk_tree, walk_tree_postfix, walk_tree_prefix,
};
