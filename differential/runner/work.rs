//! What items do: take time, and make values whose hash shows a lost, repeated or misplaced one.

use std::hint::black_box;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::{meters, watchdog};

/// The system cannot sleep for much less than this.
const SHORTEST_SLEEP_NANOS: usize = 50_000;

/// Stands in for work on a core of its own.
#[inline(never)]
pub fn sleep(micros: usize) {
    meters::note_stack();
    if micros > 0 {
        watchdog::excuse(|| std::thread::sleep(Duration::from_micros(micros as u64)));
    }
}

/// Takes about that long: by sleeping if it can, and otherwise by computing.
pub fn spend(nanos: usize) {
    if nanos >= SHORTEST_SLEEP_NANOS {
        return sleep(nanos / 1000);
    }
    // A round of `mix` waits for the one before, and takes about two nanoseconds.
    black_box((0..nanos / 2).fold(black_box(0), |value, _| mix(value)));
}

#[inline]
pub fn mix(value: u64) -> u64 {
    let product = value.wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    product ^ (product >> 32)
}

/// Combines two values whose order matters.
#[inline]
pub fn then(first: u64, second: u64) -> u64 {
    mix(first).wrapping_add(second)
}

/// A sum that tasks add to in any order. It is read after they have been waited for.
pub struct Total(AtomicU64);

impl Total {
    pub const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    pub fn add(&self, value: u64) {
        self.0.fetch_add(value, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

/// The hash of a run of values. Appending is associative, and does not commute.
#[derive(Clone)]
pub struct Run {
    pub hash: u64,
    pub len: usize,
    /// The base of the hash, to the power of `len`.
    shift: u64,
}

/// It stands for a list or a big number, whose memory would have to be freed.
impl Drop for Run {
    fn drop(&mut self) {}
}

impl Run {
    pub const EMPTY: Self = Self { hash: 0, len: 0, shift: 1 };

    /// With a `base` of one, the order does not matter after all.
    pub fn of(value: u64, base: u64) -> Self {
        Self { hash: value, len: 1, shift: base }
    }

    pub fn append(self, next: Self) -> Self {
        Self {
            hash: self.hash.wrapping_mul(next.shift).wrapping_add(next.hash),
            len: self.len + next.len,
            shift: self.shift.wrapping_mul(next.shift),
        }
    }
}
