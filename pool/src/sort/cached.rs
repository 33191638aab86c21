//! Sorting by keys that have been computed beforehand.

use super::{Natural, unstable};

/// The place of an item. The narrow one halves the memory of small keys, and speeds their sort.
pub(crate) trait Index: Copy + Ord + Send {
    /// The `place` must fit.
    fn new(place: usize) -> Self;

    fn get(self) -> usize;
}

macro_rules! indices {
    ($($index:ty),*) => {$(
        impl Index for $index {
            #[inline]
            fn new(place: usize) -> Self {
                place as Self
            }

            #[inline]
            fn get(self) -> usize {
                self as usize
            }
        }
    )*};
}

indices!(u32, usize);

/// Puts `items` in the order of `keys`, each of which has the index of its item.
pub(crate) fn by_keys<T, K: Ord + Send, I: Index>(items: &mut [T], mut keys: Vec<(K, I)>) {
    // The indices differ, so this is stable.
    unstable(&mut keys, &Natural);
    // Following the permutation's cycles would wait for each cache miss in turn. With its inverse
    // at hand, the places are filled in order, and the misses overlap.
    let mut targets = vec![I::new(0); keys.len()];
    for (target, (_, source)) in keys.iter().enumerate() {
        targets[source.get()] = I::new(target);
    }
    for place in 0..items.len() {
        let (source, target) = (keys[place].1, targets[place]);
        items.swap(place, source.get());
        (keys[target.get()].1, targets[source.get()]) = (source, target);
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    fn sorted<I: Index>(mut items: Vec<(u8, usize)>) -> Vec<(u8, usize)> {
        let keys = Vec::from_iter(items.iter().map(|&(key, place)| (key, I::new(place))));
        by_keys(&mut items, keys);
        items
    }

    #[test]
    fn both_kinds_of_index_give_a_stable_sort() {
        let mut rng = fastrand::Rng::with_seed(0);
        for len in 0..200 {
            let items = Vec::from_iter((0..len).map(|place| (rng.u8(..20), place)));
            let mut expected = items.clone();
            expected.sort();
            assert_eq!([sorted::<u32>(items.clone()), sorted::<usize>(items)], [&expected[..]; 2]);
        }
    }
}
