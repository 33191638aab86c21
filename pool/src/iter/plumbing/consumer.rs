//! What takes the items of a producer, and can be split along with it.

use super::from_sink::Driver;
use crate::loops::Options;

/// A way to make one result of some consecutive items.
///
/// ```
/// use tussah::iter::plumbing::{Consumer, Folder, Reducer};
/// use tussah::prelude::*;
///
/// struct Count(usize);
///
/// impl<T> Consumer<T> for Count {
///     type Folder = Self;
///     type Reducer = Self;
///     type Result = usize;
///
///     fn split_at(self, _: usize) -> (Self, Self, Self) {
///         (Self(0), Self(0), Self(0))
///     }
///
///     fn into_folder(self) -> Self {
///         self
///     }
///
///     fn full(&self) -> bool {
///         false
///     }
/// }
///
/// impl<T> Folder<T> for Count {
///     type Result = usize;
///
///     fn consume(self, _: T) -> Self {
///         Self(self.0 + 1)
///     }
///
///     fn complete(self) -> usize {
///         self.0
///     }
///
///     fn full(&self) -> bool {
///         false
///     }
/// }
///
/// impl Reducer<usize> for Count {
///     fn reduce(self, left: usize, right: usize) -> usize {
///         left + right
///     }
/// }
///
/// assert_eq!((0..100).into_par_iter().drive(Count(0)), 100);
/// ```
pub trait Consumer<Item>: Send + Sized {
    /// What takes the items of a piece that is not split further.
    type Folder: Folder<Item, Result = Self::Result>;
    /// What combines the results of two halves.
    type Reducer: Reducer<Self::Result>;
    /// What becomes of the items.
    type Result: Send;

    /// The consumer of the first `index` items, that of the others, and their reducer.
    fn split_at(self, index: usize) -> (Self, Self, Self::Reducer);

    /// Begins to take items.
    fn into_folder(self) -> Self::Folder;

    /// Whether its items no longer matter, as after a search has found its match.
    fn full(&self) -> bool;

    /// Whether it is the end of one of our own chains, and so has `take_over`.
    #[doc(hidden)]
    const IS_NATIVE: bool = false;

    /// The options of the chain that it ends, if it is native.
    #[doc(hidden)]
    #[inline]
    fn chain_options(&self) -> Options {
        Options::DEFAULT
    }

    /// Has `driver` run its items into this consumer on the loop engine.
    #[doc(hidden)]
    fn take_over(self, _driver: impl Driver<Item>) -> Self::Result {
        unreachable!("only tussah's own consumers are native")
    }
}

/// Takes the items of one piece, in order. [`Consumer`] has an example that implements it.
///
/// ```
/// use tussah::iter::plumbing::Folder;
///
/// fn feed<F: Folder<u32>>(folder: F) -> F::Result {
///     let folder = folder.consume(0);
///     if folder.full() { folder } else { folder.consume_iter(1..10) }.complete()
/// }
/// ```
pub trait Folder<Item>: Sized {
    /// What becomes of the items.
    type Result;

    /// Takes the next item.
    fn consume(self, item: Item) -> Self;

    /// Takes the next items, until it is full.
    #[inline]
    fn consume_iter<I>(self, iter: I) -> Self
    where
        I: IntoIterator<Item = Item>,
    {
        one_by_one(self, iter.into_iter())
    }

    /// Ends the piece.
    fn complete(self) -> Self::Result;

    /// Whether further items no longer matter.
    fn full(&self) -> bool;
}

#[inline]
pub(crate) fn one_by_one<T, F: Folder<T>>(mut folder: F, mut items: impl Iterator<Item = T>) -> F {
    for item in &mut items {
        folder = folder.consume(item);
        if folder.full() {
            break;
        }
    }
    // Rust leaks a value that is being returned if a local's drop panics.
    drop(items);
    folder
}

/// Combines the results of two halves.
///
/// ```
/// struct Append;
///
/// impl tussah::iter::plumbing::Reducer<String> for Append {
///     fn reduce(self, left: String, right: String) -> String {
///         left + &right
///     }
/// }
/// ```
pub trait Reducer<Result> {
    /// Combines the result of the earlier items with that of the later ones.
    fn reduce(self, left: Result, right: Result) -> Result;
}

/// A consumer that can be split without knowing how many items each half will get.
///
/// ```
/// use tussah::iter::plumbing::{Folder, Reducer, UnindexedConsumer};
///
/// fn two<T, C: UnindexedConsumer<T>>(consumer: C, first: T, second: T) -> C::Result {
///     let (left, reducer) = (consumer.split_off_left(), consumer.to_reducer());
///     let result = |consumer: C, item| consumer.into_folder().consume(item).complete();
///     reducer.reduce(result(left, first), result(consumer, second))
/// }
/// ```
pub trait UnindexedConsumer<I>: Consumer<I> {
    /// The consumer of some items that come before those which this one will get.
    fn split_off_left(&self) -> Self;

    /// A reducer for the results of two such consumers.
    fn to_reducer(&self) -> Self::Reducer;
}
