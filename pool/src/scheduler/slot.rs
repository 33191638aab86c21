//! One thread's place in a pool, where it publishes work.
//!
//! Slots belong to the pool and never move. A worker owns one for life, and a caller for as long as
//! its call may publish work. Invariant: **all open work in a slot has the slot's lineage.** A
//! thread that takes on other work while it has some open does so in a further slot, so nothing is
//! ever buried under work that its taker may not touch.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicUsize, fence};

use crossbeam_utils::CachePadded;

use super::age::Age;
use super::context::this_thread;
use super::forks::Forks;
use super::job::Job;
use super::latch::Sleeper;
use super::lineage::SharedLineage;
use super::owner::Owner;
use super::places::{Head, Places};
use super::registry::Registry;
use super::station::Stations;
use super::unwind::AbortOnUnwind;
use super::watch::Due;
use crate::tuning::FORK_CAPACITY;

pub(crate) struct Slot {
    pub(super) forks: CachePadded<Forks<Job>>,
    pub(super) lineage: CachePadded<SharedLineage>,
    pub(super) stations: Stations,
    pub(super) sleeper: CachePadded<Sleeper>,
    /// Those of the call that enters the pool at this slot.
    pub(super) places: CachePadded<Places>,
    pub(super) oldest_fork: CachePadded<OldestFork>,
    pub(super) age: CachePadded<Age>,
    /// An outside caller writes it in each call, and each visitor reads the fields below.
    owner: CachePadded<Owner>,
    /// The `Head` that `places` are ready for. `Relaxed`: only the owner writes it.
    head: AtomicU8,
    registry: *const Registry,
}

/// Hints for thieves.
#[derive(Default)]
pub(super) struct OldestFork {
    /// Changes whenever it is a new one that is not deferred.
    pub(super) serial: AtomicUsize,
    pub(super) due: Due,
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
            places: CachePadded::new(Places::new(Head::Caller)),
            oldest_fork: CachePadded::default(),
            age: CachePadded::default(),
            owner: CachePadded::default(),
            head: AtomicU8::new(Head::Caller as u8),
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
        self.owner.try_take(this_thread())
    }

    pub(super) fn is_this_threads(&self) -> bool {
        self.owner.is(this_thread())
    }

    /// Readies the places for a new call. Only the owner may call this.
    #[inline]
    pub(super) fn open_places(&self, head: Head) {
        // Workers write to the places in every call, so even reading them would miss the cache.
        if self.head.load(Relaxed) != head as u8 {
            self.head.store(head as u8, Relaxed);
            self.places.reset(head);
        }
    }

    /// Whether a thread that is no worker heads a call here, and works on it. It is a hint.
    pub(super) fn has_caller(&self) -> bool {
        self.is_headed_by(Head::Caller)
    }

    /// Whether the work here is a call that is handed over. It is a hint, unless that is pinned.
    pub(super) fn hands_over(&self) -> bool {
        self.is_headed_by(Head::HandsOver)
    }

    fn is_headed_by(&self, head: Head) -> bool {
        !self.owner.is_nobody()
            && self.head.load(Relaxed) == head as u8
            && self.lineage.get().is_in(&self.places)
    }

    #[inline]
    pub(super) fn disown(&self) {
        self.owner.give_up();
    }

    /// Whether the owner may give this slot another lineage. To any other thread it is a hint.
    pub(super) fn has_no_open_work(&self) -> bool {
        self.forks.is_empty() && self.stations.none_reserved()
    }

    /// Publishes `job` as a fork, and returns its place.
    ///
    /// # Safety
    ///
    /// Only the owner may call this. `job` must stay valid until a pop of it succeeds, or else
    /// until its latch is set.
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

    /// As `push_fork`, but workers leave the fork alone until the clock reads `due`, or until
    /// `end_deferral`. There must be no open fork.
    ///
    /// # Safety
    ///
    /// As for `push_fork`.
    #[inline]
    pub(super) unsafe fn push_deferred_fork(&self, job: *const Job, due: u64) -> usize {
        self.oldest_fork.due.set(due);
        // SAFETY: the caller is the owner.
        let (place, _) = unsafe { self.forks.push(job) };
        // SAFETY: the owner is itself running work of the slot's lineage.
        AbortOnUnwind::around(|| unsafe { self.registry().announce_deferred(&self.lineage, due) });
        place
    }

    /// Takes the fork at `place` back without running it, and says whether that came before any
    /// thief. `None` means that there is a newer fork, and that nothing was done.
    ///
    /// # Safety
    ///
    /// Only the owner may call this, for a fork of its own that it has not taken back yet.
    #[inline]
    pub(crate) unsafe fn withdraw(&self, place: usize) -> Option<bool> {
        // SAFETY: the caller is the owner, and this is its newest fork.
        (self.forks.next_place() == place + 1).then(|| unsafe { self.forks.pop(place) })
    }

    #[inline]
    pub(crate) fn has_open_forks(&self) -> bool {
        !self.forks.is_empty()
    }

    /// The owner or the thief of a deferred fork must call this once it is no longer open.
    #[inline]
    pub(crate) fn end_deferral(&self) {
        self.oldest_fork.due.clear();
    }

    /// Opens a deferred fork to workers now.
    ///
    /// # Safety
    ///
    /// Only the owner may call this.
    #[cold]
    pub(crate) unsafe fn hasten_fork(&self) {
        self.end_deferral();
        // Pairs with the fences of threads that are going to sleep. Loom cannot see it: a slot
        // needs a whole pool, which is too large to model.
        fence(SeqCst);
        // SAFETY: the caller is the owner.
        unsafe { self.announce_fork() };
    }

    /// # Safety
    ///
    /// Only the owner may call this.
    #[cold]
    unsafe fn announce_fork(&self) {
        let serial = &self.oldest_fork.serial;
        serial.store(serial.load(Relaxed).wrapping_add(1), Relaxed);
        // SAFETY: the owner is itself running work of the slot's lineage.
        AbortOnUnwind::around(|| unsafe { self.registry().announce(self.lineage.get(), 1) });
    }
}
