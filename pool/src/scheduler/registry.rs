//! The state that all threads of one pool share.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock, Weak};

use crossbeam_utils::CachePadded;

use super::config::{Config, MAX_WORKERS};
use super::detached::Detached;
use super::idle::{Crew, Idle};
use super::lineage::{Lineage, SharedLineage};
use super::open::Desks;
use super::roster::Roster;
use super::sharing::Sharing;
use super::slot::Slot;
use super::table::Table;
use super::unwind::{PanicSink, catch};
use super::watch::Watch;
use super::{context, search};
use crate::os::cpus::{self, Mask};
use crate::os::fork;
use crate::shim::atomic::AtomicUsize;

pub(crate) struct Registry {
    pub(super) config: Config,
    /// The pool's `n`. `Relaxed`: it guards no data, and a fence follows each change.
    pub(super) size: AtomicUsize,
    /// That of the process which made the pool.
    generation: usize,
    /// How many CPUs the pool's maker could use, and which.
    pub(super) cpus: usize,
    pub(super) mask: Mask,
    pub(super) idle: Idle,
    pub(super) watch: CachePadded<Watch>,
    pub(super) roster: CachePadded<Roster>,
    /// The slots of workers and callers alike.
    slots: Table<Slot>,
    /// One more than the highest slot that was ever owned. `Relaxed`: it is raised before that slot
    /// publishes anything, so the publisher's fence covers it.
    slots_in_use: AtomicUsize,
    /// Threads that sleep on a call and would help its descendants here. `Relaxed`: the fence in
    /// `Sleeper::sleep_unless` follows each increment.
    pub(super) sleeping_helpers: CachePadded<AtomicUsize>,
    /// The calls of `keep_warm` in progress. `Relaxed`: it is a hint.
    pub(super) warm: AtomicUsize,
    pub(super) sharing: CachePadded<Sharing>,
    pub(super) detached: Detached,
    /// Only a pool that has had open work has them.
    pub(super) desks: OnceLock<Desks>,
    this: Weak<Self>,
}

impl Registry {
    /// Makes a pool for `size` workers, and starts none.
    pub(super) fn new(size: usize, config: Config) -> Arc<Self> {
        fork::watch(context::leave_parents_pools);
        let registry = Arc::new_cyclic(|this| Self {
            cpus: config.cpus.unwrap_or_else(cpus::usable),
            config,
            size: AtomicUsize::new(size),
            generation: fork::generation(),
            mask: Mask::of_this_thread(),
            idle: Idle::new(MAX_WORKERS),
            watch: CachePadded::default(),
            roster: CachePadded::new(Roster::new(size)),
            slots: Table::new(),
            slots_in_use: AtomicUsize::new(0),
            sleeping_helpers: CachePadded::default(),
            warm: AtomicUsize::new(0),
            sharing: CachePadded::default(),
            detached: Detached::new(),
            desks: OnceLock::new(),
            this: this.clone(),
        });
        registry.roster().recount();
        registry
    }

    pub(super) fn share(&self) -> Arc<Self> {
        self.this.upgrade().expect("a borrowed registry has an owner")
    }

    #[inline]
    pub(crate) fn num_threads(&self) -> usize {
        self.size.load(Relaxed)
    }

    #[inline]
    pub(crate) fn cpus(&self) -> usize {
        self.cpus
    }

    pub(crate) fn searchers(&self) -> usize {
        self.idle.searchers()
    }

    /// Whether this is the copy that the child of a `fork` has of its parent's pool.
    #[inline]
    pub(super) fn is_inherited(&self) -> bool {
        self.generation != fork::generation()
    }

    /// Makes this thread the owner of a free slot, the one at `hint` if possible. Returns its
    /// index.
    #[inline]
    pub(super) fn own_slot(&self, hint: usize) -> (usize, &Slot) {
        if hint < self.slots_in_use() {
            if let Some(slot) = self.slots.get(hint).filter(|slot| slot.try_own()) {
                return (hint, slot);
            }
        }
        self.own_lowest_slot()
    }

