//! What a task can tell its pool: that it can wait, can be stopped, will block, or will be back
//! soon.

use crate::context::{CancelToken, Priority, TaskContext};
use crate::scheduler::{self, with_context, with_registry};

/// Calls `op` at background priority, which the calls that it nests and the detached tasks that it
/// spawns inherit, in any pool.
///
/// Workers take background work only when there is no other. Between the chunks of a loop and the
/// tasks of a scope, they leave it for normal work. A thread that cannot leave naps there instead,
/// while normal work is short of threads. It keeps about an eighth of its speed, so a lock that it
/// holds delays normal work, but never for good.
///
/// ```
/// use tussah::prelude::*;
///
/// let index = tussah::background(|| {
///     tussah::spawn_with_handle(|| (0..1_000_000_u64).into_par_iter().sum::<u64>())
/// });
/// assert_eq!(index.wait().unwrap(), 499_999_500_000);
/// ```
pub fn background<R>(op: impl FnOnce() -> R) -> R {
    TaskContext::with_current(|outer| {
        with_context(TaskContext { priority: Priority::Background, ..outer }, op)
    })
}

impl CancelToken {
    /// Calls `op` with this token over it, beside any that are there already.
    ///
    /// ```
    /// let (outer, inner) = (tussah::CancelToken::new(), tussah::CancelToken::new());
    /// outer.cancel();
    /// assert!(outer.run(|| inner.run(tussah::check_cancelled)).is_err());
    /// assert!(inner.run(tussah::check_cancelled).is_ok());
    /// ```
    pub fn run<R>(&self, op: impl FnOnce() -> R) -> R {
        TaskContext::with_current(|outer| {
            with_context(TaskContext { tokens: outer.tokens.and(self.borrow()), ..outer }, op)
        })
    }
}

/// Calls `op`, which is about to block, on this thread, and lets another do the pool's work
/// meanwhile.
///
/// The thread no longer counts as at work. If it is a worker, the pool may also start a spare,
/// should work be waiting with no worker free. The spare exits once `op` has returned and it is
/// idle. So queued tasks still run, however many block. A loop gains no threads by it, and nor does
/// a pool that has a spawn handler. Outside any pool, this only calls `op`.
///
/// ```
/// let pool = tussah::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
/// let (sender, receiver) = std::sync::mpsc::channel();
/// pool.spawn(move || tussah::blocking(|| receiver.recv()).unwrap());
/// pool.spawn(move || sender.send(()).unwrap());
/// pool.shutdown();
/// ```
pub fn blocking<R>(op: impl FnOnce() -> R) -> R {
    scheduler::blocking(op)
}

/// Calls `op` with the current pool's workers kept polling, for a burst of small calls whose gaps
/// are longer than the [spin time](crate::ThreadPoolBuilder::spin_time).
///
/// It costs up to one CPU fewer than the pool has, while `op` runs. A worker that has had no work
/// for 10 ms sleeps all the same.
///
/// ```
/// use tussah::prelude::*;
///
/// let mut cells = vec![1.0_f32; 50_000];
/// tussah::keep_warm(|| {
///     for _step in 0..100 {
///         let total: f32 = cells.iter().sum();
///         cells.par_iter_mut().for_each(|cell| *cell /= total);
///     }
/// });
/// ```
pub fn keep_warm<R>(op: impl FnOnce() -> R) -> R {
    with_registry(|registry| scheduler::keep_warm(registry, op))
}
