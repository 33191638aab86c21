//! A worker's life: start, search, run, spin, sleep, leave.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use tracing::Level;
use tussah_sync::{Backoff, Waiter};

use super::config::Handler;
use super::context::{self, Home};
use super::counters::{Counters, Pin};
use super::forks::Effort;
use super::idle::Crew;
use super::open::{Desks, WorkersTurn};
use super::races::race_point;
use super::registry::Registry;
use super::search::Seeker;
use super::sharing::{Departure, Reason, Ticket};
use super::slot::Slot;
use super::spin::Patience;
use super::unwind::{AbortOnUnwind, catch, discard};
use super::visit::Found;
use super::watch::Woken;
use crate::ambient::{Priority, trace};
use crate::os::clock;
use crate::tuning::{FIRST_WORKER_GRACE, OWN_TASKS, UNTIMED_POLLS};

/// Works for `registry` until it is surplus. It comes as a searcher.
pub(super) fn run(registry: &Registry, index: usize, counters: &Counters) {
    static SERIALS: AtomicUsize = AtomicUsize::new(1);
    // Relaxed: the numbers only have to differ.
    let serial = SERIALS.fetch_add(1, Relaxed);
    let home = Home { registry, index, serial, counters, is_blocking: Cell::new(false) };
    let live = |slot: &Slot| {
        let tickets = Vec::new();
        let mut worker = Worker {
            registry,
            home: &home,
            slot,
            turn: index,
            tickets,
            errand: None,
            prefers_open: false,
            patience: Patience::default(),
            idle_at: Some(0),
        };
        worker.start();
        worker.note_idle();
        worker.serve();
        race_point();
        worker.note_idle();
        registry.idle.stop_searching(registry);
        worker.call(&registry.config.exit_handler);
    };
    AbortOnUnwind::around(|| context::as_worker(&home, live));
}

struct Worker<'a> {
    registry: &'a Registry,
    home: &'a Home<'a>,
    /// The current slot. At top level it has no open work.
    slot: &'a Slot,
    /// Advances with each piece of work, so that every slot gets looked at first in turn, and none
    /// starves.
    turn: usize,
    /// For the loops that it has left, oldest first.
    tickets: Vec<Ticket<'a>>,
    /// Why it has just left a call. That work comes before any ticket, or a worker with two tickets
    /// would go back and forth between them.
    errand: Option<Reason>,
    prefers_open: bool,
    patience: Patience,
    /// The last reading of the clock, unless the worker counts as busy. Reading it on the way to
    /// work would delay every call, so it is read while there is none.
    idle_at: Option<u64>,
}

impl<'a> Worker<'a> {
    fn start(&self) {
        let Self { registry, home, .. } = *self;
        if home.index == 0 && !registry.config.hands_over {
            // Let a tiny loop end, rather than join it and start a second worker for it.
            let mut grace =
                Backoff::new(registry.config.first_worker_grace.unwrap_or(FIRST_WORKER_GRACE));
            let is_call = || !Priority::DESCENDING.into_iter().any(|at| registry.detached.has(at));
            while registry.idle.startable() > 0
                && is_call()
                && registry.has_work()
                && grace.snooze()
            {}
        }
        let pin = self.pin();
        home.counters.set_pin(pin);
        if pin == Pin::Failed || registry.config.start_handler.is_some() {
            // User code may block, so no publisher may rely on this worker meanwhile.
            registry.idle.stop_searching(registry);
            if pin == Pin::Failed {
                let worker = home.index;
                discard(catch(
                    || tracing::warn!(target: "tussah::worker", worker, "could not pin"),
                ));
            }
            self.call(&registry.config.start_handler);
            registry.idle.start_searching();
        }
        registry.idle.become_free();
        registry.roster().ready(home.index);
    }

    fn pin(&self) -> Pin {
        let Some(pins) = &self.registry.config.pins else { return Pin::Off };
        let mask = &self.registry.mask;
        let cpus = if pins.is_empty() { mask.cpus() } else { pins };
        let cpu = self.home.index.checked_rem(cpus.len()).map(|turn| cpus[turn]);
        cpu.filter(|&cpu| mask.pin(cpu)).map_or(Pin::Failed, Pin::Cpu)
    }

    fn call(&self, handler: &Handler<usize>) {
        if let Some(handler) = handler {
            self.registry.run_unobserved(|| handler(self.home.index));
        }
    }

    fn is_surplus(&self) -> bool {
        self.registry.roster.is_surplus(self.home.index)
    }

