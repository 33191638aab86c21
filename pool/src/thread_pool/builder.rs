//! Configuring and starting a pool.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io, thread};

use self::spawner::{CustomSpawn, DefaultSpawn, Spawner};
use super::ThreadPool;
use crate::os::cpus;
use crate::scheduler::{
    Cause, Config, MAX_THREADS, Size, ThreadBuilder, ThreadPoolBuildError, Threads,
    barrier_setting, callers_may_work, init_global, is_in_a_pool, watch_for_forks,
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
    physical_cores: bool,
    uses_current_thread: bool,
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

    /// Builds a pool on scoped threads, and calls `with_pool` with it. Each thread calls `wrapper`,
    /// which may borrow from the stack and must call [`ThreadBuilder::run`]. The threads have been
    /// joined when this returns. They start as with a [`spawn_handler`](Self::spawn_handler).
    ///
    /// # Errors
    ///
    /// As for [`build`](Self::build), and if a thread cannot be started.
    ///
    /// ```
    /// let greeting = String::from("up");
    /// let sum = tussah::ThreadPoolBuilder::new().build_scoped(
    ///     |worker| {
    ///         println!("{} is {greeting}", worker.index());
    ///         worker.run();
    ///     },
    ///     |pool| pool.install(|| 1 + 2),
    /// )?;
    /// assert_eq!(sum, 3);
    /// # Ok::<(), tussah::ThreadPoolBuildError>(())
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

impl Default for ThreadPoolBuilder {
    fn default() -> Self {
        Self::new()
    }
}

impl<S> ThreadPoolBuilder<S> {
    pub(crate) fn config(&mut self) -> &mut Config {
        &mut self.settings.config
    }

    /// Sets the number of workers, up to [`max_num_threads`](crate::max_num_threads). At most that
    /// many threads work on one loop, the caller included. A size that is given here or in the
    /// environment also [limits the callers](Self::limit_callers) that work at one time.
    ///
    /// With 0, the default, it is `TUSSAH_NUM_THREADS`. If that is unset or empty, it is the
    /// first of `RAYON_NUM_THREADS` and `RAYON_RS_NUM_CPUS` that is a number, capped at the most.
    /// If none gives a number, or that number is 0, it is the number of CPUs that the process may
    /// use, within its affinity mask and its container's quota.
    ///
    /// ```
    /// let pool = tussah::ThreadPoolBuilder::new().num_threads(8).build().unwrap();
    /// assert_eq!(pool.current_num_threads(), 8);
    /// ```
    pub fn num_threads(mut self, num_threads: usize) -> Self {
        self.settings.num_threads = num_threads;
        self
    }

    /// Has the default size count physical cores instead of hardware threads, which suits work that
    /// is bound by memory or by vector units. It is still at most the CPUs that the process may
    /// use.
    ///
    /// ```
    /// let pool = tussah::ThreadPoolBuilder::new().use_physical_cores(true).build().unwrap();
    /// ```
    pub fn use_physical_cores(mut self, physical: bool) -> Self {
        self.settings.physical_cores = physical;
        self
    }

    /// Keeps each worker to one CPU, going round those that the building thread may use. Callers
    /// are never pinned.
    ///
    /// A worker that cannot be pinned runs unpinned, emits a `tracing` warning, and shows
    /// [`Pin::Failed`](crate::Pin::Failed) in the pool's [`stats`](ThreadPool::stats).
    ///
    /// ```
    /// let builder = tussah::ThreadPoolBuilder::new().pin_threads(true);
    /// ```
    pub fn pin_threads(mut self, pin: bool) -> Self {
        self.settings.config.pins = pin.then(Arc::default);
        self
    }

    /// As [`pin_threads`](Self::pin_threads), going round `cpus` unless that is empty. Pinning
    /// fails for a CPU that the building thread may not use.
    ///
    /// ```
    /// let builder = tussah::ThreadPoolBuilder::new().num_threads(2).pin_to([0, 2]);
    /// ```
    pub fn pin_to(mut self, cpus: impl IntoIterator<Item = usize>) -> Self {
        self.settings.config.pins = Some(cpus.into_iter().take(MAX_THREADS).collect());
        self
    }

    /// Names each worker by its index. `closure` is called for all of them during the build, and
    /// not kept. Workers that the pool gains later go round the same names.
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
        self.settings.config.stack_size = Some(stack_size);
        self
    }

    /// Makes the building thread the pool's worker 0 for good, and starts the others at once. That
    /// thread's calls then go to this pool, whose other work it runs only when it yields. The build
    /// fails if it is in a pool already. The pool cannot grow, and its memory is never freed.
    ///
    /// ```standalone_crate
    /// let pool = tussah::ThreadPoolBuilder::new().use_current_thread().build().unwrap();
    /// assert_eq!(pool.current_thread_index(), Some(0));
    /// ```
    pub fn use_current_thread(mut self) -> Self {
        self.settings.uses_current_thread = true;
        self
    }

    /// Has each thread run the tasks that it has spawned oldest first.
    ///
    /// ```
    /// let builder = tussah::ThreadPoolBuilder::new().breadth_first();
    /// ```
    #[deprecated(note = "use `scope_fifo` and `spawn_fifo`")]
    pub fn breadth_first(mut self) -> Self {
        self.settings.config.breadth_first = true;
        self
    }

    /// Chooses whether a thread that calls the pool works on its own call, or hands it over to the
    /// workers and waits.
    ///
    /// Working is faster, and lets a call finish even if no worker is free. It is the default,
    /// except with [`stack_size`](Self::stack_size), [`start_handler`](Self::start_handler) or
    /// [`spawn_handler`](Self::spawn_handler), whose users count on running on those threads.
    /// As in rayon, a loop over a lone item does not call the global pool, and so stays on its
    /// caller unless this is set to `false`.
    ///
    /// With `TUSSAH_CALLER_WORKS=0` in the environment, handing over is the default of every pool.
    ///
    /// A call that is handed over waits for a free worker. If the system grants no thread at all,
    /// the caller works anyway.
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

    /// Chooses whether the pool's size limits the callers that work at one time.
    ///
    /// By default it does if the program or its environment has stated the size. At most one thread
    /// more than the size is then at work, and further callers wait their turn. Lift the limit if
    /// callers wait for each other inside the pool, or if each should always make progress.
    ///
    /// ```
    /// let pool = tussah::ThreadPoolBuilder::new().num_threads(1).limit_callers(false).build()?;
    /// let all = std::sync::Barrier::new(4);
    /// std::thread::scope(|threads| (0..4).for_each(|_| _ = threads.spawn(|| pool.install(|| all.wait()))));
    /// # Ok::<(), tussah::ThreadPoolBuildError>(())
    /// ```
    pub fn limit_callers(mut self, limit_callers: bool) -> Self {
        self.settings.config.limits_callers = Some(limit_callers);
        self
    }

    /// Chooses whether dropping the pool waits for its threads to exit, as it does by default.
    ///
    /// Turn it off if the pool may be dropped under a lock that an exit handler or the destructor
    /// of a worker's thread-local takes. The threads then exit in their own time, as rayon's do.
    /// [`shutdown`](ThreadPool::shutdown) still waits.
    ///
    /// ```
    /// static LOG: std::sync::Mutex<Vec<usize>> = std::sync::Mutex::new(Vec::new());
    ///
    /// let pool = tussah::ThreadPoolBuilder::new()
    ///     .exit_handler(|index| LOG.lock().unwrap().push(index))
    ///     .join_on_drop(false)
    ///     .build()?;
    /// pool.warm_up()?;
    /// let _log = LOG.lock().unwrap();
    /// drop(pool);
    /// # Ok::<(), tussah::ThreadPoolBuildError>(())
    /// ```
    pub fn join_on_drop(mut self, join_on_drop: bool) -> Self {
        self.settings.config.never_joins = !join_on_drop;
        self
    }

    /// Sets how long a thread with nothing to do polls before it sleeps. A longer time starts
    /// closely spaced calls sooner, and burns CPU between them. With zero, it sleeps at once.
    ///
    /// By default it is 50 µs, and 2 µs for a worker whose work has lately come milliseconds apart.
    /// [`keep_warm`](crate::keep_warm) lengthens it for a while.
    ///
    /// ```
    /// let frugal = tussah::ThreadPoolBuilder::new().spin_time(std::time::Duration::ZERO);
    /// ```
    pub fn spin_time(mut self, spin_time: Duration) -> Self {
        self.settings.config.spin = Some(spin_time);
        self
    }

    /// Has each worker call `start_handler` with its index before it takes any work. Callers then
    /// [hand over](Self::caller_works) by default.
    ///
    /// Workers start on demand; [`warm_up`](ThreadPool::warm_up) starts them all, and so may
    /// work that waits while a handler is slow. An index may start
    /// again after it has exited, and that of a spare for [`blocking`](crate::blocking) is past the
    /// pool's size.
    ///
    /// ```
    /// let builder = tussah::ThreadPoolBuilder::new().start_handler(|index| println!("{index} up"));
    /// ```
    pub fn start_handler<H>(mut self, start_handler: H) -> Self
    where
        H: Fn(usize) + Send + Sync + 'static,
    {
        self.settings.config.start_handler = Some(Arc::new(start_handler));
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
        self.settings.config.exit_handler = Some(Arc::new(exit_handler));
        self
    }

    /// Sets what receives the panics that have no caller: those of detached tasks, and of the start
    /// and exit handlers.
    ///
    /// Without one, the panic hook reports them as it does for a detached thread, and the pool goes
    /// on. rayon aborts the process instead; a handler that calls [`std::process::abort`] does
    /// that.
    ///
    /// ```
    /// let builder = tussah::ThreadPoolBuilder::new().panic_handler(|_| std::process::abort());
    /// ```
    pub fn panic_handler<H>(mut self, panic_handler: H) -> Self
    where
        H: Fn(Box<dyn Any + Send>) + Send + Sync + 'static,
    {
        self.settings.config.panic_handler = Some(Arc::new(panic_handler));
        self
    }

    /// Has `spawn` start each worker, by calling [`ThreadBuilder::run`] on a thread of its choice.
    /// Callers then [hand over](Self::caller_works) by default.
    ///
    /// `spawn` is not kept, so all workers start during the build, and the pool never grows.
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
    /// Makes the pool. It starts no thread yet, unless it has a spawn handler.
    ///
    /// # Errors
    ///
    /// If there are too many threads, `TUSSAH_NUM_THREADS` is needed and not valid, a name contains
    /// a NUL, or a spawn handler fails. The threads that had started are stopped.
    ///
    /// ```
    /// let pool = tussah::ThreadPoolBuilder::new().num_threads(2).build()?;
    /// # Ok::<(), tussah::ThreadPoolBuildError>(())
    /// ```
    pub fn build(mut self) -> Result<ThreadPool, ThreadPoolBuildError> {
        let adopts = self.settings.uses_current_thread;
        let threads = self.settings.make(self.spawner.handler().is_some())?;
        start(&mut self.spawner, adopts, &threads)?;
        Ok(ThreadPool { threads })
    }

    /// Makes the global pool, which is otherwise made with the defaults when it is first used.
    /// Other threads that use it meanwhile wait for this call, so a spawn handler must not wait for
    /// one.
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
    pub fn build_global(mut self) -> Result<(), ThreadPoolBuildError> {
        let (has_handler, adopts) =
            (self.spawner.handler().is_some(), self.settings.uses_current_thread);
        init_global(
            || self.settings.make(has_handler),
            |threads| start(&mut self.spawner, adopts, threads),
        )
    }
}

