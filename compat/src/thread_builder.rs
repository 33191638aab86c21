//! A worker before it has a thread, and the ways to give it one.

use std::{io, thread};

/// A worker that has not started yet, as given to a
/// [`spawn_handler`](crate::ThreadPoolBuilder::spawn_handler).
///
/// ```
/// fn start(worker: rayon_core::ThreadBuilder) -> std::io::Result<()> {
///     std::thread::Builder::new().spawn(|| worker.run()).map(drop)
/// }
/// rayon_core::ThreadPoolBuilder::new().spawn_handler(start).build().unwrap();
/// ```
#[derive(Debug)]
pub struct ThreadBuilder {
    pub(crate) worker: tussah::ThreadBuilder,
    pub(crate) name: Option<String>,
}

impl ThreadBuilder {
    /// The worker's index, below the pool's size.
    ///
    /// ```
    /// let is_first = |worker: &rayon_core::ThreadBuilder| worker.index() == 0;
    /// ```
    pub fn index(&self) -> usize {
        self.worker.index()
    }

    /// The name that [`thread_name`](crate::ThreadPoolBuilder::thread_name) gave it.
    ///
    /// ```
    /// let is_named = |worker: &rayon_core::ThreadBuilder| worker.name().is_some();
    /// ```
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The size that [`stack_size`](crate::ThreadPoolBuilder::stack_size) asked for.
    ///
    /// ```
    /// let bytes = |worker: &rayon_core::ThreadBuilder| worker.stack_size().unwrap_or(8 << 20);
    /// ```
    pub fn stack_size(&self) -> Option<usize> {
        self.worker.stack_size()
    }

    /// Makes the current thread this worker, and returns when the pool ends.
    ///
    /// ```
    /// let start = |worker: rayon_core::ThreadBuilder| std::thread::spawn(|| worker.run());
    /// ```
    pub fn run(self) {
        self.worker.run();
    }

    /// A builder for a thread with this worker's name and stack size.
    pub(crate) fn std_builder(&self) -> thread::Builder {
        let named = self.name.iter().cloned().fold(thread::Builder::new(), thread::Builder::name);
        self.stack_size().into_iter().fold(named, thread::Builder::stack_size)
    }
}

/// The builder's type parameter, which lets a spawn handler borrow from the stack.
pub trait Spawner {
    const IS_CUSTOM: bool;

    fn spawn(&mut self, worker: ThreadBuilder) -> io::Result<()>;
}

#[derive(Debug)]
pub struct DefaultSpawn;

#[derive(Debug)]
pub struct CustomSpawn<F>(pub(crate) F);

impl Spawner for DefaultSpawn {
    const IS_CUSTOM: bool = false;

    fn spawn(&mut self, worker: ThreadBuilder) -> io::Result<()> {
        worker.std_builder().spawn(|| worker.run()).map(drop)
    }
}

impl<F: FnMut(ThreadBuilder) -> io::Result<()>> Spawner for CustomSpawn<F> {
    const IS_CUSTOM: bool = true;

    fn spawn(&mut self, worker: ThreadBuilder) -> io::Result<()> {
        self.0(worker)
    }
}
