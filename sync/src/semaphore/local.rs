//! The semaphore's local scope.

use crossbeam_utils::CachePadded;

use super::RwSemaphore;

/// An independent [`RwSemaphore`] for each group of threads. No two share a cache line, so there is
/// no traffic between groups.
///
/// ```
/// use tussah_sync::{LocalSemaphores, RwSemaphore};
///
/// let sockets = LocalSemaphores::new(2, || RwSemaphore::new(4));
/// let writer = sockets.group(0).write();
/// assert!(sockets.group(0).try_read().is_none());
/// assert!(sockets.group(1).try_read().is_some());
/// ```
#[derive(Debug)]
pub struct LocalSemaphores(Box<[CachePadded<RwSemaphore>]>);

impl LocalSemaphores {
    /// Calls `make` for each of `groups` groups.
    ///
    /// # Panics
    ///
    /// If `groups` is zero.
    ///
    /// ```
    /// # use tussah_sync::{LocalSemaphores, RwSemaphore};
    /// let shards = LocalSemaphores::new(16, || RwSemaphore::new(8));
    /// ```
    #[track_caller]
    pub fn new(groups: usize, mut make: impl FnMut() -> RwSemaphore) -> Self {
        assert!(groups > 0, "LocalSemaphores needs at least 1 group, not 0");
        Self((0..groups).map(|_| CachePadded::new(make())).collect())
    }

    /// The number of groups.
    ///
    /// ```
    /// # use tussah_sync::{LocalSemaphores, RwSemaphore};
    /// assert_eq!(LocalSemaphores::new(3, || RwSemaphore::new(1)).groups(), 3);
    /// ```
    pub fn groups(&self) -> usize {
        self.0.len()
    }

    /// The semaphore of the group numbered `index`.
    ///
    /// # Panics
    ///
    /// If there is no such group.
    ///
    /// ```
    /// # use tussah_sync::{LocalSemaphores, RwSemaphore};
    /// let fours = LocalSemaphores::new(2, || RwSemaphore::new(2));
    /// let rank = 6;
    /// let permit = fours.group(rank / 4).read();
    /// ```
    #[inline]
    #[track_caller]
    pub fn group(&self, index: usize) -> &RwSemaphore {
        let groups = self.groups();
        assert!(index < groups, "group {index} is out of range for {groups} groups");
        &self.0[index]
    }
}
