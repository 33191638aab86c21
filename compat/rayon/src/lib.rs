//! The API of rayon 1.12 on tussah. With this in place of the real crate, a program and all its
//! dependencies run their loops and sorts on tussah's engine. `docs/patching.md` says how.
//!
//! The iterators are tussah's own, so the two preludes can be imported together. The pools are
//! those of our `rayon-core`, which keep to what rayon documents.
//!
//! ```
//! use rayon::prelude::*;
//!
//! assert_eq!((1..=4).into_par_iter().sum::<u32>(), 10);
//! ```

pub use rayon_core::{
    BroadcastContext, FnContext, Scope, ScopeFifo, ThreadBuilder, ThreadPool, ThreadPoolBuildError,
    ThreadPoolBuilder, Yield, broadcast, current_num_threads, current_thread_index, in_place_scope,
    in_place_scope_fifo, join, join_context, max_num_threads, scope, scope_fifo, spawn,
    spawn_broadcast, spawn_fifo, yield_local, yield_now,
};
pub use tussah::{
    array, collections, option, range, range_inclusive, result, slice, str, string, vec,
};

/// Parallel iterators. It has rayon's names only, so that a glob import brings in no other.
pub mod iter {
    #[expect(deprecated)]
    pub use tussah::iter::repeatn;
    pub use tussah::iter::{
        Chain, Chunks, Cloned, Copied, Either, Empty, Enumerate, ExponentialBlocks, Filter,
        FilterMap, FlatMap, FlatMapIter, Flatten, FlattenIter, Fold, FoldChunks, FoldChunksWith,
        FoldWith, FromParallelIterator, IndexedParallelIterator, Inspect, Interleave,
        InterleaveShortest, Intersperse, IntoParallelIterator, IntoParallelRefIterator,
        IntoParallelRefMutIterator, IterBridge, Map, MapInit, MapWith, MaxLen, MinLen, MultiZip,
        Once, PanicFuse, ParallelBridge, ParallelDrainFull, ParallelDrainRange, ParallelExtend,
        ParallelIterator, Positions, Repeat, RepeatN, Rev, Skip, SkipAny, SkipAnyWhile, Split,
        StepBy, Take, TakeAny, TakeAnyWhile, TryFold, TryFoldWith, UniformBlocks, Update, WalkTree,
        WalkTreePostfix, WalkTreePrefix, WhileSome, Zip, ZipEq, empty, once, plumbing, repeat,
        repeat_n, split, walk_tree, walk_tree_postfix, walk_tree_prefix,
    };
}

/// The traits that give collections and ranges their parallel methods.
pub mod prelude {
    pub use crate::iter::{
        FromParallelIterator, IndexedParallelIterator, IntoParallelIterator,
        IntoParallelRefIterator, IntoParallelRefMutIterator, ParallelBridge, ParallelDrainFull,
        ParallelDrainRange, ParallelExtend, ParallelIterator,
    };
    pub use crate::slice::{ParallelSlice, ParallelSliceMut};
    pub use crate::str::ParallelString;
}
