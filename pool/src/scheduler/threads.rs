//! The handle that owns a pool: making it, making it again after a `fork`, and ending it.
//!
//! The end of a pool:
//!
//! 1. The handle gives up its hold on the registry. No call can be in progress from outside, since
//!    each borrows the handle.
//! 2. Whoever gives up the last hold, the handle or a detached task, makes every worker surplus.
//! 3. Each worker runs the exit handler, joins the one that left before it, and exits.
//! 4. If the handle's hold was the last, or on `shutdown`, the handle joins the last one to leave.
//!
//! Loom cannot see the orderings here, which matter only after a `fork`.

use std::marker::PhantomData;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::time::Duration;

use super::config::{Config, check_size};
use super::context;
use super::counters::WorkerStats;
use super::error::ThreadPoolBuildError;
use super::registry::Registry;
use super::thread_builder::ThreadBuilder;
use crate::os::thread::{self, Deadline};

/// The owner of a pool's threads. Dropping it ends the pool.
pub(crate) struct Threads {
    /// An `Arc` as a pointer. It is replaced only in the child of a `fork`, which leaks the old
    /// one: threads that are gone may have left it in any state.
    registry: AtomicPtr<Registry>,
    released: bool,
    owns: PhantomData<Arc<Registry>>,
}

impl Threads {
    /// Makes a pool for `size` workers, which must have been checked, and starts none.
    pub(crate) fn new(size: usize, config: Config) -> Self {
        let registry = AtomicPtr::new(Arc::into_raw(Registry::new(size, config)).cast_mut());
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
        let fresh = Arc::into_raw(Registry::new(inherited.num_threads(), inherited.config.clone()));
        let inherited = ptr::from_ref(inherited).cast_mut();
        // Pairs with the Acquire in `registry`, and with a rival's exchange.
        if self.registry.compare_exchange(inherited, fresh.cast_mut(), AcqRel, Acquire).is_err() {
            // SAFETY: it came from `into_raw` just now, and no other thread has seen it.
            drop(unsafe { Arc::from_raw(fresh) });
        }
        self.registry()
    }

    /// Describes the worker numbered `index`, for a spawn handler to start.
    pub(crate) fn describe(&self, index: usize) -> ThreadBuilder {
        self.registry().roster().describe(index)
    }

    pub(crate) fn warm_up(&self) -> Result<(), ThreadPoolBuildError> {
        let registry = self.registry();
        let mut roster = registry.roster();
        roster.forget_refusal();
        roster.muster(|| usize::MAX)
    }

    pub(crate) fn resize(&self, size: usize) -> Result<(), ThreadPoolBuildError> {
        self.registry().roster().resize(check_size(size)?)
    }

    pub(crate) fn stats(&self) -> Vec<WorkerStats> {
        self.registry().roster.table.snapshot()
    }

    /// Gives up the handle's hold, if it still has it. Returns whether that ended the pool.
    fn release(&mut self) -> bool {
        !std::mem::replace(&mut self.released, true) && self.registry().release()
    }

    /// Ends the pool, and waits for its detached tasks and its threads. Returns whether all have
    /// ended.
    pub(crate) fn shutdown(mut self, timeout: Option<Duration>) -> bool {
        let deadline = timeout.map_or(Deadline::NEVER, Deadline::after);
        self.release();
        self.join(deadline)
    }

    fn join(&self, deadline: Deadline) -> bool {
        let registry = self.registry();
        // The pool's own work would wait for itself.
        !context::is_working_for(registry)
            && !thread::is_holding_others_up()
            && registry.roster().join(deadline)
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        if self.release() && !self.registry().config.never_joins {
            self.join(Deadline::NEVER);
        }
        // SAFETY: the pointer came from `into_raw`, and this is the handle's last use of it.
        drop(unsafe { Arc::from_raw(*self.registry.get_mut()) });
    }
}
