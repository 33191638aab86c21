//! A work-stealing thread pool with rayon's API, a schedule for each loop, and waits that never run
//! unrelated work.
//!
//! ```
//! use tussah::{Schedule, prelude::*};
//!
//! let mut values: Vec<u64> = (0..10_000).into_par_iter().map(|n| n * n).collect();
//! values.par_iter_mut().with_schedule(Schedule::Static).for_each(|value| *value %= 7);
//!
//! let (left, right) = values.split_at(5_000);
//! let (a, b) = tussah::join(|| left.par_iter().sum::<u64>(), || right.par_iter().sum::<u64>());
//! assert_eq!(a + b, values.iter().sum());
//! ```
//!
//! | To run | Use |
//! |---|---|
//! | a loop | [`parallel_for`], or the iterators of [`iter`], with a [`Schedule`] |
//! | a scan, a histogram, a 2-D loop or an ordered stream | [`algo`] |
//! | a pipeline or a task graph | [`flow`] |
//! | two things at once | [`join`] |
//! | any number of tasks that borrow | [`scope`], [`in_place_scope`] |
//! | threads that run at the same time and meet at barriers | [`team()`] |
//! | a task that nobody waits for | [`spawn`] |
//! | a task to wait for or await | [`spawn_with_handle`] |
//! | work that yields, can be stopped, blocks, or comes in bursts | [`background`], [`CancelToken`], [`blocking`], [`keep_warm`] |
//! | any of these on other threads than the global pool's | [`ThreadPoolBuilder`], [`ThreadPool::install`] |
//!
//! A thread that waits in one of these calls runs only work that descends from that call. So
//! holding a `Mutex`, a `RefCell` borrow or a `OnceLock` initialiser across it is as safe as in
//! serial code. The caller works too, and can finish its call alone if every worker is busy.
//!
//! The [global pool](global_pool) is made on first use, with one worker for each CPU that the
//! process may use, or as many as `TUSSAH_NUM_THREADS` or else `RAYON_NUM_THREADS` says. Threads
//! start when there is work for them.
//!
//! The repository's `docs` folder has the guides. Begin with `guide.md`, or with `patching.md` to
//! move a program and its dependencies without changing them.

pub mod algo;
#[cfg(doctest)]
mod compile_fail;
mod context;
pub mod flow;
pub mod iter;
mod loops;
mod os;
mod scheduler;
mod shim;
mod sort;
mod task;
pub mod team;
mod thread_pool;
mod tuning;
#[doc(hidden)]
pub mod unstable;

pub use context::{CancelToken, Cancelled, check_cancelled};
pub use iter::convert::parallel_for;
pub use iter::sources::{array, collections, option, range, slice, str, string, vec};
pub use loops::{ParseScheduleError, Schedule};
pub use scheduler::{Pin, ThreadBuilder, ThreadPoolBuildError, WorkerStats};
pub use task::{
    BroadcastContext, FnContext, Scope, ScopeFifo, TaskError, TaskHandle, Yield, background,
    blocking, broadcast, cancellable_scope, current_thread_index, in_place_scope,
    in_place_scope_fifo, join, join_context, keep_warm, scope, scope_fifo, spawn, spawn_broadcast,
    spawn_fifo, spawn_with_handle, yield_local, yield_now,
};
pub use team::{Team, team, try_team};
pub use thread_pool::{
    ShutdownTimedOut, ThreadPool, ThreadPoolBuilder, current_num_threads, global_pool,
    max_num_threads,
};
pub use tussah_sync as sync;

/// The parallel iterator over inclusive ranges, at rayon's path.
pub mod range_inclusive {
    pub use crate::range::Iter;
}

/// The parallel iterators over a `Result`, at rayon's path.
pub mod result {
    pub use crate::option::{IntoIter, Iter, IterMut};
}

/// The traits that give collections and ranges their parallel methods.
///
/// ```
/// use tussah::prelude::*;
///
/// assert_eq!([1, 2, 3].par_iter().sum::<i32>(), 6);
/// ```
pub mod prelude {
    pub use crate::algo::{ParallelAlgorithms, ParallelScan};
    pub use crate::iter::{
        FromParallelIterator, IndexedParallelIterator, IntoParallelIterator,
        IntoParallelRefIterator, IntoParallelRefMutIterator, LoopOptions, ParallelBridge,
        ParallelDrainFull, ParallelDrainRange, ParallelExtend, ParallelIterator,
    };
    pub use crate::slice::{ParallelSlice, ParallelSliceMut};
    pub use crate::str::ParallelString;
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