    /// Returns as a searcher that is not free.
    fn serve(&mut self) {
        let (mut waiter, mut is_roused) = (self.registry.idle.waiter(), false);
        while !(self.is_surplus() && self.registry.roster().try_leave(self.home.index)) {
            if !is_roused && self.poll() || self.is_surplus() || self.run_one(Effort::Thorough) {
                is_roused = false;
            } else {
                race_point();
                is_roused = self.sleep(&mut waiter, is_roused);
            }
        }
    }

    /// Looks for work until it has run some or its time to spin is up.
    fn poll(&mut self) -> bool {
        let registry = self.registry;
        if self.run_one(Effort::Glance) {
            return true;
        }
        let (most, mut snooze) =
            (self.patience.most_pollers(registry), self.patience.spin(registry));
        let mut misses = 0_u32;
        while registry.idle.searchers() <= most && !self.is_surplus() && snooze() {
            misses = misses.saturating_add(1);
            if misses % UNTIMED_POLLS == 0 || misses > UNTIMED_POLLS * UNTIMED_POLLS {
                self.note_idle();
            }
            if self.run_one(Effort::Glance) {
                self.patience.rewarded();
                return true;
            }
        }
        false
    }

    fn note_idle(&mut self) -> u64 {
        let now = clock::exact();
        if self.idle_at.replace(now).is_none() {
            self.home.counters.end_busy(now);
        }
        now
    }

    #[inline]
    fn note_busy(&mut self) {
        if let Some(since) = self.idle_at.take() {
            self.home.counters.begin_busy(since);
        }
    }

    /// Returns whether only an alarm has woken it, now or if it `was_roused` before. It then does not
    /// spin: a stream of tiny loops often looks like work for a moment.
    fn sleep(&mut self, waiter: &mut Waiter<'_>, was_roused: bool) -> bool {
        let since = self.note_idle();
        let Home { registry, counters, .. } = *self.home;
        if trace::is_on() {
            self.report_parking();
        }
        let (mut has_slept, mut is_roused) = (false, was_roused);
        loop {
            let may_sleep = || {
                let may_sleep = !registry.summons(self.home.index)
                    && !registry.is_summoned_dozing()
                    && !registry.has_work();
                race_point();
                if may_sleep && !std::mem::replace(&mut has_slept, true) {
                    counters.parks.bump();
                }
                may_sleep
            };
            counters.is_dozing.store(true, Relaxed);
            let woken = registry.watch.sleep((&registry.idle, registry), waiter, may_sleep);
            counters.is_dozing.store(false, Relaxed);
            is_roused = woken == Woken::AfterAlarm || woken == Woken::Early && is_roused;
            if woken != Woken::AfterAlarm {
                break;
            }
        }
        let now = self.note_idle();
        if has_slept {
            counters.wakes.bump();
            self.patience.slept(now - since);
        } else if registry.is_summoned_dozing() {
            thread::yield_now();
        }
        is_roused
    }

    /// The subscriber is user code, so no publisher and no team may rely on this worker meanwhile.
    #[cold]
    fn report_parking(&self) {
        let Home { registry, index, .. } = *self.home;
        let is_wanted = catch(|| tracing::event_enabled!(target: "tussah::worker", Level::TRACE));
        if is_wanted.map_err(discard) == Ok(true) && registry.roster().step_out(index) {
            registry.idle.stop_searching(registry);
            discard(catch(|| tracing::trace!(target: "tussah::worker", worker = index, "parking")));
            registry.idle.start_searching();
            registry.idle.become_free();
            registry.roster().ready(index);
        }
    }

    fn run_one(&mut self, effort: Effort) -> bool {
        if self.registry.desks.get().is_some_and(|desks| desks.summons(self.home.index))
            && self.run_open()
        {
            return true;
        }
        let errand = self.errand.take();
        let ran = if self.registry.sharing.has_background() {
            Priority::DESCENDING
                .into_iter()
                .any(|priority| self.run_at(priority, priority, errand, effort))
        } else {
            self.run_at(Priority::Normal, Priority::Background, errand, effort)
        };
        if !ran {
            self.home.counters.failed_steals.bump();
        }
        ran
    }

