//! Iterators that are made of one value, or of none.

use std::cell::{Cell, OnceCell};
use std::ops::Range;

use super::option;
use crate::iter::adaptors::seed::{Prototype, Seed};
use crate::iter::plumbing::from_source::{driven_by_source, with_source};
use crate::iter::plumbing::{Folder, UnindexedConsumer, UnindexedProducer, bridge_endless};
use crate::iter::protocol::{Items, Own, Source};
use crate::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator, Zip};
use crate::scheduler::with_registry;

/// The iterator of [`empty`].
///
/// ```
/// let none: tussah::iter::Empty<u8> = tussah::iter::empty();
/// ```
pub type Empty<T> = option::IntoIter<T>;

/// Iterates over nothing.
///
/// ```
/// # use tussah::prelude::*;
/// assert_eq!(tussah::iter::empty::<u8>().len(), 0);
/// ```
pub fn empty<T: Send>() -> Empty<T> {
    None.into_par_iter()
}

/// The iterator of [`once`].
///
/// ```
/// let one: tussah::iter::Once<u8> = tussah::iter::once(7);
/// ```
pub type Once<T> = option::IntoIter<T>;

/// Iterates over one item.
///
/// ```
/// # use tussah::prelude::*;
/// assert_eq!(tussah::iter::once(7).chain(1..3).collect::<Vec<_>>(), [7, 1, 2]);
/// ```
pub fn once<T: Send>(item: T) -> Once<T> {
    Some(item).into_par_iter()
}

/// The iterator of [`repeat`].
///
/// ```
/// let sevens: tussah::iter::Repeat<u8> = tussah::iter::repeat(7);
/// ```
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct Repeat<T>(T);

/// Iterates over clones of `element`, without end.
///
/// ```
/// # use tussah::prelude::*;
/// assert_eq!(tussah::iter::repeat(7).take_any(3).sum::<u8>(), 21);
/// ```
pub fn repeat<T: Clone + Send>(element: T) -> Repeat<T> {
    Repeat(element)
}

impl<T: Clone + Send> Repeat<T> {
    /// Ends after `n` items, and so is indexed.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!(tussah::iter::repeat(7).take(3).len(), 3);
    /// ```
    pub fn take(self, n: usize) -> RepeatN<T> {
        repeat_n(self.0, n)
    }

    /// Pairs a clone with each item of `zip_op`.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!(tussah::iter::repeat('a').zip(0..2).collect::<Vec<_>>(), [('a', 0), ('a', 1)]);
    /// ```
    pub fn zip<Z>(self, zip_op: Z) -> Zip<RepeatN<T>, Z::Iter>
    where
        Z: IntoParallelIterator<Iter: IndexedParallelIterator>,
    {
        let other = zip_op.into_par_iter();
        self.take(other.len()).zip(other)
    }
}

impl<T: Clone + Send> ParallelIterator for Repeat<T> {
    type Item = T;

    fn drive_unindexed<C: UnindexedConsumer<T>>(self, consumer: C) -> C::Result {
        bridge_endless(Endless(self.0, with_registry(|pool| pool.num_threads())), consumer)
    }
}

/// With the threads that it is for. More pieces would gain nothing, and might never stop coming.
struct Endless<T>(T, usize);

impl<T: Clone + Send> UnindexedProducer for Endless<T> {
    type Item = T;

    fn split(self) -> (Self, Option<Self>) {
        let (Self(element, threads), half) = (&self, self.1 / 2);
        let right = (half > 0).then(|| Self(element.clone(), half));
        let threads = threads - half;
        (Self(self.0, threads), right)
    }

    fn fold_with<F: Folder<T>>(self, folder: F) -> F {
        folder.consume_iter(std::iter::repeat(self.0))
    }
}

/// The iterator of [`repeat_n`].
///
/// ```
/// let sevens: tussah::iter::RepeatN<u8> = tussah::iter::repeat_n(7, 3);
/// ```
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct RepeatN<T> {
    element: T,
    count: usize,
}

/// Iterates over `n` clones of `element`.
///
/// ```
/// # use tussah::prelude::*;
/// assert_eq!(tussah::iter::repeat_n("ab", 2).collect::<String>(), "abab");
/// ```
pub fn repeat_n<T: Clone + Send>(element: T, n: usize) -> RepeatN<T> {
    RepeatN { element, count: n }
}

#[doc(hidden)]
#[deprecated(note = "use `repeat_n`")]
pub fn repeatn<T: Clone + Send>(element: T, n: usize) -> RepeatN<T> {
    repeat_n(element, n)
}

impl<T: Clone + Send> ParallelIterator for RepeatN<T> {
    type Item = T;

    driven_by_source!();
}

impl<T: Clone + Send> IndexedParallelIterator for RepeatN<T> {
    fn len(&self) -> usize {
        self.count
    }

    with_source!(|this| Clones(Prototype::for_items(this.element, Some(this.count)), this.count));
}

struct Clones<T>(Prototype<T>, usize);

// SAFETY: it maps each index to one item.
unsafe impl<T: Clone + Send> Source for Clones<T> {
    type Item = T;
    /// Whether the thread has had items, and a clone to clone from, which needs no lock.
    type Local = (Cell<bool>, OnceCell<T>);
    type Origin = Own;

    fn len(&self) -> usize {
        self.1
    }

    #[inline]
    unsafe fn items(&self, local: &Self::Local, range: Range<usize>) -> impl Items<Item = T> {
        // A value may be large, and a thread's first item its only one.
        let wants_own = !range.is_empty() && (local.0.replace(true) || range.len() > 1);
        // With the cell out of the loop, the compiler can see through it.
        let own = wants_own.then(|| local.1.get_or_init(|| self.0.make()));
        range.map(move |_| own.map_or_else(|| self.0.make(), T::clone))
    }
}
