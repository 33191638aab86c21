//! Starting a pool's threads, changing their number, and ending them.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use super::ThreadPool;
use crate::scheduler::{ThreadPoolBuildError, discard_detached};

impl ThreadPool {
    /// Starts every worker that has no thread, and waits until they are past their start handlers,
    /// for as long as another one gets there each second.
    ///
    /// # Errors
    ///
    /// If the system refuses a thread. The pool goes on with those that it has, down to the caller
    /// alone. While it has any, it asks for no more until the next `warm_up`, `resize` or
    /// [`blocking`](crate::blocking).
    ///
    /// ```
    /// let pool = tussah::ThreadPoolBuilder::new().num_threads(3).build()?;
    /// pool.warm_up()?;
    /// assert!(pool.stats().iter().all(|worker| worker.running));
    /// # Ok::<(), tussah::ThreadPoolBuildError>(())
    /// ```
    pub fn warm_up(&self) -> Result<(), ThreadPoolBuildError> {
        self.threads.warm_up()
    }

    /// Changes the number of workers, while work runs or not, and does not wait for the change.
    ///
    /// New workers start on demand. A loop or a team that has begun gains none. Surplus workers
    /// exit after their current chunk, task or half of a `join`, and no work is lost.
    ///
    /// # Errors
    ///
    /// If `num_threads` is 0 or over [`max_num_threads`](crate::max_num_threads), or would grow a
    /// pool that has a spawn handler. Nothing has changed then.
    ///
    /// ```
    /// let pool = tussah::ThreadPoolBuilder::new().num_threads(2).build()?;
    /// pool.resize(6)?;
    /// assert_eq!(pool.team(8, |team| team.rank()).len(), 6);
    /// # Ok::<(), tussah::ThreadPoolBuildError>(())
    /// ```
    pub fn resize(&self, num_threads: usize) -> Result<(), ThreadPoolBuildError> {
        self.threads.resize(num_threads)
    }

    /// Waits for every detached task, those that they spawn included, and then joins the threads.
    ///
    /// In one of the pool's own tasks, which cannot wait for itself, this is the same as a drop.
    /// Nor does it wait on Windows in `DllMain` or a thread-local's destructor, where no other
    /// thread can exit.
    ///
    /// ```
    /// # let pool = tussah::ThreadPoolBuilder::new().build().unwrap();
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// pool.spawn(move || sender.send("done").unwrap());
    /// pool.shutdown();
    /// assert_eq!(receiver.try_recv(), Ok("done"));
    /// ```
    pub fn shutdown(self) {
        self.threads.shutdown(None);
    }

    /// As [`shutdown`](Self::shutdown), but detached tasks that have not started are dropped unrun,
    /// as are any that are spawned later. Their handles give an error. Running tasks finish.
    ///
    /// ```
    /// # let pool = tussah::ThreadPoolBuilder::new().build().unwrap();
    /// for _ in 0..10_000 {
    ///     pool.spawn(|| std::thread::sleep(std::time::Duration::from_millis(10)));
    /// }
    /// pool.shutdown_now();
    /// ```
    pub fn shutdown_now(self) {
        discard_detached(self.threads.registry());
        self.threads.shutdown(None);
    }

    /// As [`shutdown`](Self::shutdown), but waits no longer than `timeout` for the tasks, the
    /// exit handlers and the destructors of the workers' thread-locals together.
    ///
    /// # Errors
    ///
    /// If the time is up, if the system refuses the thread that this needs to watch the workers
    /// exit, or at once where `shutdown` would not wait. The rest is then as after a drop: the
    /// tasks go on, and the threads exit after the last.
    ///
    /// ```
    /// # let pool = tussah::ThreadPoolBuilder::new().build().unwrap();
    /// let (_sender, never) = std::sync::mpsc::channel::<()>();
    /// pool.spawn(move || _ = never.recv());
    /// assert!(pool.shutdown_timeout(std::time::Duration::from_millis(5)).is_err());
    /// ```
    pub fn shutdown_timeout(self, timeout: Duration) -> Result<(), ShutdownTimedOut> {
        if self.threads.shutdown(Some(timeout)) { Ok(()) } else { Err(ShutdownTimedOut(())) }
    }
}

/// The error of [`ThreadPool::shutdown_timeout`].
///
/// ```
/// fn stop(pool: tussah::ThreadPool) -> Result<(), tussah::ShutdownTimedOut> {
///     pool.shutdown_timeout(std::time::Duration::from_secs(5))
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShutdownTimedOut(());

impl fmt::Display for ShutdownTimedOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the pool's tasks or threads had not ended when its shutdown stopped waiting")
    }
}

impl Error for ShutdownTimedOut {}
