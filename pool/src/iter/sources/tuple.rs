//! Tuples of iterators, walked in step.

use crate::iter::plumbing::from_source::{driven_by_source, with_source};
use crate::iter::{
    IndexedParallelIterator, IntoParallelIterator, IntoParallelRefIterator,
    IntoParallelRefMutIterator, Map, ParallelIterator, Pure,
};
use crate::loops::Options;

/// The parallel iterator over a tuple of up to twelve indexed iterators or collections. It ends
/// with the shortest.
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

/// Each part is bound by a trait of its own, and not through a reference to it. That would send the
/// compiler through references to ever deeper tuples whenever it does not know a type yet.
macro_rules! into_multi_zip {
    ([$($life:lifetime)?] $tuple:ty, $method:ident, $($T:ident $name:ident: $trait:path),+) => {
        impl<$($life,)? $($T),+> IntoParallelIterator for $tuple
        where
            $($T: $trait, <$T as $trait>::Iter: IndexedParallelIterator,)+
        {
            type Iter = MultiZip<($(<$T as $trait>::Iter,)+)>;
            type Item = ($(<$T as $trait>::Item,)+);

            fn into_par_iter(self) -> Self::Iter {
                let ($($name,)+) = self;
                MultiZip { iters: ($($T::$method($name),)+) }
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
        into_multi_zip!([] ($($T,)+), into_par_iter, $($T $name: IntoParallelIterator),+);
        into_multi_zip!(['a] &'a ($($T,)+), par_iter, $($T $name: IntoParallelRefIterator<'a>),+);
        into_multi_zip! {
            ['a] &'a mut ($($T,)+), par_iter_mut, $($T $name: IntoParallelRefMutIterator<'a>),+
        }

        impl<$($T: IndexedParallelIterator),+> ParallelIterator for MultiZip<($($T,)+)> {
            type Item = ($($T::Item,)+);

            driven_by_source!();

            fn loop_options(&self) -> Options {
                let ($($name,)+) = &self.iters;
                Options::DEFAULT$(.and($name.loop_options()))+
            }
        }

        impl<$($T: IndexedParallelIterator),+> IndexedParallelIterator for MultiZip<($($T,)+)> {
            fn len(&self) -> usize {
                let ($($name,)+) = &self.iters;
                usize::MAX$(.min($name.len()))+
            }

            with_source!(|this, callback| {
                let ($($name,)+) = this.iters;
                let flatten = |nested!(pattern $($name)+)| ($($name,)+);
                Map::new(nested!(zip $($name)+), Pure(flatten)).with_source(callback)
            });
        }
    };
}

tuples!(T0 a, T1 b, T2 c, T3 d, T4 e, T5 f, T6 g, T7 h, T8 i, T9 j, T10 k, T11 l);
