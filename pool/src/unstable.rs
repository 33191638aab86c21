//! What the `rayon-core` replacement needs of the scheduler. **This module is not stable**:
//! anything in it may change in any release, and no other crate should use it.

use std::any::Any;
use std::fmt;
use std::time::Duration;

pub use crate::scheduler::Order;
use crate::scheduler::rayon::{index, yielding};
use crate::scheduler::{self, Cause, Local, Registry, has_global, with_registry};
use crate::task::{broadcast_in, join_moved, scope_in, spawn_broadcast_in, spawn_in};
use crate::{
    BroadcastContext, FnContext, Scope, ThreadBuilder, ThreadPool, ThreadPoolBuildError,
    ThreadPoolBuilder,
};

/// A pool, as rayon sees it.
#[derive(Clone, Copy)]
pub struct Pool<'a>(&'a Registry);

impl<'a> Pool<'a> {
    /// The view of `pool`.
    #[inline]
    pub fn of(pool: &'a ThreadPool) -> Self {
        Self(pool.registry())
    }

    /// Calls `body` with the current pool, or else the global one. If that does not exist yet,
    /// `make_global` is called first.
    #[inline]
    pub fn with_current<R>(make_global: fn(), body: impl FnOnce(Pool<'_>) -> R) -> R {
        if !is_in_a_pool() && !has_global() {
            make_global();
        }
        with_registry(|registry| body(Pool(registry)))
    }

    /// Calls `body` with the current pool, if this thread is in one.
    #[inline]
    pub fn if_current<R>(body: impl FnOnce(Pool<'_>) -> Option<R>) -> Option<R> {
        // SAFETY: the reference stays within this call.
        body(Pool(unsafe { Local::current() }?.registry()))
    }

    /// The number of thread indices. The first call fixes it, at the pool's size.
    #[inline]
    pub fn num_indices(self) -> usize {
        self.0.indices().len()
    }

    /// This thread's index. Unlike tussah's own function, it has only later loops hand over, so that
    /// a dependency's use of rayon leaves tussah's other calls on their callers.
    #[inline]
    pub fn index(self) -> Option<usize> {
        index::current(self.0)
    }

    /// The same for `broadcast`.
    pub fn broadcast<R: Send>(self, op: impl Fn(BroadcastContext<'_>) -> R + Sync) -> Vec<R> {
        broadcast_in(self.0, op)
    }

    /// The same for `spawn_broadcast`.
    pub fn spawn_broadcast(self, op: impl Fn(BroadcastContext<'_>) + Send + Sync + 'static) {
        spawn_broadcast_in(self.0, op);
    }

    /// Whether this thread has queued work that nobody has started. `None` outside the pool.
    pub fn has_pending(self) -> Option<bool> {
        yielding::has_pending(self.0)
    }

    /// Calls `body` in the pool, and tells it whether it has been handed over, as it is from
    /// outside.
    pub fn enter<R: Send>(self, body: impl FnOnce(bool) -> R + Send) -> R {
        self.num_indices();
        scheduler::enter(self.0, true, |_, is_handed_over| body(is_handed_over))
    }

    /// Queues a task that no call waits for. A worker keeps it among its own.
    pub fn spawn(self, order: Order, task: impl FnOnce() + Send + 'static) {
        spawn_in(self.0, order, Box::new(|_| task()));
    }

    /// Gives `payload` to the panic handler, or back if there is none.
    pub fn handle_panic(self, payload: Box<dyn Any + Send>) -> Result<(), Box<dyn Any + Send>> {
        self.0.link.panics.offer(payload)
    }

    /// Starts every worker, and waits for none.
    pub fn start_workers(self) -> Result<(), ThreadPoolBuildError> {
        self.num_indices();
        self.0.workers().start_all()
    }

    /// As `in_place_scope`, but a thread outside the pool runs none of the tasks.
    #[inline]
    pub fn scope<'scope, R>(self, order: Order, body: impl FnOnce(&Scope<'scope>) -> R) -> R {
        scope_in(self.0, order, true, body)
    }
}

impl fmt::Debug for Pool<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool").field("indices", &self.num_indices()).finish_non_exhaustive()
    }
}

/// A join in the current pool or else as `Pool::with_current` finds one. Each closure
/// is told whether it runs elsewhere than it was called.
#[inline]
pub fn join<RA: Send, RB: Send>(
    make_global: fn(),
    a: impl FnOnce(FnContext) -> RA + Send,
    b: impl FnOnce(FnContext) -> RB + Send,
) -> (RA, RB) {
    #[cold]
    #[inline(never)]
    fn from_outside<RA: Send, RB: Send>(
        make_global: fn(),
        a: impl FnOnce(FnContext) -> RA + Send,
        b: impl FnOnce(FnContext) -> RB + Send,
    ) -> (RA, RB) {
        Pool::with_current(make_global, |pool| {
            pool.num_indices();
            scheduler::enter(pool.0, true, |local, moved| join_moved(local, moved, a, b))
        })
    }

    // SAFETY: the reference stays within this call.
    let Some(local) = (unsafe { Local::current() }) else { return from_outside(make_global, a, b) };
    join_moved(local, false, a, b)
}

/// With `breadth_first`, rayon's spawns and scopes all run their oldest task first. A pool whose
/// workers are `set_up` by a handler that knows only its own indices starts no spare unasked.
pub fn as_rayon<S>(
    mut builder: ThreadPoolBuilder<S>,
    breadth_first: bool,
    set_up: bool,
) -> ThreadPoolBuilder<S> {
    let config = builder.config();
    (config.breadth_first, config.shuns_spares) = (breadth_first, set_up);
    builder
}

/// Has the pool wake and poll as it would on that many `cpus`, so that tests can count what it does
/// on a larger machine.
pub fn assume_cpus<S>(mut builder: ThreadPoolBuilder<S>, cpus: usize) -> ThreadPoolBuilder<S> {
    builder.config().cpus = Some(cpus);
    builder
}

/// Has the first worker leave a call to its caller however long that takes, so that tests can count
/// the threads that a tiny loop starts without racing the clock. The call must not need help.
pub fn assume_first_call_is_tiny<S>(mut builder: ThreadPoolBuilder<S>) -> ThreadPoolBuilder<S> {
    builder.config().first_worker_grace = Some(Duration::MAX);
    builder
}

/// The workers that are looking for work, or have been woken to. It is for tests too.
pub fn searchers(pool: &ThreadPool) -> usize {
    pool.registry().idle.searchers()
}

/// The callers that wait for their turns. It is for tests too.
pub fn waiting_callers(pool: &ThreadPool) -> usize {
    pool.registry().entry.lock().iter().filter(|request| request.wants_turn()).count()
}

/// Whether this thread is doing any pool's work, or has been adopted.
pub fn is_in_a_pool() -> bool {
    scheduler::is_in_a_pool()
}

/// Has this thread be the `worker` for good, while it goes on with its own code.
///
/// # Panics
///
/// If it [is in a pool](is_in_a_pool), or in an `in_place_scope` of the worker's.
pub fn adopt(worker: ThreadBuilder) {
    assert!(!is_in_a_pool(), "only a thread outside any pool can be adopted");
    worker.adopt();
}

/// Whether `error` says that the global pool had been built already.
pub fn means_global_exists(error: &ThreadPoolBuildError) -> bool {
    matches!(error.kind(), Cause::GlobalExists)
}

/// Whether the process has the asymmetric fence, so that most joins have no fence.
pub fn has_barrier() -> bool {
    crate::os::barrier::is_on()
}
