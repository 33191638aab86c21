//! Turning collections and ranges into parallel iterators.

use super::{LoopOptions, ParallelIterator};
use crate::loops::Schedule;

/// Calls `body` on each of `items`, shared among the current pool's threads by `schedule`.
///
/// `items` is usually an integer range, but may be anything that has
/// [`into_par_iter`](IntoParallelIterator::into_par_iter).
///
/// ```
/// use std::sync::atomic::{AtomicUsize, Ordering};
/// use tussah::Schedule;
///
/// let total = AtomicUsize::new(0);
/// tussah::parallel_for(0..100, Schedule::Static, |index| {
///     total.fetch_add(index, Ordering::Relaxed);
/// });
/// assert_eq!(total.into_inner(), 4950);
/// ```
#[inline]
#[track_caller]
pub fn parallel_for<I, F>(items: I, schedule: Schedule, body: F)
where
    I: IntoParallelIterator,
    F: Fn(I::Item) + Sync + Send,
{
    items.into_par_iter().with_schedule(schedule).for_each(body);
}

/// Gives a type `into_par_iter`.
///
/// ```
/// use tussah::prelude::*;
///
/// struct Samples(Vec<u32>);
///
/// impl IntoParallelIterator for Samples {
///     type Item = u32;
///     type Iter = tussah::vec::IntoIter<u32>;
///
///     fn into_par_iter(self) -> Self::Iter {
///         self.0.into_par_iter()
///     }
/// }
///
/// assert_eq!(Samples(vec![1, 2]).into_par_iter().sum::<u32>(), 3);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be iterated over in parallel",
    note = "a sequential iterator needs `par_bridge()`, and inside `flat_map` wants `flat_map_iter`",
    note = "a type of a crate that uses rayon needs the patches for both `rayon` and `rayon-core`"
)]
pub trait IntoParallelIterator {
    /// The iterator that it turns into.
    type Iter: ParallelIterator<Item = Self::Item>;
    /// What that iterator yields.
    type Item: Send;

    /// Turns `self` into a parallel iterator.
    ///
    /// ```
    /// use tussah::prelude::*;
    ///
    /// assert_eq!((1..=4).into_par_iter().sum::<i32>(), 10);
    /// ```
    fn into_par_iter(self) -> Self::Iter;
}

impl<I: ParallelIterator> IntoParallelIterator for I {
    type Iter = I;
    type Item = I::Item;

    fn into_par_iter(self) -> I {
        self
    }
}

/// Gives `par_iter` to every type whose shared reference is [`IntoParallelIterator`].
///
/// ```
/// use tussah::prelude::*;
///
/// fn total<'a>(values: &'a impl IntoParallelRefIterator<'a, Item = &'a u32>) -> u32 {
///     values.par_iter().sum()
/// }
///
/// assert_eq!(total(&vec![1, 2]), 3);
/// ```
pub trait IntoParallelRefIterator<'data> {
    /// The iterator that `par_iter` returns.
    type Iter: ParallelIterator<Item = Self::Item>;
    /// What that iterator yields, usually a `&'data T`.
    type Item: Send + 'data;

    /// Iterates in parallel over shared references.
    ///
    /// ```
    /// use tussah::prelude::*;
    ///
    /// assert_eq!(vec![1, 2].par_iter().sum::<i32>(), 3);
    /// ```
    fn par_iter(&'data self) -> Self::Iter;
}

impl<'data, I: ?Sized + 'data> IntoParallelRefIterator<'data> for I
where
    &'data I: IntoParallelIterator,
{
    type Iter = <&'data I as IntoParallelIterator>::Iter;
    type Item = <&'data I as IntoParallelIterator>::Item;

    fn par_iter(&'data self) -> Self::Iter {
        self.into_par_iter()
    }
}

/// Gives `par_iter_mut` to every type whose mutable reference is [`IntoParallelIterator`].
///
/// ```
/// use tussah::prelude::*;
///
/// fn clear<'a>(values: &'a mut impl IntoParallelRefMutIterator<'a, Item = &'a mut u32>) {
///     values.par_iter_mut().for_each(|value| *value = 0);
/// }
///
/// clear(&mut vec![1, 2]);
/// ```
pub trait IntoParallelRefMutIterator<'data> {
    /// The iterator that `par_iter_mut` returns.
    type Iter: ParallelIterator<Item = Self::Item>;
    /// What that iterator yields, usually a `&'data mut T`.
    type Item: Send + 'data;

    /// Iterates in parallel over mutable references.
    ///
    /// ```
    /// use tussah::prelude::*;
    ///
    /// let mut values = vec![1, 2];
    /// values.par_iter_mut().for_each(|value| *value = -*value);
    /// assert_eq!(values, [-1, -2]);
    /// ```
    fn par_iter_mut(&'data mut self) -> Self::Iter;
}

impl<'data, I: ?Sized + 'data> IntoParallelRefMutIterator<'data> for I
where
    &'data mut I: IntoParallelIterator,
{
    type Iter = <&'data mut I as IntoParallelIterator>::Iter;
    type Item = <&'data mut I as IntoParallelIterator>::Item;

    fn par_iter_mut(&'data mut self) -> Self::Iter {
        self.into_par_iter()
    }
}
