//! Spinning that the clock bounds.

use std::time::{Duration, Instant};

/// The longest pause is `1 << MAX_SHIFT` spin hints, 0.1 to 0.3 µs. A longer one would add to the
/// latency of every hand-over; a shorter one would keep taking the cache line from its writer.
const MAX_SHIFT: u32 = 2;

/// Pauses that pass before the clock is first read. Most waits end within them.
const UNTIMED_ROUNDS: u32 = 2;

/// How long to spin before yielding by default. A wait this long suggests that the awaited thread
/// has no CPU, and a yield costs about a tenth of it.
const SPIN_BEFORE_YIELD: Duration = Duration::from_micros(10);

/// Paces a polling loop, and says when it is time to park instead.
///
/// It spins at first, then yields the CPU, and gives up once its time limit has passed. The limit
/// is measured by the clock because a spin hint takes from 1 to 50 ns, depending on the processor.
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
    rounds: u32,
    started: Option<Instant>,
}

impl Backoff {
    /// Makes a backoff that gives up after `limit`. With a limit of zero it never pauses and never
    /// reads the clock.
    ///
    /// ```
    /// # use {std::time::Duration, tussah_sync::Backoff};
    /// assert!(!Backoff::new(Duration::ZERO).snooze());
    /// ```
    #[inline]
    pub const fn new(limit: Duration) -> Self {
        Self { limit, yield_after: SPIN_BEFORE_YIELD, rounds: 0, started: None }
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
        // A model has no clock, and explores more by going straight to the parking path.
        if self.limit.is_zero() || cfg!(loom) {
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
        for _ in 0..1 << self.rounds.min(MAX_SHIFT) {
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
}
