//! Cutting a slice wherever a rule says, by splitting it near its middle.
//!
//! The pieces may be mutable, so no thread may look beyond its own part of the slice.

use std::fmt;
use std::ops::Deref;

#[cfg(doc)]
use super::slice::{ParallelSlice, ParallelSliceMut};
use crate::iter::ParallelIterator;
use crate::iter::plumbing::{Folder, UnindexedConsumer, UnindexedProducer, bridge_unindexed};

/// A shared or a mutable slice.
pub trait Slice<T>: Sized + Send + Deref<Target = [T]> {
    fn cut_at(self, index: usize) -> (Self, Self);
}

impl<T: Sync> Slice<T> for &[T] {
    fn cut_at(self, index: usize) -> (Self, Self) {
        self.split_at(index)
    }
}

impl<T: Send> Slice<T> for &mut [T] {
    fn cut_at(self, index: usize) -> (Self, Self) {
        self.split_at_mut(index)
    }
}

pub trait Rule<T>: Send + Sync {
    /// Whether the element at which a piece ends is in no piece. Pieces can then be empty.
    const DROPS: bool = false;

    fn ends_at(&self, slice: &[T], index: usize) -> bool;
}

#[derive(Clone, Debug)]
pub struct AtSeparator<P, const DROPS: bool>(pub(super) P);

impl<T, P: Fn(&T) -> bool + Send + Sync, const DROPS: bool> Rule<T> for AtSeparator<P, DROPS> {
    const DROPS: bool = DROPS;

    #[inline]
    fn ends_at(&self, slice: &[T], index: usize) -> bool {
        self.0(&slice[index])
    }
}

#[derive(Clone, Debug)]
pub struct AtChange<P>(pub(super) P);

impl<T, P: Fn(&T, &T) -> bool + Send + Sync> Rule<T> for AtChange<P> {
    #[inline]
    fn ends_at(&self, slice: &[T], index: usize) -> bool {
        slice.get(index + 1).is_some_and(|next| !self.0(&slice[index], next))
    }
}

#[derive(Clone)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct Seamed<S, R> {
    pub(super) slice: S,
    pub(super) rule: R,
}

impl<S: fmt::Debug, R> fmt::Debug for Seamed<S, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Seamed").field("slice", &self.slice).finish_non_exhaustive()
    }
}

impl<T, S: Slice<T, Target = [T]>, R: Rule<T>> ParallelIterator for Seamed<S, R> {
    type Item = S;

    fn drive_unindexed<C: UnindexedConsumer<S>>(self, consumer: C) -> C::Result {
        bridge_unindexed(
            Uncut { unseen: self.slice.len(), slice: self.slice, rule: &self.rule },
            consumer,
        )
    }
}

struct Uncut<'a, S, R> {
    slice: S,
    /// No piece ends at this index or a later one, so the rule is asked about each only once.
    unseen: usize,
    rule: &'a R,
}

/// The piece that ends at `index`, with all before it, and the rest of `slice`.
fn cut<T, S: Slice<T>, R: Rule<T>>(slice: S, index: usize, _: &R) -> (S, S) {
    let (left, right) = slice.cut_at(index + 1);
    (if R::DROPS { left.cut_at(index).0 } else { left }, right)
}

impl<T, S: Slice<T, Target = [T]>, R: Rule<T>> UnindexedProducer for Uncut<'_, S, R> {
    type Item = S;

    fn split(mut self) -> (Self, Option<Self>) {
        while self.unseen > 0 {
            let (unseen, middle, rule) = (self.unseen, self.unseen / 2, self.rule);
            if let Some(end) = (middle..unseen).find(|&index| rule.ends_at(&self.slice, index)) {
                let (left, right) = cut(self.slice, end, rule);
                let right = Self { slice: right, unseen: unseen - end - 1, rule };
                return (Self { slice: left, unseen: middle, rule }, Some(right));
            }
            self.unseen = middle;
        }
        (self, None)
    }

    fn fold_with<F: Folder<S>>(self, folder: F) -> F {
        let (mut rest, mut unseen, rule) = (Some(self.slice), self.unseen, self.rule);
        folder.consume_iter(std::iter::from_fn(|| {
            let slice = rest.take().filter(|slice| R::DROPS || !slice.is_empty())?;
            let Some(end) = (0..unseen).find(|&index| rule.ends_at(&slice, index)) else {
                return Some(slice);
            };
            let (piece, later) = cut(slice, end, rule);
            (rest, unseen) = (Some(later), unseen - end - 1);
            Some(piece)
        }))
    }
}

macro_rules! seamed {
    ($($name:ident = $slice:ty, $rule:ty, $trait:ident::$method:ident($argument:literal);)*) => {$(
        #[doc = concat!(
            "The iterator of [`", stringify!($trait), "::", stringify!($method), "`].\n\n",
            "```\n# use tussah::prelude::*;\nlet mut array = [1, 2];\n",
            "let pieces: tussah::slice::", stringify!($name), "<'_, _, _> = array.",
            stringify!($method), "(", $argument, ");\nassert_eq!(pieces.count(), 2);\n```",
        )]
        pub type $name<'data, T, P> = Seamed<$slice, $rule>;
    )*};
}

seamed! {
    SplitInclusive = &'data [T], AtSeparator<P, false>,
        ParallelSlice::par_split_inclusive("|&n| n == 1");
    SplitInclusiveMut = &'data mut [T], AtSeparator<P, false>,
        ParallelSliceMut::par_split_inclusive_mut("|&n| n == 1");
    SplitMut = &'data mut [T], AtSeparator<P, true>, ParallelSliceMut::par_split_mut("|&n| n == 1");
    ChunkBy = &'data [T], AtChange<P>, ParallelSlice::par_chunk_by("|a, b| a == b");
    ChunkByMut = &'data mut [T], AtChange<P>, ParallelSliceMut::par_chunk_by_mut("|a, b| a == b");
}
