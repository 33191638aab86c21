//! The idle policy: how long a thread with nothing to do polls before it sleeps.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tussah_sync::Backoff;

use super::registry::Registry;
use crate::os::clock;
use crate::tuning::{CROWDED_SPIN, FRUGAL_SPIN, LONG_SLEEP_NANOS, SPIN, WARM_SPIN, WASTED_SPINS};

thread_local! {
    /// The clock when this thread's last wait for a call that it handed over ended.
    static HANDED_BACK_AT: Cell<u64> = const { Cell::new(0) };
}

pub(super) fn note_handed_back() {
    HANDED_BACK_AT.set(clock::now());
}

impl Registry {
    pub(super) fn spin_time(&self) -> Duration {
        if clock::EXISTS { self.config.spin.unwrap_or(SPIN) } else { Duration::ZERO }
    }

    /// The pacing for a thread of this pool that waits for another.
    pub(crate) fn backoff(&self) -> Backoff {
        self.backoff_for(self.spin_time(), false)
    }

    /// The pacing for a caller that only waits. After a pause the workers have to be woken, and one
    /// of them would queue for the CPU on which it polls.
    pub(super) fn backoff_after_handing_over(&self) -> Backoff {
        let pause = clock::now().abs_diff(HANDED_BACK_AT.get());
        let is_in_the_way = self.num_threads() >= self.cpus && !self.polls_through(pause);
        self.backoff_for(if is_in_the_way { Duration::ZERO } else { self.spin_time() }, true)
    }

    /// Where calls are `handed_over`, the caller that waits is one more thread for the CPUs.
    fn backoff_for(&self, spin: Duration, handed_over: bool) -> Backoff {
        let backoff = Backoff::new(spin);
        match self.num_threads() {
            size if handed_over && size >= self.cpus => backoff.yield_after(Duration::ZERO),
            size if size > self.cpus => backoff.yield_after(CROWDED_SPIN),
            _ => backoff,
        }
    }

    /// A caller works too, so more pollers than this would only take CPUs from working threads.
    pub(super) fn most_pollers(&self) -> usize {
        self.num_threads().min(self.cpus).saturating_sub(1).max(1)
    }

    /// Whether workers have been told to poll through a pause of `nanos`.
    pub(crate) fn polls_through(&self, nanos: u64) -> bool {
        let is_warm = self.warm.load(Relaxed) > 0;
        let spin = self.spin_time().max(if is_warm { WARM_SPIN } else { Duration::ZERO });
        Duration::from_nanos(nanos) <= spin
    }

    /// Calls `body` with workers polling for longer.
    pub(crate) fn keep_warm<R>(&self, body: impl FnOnce() -> R) -> R {
        struct Warm<'a>(&'a Registry);
        impl Drop for Warm<'_> {
            fn drop(&mut self) {
                self.0.warm.fetch_sub(1, Relaxed);
            }
        }
        self.warm.fetch_add(1, Relaxed);
        let _warm = Warm(self);
        self.idle.wake_for_new_work(self.most_pollers(), self);
        body()
    }
}

/// One worker's record of whether polling has paid.
#[derive(Default)]
pub(super) struct Patience {
    /// The spins in a row that were followed by a long sleep.
    wasted: u32,
    /// Whether its last work was of a kind that callers hand over. The next call of that kind then
    /// wants a poller in its caller's place too.
    pub(super) was_handed_over: bool,
}

impl Patience {
    pub(super) fn most_pollers(&self, registry: &Registry) -> usize {
        if self.was_handed_over {
            registry.num_threads().min(registry.cpus)
        } else {
            registry.most_pollers()
        }
    }

    /// The pacing for one spin: it pauses briefly and returns `true`, until it is time to sleep.
    pub(super) fn spin<'a>(&self, registry: &'a Registry) -> impl FnMut() -> bool + use<'a> {
        let is_frugal = registry.config.spin.is_none() && self.wasted >= WASTED_SPINS;
        let time = if is_frugal { FRUGAL_SPIN } else { registry.spin_time() };
        let [mut usual, mut warm] =
            [time, WARM_SPIN].map(|time| registry.backoff_for(time, self.was_handed_over));
        move || usual.snooze() || registry.warm.load(Relaxed) > 0 && warm.snooze()
    }

    /// Notes that work came during a spin.
    pub(super) fn rewarded(&mut self) {
        self.wasted = 0;
    }

    pub(super) fn slept(&mut self, nanos: u64) {
        self.wasted = if nanos > LONG_SLEEP_NANOS { self.wasted.saturating_add(1) } else { 0 };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(not(loom))]
    fn a_caller_that_hands_over_after_a_pause_leaves_its_cpu_to_the_workers() {
        use crate::scheduler::config::Config;
        const HOUR: Duration = Duration::from_secs(3600);
        let polls = |cpus| {
            let config = Config { cpus: Some(cpus), spin: Some(HOUR), ..Config::default() };
            Registry::new(2, config).backoff_after_handing_over().snooze()
        };
        HANDED_BACK_AT.set(clock::now() + 2 * HOUR.as_nanos() as u64);
        assert_eq!([2, 3].map(polls), [false, true]);
        note_handed_back();
        assert_eq!([2, 3].map(polls), [true, true]);
    }

    #[test]
    fn only_long_sleeps_in_a_row_count_as_waste() {
        let mut patience = Patience::default();
        let (long, short) = (LONG_SLEEP_NANOS + 1, LONG_SLEEP_NANOS);
        let wasted =
            [long, long, short, long].map(|nanos| (patience.slept(nanos), patience.wasted).1);
        assert_eq!(wasted, [1, 2, 0, 1]);
        patience.rewarded();
        assert_eq!(patience.wasted, 0);
    }
}
