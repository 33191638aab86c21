//! The methods of every parallel iterator.

use std::iter::Sum;

use super::ends::{ForEach, Reduce, Total};
use super::plumbing::{self, Consumer};
use super::{Fold, FromParallelIterator, Map, MapInit, Tuned};
use crate::loops::{Options, Schedule};

/// An iterator whose items are processed by the threads of the current pool.
///
/// Results are combined in index order, so operators need only be associative. If a closure panics,
/// the loop soon stops starting items, every value is dropped once, and the panic is resumed in the
/// caller.
///
/// This trait is sealed.
///
/// ```
/// use tussah::prelude::*;
///
/// fn squares(count: u64) -> impl ParallelIterator<Item = u64> {
///     (0..count).into_par_iter().map(|n| n * n)
/// }
///
/// assert_eq!(squares(4).sum::<u64>(), 14);
/// ```
pub trait ParallelIterator: Sized + Send {
    /// What the iterator yields.
    type Item: Send;

    /// Chooses how this loop is shared among threads. It may stand anywhere in the chain. Of
    /// several, the last one wins; across a `zip`, the left side's.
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

    /// Applies `map_op` to each item.
    ///
    /// ```
    /// use tussah::prelude::*;
    ///
    /// let lengths: Vec<_> = ["a", "bc"].par_iter().map(|text| text.len()).collect();
    /// assert_eq!(lengths, [1, 2]);
    /// ```
    fn map<F, R>(self, map_op: F) -> Map<Self, F>
    where
        F: Fn(Self::Item) -> R + Sync + Send,
        R: Send,
    {
        Map::new(self, map_op)
    }

    /// As [`map`](Self::map), with state that each thread makes by `init` before its first item.
    ///
    /// `init` runs at most once on each thread. The state stays on that thread, so it need not be
    /// `Send`.
    ///
    /// ```
    /// use std::fmt::Write;
    /// use tussah::prelude::*;
    ///
    /// let digits: usize = (0..1000)
    ///     .into_par_iter()
    ///     .map_init(String::new, |buffer, number| {
    ///         buffer.clear();
    ///         write!(buffer, "{number}").unwrap();
    ///         buffer.len()
    ///     })
    ///     .sum();
    /// assert_eq!(digits, 2890);
    /// ```
    fn map_init<F, INIT, T, R>(self, init: INIT, map_op: F) -> MapInit<Self, INIT, F>
    where
        F: Fn(&mut T, Self::Item) -> R + Sync + Send,
        INIT: Fn() -> T + Sync + Send,
        R: Send,
    {
        Map::with_init(self, init, map_op)
    }

    /// Folds each contiguous run of items into an accumulator from `identity`, and yields the
    /// accumulators in order.
    ///
    /// A run is as much as one thread does without a gap. There are about as many as threads under
    /// `Auto` and `Static`, and up to one for each chunk under the other schedules.
    ///
    /// ```
    /// use tussah::prelude::*;
    ///
    /// let text = (b'a'..=b'e')
    ///     .into_par_iter()
    ///     .fold(String::new, |text, byte| text + &char::from(byte).to_string())
    ///     .reduce(String::new, |left, right| left + &right);
    /// assert_eq!(text, "abcde");
    /// ```
    fn fold<T, ID, F>(self, identity: ID, fold_op: F) -> Fold<Self, ID, F>
    where
        F: Fn(T, Self::Item) -> T + Sync + Send,
        ID: Fn() -> T + Sync + Send,
        T: Send,
    {
        Fold::new(self, identity, fold_op)
    }

    /// Calls `op` on each item.
    ///
    /// ```
    /// use tussah::prelude::*;
    ///
    /// let mut values = [1, 2, 3];
    /// values.par_iter_mut().for_each(|value| *value += 1);
    /// assert_eq!(values, [2, 3, 4]);
    /// ```
    #[inline]
    #[track_caller]
    fn for_each<OP>(self, op: OP)
    where
        OP: Fn(Self::Item) + Sync + Send,
    {
        plumbing::run(self, ForEach(op));
    }

    /// As [`for_each`](Self::for_each), with state as in [`map_init`](Self::map_init).
    ///
    /// ```
    /// use tussah::prelude::*;
    ///
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// (1..=4).into_par_iter().for_each_init(|| sender.clone(), |out, n| out.send(n).unwrap());
    /// assert_eq!(receiver.try_iter().sum::<i32>(), 10);
    /// ```
    #[inline]
    #[track_caller]
    fn for_each_init<OP, INIT, T>(self, init: INIT, op: OP)
    where
        OP: Fn(&mut T, Self::Item) + Sync + Send,
        INIT: Fn() -> T + Sync + Send,
    {
        self.map_init(init, op).for_each(|()| ());
    }

    /// Combines all items in order with `op`, which must be associative. `identity` makes a value
    /// that `op` ignores, and may be called any number of times.
    ///
    /// ```
    /// use tussah::prelude::*;
    ///
    /// let joined = vec!["a".to_owned(), "b".to_owned(), "c".to_owned()]
    ///     .into_par_iter()
    ///     .reduce(String::new, |left, right| left + &right);
    /// assert_eq!(joined, "abc");
    /// ```
    #[inline]
    #[track_caller]
    fn reduce<OP, ID>(self, identity: ID, op: OP) -> Self::Item
    where
        OP: Fn(Self::Item, Self::Item) -> Self::Item + Sync + Send,
        ID: Fn() -> Self::Item + Sync + Send,
    {
        plumbing::run(self, Reduce { identity, op })
    }

    /// Adds the items up. Float addition is not quite associative, so the last bits of such a sum
    /// can differ from call to call.
    ///
    /// ```
    /// use tussah::prelude::*;
    ///
    /// assert_eq!([1, 2, 3].par_iter().sum::<i32>(), 6);
    /// ```
    #[inline]
    #[track_caller]
    fn sum<S>(self) -> S
    where
        S: Send + Sum<Self::Item> + Sum<S>,
    {
        plumbing::run(self, Total::new())
    }

    /// Gathers the items, in order.
    ///
    /// ```
    /// use tussah::prelude::*;
    ///
    /// let doubled: Vec<_> = (0..4).into_par_iter().map(|n| 2 * n).collect();
    /// assert_eq!(doubled, [0, 2, 4, 6]);
    /// ```
    #[inline]
    #[track_caller]
    fn collect<C>(self) -> C
    where
        C: FromParallelIterator<Self::Item>,
    {
        C::from_par_iter(self)
    }

    /// The exact number of items, if `drive` also tells its consumer their true indices. `collect`
    /// relies on this for memory safety.
    #[doc(hidden)]
    fn opt_len(&self) -> Option<usize> {
        None
    }

    /// The settings that this chain has gathered.
    #[doc(hidden)]
    #[inline]
    fn options(&self) -> Options {
        Options::DEFAULT
    }

    /// Feeds every item to `consumer`.
    #[doc(hidden)]
    fn drive<C: Consumer<Self::Item>>(self, options: Options, consumer: &C) -> C::Output;
}
