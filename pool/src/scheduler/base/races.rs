//! Pauses that widen the scheduler's races, for tests that are built with `--cfg tussah_races`.

/// Marks a place where it matters what another thread does before this one's next step.
#[cfg(not(tussah_races))]
#[inline(always)]
pub(crate) fn race_point() {}

/// Now and then, yields or spins for a few microseconds.
#[cfg(tussah_races)]
pub(crate) fn race_point() {
    use std::cell::Cell;
    use std::hash::{BuildHasher, RandomState};

    thread_local! {
        static STATE: Cell<u64> = Cell::new(RandomState::new().hash_one(()));
    }
    // Knuth's linear congruence, whose high bits are the good ones.
    STATE.set(STATE.get().wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    let draw = STATE.get() >> 32;
    match draw % 16 {
        0 => std::thread::yield_now(),
        1 => {
            for _ in 0..draw / 16 % 256 {
                std::hint::spin_loop();
            }
        }
        _ => {}
    }
}
