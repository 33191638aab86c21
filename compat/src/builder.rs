//! Configuring a pool.

use std::any::Any;
use std::{fmt, io, thread};

use crate::launch::Settings;
use crate::thread_builder::{CustomSpawn, DefaultSpawn, Spawner, ThreadBuilder};
use crate::{ThreadPool, ThreadPoolBuildError};

/// Configures a [`ThreadPool`], or the global pool.
///
/// ```
/// let pool = rayon_core::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
/// ```
pub struct ThreadPoolBuilder<S = DefaultSpawn> {
    settings: Settings,
    spawner: S,
}

impl Default for ThreadPoolBuilder {
    fn default() -> Self {
        Self { settings: Settings::default(), spawner: DefaultSpawn }
    }
}

impl ThreadPoolBuilder {
    /// Starts from the defaults.
    ///
    /// ```
    /// let builder = rayon_core::ThreadPoolBuilder::new();
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// Builds a pool on scoped threads, and calls `with_pool` with it. Each thread calls `wrapper`,
    /// which must call [`ThreadBuilder::run`]. The threads have been joined when this returns.
    ///
    /// ```
    /// let builder = rayon_core::ThreadPoolBuilder::new();
    /// let seven = builder.build_scoped(|worker| worker.run(), |pool| pool.install(|| 7));
    /// assert_eq!(seven.unwrap(), 7);
    /// ```
    pub fn build_scoped<W, F, R>(self, wrapper: W, with_pool: F) -> Result<R, ThreadPoolBuildError>
    where
        W: Fn(ThreadBuilder) + Sync,
        F: FnOnce(&ThreadPool) -> R,
    {
        thread::scope(|threads| {
            let spawn = |worker: ThreadBuilder| {
                worker.std_builder().spawn_scoped(threads, || wrapper(worker)).map(drop)
            };
            self.spawn_handler(spawn).build().map(|pool| with_pool(&pool))
        })
    }
}

impl<S: Spawner> ThreadPoolBuilder<S> {
    /// Starts the pool's threads, in order. If one cannot be started, the others are stopped.
    ///
    /// ```
    /// let pool = rayon_core::ThreadPoolBuilder::new().build().unwrap();
    /// ```
    pub fn build(self) -> Result<ThreadPool, ThreadPoolBuildError> {
        self.settings.build(self.spawner).map(ThreadPool)
    }

    /// As [`build`](Self::build), for the global pool, which is tussah's too. It is an error if
    /// either library has built or used that already. Other threads that use it meanwhile wait for
    /// this call.
    ///
    /// ```standalone_crate
    /// rayon_core::ThreadPoolBuilder::new().num_threads(3).build_global().unwrap();
    /// assert_eq!(tussah::current_num_threads(), 3);
    /// ```
    pub fn build_global(self) -> Result<(), ThreadPoolBuildError> {
        self.settings.build_global(self.spawner)
    }
}

impl<S> ThreadPoolBuilder<S> {
    /// Sets the number of threads. With 0, the default, it is the first of `RAYON_NUM_THREADS`,
    /// `RAYON_RS_NUM_CPUS` and `TUSSAH_NUM_THREADS` that is a number, or else the number of CPUs.
    ///
    /// ```
    /// let builder = rayon_core::ThreadPoolBuilder::new().num_threads(4);
    /// ```
    pub fn num_threads(mut self, num_threads: usize) -> Self {
        self.settings.num_threads = num_threads;
        self
    }

    /// Names each thread by its index.
    ///
    /// ```
    /// let builder = rayon_core::ThreadPoolBuilder::new().thread_name(|at| format!("io-{at}"));
    /// ```
    pub fn thread_name<F>(mut self, closure: F) -> Self
    where
        F: FnMut(usize) -> String + 'static,
    {
        self.settings.thread_name = Some(Box::new(closure));
        self
    }

