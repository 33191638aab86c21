//! A reader-writer semaphore with backoff, after HeteroSync's.
//!
//! `state` has the rules, and this file the waiting. Those who sleep together wait for the same
//! thing: the writers, and the readers of each phase. Only a release lets any of them in:
//!
//! | Release | Wakes |
//! |---|---|
//! | a reader's | one reader of each phase, and a writer if it may now enter |
//! | a writer's | every reader, which now has a pass; or a writer if there is none |

mod guards;
mod local;
mod state;

use std::fmt;
use std::time::Duration;

pub use self::guards::{ReadPermit, WritePermit};
pub use self::local::LocalSemaphores;
use self::state::{MAX_WAITERS, ONE_READER, State};
use crate::shim::atomic::AtomicU64;
use crate::shim::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::shim::const_unless_loom;
use crate::{Backoff, WaitSet};

/// Readers can enter together, so they need not spread out as far as writers.
const READER_BACKOFF: Backoff = Backoff::new(Duration::from_micros(50)).linear(1, 16);

/// Admits at most a number of readers at once, or else one writer.
///
/// # Fairness
///
/// The two sides take turns. A waiting writer holds back new readers, and the readers that are
/// waiting when a writer leaves all enter before the next writer. Within a side there is no order.
/// So a thread that holds a permit and waits for a second can deadlock behind a writer.
///
/// # Scope
///
/// One semaphore is for all threads that can reach it, and can be a `static`. For one in each group
/// of threads, use [`LocalSemaphores`].
///
/// ```
/// static DISK: tussah_sync::RwSemaphore = tussah_sync::RwSemaphore::new(2);
///
/// let readers = [DISK.read(), DISK.read()];
/// assert!(DISK.try_read().is_none() && DISK.try_write().is_none());
/// drop(readers);
/// let writer = DISK.write();
/// assert!(DISK.try_read().is_none());
/// ```
pub struct RwSemaphore {
    state: AtomicU64,
    max_readers: usize,
    /// By the phase in which they began to wait.
    readers: [WaitSet; 2],
    writers: WaitSet,
    reader_backoff: Backoff,
    writer_backoff: Backoff,
}

impl RwSemaphore {
    /// The highest limit on readers: 65,535.
    ///
    /// ```
    /// let roomy = tussah_sync::RwSemaphore::new(tussah_sync::RwSemaphore::MAX_READERS);
    /// ```
    pub const MAX_READERS: usize = state::MAX_READERS;

    const_unless_loom! {
        /// Makes a semaphore for at most `max_readers` readers at once.
        ///
        /// # Panics
        ///
        /// If `max_readers` is zero, or more than [`MAX_READERS`](Self::MAX_READERS).
        ///
        /// ```
        /// assert!(tussah_sync::RwSemaphore::new(1).try_read().is_some());
        /// ```
        #[track_caller]
        pub fn new(max_readers: usize) -> Self {
            assert!(max_readers > 0, "an RwSemaphore must admit at least 1 reader, not 0");
            assert!(max_readers <= Self::MAX_READERS, "an RwSemaphore admits at most 65535 readers");
            Self {
                state: AtomicU64::new(0),
                max_readers,
                readers: [WaitSet::new(), WaitSet::new()],
                writers: WaitSet::new(),
                reader_backoff: READER_BACKOFF,
                writer_backoff: Backoff::COMPETING,
            }
        }
    }

    /// Sets how a reader polls before it parks. By default its pauses grow linearly, for 50 µs.
    ///
    /// ```
    /// # use {std::time::Duration, tussah_sync::{Backoff, RwSemaphore}};
    /// let backoff = Backoff::new(Duration::from_micros(10)).linear(2, 8);
    /// let semaphore = RwSemaphore::new(4).with_reader_backoff(backoff);
    /// ```
    #[must_use]
    pub const fn with_reader_backoff(mut self, backoff: Backoff) -> Self {
        self.reader_backoff = backoff;
        self
    }

    /// Sets how a writer polls before it parks. By default its pauses double, for 50 µs.
    ///
    /// ```
    /// # use {std::time::Duration, tussah_sync::{Backoff, RwSemaphore}};
    /// let backoff = Backoff::new(Duration::from_micros(200)).exponential(256);
    /// let semaphore = RwSemaphore::new(4).with_writer_backoff(backoff);
    /// ```
    #[must_use]
    pub const fn with_writer_backoff(mut self, backoff: Backoff) -> Self {
        self.writer_backoff = backoff;
        self
    }

