//! Collecting into std's B-trees. std builds one from sorted entries in a single pass, so the sort
//! is done here, in parallel.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use super::FromParallelIterator;
use crate::iter::{IntoParallelIterator, ParallelIterator};
use crate::slice::ParallelSliceMut;
use crate::sort::{self, By};
use crate::tuning::SORT_LEAF;

/// Of equal keys it keeps the first, with the last one's value, as `insert` does.
impl<K: Ord + Send, V: Send> FromParallelIterator<(K, V)> for BTreeMap<K, V> {
    fn from_par_iter<I: IntoParallelIterator<Item = (K, V)>>(par_iter: I) -> Self {
        let mut entries = Vec::from_par_iter(par_iter);
        sort_distinct(&mut entries, |a, b| a.0.cmp(&b.0), |a, b| mem::swap(&mut a.1, &mut b.1));
        entries.into_iter().collect()
    }
}

/// Of equal values it keeps the first, as `insert` does.
impl<T: Ord + Send> FromParallelIterator<T> for BTreeSet<T> {
    fn from_par_iter<I: IntoParallelIterator<Item = T>>(par_iter: I) -> Self {
        let mut values = Vec::from_par_iter(par_iter);
        sort_distinct(&mut values, T::cmp, |_, _| {});
        values.into_iter().collect()
    }
}

/// Sorts `items`, and keeps the first of any that are equal, which `absorb`s each later one.
///
/// A sort's buffer is as large as its input, and the tree may be far smaller. So each quarter of a
/// long list is rid of its repeats first.
#[track_caller]
fn sort_distinct<T: Send>(
    items: &mut Vec<T>,
    order: impl Fn(&T, &T) -> Ordering + Sync,
    absorb: impl Fn(&mut T, &mut T),
) {
    let is_same = |a: &T, b: &T| order(a, b).is_eq();
    let is_long = items.len() >= 4 * SORT_LEAF;
    for parts in is_long.then_some(4).into_iter().chain([1]) {
        let len = items.len().div_ceil(parts).max(1);
        items.chunks_mut(len).for_each(|part| sort::stable(part, &By(|a: &T, b: &T| order(a, b))));
        if !is_long || items.par_chunk_by_mut(is_same).any(|equal| equal.len() > 1) {
            items.dedup_by(|later, kept| {
                is_same(kept, later).then(|| absorb(kept, later)).is_some()
            });
            items.shrink_to_fit();
        }
    }
}
