//! The pool as its users hold it.

mod builder;
mod lifetime;
mod threads;

use std::fmt;

pub use self::builder::ThreadPoolBuilder;
pub use self::lifetime::ShutdownTimedOut;
use crate::iter::convert::parallel_for;
use crate::iter::{IntoParallelIterator, Tuned};
use crate::loops::{Options, Schedule};
use crate::scheduler::Order;
use crate::scheduler::{
    MAX_THREADS, Registry, Threads, WorkerStats, enter, global_threads, with_registry,
};
use crate::task::{self, Scope, ScopeFifo, TaskHandle};
use crate::team::{self, Team, TeamSizeError};

/// A set of worker threads, made by [`ThreadPoolBuilder`]. Any number of threads may call it at
/// once. Workers start when there is work for them, or on [`warm_up`](Self::warm_up).
///
/// Dropping it joins the threads. If detached tasks are outstanding, the drop does not wait: they
/// finish, and the threads then exit. [`shutdown`](Self::shutdown) waits in both cases, and
/// with [`join_on_drop(false)`](ThreadPoolBuilder::join_on_drop) a drop never does.
///
/// ```
/// use tussah::prelude::*;
///
/// let pool = tussah::ThreadPoolBuilder::new().num_threads(3).build()?;
/// let total: u64 = pool.install(|| (0..1000).into_par_iter().sum());
/// assert_eq!(total, 499_500);
/// # Ok::<(), tussah::ThreadPoolBuildError>(())
/// ```
#[repr(transparent)]
pub struct ThreadPool {
    threads: Threads,
}

impl ThreadPool {
    #[inline]
    pub(crate) fn registry(&self) -> &Registry {
        self.threads.registry()
    }

    /// Calls `op` with this as the current pool, so that the joins, scopes, loops and spawns within
    /// it use this pool's threads.
    ///
    /// `op` runs on the calling thread, unless the pool has its callers
    /// [hand over](ThreadPoolBuilder::caller_works).
    ///
    /// ```
    /// # let pool = tussah::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    /// assert_eq!(pool.install(tussah::current_num_threads), 3);
    /// ```
    #[inline]
    pub fn install<OP, R>(&self, op: OP) -> R
    where
        OP: FnOnce() -> R + Send,
        R: Send,
    {
        enter(self.registry(), false, |_, _| op())
    }

    /// [`join`](crate::join) in this pool.
    ///
    /// ```
    /// # let pool = tussah::ThreadPoolBuilder::new().build().unwrap();
    /// assert_eq!(pool.join(|| "warp", || "weft"), ("warp", "weft"));
    /// ```
    pub fn join<A, B, RA, RB>(&self, oper_a: A, oper_b: B) -> (RA, RB)
    where
        A: FnOnce() -> RA + Send,
        B: FnOnce() -> RB + Send,
        RA: Send,
        RB: Send,
    {
        self.install(|| task::join(oper_a, oper_b))
    }

