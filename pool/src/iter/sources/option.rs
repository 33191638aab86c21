//! The parallel iterator over at most one item.

use std::cell::UnsafeCell;
use std::ops::Range;

use crate::iter::plumbing::from_source::{driven_by_source, with_source};
use crate::iter::protocol::{Items, Own, Source};
use crate::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator};

/// The parallel iterator over an `Option` or a `Result`, or a reference to one.
///
/// ```
/// # use tussah::prelude::*;
/// let one: tussah::option::IntoIter<&u8> = Some(7).par_iter();
/// assert_eq!(one.len(), 1);
/// ```
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct IntoIter<T> {
    item: Option<T>,
}

/// The parallel iterator over a `&Option` or a `&Result`.
///
/// ```
/// # use tussah::prelude::*;
/// let one: tussah::option::Iter<'_, u8> = Some(7).par_iter();
/// ```
pub type Iter<'a, T> = IntoIter<&'a T>;

/// The parallel iterator over a `&mut Option` or a `&mut Result`.
///
/// ```
/// # use tussah::prelude::*;
/// let mut value = Some(7);
/// let one: tussah::option::IterMut<'_, u8> = value.par_iter_mut();
/// ```
pub type IterMut<'a, T> = IntoIter<&'a mut T>;

macro_rules! at_most_one {
    ($([$($bounds:tt)*] $type:ty => $item:ty),* $(,)?) => {$(
        impl<$($bounds)*> IntoParallelIterator for $type {
            type Iter = IntoIter<$item>;
            type Item = $item;

            fn into_par_iter(self) -> Self::Iter {
                IntoIter { item: self.into_iter().next() }
            }
        }
    )*};
}

at_most_one! {
    [T: Send] Option<T> => T,
    ['a, T: Sync] &'a Option<T> => &'a T,
    ['a, T: Send] &'a mut Option<T> => &'a mut T,
    [T: Send, E] Result<T, E> => T,
    ['a, T: Sync, E] &'a Result<T, E> => &'a T,
    ['a, T: Send, E] &'a mut Result<T, E> => &'a mut T,
}

impl<T: Send> ParallelIterator for IntoIter<T> {
    type Item = T;
    const IS_OPTION: bool = true;

    #[inline]
    fn into_option(self) -> Option<T> {
        self.item
    }

    driven_by_source!();
}

impl<T: Send> IndexedParallelIterator for IntoIter<T> {
    fn len(&self) -> usize {
        self.item.iter().len()
    }

    with_source!(|this| Single { len: this.len(), item: UnsafeCell::new(this.item) });
}

struct Single<T> {
    len: usize,
    item: UnsafeCell<Option<T>>,
}

// SAFETY: sharing this lets one thread take the item, which is sending it.
unsafe impl<T: Send> Sync for Single<T> {}

// SAFETY: the only range that is not empty is that of the one item.
unsafe impl<T: Send> Source for Single<T> {
    type Item = T;
    type Local = ();
    type Origin = Own;

    fn len(&self) -> usize {
        self.len
    }

    #[inline]
    unsafe fn items(&self, (): &(), range: Range<usize>) -> impl Items<Item = T> {
        // SAFETY: ranges do not overlap, so one call at most touches the cell.
        if range.is_empty() { None } else { unsafe { (*self.item.get()).take() } }.into_iter()
    }
}
