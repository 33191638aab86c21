//! A worker's life: start, search, run, spin, sleep, leave.

use std::cell::Cell;
use std::time::Duration;

use tracing::Level;
use tussah_sync::{Backoff, Waiter};

use super::detached;
use super::participant::{Found, Part};
use super::preempt::{Errand, check_interval};
use super::search::{self, Thief};
use crate::context::{ContextRef, Priority, trace};
use crate::os::clock;
use crate::scheduler::base::races::race_point;
use crate::scheduler::base::unwind::{AbortOnUnwind, Handler, catch, discard};
use crate::scheduler::pool::entry_queue::Request;
use crate::scheduler::pool::local::{Local, SlotGuard};
use crate::scheduler::pool::registry::Registry;
use crate::scheduler::pool::{order, wake};
use crate::scheduler::queue::fork_deque::Effort;
use crate::scheduler::queue::injector::{DetachedTask, Laps, Next};
use crate::scheduler::sleep::capacity::Demand;
use crate::scheduler::sleep::idle::Pool;
use crate::scheduler::sleep::spin::{LastWork, SpinHistory};
use crate::scheduler::sleep::timer::Woken;
use crate::scheduler::slot::ancestry::Ancestry;
use crate::scheduler::slot::call::{Owner, Seat};
use crate::scheduler::slot::thread_slot::{OpenWork, Slot};
use crate::scheduler::threads::counters::{Pin, WorkerState};
use crate::scheduler::threads::home::Home;
use crate::shim::atomic::Ordering::Relaxed;
use crate::tuning::{COLD_WAKE_NANOS, UNTIMED_POLLS};

/// Works for `registry` until it is surplus. It comes as a searcher.
pub(crate) fn run(registry: &Registry, index: usize, state: &WorkerState) {
    let guard = SlotGuard::take(registry);
    let local = guard.local();
    local.begin_call(Owner::Worker, true);
    let home = Home::new(local.slot(), index, state);
    let (cursor, errand, spin, idle_at) = (0, None, SpinHistory::default(), Some(0));
    let mut worker =
        Worker { registry, home: &home, local, cursor, errand, gives_way: false, spin, idle_at };
    // SAFETY: the guards are locals of this call, and `NONE` borrows nothing.
    let _guards = unsafe { (local.make_current(), ContextRef::NONE.install(), home.install()) };
    AbortOnUnwind::around(|| {
        worker.start();
        worker.note_idle();
        worker.serve();
        race_point();
        worker.note_idle();
        registry.idle.stop_searching(registry);
        wake::announce_broadcasts(registry);
        worker.call(&registry.config.exit_handler);
    });
}

/// Whether normal work is queued that a worker with room for work of that `priority` could begin.
/// There may have been no room for it when the worker looked.
fn is_outranked(registry: &Registry, priority: Priority) -> bool {
    let has_call =
        || registry.entry.has_jobs(Priority::Normal) && registry.demand_of_tasks() == Demand::Task;
    priority == Priority::Background && (registry.has_tasks(Priority::Normal) || has_call())
}

struct Worker<'a> {
    registry: &'a Registry,
    home: &'a Home<'a>,
    /// The current slot. At top level it has no open work.
    local: Local<'a>,
    /// Where the next search begins: after the last victim, so that no slot starves.
    cursor: usize,
    /// What it has left a region for, and the clock until which that comes before the region.
    errand: Option<(Errand, u64)>,
    /// Whether a broadcast or another's task comes before its own tasks, for once.
    gives_way: bool,
    spin: SpinHistory,
    /// The last reading of the clock, unless the worker counts as busy. Reading it on the way to
    /// work would delay every call, so it is read while there is none.
    idle_at: Option<u64>,
}

