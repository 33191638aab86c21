//! How many threads can run at once.

use std::num::NonZeroUsize;
use std::thread;

use crate::global::Global;

/// The CPUs that the process could use when it first asked. Asking reads several files.
pub(crate) fn cpus() -> usize {
    static CPUS: Global<usize> = Global::new();
    *CPUS.get_or_make(|| thread::available_parallelism().map_or(1, NonZeroUsize::get))
}
