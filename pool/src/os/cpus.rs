//! Which CPUs the process may use, and putting a worker on them.

use std::num::NonZeroUsize;
use std::thread;

use core_affinity::CoreId;

/// The CPUs that the process may use, within its affinity mask and its container's quota.
///
/// num_cpus would round a quota up, miss that of a parent cgroup, and never see a change.
pub(crate) fn usable() -> usize {
    thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

/// The machine's physical cores, but no more than the usable CPUs.
pub(crate) fn physical() -> usize {
    num_cpus::get_physical().clamp(1, usable())
}

/// The CPUs that a thread was allowed to run on. They need not be adjacent.
#[derive(Clone, Debug)]
pub(crate) struct Mask(Vec<usize>);

impl Mask {
    /// It is empty if the system does not tell.
    pub(crate) fn of_this_thread() -> Self {
        Self(core_affinity::get_core_ids().into_iter().flatten().map(|core| core.id).collect())
    }

    pub(crate) fn cpus(&self) -> &[usize] {
        &self.0
    }

    /// Keeps this thread to `cpu`, if that is in the mask. Returns whether it did.
    pub(crate) fn pin(&self, cpu: usize) -> bool {
        // core_affinity goes out of bounds for a number that the system could not have listed.
        self.0.contains(&cpu) && core_affinity::set_for_current(CoreId { id: cpu })
    }

    /// Gives this thread the mask. A new thread inherits that of whichever thread had work for it,
    /// which may be pinned. If the system refuses, that one stays.
    pub(crate) fn adopt(&self) {
        #[cfg(all(any(target_os = "linux", target_os = "android"), not(miri)))]
        if !self.0.is_empty() {
            // SAFETY: the type is an array of integers.
            let mut set: libc::cpu_set_t = unsafe { std::mem::zeroed() };
            // SAFETY: each number was read from a set of this type, so it is within bounds.
            self.0.iter().for_each(|&cpu| unsafe { libc::CPU_SET(cpu, &mut set) });
            // SAFETY: the size is that of the set, which the call only reads.
            unsafe { libc::sched_setaffinity(0, size_of_val(&set), &set) };
        }
    }
}
