//! Configuring and starting a pool.

use std::any::Any;
use std::time::Duration;
use std::{fmt, io};

use self::spawner::{CustomSpawn, DefaultSpawn, Spawner};
use super::ThreadPool;
use crate::scheduler::{
    Cause, Config, ThreadBuilder, ThreadPoolBuildError, Threads, default_thread_count, init_global,
};

/// Configures a [`ThreadPool`], or the global pool.
///
/// ```
/// let pool = tussah::ThreadPoolBuilder::new()
///     .num_threads(4)
///     .thread_name(|index| format!("render-{index}"))
///     .build()?;
/// # Ok::<(), tussah::ThreadPoolBuildError>(())
/// ```
#[must_use = "a builder does nothing until `build` or `build_global`"]
pub struct ThreadPoolBuilder<S = DefaultSpawn> {
    settings: Settings,
    spawner: S,
}

#[derive(Default)]
struct Settings {
    num_threads: usize,
    thread_name: Option<Box<dyn FnMut(usize) -> String>>,
    stack_size: Option<usize>,
    caller_works: Option<bool>,
    config: Config,
}

impl ThreadPoolBuilder {
    /// Starts from the defaults.
    ///
    /// ```
    /// let pool = tussah::ThreadPoolBuilder::new().build().unwrap();
    /// ```
    pub fn new() -> Self {
        Self { settings: Settings::default(), spawner: DefaultSpawn }
    }
}

impl Default for ThreadPoolBuilder {
    fn default() -> Self {
        Self::new()
    }
}

impl<S> ThreadPoolBuilder<S> {
    /// Sets the number of workers, up to [`max_num_threads`](crate::max_num_threads). At most that
    /// many threads work on one loop, the caller included.
    ///
    /// With 0, the default, it is `TUSSAH_NUM_THREADS`. If that is unset, empty or 0, it is the
    /// number of CPUs that the process may use.
    ///
    /// ```
    /// let pool = tussah::ThreadPoolBuilder::new().num_threads(8).build().unwrap();
    /// assert_eq!(pool.current_num_threads(), 8);
    /// ```
    pub fn num_threads(mut self, num_threads: usize) -> Self {
        self.settings.num_threads = num_threads;
        self
    }

    /// Names each worker by its index.
    ///
    /// ```
    /// let builder = tussah::ThreadPoolBuilder::new().thread_name(|index| format!("io-{index}"));
    /// ```
    pub fn thread_name<F>(mut self, closure: F) -> Self
    where
        F: FnMut(usize) -> String + 'static,
    {
        self.settings.thread_name = Some(Box::new(closure));
        self
    }

    /// Sets each worker's stack size in bytes. Callers then [hand over](Self::caller_works) by
    /// default.
    ///
    /// ```
    /// let builder = tussah::ThreadPoolBuilder::new().stack_size(64 << 20);
    /// ```
    pub fn stack_size(mut self, stack_size: usize) -> Self {
        self.settings.stack_size = Some(stack_size);
        self
    }

    /// Chooses whether a thread that calls the pool works on its own call, or hands it over to the
    /// workers and waits.
    ///
    /// Working is faster, and lets a call finish even if no worker is free. It is the default,
    /// except with [`stack_size`](Self::stack_size), [`start_handler`](Self::start_handler) or
    /// [`spawn_handler`](Self::spawn_handler), whose users count on running on those threads.
    ///
    /// A call that is handed over waits for a free worker. So two pools that both hand over can
    /// deadlock if unrelated calls go from each into the other.
    ///
    /// ```
    /// let pool = tussah::ThreadPoolBuilder::new().caller_works(false).build().unwrap();
    /// let caller = std::thread::current().id();
    /// assert_ne!(pool.install(|| std::thread::current().id()), caller);
    /// ```
    pub fn caller_works(mut self, caller_works: bool) -> Self {
        self.settings.caller_works = Some(caller_works);
        self
    }

    /// Sets how long a thread with nothing to do polls before it sleeps; 50 µs by default. A longer
    /// time starts closely spaced calls sooner, and burns CPU between them. With zero, it sleeps at
    /// once.
    ///
    /// ```
    /// let frugal = tussah::ThreadPoolBuilder::new().spin_time(std::time::Duration::ZERO);
    /// ```
    pub fn spin_time(mut self, spin_time: Duration) -> Self {
        self.settings.config.spin = spin_time;
        self
    }

    /// Has each worker call `start_handler` with its index before it takes any work. Callers then
    /// [hand over](Self::caller_works) by default.
    ///
    /// ```
    /// let builder = tussah::ThreadPoolBuilder::new().start_handler(|index| println!("{index} up"));
    /// ```
    pub fn start_handler<H>(mut self, start_handler: H) -> Self
    where
        H: Fn(usize) + Send + Sync + 'static,
    {
        self.settings.config.start_handler = Some(Box::new(start_handler));
        self
    }

    /// Has each worker call `exit_handler` with its index before it exits.
    ///
    /// ```
    /// let builder = tussah::ThreadPoolBuilder::new().exit_handler(|index| println!("{index} down"));
    /// ```
    pub fn exit_handler<H>(mut self, exit_handler: H) -> Self
    where
        H: Fn(usize) + Send + Sync + 'static,
    {
        self.settings.config.exit_handler = Some(Box::new(exit_handler));
        self
    }