impl Settings {
    /// Makes the pool, with no thread yet. It `is_fixed` if it has a spawn handler.
    fn make(self, has_handler: bool) -> Result<Threads, ThreadPoolBuildError> {
        let Self {
            num_threads,
            thread_name,
            physical_cores,
            uses_current_thread,
            caller_works,
            mut config,
        } = self;
        if uses_current_thread && is_in_a_pool() {
            return Err(Cause::AlreadyInPool.into());
        }
        let cpus = if physical_cores { cpus::physical } else { cpus::usable };
        let size = Size::new(Some(num_threads).filter(|&size| size > 0), cpus)?;
        config.is_fixed = has_handler || uses_current_thread;
        // Its worker 0 never leaves.
        config.never_joins |= uses_current_thread;
        let is_custom =
            config.is_fixed || config.stack_size.is_some() || config.start_handler.is_some();
        let may_work = callers_may_work()?;
        let barrier = barrier_setting()?;
        config.hands_over = !caller_works.unwrap_or(may_work && !is_custom);
        config.always_hands_over = !caller_works.unwrap_or(may_work);
        config.names =
            thread_name.into_iter().flat_map(|name_of| (0..size.threads).map(name_of)).collect();
        if let Some(name) = config.names.iter().find(|name| name.contains('\0')) {
            return Err(Cause::BadName(name.clone()).into());
        }
        watch_for_forks();
        Ok(Threads::new(size, Config { barrier, ..config }))
    }
}

/// Gives each worker to the spawn handler, if there is one.
fn start(
    spawner: &mut impl Spawner,
    adopts: bool,
    threads: &Threads,
) -> Result<(), ThreadPoolBuildError> {
    let registry = threads.registry();
    if registry.config.is_fixed {
        for index in usize::from(adopts)..registry.num_threads() {
            let worker = ThreadBuilder::for_handler(registry, index);
            match spawner.handler() {
                Some(spawn) => spawn(worker),
                None => worker.std_builder().spawn(|| worker.run()).map(drop),
            }
            .map_err(|error| Cause::Spawn { index, error })?;
        }
    }
    if adopts {
        ThreadBuilder::for_handler(registry, 0).adopt();
    }
    Ok(())
}

impl<S> fmt::Debug for ThreadPoolBuilder<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ThreadPoolBuilder")
            .field("num_threads", &self.settings.num_threads)
            .field("stack_size", &self.settings.config.stack_size)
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
