//! The pool-owned half of a loop, a scope or a team: its gate, and the seats that loops reuse.
//!
//! A slot has one station for each level of nesting. Its owner reserves the next one, sets an
//! [`Offer`] there, invites other threads, and closes it once they have left.

use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, fence};

use crossbeam_utils::CachePadded;

use super::gate::Gate;
use super::lineage::Lineage;
use super::places::Lender;
use super::registry::Registry;
use super::slot::Slot;
use super::table::Table;
use super::visit::Visit;
use super::wait::{self, Help};
use super::watch::Due;
use crate::shim::atomic;

thread_local! {
    /// How many offers this thread has made.
    static OFFERS: Cell<usize> = const { Cell::new(0) };
}

/// Work that several threads can take part in.
pub(crate) trait Offer: Sync {
    /// Does as much as this thread can get, and does not unwind. If it returns for lack of work,
    /// the invitation must have been retracted.
    fn work(&self, visit: &mut Visit<'_>);

    /// Starts to fetch what `work` will read, while the visitor is being admitted. That does harm
    /// where the owner is still writing it.
    fn prefetch(&self) {}

    /// Whether this is for the idle workers that have been drafted for it, and for nobody else.
    fn is_draft(&self) -> bool {
        false
    }

    /// Whether its owner is expected to finish it in less time than a visit takes.
    fn is_brief(&self) -> bool {
        false
    }
}

/// A pointer to an offer on its owner's stack, valid for as long as its holder is inside the gate.
#[derive(Clone, Copy)]
pub(super) struct OfferRef(pub(super) NonNull<dyn Offer>);

// SAFETY: it stands for a shared reference, and an `Offer` is `Sync`.
unsafe impl Send for OfferRef {}

/// One thread's share of a loop. The schedule gives the word its meaning.
#[derive(Default)]
pub(crate) struct Seat {
    pub(crate) taken: atomic::AtomicBool,
    pub(crate) word: atomic::AtomicU64,
    /// When its holder last claimed items. A hint for thieves.
    pub(crate) claimed_at: atomic::AtomicU64,
    /// The nanoseconds that its holder has spent in chunks.
    pub(crate) busy: atomic::AtomicU64,
}

/// It fills one cache line, and a slot keeps one for each level that it has ever nested to.
#[repr(align(64))]
pub(super) struct Station {
    pub(super) gate: Gate<OfferRef>,
    lender: Lender,
    /// The offer's `is_draft`. `Relaxed`, like the next three: the invitation releases it.
    is_draft: AtomicBool,
    /// The place of the slot's next fork when the offer was set.
    forks_before: AtomicU32,
    /// Zero, unless the offer is expected to end before a visitor could help. It then differs from
    /// that of its thread's last such offer.
    pub(super) brief_serial: AtomicUsize,
    pub(super) due: Due,
    seats: OnceLock<Box<Table<CachePadded<Seat>>>>,
}

impl Station {
    fn new() -> Self {
        Self {
            gate: Gate::new(),
            lender: Lender::default(),
            is_draft: AtomicBool::new(false),
            forks_before: AtomicU32::new(0),
            brief_serial: AtomicUsize::new(0),
            due: Due::default(),
            seats: OnceLock::new(),
        }
    }

    /// Whether `slot`, whose station this is, may have an open fork that is older than the offer.
    pub(super) fn is_behind_a_fork(&self, slot: &Slot) -> bool {
        let forks_before = self.forks_before.load(Relaxed) as usize;
        forks_before > 0 && slot.forks.oldest_place() < forks_before
    }

    /// Whether a team is behind the gate. It is a hint, except to a thread that is inside.
    pub(super) fn is_draft(&self) -> bool {
        self.is_draft.load(Relaxed)
    }