    /// Waits to enter as a reader.
    ///
    /// # Panics
    ///
    /// If 32,767 readers are waiting already.
    ///
    /// ```
    /// let semaphore = tussah_sync::RwSemaphore::new(2);
    /// let permit = semaphore.read();
    /// assert!(semaphore.try_write().is_none());
    /// ```
    #[inline]
    pub fn read(&self) -> ReadPermit<'_> {
        self.try_read().unwrap_or_else(|| self.wait_to_read())
    }

    /// Enters as a reader, unless it is full or a writer is inside or waiting.
    ///
    /// ```
    /// let semaphore = tussah_sync::RwSemaphore::new(1);
    /// let only = semaphore.try_read();
    /// assert!(only.is_some() && semaphore.try_read().is_none());
    /// ```
    #[inline]
    pub fn try_read(&self) -> Option<ReadPermit<'_>> {
        self.step(|state| state.admit_new_reader(self.max_readers)).map(|_| ReadPermit(self))
    }

    /// Waits to enter as the writer.
    ///
    /// # Panics
    ///
    /// If 32,767 writers are waiting already.
    ///
    /// ```
    /// let semaphore = tussah_sync::RwSemaphore::new(2);
    /// let permit = semaphore.write();
    /// assert!(semaphore.try_read().is_none());
    /// ```
    #[inline]
    pub fn write(&self) -> WritePermit<'_> {
        self.try_write().unwrap_or_else(|| self.wait_to_write())
    }

    /// Enters as the writer, unless anyone is inside or it is the readers' turn. A failure leaves
    /// no trace.
    ///
    /// ```
    /// let semaphore = tussah_sync::RwSemaphore::new(2);
    /// let reader = semaphore.read();
    /// assert!(semaphore.try_write().is_none() && semaphore.try_read().is_some());
    /// ```
    #[inline]
    pub fn try_write(&self) -> Option<WritePermit<'_>> {
        self.step(State::admit_new_writer).map(|_| WritePermit(self))
    }

    /// How many readers were waiting a moment ago.
    ///
    /// ```
    /// assert_eq!(tussah_sync::RwSemaphore::new(1).waiting_readers(), 0);
    /// ```
    pub fn waiting_readers(&self) -> usize {
        self.snapshot().waiting_readers()
    }

    /// How many writers were waiting a moment ago.
    ///
    /// ```
    /// assert_eq!(tussah_sync::RwSemaphore::new(1).waiting_writers(), 0);
    /// ```
    pub fn waiting_writers(&self) -> usize {
        self.snapshot().waiting_writers()
    }

    #[cold]
    fn wait_to_read(&self) -> ReadPermit<'_> {
        let Some(phase) = self.step(State::add_waiting_reader).map(State::phase) else {
            panic!("too many waiters: {MAX_WAITERS} readers wait on this RwSemaphore already");
        };
        let admit = |state: State| state.admit_waiting_reader(self.max_readers, phase);
        self.readers[phase].wait_until(self.reader_backoff.fresh(), || self.step(admit).is_some());
        ReadPermit(self)
    }

    #[cold]
    fn wait_to_write(&self) -> WritePermit<'_> {
        assert!(
            self.step(State::add_waiting_writer).is_some(),
            "too many waiters: {MAX_WAITERS} writers wait on this RwSemaphore already",
        );
        let admitted = || self.step(State::admit_waiting_writer).is_some();
        self.writers.wait_until(self.writer_backoff.fresh(), admitted);
        WritePermit(self)
    }

    #[inline]
    fn release_reader(&self) {
        // Release: pairs with the Acquire in `step`.
        let after = State(self.state.fetch_sub(ONE_READER, Release) - ONE_READER);
        if after.has_waiters() {
            self.wake_after_reader(after);
        }
    }

    #[cold]
    fn wake_after_reader(&self, after: State) {
        self.readers.iter().for_each(WaitSet::notify_one);
        if after.admit_new_writer().is_some() {
            self.writers.notify_one();
        }
    }

    #[inline]
    fn release_writer(&self) {
        let release = |word| Some(State(word).release_writer().0);
        // Release: pairs with the Acquire in `step`.
        let (Ok(word) | Err(word)) = self.state.fetch_update(Release, Relaxed, release);
        let before = State(word);
        if before.waiting_readers() > 0 {
            self.readers[before.phase()].notify_all();
        } else if before.waiting_writers() > 0 {
            self.writers.notify_one();
        }
    }

    /// Applies `rule` atomically, unless it returns `None`. Returns the state it was applied to.
    #[inline]
    fn step(&self, rule: impl Fn(State) -> Option<State>) -> Option<State> {
        // Acquire: pairs with the Releases of all who have left.
        self.state.fetch_update(Acquire, Relaxed, |word| Some(rule(State(word))?.0)).ok().map(State)
    }

    fn snapshot(&self) -> State {
        // Relaxed: nothing rests on it.
        State(self.state.load(Relaxed))
    }
}

impl fmt::Debug for RwSemaphore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = self.snapshot();
        f.debug_struct("RwSemaphore")
            .field("max_readers", &self.max_readers)
            .field("readers", &state.readers())
            .field("has_writer", &state.has_writer())
            .finish_non_exhaustive()
    }
}
