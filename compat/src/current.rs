//! What a thread can ask about the pool that it is in.

use tussah::unstable::Pool;

use crate::launch::make_global;

/// Calls `body` with the current pool, or else the global one.
#[inline]
pub(crate) fn with_pool<R>(body: impl FnOnce(Pool<'_>) -> R) -> R {
    Pool::with_current(make_global, body)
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

/// A number below [`current_num_threads`] that no other running thread has, or `None` outside any
/// pool's work.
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
