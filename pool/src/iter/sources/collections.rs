//! The std collections that become slices or a vector.
//!
//! Maps, sets, heaps and lists cannot be split through their public methods. So the calling thread
//! first gathers their items, or references to them, in the order of their sequential iterators.

use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};

use super::{slice, vec};
use crate::iter::{Chain, IntoParallelIterator, ParallelIterator};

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

impl<'a, T: Sync> IntoParallelIterator for &'a VecDeque<T> {
    type Iter = Chain<slice::Iter<'a, T>, slice::Iter<'a, T>>;
    type Item = &'a T;

    fn into_par_iter(self) -> Self::Iter {
        let (front, back) = self.as_slices();
        front.into_par_iter().chain(back)
    }
}

impl<'a, T: Send> IntoParallelIterator for &'a mut VecDeque<T> {
    type Iter = Chain<slice::IterMut<'a, T>, slice::IterMut<'a, T>>;
    type Item = &'a mut T;

    fn into_par_iter(self) -> Self::Iter {
        let (front, back) = self.as_mut_slices();
        front.into_par_iter().chain(back)
    }
}