impl Worker<'_> {
    fn start(&self) {
        let Self { registry, home, .. } = *self;
        if home.index == 0 && !registry.config.hands_over {
            // Let a tiny loop end, rather than join it and start a second worker for it. One
            // that is shorter than a start on each side gains nothing from that.
            let grace = registry.config.first_worker_grace;
            let mut grace =
                Backoff::new(grace.unwrap_or(Duration::from_nanos(2 * COLD_WAKE_NANOS)));
            let has_call = || !registry.has_queued(Priority::Background) && registry.has_work();
            while registry.idle.startable() > 0 && has_call() && grace.snooze() {}
        }
        let pin = self.pin();
        home.state.set_pin(pin);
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
        registry.capacity().add_free();
        registry.workers().ready(home.index);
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
            self.local.release_index();
        }
    }

    fn is_surplus(&self) -> bool {
        self.registry.worker_set.is_surplus(self.home.index)
    }

    fn has_broadcast(&self) -> bool {
        self.registry.next_broadcast(Some(self.home.index)).is_some()
    }

    /// Returns as a searcher that is not free.
    fn serve(&mut self) {
        let (mut waiter, mut is_roused) = (self.registry.idle.waiter(), false);
        while !(self.is_surplus() && self.registry.workers().try_leave(self.home.index)) {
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
        let most = self.spin.most_pollers(registry.spin());
        let (mut snooze, mut misses) = (self.spin.spin(registry.spin()), 0_u32);
        while registry.idle.searchers() <= most && !self.is_surplus() && snooze() {
            misses = misses.saturating_add(1);
            // Later polls take longer, and their time matters less.
            if misses % UNTIMED_POLLS == 0 || misses > UNTIMED_POLLS * UNTIMED_POLLS {
                self.note_idle();
            }
            if self.run_one(Effort::Glance) {
                self.spin.rewarded();
                return true;
            }
        }
        false
    }

    fn note_idle(&mut self) -> u64 {
        let now = clock::exact();
        if self.idle_at.replace(now).is_none() {
            self.home.state.end_busy(now);
        }
        now
    }

    #[inline]
    fn note_busy(&mut self) {
        if let Some(since) = self.idle_at.take() {
            self.home.state.begin_busy(since);
        }
    }

    /// Returns whether only an alarm has woken it, now or if it `was_roused` before. It then does
    /// not spin: a stream of tiny loops often looks like work for a moment.
    fn sleep(&mut self, waiter: &mut Waiter<'_>, was_roused: bool) -> bool {
        let since = self.note_idle();
        let (registry, state) = (self.registry, self.home.state);
        if trace::is_on() {
            self.report_parking();
        }
        // SAFETY: this thread owns the slot, which has no open work.
        unsafe { registry.slots.unlist_idle(self.local.slot()) };
        let (mut has_slept, mut is_roused) = (false, was_roused);
        loop {
            let may_sleep = || {
                let has_own = self.has_broadcast() && registry.has_worker_for(Demand::Urgent);
                let may_sleep = !self.is_surplus() && !has_own && !registry.has_work();
                race_point();
                if may_sleep && !std::mem::replace(&mut has_slept, true) {
                    state.parks.bump();
                }
                may_sleep
            };
            let woken =
                registry.timer.sleep((&registry.idle, registry), (waiter, &state.sleep), may_sleep);
            is_roused = woken == Woken::AfterAlarm || woken == Woken::Early && is_roused;
            if woken != Woken::AfterAlarm {
                break;
            }
        }
        self.local.list();
        let now = self.note_idle();
        if has_slept {
            state.wakes.bump();
            self.spin.slept(now - since);
        }
        is_roused
    }

    /// The subscriber is user code, so no publisher and no team may rely on this worker meanwhile.
    #[cold]
    fn report_parking(&self) {
        let (registry, index) = (self.registry, self.home.index);
        let is_wanted = catch(|| tracing::event_enabled!(target: "tussah::worker", Level::TRACE));
        if is_wanted.map_err(discard) == Ok(true) && registry.workers().step_out(index) {
            registry.idle.stop_searching(registry);
            discard(catch(|| tracing::trace!(target: "tussah::worker", worker = index, "parking")));
            self.local.release_index();
            registry.idle.start_searching();
            registry.capacity().add_free();
            registry.workers().ready(index);
        }
    }

    fn run_one(&mut self, effort: Effort) -> bool {
        let errand = self.errand.take().map(|(errand, until)| {
            self.errand =
                (errand == Errand::Queued && clock::now() < until).then_some((errand, until));
            errand
        });
        let ran = self.run_urgent()
            || if self.registry.has_background.load(Relaxed) {
                Priority::DESCENDING.into_iter().any(|at| self.run_at(at, at, errand, effort))
            } else {
                self.run_at(Priority::Normal, Priority::Background, errand, effort)
            };
        if !ran {
            self.home.state.failed_steals.bump();
        }
        ran
    }

    /// Runs something that no limit holds back. A broadcast comes after the worker's own tasks.
    fn run_urgent(&mut self) -> bool {
        let (registry, local) = (self.registry, self.local);
        registry.entry.has_urgent_jobs() && self.run_call(|request| request.is_urgent.load(Relaxed))
            || self.has_broadcast()
                && (!self.gives_way && local.slot().has_tasks() && self.run_task(Priority::Normal)
                    || self.run_broadcast())
    }

    fn run_broadcast(&mut self) -> bool {
        let (registry, local) = (self.registry, self.local);
        let ran = self.run_detached(Demand::Urgent, || {
            let (index, task) = detached::take_broadcast(registry)?;
            local.set_index(index);
            Some(task)
        });
        if ran {
            self.spin.last_work = LastWork::Broadcast;
        }
        ran
    }

    /// Runs a task of `priority`, or part of a call of at `least` that, whichever is oldest.
    fn run_at(
        &mut self,
        priority: Priority,
        least: Priority,
        errand: Option<Errand>,
        effort: Effort,
    ) -> bool {
        let registry = self.registry;
        let arrivals = registry.entry.nested_arrivals();
        let start = match errand {
            Some(Errand::Queued)
                if self.run_before_calls(least) || self.run_queued(priority, least, arrivals) =>
            {
                return true;
            }
            Some(Errand::Slot(number)) => number,
            _ => self.cursor,
        };
        let heeds_tasks = priority == Priority::Normal && !matches!(errand, Some(Errand::Slot(_)));
        let (has_tasks, has_calls) = (registry.has_tasks(priority), registry.entry.has_jobs(least));
        race_point();
        // A glance might give up on older work, and leave this worker to take a newer task, or a
        // call that has come back through another pool.
        let may_be_newer = has_tasks || arrivals.is_some();
        let effort = if may_be_newer { Effort::Thorough } else { effort };
        match (Thief::Worker { least, heeds_tasks }).find(registry.slots.listed_from(start), effort)
        {
            Some(found) => self.run_found(found),
            None => (has_tasks || has_calls) && self.run_queued(priority, least, arrivals),
        }
    }

    /// Runs the first of the `works` that it can get. See `Thief::Picker`.
    fn pick<'w>(&mut self, works: impl IntoIterator<Item = OpenWork<'w>>) -> bool {
        let found = works.into_iter().find_map(|work| Thief::Picker.pick(work, Effort::Thorough));
        found.is_some_and(|found| self.run_found(found))
    }

    /// Runs a fork or a scope's task that a call from another pool's work may be waiting for.
    fn run_before_calls(&mut self, least: Priority) -> bool {
        let Registry { entry, slots, .. } = self.registry;
        let origins = || Vec::from_iter(entry.lock().iter().filter_map(Request::nested_origin));
        let Some(origins) = entry.has_nested_jobs().then(origins) else { return false };
        let is_related =
            |it: Ancestry| origins.contains(&it.origin) && it.context.priority() >= least;
        let works = slots.listed().flat_map(Slot::open_work).filter(|work| work.stamp().is_some());
        self.pick(works.filter(|work| is_related(work.ancestry())))
    }

    /// Runs a handed-over call or a detached task, whichever was queued first. It has looked for the
    /// work that is older than those of the `arrivals`, and leaves later ones for its next search.
    fn run_queued(&mut self, priority: Priority, least: Priority, arrivals: Option<usize>) -> bool {
        let registry = self.registry;
        if is_outranked(registry, priority) {
            return false;
        }
        let has_calls = || registry.entry.has_jobs(least) && registry.has_worker_for(Demand::Task);
        let is_next = |request: &Request<'_>| {
            request.priority >= least
                && (request.outer.is_null() || request.came_before(arrivals))
                && !registry.injector.has_tasks_from_before(request.moment)
        };
        let older = || registry.slots.listed().filter_map(order::before_detached);
        has_calls() && self.run_call(is_next)
            || registry.has_tasks(priority)
                && (priority == Priority::Normal && self.pick(older()) || self.run_task(priority))
    }

    fn run_call(&mut self, is_wanted: impl Fn(&Request<'_>) -> bool) -> bool {
        search::take_call(self.registry, Part::Worker(Seat::Regular), is_wanted)
            .is_some_and(|found| self.run_found(found))
    }

    /// Returns `true`, since it has run something.
    fn run_found(&mut self, found: Found<'_>) -> bool {
        self.note_busy();
        (self.cursor, self.gives_way) = (found.source.slot.number + 1, false);
        let is_handed_over = found.source.concurrency().call.is_owned_by(Owner::Waiting);
        self.spin.last_work = if is_handed_over { LastWork::HandedOver } else { LastWork::Other };
        // SAFETY: see the field `local`.
        if let Some(errand) = unsafe { found.run(self.local) } {
            self.errand = Some((errand, clock::now() + check_interval(self.registry)));
            errand.settle(self.registry);
        }
        true
    }

    fn run_task(&mut self, priority: Priority) -> bool {
        let (registry, slot, gives_way) =
            (self.registry, self.local.slot(), self.gives_way && priority == Priority::Normal);
        // A spare that stands in for napping background work must start no more of that. A nap
        // encloses its spare's time, and both ends of that take the lock.
        let may_take = || {
            priority == Priority::Normal || self.home.index < registry.num_threads() || {
                let _workers = registry.workers();
                !self.is_surplus() && registry.has_tasks(priority)
            }
        };
        may_take()
            && self.run_detached(registry.demand_of_tasks(), || {
                (!is_outranked(registry, priority)).then_some(())?;
                let others = gives_way.then(|| detached::take_from_others(registry, slot));
                others.flatten().or_else(|| detached::take(registry, Some(slot), priority))
            })
    }

    /// Runs the task that `take` gets, if any, and then those that this worker has spawned.
    fn run_detached(
        &mut self,
        demand: Demand,
        take: impl FnOnce() -> Option<DetachedTask>,
    ) -> bool {
        let (registry, state, capacity) =
            (self.registry, self.home.state, self.registry.capacity());
        if !capacity.try_begin_tentatively(demand, registry.num_threads()) {
            return false;
        }
        race_point();
        let Some(first) = take() else {
            wake::pass_turn_on(registry, capacity.withdraw());
            return false;
        };
        capacity.confirm();
        wake::begin_work(registry, self.home);
        self.note_busy();
        self.spin.last_work = LastWork::Other;
        let (next, laps) = (Cell::new(Next::Run(first)), Laps::default());
        loop {
            match next.replace(Next::Search) {
                Next::Run(task) => {
                    state.tasks.bump();
                    detached::run(registry, task, &|| next.set(self.end_task(&laps)));
                }
                next => {
                    self.gives_way = matches!(next, Next::GiveWay);
                    return true;
                }
            }
        }
    }

    /// Unless it has a task of its own to run next, the worker is a free searcher again.
    fn end_task(&self, laps: &Laps) -> Next {
        self.local.release_index();
        let own = self.local.slot().tasks.get().filter(|_| !self.is_surplus());
        let next = own.map_or(Next::Search, |own| own.pop_in_turn(laps, &self.registry.injector));
        if !matches!(next, Next::Run(_)) {
            wake::end_work(self.registry, self.home.state);
        }
        next
    }
}
