//! Collecting into std's B-trees. std builds one from sorted entries in a single pass, so the sort
//! is done here, in parallel.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet, LinkedList, VecDeque};
use std::mem;

use super::{FromParallelIterator, vec_list};
use crate::iter::protocol::stays_outside;
use crate::iter::{IntoParallelIterator, ParallelIterator, Tuned};
use crate::loops;
use crate::slice::ParallelSliceMut;
use crate::sort::{self, By};
use crate::tuning::{SORT_LEAF, TREE_SAMPLE};

/// Of equal keys it keeps the first, with the last one's value, as `insert` does.
impl<K: Ord + Send, V: Send> FromParallelIterator<(K, V)> for BTreeMap<K, V> {
    fn from_par_iter<I: IntoParallelIterator<Item = (K, V)>>(par_iter: I) -> Self {
        let iter = par_iter.into_par_iter();
        Tuned::in_one_call_unless(stays_outside(&iter), iter, |entries| {
            build(
                vec_list(entries),
                Self::len,
                |a, b| a.0.cmp(&b.0),
                |a, b| mem::swap(&mut a.1, &mut b.1),
            )
        })
    }
}

/// Of equal values it keeps the first, as `insert` does.
impl<T: Ord + Send> FromParallelIterator<T> for BTreeSet<T> {
    fn from_par_iter<I: IntoParallelIterator<Item = T>>(par_iter: I) -> Self {
        let iter = par_iter.into_par_iter();
        Tuned::in_one_call_unless(stays_outside(&iter), iter, |items| {
            build(vec_list(items), Self::len, T::cmp, |_, _| {})
        })
    }
}

/// Of items that are equal it keeps the first, which `absorb`s each later one.
///
/// If keys repeat often, the tree stays small, and inserting them is faster than even a parallel
/// sort. So it begins with that, and sorts if few of the first items are repeats, or the tree
/// grows large after all.
fn build<T: Send, Tree>(
    mut pieces: LinkedList<Vec<T>>,
    len_of: fn(&Tree) -> usize,
    order: impl Fn(&T, &T) -> Ordering + Sync,
    absorb: impl Fn(&mut T, &mut T),
) -> Tree
where
    Tree: Default
        + Extend<T>
        + FromIterator<T>
        + IntoIterator<Item = T, IntoIter: DoubleEndedIterator>,
{
    let total: usize = pieces.iter().map(Vec::len).sum();
    let mut items = VecDeque::new();
    let mut tree = Tree::default();
    let mut inserted = 0;
    let sample = total / TREE_SAMPLE;
    let stays_small = |keys, inserted| keys < inserted - inserted / 8 && keys < 2 * sample;
    while inserted < sample || stays_small(len_of(&tree), inserted) {
        if items.is_empty() {
            let Some(piece) = pieces.pop_front() else { return tree };
            items = piece.into();
        }
        tree.extend(items.pop_front());
        inserted += 1;
    }
    if items.is_empty() {
        items = pieces.pop_front().unwrap_or_default().into();
    }
    items.reserve_exact(len_of(&tree) + total - inserted - items.len());
    for item in mem::take(&mut tree).into_iter().rev() {
        items.push_front(item);
    }
    let mut items = Vec::from(items);
    for piece in pieces {
        items.extend(piece);
    }
    if loops::follow_up(|may_loop| may_loop && sort_and_dedup(&mut items, order, absorb)) {
        return items.into_iter().collect();
    }
    tree.extend(items);
    tree
}

/// Returns whether the items are then in order. If that is not total, as of floats with NaNs, they
/// may not be, and std's own sort might panic.
///
/// A sort's buffer is as large as its input, and the tree may be far smaller. So each quarter of a
/// long list is rid of its repeats first.
fn sort_and_dedup<T: Send>(
    items: &mut Vec<T>,
    order: impl Fn(&T, &T) -> Ordering + Sync,
    absorb: impl Fn(&mut T, &mut T),
) -> bool {
    let is_long = items.len() >= 4 * SORT_LEAF;
    // As std's sort does, it compares the later of two neighbours with the earlier.
    let any_two = |items: &mut [T], are: fn(Ordering) -> bool| {
        let are = |a: &T, b: &T| are(order(b, a));
        if is_long {
            items.par_chunk_by_mut(are).any(|group| group.len() > 1)
        } else {
            items.windows(2).any(|two| are(&two[0], &two[1]))
        }
    };
    for parts in is_long.then_some(4).into_iter().chain([1]) {
        let len = items.len().div_ceil(parts).max(1);
        items.chunks_mut(len).for_each(|part| sort::stable(part, &By(|a: &T, b: &T| order(a, b))));
        if any_two(items, Ordering::is_eq) {
            items.dedup_by(|b, a| {
                let is_same = order(a, b).is_eq();
                if is_same {
                    absorb(a, b);
                }
                is_same
            });
            items.shrink_to_fit();
        }
    }
    !any_two(items, Ordering::is_lt)
}
