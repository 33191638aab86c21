//! One thread's place in a pool, where it publishes work.
//!
//! Slots belong to the pool and never move. A worker owns one for life, and a caller for the length
//! of its call. Invariant: **all open work in a slot has the slot's lineage.** A thread that takes
//! on other work while it has some open does so in a further slot, so nothing is ever buried under
//! work that its taker may not touch.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicUsize};

use crossbeam_utils::CachePadded;

use super::forks::Forks;
use super::job::Job;
use super::latch::Sleeper;
use super::lineage::{Lineage, SharedLineage};
use super::registry::Registry;
use super::station::Stations;
use super::unwind::AbortOnUnwind;
use crate::tuning::FORK_CAPACITY;

pub(crate) struct Slot {
    pub(super) forks: CachePadded<Forks<Job>>,
    pub(super) lineage: CachePadded<SharedLineage>,
    pub(super) stations: Stations,
    pub(super) sleeper: CachePadded<Sleeper>,
    /// How many more workers may join the call that is rooted here: `n - 1` at rest, since the
    /// caller works too. Negative after a lent place has been taken back. Always accessed
    /// `Relaxed`: it guards no data, and the fences of `idle` order it.
    vacancies: CachePadded<AtomicIsize>,
    /// Changes whenever the oldest open fork is a new one. A hint for thieves.
    pub(super) fork_serial: CachePadded<AtomicUsize>,
    owned: AtomicBool,
    registry: *const Registry,
}

// SAFETY: `registry` is only ever read, and points to the `Sync` value that holds this slot.
unsafe impl Send for Slot {}
// SAFETY: as for `Send`.
unsafe impl Sync for Slot {}

impl Slot {
    /// Makes a slot for `registry` to hold. The registry must already be at its final address.
    pub(super) fn new(registry: &Registry) -> Self {
        Self {
            forks: CachePadded::new(Forks::new(FORK_CAPACITY)),
            lineage: CachePadded::default(),
            stations: Stations::new(),
            sleeper: CachePadded::default(),
            vacancies: CachePadded::new(AtomicIsize::new(registry.num_threads() as isize - 1)),
            fork_serial: CachePadded::default(),
            owned: AtomicBool::new(false),
            registry,
        }
    }

    #[inline]
    pub(crate) fn registry(&self) -> &Registry {
        // SAFETY: the registry holds this slot, so it is alive, and it is in an `Arc`, unmoved.
        unsafe { &*self.registry }
    }

    #[inline]
    pub(super) fn try_own(&self) -> bool {
        // Acquire: pairs with the Release in `disown`, for the state that only an owner touches.
        !self.owned.load(Relaxed) && !self.owned.swap(true, Acquire)
    }

    #[inline]
    pub(super) fn disown(&self) {
        // Release: pairs with the Acquire in `try_own`.
        self.owned.store(false, Release);
    }

    /// Whether the owner may give this slot another lineage. Only the owner may ask.
    pub(super) fn has_no_open_work(&self) -> bool {
        self.forks.is_empty() && self.stations.none_reserved()
    }

    /// Publishes `job` as a fork, and returns its place.
    ///
    /// # Safety
    ///
    /// Only the owner may call this. `job` must stay valid until it is popped or its latch is set.
    #[inline]
    pub(super) unsafe fn push_fork(&self, job: *const Job) -> usize {
        // SAFETY: the caller is the owner.
        let (place, alone) = unsafe { self.forks.push(job) };
        if alone {
            // SAFETY: the caller is the owner.
            unsafe { self.announce_fork() };
        }
        place
    }

    /// # Safety
    ///
    /// Only the owner may call this.
    #[cold]
    unsafe fn announce_fork(&self) {
        self.fork_serial.store(self.fork_serial.load(Relaxed).wrapping_add(1), Relaxed);
        // SAFETY: the owner is itself running work of the slot's lineage.
        AbortOnUnwind::around(|| unsafe { self.registry().announce(self.lineage.get(), 1) });
    }

    /// The root of `lineage`, which is a slot of this pool. `None` only for a hint from a slot that
    /// has never been used.
    #[inline]
    pub(super) fn root_of(&self, lineage: Lineage) -> Option<&Slot> {
        // SAFETY: a lineage that was read from a slot has a root in the same pool, or a null one,
        // and slots live as long as their pool.
        unsafe { lineage.root.as_ref() }
    }

    /// The root of the work that is open in this slot.
    pub(super) fn root(&self) -> &Slot {
        self.root_of(self.lineage.get()).unwrap_or(self)
    }

    pub(super) fn vacancies(&self) -> isize {
        self.vacancies.load(Relaxed)
    }

    pub(super) fn fill_vacancy(&self) -> bool {
        self.vacancies.fetch_update(Relaxed, Relaxed, |free| (free > 0).then(|| free - 1)).is_ok()
    }

    pub(super) fn vacate(&self) {
        self.vacancies.fetch_add(1, Relaxed);
    }

    /// Lets one more worker join the current call while `body` runs, because this thread may not
    /// work on it meanwhile.
    pub(crate) fn lend_place<R>(&self, body: impl FnOnce() -> R) -> R {
        struct Lent<'a>(&'a Slot);
        impl Drop for Lent<'_> {
            fn drop(&mut self) {
                self.0.vacancies.fetch_sub(1, Relaxed);
            }
        }
        let lent = Lent(self.root());
        lent.0.vacate();
        body()
    }
}
