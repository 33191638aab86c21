//! The three ways to say what order to sort in. Each goes to the std sort that is made for it,
//! which is faster than any of them in the form of another.

use std::cmp::Ordering;

pub(crate) trait Order<T>: Sync {
    fn is_less(&self, a: &T, b: &T) -> bool;
    fn sort(&self, items: &mut [T]);
    fn sort_unstable(&self, items: &mut [T]);
}

pub(crate) struct Natural;

impl<T: Ord> Order<T> for Natural {
    #[inline]
    fn is_less(&self, a: &T, b: &T) -> bool {
        a < b
    }

    fn sort(&self, items: &mut [T]) {
        items.sort();
    }

    fn sort_unstable(&self, items: &mut [T]) {
        items.sort_unstable();
    }
}

pub(crate) struct By<F>(pub(crate) F);

impl<T, F: Fn(&T, &T) -> Ordering + Sync> Order<T> for By<F> {
    #[inline]
    fn is_less(&self, a: &T, b: &T) -> bool {
        self.0(a, b).is_lt()
    }

    fn sort(&self, items: &mut [T]) {
        items.sort_by(&self.0);
    }

    fn sort_unstable(&self, items: &mut [T]) {
        items.sort_unstable_by(&self.0);
    }
}

pub(crate) struct ByKey<F>(pub(crate) F);

impl<T, K: Ord, F: Fn(&T) -> K + Sync> Order<T> for ByKey<F> {
    #[inline]
    fn is_less(&self, a: &T, b: &T) -> bool {
        self.0(a) < self.0(b)
    }

    fn sort(&self, items: &mut [T]) {
        items.sort_by_key(&self.0);
    }

    fn sort_unstable(&self, items: &mut [T]) {
        items.sort_unstable_by_key(&self.0);
    }
}
