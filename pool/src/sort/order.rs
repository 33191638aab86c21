//! The three ways to say what order to sort in.

use std::cmp::Ordering;

pub(crate) trait Order<T>: Sync {
    fn is_less(&self, a: &T, b: &T) -> bool;
}

pub(crate) struct Natural;

impl<T: Ord> Order<T> for Natural {
    #[inline]
    fn is_less(&self, a: &T, b: &T) -> bool {
        a < b
    }
}

pub(crate) struct By<F>(pub(crate) F);

impl<T, F: Fn(&T, &T) -> Ordering + Sync> Order<T> for By<F> {
    #[inline]
    fn is_less(&self, a: &T, b: &T) -> bool {
        self.0(a, b).is_lt()
    }
}

pub(crate) struct ByKey<F>(pub(crate) F);

impl<T, K: Ord, F: Fn(&T) -> K + Sync> Order<T> for ByKey<F> {
    #[inline]
    fn is_less(&self, a: &T, b: &T) -> bool {
        self.0(a) < self.0(b)
    }
}