    /// The lineage of the work behind the gate. This station must be one of `slot`'s, and have been
    /// reserved at some time.
    pub(super) fn lineage(&self, slot: &Slot) -> Lineage {
        // SAFETY: the lineage is read from a slot that has been used, and is borrowed.
        unsafe { slot.lineage.get().under(&self.lender) }
    }
}

/// A slot's stations, outermost first.
pub(super) struct Stations {
    first: CachePadded<Station>,
    deeper: Table<Station>,
    /// How many of `deeper` a searcher must look at. `Relaxed`: it is raised before the invitation,
    /// so the fence that ends `Gate::invite` covers both.
    deeper_in_use: CachePadded<AtomicUsize>,
    /// How many are reserved. Only the owner writes this.
    reserved: CachePadded<AtomicUsize>,
}

impl Stations {
    pub(super) fn new() -> Self {
        Self {
            first: CachePadded::new(Station::new()),
            deeper: Table::new(),
            deeper_in_use: CachePadded::default(),
            reserved: CachePadded::default(),
        }
    }

    pub(super) fn none_reserved(&self) -> bool {
        self.reserved.load(Relaxed) == 0
    }

    /// The stations that may be in use, outermost first.
    pub(super) fn in_use(&self) -> impl Iterator<Item = &Station> {
        let deeper = (0..self.deeper_in_use.load(Relaxed)).filter_map(|at| self.deeper.get(at));
        std::iter::once(&*self.first).chain(deeper)
    }

    /// Those whose gates invite.
    pub(super) fn inviting(&self) -> impl Iterator<Item = &Station> {
        self.in_use().filter(|station| station.gate.is_inviting())
    }
}

/// One call's hold on a station. Threads that work for the call share it.
///
/// Nothing that invites may be called before `set_offer`.
pub(crate) struct Reservation<'a> {
    slot: &'a Slot,
    station: &'a Station,
    level: usize,
}

impl<'a> Reservation<'a> {
    /// Reserves the next station of `slot`.
    ///
    /// # Safety
    ///
    /// This thread must own `slot`, and must drop the reservation itself, before any earlier one.
    #[inline]
    pub(crate) unsafe fn new(slot: &'a Slot) -> Self {
        let stations = &slot.stations;
        let level = stations.reserved.load(Relaxed);
        let station = match level.checked_sub(1) {
            None => &*stations.first,
            Some(deeper) => stations.deeper.get_or_make(deeper, Station::new),
        };
        stations.reserved.store(level + 1, Relaxed);
        Self { slot, station, level }
    }