    /// Runs a detached task or an old loop of `priority`, or part of a call of at `least` that.
    fn run_at(
        &mut self,
        priority: Priority,
        least: Priority,
        errand: Option<Reason>,
        effort: Effort,
    ) -> bool {
        let is_free_to_choose = !matches!(errand, Some(Reason::Call { .. }));
        let heeds_queues = is_free_to_choose && priority == Priority::Normal;
        let (registry, seeker) = (self.registry, Seeker::Worker { least, heeds_queues });
        let start = match errand {
            Some(Reason::Detached) if self.run_queued(priority) => return true,
            Some(Reason::Call { slot }) => slot,
            _ if self.go_back(priority, Ticket::is_due) => return true,
            _ => self.turn % registry.slots_in_use(),
        };
        let has_queued = || {
            let has_jobs = || registry.desks.get().is_some_and(Desks::has_holders_jobs);
            is_free_to_choose && (registry.offers_detached(priority) || has_jobs())
        };
        if !has_queued() {
            race_point();
            if let Some(found) = seeker.find(registry, start, effort) {
                return self.run_found(found);
            } else if !has_queued() {
                return self.run_queued(priority) || self.go_back(priority, |_| true);
            }
        }
        let older = registry.slots_from(start).filter(|slot| slot.precedes_queued());
        if let Some(found) = seeker.find_among(older, Effort::Thorough) {
            return self.run_found(found);
        }
        self.run_queued(priority)
            || seeker.find(registry, start, effort).is_some_and(|found| self.run_found(found))
            || self.go_back(priority, |_| true)
    }

    /// Goes back into a loop of `priority` whose ticket is `wanted`.
    #[inline]
    fn go_back(&mut self, priority: Priority, wanted: fn(&Ticket<'a>) -> bool) -> bool {
        let mut found = None;
        if !self.tickets.is_empty() {
            self.tickets.retain(|ticket| {
                let skip = found.is_some() || ticket.priority != priority || !wanted(ticket);
                skip || ticket.redeem().map(|work| found = Some(work)) == Err(true)
            });
        }
        found.is_some_and(|found| self.run_found(found))
    }

    /// Returns `true`, since it has run something.
    fn run_found(&mut self, found: Found<'a>) -> bool {
        self.note_busy();
        self.patience.was_handed_over = found.lineage.is_open || self.registry.config.hands_over;
        // SAFETY: see the field `slot`.
        let departure = unsafe { found.run(self.slot) };
        self.turn += 1;
        if let Some(Departure { reason, ticket }) = departure {
            self.errand = Some(reason);
            if let Some(ticket) = ticket {
                self.tickets.retain(|old| !old.is_for_same_gate(&ticket));
                self.tickets.push(ticket);
            }
            self.registry.sharing.settle(reason);
        }
        true
    }

    /// A spare that stands in for napping background work must start no more of that.
    fn may_take(&self, priority: Priority) -> bool {
        priority == Priority::Normal || self.home.index < self.registry.num_threads() || {
            // A nap encloses its spare's time, and both ends of that take this lock.
            let _roster = self.registry.roster();
            !self.is_surplus() && self.registry.offers_detached(priority)
        }
    }

    /// Runs a detached task or an open job, and takes the two in turn.
    fn run_queued(&mut self, priority: Priority) -> bool {
        let is_wanted = priority == Priority::Normal
            && self.registry.desks.get().is_some_and(Desks::wants_any_worker);
        self.prefers_open ^= is_wanted;
        is_wanted && self.prefers_open && self.run_open()
            || self.run_detached(priority)
            || is_wanted && self.run_open()
    }

    fn run_open(&mut self) -> bool {
        let Home { registry, index, counters, .. } = *self.home;
        let Some(turn) = registry.idle.engage_for(|| WorkersTurn::take(registry, index)) else {
            return false;
        };
        registry.idle.stop_searching(registry);
        self.note_busy();
        self.patience.was_handed_over = true;
        if turn.desk() != index {
            self.home.go_away();
        }
        // SAFETY: see the field `slot`.
        counters.tasks.add(unsafe { turn.run(self.slot) } as u64);
        self.home.come_back();
        registry.idle.start_searching();
        registry.idle.become_free();
        self.turn += 1;
        true
    }

    fn run_detached(&mut self, priority: Priority) -> bool {
        let Home { registry, index, counters, .. } = *self.home;
        if !registry.offers_detached(priority) || !self.may_take(priority) {
            return false;
        }
        // `has_work` sees what is left before anyone sleeps.
        let next =
            Cell::new(registry.idle.engage_for(|| registry.detached.try_take(priority, index)));
        let Some(mut task) = next.take() else { return false };
        registry.idle.stop_searching(registry);
        self.note_busy();
        self.home.go_away();
        for count in 1_usize.. {
            let done = || {
                // Tasks that each spawn the next must not keep the worker for ever.
                let ends_turn = self.is_surplus()
                    || count % OWN_TASKS == 0 && registry.detached.pass_on_lone_task(index);
                match (!ends_turn).then(|| registry.detached.pop(index)).flatten() {
                    Some(own) => next.set(Some(own)),
                    None => {
                        self.home.come_back();
                        registry.idle.start_searching();
                        registry.idle.become_free();
                    }
                }
            };
            counters.tasks.bump();
            task.run(registry, &done);
            let Some(own) = next.take() else { break };
            task = own;
        }
        self.turn += 1;
        true
    }
}
