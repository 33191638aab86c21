//! How calls share the workers when there are too few: who leaves what, and who stands aside.
//!
//! Between chunks and between tasks, a worker *looks up* now and then. If no worker is in reserve,
//! it leaves its call for the first of these that it sees:
//!
//! 1. work of a higher priority;
//! 2. work of its own priority that has no thread at all: a detached task, or a call handed over;
//! 3. a call of its own priority that has at least two threads fewer.
//!
//! It never runs that work on top of its own, which would keep the owner waiting for a stranger. To
//! get back into a loop, it keeps a [`Ticket`].
//!
//! A thread in background work that has nowhere to go *stands aside*: it naps while normal work is
//! short of CPUs. It may hold a lock that the normal work needs, so it naps only so long.
//!
//! All of this is policy, decided from hints that are read `Relaxed`. No call's end depends on it.

use std::cell::Cell;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::thread;

use super::blocking::blocking;
use super::context::{self, Home};
use super::lineage::Lineage;
use super::places::Room;
use super::registry::Registry;
use super::search::Seeker;
use super::slot::Slot;
use super::station::Station;
use super::visit::Found;
use crate::ambient::{AmbientRef, Priority};
use crate::os::clock;
use crate::tuning::{
    ANSWER_NANOS, AWAKE_NANOS, LOOK_UP_NANOS, LOOK_UP_NANOS_PER_SLOT, NAP, NAPS, UNTIMED_TASKS,
};

thread_local! {
    /// The clock when this thread last ended its naps.
    static WOKE_AT: Cell<u64> = const { Cell::new(0) };
}

#[derive(Default)]
pub(super) struct Sharing {
    /// Whether there has ever been background work. Until then, one search serves both priorities.
    has_background: AtomicBool,
    /// When a worker set out to leave a call, so that not all leave for the same work; or zero. It
    /// lapses, since user code runs on the way out.
    answered_at: AtomicU64,
    /// The threads that stand aside.
    napping: AtomicUsize,
}

impl Sharing {
    #[inline]
    pub(super) fn note(&self, priority: Priority) {
        if priority == Priority::Background && !self.has_background() {
            self.has_background.store(true, Relaxed);
        }
    }

    #[inline]
    pub(super) fn has_background(&self) -> bool {
        self.has_background.load(Relaxed)
    }

    /// Says that the worker which had `reason` has acted on it, or will not.
    pub(super) fn settle(&self, reason: Reason) {
        if !matches!(reason, Reason::Surplus) {
            self.answered_at.store(0, Relaxed);
        }
    }
}

/// Why a worker leaves a call early.
#[derive(Clone, Copy)]
pub(super) enum Reason {
    Surplus,
    Detached,
    Call { slot: usize },
}

pub(super) struct Departure<'a> {
    pub(super) reason: Reason,
    pub(super) ticket: Option<Ticket<'a>>,
}

/// A worker's way back into a loop that it left. By then the gate may be another call's.
pub(super) struct Ticket<'a> {
    victim: &'a Slot,
    station: &'a Station,
    pub(super) priority: Priority,
    left_at: u64,
}

impl<'a> Ticket<'a> {
    pub(super) fn new(victim: &'a Slot, station: &'a Station, priority: Priority) -> Self {
        Self { victim, station, priority, left_at: clock::now() }
    }

    /// Whether the worker has been away for long enough that the loop comes before other work.
    pub(super) fn is_due(&self) -> bool {
        clock::now().abs_diff(self.left_at) > self.victim.registry().look_up_nanos()
    }

    pub(super) fn is_for_same_gate(&self, other: &Self) -> bool {
        ptr::eq(self.station, other.station)
    }

    /// Goes back in. The error says whether the ticket is worth keeping.
    pub(super) fn redeem(&self) -> Result<Found<'a>, bool> {
        let offer = self.station.gate.enter_again().ok_or(false)?;
        Seeker::ANY_WORKER.inside(self.victim, self.station, offer, true).ok_or(true)
    }
}

impl Home<'_> {
    /// Whether this worker should leave its `room`. A `Reason` must be settled.
    pub(super) fn reason_to_leave(
        &self,
        room: Room<'_>,
        own: Priority,
        evens_out: bool,
    ) -> Option<Reason> {
        let registry = self.registry;
        if registry.roster.is_surplus(self.index) {
            return Some(Reason::Surplus);
        }
        let (now, answered_at) = (clock::now(), registry.sharing.answered_at.load(Relaxed));
        if registry.idle.has_reserve() || now.abs_diff(answered_at) < ANSWER_NANOS {
            return None;
        }
        let comes_first = |(priority, other): (Priority, Room<'_>)| {
            let is_own = ptr::eq(other.places, room.places);
            let is_short = other.taken() <= 0 || evens_out && other.taken() + 1 < room.taken();
            priority > own && (is_own || other.vacancies() > 0)
                || priority == own && !is_own && is_short
        };
        let is_queued = |priority| priority >= own && registry.offers_detached(priority);
        let is_injected = || {
            registry.desks.get().is_some_and(|desks| desks.has_injected() && desks.has_vacancy())
        };
        let reason = if Priority::DESCENDING.into_iter().any(is_queued) || is_injected() {
            Reason::Detached
        } else {
            Reason::Call {
                slot: registry.slots_from(0).position(|slot| offers(slot).any(comes_first))?,
            }
        };
        let answer =
            registry.sharing.answered_at.compare_exchange(answered_at, now, Relaxed, Relaxed);
        answer.is_ok().then_some(reason)
    }
}

