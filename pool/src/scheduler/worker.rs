//! A worker's life: search, run, spin, sleep.

use crossbeam_deque::Steal;

use super::context::{self, Guest};
use super::forks::Effort;
use super::lineage::Lineage;
use super::registry::Registry;
use super::roster::Entry;
use super::search::{Seeker, has_work};
use super::slot::Slot;
use super::unwind::AbortOnUnwind;

/// Works for `registry` until it ends.
pub(super) fn run(registry: &Registry, index: usize, entry: &mut Entry) {
    let call = |handler: &Option<Box<dyn Fn(usize) + Send + Sync>>| {
        if let Some(handler) = handler {
            registry.run_unobserved(|| handler(index));
        }
    };
    let live = |slot: &Slot| {
        slot.lineage.set(Lineage::entering(&slot.places, None));
        call(&registry.config.start_handler);
        registry.idle.start_searching();
        registry.idle.become_free();
        entry.ready();
        Worker { registry, slot, turn: index }.serve();
        call(&registry.config.exit_handler);
    };
    AbortOnUnwind::around(|| {
        context::as_worker(registry, || Guest::in_new_slot(registry).work(live));
    });
}

struct Worker<'a> {
    registry: &'a Registry,
    /// The current slot. At top level it has no open work.
    slot: &'a Slot,
    /// Advances with each piece of work, so that every slot and the detached queue get looked at
    /// first in turn, and none starves.
    turn: usize,
}

impl Worker<'_> {
    fn serve(&mut self) {
        let registry = self.registry;
        let mut waiter = registry.idle.waiter();
        // A team in a start handler has no hold on the pool, and may count on this worker.
        while !(registry.has_ended() && registry.idle.engage()) {
            if self.poll() || self.run_one(Effort::Thorough) {
                self.turn += 1;
            } else {
                registry.idle.sleep(&mut waiter, || registry.has_ended() || has_work(registry));
            }
        }
    }

    /// Looks for work until it has run some or its time to spin is up.
    fn poll(&self) -> bool {
        let registry = self.registry;
        // A caller works too, so more pollers than this would only take CPUs from working threads.
        let most = registry.num_threads().min(registry.cpus).saturating_sub(1).max(1);
        let mut backoff = registry.backoff();
        loop {
            if self.run_one(Effort::Glance) {
                return true;
            }
            if registry.idle.searchers() > most || registry.has_ended() || !backoff.snooze() {
                return false;
            }
        }
    }

    fn run_one(&self, effort: Effort) -> bool {
        // The detached queue takes its turn as if it were one more slot, after the last.
        let slots = self.registry.slots_in_use();
        let start = self.turn % (slots + 1);
        if start == slots && self.run_detached() {
            return true;
        }
        match Seeker::Worker.find(self.registry, start, effort) {
            Some(found) => {
                // SAFETY: see the field `slot`.
                unsafe { found.run(self.slot) };
                true
            }
            None => self.run_detached(),
        }
    }

    fn run_detached(&self) -> bool {
        let registry = self.registry;
        if registry.detached.is_empty() || !registry.idle.engage() {
            return false;
        }
        // `Retry` is not empty, but `has_work` sees what is left before anyone sleeps.
        let Steal::Success(task) = registry.detached.steal() else {
            registry.idle.become_free();
            return false;
        };
        registry.idle.stop_searching(|| has_work(registry));
        registry.run_unobserved(task);
        registry.idle.start_searching();
        registry.idle.become_free();
        registry.release();
        true
    }
}
