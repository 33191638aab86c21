//! The std types that can be collected into and extended.
//!
//! Most take their items in order, on the calling thread, from a vector that was gathered in
//! parallel. Pairs, texts and new B-trees have files of their own.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::hash::{BuildHasher, Hash};
use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};

use super::{FromParallelIterator, ParallelExtend, gather, vec_list};
use crate::iter::{Either, IntoParallelIterator, ParallelIterator};

impl<T: Send> ParallelExtend<T> for Vec<T> {
    #[inline]
    fn par_extend<I: IntoParallelIterator<Item = T>>(&mut self, par_iter: I) {
        gather::append(self, par_iter.into_par_iter());
    }
}

impl<'a, T: Copy + Send + Sync> ParallelExtend<&'a T> for Vec<T> {
    fn par_extend<I: IntoParallelIterator<Item = &'a T>>(&mut self, par_iter: I) {
        self.par_extend(par_iter.into_par_iter().copied());
    }
}

impl<T: Send> FromParallelIterator<T> for Vec<T> {
    #[inline]
    fn from_par_iter<I: IntoParallelIterator<Item = T>>(par_iter: I) -> Self {
        let mut vec = Vec::new();
        gather::append(&mut vec, par_iter.into_par_iter());
        vec
    }
}

/// Allocating the nodes is most of the work, so each thread makes its own.
impl<T: Send> FromParallelIterator<T> for LinkedList<T> {
    fn from_par_iter<I: IntoParallelIterator<Item = T>>(par_iter: I) -> Self {
        let push = |mut list: Self, item| {
            list.push_back(item);
            list
        };
        let append = |mut left: Self, mut right| {
            left.append(&mut right);
            left
        };
        par_iter.into_par_iter().fold(Self::new, push).reduce(Self::new, append)
    }
}

impl<T: Send> ParallelExtend<T> for LinkedList<T> {
    fn par_extend<I: IntoParallelIterator<Item = T>>(&mut self, par_iter: I) {
        self.append(&mut Self::from_par_iter(par_iter));
    }
}

impl<'a, T: Copy + Send + Sync> ParallelExtend<&'a T> for LinkedList<T> {
    fn par_extend<I: IntoParallelIterator<Item = &'a T>>(&mut self, par_iter: I) {
        self.par_extend(par_iter.into_par_iter().copied());
    }
}

macro_rules! from_a_vec {
    ($($collection:ty $(: $bound:ident)?),*) => {$(
        impl<T: $($bound +)? Send> FromParallelIterator<T> for $collection {
            fn from_par_iter<I: IntoParallelIterator<Item = T>>(par_iter: I) -> Self {
                Vec::from_par_iter(par_iter).into()
            }
        }
    )*};
}

from_a_vec!(Box<[T]>, Rc<[T]>, Arc<[T]>, VecDeque<T>, BinaryHeap<T>: Ord);

/// The items that each collection takes, and its way to make room for all at once. Another crate
/// may add its own.
macro_rules! extends {
    ($([$($bounds:tt)*] $item:ty => $collection:ty $(: $reserve:ident)?),* $(,)?) => {$(
        impl<$($bounds)*> ParallelExtend<$item> for $collection {
            fn par_extend<I: IntoParallelIterator<Item = $item>>(&mut self, par_iter: I) {
                let pieces = vec_list(par_iter.into_par_iter());
                $(self.$reserve(pieces.iter().map(Vec::len).sum());)?
                pieces.into_iter().for_each(|piece| self.extend(piece));
            }
        }
    )*};
}

