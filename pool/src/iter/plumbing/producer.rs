//! Input that can be split.

use super::Folder;
use super::from_producer::ProducerSource;
use crate::iter::protocol::SourceCallback;

/// A closure that is generic over a producer, for
/// [`with_producer`](crate::iter::IndexedParallelIterator::with_producer).
///
/// ```
/// use tussah::iter::plumbing::{Producer, ProducerCallback};
/// use tussah::prelude::*;
///
/// struct Last;
///
/// impl<T> ProducerCallback<T> for Last {
///     type Output = Option<T>;
///
///     fn callback<P: Producer<Item = T>>(self, producer: P) -> Option<T> {
///         producer.into_iter().next_back()
///     }
/// }
///
/// assert_eq!((1..4).into_par_iter().with_producer(Last), Some(3));
/// ```
pub trait ProducerCallback<T> {
    /// What the closure returns.
    type Output;

    /// Calls the closure. The trait's example implements it.
    fn callback<P>(self, producer: P) -> Self::Output
    where
        P: Producer<Item = T>;
}

/// Items that can be split at any index. Whoever splits them keeps count of their number.
///
/// ```
/// use tussah::iter::plumbing::Producer;
///
/// struct Bytes<'a>(&'a [u8]);
///
/// impl<'a> Producer for Bytes<'a> {
///     type Item = &'a u8;
///     type IntoIter = std::slice::Iter<'a, u8>;
///
///     fn into_iter(self) -> Self::IntoIter {
///         self.0.iter()
///     }
///
///     fn split_at(self, index: usize) -> (Self, Self) {
///         let (left, right) = self.0.split_at(index);
///         (Self(left), Self(right))
///     }
/// }
///
/// let (_, right) = Bytes(b"silk").split_at(3);
/// assert_eq!((right.min_len(), right.max_len()), (1, usize::MAX));
/// assert!(right.into_iter().eq(b"k"));
/// ```
pub trait Producer: Send + Sized {
    /// What it yields.
    type Item;
    /// The iterator that yields it.
    type IntoIter: Iterator<Item = Self::Item> + DoubleEndedIterator + ExactSizeIterator;

    /// The items, in order.
    fn into_iter(self) -> Self::IntoIter;

    /// The fewest items that are worth a piece of their own.
    fn min_len(&self) -> usize {
        1
    }

    /// The most items that a piece should have. `min_len` wins over it.
    fn max_len(&self) -> usize {
        usize::MAX
    }

    /// The first `index` items, and the others. `index` is at most their number.
    fn split_at(self, index: usize) -> (Self, Self);

    /// Gives the items to `folder`, and returns that.
    fn fold_with<F>(self, folder: F) -> F
    where
        F: Folder<Self::Item>,
    {
        folder.consume_iter(self.into_iter())
    }

    /// Gives `callback` its `len` items as a source.
    #[doc(hidden)]
    #[inline]
    fn with_source<CB: SourceCallback<Self::Item>>(self, len: usize, callback: CB) -> CB::Output {
        callback.call(ProducerSource::new(len, self))
    }
}

/// Items that choose where they are split.
///
/// ```
/// use tussah::iter::plumbing::{Folder, UnindexedProducer};
///
/// struct Words<'a>(&'a str);
///
/// impl<'a> UnindexedProducer for Words<'a> {
///     type Item = &'a str;
///
///     fn split(self) -> (Self, Option<Self>) {
///         self.0.split_once(' ').map_or((self, None), |(a, b)| (Self(a), Some(Self(b))))
///     }
///
///     fn fold_with<F: Folder<&'a str>>(self, folder: F) -> F {
///         folder.consume_iter(self.0.split(' '))
///     }
/// }
///
/// assert!(Words("silk").split().1.is_none());
/// ```
pub trait UnindexedProducer: Send + Sized {
    /// What it yields.
    type Item;

    /// The earlier items and the later ones, at best about as many; or all of them and `None`.
    fn split(self) -> (Self, Option<Self>);

    /// Gives the items to `folder` until that is full, and returns it.
    fn fold_with<F>(self, folder: F) -> F
    where
        F: Folder<Self::Item>;
}
