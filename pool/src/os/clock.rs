//! A cheap, rough clock for sizing chunks. No result and no wake-up depends on it.

/// Whether std has a clock here. Where it has none, nothing may call `Instant::now`. A model has
/// none, since its runs must repeat exactly.
pub(crate) const EXISTS: bool =
    !cfg!(any(loom, all(target_family = "wasm", target_os = "unknown")));

/// Nanoseconds since some fixed moment, within a factor of two. It may step backwards when the
/// thread moves to another CPU.
#[inline]
pub(crate) fn now() -> u64 {
    #[cfg(all(target_arch = "x86_64", not(any(loom, miri))))]
    {
        // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
        let ticks = unsafe { std::arch::x86_64::_rdtsc() };
        // The counter runs at the nominal frequency, 2 to 4 GHz. This takes it to be 2.67.
        (ticks >> 3) * 3
    }
    #[cfg(not(all(target_arch = "x86_64", not(any(loom, miri)))))]
    exact()
}

/// Spins until `nanos` after `start`, or until `is_over`. It touches no shared memory of its own.
#[inline]
pub(crate) fn linger(start: u64, nanos: u64, is_over: impl Fn() -> bool) {
    while EXISTS && now().abs_diff(start) < nanos && !is_over() {
        std::hint::spin_loop();
    }
}

/// True nanoseconds since the first call, or zero for ever where there is no clock.
pub(crate) fn exact() -> u64 {
    static START: std::sync::LazyLock<std::time::Instant> =
        std::sync::LazyLock::new(std::time::Instant::now);
    if EXISTS { START.elapsed().as_nanos() as u64 } else { 0 }
}
