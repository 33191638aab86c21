//! How many threads can run at once.

use std::num::NonZeroUsize;
use std::sync::LazyLock;
use std::thread;

/// The CPUs that the process could use when it first asked. Asking reads several files.
pub(crate) fn cpus() -> usize {
    static CPUS: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, NonZeroUsize::get));
    *CPUS
}
