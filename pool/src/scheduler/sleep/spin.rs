//! How long a thread with nothing to do polls before it sleeps.
//!
//! A worker that has run a handed-over call, or a task from outside, may share a CPU with the
//! thread that gave it, and is a *yielder* until it sleeps or has other work. If that thread goes
//! on to work itself, the yielder waits for the CPU for milliseconds, and all that time counts as a
//! searcher. So while there is one, a caller wants a searcher more, and one more may poll.

use std::time::Duration;

use tussah_sync::Backoff;

use crate::os::clock;
use crate::shim::atomic::AtomicUsize;
use crate::shim::atomic::Ordering::Relaxed;
use crate::shim::thread_cells;
use crate::tuning::{CHUNK_NANOS, LONG_SLEEP, SPIN, WARM_SPIN};

/// Enough polling to bridge back-to-back loops, whose threads end within half a chunk of each
/// other.
const BRIEF_SPIN: Duration = Duration::from_nanos(CHUNK_NANOS / 2);

thread_cells! {
    /// The clock when this thread's last wait for a call that it handed over ended.
    static HANDED_BACK_AT: u64 = 0;
}

pub(crate) fn note_handed_back() {
    HANDED_BACK_AT.set(clock::now());
}

/// The policy of one pool, as it is just now.
#[derive(Clone, Copy)]
pub(crate) struct Spin<'a> {
    /// `None` for the default, which adapts.
    pub(crate) fixed: Option<Duration>,
    pub(crate) size: usize,
    pub(crate) cpus: usize,
    /// The calls of `keep_warm` in progress. `Relaxed`: it is a hint.
    pub(crate) warm: &'a AtomicUsize,
    /// `Relaxed`: it is a hint.
    pub(crate) yielders: &'a AtomicUsize,
}

impl Spin<'_> {
    pub(crate) fn time(self) -> Duration {
        if clock::EXISTS { self.fixed.unwrap_or(SPIN) } else { Duration::ZERO }
    }

    /// The pacing for a thread of this pool that waits for another.
    pub(crate) fn backoff(self) -> Backoff {
        self.backoff_for(self.time(), false)
    }

    /// The pacing for a caller that only waits. After a pause the workers have to be woken, and one
    /// of them would queue for the CPU on which it polls. But a caller that `is_a_worker` elsewhere
    /// also polls for the calls that come back.
    pub(crate) fn backoff_after_handing_over(self, is_a_worker: bool) -> Backoff {
        let pause = clock::now().abs_diff(HANDED_BACK_AT.get());
        let is_in_the_way = !is_a_worker && self.size >= self.cpus && !self.polls_through(pause);
        self.backoff_for(if is_in_the_way { Duration::ZERO } else { self.time() }, true)
    }

    /// Where calls are `handed_over`, the caller that waits is one more thread for the CPUs, and so
    /// are those of any pools that the call has come through.
    fn backoff_for(self, spin: Duration, handed_over: bool) -> Backoff {
        let backoff = Backoff::new(spin);
        match self.size {
            _ if handed_over => backoff.yield_after(Duration::ZERO),
            size if size > self.cpus => backoff.yield_after(BRIEF_SPIN),
            _ => backoff,
        }
    }

    /// More pollers than this would only take CPUs from working threads, of which the caller is one
    /// unless its call is `handed_over`.
    pub(crate) fn most_pollers(self, handed_over: bool) -> usize {
        (self.size.min(self.cpus) - usize::from(!handed_over)).max(1)
    }

    /// Whether a searcher may be waiting for a caller's CPU. With CPUs to spare, it gets its own.
    #[inline]
    pub(crate) fn has_yielders(self) -> bool {
        self.size >= self.cpus && self.yielders.load(Relaxed) > 0
    }

    /// Whether workers have been told to poll through a pause of `nanos`.
    pub(crate) fn polls_through(self, nanos: u64) -> bool {
        let is_warm = self.warm.load(Relaxed) > 0;
        let spin = self.time().max(if is_warm { WARM_SPIN } else { Duration::ZERO });
        Duration::from_nanos(nanos) <= spin
    }
}

/// One worker's record of whether polling has paid.
#[derive(Default)]
pub(crate) struct SpinHistory {
    /// The spins in a row that were followed by a long sleep.
    wasted: u32,
    last_work: LastWork,
    is_yielder: bool,
}