extends! {
    [K: Ord + Send, V: Send] (K, V) => BTreeMap<K, V>,
    ['a, K: Copy + Ord + Sync, V: Copy + Sync] (&'a K, &'a V) => BTreeMap<K, V>,
    [T: Ord + Send] T => BTreeSet<T>,
    ['a, T: Copy + Ord + Sync] &'a T => BTreeSet<T>,
    [K: Eq + Hash + Send, V: Send, S: BuildHasher] (K, V) => HashMap<K, V, S>: reserve,
    ['a, K: Copy + Eq + Hash + Sync, V: Copy + Sync, S: BuildHasher] (&'a K, &'a V) => HashMap<K, V, S>: reserve,
    [T: Eq + Hash + Send, S: BuildHasher] T => HashSet<T, S>: reserve,
    ['a, T: Copy + Eq + Hash + Sync, S: BuildHasher] &'a T => HashSet<T, S>: reserve,
    [T: Ord + Send] T => BinaryHeap<T>: reserve,
    ['a, T: Copy + Ord + Sync] &'a T => BinaryHeap<T>: reserve,
    [T: Send] T => VecDeque<T>: reserve,
    ['a, T: Copy + Sync] &'a T => VecDeque<T>: reserve,
}

macro_rules! by_extending {
    ($([$($bounds:tt)*] $item:ty => $collection:ty),* $(,)?) => {$(
        impl<$($bounds)*> FromParallelIterator<$item> for $collection {
            fn from_par_iter<I: IntoParallelIterator<Item = $item>>(par_iter: I) -> Self {
                let mut collection = Self::default();
                collection.par_extend(par_iter);
                collection
            }
        }
    )*};
}

pub(super) use by_extending;

by_extending! {
    [K: Eq + Hash + Send, V: Send, S: BuildHasher + Default] (K, V) => HashMap<K, V, S>,
    [T: Eq + Hash + Send, S: BuildHasher + Default] T => HashSet<T, S>,
}

impl<T: Send, C: ToOwned<Owned: FromParallelIterator<T>> + ?Sized> FromParallelIterator<T>
    for Cow<'_, C>
{
    fn from_par_iter<I: IntoParallelIterator<Item = T>>(par_iter: I) -> Self {
        Cow::Owned(C::Owned::from_par_iter(par_iter))
    }
}

impl ParallelExtend<()> for () {
    fn par_extend<I: IntoParallelIterator<Item = ()>>(&mut self, par_iter: I) {
        par_iter.into_par_iter().for_each(drop);
    }
}

impl FromParallelIterator<()> for () {
    fn from_par_iter<I: IntoParallelIterator<Item = ()>>(par_iter: I) {
        par_iter.into_par_iter().for_each(drop);
    }
}

impl<T: Send, L: ParallelExtend<T>, R: ParallelExtend<T>> ParallelExtend<T> for Either<L, R> {
    fn par_extend<I: IntoParallelIterator<Item = T>>(&mut self, par_iter: I) {
        either::for_both!(self, collection => collection.par_extend(par_iter));
    }
}

/// Stops soon after an error, and returns it. Of several errors, it may return any.
impl<T: Send, E: Send, C: FromParallelIterator<T>> FromParallelIterator<Result<T, E>>
    for Result<C, E>
{
    #[inline]
    fn from_par_iter<I: IntoParallelIterator<Item = Result<T, E>>>(par_iter: I) -> Self {
        let first_error = Mutex::new(None);
        let values = par_iter
            .into_par_iter()
            .map(|item| item.map_err(|error| keep_first(&first_error, error)).ok());
        let collection = C::from_par_iter(values.while_some());
        let Some(error) = first_error.into_inner().unwrap_or_else(PoisonError::into_inner) else {
            return Ok(collection);
        };
        drop(collection);
        Err(error)
    }
}

#[cold]
#[inline(never)]
fn keep_first<E>(first: &Mutex<Option<E>>, error: E) {
    let mut first = first.lock().unwrap_or_else(PoisonError::into_inner);
    let later = if first.is_none() { first.replace(error) } else { Some(error) };
    drop((first, later));
}

/// Stops soon after a `None`, and returns that.
impl<T: Send, C: FromParallelIterator<T>> FromParallelIterator<Option<T>> for Option<C> {
    fn from_par_iter<I: IntoParallelIterator<Item = Option<T>>>(par_iter: I) -> Self {
        Result::from_par_iter(par_iter.into_par_iter().map(|item| item.ok_or(()))).ok()
    }
}
