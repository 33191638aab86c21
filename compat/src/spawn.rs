//! Jobs that nobody waits for, and what becomes of their panics.

use std::panic::{self, AssertUnwindSafe};

use tussah::unstable::{Order, Pool};

use crate::current::with_pool;

/// Queues `func` in the current pool, or else the global one, which then lasts until it has run. A
/// thread runs the jobs that it has queued itself newest first.
///
/// A panic goes to the pool's [handler](crate::ThreadPoolBuilder::panic_handler). With none, the
/// process aborts.
///
/// ```
/// let (sender, receiver) = std::sync::mpsc::channel();
/// rayon_core::spawn(move || sender.send(7).unwrap());
/// assert_eq!(receiver.recv(), Ok(7));
/// ```
pub fn spawn<F>(func: F)
where
    F: FnOnce() + Send + 'static,
{
    with_pool(|pool| spawn_in(pool, Order::Lifo, func));
}

/// As [`spawn`], but a thread runs those that it has queued in this way oldest first.
///
/// ```
/// let (sender, receiver) = std::sync::mpsc::channel();
/// rayon_core::spawn_fifo(move || sender.send(7).unwrap());
/// assert_eq!(receiver.recv(), Ok(7));
/// ```
pub fn spawn_fifo<F>(func: F)
where
    F: FnOnce() + Send + 'static,
{
    with_pool(|pool| spawn_in(pool, Order::Fifo, func));
}

pub(crate) fn spawn_in(pool: Pool<'_>, order: Order, func: impl FnOnce() + Send + 'static) {
    pool.spawn(order, move || unobserved(func));
}

/// Runs user code that has no caller to take its panic. This thread must be in the pool.
pub(crate) fn unobserved(body: impl FnOnce()) {
    if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(body)) {
        let handle = || Pool::if_current(|pool| pool.handle_panic(payload).ok());
        if !matches!(panic::catch_unwind(AssertUnwindSafe(handle)), Ok(Some(()))) {
            eprintln!(
                "rayon-core on tussah: a job panicked, and no panic handler took it; aborting"
            );
            std::process::abort();
        }
    }
}
