//! Gathering items into collections.

mod gather;
mod impls;
pub(super) mod pair;
mod pieces;
mod text;
mod trees;

use std::collections::LinkedList;

pub(crate) use self::pieces::Pieces;
use super::{IntoParallelIterator, ParallelIterator};
use crate::loops;
use crate::scheduler::{is_in_a_pool, with_registry};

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

/// The items of `iter`, in order, in vectors that are not empty.
#[track_caller]
fn vec_list<I: ParallelIterator>(iter: I) -> LinkedList<Vec<I::Item>> {
    let Some(len) = iter.opt_len() else { return pieces::list(iter) };
    let mut all = Vec::new();
    gather::append_counted(&mut all, iter, len);
    (len > 0).then_some(all).into_iter().collect()
}

/// The same, for a later loop that may share the vectors out. So none is longer than the parts that
/// rayon makes if nobody steals. Only a short list has longer ones, so cutting them moves little.
#[track_caller]
pub(super) fn batches<I: ParallelIterator>(iter: I) -> LinkedList<Vec<I::Item>> {
    if iter.opt_len().is_some() {
        return vec_list(iter);
    }
    let min_len = iter.loop_options().min_len;
    let pieces = pieces::list(iter);
    let len: usize = pieces.iter().map(Vec::len).sum();
    let halvings = loops::halvings(with_registry(|pool| pool.num_threads()), is_in_a_pool());
    let longest = len.div_ceil(1 << halvings).max(min_len);
    let mut batches = LinkedList::new();
    for piece in pieces {
        if piece.len() <= longest {
            batches.push_back(piece);
            continue;
        }
        let mut items = piece.into_iter();
        while items.len() > 0 {
            batches.push_back(items.by_ref().take(longest).collect());
        }
    }
    batches
}
