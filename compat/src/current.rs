//! What a thread can ask about the pool that it is in.

use tussah::unstable::Pool;

use crate::launch::make_global;

/// Calls `body` with the current pool, or else the global one.
#[inline]
pub(crate) fn with_pool<R>(body: impl FnOnce(Pool<'_>) -> R) -> R {
    Pool::with_current(make_global, body)
}

/// The most threads in one pool. A larger size is cut down to it.
///
/// ```
/// assert!(rayon_core::max_num_threads() >= 255);
/// ```
pub fn max_num_threads() -> usize {
    tussah::max_num_threads()
}

/// The number of thread indices in the current pool, or else in the global one. It never changes,
/// even if tussah resizes the pool.
///
/// ```
/// assert!(rayon_core::current_num_threads() >= 1);
/// ```
#[inline]
pub fn current_num_threads() -> usize {
    with_pool(|pool| pool.num_indices())
}

/// This thread's index in its pool, which no other thread has meanwhile. It is `None` outside
/// rayon's work.
///
/// ```
/// assert_eq!(rayon_core::current_thread_index(), None);
/// assert!(rayon_core::scope(|_| rayon_core::current_thread_index()).is_some());
/// ```
#[inline]
pub fn current_thread_index() -> Option<usize> {
    Pool::if_current(|pool| pool.index())
}

/// Whether this thread has queued work that nobody has started. It is `None` outside rayon's work.
///
/// ```
/// assert_eq!(rayon_core::current_thread_has_pending_tasks(), None);
/// ```
#[inline]
pub fn current_thread_has_pending_tasks() -> Option<bool> {
    Pool::if_current(|pool| pool.has_pending())
}

/// What came of a yield.
///
/// ```
/// let outcome = rayon_core::scope(|_| rayon_core::yield_local());
/// assert_eq!(outcome, Some(rayon_core::Yield::Idle));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Yield {
    /// A job was run.
    Executed,
    /// There was none.
    Idle,
}

pub(crate) fn yield_in(pool: Pool<'_>, is_local: bool) -> Option<Yield> {
    pool.yield_now(is_local).map(|ran| if ran { Yield::Executed } else { Yield::Idle })
}

/// Runs one of the pool's pending jobs on this thread. It is `None` outside rayon's work.
///
/// ```
/// assert_eq!(rayon_core::yield_now(), None);
/// ```
pub fn yield_now() -> Option<Yield> {
    Pool::if_current(|pool| yield_in(pool, false))
}

/// As [`yield_now`], but only for a job that this thread has queued, or a broadcast.
///
/// ```
/// assert_eq!(rayon_core::yield_local(), None);
/// ```
pub fn yield_local() -> Option<Yield> {
    Pool::if_current(|pool| yield_in(pool, true))
}
