//! The stages that need no state.

use super::Enumerate;
use super::pipe::{Pipe, Stage};
use crate::iter::protocol::{Cut, Onto, Sink};

/// The length of every `T`, if it is an array or a reference to one. Only std can tell those from
/// other types, and does so in the size of a `flat_map` that has not begun.
#[inline]
fn array_len<T: IntoIterator>() -> Option<usize> {
    let (least, most) = (0..1).flat_map(|_| -> T { unreachable!("it never begins") }).size_hint();
    most.filter(|&most| most == least && most > 0)
}

/// The methods of a stage that makes an `$inner` of each item, and passes on the items of that. It
/// may be cut between those.
macro_rules! flattening {
    ($in:ty, $inner:ty) => {
        #[inline]
        fn outputs_per_item() -> Option<usize> {
            array_len::<$inner>()
        }

        #[inline]
        fn pass_on<K: Sink<Self::Out>>(
            &self,
            sink: &K,
            (own, local): &mut ((), K::Local),
            cut: &Cut<'_>,
            onto: Onto<K::Output>,
            items: impl Iterator<Item = $in>,
        ) -> K::Output {
            let items = self.apply(own, items);
            let onto = match (onto, array_len::<$inner>()) {
                (Onto::Start(start), Some(len)) => Onto::Start(start.saturating_mul(len)),
                (onto, _) => onto,
            };
            if const { K::NATURE.halting.is_possible() } {
                let mut items = items.take_while(|_| !sink.is_cut(cut));
                let output = sink.consume(local, cut, onto, &mut items);
                // Rust leaks a value that is being returned if a local's drop panics.
                drop(items);
                output
            } else {
                sink.consume(local, cut, onto, items)
            }
        }
    };
}

/// Makes `$stage` a stage without state, which turns `$items` into `$apply`.
macro_rules! stage {
    (
        $(flattens: $inner:ty,)?
        impl[$($bounds:tt)*] $stage:ty: $in:ty => $out:ty,
        |$this:pat_param, $items:pat_param| $apply:expr
    ) => {
        impl<$($bounds)*> Stage<$in> for $stage {
            type Out = $out;
            type Local = ();

            $(flattening!($in, $inner);)?

            #[inline]
            fn apply(&self, (): &mut (), $items: impl Iterator<Item = $in>) -> impl Iterator<Item = $out> {
                let $this = self;
                $apply
            }
        }
    };
}

alias! {
    Filter<I, P> = Pipe<I, Filtering<P>>,
    ParallelIterator::filter,
    "(0..5).into_par_iter().filter(|n| n % 2 == 0)", 3
}

#[derive(Clone, Debug)]
pub struct Filtering<P>(pub(crate) P);

stage! {
    impl[T, P: Fn(&T) -> bool + Send + Sync] Filtering<P>: T => T,
    |this, items| items.filter(|item| this.0(item))
}

alias! {
    FilterMap<I, P> = Pipe<I, FilterMapping<P>>,
    ParallelIterator::filter_map,
    "(0..5_u8).into_par_iter().filter_map(|n| n.checked_sub(2))", 3
}

#[derive(Clone, Debug)]
pub struct FilterMapping<P>(pub(crate) P);

stage! {
    impl[T, R, P: Fn(T) -> Option<R> + Send + Sync] FilterMapping<P>: T => R,
    |this, items| items.filter_map(|item| this.0(item))
}

alias! {
    FlatMapIter<I, F> = Pipe<I, Expanding<F>>,
    ParallelIterator::flat_map_iter,
    "(0..3).into_par_iter().flat_map_iter(|n| 0..n)", 3
}

#[derive(Clone, Debug)]
pub struct Expanding<F>(pub(crate) F);

stage! {
    flattens: R,
    impl[T, R: IntoIterator, F: Fn(T) -> R + Send + Sync] Expanding<F>: T => R::Item,
    |this, items| items.flat_map(|item| this.0(item))
}

alias! {
    FlattenIter<I> = Pipe<I, Unpacking>,
    ParallelIterator::flatten_iter,
    "[0..1, 0..2].into_par_iter().flatten_iter()", 3
}

#[derive(Clone, Debug)]
pub struct Unpacking;

stage! {
    flattens: T,
    impl[T: IntoIterator] Unpacking: T => T::Item,
    |_, items| items.flatten()
}

alias! {
    Positions<I, P> = Pipe<Enumerate<I>, Locating<P>>,
    IndexedParallelIterator::positions,
    "(0..5).into_par_iter().positions(|n| n % 2 == 0)", 3
}

#[derive(Clone, Debug)]
pub struct Locating<P>(pub(crate) P);

stage! {
    impl[T, P: Fn(T) -> bool + Send + Sync] Locating<P>: (usize, T) => usize,
    |this, items| items.filter_map(|(index, item)| this.0(item).then_some(index))
}
