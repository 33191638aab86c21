//! The parallel iterators over std's collections.
//!
//! Maps, sets and lists cannot be split through their public methods. So the calling thread
//! first gathers their items, or references to them, in the order of their sequential iterators.

use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};

use super::drain::ParallelDrainFull;
use super::{deque, heap, slice, vec};
use crate::iter::IntoParallelIterator;

macro_rules! through_a_vec {
    ($convert:ident: $([$($bounds:tt)*] $collection:ty => $item:ty),* $(,)?) => {$(
        impl<$($bounds)*> IntoParallelIterator for $collection {
            type Iter = vec::IntoIter<$item>;
            type Item = $item;

            fn into_par_iter(self) -> Self::Iter {
                Vec::$convert(self).into_par_iter()
            }
        }
    )*};
}

through_a_vec! {
    from:
    [T: Send] Box<[T]> => T,
    [T: Send] VecDeque<T> => T,
    [T: Send] BinaryHeap<T> => T,
}

through_a_vec! {
    from_iter:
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
    [T: Send, S] HashSet<T, S> => T,
    [K: Send, V: Send, S] HashMap<K, V, S> => (K, V),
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
        Iter<'a, T> = slice::Iter<'a, T>, "par_iter()";
        Drain<'a, T> = heap::Drain<'a, T>, "par_drain()";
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
        Iter<'a, T> = deque::Halves<slice::Iter<'a, T>>, "par_iter()";
        IterMut<'a, T> = deque::Halves<slice::IterMut<'a, T>>, "par_iter_mut()";
        Drain<'a, T> = deque::Drain<'a, T>, "par_drain(..)";
    }
}