    pub(crate) fn registry(&self) -> &'a Registry {
        self.slot.registry()
    }

    pub(crate) fn seats(&self) -> &'a Table<CachePadded<Seat>> {
        self.station.seats.get_or_init(new_seats)
    }

    /// Sets what invited threads will work on.
    ///
    /// # Safety
    ///
    /// Only the reserving thread may call this, once, before any invitation. `offer` must stay
    /// valid, and the reservation alive, until that thread has seen the gate quiet for good.
    #[inline]
    pub(crate) unsafe fn set_offer(&self, offer: &impl Offer) {
        let station = self.station;
        station.is_draft.store(offer.is_draft(), Relaxed);
        let forks_before = u32::try_from(self.slot.forks.next_place()).unwrap_or(u32::MAX);
        station.forks_before.store(forks_before, Relaxed);
        station.due.clear();
        // Searchers watch this line, so counting on from it would wait for a cache miss.
        OFFERS.set(OFFERS.get().wrapping_add(1));
        station.brief_serial.store(if offer.is_brief() { OFFERS.get() } else { 0 }, Relaxed);
        let in_use = &self.slot.stations.deeper_in_use;
        if in_use.load(Relaxed) < self.level {
            in_use.store(self.level, Relaxed);
        }
        // SAFETY: this erases only the lifetime, which the caller upholds.
        let offer = unsafe {
            std::mem::transmute::<NonNull<dyn Offer + '_>, NonNull<dyn Offer>>(NonNull::from(offer))
        };
        // SAFETY: the last call to use this station saw it quiet, and this one has not invited.
        unsafe { self.station.gate.set_offer(OfferRef(offer)) };
    }

    /// Lends this thread's place to the offer while `body` runs, which must not unwind.
    pub(crate) fn lend_place(&self, body: impl FnOnce()) {
        self.station.lender.set(true);
        body();
        self.station.lender.set(false);
    }

    /// Invites other threads, of which the offer can use `wanted`.
    pub(crate) fn invite(&self, wanted: usize) {
        self.station.gate.invite();
        self.announce(wanted);
    }

    /// Invites the `drafted` workers. They need no places, and no waiter may stand in for one.
    pub(super) fn call_up(&self, drafted: usize) {
        self.station.gate.invite();
        self.slot.registry().wake(drafted);
    }

    /// Makes sure that threads are invited for work that has just been queued.
    #[inline]
    pub(crate) fn invite_for_new_work(&self) {
        if self.station.gate.invite_for_new_work() {
            self.announce(1);
        }
    }

    /// Makes the standing invitation deferred work, which is `due` at that reading of the clock.
    pub(crate) fn defer(&self, due: u64) {
        self.station.due.set(due);
        // Pairs with the fences of threads that are going to sleep. Loom cannot see it: a
        // reservation needs a whole pool, which is too large to model.
        fence(SeqCst);
        // SAFETY: the reservation is alive, so its call is unfinished, and the slot has its
        // lineage.
        unsafe { self.registry().announce_deferred(&self.slot.lineage, due) };
    }

    /// Invites `wanted` more threads now, to an offer that may have been deferred.
    pub(crate) fn hasten(&self, wanted: usize) {
        self.station.due.clear();
        self.invite(wanted);
    }

    pub(crate) fn retract(&self) {
        self.station.gate.retract();
    }

    /// Lets those who leave come back. Only a thread inside the gate may call this, and the owner
    /// must call `shut` after it, before it waits.
    pub(crate) fn set_ajar(&self) {
        self.station.gate.set_ajar();
    }

    pub(crate) fn shut(&self) {
        self.station.gate.shut();
    }

    /// Retracts the invitation unless `has_work`, and returns whether it stands.
    pub(crate) fn retract_unless(&self, has_work: impl FnOnce() -> bool) -> bool {
        let more = self.station.gate.retract_unless(has_work);
        if more {
            self.announce(1);
        }
        more
    }

    /// Waits until the gate is quiet, and returns `true`; or until it invites, and returns `false`.
    ///
    /// # Safety
    ///
    /// Only the reserving thread may call this.
    pub(crate) unsafe fn wait_while_others_work(&self) -> bool {
        let gate = &self.station.gate;
        let has_news = || gate.is_quiet() || gate.is_inviting();
        wait::until(self.slot, gate.call(), Help::Anywhere, &has_news);
        gate.is_quiet()
    }

    /// Waits until the gate is quiet, and gives `help` meanwhile.
    ///
    /// # Safety
    ///
    /// Only the reserving thread may call this.
    pub(crate) unsafe fn wait_until_quiet(&self, help: Help) {
        // SAFETY: passed on to the caller. The last to leave the gate wakes the owner.
        unsafe { self.wait_until(help, &|| self.station.gate.is_quiet()) };
    }

    /// Waits until `done`, and gives `help` meanwhile. A thread inside the gate must `wake_owner`
    /// when it makes that true.
    ///
    /// # Safety
    ///
    /// Only the reserving thread may call this.
    pub(crate) unsafe fn wait_until(&self, help: Help, done: &dyn Fn() -> bool) {
        wait::until(self.slot, self.station.gate.call(), help, done);
    }

    pub(crate) fn wake_owner(&self) {
        // Pairs with the fence in `Sleeper::sleep_unless`. Loom cannot see it: a reservation needs
        // a whole pool, which is too large to model.
        fence(SeqCst);
        self.slot.sleeper.wake(self.station.gate.call());
    }

    fn announce(&self, wanted: usize) {
        self.slot.sleeper.wake(self.station.gate.call());
        // SAFETY: the reservation is alive, so its call is unfinished, and the slot has its
        // lineage.
        unsafe { self.slot.registry().announce(self.station.lineage(self.slot), wanted) };
    }
}

#[cold]
#[inline(never)]
fn new_seats() -> Box<Table<CachePadded<Seat>>> {
    Box::new(Table::new())
}

impl Drop for Reservation<'_> {
    #[inline]
    fn drop(&mut self) {
        if !self.station.gate.is_quiet() {
            // Only a panic in the scheduler leads here, with threads still using this stack.
            drop(super::unwind::AbortOnUnwind);
        }
        let stations = &self.slot.stations;
        stations.reserved.store(self.level, Relaxed);
        let outer = self.level.saturating_sub(1);
        if stations.deeper_in_use.load(Relaxed) > outer {
            stations.deeper_in_use.store(outer, Relaxed);
        }
    }
}