/// What a worker did last, which says how many pollers the next such work wants.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum LastWork {
    /// Wants every worker to poll, however few the CPUs.
    Broadcast,
    /// Wants one more poller, instead of its caller, which only waits. So may the spawner of a task
    /// from outside.
    HandedOver,
    #[default]
    Other,
}

impl SpinHistory {
    /// Notes the work that the worker is about to run.
    #[inline]
    pub(crate) fn begins(&mut self, work: LastWork, spin: Spin<'_>) {
        self.last_work = work;
        self.set_yielder(work == LastWork::HandedOver && !spin.time().is_zero(), spin);
    }

    /// Notes that the worker is about to sleep or to leave.
    pub(crate) fn stops(&mut self, spin: Spin<'_>) {
        self.set_yielder(false, spin);
    }

    #[inline]
    fn set_yielder(&mut self, is_yielder: bool, spin: Spin<'_>) {
        match (std::mem::replace(&mut self.is_yielder, is_yielder), is_yielder) {
            (false, true) => _ = spin.yielders.fetch_add(1, Relaxed),
            (true, false) => _ = spin.yielders.fetch_sub(1, Relaxed),
            _ => {}
        }
    }

    pub(crate) fn most_pollers(&self, spin: Spin<'_>) -> usize {
        match self.last_work {
            LastWork::Broadcast => spin.size,
            last => spin.most_pollers(last == LastWork::HandedOver || spin.has_yielders()),
        }
    }

    /// The pacing for one spin: it pauses briefly and returns `true`, until it is time to sleep.
    pub(crate) fn spin<'a>(&self, spin: Spin<'a>) -> impl FnMut() -> bool + use<'a> {
        let time = if spin.fixed.is_none() && self.wasted > 1 { BRIEF_SPIN } else { spin.time() };
        let handed_over = self.last_work != LastWork::Other || spin.has_yielders();
        let mut usual = spin.backoff_for(time, handed_over);
        let mut warm = spin.backoff_for(WARM_SPIN, handed_over);
        move || usual.snooze() || (spin.warm.load(Relaxed) > 0 && warm.snooze())
    }

    /// Notes that work came during a spin.
    pub(crate) fn rewarded(&mut self) {
        self.wasted = 0;
    }

    pub(crate) fn slept(&mut self, nanos: u64) {
        self.wasted = if Duration::from_nanos(nanos) > LONG_SLEEP {
            self.wasted.saturating_add(1)
        } else {
            0
        };
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_caller_that_hands_over_after_a_pause_leaves_its_cpu_to_the_workers() {
        const HOUR: Duration = Duration::from_secs(3600);
        let warm = &AtomicUsize::new(0);
        let polls = |(cpus, is_a_worker)| {
            let spin = Spin { fixed: Some(HOUR), size: 2, cpus, warm, yielders: warm };
            spin.backoff_after_handing_over(is_a_worker).snooze()
        };
        let cases = [(2, false), (3, false), (2, true)];
        HANDED_BACK_AT.set(clock::now() + 2 * HOUR.as_nanos() as u64);
        assert_eq!(cases.map(polls), [false, true, true]);
        note_handed_back();
        assert_eq!(cases.map(polls), [true; 3]);
    }

    #[test]
    fn a_worker_that_may_be_waiting_for_a_cpu_keeps_no_other_from_polling() {
        let (warm, yielders) = (&AtomicUsize::new(0), &AtomicUsize::new(0));
        let spin = Spin { fixed: None, size: 2, cpus: 2, warm, yielders };
        let [mut first, other] = [(); 2].map(|()| SpinHistory::default());
        assert_eq!(other.most_pollers(spin), 1);
        (0..2).for_each(|_| first.begins(LastWork::HandedOver, spin));
        assert_eq!(other.most_pollers(spin), 2);
        assert_eq!(other.most_pollers(Spin { cpus: 3, ..spin }), 1);
        first.stops(spin);
        assert_eq!(other.most_pollers(spin), 1);
        first.begins(LastWork::HandedOver, spin);
        first.begins(LastWork::Other, spin);
        assert_eq!(other.most_pollers(spin), 1);
    }

    #[test]
    fn only_long_sleeps_in_a_row_count_as_waste() {
        let mut history = SpinHistory::default();
        let short = LONG_SLEEP.as_nanos() as u64;
        let long = short + 1;
        let wasted = [long, long, short, long].map(|nanos| {
            history.slept(nanos);
            history.wasted
        });
        assert_eq!(wasted, [1, 2, 0, 1]);
        history.rewarded();
        assert_eq!(history.wasted, 0);
    }
}
