//! Tuples of iterators, walked in step.

use crate::iter::plumbing::{Source, fed_by_source};
use crate::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator};
use crate::loops::Options;

/// The parallel iterator over a tuple of up to twelve indexed iterators or collections. It ends with
/// the shortest.
///
/// ```
/// # use tussah::prelude::*;
/// let (mut sums, xs) = ([0; 3], [10, 20, 30]);
/// (&mut sums, &xs, 1..9).into_par_iter().for_each(|(sum, x, n)| *sum = x + n);
/// assert_eq!(sums, [11, 22, 33]);
/// ```
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct MultiZip<T> {
    iters: T,
}

/// `a.zip(b.zip(c))`, and the pattern of its items.
macro_rules! nested {
    (zip $last:ident) => { $last };
    (zip $first:ident $($rest:ident)+) => { $first.zip(nested!(zip $($rest)+)) };
    (pattern $last:ident) => { $last };
    (pattern $first:ident $($rest:ident)+) => { ($first, nested!(pattern $($rest)+)) };
}

macro_rules! into_multi_zip {
    ([$($life:lifetime)?] $tuple:ty, $($part:ty: $T:ident $name:ident),+) => {
        impl<$($life,)? $($T),+> IntoParallelIterator for $tuple
        where
            $($part: IntoParallelIterator<Iter: IndexedParallelIterator>,)+
        {
            type Iter = MultiZip<($(<$part as IntoParallelIterator>::Iter,)+)>;
            type Item = ($(<$part as IntoParallelIterator>::Item,)+);

            fn into_par_iter(self) -> Self::Iter {
                let ($($name,)+) = self;
                MultiZip { iters: ($($name.into_par_iter(),)+) }
            }
        }
    };
}

/// Makes the tuples of these types parallel iterators, and each shorter tuple.
macro_rules! tuples {
    () => {};
    ($First:ident $first:ident $(, $T:ident $name:ident)*) => {
        tuples!(@one $First $first $(, $T $name)*);
        tuples!($($T $name),*);
    };
    (@one $($T:ident $name:ident),+) => {
        into_multi_zip!([] ($($T,)+), $($T: $T $name),+);
        into_multi_zip!(['a] &'a ($($T,)+), $(&'a $T: $T $name),+);
        into_multi_zip!(['a] &'a mut ($($T,)+), $(&'a mut $T: $T $name),+);

        impl<$($T: IndexedParallelIterator),+> ParallelIterator for MultiZip<($($T,)+)> {
            type Item = ($($T::Item,)+);

            fed_by_source!();

            fn options(&self) -> Options {
                let ($($name,)+) = &self.iters;
                Options::DEFAULT$(.and($name.options()))+
            }
        }

        impl<$($T: IndexedParallelIterator),+> IndexedParallelIterator for MultiZip<($($T,)+)> {
            fn len(&self) -> usize {
                let ($($name,)+) = &self.iters;
                usize::MAX$(.min($name.len()))+
            }

            fn into_source(self) -> impl Source<Item = Self::Item> {
                let ($($name,)+) = self.iters;
                nested!(zip $($name)+).map(|nested!(pattern $($name)+)| ($($name,)+)).into_source()
            }
        }
    };
}

tuples!(A a, B b, C c, D d, E e, F f, G g, H h, I i, J j, K k, L l);
