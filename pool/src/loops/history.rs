//! What each call site's items have cost lately, as seen by this thread. It is only ever a hint.

use std::cell::Cell;

use crate::tuning::{HISTORY_FADE, HISTORY_SITES};

/// Costs are fixed-point nanoseconds with this many bits of fraction. Converting floats would take
/// as long as a tiny loop does.
const FRACTION_BITS: u32 = 16;

#[derive(Clone, Copy)]
struct Entry {
    site: Site,
    item_cost: u64,
    /// How often a trial has been asked about, since one last found the loop tiny.
    asked: u64,
}

struct History {
    /// Pairs of entries that hash alike, the newer first.
    pairs: [[Cell<Entry>; 2]; HISTORY_SITES / 2],
    last_loop_ended: Cell<u64>,
}

thread_local! {
    static HISTORY: History = const {
        const NONE: Entry = Entry { site: Site(0), item_cost: 0, asked: 0 };
        History {
            pairs: [const { [Cell::new(NONE), Cell::new(NONE)] }; HISTORY_SITES / 2],
            last_loop_ended: Cell::new(0),
        }
    };
}

/// Names a loop in the program.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Site(u64);

impl Site {
    /// Neither address is enough alone: a generic function has one location for all its instances,
    /// and the compiler merges functions whose code is the same.
    #[inline]
    pub(super) fn new(code: usize, location: usize) -> Self {
        // The multiplier is odd, and spreads the low bits to the high ones that pick the pair.
        let mixed = code as u64 ^ (location as u64).rotate_left(24);
        Self(mixed.wrapping_mul(0x9E37_79B9_7F4A_7C15))
    }

    /// The expected nanoseconds for `len` items, if this site has a history.
    #[inline]
    pub(super) fn estimate(self, len: usize) -> Option<u64> {
        HISTORY.with(|history| {
            Some(self.entry(history)?.get().item_cost.saturating_mul(len as u64) >> FRACTION_BITS)
        })
    }

    /// Whether to try a short loop on its caller. What it takes when shared includes the sharing,
    /// which can be enough to keep it from ever counting as tiny. The first trial comes when an
    /// estimate has had the time to fade, and each later one after twice as many calls.
    pub(super) fn is_trial_due(self) -> bool {
        HISTORY.with(|history| {
            self.entry(history).is_some_and(|entry| {
                let asked = entry.get().asked + 1;
                entry.set(Entry { asked, ..entry.get() });
                asked >= 2 * HISTORY_FADE && asked.is_power_of_two()
            })
        })
    }

    /// Drops the cost, so that the next one that is recorded stands alone.
    pub(super) fn forget(self) {
        let blank = Entry { site: self, item_cost: 0, asked: 0 };
        HISTORY.with(|history| {
            if let Some(entry) = self.entry(history) {
                entry.set(blank);
            }
        });
    }

    /// As `record`, but it spares the division if the `estimate` was about right.
    #[inline]
    pub(super) fn record_unless_near(self, estimate: u64, len: usize, nanos: u64, now: u64) {
        if nanos.abs_diff(estimate) < estimate / HISTORY_FADE {
            HISTORY.with(|history| history.last_loop_ended.set(now));
        } else {
            self.record(len, nanos, now);
        }
    }

    /// Notes that `len` items took `nanos` in all, in a loop that ended at `now`.
    #[inline]
    pub(super) fn record(self, len: usize, nanos: u64, now: u64) {
        let cost = nanos.saturating_mul(1 << FRACTION_BITS).div_ceil(len as u64);
        HISTORY.with(|history| {
            history.last_loop_ended.set(now);
            if let Some(entry) = self.entry(history) {
                let old = entry.get().item_cost;
                entry.set(Entry { item_cost: cost.max(old - old / HISTORY_FADE), ..entry.get() });
            } else {
                let [newer, older] = self.pair(history);
                older.set(newer.replace(Entry { site: self, item_cost: cost, asked: 0 }));
            }
        });
    }

    #[inline]
    fn entry(self, history: &History) -> Option<&Cell<Entry>> {
        self.pair(history).iter().find(|entry| entry.get().site == self)
    }

    #[inline]
    fn pair(self, history: &History) -> &[Cell<Entry>; 2] {
        &history.pairs[(self.0 >> (u64::BITS - history.pairs.len().ilog2())) as usize]
    }
}

/// The nanoseconds from the end of this thread's last loop to `now`.
#[inline]
pub(super) fn pause_before(now: u64) -> u64 {
    now.saturating_sub(HISTORY.with(|history| history.last_loop_ended.get()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heavy_call_counts_at_once_and_fades_slowly() {
        let site = Site::new(0x1000, 0x2000);
        assert_eq!(site.estimate(10), None);
        site.record(10, 100, 0);
        assert_eq!(site.estimate(20), Some(200));
        site.record(10, 1_000_000, 0);
        site.record(10, 100, 0);
        assert_eq!(site.estimate(10), Some(750_000));
        (0..40).for_each(|_| site.record(10, 100, 0));
        assert_eq!(site.estimate(10), Some(100));
        assert_eq!(Site::new(0x1000, 0x2018).estimate(10), None);
    }

    #[test]
    fn trials_grow_rarer_until_one_finds_the_loop_tiny() {
        let site = Site::new(0x3000, 0x4000);
        let trials = || Vec::from_iter((1..100).filter(|_| site.is_trial_due()));
        assert_eq!(trials(), []);
        site.record(10, 5_000, 0);
        assert_eq!(trials(), [8, 16, 32, 64]);
        site.forget();
        site.record(10, 1_000, 0);
        assert_eq!((site.estimate(10), trials()), (Some(1_000), vec![8, 16, 32, 64]));
    }
}