    #[cold]
    fn own_lowest_slot(&self) -> (usize, &Slot) {
        let mut index = 0;
        loop {
            let slot = self.slots.get_or_make(index, || Slot::new(self));
            if slot.try_own() {
                self.slots_in_use.fetch_max(index + 1, Relaxed);
                return (index, slot);
            }
            index += 1;
        }
    }

    #[inline]
    pub(super) fn slots_in_use(&self) -> usize {
        self.slots_in_use.load(Relaxed)
    }

    /// Every slot that may have work, beginning at `start` and wrapping round.
    pub(super) fn slots_from(&self, start: usize) -> impl Iterator<Item = &Slot> {
        let len = self.slots_in_use();
        let start = start.min(len);
        (start..len).chain(0..start).filter_map(|index| self.slots.get(index))
    }

    /// Whether work of `lineage` goes back to a call that began in this pool.
    pub(super) fn is_origin_of(&self, lineage: Lineage) -> bool {
        self.slots_from(0).any(|slot| ptr::from_ref(&*slot.places).addr() == lineage.origin)
    }

    /// Wakes those who could take newly published work, of which there is enough for `wanted`
    /// threads. A `SeqCst` fence must separate this from the publishing.
    ///
    /// # Safety
    ///
    /// `lineage` must be that of work in this pool that stays unfinished during the call.
    pub(super) unsafe fn announce(&self, lineage: Lineage, wanted: usize) {
        self.sharing.note(lineage.ambient.priority());
        if self.idle.needs_wake(wanted) {
            // SAFETY: the lineage is that of work in this pool.
            let room = unsafe { lineage.room(self) };
            // With no vacancy, the next worker to leave the call will search, and find this work.
            self.wake(wanted.min(room.vacancies()).min(self.most_pollers()));
        }
        if let Some(desks) = self.desks.get() {
            desks.wake_holders_for(lineage.is_open);
        }
        if self.sleeping_helpers.load(Relaxed) > 0 {
            // SAFETY: passed on to the caller.
            unsafe { lineage.wake_ancestors() };
        }
    }

    /// As `announce`, for deferred work. Threads that wait for a call have no watch, and may take it
    /// at once.
    ///
    /// # Safety
    ///
    /// As for `announce`.
    #[inline]
    pub(super) unsafe fn announce_deferred(&self, lineage: &SharedLineage, due: u64) {
        let wanted = usize::from(self.watch.renew(due));
        if wanted > 0 || self.desks.get().is_some() || self.sleeping_helpers.load(Relaxed) > 0 {
            // SAFETY: passed on to the caller.
            unsafe { self.announce(lineage.get(), wanted) };
        }
    }

    /// Wakes or starts workers until `wanted` are searching. A `SeqCst` fence must separate this
    /// from the publishing of the work.
    pub(super) fn wake(&self, wanted: usize) {
        self.idle.wake(wanted, self);
    }

    /// Wakes a worker if work that none could take has become open to one, by a step that is no
    /// searcher's.
    pub(super) fn wake_for_freed_work(&self) {
        self.idle.wake_for_freed_work(self);
    }

    /// Runs user code that has no caller to take its panic.
    pub(crate) fn run_unobserved(&self, body: impl FnOnce()) {
        if let Err(payload) = catch(body) {
            self.panic_sink().take(payload);
        }
    }

    pub(crate) fn panic_sink(&self) -> PanicSink {
        PanicSink(self.config.panic_handler.clone())
    }
}

impl Crew for Registry {
    fn has_work(&self) -> bool {
        search::has_work(self)
    }

    fn start_worker(&self) -> bool {
        self.roster().start_for_wake()
    }

    fn count_wake(&self) {
        // SAFETY: the reference stays within this call.
        if let Some(home) = unsafe { context::home() } {
            home.counters.wakes_sent.bump();
        }
    }
}
