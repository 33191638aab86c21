//! Spinning that the clock bounds.

use std::time::{Duration, Instant};

/// Whether `Instant::now` may be called. A model must not, since its runs have to repeat, and it
/// explores more by going straight to the parking path.
const HAS_CLOCK: bool = !cfg!(any(loom, all(target_family = "wasm", target_os = "unknown")));

/// The longest pause by default, in spin hints: 0.1 to 0.3 µs. A longer one would add to the
/// latency of every hand-over; a shorter one would keep taking the cache line from its writer.
const LONGEST_PAUSE: u32 = 4;

/// How long the primitives poll by default. Parking and being woken costs about as much.
const SPIN: Duration = Duration::from_micros(50);

/// Pauses that pass before the clock is first read. Most waits end within them.
const UNTIMED_ROUNDS: u32 = 2;

/// How long to spin before yielding by default. A wait this long suggests that the awaited thread
/// has no CPU, and a yield costs about a tenth of it.
const SPIN_BEFORE_YIELD: Duration = Duration::from_micros(10);

/// Paces a polling loop, and says when it is time to park instead.
///
/// It spins at first, then yields the CPU, and gives up once its time limit has passed. The limit
/// is measured by the clock because a spin hint takes from 1 to 50 ns, depending on the processor.
/// On `wasm32-unknown-unknown`, which has no clock, it gives up at once.
///
/// ```
/// use std::time::Duration;
/// use tussah_sync::Backoff;
///
/// let mut backoff = Backoff::new(Duration::from_micros(20));
/// while backoff.snooze() {
///     // Poll here.
/// }
/// // Park here.
/// ```
#[derive(Clone, Debug)]
pub struct Backoff {
    limit: Duration,
    yield_after: Duration,
    /// What each pause adds to the last, in spin hints, or zero if it doubles.
    step: u32,
    longest: u32,
    rounds: u32,
    started: Option<Instant>,
}

impl Backoff {
    /// For a thread that waits for news, and only reads.
    pub(crate) const WATCHING: Self = Self::new(SPIN);

    /// For a thread that competes for a word. Long pauses let the winner keep the cache line.
    pub(crate) const COMPETING: Self = Self::new(SPIN).exponential(64);

    /// Makes a backoff that gives up after `limit`. With a limit of zero it never pauses and never
    /// reads the clock.
    ///
    /// ```
    /// # use {std::time::Duration, tussah_sync::Backoff};
    /// assert!(!Backoff::new(Duration::ZERO).snooze());
    /// ```
    #[inline]
    pub const fn new(limit: Duration) -> Self {
        let (yield_after, longest) = (SPIN_BEFORE_YIELD, LONGEST_PAUSE);
        Self { limit, yield_after, step: 0, longest, rounds: 0, started: None }
    }

    /// Makes the pauses double, from one spin hint up to `longest`. By default they double up to 4.
    ///
    /// ```
    /// # use {std::time::Duration, tussah_sync::Backoff};
    /// let mut backoff = Backoff::new(Duration::from_micros(50)).exponential(256);
    /// assert!(backoff.snooze());
    /// ```
    #[must_use]
    pub const fn exponential(mut self, longest: u32) -> Self {
        (self.step, self.longest) = (0, longest);
        self
    }

    /// Makes the pauses grow by `step` spin hints each, up to `longest`.
    ///
    /// # Panics
    ///
    /// If `step` is zero.
    ///
    /// ```
    /// # use {std::time::Duration, tussah_sync::Backoff};
    /// let mut backoff = Backoff::new(Duration::from_micros(50)).linear(2, 32);
    /// assert!(backoff.snooze());
    /// ```
    #[must_use]
    #[track_caller]
    pub const fn linear(mut self, step: u32, longest: u32) -> Self {
        assert!(step > 0, "a linear Backoff needs a step of at least 1");
        (self.step, self.longest) = (step, longest);
        self
    }

    /// Sets how long to spin before each pause becomes a yield; 10 µs by default. Yield early where
    /// there are more threads than CPUs.
    ///
    /// ```
    /// # use {std::time::Duration, tussah_sync::Backoff};
    /// let mut polite = Backoff::new(Duration::from_micros(50)).yield_after(Duration::ZERO);
    /// assert!(polite.snooze());
    /// ```
    #[inline]
    #[must_use]
    pub const fn yield_after(mut self, spin: Duration) -> Self {
        self.yield_after = spin;
        self
    }

    /// Pauses briefly and returns `true`, or returns `false` at once if the limit has passed.
    ///
    /// ```
    /// # use {std::time::Duration, tussah_sync::Backoff};
    /// let mut backoff = Backoff::new(Duration::from_micros(5));
    /// while backoff.snooze() {}
    /// assert!(!backoff.snooze());
    /// ```
    #[inline]
    pub fn snooze(&mut self) -> bool {
        if self.limit.is_zero() || !HAS_CLOCK {
            return false;
        }
        if self.rounds >= UNTIMED_ROUNDS {
            let now = Instant::now();
            let waited = now - *self.started.get_or_insert(now);
            if waited >= self.limit {
                return false;
            }
            if waited >= self.yield_after {
                std::thread::yield_now();
                return true;
            }
        }
        for _ in 0..self.pause() {
            std::hint::spin_loop();
        }
        self.rounds = self.rounds.saturating_add(1);
        true
    }

    /// Starts over with the whole time limit, as after making progress.
    ///
    /// ```
    /// # use {std::time::Duration, tussah_sync::Backoff};
    /// let mut backoff = Backoff::new(Duration::from_micros(5));
    /// while backoff.snooze() {}
    /// backoff.reset();
    /// assert!(backoff.snooze());
    /// ```
    #[inline]
    pub fn reset(&mut self) {
        self.rounds = 0;
        self.started = None;
    }

    /// A backoff with these settings and all its time.
    #[inline]
    pub(crate) fn fresh(&self) -> Self {
        Self { rounds: 0, started: None, ..*self }
    }

    /// The spin hints in the next pause.
    #[inline]
    fn pause(&self) -> u32 {
        let uncapped = match self.step {
            0 => 1 << self.rounds.min(31),
            step => step.saturating_mul(self.rounds.saturating_add(1)),
        };
        uncapped.min(self.longest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_grow_to_their_cap() {
        let pauses = |backoff: Backoff| {
            [0, 1, 2, 3, 4, u32::MAX].map(|rounds| Backoff { rounds, ..backoff }.pause())
        };
        assert_eq!(pauses(Backoff::new(SPIN)), [1, 2, 4, 4, 4, 4]);
        assert_eq!(pauses(Backoff::new(SPIN).exponential(12)), [1, 2, 4, 8, 12, 12]);
        assert_eq!(pauses(Backoff::new(SPIN).linear(3, 13)), [3, 6, 9, 12, 13, 13]);
    }
}
