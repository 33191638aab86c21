//! The std types that can be collected into and extended.
//!
//! All but `Vec` and `String` take their items in order, on the calling thread, from a vector that
//! was gathered in parallel.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::ffi::OsString;
use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};

use super::{FromParallelIterator, ParallelExtend, gather};
use crate::iter::adaptors::Pipe;
use crate::iter::adaptors::stages::Halt;
use crate::iter::{IntoParallelIterator, ParallelIterator};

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

macro_rules! from_a_vec {
    ($($collection:ty),*) => {$(
        impl<T: Send> FromParallelIterator<T> for $collection {
            fn from_par_iter<I: IntoParallelIterator<Item = T>>(par_iter: I) -> Self {
                Vec::from_par_iter(par_iter).into()
            }
        }
    )*};
}

from_a_vec!(Box<[T]>, Rc<[T]>, Arc<[T]>, VecDeque<T>);

macro_rules! as_std_collects {
    ($([$($parameter:ident),*] $collection:ty),*) => {$(
        impl<Item: Send, $($parameter),*> FromParallelIterator<Item> for $collection
        where
            Self: FromIterator<Item>,
        {
            fn from_par_iter<I: IntoParallelIterator<Item = Item>>(par_iter: I) -> Self {
                Vec::from_par_iter(par_iter).into_iter().collect()
            }
        }
    )*};
}

macro_rules! as_std_extends {
    ($([$($parameter:ident),*] $collection:ty),*) => {$(
        impl<Item: Send, $($parameter),*> ParallelExtend<Item> for $collection
        where
            Self: Extend<Item>,
        {
            fn par_extend<I: IntoParallelIterator<Item = Item>>(&mut self, par_iter: I) {
                self.extend(Vec::from_par_iter(par_iter));
            }
        }
    )*};
}

as_std_collects! {
    [K, V, S] HashMap<K, V, S>, [T, S] HashSet<T, S>, [K, V] BTreeMap<K, V>, [T] BTreeSet<T>,
    [T] BinaryHeap<T>, [T] LinkedList<T>, [] OsString
}

as_std_extends! {
    [K, V, S] HashMap<K, V, S>, [T, S] HashSet<T, S>, [K, V] BTreeMap<K, V>, [T] BTreeSet<T>,
    [T] BinaryHeap<T>, [T] LinkedList<T>, [] OsString, [T] VecDeque<T>
}

impl<T: Send> ParallelExtend<T> for String
where
    String: Extend<T>,
{
    fn par_extend<I: IntoParallelIterator<Item = T>>(&mut self, par_iter: I) {
        let runs = par_iter.into_par_iter().fold(String::new, |mut text, item| {
            text.extend([item]);
            text
        });
        let runs = Vec::from_par_iter(runs);
        self.reserve(runs.iter().map(String::len).sum());
        runs.iter().for_each(|run| self.push_str(run));
    }
}

macro_rules! by_extending {
    ($([$($bounds:tt)*] $item:ty => $collection:ty),*) => {$(
        impl<$($bounds)*> FromParallelIterator<$item> for $collection
        where
            Self: Default + ParallelExtend<$item>,
        {
            fn from_par_iter<I: IntoParallelIterator<Item = $item>>(par_iter: I) -> Self {
                let mut collection = Self::default();
                collection.par_extend(par_iter);
                collection
            }
        }
    )*};
}

by_extending! {
    [T: Send] T => String, [] () => (), [A: Send, B: Send, FromA, FromB] (A, B) => (FromA, FromB)
}

impl<T: Send> FromParallelIterator<T> for Box<str>
where
    String: Extend<T>,
{
    fn from_par_iter<I: IntoParallelIterator<Item = T>>(par_iter: I) -> Self {
        String::from_par_iter(par_iter).into()
    }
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

impl<A: Send, B: Send, FromA, FromB> ParallelExtend<(A, B)> for (FromA, FromB)
where
    FromA: ParallelExtend<A>,
    FromB: ParallelExtend<B>,
{
    fn par_extend<I: IntoParallelIterator<Item = (A, B)>>(&mut self, par_iter: I) {
        let (left, right) = gather::unzip(par_iter.into_par_iter());
        self.0.par_extend(left);
        self.1.par_extend(right);
    }
}

/// Stops soon after an error, and returns it. Of several errors, it may return any.
impl<T: Send, E: Send, C: FromParallelIterator<T>> FromParallelIterator<Result<T, E>>
    for Result<C, E>
{
    fn from_par_iter<I: IntoParallelIterator<Item = Result<T, E>>>(par_iter: I) -> Self {
        let first_error = Mutex::new(None);
        let values = par_iter
            .into_par_iter()
            .map(|item| item.map_err(|error| keep_first(&first_error, error)).ok());
        let collection = C::from_par_iter(Pipe::new(values, Halt::new(true)));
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
