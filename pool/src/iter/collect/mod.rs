//! Gathering items into collections.

mod gather;
mod impls;
mod pieces;

pub(super) use self::gather::unzip;
pub(crate) use self::pieces::Pieces;
pub(super) use self::pieces::vec_list;
use super::{Either, IntoParallelIterator, ParallelIterator};

/// Lets [`collect`](ParallelIterator::collect) make a type.
///
/// ```
/// use tussah::prelude::*;
///
/// struct Sorted(Vec<u32>);
///
/// impl FromParallelIterator<u32> for Sorted {
///     fn from_par_iter<I: IntoParallelIterator<Item = u32>>(par_iter: I) -> Self {
///         let mut values = Vec::from_par_iter(par_iter);
///         values.sort();
///         Self(values)
///     }
/// }
///
/// assert_eq!(vec![2, 1].into_par_iter().collect::<Sorted>().0, [1, 2]);
/// ```
pub trait FromParallelIterator<T: Send> {
    /// Makes the collection from the items of `par_iter`.
    ///
    /// ```
    /// use tussah::prelude::*;
    ///
    /// assert_eq!(Vec::from_par_iter(0..3), [0, 1, 2]);
    /// ```
    #[track_caller]
    fn from_par_iter<I>(par_iter: I) -> Self
    where
        I: IntoParallelIterator<Item = T>;
}

/// Lets a collection take the items of a parallel iterator, in order.
///
/// ```
/// use tussah::prelude::*;
///
/// struct Total(u32);
///
/// impl ParallelExtend<u32> for Total {
///     fn par_extend<I: IntoParallelIterator<Item = u32>>(&mut self, par_iter: I) {
///         self.0 += par_iter.into_par_iter().sum::<u32>();
///     }
/// }
/// ```
pub trait ParallelExtend<T: Send> {
    /// Adds the items of `par_iter`. If that panics, a std collection keeps just what it had.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// let mut values = vec![9];
    /// values.par_extend(0..2);
    /// assert_eq!(values, [9, 0, 1]);
    /// ```
    #[track_caller]
    fn par_extend<I>(&mut self, par_iter: I)
    where
        I: IntoParallelIterator<Item = T>;
}

/// The values that `choose` puts on the left, and those that it puts on the right.
#[track_caller]
pub(super) fn partition<I: ParallelIterator, L: Send, R: Send>(
    iter: I,
    choose: impl Fn(I::Item) -> Either<L, R> + Send + Sync,
) -> (Vec<L>, Vec<R>) {
    let (mut lefts, mut rights) = (Vec::new(), Vec::new());
    pieces::sort_out(iter, (&mut lefts, &mut rights), |lefts, rights, item| {
        choose(item).either(|left| lefts.push(left), |right| rights.push(right));
    });
    (lefts, rights)
}

/// Two collections, each extended by one of the vectors.
#[track_caller]
pub(super) fn extended<L: Send, R: Send, A, B>((lefts, rights): (Vec<L>, Vec<R>)) -> (A, B)
where
    A: Default + ParallelExtend<L>,
    B: Default + ParallelExtend<R>,
{
    let mut both = (A::default(), B::default());
    both.0.par_extend(lefts);
    both.1.par_extend(rights);
    both
}

/// The two halves of each item of `iter`.
#[track_caller]
pub(super) fn halves<A: Send, B: Send>(
    iter: impl ParallelIterator<Item = (A, B)>,
) -> (Vec<A>, Vec<B>) {
    let mut both = (Vec::new(), Vec::new());
    unzip(iter, &mut both.0, &mut both.1);
    both
}
