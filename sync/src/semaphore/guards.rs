//! What a thread holds while it is inside the semaphore.

use super::RwSemaphore;

/// A reader's place in an [`RwSemaphore`]. Dropping it leaves, on a panic too.
///
/// ```
/// let semaphore = tussah_sync::RwSemaphore::new(1);
/// let permit: tussah_sync::ReadPermit<'_> = semaphore.read();
/// drop(permit);
/// assert!(semaphore.try_write().is_some());
/// ```
#[derive(Debug)]
#[must_use = "dropping the permit leaves the semaphore"]
pub struct ReadPermit<'a>(pub(super) &'a RwSemaphore);

impl Drop for ReadPermit<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.release_reader();
    }
}

/// The writer's place in an [`RwSemaphore`]. Dropping it leaves, on a panic too.
///
/// ```
/// let semaphore = tussah_sync::RwSemaphore::new(1);
/// let permit: tussah_sync::WritePermit<'_> = semaphore.write();
/// drop(permit);
/// assert!(semaphore.try_read().is_some());
/// ```
#[derive(Debug)]
#[must_use = "dropping the permit leaves the semaphore"]
pub struct WritePermit<'a>(pub(super) &'a RwSemaphore);

impl Drop for WritePermit<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.release_writer();
    }
}
