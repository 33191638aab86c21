//! The parallel iterators over std's collections.
//!
//! Maps, sets, heaps and lists cannot be split through their public methods. So the calling thread
//! first gathers their items, or references to them, in the order of their sequential iterators.

use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::ops::RangeBounds;

use super::drain::{ParallelDrainFull, ParallelDrainRange};
use super::{slice, vec};
use crate::iter::plumbing::from_source::{driven_by_source, with_source};
use crate::iter::{Chain, IndexedParallelIterator, IntoParallelIterator, ParallelIterator};

macro_rules! through_a_vec {
    ($([$($bounds:tt)*] $collection:ty => $item:ty),* $(,)?) => {$(
        impl<$($bounds)*> IntoParallelIterator for $collection {
            type Iter = vec::IntoIter<$item>;
            type Item = $item;

            fn into_par_iter(self) -> Self::Iter {
                Vec::from_iter(self).into_par_iter()
            }
        }
    )*};
}

through_a_vec! {
    [T: Send] Box<[T]> => T,
    [T: Send] VecDeque<T> => T,
    [T: Send] BinaryHeap<T> => T,
    ['a, T: Sync] &'a BinaryHeap<T> => &'a T,
    [T: Send] LinkedList<T> => T,
    ['a, T: Sync] &'a LinkedList<T> => &'a T,
    ['a, T: Send] &'a mut LinkedList<T> => &'a mut T,
    [T: Send] BTreeSet<T> => T,
    ['a, T: Sync] &'a BTreeSet<T> => &'a T,
    [T: Send, S] HashSet<T, S> => T,
    ['a, T: Sync, S] &'a HashSet<T, S> => &'a T,
    [K: Send, V: Send] BTreeMap<K, V> => (K, V),
    ['a, K: Sync, V: Sync] &'a BTreeMap<K, V> => (&'a K, &'a V),
    ['a, K: Sync, V: Send] &'a mut BTreeMap<K, V> => (&'a K, &'a mut V),
    [K: Send, V: Send, S] HashMap<K, V, S> => (K, V),
    ['a, K: Sync, V: Sync, S] &'a HashMap<K, V, S> => (&'a K, &'a V),
    ['a, K: Sync, V: Send, S] &'a mut HashMap<K, V, S> => (&'a K, &'a mut V),
}

macro_rules! drained_into_a_vec {
    ($([$($bounds:tt)*] $collection:ty => $item:ty),* $(,)?) => {$(
        impl<$($bounds)*> ParallelDrainFull for &mut $collection {
            type Iter = vec::IntoIter<$item>;
            type Item = $item;

            fn par_drain(self) -> Self::Iter {
                Vec::from_iter(self.drain()).into_par_iter()
            }
        }
    )*};
}

drained_into_a_vec! {
    [T: Send] BinaryHeap<T> => T,
    [T: Send, S] HashSet<T, S> => T,
    [K: Send, V: Send, S] HashMap<K, V, S> => (K, V),
}

impl<T: Send> ParallelDrainRange for &mut VecDeque<T> {
    type Iter = vec::IntoIter<T>;
    type Item = T;

    fn par_drain<R: RangeBounds<usize>>(self, range: R) -> Self::Iter {
        Vec::from_iter(self.drain(range)).into_par_iter()
    }
}

impl<'a, T: Sync> IntoParallelIterator for &'a VecDeque<T> {
    type Iter = vec_deque::Iter<'a, T>;
    type Item = &'a T;

    fn into_par_iter(self) -> Self::Iter {
        let (front, back) = self.as_slices();
        Halves(front.into_par_iter().chain(back))
    }
}

impl<'a, T: Send> IntoParallelIterator for &'a mut VecDeque<T> {
    type Iter = vec_deque::IterMut<'a, T>;
    type Item = &'a mut T;

    fn into_par_iter(self) -> Self::Iter {
        let (front, back) = self.as_mut_slices();
        Halves(front.into_par_iter().chain(back))
    }
}

mod halves {
    /// A deque's two slices, as one loop.
    #[derive(Clone, Debug)]
    #[must_use = "parallel iterators do nothing until they are consumed"]
    pub struct Halves<I>(pub(super) super::Chain<I, I>);
}
use halves::Halves;

impl<I: IndexedParallelIterator> ParallelIterator for Halves<I> {
    type Item = I::Item;

    driven_by_source!();
}

impl<I: IndexedParallelIterator> IndexedParallelIterator for Halves<I> {
    fn len(&self) -> usize {
        self.0.len()
    }

    with_source!(|this, callback| this.0.with_source(callback));
}

/// Gives the iterators of each collection the paths that they have in rayon.
macro_rules! names {
    ($(
        $module:ident $collection:ident $contents:literal {
            $($name:ident<$($life:lifetime,)? $($T:ident),*> = $type:ty, $call:literal;)*
        }
    )*) => {$(
        #[doc = concat!("The parallel iterators over a [`", stringify!($collection), "`].")]
        pub mod $module {
            use super::*;

            $(
                #[doc = concat!(
                    "The iterator of `", $call, "`.\n\n```\n# use tussah::prelude::*;\n",
                    "let mut all = std::collections::", stringify!($collection), "::from(", $contents,
                    ");\nlet items: tussah::collections::", stringify!($module), "::",
                    stringify!($name), "<", $(names!(@any $T),)* "> = all.", $call,
                    ";\nassert_eq!(items.count(), 1);\n```",
                )]
                pub type $name<$($life,)? $($T),*> = $type;
            )*
        }
    )*};
    (@any $T:ident) => { "_," };
}

names! {
    binary_heap BinaryHeap "[1]" {
        IntoIter<T> = vec::IntoIter<T>, "into_par_iter()";
        Iter<'a, T> = vec::IntoIter<&'a T>, "par_iter()";
        Drain<'a, T> = vec::IntoIter<T>, "par_drain()";
    }
    btree_map BTreeMap "[(1, 2)]" {
        IntoIter<K, V> = vec::IntoIter<(K, V)>, "into_par_iter()";
        Iter<'a, K, V> = vec::IntoIter<(&'a K, &'a V)>, "par_iter()";
        IterMut<'a, K, V> = vec::IntoIter<(&'a K, &'a mut V)>, "par_iter_mut()";
    }
    btree_set BTreeSet "[1]" {
        IntoIter<T> = vec::IntoIter<T>, "into_par_iter()";
        Iter<'a, T> = vec::IntoIter<&'a T>, "par_iter()";
    }
    hash_map HashMap "[(1, 2)]" {
        IntoIter<K, V> = vec::IntoIter<(K, V)>, "into_par_iter()";
        Iter<'a, K, V> = vec::IntoIter<(&'a K, &'a V)>, "par_iter()";
        IterMut<'a, K, V> = vec::IntoIter<(&'a K, &'a mut V)>, "par_iter_mut()";
        Drain<'a, K, V> = vec::IntoIter<(K, V)>, "par_drain()";
    }
    hash_set HashSet "[1]" {
        IntoIter<T> = vec::IntoIter<T>, "into_par_iter()";
        Iter<'a, T> = vec::IntoIter<&'a T>, "par_iter()";
        Drain<'a, T> = vec::IntoIter<T>, "par_drain()";
    }
    linked_list LinkedList "[1]" {
        IntoIter<T> = vec::IntoIter<T>, "into_par_iter()";
        Iter<'a, T> = vec::IntoIter<&'a T>, "par_iter()";
        IterMut<'a, T> = vec::IntoIter<&'a mut T>, "par_iter_mut()";
    }
    vec_deque VecDeque "[1]" {
        IntoIter<T> = vec::IntoIter<T>, "into_par_iter()";
        Iter<'a, T> = Halves<slice::Iter<'a, T>>, "par_iter()";
        IterMut<'a, T> = Halves<slice::IterMut<'a, T>>, "par_iter_mut()";
        Drain<'a, T> = vec::IntoIter<T>, "par_drain(..)";
    }
}
