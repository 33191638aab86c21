//! The methods that we add to every parallel iterator, to say how its loop is run.

use super::{Cancellable, IndexedParallelIterator, ParallelIterator, Tuned, WithProgress};
use crate::loops::{Options, Schedule};

/// A loop's schedule, limit on threads, cancellation and progress. They hold for the whole chain,
/// with any iterators of other crates in it.
///
/// ```
/// use tussah::{Schedule, prelude::*};
///
/// let squares = (0..100_u64).into_par_iter().map(|n| n * n);
/// assert_eq!(squares.with_schedule(Schedule::Guided).with_max_threads(2).sum::<u64>(), 328_350);
/// ```
pub trait LoopOptions: ParallelIterator {
    /// Chooses how this loop is shared among threads. It may stand anywhere in the chain. Of
    /// several, the last one wins; across a `zip` or a `chain`, the left side's.
    ///
    /// ```
    /// use tussah::{Schedule, prelude::*};
    ///
    /// let mut pixels = vec![1_u8; 1000];
    /// pixels.par_iter_mut().with_schedule(Schedule::Static).for_each(|pixel| *pixel *= 2);
    /// assert_eq!(pixels, [2; 1000]);
    /// ```
    fn with_schedule(self, schedule: Schedule) -> Tuned<Self> {
        Tuned::new(self, Options { schedule: Some(schedule), ..Options::DEFAULT })
    }

    /// Lets at most `max` threads work on this loop, the caller included. Calls nested in its items
    /// are not limited.
    ///
    /// # Panics
    ///
    /// If `max` is zero.
    ///
    /// ```
    /// use tussah::prelude::*;
    ///
    /// let caller = std::thread::current().id();
    /// (0..100).into_par_iter().with_max_threads(1).for_each(|_| {
    ///     assert_eq!(std::thread::current().id(), caller);
    /// });
    /// ```
    #[track_caller]
    fn with_max_threads(self, max: usize) -> Tuned<Self> {
        assert!(max > 0, "with_max_threads(0): a loop needs at least one thread");
        Tuned::new(self, Options { max_threads: max, ..Options::DEFAULT })
    }

    /// Makes the result the same, bit for bit, for any pool, schedule and run, even if the operator
    /// is not quite associative. It may stand anywhere in the chain.
    ///
    /// The items are cut into runs by their number alone, and the runs combine in a fixed tree. The
    /// result may differ from that of a sequential loop. The source must give its items in the same
    /// order each time, which a hash map and `par_bridge` do not. What is left to chance
    /// stays so: the `_any` searches, `while_some`, and which of several errors is returned.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let terms = (1..10_000).into_par_iter().map(|n| 1.0 / n as f32).reproducible();
    /// let alone: f32 = terms.clone().with_max_threads(1).sum();
    /// assert_eq!(terms.sum::<f32>().to_bits(), alone.to_bits());
    /// ```
    fn reproducible(self) -> Tuned<Self> {
        Tuned::new(self, Options { reproducible: true, ..Options::DEFAULT })
    }

    /// Has the end that follows observe the [`CancelToken`](crate::CancelToken)s that are over it,
    /// and return a `Result`.
    ///
    /// ```
    /// use tussah::{CancelToken, Cancelled, prelude::*};
    ///
    /// let token = CancelToken::new();
    /// let endless = (0..u64::MAX).into_par_iter().cancellable();
    /// assert_eq!(token.run(|| endless.for_each(|_| token.cancel())), Err(Cancelled));
    /// ```
    fn cancellable(self) -> Cancellable<Self> {
        Cancellable::new(self)
    }

    /// Calls `report` with the number of items in each chunk, once the rest of the chain has
    /// finished them. Unless the loop ends early, the numbers add up to the length before it
    /// returns.
    ///
    /// Threads call it at the same time, each every few microseconds, or for each item if those
    /// take longer. The result is not indexed, so put it after any `zip` or `enumerate`.
    ///
    /// ```
    /// use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    /// use tussah::prelude::*;
    ///
    /// let done = AtomicUsize::new(0);
    /// let items = (0..5000).into_par_iter().with_progress(|count| _ = done.fetch_add(count, Relaxed));
    /// assert_eq!(items.filter(|n| n % 2 == 0).count(), 2500);
    /// assert_eq!(done.into_inner(), 5000);
    /// ```
    fn with_progress<F>(self, report: F) -> WithProgress<Self, F>
    where
        Self: IndexedParallelIterator,
        F: Fn(usize) + Sync + Send,
    {
        WithProgress::new(self, report)
    }
}

impl<I: ParallelIterator> LoopOptions for I {}
