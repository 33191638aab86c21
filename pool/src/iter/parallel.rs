//! The methods of every parallel iterator.

use std::cmp::{self, Ordering};
use std::collections::LinkedList;
use std::iter::{Product, Sum};
use std::marker::PhantomData;

use super::adaptors::folds::{Folding, TryFolding};
use super::adaptors::halts::{Flag, Gated, Halt, Quota};
use super::adaptors::seed::Prototype;
use super::adaptors::stages::{Expanding, FilterMapping, Filtering, Unpacking};
use super::adaptors::transforms::Pure;
use super::adaptors::transforms::{Cloning, Copying, Inspecting, Updating, WithState};
use super::adaptors::*;
use super::collect::{self, FromParallelIterator, ParallelExtend};
use super::ends::{
    self, ForEach, Multiplying, Pick, Reduce, ReduceWith, Summing, TryReduce, TryReduceWith,
};
use super::fallible::Try;
use super::plumbing::UnindexedConsumer;
use super::plumbing::from_sink::with_consumer;
use super::protocol::{self, FeedCallback, Sink};
use super::{Either, IntoParallelIterator};
use crate::loops::Options;

/// An iterator whose items are processed by the threads of the current pool.
///
/// Results are combined in index order, so operators need only be associative. If a closure panics,
/// the loop soon stops starting items, every value is dropped once, and the panic is resumed in the
/// caller.
///
/// The methods that can end early stop each thread before its next item. Items that have started
/// still finish, and the rest are dropped.
///
/// To add a source of your own, implement [`IndexedSource`](super::IndexedSource) or
/// [`UnindexedSource`](super::UnindexedSource), or this trait by way of
/// [`plumbing`](super::plumbing).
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
    /// The state stays on that thread, so it need not be `Send`. A thread makes it again only where
    /// the loop would otherwise lose threads: when it helps with the inner iterator of another
    /// thread's `flat_map`, or with items that a `skip` leaves out, and when it comes back from
    /// more urgent work. So it does for each loop that a [`chain`](Self::chain) takes.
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
        Map::new(self, WithState(init, map_op))
    }

    /// As [`map_init`](Self::map_init), with a clone of `init` for each thread.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let tags = (0..3).into_par_iter().map_with("n".to_owned(), |tag, n| format!("{tag}{n}"));
    /// assert_eq!(tags.collect::<String>(), "n0n1n2");
    /// ```
    fn map_with<F, T, R>(self, init: T, map_op: F) -> MapWith<Self, T, F>
    where
        F: Fn(&mut T, Self::Item) -> R + Sync + Send,
        T: Send + Clone,
        R: Send,
    {
        let init = Prototype::for_items(init, self.opt_len());
        Map::new(self, WithState(init, map_op))
    }

    /// Clones what each item refers to.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!(["a".to_owned()].par_iter().cloned().collect::<Vec<String>>(), ["a"]);
    /// ```
    fn cloned<'a, T>(self) -> Cloned<Self>
    where
        T: 'a + Clone + Send,
        Self: ParallelIterator<Item = &'a T>,
    {
        Map::new(self, Cloning)
    }

    /// Copies what each item refers to.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!([1, 3].par_iter().copied().max(), Some(3));
    /// ```
    fn copied<'a, T>(self) -> Copied<Self>
    where
        T: 'a + Copy + Send,
        Self: ParallelIterator<Item = &'a T>,
    {
        Map::new(self, Copying)
    }

    /// Shows each item to `inspect_op` on its way.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!((0..3).into_par_iter().inspect(|n| println!("{n}")).count(), 3);
    /// ```
    fn inspect<OP>(self, inspect_op: OP) -> Inspect<Self, OP>
    where
        OP: Fn(&Self::Item) + Sync + Send,
    {
        Map::new(self, Inspecting(inspect_op))
    }

    /// Lets `update_op` change each item on its way.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!((0..3).into_par_iter().update(|n| *n *= 2).sum::<i32>(), 6);
    /// ```
    fn update<F>(self, update_op: F) -> Update<Self, F>
    where
        F: Fn(&mut Self::Item) + Sync + Send,
    {
        Map::new(self, Updating(update_op))
    }

    /// Keeps the items that satisfy `filter_op`.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!((0..5).into_par_iter().filter(|n| n % 2 == 1).collect::<Vec<_>>(), [1, 3]);
    /// ```
    fn filter<P>(self, filter_op: P) -> Filter<Self, P>
    where
        P: Fn(&Self::Item) -> bool + Sync + Send,
    {
        Pipe::new(self, Filtering(filter_op))
    }

    /// Keeps what `filter_op` returns in a `Some`.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let numbers = ["1", "x", "2"].par_iter().filter_map(|text| text.parse::<u8>().ok());
    /// assert_eq!(numbers.sum::<u8>(), 3);
    /// ```
    fn filter_map<P, R>(self, filter_op: P) -> FilterMap<Self, P>
    where
        P: Fn(Self::Item) -> Option<R> + Sync + Send,
        R: Send,
    {
        Pipe::new(self, FilterMapping(filter_op))
    }

    /// Yields the items of the parallel iterator that `map_op` returns for each item.
    ///
    /// Each inner iterator is a loop of its own, so [`flat_map_iter`](Self::flat_map_iter) is
    /// faster where they are short. They stay on their item's thread if the chain has
    /// `with_max_threads`.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!((1..3).into_par_iter().flat_map(|n| 0..n).collect::<Vec<_>>(), [0, 0, 1]);
    /// ```
    fn flat_map<F, PI>(self, map_op: F) -> FlatMap<Self, F>
    where
        F: Fn(Self::Item) -> PI + Sync + Send,
        PI: IntoParallelIterator,
    {
        FlatMap::mapping(self, map_op)
    }

    /// Yields the items of the sequential iterator that `map_op` returns for each item.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!(["ab", "c"].par_iter().flat_map_iter(|text| text.chars()).count(), 3);
    /// ```
    fn flat_map_iter<F, SI>(self, map_op: F) -> FlatMapIter<Self, F>
    where
        F: Fn(Self::Item) -> SI + Sync + Send,
        SI: IntoIterator<Item: Send>,
    {
        Pipe::new(self, Expanding(map_op))
    }

    /// As [`flat_map`](Self::flat_map), for items that are parallel iterators or collections
    /// already.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!([vec![1], vec![2, 3]].into_par_iter().flatten().sum::<i32>(), 6);
    /// ```
    fn flatten(self) -> Flatten<Self>
    where
        Self::Item: IntoParallelIterator,
    {
        Flatten::new(self)
    }

    /// As [`flat_map_iter`](Self::flat_map_iter), for items that are iterators or collections
    /// already.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!([Some(1), None].into_par_iter().flatten_iter().count(), 1);
    /// ```
    fn flatten_iter(self) -> FlattenIter<Self>
    where
        Self::Item: IntoIterator<Item: Send>,
    {
        Pipe::new(self, Unpacking)
    }

    /// Yields these items and then those of `chain`, in one loop. It takes two, each with
    /// its own `_init` state, if either has a `while_some` or a `par_bridge`, or if they have more
    /// than `usize::MAX` items together.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!((0..2).into_par_iter().chain([7]).collect::<Vec<_>>(), [0, 1, 7]);
    /// ```
    fn chain<C>(self, chain: C) -> Chain<Self, C::Iter>
    where
        C: IntoParallelIterator<Item = Self::Item>,
    {
        Chain::new(self, chain.into_par_iter())
    }

    /// Yields what is in each `Some`, until any thread meets a `None`. Other threads may by then
    /// have yielded later items, and may leave out earlier ones.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let small = (0..u64::MAX).into_par_iter().map(|n| (n < 9).then_some(n)).while_some();
    /// assert!(small.all(|n| n < 9));
    /// ```
    fn while_some<T>(self) -> WhileSome<Self>
    where
        Self: ParallelIterator<Item = Option<T>>,
        T: Send,
    {
        Pipe::new(self, Halt::default())
    }

    /// Passes on any `n` items, or all if they are fewer, and then stops. They keep their order.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!((0..u64::MAX).into_par_iter().take_any(3).count(), 3);
    /// ```
    fn take_any(self, n: usize) -> TakeAny<Self> {
        Pipe::new(self, Quota(n.into()))
    }

    /// Leaves out any `n` items. The others keep their order.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!((0..10).into_par_iter().skip_any(3).count(), 7);
    /// ```
    fn skip_any(self, n: usize) -> SkipAny<Self> {
        Pipe::new(self, Quota(n.into()))
    }

    /// Passes items on until `predicate` fails on any thread. Those need not be the first ones.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let small: Vec<_> = (0..99).into_par_iter().take_any_while(|&n| n < 9).collect();
    /// assert!(small.iter().all(|&n| n < 9));
    /// ```
    fn take_any_while<P>(self, predicate: P) -> TakeAnyWhile<Self, P>
    where
        P: Fn(&Self::Item) -> bool + Sync + Send,
    {
        Pipe::new(self, Gated(predicate, Flag::default()))
    }

    /// Leaves items out until `predicate` fails on any thread, and passes on all from then on.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert!((0..99).into_par_iter().skip_any_while(|&n| n < 9).count() >= 90);
    /// ```
    fn skip_any_while<P>(self, predicate: P) -> SkipAnyWhile<Self, P>
    where
        P: Fn(&Self::Item) -> bool + Sync + Send,
    {
        Pipe::new(self, Gated(predicate, Flag::default()))
    }

    /// Puts a clone of `element` between each two items.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!("abc".par_chars().intersperse('-').collect::<String>(), "a-b-c");
    /// ```
    fn intersperse(self, element: Self::Item) -> Intersperse<Self>
    where
        Self::Item: Clone,
    {
        Intersperse { base: self, element }
    }

    /// After a panic, stops each thread before its next item. Without this, a thread finishes its
    /// chunk first. So it does if a `chain` or another crate's iterator takes these items by index.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let items = (0..1000).into_par_iter().panic_fuse();
    /// assert!(std::panic::catch_unwind(|| items.for_each(|n| assert!(n > 0))).is_err());
    /// ```
    fn panic_fuse(self) -> PanicFuse<Self> {
        PanicFuse(self)
    }

    /// Folds each contiguous run of items into an accumulator from `identity`, and yields the
    /// accumulators in order.
    ///
    /// A run is as much as one thread does without a gap. There are about as many as threads under
    /// `Auto` and `Static`, and up to one for each chunk under the other schedules. Each inner
    /// iterator of a `flat_map` has runs of its own. A run also ends at `with_max_len` items, and
    /// when its items have become twice as slow, as they do if the accumulator is a big number.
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
        Pipe::new(self, Folding(identity, fold_op))
    }

    /// As [`fold`](Self::fold), with a clone of `init` for each run.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!((1..4).into_par_iter().fold_with(0, |sum, n| sum + n).sum::<i32>(), 6);
    /// ```
    fn fold_with<F, T>(self, init: T, fold_op: F) -> FoldWith<Self, T, F>
    where
        F: Fn(T, Self::Item) -> T + Sync + Send,
        T: Send + Clone,
    {
        Pipe::new(self, Folding(Prototype::new(init), fold_op))
    }

    /// As [`fold`](Self::fold), but a run ends at its first `None`, `Err` or `Break`, and yields
    /// that. Follow it with [`try_reduce`](Self::try_reduce) to stop the whole loop.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let sums = (0..99_u8).into_par_iter().try_fold(|| 0, u8::checked_add);
    /// assert_eq!(sums.try_reduce(|| 0, u8::checked_add), None);
    /// ```
    fn try_fold<T, R, ID, F>(self, identity: ID, fold_op: F) -> TryFold<Self, R, ID, F>
    where
        F: Fn(T, Self::Item) -> R + Sync + Send,
        ID: Fn() -> T + Sync + Send,
        R: Try<Output = T> + Send,
    {
        Pipe::new(self, TryFolding(identity, fold_op, PhantomData))
    }

    /// As [`try_fold`](Self::try_fold), with a clone of `init` for each run.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let sums = (0..9_u8).into_par_iter().try_fold_with(0, u8::checked_add);
    /// assert_eq!(sums.try_reduce(|| 0, u8::checked_add), Some(36));
    /// ```
    fn try_fold_with<F, T, R>(self, init: T, fold_op: F) -> TryFoldWith<Self, R, F>
    where
        F: Fn(T, Self::Item) -> R + Sync + Send,
        R: Try<Output = T> + Send,
        T: Clone + Send,
    {
        Pipe::new(self, TryFolding(Prototype::new(init), fold_op, PhantomData))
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
        protocol::run(self, ForEach(op));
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

    /// As [`for_each_init`](Self::for_each_init), with a clone of `init` for each thread.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// (1..=4).into_par_iter().for_each_with(sender, |out, n| out.send(n).unwrap());
    /// assert_eq!(receiver.iter().sum::<i32>(), 10);
    /// ```
    #[inline]
    #[track_caller]
    fn for_each_with<OP, T>(self, init: T, op: OP)
    where
        OP: Fn(&mut T, Self::Item) + Sync + Send,
        T: Send + Clone,
    {
        self.map_with(init, op).for_each(drop);
    }

    /// Calls `op` on each item until one gives `None`, `Err` or `Break`, and returns that. Of
    /// several, it may return any.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let check = |n| if n == 7 { Err(n) } else { Ok(()) };
    /// assert_eq!((0..u64::MAX).into_par_iter().try_for_each(check), Err(7));
    /// ```
    #[inline]
    #[track_caller]
    fn try_for_each<OP, R>(self, op: OP) -> R
    where
        OP: Fn(Self::Item) -> R + Sync + Send,
        R: Try<Output = ()> + Send,
    {
        self.map(op).try_reduce(|| (), |(), ()| R::from_output(()))
    }

    /// As [`try_for_each`](Self::try_for_each), with state as in [`map_with`](Self::map_with).
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let (sender, _) = std::sync::mpsc::channel();
    /// assert!((0..9).into_par_iter().try_for_each_with(sender, |out, n| out.send(n)).is_err());
    /// ```
    #[inline]
    #[track_caller]
    fn try_for_each_with<OP, T, R>(self, init: T, op: OP) -> R
    where
        OP: Fn(&mut T, Self::Item) -> R + Sync + Send,
        T: Send + Clone,
        R: Try<Output = ()> + Send,
    {
        self.map_with(init, op).try_reduce(|| (), |(), ()| R::from_output(()))
    }

    /// As [`try_for_each`](Self::try_for_each), with state as in [`map_init`](Self::map_init).
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// use std::io::{Write, sink};
    /// assert!((0..9).into_par_iter().try_for_each_init(sink, |out, n| write!(out, "{n}")).is_ok());
    /// ```
    #[inline]
    #[track_caller]
    fn try_for_each_init<OP, INIT, T, R>(self, init: INIT, op: OP) -> R
    where
        OP: Fn(&mut T, Self::Item) -> R + Sync + Send,
        INIT: Fn() -> T + Sync + Send,
        R: Try<Output = ()> + Send,
    {
        self.map_init(init, op).try_reduce(|| (), |(), ()| R::from_output(()))
    }

    /// Combines all items in order with `op`, which must be associative. `identity` makes a value
    /// that `op` ignores, and may be called any number of times.
    ///
    /// Items that need dropping may grow, as lists and big numbers do. So they are combined from
    /// the left only in short stretches, and as a tree above those.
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
        protocol::run(self, Reduce { identity: &identity, op }).unwrap_or_else(identity)
    }

    /// As [`reduce`](Self::reduce), with `None` for no items in the place of an identity.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!((1..5).into_par_iter().reduce_with(|a, b| a * b), Some(24));
    /// ```
    #[inline]
    #[track_caller]
    fn reduce_with<OP>(self, op: OP) -> Option<Self::Item>
    where
        OP: Fn(Self::Item, Self::Item) -> Self::Item + Sync + Send,
    {
        protocol::run(self, ReduceWith(op))
    }

    /// As [`reduce`](Self::reduce), but stops if an item or `op` gives `None`, `Err` or `Break`,
    /// and returns that. Of several, it may return any.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!((0..99_u8).into_par_iter().map(Some).try_reduce(|| 0, u8::checked_add), None);
    /// ```
    #[inline]
    #[track_caller]
    fn try_reduce<T, OP, ID>(self, identity: ID, op: OP) -> Self::Item
    where
        OP: Fn(T, T) -> Self::Item + Sync + Send,
        ID: Fn() -> T + Sync + Send,
        Self::Item: Try<Output = T>,
    {
        protocol::run(self, TryReduce(identity, TryReduceWith(op)))
    }

    /// As [`try_reduce`](Self::try_reduce), with `None` for no items in the place of an identity.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!([Some(1), Some(2)].into_par_iter().try_reduce_with(u8::checked_add), Some(Some(3)));
    /// ```
    #[inline]
    #[track_caller]
    fn try_reduce_with<T, OP>(self, op: OP) -> Option<Self::Item>
    where
        OP: Fn(T, T) -> Self::Item + Sync + Send,
        Self::Item: Try<Output = T>,
    {
        protocol::run(self, TryReduceWith(op))
    }

    /// Adds the items up. Float addition is not quite associative, so the last bits of such a sum
    /// can differ from call to call, unless it is
    /// [`reproducible`](super::LoopOptions::reproducible).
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
        protocol::run(self, Summing(PhantomData))
    }

    /// Multiplies the items.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!((1..=5).into_par_iter().product::<u32>(), 120);
    /// ```
    #[inline]
    #[track_caller]
    fn product<P>(self) -> P
    where
        P: Send + Product<Self::Item> + Product<P>,
    {
        protocol::run(self, Multiplying(PhantomData))
    }

    /// Counts the items. The closures before it run.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!((0..9).into_par_iter().filter(|n| n % 3 == 0).count(), 3);
    /// ```
    #[inline]
    #[track_caller]
    fn count(self) -> usize {
        Map::new(self, Pure(|_| 1_usize)).sum()
    }

    /// The least item; of equal ones, the first.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!([2, 3, 1].into_par_iter().min(), Some(1));
    /// ```
    #[inline]
    #[track_caller]
    fn min(self) -> Option<Self::Item>
    where
        Self::Item: Ord,
    {
        self.reduce_with(cmp::min)
    }

    /// As [`min`](Self::min), in the order of `f`.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!([2.0, 3.0, 1.0].into_par_iter().min_by(f64::total_cmp), Some(1.0));
    /// ```
    #[inline]
    #[track_caller]
    fn min_by<F>(self, f: F) -> Option<Self::Item>
    where
        F: Sync + Send + Fn(&Self::Item, &Self::Item) -> Ordering,
    {
        self.reduce_with(move |a, b| {
            let (kept, other) = if f(&a, &b).is_le() { (a, b) } else { (b, a) };
            drop(other);
            kept
        })
    }

    /// As [`min`](Self::min), by the key that `f` gives each item once.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!(["aa", "b", "cc"].into_par_iter().min_by_key(|text| text.len()), Some("b"));
    /// ```
    #[inline]
    #[track_caller]
    fn min_by_key<K, F>(self, f: F) -> Option<Self::Item>
    where
        K: Ord + Send,
        F: Sync + Send + Fn(&Self::Item) -> K,
    {
        let (key, item) = self.map(move |item| (f(&item), item)).min_by(|a, b| a.0.cmp(&b.0))?;
        drop(key);
        Some(item)
    }

    /// The greatest item; of equal ones, the last.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!([2, 3, 1].into_par_iter().max(), Some(3));
    /// ```
    #[inline]
    #[track_caller]
    fn max(self) -> Option<Self::Item>
    where
        Self::Item: Ord,
    {
        self.reduce_with(ends::max)
    }

    /// As [`max`](Self::max), in the order of `f`.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!([2.0, 3.0, 1.0].into_par_iter().max_by(f64::total_cmp), Some(3.0));
    /// ```
    #[inline]
    #[track_caller]
    fn max_by<F>(self, f: F) -> Option<Self::Item>
    where
        F: Sync + Send + Fn(&Self::Item, &Self::Item) -> Ordering,
    {
        self.reduce_with(move |a, b| {
            let (kept, other) = if f(&a, &b).is_gt() { (a, b) } else { (b, a) };
            drop(other);
            kept
        })
    }

    /// As [`max`](Self::max), by the key that `f` gives each item once.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!(["aa", "b", "cc"].into_par_iter().max_by_key(|text| text.len()), Some("cc"));
    /// ```
    #[inline]
    #[track_caller]
    fn max_by_key<K, F>(self, f: F) -> Option<Self::Item>
    where
        K: Ord + Send,
        F: Sync + Send + Fn(&Self::Item) -> K,
    {
        let (key, item) = self.map(move |item| (f(&item), item)).max_by(|a, b| a.0.cmp(&b.0))?;
        drop(key);
        Some(item)
    }

    /// Some item that satisfies `predicate`. It stops as soon as any thread has one.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!((0..1_u64 << 60).into_par_iter().find_any(|&n| n == 99), Some(99));
    /// ```
    #[inline]
    #[track_caller]
    fn find_any<P>(self, predicate: P) -> Option<Self::Item>
    where
        P: Fn(&Self::Item) -> bool + Sync + Send,
    {
        protocol::run(self.filter(predicate), Pick::<{ ends::ANY }>)
    }

    /// The first item that satisfies `predicate`. Its chunks go out in ascending order under every
    /// schedule, so few later items are looked at.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!((1..1_u64 << 60).into_par_iter().find_first(|n| n % 99 == 0), Some(99));
    /// ```
    #[inline]
    #[track_caller]
    fn find_first<P>(self, predicate: P) -> Option<Self::Item>
    where
        P: Fn(&Self::Item) -> bool + Sync + Send,
    {
        protocol::run(self.filter(predicate), Pick::<{ ends::FIRST }>)
    }

    /// The last item that satisfies `predicate`. The search begins at the end.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!((0..u64::MAX).into_par_iter().find_last(|n| n % 2 == 1), Some(u64::MAX - 2));
    /// ```
    #[inline]
    #[track_caller]
    fn find_last<P>(self, predicate: P) -> Option<Self::Item>
    where
        P: Fn(&Self::Item) -> bool + Sync + Send,
    {
        protocol::run(self.filter(predicate), Pick::<{ ends::LAST }>)
    }

    #[doc(hidden)]
    #[deprecated(note = "use `find_any`, `find_first` or `find_last`")]
    #[track_caller]
    fn find<P>(self, predicate: P) -> Option<Self::Item>
    where
        P: Fn(&Self::Item) -> bool + Sync + Send,
    {
        self.find_any(predicate)
    }

    /// As [`find_any`](Self::find_any), for the `Some` that `predicate` returns.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!(["x", "7"].par_iter().find_map_any(|text| text.parse().ok()), Some(7));
    /// ```
    #[inline]
    #[track_caller]
    fn find_map_any<P, R>(self, predicate: P) -> Option<R>
    where
        P: Fn(Self::Item) -> Option<R> + Sync + Send,
        R: Send,
    {
        protocol::run(self.filter_map(predicate), Pick::<{ ends::ANY }>)
    }

    /// As [`find_first`](Self::find_first), for the `Some` that `predicate` returns.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!(["x", "7", "8"].par_iter().find_map_first(|text| text.parse().ok()), Some(7));
    /// ```
    #[inline]
    #[track_caller]
    fn find_map_first<P, R>(self, predicate: P) -> Option<R>
    where
        P: Fn(Self::Item) -> Option<R> + Sync + Send,
        R: Send,
    {
        protocol::run(self.filter_map(predicate), Pick::<{ ends::FIRST }>)
    }

    /// The last result of `predicate` that is not `None`. The search begins at the end.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!(["1", "2", "x"].par_iter().find_map_last(|text| text.parse().ok()), Some(2));
    /// ```
    #[inline]
    #[track_caller]
    fn find_map_last<P, R>(self, predicate: P) -> Option<R>
    where
        P: Fn(Self::Item) -> Option<R> + Sync + Send,
        R: Send,
    {
        protocol::run(self.filter_map(predicate), Pick::<{ ends::LAST }>)
    }

    /// Whether any item satisfies `predicate`. It stops as soon as one does.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert!((0..u64::MAX).into_par_iter().any(|n| n == 99));
    /// ```
    #[inline]
    #[track_caller]
    fn any<P>(self, predicate: P) -> bool
    where
        P: Fn(Self::Item) -> bool + Sync + Send,
    {
        self.find_map_any(move |item| predicate(item).then_some(())).is_some()
    }

    /// Whether every item satisfies `predicate`. It stops as soon as one does not.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert!(!(0..u64::MAX).into_par_iter().all(|n| n < 99));
    /// ```
    #[inline]
    #[track_caller]
    fn all<P>(self, predicate: P) -> bool
    where
        P: Fn(Self::Item) -> bool + Sync + Send,
    {
        !self.any(move |item| !predicate(item))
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

    /// Gathers the two halves of each pair, in order.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let (numbers, letters): (Vec<u8>, String) = [(1, 'a'), (2, 'b')].into_par_iter().unzip();
    /// assert_eq!((numbers, letters), (vec![1, 2], "ab".to_owned()));
    /// ```
    #[track_caller]
    fn unzip<A, B, FromA, FromB>(self) -> (FromA, FromB)
    where
        Self: ParallelIterator<Item = (A, B)>,
        FromA: Default + Send + ParallelExtend<A>,
        FromB: Default + Send + ParallelExtend<B>,
        A: Send,
        B: Send,
    {
        let mut both = <(FromA, FromB)>::default();
        both.par_extend(self);
        both
    }

    /// Gathers the items that satisfy `predicate`, and the others, in order.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let (even, odd): (Vec<_>, Vec<_>) = (0..5).into_par_iter().partition(|n| n % 2 == 0);
    /// assert_eq!((even, odd), (vec![0, 2, 4], vec![1, 3]));
    /// ```
    #[track_caller]
    fn partition<A, B, P>(self, predicate: P) -> (A, B)
    where
        A: Default + Send + ParallelExtend<Self::Item>,
        B: Default + Send + ParallelExtend<Self::Item>,
        P: Fn(&Self::Item) -> bool + Sync + Send,
    {
        self.partition_map(
            |item| if predicate(&item) { Either::Left(item) } else { Either::Right(item) },
        )
    }

    /// Collects the `Left` results of `predicate` in one collection, and the `Right` ones in
    /// another.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// use tussah::iter::Either;
    ///
    /// let parse = |text: &&str| text.parse::<u8>().map_or(Either::Right(text.len()), Either::Left);
    /// let both: (Vec<_>, Vec<_>) = ["7", "silk"].par_iter().partition_map(parse);
    /// assert_eq!(both, (vec![7], vec![4]));
    /// ```
    #[track_caller]
    fn partition_map<A, B, P, L, R>(self, predicate: P) -> (A, B)
    where
        A: Default + Send + ParallelExtend<L>,
        B: Default + Send + ParallelExtend<R>,
        P: Fn(Self::Item) -> Either<L, R> + Sync + Send,
        L: Send,
        R: Send,
    {
        let mut both = <(A, B)>::default();
        both.par_extend(self.map(predicate));
        both
    }

    /// Gathers the items, in order, in any number of vectors. That saves moving them into one.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let pieces = (0..5).into_par_iter().filter(|n| n % 2 == 0).collect_vec_list();
    /// assert!(pieces.into_iter().flatten().eq([0, 2, 4]));
    /// ```
    #[track_caller]
    fn collect_vec_list(self) -> LinkedList<Vec<Self::Item>> {
        collect::batches(self)
    }

    /// Gives all items to `consumer`. It is the one method that an iterator must implement, as the
    /// example of [`plumbing`](super::plumbing) does.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// use tussah::iter::plumbing::UnindexedConsumer;
    ///
    /// fn vowels<C: UnindexedConsumer<char>>(consumer: C) -> C::Result {
    ///     "aeiou".par_chars().drive_unindexed(consumer)
    /// }
    /// ```
    fn drive_unindexed<C>(self, consumer: C) -> C::Result
    where
        C: UnindexedConsumer<Self::Item>;

    /// The number of items, if it is known. `collect` then writes each straight to its place, so
    /// `drive_unindexed` must split its consumer with `split_at` only. A wrong number panics.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!((0..3).into_par_iter().opt_len(), Some(3));
    /// assert_eq!("abc".par_chars().opt_len(), None);
    /// ```
    fn opt_len(&self) -> Option<usize> {
        None
    }

    /// As `opt_len`, but it binds only `drive_into`, and so more chains have it.
    #[doc(hidden)]
    #[inline]
    fn exact_len(&self) -> Option<usize> {
        self.opt_len()
    }

    /// Whether it is that of an `Option`, and so has an `into_option`.
    #[doc(hidden)]
    const IS_OPTION: bool = false;

    #[doc(hidden)]
    fn into_option(self) -> Option<Self::Item> {
        unreachable!("it is no `Option`'s")
    }

    /// The settings that this chain has gathered.
    #[doc(hidden)]
    #[inline]
    fn loop_options(&self) -> Options {
        Options { is_foreign: self.feed_len().is_none(), ..Options::DEFAULT }
    }

    /// The positions of its feed, if it has one that can share a loop with another's.
    #[doc(hidden)]
    #[inline]
    fn feed_len(&self) -> Option<usize> {
        None
    }

    /// The positions of its outermost loop, whatever becomes of its items. It is `None` if they are
    /// unknown, or if it needs the pool however few they are.
    #[doc(hidden)]
    #[inline]
    fn loop_len(&self) -> Option<usize> {
        self.feed_len()
    }

    /// Calls `callback` with its feed. Only a `chain` needs it.
    #[doc(hidden)]
    fn with_feed<CB: FeedCallback<Self::Item>>(self, _callback: CB) -> CB::Output {
        unreachable!("it has no `feed_len`")
    }

    /// Gives all items to `sink`, as a loop that has `options`.
    #[doc(hidden)]
    fn drive_into<K: Sink<Self::Item>>(self, options: &mut Options, sink: &K) -> K::Output {
        with_consumer(options, sink, |consumer| self.drive_unindexed(consumer))
    }
}
