//! Starting a pool's threads, and seeing them end.
//!
//! The end of a pool:
//!
//! 1. The handle gives up its hold on the registry. No call can be in progress from outside, since
//!    each borrows the handle.
//! 2. Whoever gives up the last hold, the handle or a detached task, wakes all workers.
//! 3. Each worker runs the exit handler, drops its `Arc`, and exits.
//! 4. If the handle's hold was the last, or on `shutdown`, the handle joins the threads.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::{env, fmt, io, mem, ptr};

use super::error::{Cause, ThreadPoolBuildError};
use super::registry::{Config, Registry};
use super::roster::Entry;
use super::{context, worker};

/// The most threads in one pool. Past this, a count is more likely a mistake than a machine.
pub(crate) const MAX_THREADS: usize = 4096;

pub(super) const THREADS_VARIABLE: &str = "TUSSAH_NUM_THREADS";

/// The CPUs that the process may use, within its affinity mask and its container's quota.
pub(super) fn usable_cpus() -> usize {
    thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

/// The size of a pool that was given none.
pub(crate) fn default_thread_count() -> Result<usize, ThreadPoolBuildError> {
    let value = env::var_os(THREADS_VARIABLE).unwrap_or_default();
    let value = value.to_string_lossy();
    let count = if value.trim().is_empty() { Ok(0) } else { value.trim().parse() };
    match count {
        Ok(0) => Ok(usable_cpus().min(MAX_THREADS)),
        Ok(count @ 1..=MAX_THREADS) => Ok(count),
        _ => Err(Cause::BadVariable(value.into_owned()).into()),
    }
}

/// The owner of a pool's threads. Dropping it ends the pool.
pub(crate) struct Threads {
    registry: Arc<Registry>,
    handles: Vec<JoinHandle<()>>,
    released: bool,
}

impl Threads {
    /// Makes a pool for `count` workers, and starts none.
    pub(crate) fn new(count: usize, config: Config) -> Result<Self, ThreadPoolBuildError> {
        if count > MAX_THREADS {
            return Err(Cause::TooManyThreads(count).into());
        }
        let registry = Registry::new(count, config);
        Ok(Self { registry, handles: Vec::new(), released: false })
    }

    #[inline]
    pub(crate) fn registry(&self) -> &Registry {
        &self.registry
    }

    /// Describes the worker numbered `index`, for someone else to start.
    pub(crate) fn describe(
        &self,
        index: usize,
        name: Option<String>,
        stack_size: Option<usize>,
    ) -> ThreadBuilder {
        let (registry, entry) = (Arc::clone(&self.registry), self.registry.roster.enrol());
        ThreadBuilder { index, name, stack_size, registry, entry }
    }

    /// Starts the worker numbered `index` on a new thread.
    pub(crate) fn start(
        &mut self,
        index: usize,
        name: Option<String>,
        stack_size: Option<usize>,
    ) -> io::Result<()> {
        let mut builder = thread::Builder::new();
        if let Some(name) = &name {
            builder = builder.name(name.clone());
        }
        if let Some(stack_size) = stack_size {
            builder = builder.stack_size(stack_size);
        }
        let worker = self.describe(index, name, stack_size);
        self.handles.push(builder.spawn(move || worker.run())?);
        Ok(())
    }

    /// Gives up the handle's hold, if it still has it. Returns whether that ended the pool.
    pub(super) fn release(&mut self) -> bool {
        !mem::replace(&mut self.released, true) && self.registry.release()
    }

    /// Ends the pool, and waits for its detached tasks and its threads.
    pub(crate) fn shutdown(mut self) {
        self.release();
        self.join();
    }

    fn join(&mut self) {
        // SAFETY: the reference stays within this call.
        if unsafe { context::home() }.is_some_and(|home| ptr::eq(home, self.registry())) {
            // A worker would wait for itself.
            return;
        }
        for handle in self.handles.drain(..) {
            handle.join().expect("a worker aborts rather than unwinds");
        }
        self.registry.roster.close(|| self.registry.has_ended());
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        if self.release() {
            self.join();
        }
    }
}

/// A worker that has not started yet, as given to a
/// [`spawn_handler`](crate::ThreadPoolBuilder::spawn_handler).
///
/// ```
/// let pool = tussah::ThreadPoolBuilder::new()
///     .spawn_handler(|worker: tussah::ThreadBuilder| {
///         std::thread::Builder::new().spawn(|| worker.run()).map(drop)
///     })
///     .build()?;
/// assert_eq!(pool.join(|| 1, || 2), (1, 2));
/// # Ok::<(), tussah::ThreadPoolBuildError>(())
/// ```
pub struct ThreadBuilder {
    index: usize,
    name: Option<String>,
    stack_size: Option<usize>,
    registry: Arc<Registry>,
    entry: Entry,
}

impl ThreadBuilder {
    /// The worker's number, below the pool's size.
    ///
    /// ```
    /// fn label(worker: &tussah::ThreadBuilder) -> String {
    ///     format!("worker {}", worker.index())
    /// }
    /// ```
    pub fn index(&self) -> usize {
        self.index
    }

    /// The name that [`thread_name`](crate::ThreadPoolBuilder::thread_name) gave it.
    ///
    /// ```
    /// fn named(worker: &tussah::ThreadBuilder) -> std::thread::Builder {
    ///     std::thread::Builder::new().name(worker.name().unwrap_or("worker").to_owned())
    /// }
    /// ```
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The size that [`stack_size`](crate::ThreadPoolBuilder::stack_size) asked for.
    ///
    /// ```
    /// fn sized(worker: &tussah::ThreadBuilder) -> std::thread::Builder {
    ///     std::thread::Builder::new().stack_size(worker.stack_size().unwrap_or(8 << 20))
    /// }
    /// ```
    pub fn stack_size(&self) -> Option<usize> {
        self.stack_size
    }

    /// Makes the current thread this worker, and returns when the pool ends. If the pool has
    /// joined its threads already, this returns at once and calls no handler.
    ///
    /// ```
    /// fn start(worker: tussah::ThreadBuilder) {
    ///     std::thread::spawn(|| worker.run());
    /// }
    /// ```
    pub fn run(mut self) {
        if self.entry.start() {
            worker::run(&self.registry, self.index, &mut self.entry);
        }
    }
}

impl fmt::Debug for ThreadBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ThreadBuilder")
            .field("index", &self.index)
            .field("name", &self.name)
            .field("stack_size", &self.stack_size)
            .finish_non_exhaustive()
    }
}
