//! Sources that any crate can add, in safe code.

use std::ops::Range;

use crate::iter::plumbing::from_feed::bridge_feed;
use crate::iter::plumbing::from_sink::drive_unindexed;
use crate::iter::plumbing::from_source::{driven_by_source, with_source};
use crate::iter::protocol::{
    Feed, FeedCallback, Items, Own, Run, Sink, Source, ToLoop, consume_chunks,
};
use crate::iter::{IndexedParallelIterator, ParallelIterator};
use crate::loops::Options;

/// A collection whose items threads can take by index. [`Indexed`] makes a parallel iterator of it.
///
/// ```
/// use tussah::iter::{Indexed, IndexedSource};
/// use tussah::prelude::*;
///
/// struct Bits(u64);
///
/// impl IndexedSource for &Bits {
///     type Item = bool;
///
///     fn len(&self) -> usize {
///         64
///     }
///
///     fn item(&self, index: usize) -> bool {
///         self.0 >> index & 1 == 1
///     }
/// }
///
/// impl<'a> IntoParallelIterator for &'a Bits {
///     type Iter = Indexed<&'a Bits>;
///     type Item = bool;
///
///     fn into_par_iter(self) -> Self::Iter {
///         Indexed::new(self)
///     }
/// }
///
/// assert_eq!(Bits(0b1000).par_iter().position_first(|bit| bit), Some(3));
/// ```
#[expect(clippy::len_without_is_empty, reason = "only the loop calls it")]
pub trait IndexedSource: Send + Sync {
    /// What it yields.
    type Item: Send;

    /// The number of items. [`Indexed::new`] asks once.
    ///
    /// ```
    /// fn is_empty(source: &impl tussah::iter::IndexedSource) -> bool {
    ///     source.len() == 0
    /// }
    /// ```
    fn len(&self) -> usize;

    /// The item at `index`. An [`Indexed`] asks only for indices below `len`, and for none twice.
    /// Unsafe code may rely on that to hand out `&mut` items, if no other code can get at the
    /// source.
    ///
    /// ```
    /// fn first<S: tussah::iter::IndexedSource>(source: &S) -> Option<S::Item> {
    ///     (source.len() > 0).then(|| source.item(0))
    /// }
    /// ```
    fn item(&self, index: usize) -> Self::Item;
}

/// The parallel iterator over an [`IndexedSource`].
///
/// ```
/// # use tussah::prelude::*;
/// let windows: tussah::iter::Indexed<_> = [1, 2, 3].par_windows(2);
/// assert_eq!(windows.len(), 2);
/// ```
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct Indexed<S> {
    source: S,
    len: usize,
}

impl<S: IndexedSource> Indexed<S> {
    /// Iterates over `source`.
    ///
    /// ```
    /// # use tussah::{iter::{Indexed, IndexedSource}, prelude::*};
    /// fn total(source: impl IndexedSource<Item = u32>) -> u32 {
    ///     Indexed::new(source).sum()
    /// }
    /// ```
    pub fn new(source: S) -> Self {
        Self { len: source.len(), source }
    }
}

impl<S: IndexedSource> ParallelIterator for Indexed<S> {
    type Item = S::Item;

    driven_by_source!();
}

impl<S: IndexedSource> IndexedParallelIterator for Indexed<S> {
    fn len(&self) -> usize {
        self.len
    }

    with_source!(|this| Running(this));
}

/// One of the two iterators, once it is running.
struct Running<I>(I);

// SAFETY: it maps each index to one item, and its length was fixed when it was made.
unsafe impl<S: IndexedSource> Source for Running<Indexed<S>> {
    type Item = S::Item;
    type Local = ();
    type Origin = Own;

    fn len(&self) -> usize {
        self.0.len
    }

    #[inline]
    unsafe fn items(&self, (): &(), range: Range<usize>) -> impl Items<Item = S::Item> {
        range.map(|index| self.0.source.item(index))
    }
}

/// A collection whose items lie at numbered positions, any number at each: the buckets of a table,
/// or the bytes of a text. [`Unindexed`] makes a parallel iterator of it.
///
/// ```
/// use std::ops::Range;
/// use tussah::iter::{Unindexed, UnindexedSource};
/// use tussah::prelude::*;
///
/// struct Buckets<'a>(&'a [Vec<u32>]);
///
/// impl UnindexedSource for Buckets<'_> {
///     type Item = u32;
///
///     fn positions(&self) -> usize {
///         self.0.len()
///     }
///
///     fn items(&self, positions: Range<usize>) -> impl Iterator<Item = u32> {
///         self.0[positions].iter().flatten().copied()
///     }
/// }
///
/// let table = [vec![1, 2], vec![], vec![3]];
/// assert_eq!(Unindexed::new(Buckets(&table)).collect::<Vec<_>>(), [1, 2, 3]);
/// ```
pub trait UnindexedSource: Send + Sync {
    /// What it yields.
    type Item: Send;

    /// The number of positions. [`Unindexed::new`] asks once.
    ///
    /// ```
    /// fn middle(source: &impl tussah::iter::UnindexedSource) -> usize {
    ///     source.positions() / 2
    /// }
    /// ```
    fn positions(&self) -> usize;

    /// The items at `positions`, in order. An [`Unindexed`] asks only for ranges that are within
    /// bounds and do not overlap. They may be empty.
    ///
    /// ```
    /// fn count(source: &impl tussah::iter::UnindexedSource) -> usize {
    ///     source.items(0..source.positions()).count()
    /// }
    /// ```
    fn items(&self, positions: Range<usize>) -> impl Iterator<Item = Self::Item>;
}

/// The parallel iterator over an [`UnindexedSource`].
///
/// ```
/// # use tussah::prelude::*;
/// let lines: tussah::iter::Unindexed<_> = "a\nb".par_lines();
/// assert_eq!(lines.count(), 2);
/// ```
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct Unindexed<S> {
    source: S,
    positions: usize,
}

impl<S: UnindexedSource> Unindexed<S> {
    /// Iterates over `source`.
    ///
    /// ```
    /// # use tussah::{iter::{Unindexed, UnindexedSource}, prelude::*};
    /// fn total(source: impl UnindexedSource<Item = u32>) -> u32 {
    ///     Unindexed::new(source).sum()
    /// }
    /// ```
    pub fn new(source: S) -> Self {
        Self { positions: source.positions(), source }
    }
}

impl<S: UnindexedSource> ParallelIterator for Unindexed<S> {
    type Item = S::Item;

    #[inline]
    fn drive_into<K: Sink<S::Item>>(self, options: &mut Options, sink: &K) -> K::Output {
        self.with_feed(ToLoop(options, sink))
    }

    fn feed_len(&self) -> Option<usize> {
        Some(self.positions)
    }

    #[inline]
    fn with_feed<CB: FeedCallback<Self::Item>>(self, callback: CB) -> CB::Output {
        callback.call(Running(self))
    }

    drive_unindexed!(|this, consumer| bridge_feed(Running(this), Options::DEFAULT, consumer));
}

impl<S: UnindexedSource> Feed for Running<Unindexed<S>> {
    type Item = S::Item;
    type Local = ();

    fn len(&self) -> usize {
        self.0.positions
    }

    #[inline]
    unsafe fn feed<K: Sink<S::Item>>(
        &self,
        ((), local): &mut (Self::Local, K::Local),
        run: &Run<'_>,
        chunks: impl Iterator<Item = Range<usize>>,
        sink: &K,
    ) -> K::Output {
        consume_chunks(chunks, |chunk| self.0.source.items(chunk), sink, local, run)
    }
}
