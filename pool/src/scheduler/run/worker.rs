//! A worker's life: start, search, run, spin, sleep, leave.

use std::time::Duration;

use tracing::Level;
use tussah_sync::{Backoff, Waiter};

use super::searcher::Searcher;
use crate::context::{ContextRef, Priority, trace};
use crate::scheduler::base::races::race_point;
use crate::scheduler::base::unwind::{AbortOnUnwind, Handler, catch, discard};
use crate::scheduler::pool::local::{Local, SlotGuard};
use crate::scheduler::pool::registry::Registry;
use crate::scheduler::pool::wake;
use crate::scheduler::queue::fork_deque::Effort;
use crate::scheduler::sleep::capacity::Demand;
use crate::scheduler::sleep::idle::Pool;
use crate::scheduler::sleep::timer::Woken;
use crate::scheduler::slot::call::Owner;
use crate::scheduler::threads::counters::{Pin, WorkerState};
use crate::scheduler::threads::worker_thread::WorkerThread;
use crate::tuning::{COLD_WAKE_NANOS, UNTIMED_POLLS};

/// Works for `registry` until it is surplus. It comes as a searcher.
pub(crate) fn run(registry: &Registry, index: usize, state: &WorkerState) {
    let guard = SlotGuard::take_empty(registry);
    let local = guard.local();
    local.begin_call(Owner::Worker, true);
    let worker = WorkerThread::new(local.slot(), index, state);
    let mut main_loop =
        WorkerLoop { registry, worker: &worker, local, searcher: Searcher::new(&worker, local) };
    // SAFETY: the guards are locals of this call, and `NONE` borrows nothing.
    let _guards = unsafe { (local.make_current(), ContextRef::NONE.install(), worker.install()) };
    AbortOnUnwind::around(|| {
        main_loop.start();
        main_loop.searcher.note_idle();
        main_loop.serve();
        race_point();
        main_loop.searcher.note_idle();
        main_loop.searcher.spin.stops(registry.spin());
        registry.idle.stop_searching(registry);
        wake::announce_urgent(registry);
        main_loop.call_handler(&registry.config.exit_handler);
    });
}

struct WorkerLoop<'a> {
    registry: &'a Registry,
    worker: &'a WorkerThread<'a>,
    local: Local<'a>,
    searcher: Searcher<'a>,
}

impl WorkerLoop<'_> {
    fn start(&self) {
        let Self { registry, worker, .. } = *self;
        if worker.index == 0 && !registry.config.hands_over {
            // Let a tiny loop end, rather than join it and start a second worker for it. One
            // that is shorter than a start on each side gains nothing from that.
            let grace = registry.config.first_worker_grace;
            let mut grace =
                Backoff::new(grace.unwrap_or(Duration::from_nanos(2 * COLD_WAKE_NANOS)));
            let has_call = || !registry.has_queued(Priority::Background) && registry.has_work();
            while registry.idle.startable() > 0 && has_call() && grace.snooze() {}
        }
        let pin = self.pin();
        worker.state.set_pin(pin);
        if pin == Pin::Failed || registry.config.start_handler.is_some() {
            // User code may block, so no publisher may rely on this worker meanwhile.
            registry.idle.stop_searching(registry);
            if pin == Pin::Failed {
                let index = worker.index;
                discard(catch(
                    || tracing::warn!(target: "tussah::worker", worker = index, "could not pin"),
                ));
            }
            self.call_handler(&registry.config.start_handler);
            registry.idle.start_searching();
        }
        registry.capacity().add_free();
        registry.workers().ready(worker.index);
    }

    fn pin(&self) -> Pin {
        let Some(pins) = &self.registry.config.pins else { return Pin::Off };
        let mask = &self.registry.mask;
        let cpus = if pins.is_empty() { mask.cpus() } else { pins };
        let cpu = self.worker.index.checked_rem(cpus.len()).map(|turn| cpus[turn]);
        cpu.filter(|&cpu| mask.pin(cpu)).map_or(Pin::Failed, Pin::Cpu)
    }

    fn call_handler(&self, handler: &Handler<usize>) {
        if let Some(handler) = handler {
            self.registry.run_unobserved(|| handler(self.worker.index));
            self.local.release_index();
        }
    }

    fn is_surplus(&self) -> bool {
        self.registry.worker_set.is_surplus(self.worker.index)
    }

    /// Returns as a searcher that is not free.
    fn serve(&mut self) {
        let mut waiter = self.registry.idle.waiter();
        let mut is_woken_by_alarm = false;
        while !(self.is_surplus() && self.registry.workers().try_leave(self.worker.index)) {
            if !is_woken_by_alarm && self.poll()
                || self.is_surplus()
                || self.searcher.run_one(Effort::Thorough)
            {
                is_woken_by_alarm = false;
            } else {
                race_point();
                is_woken_by_alarm = self.sleep(&mut waiter, is_woken_by_alarm);
            }
        }
    }

    /// Looks for work until it has run some or its time to spin is up.
    fn poll(&mut self) -> bool {
        let registry = self.registry;
        if self.searcher.run_one(Effort::Glance) {
            return true;
        }
        let most = self.searcher.spin.most_pollers(registry.spin());
        let mut snooze = self.searcher.spin.spin(registry.spin());
        let mut misses = 0_u32;
        while registry.idle.searchers() <= most && !self.is_surplus() && snooze() {
            misses = misses.saturating_add(1);
            // Later polls take longer, and their time matters less.
            if misses % UNTIMED_POLLS == 0 || misses > UNTIMED_POLLS * UNTIMED_POLLS {
                self.searcher.note_idle();
            }
            if self.searcher.run_one(Effort::Glance) {
                self.searcher.spin.rewarded();
                return true;
            }
        }
        false
    }

    /// Returns whether only an alarm has woken the worker, now or, if it `was_woken_by_alarm`,
    /// before. It then does not spin: a stream of tiny loops often looks like work for a moment.
    fn sleep(&mut self, waiter: &mut Waiter<'_>, was_woken_by_alarm: bool) -> bool {
        let since = self.searcher.note_idle();
        let registry = self.registry;
        let state = self.worker.state;
        self.searcher.spin.stops(registry.spin());
        if trace::is_on() {
            self.report_parking();
        }
        // SAFETY: this thread owns the slot, which has no open work.
        unsafe { registry.slots.unlist_idle(self.local.slot()) };
        let mut has_slept = false;
        let mut is_woken_by_alarm = was_woken_by_alarm;
        loop {
            let may_sleep = || {
                let has_own =
                    self.searcher.has_broadcast() && registry.has_worker_for(Demand::Urgent);
                let may_sleep = !self.is_surplus() && !has_own && !registry.has_work();
                race_point();
                if may_sleep && !std::mem::replace(&mut has_slept, true) {
                    state.parks.bump();
                }
                may_sleep
            };
            let woken =
                registry.timer.sleep(&registry.idle, registry, waiter, &state.sleep, may_sleep);
            is_woken_by_alarm =
                woken == Woken::AfterAlarm || woken == Woken::Early && is_woken_by_alarm;
            if woken != Woken::AfterAlarm {
                break;
            }
        }
        self.local.list();
        let now = self.searcher.note_idle();
        if has_slept {
            state.wakes.bump();
            self.searcher.spin.slept(now - since);
        }
        is_woken_by_alarm
    }

    /// The subscriber is user code, so no publisher and no team may rely on this worker meanwhile.
    #[cold]
    fn report_parking(&self) {
        let registry = self.registry;
        let index = self.worker.index;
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
}
