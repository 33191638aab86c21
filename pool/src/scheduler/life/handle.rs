//! The handle that owns a pool: making it, making it again after a `fork`, and ending it.
//!
//! The end of a pool:
//!
//! 1. The handle releases the registry. No call can be in progress from outside, since
//!    each borrows the handle.
//! 2. Whoever releases it last, the handle or a detached task, makes every worker surplus.
//! 3. Each worker runs the exit handler, joins the one that left before it, and exits.
//! 4. If the handle was the last, or on `shutdown`, the handle joins the last one to leave.
//!
//! Loom cannot see the orderings here, which matter only after a `fork`.

use std::marker::PhantomData;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::time::Duration;

use super::thread_builder;
use crate::os::barrier;
use crate::os::thread::{self, Deadline};
use crate::scheduler::pool::local::{self, Local};
use crate::scheduler::pool::registry::Registry;
use crate::scheduler::pool::wake;
use crate::scheduler::run::blocking::blocking;
use crate::scheduler::threads::config::Config;
use crate::scheduler::threads::counters::WorkerStats;
use crate::scheduler::threads::error::ThreadPoolBuildError;
use crate::scheduler::threads::size::{Size, check_size};
use crate::scheduler::threads::worker_thread::WorkerThread;

/// Runs in the child of a `fork`, on the thread that forked. Its later calls are those of an
/// outsider.
pub(super) fn leave_parents_pools() {
    local::forget_slots();
    WorkerThread::forget();
    barrier::forget();
    // It may be on the stack of a thread that is gone, which a new thread will reuse.
    crate::context::ContextRef::forget();
}

/// The owner of a pool's threads. Dropping it ends the pool.
pub(crate) struct Threads {
    /// An `Arc` as a pointer. It is replaced only in the child of a `fork`, which leaks the old
    /// one: threads that are gone may have left it in any state.
    registry: AtomicPtr<Registry>,
    released: bool,
    owns: PhantomData<Arc<Registry>>,
}

impl Threads {
    /// Makes a pool, and starts no worker.
    pub(crate) fn new(size: Size, config: Config) -> Self {
        let registry = Registry::new(size, config, thread_builder::start);
        let registry = AtomicPtr::new(Arc::into_raw(registry).cast_mut());
        Self { registry, released: false, owns: PhantomData }
    }

    #[inline]
    pub(crate) fn registry(&self) -> &Registry {
        // SAFETY: every registry that has been here lives at least as long as the handle.
        // Acquire: pairs with the exchange in `renew`.
        let registry = unsafe { &*self.registry.load(Acquire) };
        if registry.is_inherited() { self.renew(registry) } else { registry }
    }

    #[cold]
    fn renew(&self, inherited: &Registry) -> &Registry {
        let size = Size {
            threads: inherited.num_threads(),
            is_stated: inherited.is_size_stated.load(Relaxed),
        };
        let fresh =
            Arc::into_raw(Registry::new(size, inherited.config.clone(), thread_builder::start));
        let inherited = ptr::from_ref(inherited).cast_mut();
        // Pairs with the Acquire in `registry`, and with another thread's exchange.
        if self.registry.compare_exchange(inherited, fresh.cast_mut(), AcqRel, Acquire).is_err() {
            // SAFETY: it came from `into_raw` just now, and no other thread has seen it.
            drop(unsafe { Arc::from_raw(fresh) });
        }
        self.registry()
    }

    pub(crate) fn warm_up(&self) -> Result<(), ThreadPoolBuildError> {
        let mut workers = self.registry().workers();
        workers.forget_refusal();
        workers.start_and_wait(|| usize::MAX)
    }

    pub(crate) fn resize(&self, size: usize) -> Result<(), ThreadPoolBuildError> {
        let registry = self.registry();
        registry.workers().resize(check_size(size)?)?;
        registry.is_size_stated.store(true, Relaxed);
        while wake::admit_caller(registry, &mut registry.entry.lock()) {}
        Ok(())
    }

    pub(crate) fn stats(&self) -> Vec<WorkerStats> {
        self.registry().worker_set.table.snapshot()
    }

    /// Releases the pool, if the handle has not yet. Returns whether that ended the pool.
    fn release(&mut self) -> bool {
        !std::mem::replace(&mut self.released, true) && self.registry().release(1)
    }

    /// Ends the pool, and waits for its detached tasks and its threads. Returns whether all have
    /// ended.
    pub(crate) fn shutdown(mut self, timeout: Option<Duration>) -> bool {
        let deadline = timeout.map_or(Deadline::NEVER, Deadline::after);
        self.release();
        self.join(deadline, true)
    }

    /// Waits for the pool's threads, and returns whether they have ended.
    ///
    /// If their ending `runs_user_code`, which may need this thread's own pool, this thread waits
    /// in `blocking`. Otherwise it keeps its index, as in rayon's drop, and no spare starts for it.
    fn join(&self, deadline: Deadline, runs_user_code: bool) -> bool {
        let registry = self.registry();
        // The pool's own work would wait for itself.
        // SAFETY: the slot is not kept. A thread that has one gets here by `process::exit`.
        let is_own = unsafe { Local::held_in(registry) }.is_some()
            || local::is_within(registry)
            || thread_builder::has_started_this_thread(registry);
        if is_own || thread::is_holding_others_up() {
            return false;
        }
        let join = || {
            let have_ended = registry.workers().join(deadline);
            have_ended && barrier::await_registration(deadline)
        };
        if runs_user_code { blocking(join) } else { join() }
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        if self.release() && !self.registry().config.never_joins {
            let Config { start_handler, exit_handler, .. } = &self.registry().config;
            self.join(Deadline::NEVER, start_handler.is_some() || exit_handler.is_some());
        }
        // SAFETY: the pointer came from `into_raw`, and this is the handle's last use of it.
        drop(unsafe { Arc::from_raw(*self.registry.get_mut()) });
    }
}
