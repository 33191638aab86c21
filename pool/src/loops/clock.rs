//! A cheap, rough clock for sizing chunks. No result and no wake-up depends on it.

/// Nanoseconds since some fixed moment, within a factor of two. It may step backwards when the
/// thread moves to another CPU.
#[cfg(all(target_arch = "x86_64", not(miri)))]
#[inline]
pub(super) fn now() -> u64 {
    // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
    let ticks = unsafe { std::arch::x86_64::_rdtsc() };
    // The counter runs at the nominal frequency, 2 to 4 GHz. This takes it to be 2.67.
    (ticks >> 3) * 3
}

/// Nanoseconds since the first call.
#[cfg(not(all(target_arch = "x86_64", not(miri))))]
pub(super) fn now() -> u64 {
    use std::sync::LazyLock;
    use std::time::Instant;

    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64
}
