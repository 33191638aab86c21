//! The methods of a pool that are about its threads one by one.

use super::ThreadPool;
use crate::scheduler::Restriction;
use crate::scheduler::rayon::{index, yielding};
use crate::task::{self, BroadcastContext, Yield};

impl ThreadPool {
    /// As [`broadcast`](crate::broadcast), in this pool.
    ///
    /// ```
    /// let pool = tussah::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// assert_eq!(pool.broadcast(|context| context.index()), [0, 1]);
    /// ```
    pub fn broadcast<OP, R>(&self, op: OP) -> Vec<R>
    where
        OP: Fn(BroadcastContext<'_>) -> R + Sync,
        R: Send,
    {
        task::broadcast_in(self.registry().restrict(Restriction::ToWorkers), op)
    }

    /// As [`spawn_broadcast`](crate::spawn_broadcast), in this pool.
    ///
    /// ```
    /// let pool = tussah::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// pool.spawn_broadcast(|context| println!("thread {}", context.index()));
    /// ```
    pub fn spawn_broadcast<OP>(&self, op: OP)
    where
        OP: Fn(BroadcastContext<'_>) + Send + Sync + 'static,
    {
        task::spawn_broadcast_in(self.registry().restrict(Restriction::ToWorkers), op);
    }

    /// As [`current_thread_index`](crate::current_thread_index), but `None` outside this pool's work.
    ///
    /// ```
    /// let pool = tussah::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// assert_eq!(pool.current_thread_index(), None);
    /// assert!(pool.install(|| pool.current_thread_index()).is_some());
    /// ```
    pub fn current_thread_index(&self) -> Option<usize> {
        index::current(self.registry())
            .inspect(|_| _ = self.registry().restrict(Restriction::ToSize))
    }

    /// Whether this thread has forked or spawned work that nobody has started. It is `None` outside
    /// this pool's work.
    ///
    /// ```
    /// let pool = tussah::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// assert_eq!(pool.install(|| pool.current_thread_has_pending_tasks()), Some(false));
    /// ```
    pub fn current_thread_has_pending_tasks(&self) -> Option<bool> {
        yielding::has_pending(self.registry())
    }

    /// As [`yield_now`](crate::yield_now), but `None` outside this pool's work.
    ///
    /// ```
    /// let pool = tussah::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// assert_eq!(pool.install(|| pool.yield_now()), Some(tussah::Yield::Idle));
    /// ```
    pub fn yield_now(&self) -> Option<Yield> {
        task::yield_in(self.registry(), false)
    }

    /// As [`yield_local`](crate::yield_local), but `None` outside this pool's work.
    ///
    /// ```
    /// let pool = tussah::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// assert_eq!(pool.yield_local(), None);
    /// ```
    pub fn yield_local(&self) -> Option<Yield> {
        task::yield_in(self.registry(), true)
    }
}
