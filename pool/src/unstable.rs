//! What the `rayon-core` replacement needs of the scheduler. **This module is not stable**:
//! anything in it may change in any release, and no other crate should use it.
//!
//! It runs *open* work, which has rayon's policies. A thread that does such work holds one of the
//! pool's *desks*, whose number is its index.

use std::any::Any;
use std::marker::PhantomData;
use std::time::Duration;
use std::{fmt, ptr};

pub use crate::scheduler::open::Order;
use crate::scheduler::open::{self, GroupCore, Kind};
use crate::scheduler::{Cause, Help, Registry, current_slot, discard, has_global, with_registry};
use crate::task::join_in;
use crate::{ThreadBuilder, ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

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
        if Self::if_current(|_| Some(())).is_none() && !has_global() {
            make_global();
        }
        with_registry(|registry| body(Pool(registry)))
    }

    /// Calls `body` with the current pool, if this thread is in one.
    #[inline]
    pub fn if_current<R>(body: impl FnOnce(Pool<'_>) -> Option<R>) -> Option<R> {
        // SAFETY: the reference stays within this call.
        body(Pool(unsafe { current_slot() }?.registry()))
    }

    /// The number of desks. It never changes.
    #[inline]
    pub fn num_desks(self) -> usize {
        self.0.num_desks()
    }

    /// The desk that this thread holds.
    #[inline]
    pub fn desk(self) -> Option<usize> {
        open::held_desk(self.0)
    }

    /// Whether this thread has queued work that nobody has started. `None` if it has no desk.
    pub fn has_pending(self) -> Option<bool> {
        self.0.has_pending_open_work()
    }

    /// Runs a piece of work, of this thread's own if `is_local`, and says whether there was any.
    /// `None` if it has no desk.
    pub fn yield_now(self, is_local: bool) -> Option<bool> {
        open::yield_now(self.0, is_local)
    }

    /// Calls `body` as open work, and tells it whether it has been handed over.
    pub fn enter<R: Send>(self, body: impl FnOnce(bool) -> R + Send) -> R {
        open::enter(self.0, body)
    }

    /// Calls `body` as open work on this thread, for a worker's start or exit handler.
    pub fn at_own_desk(self, body: impl FnOnce()) {
        open::at_desk(self.0, body);
    }

    /// Queues a job that no call waits for. If it unwinds, the process aborts.
    pub fn spawn(self, order: Order, job: impl FnOnce() + Send + 'static) {
        self.0.spawn_open(job, order);
    }

    /// As `spawn`, once on each desk.
    pub fn spawn_broadcast(self, job: impl Fn() + Send + Sync + 'static) {
        self.0.spawn_broadcast(job);
    }

    /// Gives `payload` to the panic handler, or back if there is none.
    pub fn handle_panic(self, payload: Box<dyn Any + Send>) -> Result<(), Box<dyn Any + Send>> {
        self.0.panic_sink().offer(payload)
    }

    /// Starts every worker, and waits for none.
    pub fn start_workers(self) -> Result<(), ThreadPoolBuildError> {
        self.0.start_all()
    }

    /// Calls `body` on this thread, and waits for the jobs of its group. The first panic is
    /// resumed.
    pub fn group<'scope, R>(self, order: Order, body: impl FnOnce(&Group<'scope>) -> R) -> R {
        self.group_for(Kind::Scope(order), body)
    }

    /// Has each desk call `job`, and waits for them all. The first panic is resumed.
    pub fn broadcast(self, job: impl Fn() + Send + Sync) {
        self.group_for(Kind::Broadcast, |group| group.broadcast(move |_| job()));
    }

    fn group_for<'scope, R>(self, kind: Kind, body: impl FnOnce(&Group<'scope>) -> R) -> R {
        let (mut body, mut result) = (Some(body), None);
        let panic = GroupCore::run(self.0, kind, &mut |core| {
            result = body.take().map(|body| body(&Group::at(ptr::from_ref(core).cast())));
        });
        if let Some(payload) = panic {
            discard(result);
            std::panic::resume_unwind(payload);
        }
        result.expect("the body returned, since it did not panic")
    }
}