    /// [`scope`](crate::scope) in this pool.
    ///
    /// ```
    /// # let pool = tussah::ThreadPoolBuilder::new().build().unwrap();
    /// let mut done = false;
    /// pool.scope(|scope| scope.spawn(|_| done = true));
    /// assert!(done);
    /// ```
    pub fn scope<'scope, OP, R>(&self, op: OP) -> R
    where
        OP: FnOnce(&Scope<'scope>) -> R + Send,
        R: Send,
    {
        self.install(|| task::scope(op))
    }

    /// [`in_place_scope`](crate::in_place_scope) with its tasks in this pool. As in rayon, the
    /// current pool of `op` itself does not change.
    ///
    /// ```
    /// # let pool = tussah::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    /// let mut size = 0;
    /// pool.in_place_scope(|scope| scope.spawn(|_| size = tussah::current_num_threads()));
    /// assert_eq!(size, 3);
    /// ```
    pub fn in_place_scope<'scope, OP, R>(&self, op: OP) -> R
    where
        OP: FnOnce(&Scope<'scope>) -> R,
    {
        task::scope_in(self.registry(), Order::Lifo, false, op)
    }

    /// [`scope_fifo`](crate::scope_fifo) in this pool.
    ///
    /// ```
    /// # let pool = tussah::ThreadPoolBuilder::new().build().unwrap();
    /// pool.scope_fifo(|scope| scope.spawn_fifo(|_| println!("first")));
    /// ```
    pub fn scope_fifo<'scope, OP, R>(&self, op: OP) -> R
    where
        OP: FnOnce(&ScopeFifo<'scope>) -> R + Send,
        R: Send,
    {
        self.install(|| task::scope_fifo(op))
    }

    /// [`in_place_scope_fifo`](crate::in_place_scope_fifo) with its tasks in this pool.
    ///
    /// ```
    /// # let pool = tussah::ThreadPoolBuilder::new().build().unwrap();
    /// pool.in_place_scope_fifo(|scope| scope.spawn_fifo(|_| println!("first")));
    /// ```
    pub fn in_place_scope_fifo<'scope, OP, R>(&self, op: OP) -> R
    where
        OP: FnOnce(&ScopeFifo<'scope>) -> R,
    {
        task::scope_fifo_in(self.registry(), op)
    }

    /// [`spawn_fifo`](crate::spawn_fifo) in this pool.
    ///
    /// ```
    /// # let pool = tussah::ThreadPoolBuilder::new().build().unwrap();
    /// pool.spawn_fifo(|| println!("in its turn"));
    /// ```
    pub fn spawn_fifo<OP>(&self, op: OP)
    where
        OP: FnOnce() + Send + 'static,
    {
        task::spawn_in(self.registry(), Order::Fifo, Box::new(|_| op()));
    }

    /// [`spawn`](crate::spawn) in this pool.
    ///
    /// ```
    /// # let pool = tussah::ThreadPoolBuilder::new().build().unwrap();
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// pool.spawn(move || sender.send("done").unwrap());
    /// assert_eq!(receiver.recv(), Ok("done"));
    /// ```
    pub fn spawn<OP>(&self, op: OP)
    where
        OP: FnOnce() + Send + 'static,
    {
        task::spawn_in(self.registry(), Order::Lifo, Box::new(|_| op()));
    }

    /// [`spawn_with_handle`](crate::spawn_with_handle) in this pool.
    ///
    /// ```
    /// # let pool = tussah::ThreadPoolBuilder::new().build().unwrap();
    /// assert_eq!(pool.spawn_with_handle(|| 6 * 7).wait().unwrap(), 42);
    /// ```
    pub fn spawn_with_handle<OP, R>(&self, op: OP) -> TaskHandle<R>
    where
        OP: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        task::spawn_with_handle_in(self.registry(), Box::new(op))
    }

    /// [`parallel_for`](crate::parallel_for) in this pool.
    ///
    /// ```
    /// # let pool = tussah::ThreadPoolBuilder::new().build().unwrap();
    /// let mut values = vec![1, 2, 3];
    /// pool.parallel_for(&mut values, tussah::Schedule::Dynamic, |value| *value *= 10);
    /// assert_eq!(values, [10, 20, 30]);
    /// ```
    #[inline]
    #[track_caller]
    pub fn parallel_for<I, F>(&self, items: I, schedule: Schedule, body: F)
    where
        I: IntoParallelIterator,
        F: Fn(I::Item) + Sync + Send,
    {
        // A closure does not pass its caller's location on, so the iterator carries it.
        let iter = Tuned::new(items.into_par_iter(), Options::at_caller());
        self.install(|| parallel_for(iter, schedule, body));
    }

    /// [`team`](crate::team()) in this pool.
    ///
    /// ```
    /// let pool = tussah::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    /// assert_eq!(pool.team(8, |team| team.rank()), [0, 1, 2]);
    /// ```
    #[track_caller]
    pub fn team<F, R>(&self, size: usize, body: F) -> Vec<R>
    where
        F: Fn(&Team<'_>) -> R + Sync,
        R: Send,
    {
        team::check_size(size);
        self.install(|| team::team(size, &body))
    }

    /// [`try_team`](crate::try_team) in this pool.
    ///
    /// ```
    /// let pool = tussah::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    /// assert_eq!(pool.try_team(2, |team| team.size()), Ok(vec![2, 2]));
    /// assert!(pool.try_team(4, |team| team.size()).is_err());
    /// ```
    #[track_caller]
    pub fn try_team<F, R>(&self, size: usize, body: F) -> Result<Vec<R>, TeamSizeError>
    where
        F: Fn(&Team<'_>) -> R + Sync,
        R: Send,
    {
        team::check_size(size);
        self.install(|| team::try_team(size, &body))
    }

    /// The number of workers, which is also the most threads that work on one loop.
    ///
    /// ```
    /// let pool = tussah::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    /// assert_eq!(pool.current_num_threads(), 3);
    /// ```
    pub fn current_num_threads(&self) -> usize {
        self.registry().num_threads()
    }

    /// What each worker has done so far, by index. Any spares for [`blocking`](crate::blocking)
    /// follow the pool's own workers. What callers do themselves is not counted.
    ///
    /// It takes no lock. Workers go on meanwhile, so the counts are not all of one instant.
    ///
    /// ```
    /// let pool = tussah::ThreadPoolBuilder::new().num_threads(3).caller_works(false).build()?;
    /// pool.install(|| ());
    /// assert_eq!(pool.stats().iter().map(|worker| worker.tasks).sum::<u64>(), 1);
    /// # Ok::<(), tussah::ThreadPoolBuildError>(())
    /// ```
    pub fn stats(&self) -> Vec<WorkerStats> {
        self.threads.stats()
    }
}

impl fmt::Debug for ThreadPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ThreadPool")
            .field("num_threads", &self.current_num_threads())
            .finish_non_exhaustive()
    }
}

/// The pool that calls use when they are made outside any other. It is made with the defaults,
/// unless [`build_global`](ThreadPoolBuilder::build_global) came first, and never ends.
///
/// # Panics
///
/// If it has to be made and `TUSSAH_NUM_THREADS` is not valid. So does any other first use.
///
/// ```
/// tussah::global_pool().warm_up()?;
/// # Ok::<(), tussah::ThreadPoolBuildError>(())
/// ```
pub fn global_pool() -> &'static ThreadPool {
    // SAFETY: a `ThreadPool` is a transparent wrapper of `Threads`.
    unsafe { &*std::ptr::from_ref(global_threads()).cast() }
}

/// The size of the current pool: the one whose work this thread is running, or else the global one.
///
/// ```
/// assert!(tussah::current_num_threads() >= 1);
/// ```
pub fn current_num_threads() -> usize {
    with_registry(|registry| registry.num_threads())
}

/// The most threads that one pool can have: 4,096.
///
/// ```
/// let too_many = tussah::max_num_threads() + 1;
/// assert!(tussah::ThreadPoolBuilder::new().num_threads(too_many).build().is_err());
/// ```
pub fn max_num_threads() -> usize {
    MAX_THREADS
}