/// The priority and the room of each piece of work in `slot` that more threads could join.
fn offers(slot: &Slot) -> impl Iterator<Item = (Priority, Room<'_>)> {
    let stations = slot.stations.inviting().filter(|it| !it.is_draft() && !it.due.is_pending());
    let has_forks = !slot.forks.is_empty() && !slot.oldest_fork.due.is_pending();
    let forks = has_forks.then(|| slot.lineage.get());
    let describe = |lineage: Lineage| {
        // SAFETY: the slot has had open work, so it has been used.
        (lineage.ambient.priority(), unsafe { lineage.room(slot.registry()) })
    };
    stations.map(|station| station.lineage(slot)).chain(forks).map(describe)
}

impl Registry {
    /// The time between one thread's looks. It grows with what there is to look at.
    pub(crate) fn look_up_nanos(&self) -> u64 {
        LOOK_UP_NANOS + LOOK_UP_NANOS_PER_SLOT * self.slots_in_use() as u64
    }

    /// Whether a detached task of `priority` is open to workers. No more background tasks start
    /// while one stands aside, or each would bring in a spare for the next.
    pub(super) fn offers_detached(&self, priority: Priority) -> bool {
        self.detached.has(priority)
            && (priority == Priority::Normal || self.sharing.napping.load(Relaxed) == 0)
    }

    /// Whether a look-up could find a reason for this thread to leave its call.
    pub(crate) fn may_want_this_worker(&self) -> bool {
        // SAFETY: the reference stays within this call.
        let home = unsafe { context::home() };
        home.is_some_and(|home| !self.idle.has_reserve() || self.roster.is_surplus(home.index))
    }

    /// If this thread's work is in the background, naps while it is in the way of normal work.
    #[inline]
    pub(crate) fn stand_aside(&self) {
        if AmbientRef::current().priority() == Priority::Background {
            self.nap();
        }
    }

    #[cold]
    fn nap(&self) {
        let napping = &self.sharing.napping;
        let is_rested = clock::now().abs_diff(WOKE_AT.get()) < AWAKE_NANOS;
        // A thread that has normal work to publish may be waiting for this CPU.
        thread::yield_now();
        if !clock::EXISTS
            || is_rested
            || !self.is_crowded(napping.load(Relaxed)) && !self.is_starving()
        {
            return;
        }
        napping.fetch_add(1, Relaxed);
        let is_needed = || self.is_crowded(napping.load(Relaxed) - 1) || self.is_starving();
        let mut naps = (0..NAPS).take_while(|_| is_needed()).map(|_| thread::sleep(NAP));
        // A worker that can leave gets one nap's time to do so, before a spare is started.
        if naps.any(|()| self.is_starving()) {
            blocking(|| naps.for_each(drop));
        }
        napping.fetch_sub(1, Relaxed);
        WOKE_AT.set(clock::now());
        self.wake_for_freed_work();
    }

    /// Whether normal work has no thread at all, and no worker is in reserve.
    fn is_starving(&self) -> bool {
        let waits =
            |(priority, room): (_, Room<'_>)| priority == Priority::Normal && room.taken() <= 0;
        !self.idle.has_reserve()
            && (self.detached.has(Priority::Normal)
                || self.slots_from(0).flat_map(offers).any(waits))
    }

    /// Whether a normal call is running, and more threads are than the pool's size, less `napping`.
    fn is_crowded(&self, napping: usize) -> bool {
        let open = || self.slots_from(0).filter(|slot| !slot.has_no_open_work());
        let lineages = || open().map(|slot| slot.lineage.get());
        let callers = self.slots_from(0).filter(|slot| slot.has_caller()).count();
        callers > self.idle.free() + self.idle.startable() + napping
            && lineages().any(|lineage| lineage.ambient.priority() == Priority::Normal)
    }
}

/// Says when it is time to look up, between tasks that may be too short to read the clock for each.
pub(crate) struct Lookout {
    /// The tasks until the clock is read, and between the last two readings.
    left: u32,
    stride: u32,
    /// The clock at the last look, or zero before the first reading.
    looked_at: u64,
}

impl Lookout {
    #[inline]
    pub(crate) fn new() -> Self {
        Self { left: 1, stride: 1, looked_at: 0 }
    }

    /// Counts a finished task.
    #[inline]
    pub(crate) fn is_due(&mut self, registry: &Registry) -> bool {
        self.left -= 1;
        self.left == 0 && self.read_clock(registry)
    }

    fn read_clock(&mut self, registry: &Registry) -> bool {
        let now = clock::now();
        let is_first = self.looked_at == 0;
        let is_due = !is_first && now.abs_diff(self.looked_at) > registry.look_up_nanos();
        if is_first || is_due {
            self.looked_at = now;
        }
        self.stride = if is_first || is_due {
            self.stride.div_ceil(4)
        } else {
            (2 * self.stride).min(UNTIMED_TASKS)
        };
        self.left = self.stride;
        is_due
    }
}