impl fmt::Debug for Pool<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool").field("desks", &self.num_desks()).finish_non_exhaustive()
    }
}

/// Spawns jobs that may borrow anything that outlives `'scope`.
#[derive(Debug)]
pub struct Group<'scope> {
    /// Alive for as long as this value, which other code only ever borrows.
    core: *const GroupCore<'static>,
    /// Invariant: a shorter `'scope` would let a job borrow from the body's own frame.
    invariant: PhantomData<fn(&'scope ()) -> &'scope ()>,
}

// SAFETY: it stands for a shared reference to a `GroupCore`, which is `Sync`.
unsafe impl Send for Group<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Group<'_> {}

impl<'scope> Group<'scope> {
    fn at(core: *const ()) -> Self {
        Self { core: core.cast(), invariant: PhantomData }
    }

    /// Queues `job`, in the group's order.
    #[inline]
    pub fn spawn(&self, job: impl FnOnce(&Self) + Send + 'scope) {
        // SAFETY: the core outlives `self`, and `'scope` outlives the call that waits for the job.
        unsafe { (*self.core).spawn(move |core| job(&Self::at(core))) };
    }

    /// Has each desk call `job`.
    pub fn broadcast(&self, job: impl Fn(&Self) + Send + Sync + 'scope) {
        // SAFETY: as in `spawn`.
        unsafe { (*self.core).broadcast(move |core| job(&Self::at(core))) };
    }
}

/// A join of open work, in the current pool or else as `Pool::with_current` finds one. Each closure
/// is told whether it runs elsewhere than it was called.
#[inline]
pub fn join<RA: Send, RB: Send>(
    make_global: fn(),
    a: impl FnOnce(bool) -> RA + Send,
    b: impl FnOnce(bool) -> RB + Send,
) -> (RA, RB) {
    join_from(false, make_global, a, b)
}

#[inline]
fn join_from<RA: Send, RB: Send>(
    moved: bool,
    make_global: fn(),
    a: impl FnOnce(bool) -> RA + Send,
    b: impl FnOnce(bool) -> RB + Send,
) -> (RA, RB) {
    #[cold]
    #[inline(never)]
    fn from_outside<RA: Send, RB: Send>(
        make_global: fn(),
        a: impl FnOnce(bool) -> RA + Send,
        b: impl FnOnce(bool) -> RB + Send,
    ) -> (RA, RB) {
        Pool::with_current(make_global, |pool| {
            pool.enter(|moved| join_from(moved, make_global, a, b))
        })
    }

    // SAFETY: the reference stays within this call.
    let Some(slot) = (unsafe { open::open_slot() }) else { return from_outside(make_global, a, b) };
    let first = move || open::then_its_jobs(slot, move || a(moved));
    // SAFETY: it is the current slot.
    unsafe { join_in(slot, Help::Open, first, move |is_stolen| b(moved || is_stolen)) }
}

/// Has the pool's drop wait for nothing, and with `breadth_first`, each desk run its oldest job
/// first.
pub fn as_rayon<S>(mut builder: ThreadPoolBuilder<S>, breadth_first: bool) -> ThreadPoolBuilder<S> {
    let config = builder.config();
    (config.never_joins, config.breadth_first) = (true, breadth_first);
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
    pool.registry().searchers()
}

/// Whether this thread is doing any pool's work, or has been adopted.
pub fn is_in_a_pool() -> bool {
    open::is_in_a_pool()
}

/// Has this thread hold desk 0 for good, in place of the `worker` with that index.
///
/// # Panics
///
/// If it [is in a pool](is_in_a_pool), or the desk is held.
pub fn adopt(worker: ThreadBuilder) {
    open::adopt(worker);
}

/// Whether `error` says that the global pool had been built already.
pub fn means_global_exists(error: &ThreadPoolBuildError) -> bool {
    matches!(error.kind(), Cause::GlobalExists)
}
