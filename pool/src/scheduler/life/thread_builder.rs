//! A worker before it has a thread.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::{fmt, io, mem, ptr};

use crate::os;
use crate::scheduler::pool::local::{Local, SlotGuard};
use crate::scheduler::pool::registry::Registry;
use crate::scheduler::pool::wake;
use crate::scheduler::run::worker;
use crate::scheduler::slot::call::Owner;
use crate::scheduler::threads::counters::SharedState;
use crate::scheduler::threads::worker_thread::WorkerThread;
use crate::shim::thread_cells;

thread_cells! {
    /// The pool that started this thread, or null. It is still set while the thread's other
    /// thread-locals are dropped, and is only compared.
    static STARTER: *const Registry = ptr::null();
}

pub(super) fn has_started_this_thread(registry: &Registry) -> bool {
    ptr::eq(STARTER.get(), registry)
}

/// Runs a worker on a new thread, which waits for the worker set's lock before it takes any work.
pub(super) fn start(
    registry: &Registry,
    index: usize,
    state: SharedState,
) -> io::Result<JoinHandle<()>> {
    os::thread::spawn(|| {
        let registry = registry.share();
        let state = Arc::clone(&state);
        let worker = ThreadBuilder { index, registry, state, is_entered: false };
        (worker.std_builder(), move || {
            STARTER.set(&*worker.registry);
            worker.registry.mask.adopt();
            worker.run();
        })
    })
}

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
    state: SharedState,
    /// Whether it has an entry in the worker set, which its drop must vacate.
    is_entered: bool,
}

impl ThreadBuilder {
    /// Describes the worker numbered `index`, for a spawn handler to start.
    pub(crate) fn for_handler(registry: &Registry, index: usize) -> Self {
        let state = registry.workers().describe(index);
        Self { index, registry: registry.share(), state, is_entered: true }
    }

    /// Makes this thread the worker for good, and goes on with its own code. It works only where it
    /// calls the pool or yields. The thread must be in no pool, and this one is never freed.
    pub(crate) fn adopt(self) {
        // SAFETY: the slot is not kept. The worker's would be nested in it, and outlast it.
        let has_slot = unsafe { Local::held_in(&self.registry) }.is_some();
        assert!(!has_slot, "a thread that has a call open in a pool cannot become its worker");
        let Self { index, registry, state, .. } = &*Box::leak(Box::new(self));
        registry.workers().ready(*index);
        let local = SlotGuard::take_empty(registry).keep();
        local.hold_for_ever();
        local.begin_call(Owner::Worker, true);
        let worker = WorkerThread::new(local.slot(), *index, state);
        // SAFETY: the slot is kept for ever, and no earlier guard will put a current slot back.
        mem::forget(unsafe { local.make_current() });
        let worker = Box::leak(Box::new(worker));
        // SAFETY: the worker is kept for ever, and no earlier guard will put another back.
        mem::forget(unsafe { worker.install() });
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
        if self.registry.workers().begin(self.index) {
            worker::run(&self.registry, self.index, &self.state);
        }
    }
}

impl Drop for ThreadBuilder {
    fn drop(&mut self) {
        if self.is_entered && !self.registry.is_inherited() {
            self.registry.workers().vacate(self.index);
            wake::announce_urgent(&self.registry);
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