    /// Sets each thread's stack size in bytes.
    ///
    /// ```
    /// let builder = rayon_core::ThreadPoolBuilder::new().stack_size(64 << 20);
    /// ```
    pub fn stack_size(mut self, stack_size: usize) -> Self {
        self.settings.stack_size = Some(stack_size);
        self
    }

    /// Has each thread call `start_handler` with its index before it takes any work.
    ///
    /// ```
    /// let builder = rayon_core::ThreadPoolBuilder::new().start_handler(|at| println!("{at}"));
    /// ```
    pub fn start_handler<H>(mut self, start_handler: H) -> Self
    where
        H: Fn(usize) + Send + Sync + 'static,
    {
        self.settings.start_handler = Some(Box::new(start_handler));
        self
    }

    /// Has each thread call `exit_handler` with its index before it exits.
    ///
    /// ```
    /// let builder = rayon_core::ThreadPoolBuilder::new().exit_handler(|at| println!("{at}"));
    /// ```
    pub fn exit_handler<H>(mut self, exit_handler: H) -> Self
    where
        H: Fn(usize) + Send + Sync + 'static,
    {
        self.settings.exit_handler = Some(Box::new(exit_handler));
        self
    }

    /// Sets what receives the panics of spawned jobs and of the other handlers. With none, or if it
    /// panics itself, the process aborts.
    ///
    /// ```
    /// let builder = rayon_core::ThreadPoolBuilder::new().panic_handler(drop);
    /// ```
    pub fn panic_handler<H>(mut self, panic_handler: H) -> Self
    where
        H: Fn(Box<dyn Any + Send>) + Send + Sync + 'static,
    {
        self.settings.panic_handler = Some(Box::new(panic_handler));
        self
    }

    /// With `false`, a loop of the `rayon` patch runs on the global pool's threads only, as in
    /// rayon, and does not begin on its caller. rayon itself has no such method.
    ///
    /// ```standalone_crate
    /// rayon_core::ThreadPoolBuilder::new().caller_works(false).build_global().unwrap();
    /// ```
    pub fn caller_works(mut self, caller_works: bool) -> Self {
        self.settings.caller_works = Some(caller_works);
        self
    }

    /// Has each thread run the jobs that it has spawned oldest first.
    ///
    /// ```
    /// let builder = rayon_core::ThreadPoolBuilder::new().breadth_first();
    /// ```
    #[deprecated(note = "use `scope_fifo` and `spawn_fifo`")]
    pub fn breadth_first(mut self) -> Self {
        self.settings.breadth_first = true;
        self
    }

    /// Makes the building thread the pool's thread 0 for good, and starts one fewer. That thread
    /// runs jobs only while it waits or yields. The build fails if it is in a pool already. The
    /// pool's memory is never freed.
    ///
    /// ```standalone_crate
    /// let pool = rayon_core::ThreadPoolBuilder::new().use_current_thread().build().unwrap();
    /// assert_eq!(pool.current_thread_index(), Some(0));
    /// ```
    pub fn use_current_thread(mut self) -> Self {
        self.settings.use_current_thread = true;
        self
    }

    /// Has `spawn` start each thread, by calling [`ThreadBuilder::run`] on a thread of its choice.
    ///
    /// ```
    /// let builder = rayon_core::ThreadPoolBuilder::new().spawn_handler(|worker| {
    ///     std::thread::Builder::new().spawn(|| worker.run()).map(drop)
    /// });
    /// ```
    pub fn spawn_handler<F>(self, spawn: F) -> ThreadPoolBuilder<CustomSpawn<F>>
    where
        F: FnMut(ThreadBuilder) -> io::Result<()>,
    {
        ThreadPoolBuilder { settings: self.settings, spawner: CustomSpawn(spawn) }
    }
}

impl<S> fmt::Debug for ThreadPoolBuilder<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ThreadPoolBuilder")
            .field("num_threads", &self.settings.num_threads)
            .field("use_current_thread", &self.settings.use_current_thread)
            .field("stack_size", &self.settings.stack_size)
            .finish_non_exhaustive()
    }
}