    /// Sets what receives the panics that have no caller: those of detached tasks, and of the start
    /// and exit handlers.
    ///
    /// Without one, the panic hook reports them as it does for a detached thread, and the pool goes
    /// on. rayon aborts the process instead; a handler that calls [`std::process::abort`] does that.
    ///
    /// ```
    /// let builder = tussah::ThreadPoolBuilder::new().panic_handler(|_| std::process::abort());
    /// ```
    pub fn panic_handler<H>(mut self, panic_handler: H) -> Self
    where
        H: Fn(Box<dyn Any + Send>) + Send + Sync + 'static,
    {
        self.settings.config.panic_handler = Some(Box::new(panic_handler));
        self
    }

    /// Has `spawn` start each worker, by calling [`ThreadBuilder::run`] on a thread of its choice.
    /// Callers then [hand over](Self::caller_works) by default.
    ///
    /// ```
    /// let pool = tussah::ThreadPoolBuilder::new()
    ///     .spawn_handler(|worker| {
    ///         std::thread::spawn(|| worker.run());
    ///         Ok(())
    ///     })
    ///     .build()?;
    /// # Ok::<(), tussah::ThreadPoolBuildError>(())
    /// ```
    pub fn spawn_handler<F>(self, spawn: F) -> ThreadPoolBuilder<CustomSpawn<F>>
    where
        F: FnMut(ThreadBuilder) -> io::Result<()>,
    {
        ThreadPoolBuilder { settings: self.settings, spawner: CustomSpawn(spawn) }
    }
}

impl<S: Spawner> ThreadPoolBuilder<S> {
    /// Starts the pool.
    ///
    /// # Errors
    ///
    /// If there are too many threads, `TUSSAH_NUM_THREADS` is needed and not valid, a name contains
    /// a NUL, or a thread cannot be started. The threads that had started are stopped.
    ///
    /// ```
    /// let pool = tussah::ThreadPoolBuilder::new().num_threads(2).build()?;
    /// # Ok::<(), tussah::ThreadPoolBuildError>(())
    /// ```
    pub fn build(self) -> Result<ThreadPool, ThreadPoolBuildError> {
        self.start().map(|threads| ThreadPool { threads })
    }

    /// Starts the global pool, which otherwise starts with the defaults when it is first used.
    ///
    /// # Errors
    ///
    /// As for [`build`](Self::build), and if the global pool exists already.
    ///
    /// ```standalone_crate
    /// tussah::ThreadPoolBuilder::new().num_threads(3).build_global()?;
    /// assert_eq!(tussah::current_num_threads(), 3);
    /// # Ok::<(), tussah::ThreadPoolBuildError>(())
    /// ```
    pub fn build_global(self) -> Result<(), ThreadPoolBuildError> {
        init_global(|| self.start())
    }

    fn start(mut self) -> Result<Threads, ThreadPoolBuildError> {
        let Settings { num_threads, mut thread_name, stack_size, caller_works, mut config } =
            self.settings;
        let count = if num_threads == 0 { default_thread_count()? } else { num_threads };
        let custom = stack_size.is_some() || config.start_handler.is_some();
        let handler = self.spawner.handler();
        config.caller_works = caller_works.unwrap_or(!custom && handler.is_none());

        let mut threads = Threads::new(count, config)?;
        for index in 0..count {
            let name = thread_name.as_mut().map(|name_of| name_of(index));
            if let Some(name) = name.as_ref().filter(|name| name.contains('\0')) {
                return Err(Cause::BadName(name.clone()).into());
            }
            let started = match self.spawner.handler() {
                Some(spawn) => spawn(threads.describe(index, name, stack_size)),
                None => threads.start(index, name, stack_size),
            };
            started.map_err(|error| Cause::Spawn { index, error })?;
        }
        Ok(threads)
    }
}

impl<S> fmt::Debug for ThreadPoolBuilder<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ThreadPoolBuilder")
            .field("num_threads", &self.settings.num_threads)
            .field("stack_size", &self.settings.stack_size)
            .field("caller_works", &self.settings.caller_works)
            .field("spin_time", &self.settings.config.spin)
            .finish_non_exhaustive()
    }
}

/// The builder's type parameter. As in rayon, it lets a spawn handler borrow from the stack.
mod spawner {
    use super::{ThreadBuilder, io};

    type Handler<'a> = &'a mut dyn FnMut(ThreadBuilder) -> io::Result<()>;

    pub trait Spawner {
        fn handler(&mut self) -> Option<Handler<'_>>;
    }

    #[derive(Debug)]
    pub struct DefaultSpawn;

    #[derive(Debug)]
    pub struct CustomSpawn<F>(pub(super) F);

    impl Spawner for DefaultSpawn {
        fn handler(&mut self) -> Option<Handler<'_>> {
            None
        }
    }

    impl<F: FnMut(ThreadBuilder) -> io::Result<()>> Spawner for CustomSpawn<F> {
        fn handler(&mut self) -> Option<Handler<'_>> {
            Some(&mut self.0)
        }
    }
}
