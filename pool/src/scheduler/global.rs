//! The pool that calls use when they are made outside any other.

use std::sync::OnceLock;

use super::error::{Cause, ThreadPoolBuildError};
use super::registry::{Config, Registry};
use super::threads::{Threads, default_thread_count};

/// Never dropped, so its threads run until the process exits.
static GLOBAL: OnceLock<Threads> = OnceLock::new();

/// The global pool, made on first use.
///
/// # Panics
///
/// If it has to be made and `TUSSAH_NUM_THREADS` is not valid.
#[inline]
pub(super) fn global() -> &'static Registry {
    GLOBAL.get_or_init(first_use).registry()
}

#[cold]
fn first_use() -> Threads {
    let mut threads = default_thread_count()
        .and_then(|count| Threads::new(count, Config::default()))
        .unwrap_or_else(|error| panic!("tussah cannot make its global pool: {error}"));
    // Callers work, so the pool serves with however many threads the system grants.
    let all = 0..threads.registry().num_threads();
    if all.take_while(|&index| threads.start(index, None, None).is_ok()).count() == 0 {
        // With the pool ended, `spawn` runs its task in place.
        threads.release();
    }
    threads
}

/// Makes the result of `build` the global pool, unless there is one already.
pub(crate) fn init_global(
    build: impl FnOnce() -> Result<Threads, ThreadPoolBuildError>,
) -> Result<(), ThreadPoolBuildError> {
    // `build` runs user code, which may use the global pool, so no lock is held around it.
    let installed = GLOBAL.get().is_none() && GLOBAL.set(build()?).is_ok();
    if installed { Ok(()) } else { Err(Cause::GlobalExists.into()) }
}
