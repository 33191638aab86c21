//! A worker before it has a thread.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::{fmt, io};

use super::counters::SharedCounters;
use super::registry::Registry;
use super::{context, worker};
use crate::os;

/// A worker that has not started yet, as given to a
/// [`spawn_handler`](crate::ThreadPoolBuilder::spawn_handler). If all of a pool's are dropped
/// unrun, it starts one thread of its own when there is work, so that none is stranded.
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
    registry: Arc<Registry>,
    counters: SharedCounters,
    /// Whether it has a line in the roster, which its drop must vacate.
    is_entered: bool,
}

impl ThreadBuilder {
    pub(super) fn new(registry: Arc<Registry>, index: usize, counters: SharedCounters) -> Self {
        Self { index, registry, counters, is_entered: false }
    }

    pub(super) fn registry(&self) -> &Registry {
        &self.registry
    }

    pub(super) fn for_handler(mut self) -> Self {
        self.is_entered = true;
        self
    }

    /// A builder for a thread with this worker's name and stack size.
    pub(crate) fn std_builder(&self) -> thread::Builder {
        let mut builder = thread::Builder::new();
        if let Some(name) = self.name() {
            builder = builder.name(name.to_owned());
        }
        if let Some(stack_size) = self.stack_size() {
            builder = builder.stack_size(stack_size);
        }
        builder
    }

    /// Runs the worker on a new thread, which waits for the roster's lock before it takes any work.
    pub(super) fn spawn(self) -> io::Result<JoinHandle<()>> {
        os::thread::spawn(|| {
            let worker = Self::new(self.registry.share(), self.index, Arc::clone(&self.counters));
            (self.std_builder(), move || {
                context::set_starter(&worker.registry);
                worker.registry.mask.adopt();
                worker.run();
            })
        })
    }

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
        let names = &self.registry.config.names;
        self.index.checked_rem(names.len()).map(|index| names[index].as_str())
    }

    /// The size that [`stack_size`](crate::ThreadPoolBuilder::stack_size) asked for.
    ///
    /// ```
    /// fn sized(worker: &tussah::ThreadBuilder) -> std::thread::Builder {
    ///     std::thread::Builder::new().stack_size(worker.stack_size().unwrap_or(8 << 20))
    /// }
    /// ```
    pub fn stack_size(&self) -> Option<usize> {
        self.registry.config.stack_size
    }

    /// Makes the current thread this worker, and returns when the pool ends or shrinks past it. If
    /// the pool has joined its threads already, this returns at once and calls no handler.
    ///
    /// ```
    /// fn start(worker: tussah::ThreadBuilder) {
    ///     std::thread::spawn(|| worker.run());
    /// }
    /// ```
    pub fn run(mut self) {
        self.is_entered = true;
        if self.registry.roster().begin(self.index) {
            worker::run(&self.registry, self.index, &self.counters);
        }
    }
}

impl Drop for ThreadBuilder {
    fn drop(&mut self) {
        if self.is_entered && !self.registry.is_inherited() {
            self.registry.roster().vacate(self.index);
        }
    }
}

impl fmt::Debug for ThreadBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ThreadBuilder")
            .field("index", &self.index)
            .field("name", &self.name())
            .field("stack_size", &self.stack_size())
            .finish_non_exhaustive()
    }
}
