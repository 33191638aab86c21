//! Which CPUs the process may use, and putting a worker on them.

use std::num::NonZeroUsize;
use std::thread;

use core_affinity::CoreId;

use super::cpuset;
use super::fork::NoFork;

/// The CPUs that the process may use, within its affinity mask and its container's quota.
///
/// num_cpus would round a quota up, miss that of a parent cgroup, and never see a change.
pub(crate) fn usable() -> usize {
    let count = thread::available_parallelism().map_or(1, NonZeroUsize::get);
    // std ignores the mask on Windows. It is empty if the process spans several processor groups.
    let in_mask = if cfg!(windows) { allowed().len() } else { 0 };
    if in_mask > 0 { count.min(in_mask) } else { count }
}

/// The machine's physical cores, but no more than the usable CPUs.
pub(crate) fn physical() -> usize {
    // Where Linux lists no cores, num_cpus falls back on a count that is behind a `Once`.
    let _no_fork = NoFork::begin();
    num_cpus::get_physical().clamp(1, usable())
}

/// The CPUs that this thread may run on, in ascending order, or none if the system does not tell.
fn allowed() -> Vec<usize> {
    core_affinity::get_core_ids().into_iter().flatten().map(|core| core.id).collect()
}

/// The CPUs that a thread was allowed to run on. They need not be adjacent.
#[derive(Clone, Debug)]
pub(crate) struct Mask {
    cpus: Vec<usize>,
    /// Whether they were all that the process was granted. The mask then stands for all that it is
    /// granted later, too.
    is_whole: bool,
}

impl Mask {
    /// It is empty if the system does not tell.
    pub(crate) fn of_this_thread() -> Self {
        let cpus = allowed();
        Self { is_whole: cpuset::granted().is_some_and(|granted| granted == cpus), cpus }
    }

    pub(crate) fn cpus(&self) -> &[usize] {
        &self.cpus
    }

    /// Keeps this thread to `cpu`, if that is in the mask. Returns whether it did.
    pub(crate) fn pin(&self, cpu: usize) -> bool {
        // core_affinity goes out of bounds for a number that the system could not have listed.
        self.cpus.contains(&cpu) && core_affinity::set_for_current(CoreId { id: cpu })
    }

    /// Gives this thread the mask. A new thread inherits that of whichever thread had work for it,
    /// which may be pinned. If the system refuses, that one stays.
    ///
    /// It sets a mask only where a thread has one of its own. A sandbox may kill a process for the
    /// call, and Linux from 6.2 on keeps a thread to what it asked for when its cpuset grows.
    pub(crate) fn adopt(&self) {
        if cpuset::IS_SUPPORTED && !self.is_met_by(&allowed(), cpuset::granted) {
            cpuset::keep_this_thread_to((!self.is_whole).then_some(&self.cpus));
        }
    }

    /// Whether a thread that has this mask would be `allowed` just those CPUs now.
    fn is_met_by(&self, allowed: &[usize], granted: impl FnOnce() -> Option<Vec<usize>>) -> bool {
        let is_wanted = |cpu: &&usize| self.is_whole || self.cpus.binary_search(cpu).is_ok();
        self.cpus.is_empty()
            || allowed == self.cpus
            || granted().is_some_and(|granted| granted.iter().filter(is_wanted).eq(allowed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_of_the_containers_cpus_is_no_reason_to_set_a_mask() {
        let is_met = |is_whole, allowed: &[usize], granted: &[usize]| {
            Mask { cpus: vec![1, 2], is_whole }.is_met_by(allowed, || Some(granted.to_vec()))
        };
        assert!(is_met(true, &[0, 1, 2], &[0, 1, 2]), "it has grown");
        assert!(is_met(true, &[2], &[2]) && is_met(false, &[2], &[2, 3]), "it has shrunk");
        assert!(!is_met(true, &[2], &[1, 2]), "the starter is pinned");
        assert!(!is_met(false, &[0, 1, 2], &[0, 1, 2]), "the builder was pinned");
    }
}
