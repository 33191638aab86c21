//! Extending two collections from one loop, with nothing stored in between.
//!
//! A collection shows its sink only to the iterator that it consumes. So the first one gets
//! [`Lefts`], which on seeing that sink gives [`Rights`] to the second. That then has both sinks,
//! and runs the loop.

use std::iter::{self, Once};
use std::sync::atomic::AtomicUsize;

use super::{FromParallelIterator, ParallelExtend};
use crate::iter::plumbing::from_sink::drive_unindexed;
use crate::iter::protocol::{Cut, Halting, Nature, Onto, Sink};
use crate::iter::{Either, IntoParallelIterator, ParallelIterator};
use crate::loops::Options;

/// An item that has something for either collection, or for both.
pub(crate) trait Halves {
    type Left: Send;
    type Right: Send;
    const HAS_BOTH: bool;

    /// Has `left` and `right` add their halves to the `outputs`.
    fn add_to<A, B>(
        self,
        outputs: (A, B),
        left: impl FnOnce(A, Once<Self::Left>) -> A,
        right: impl FnOnce(B, Once<Self::Right>) -> B,
    ) -> (A, B);
}

impl<L: Send, R: Send> Halves for (L, R) {
    type Left = L;
    type Right = R;
    const HAS_BOTH: bool = true;

    #[inline]
    fn add_to<A, B>(
        self,
        (a, b): (A, B),
        left: impl FnOnce(A, Once<L>) -> A,
        right: impl FnOnce(B, Once<R>) -> B,
    ) -> (A, B) {
        (left(a, iter::once(self.0)), right(b, iter::once(self.1)))
    }
}

impl<L: Send, R: Send> Halves for Either<L, R> {
    type Left = L;
    type Right = R;
    const HAS_BOTH: bool = false;

    #[inline]
    fn add_to<A, B>(
        self,
        (a, b): (A, B),
        left: impl FnOnce(A, Once<L>) -> A,
        right: impl FnOnce(B, Once<R>) -> B,
    ) -> (A, B) {
        match self {
            Self::Left(item) => (left(a, iter::once(item)), b),
            Self::Right(item) => (a, right(b, iter::once(item))),
        }
    }
}

#[inline]
#[track_caller]
pub(crate) fn extend<T: Halves>(
    left: &mut impl ParallelExtend<T::Left>,
    right: &mut (impl ParallelExtend<T::Right> + Send),
    base: impl ParallelIterator<Item = T>,
) {
    left.par_extend(Lefts { base, right });
}

/// The ways into a pair of collections, for each kind of item.
macro_rules! pairs {
    ($($item:ty),*) => {$(
        impl<L: Send, R: Send, A, B> ParallelExtend<$item> for (A, B)
        where
            A: ParallelExtend<L>,
            B: ParallelExtend<R> + Send,
        {
            fn par_extend<I: IntoParallelIterator<Item = $item>>(&mut self, par_iter: I) {
                extend(&mut self.0, &mut self.1, par_iter.into_par_iter());
            }
        }

        impl<L: Send, R: Send, A, B> FromParallelIterator<$item> for (A, B)
        where
            A: FromParallelIterator<L>,
            B: FromParallelIterator<R> + Send,
        {
            fn from_par_iter<I: IntoParallelIterator<Item = $item>>(par_iter: I) -> Self {
                let mut right = Collected(None);
                let left = A::from_par_iter(Lefts { base: par_iter.into_par_iter(), right: &mut right });
                (left, right.0.expect(UNCONSUMED))
            }
        }
    )*};
}

pairs!((L, R), Either<L, R>);

const UNCONSUMED: &str = "a collection in a pair has not consumed its iterator";

/// A collection that is made by its first `par_extend`.
struct Collected<C>(Option<C>);

impl<T: Send, C: FromParallelIterator<T>> ParallelExtend<T> for Collected<C> {
    fn par_extend<I: IntoParallelIterator<Item = T>>(&mut self, par_iter: I) {
        self.0 = Some(C::from_par_iter(par_iter));
    }
}

/// The methods that both sides have alike. Another crate's consumer cannot share a loop, so its
/// items are gathered first.
macro_rules! as_a_side {
    () => {
        fn opt_len(&self) -> Option<usize> {
            self.base.opt_len().filter(|_| T::HAS_BOTH)
        }

        drive_unindexed!(|this, consumer| {
            Vec::from_par_iter(this).into_par_iter().drive_unindexed(consumer)
        });
    };
}

struct Lefts<'a, I, B> {
    base: I,
    right: &'a mut B,
}

impl<T: Halves, I, B> ParallelIterator for Lefts<'_, I, B>
where
    I: ParallelIterator<Item = T>,
    B: ParallelExtend<T::Right> + Send,
{
    type Item = T::Left;

    as_a_side!();

    fn loop_len(&self) -> Option<usize> {
        self.base.loop_len()
    }

    fn loop_options(&self) -> Options {
        self.base.loop_options()
    }

    #[inline]
    fn drive_into<K: Sink<T::Left>>(self, options: &mut Options, left: &K) -> K::Output {
        let mut output = None;
        self.right.par_extend(Rights { base: self.base, options, left, output: &mut output });
        output.expect(UNCONSUMED)
    }
}

/// It has the options and the sink of the left side, and the place for that one's output.
struct Rights<'a, I, K, Output> {
    base: I,
    options: &'a Options,
    left: &'a K,
    output: &'a mut Option<Output>,
}

impl<T: Halves, I, A> ParallelIterator for Rights<'_, I, A, A::Output>
where
    I: ParallelIterator<Item = T>,
    A: Sink<T::Left>,
{
    type Item = T::Right;

    as_a_side!();

    fn loop_len(&self) -> Option<usize> {
        self.base.loop_len()
    }

    fn loop_options(&self) -> Options {
        Options { location: self.options.location, ..self.base.loop_options() }
    }

    #[inline]
    fn drive_into<B: Sink<T::Right>>(self, options: &mut Options, right: &B) -> B::Output {
        let rooms = self.left.room().zip(right.room());
        assert!(rooms.is_none_or(|(a, b)| a == b), "an iterator misreported its length");
        *options = options.and(*self.options);
        let both = (Side::new(self.left), Side::new(right));
        let (left, right) = self.base.drive_into(options, &both);
        *self.output = Some(left);
        right
    }
}

/// One of the two sinks. It halts alone, so it has a cut of its own, in which all runs have one
/// rank.
struct Side<'a, K> {
    sink: &'a K,
    cut_from: AtomicUsize,
}

impl<'a, K> Side<'a, K> {
    fn new(sink: &'a K) -> Self {
        Self { sink, cut_from: usize::MAX.into() }
    }

    #[inline]
    fn cut<T>(&self) -> Cut<'_>
    where
        K: Sink<T>,
    {
        Cut { rank: 0, from: &self.cut_from, outer: self.sink.outer_cut() }
    }

    #[inline]
    fn has_halted<T>(&self) -> bool
    where
        K: Sink<T>,
    {
        self.sink.is_cut(&self.cut())
    }

    #[inline]
    fn start<T>(&self, local: &mut K::Local, start: usize) -> K::Output
    where
        K: Sink<T>,
    {
        self.sink.consume(local, &self.cut(), Onto::Start(start), iter::empty())
    }

    #[inline]
    fn add<T>(&self, local: &mut K::Local, earlier: K::Output, item: Once<T>) -> K::Output
    where
        K: Sink<T>,
    {
        if self.has_halted() {
            drop(item);
            return earlier;
        }
        let output = self.sink.consume(local, &self.cut(), Onto::Earlier(earlier), item);
        if matches!(K::NATURE.halting, Halting::Anywhere) && self.sink.is_decisive(&output) {
            self.cut().decide(false, 0);
        }
        output
    }
}

impl<T: Halves, A: Sink<T::Left>, B: Sink<T::Right>> Sink<T> for (Side<'_, A>, Side<'_, B>) {
    type Local = (A::Local, B::Local);
    type Output = (A::Output, B::Output);

    const NATURE: Nature = {
        let (a, b) = (A::NATURE, B::NATURE);
        let may_halt = a.halting.is_possible() && b.halting.is_possible();
        Nature {
            halting: if may_halt { Halting::Anywhere } else { Halting::Never },
            grows: a.grows || b.grows,
            rounds: (a.rounds || b.rounds) && !a.folds && !b.folds,
            appends: a.appends && b.appends,
            folds: a.folds || b.folds,
            ..Nature::PLAIN
        }
    };

    #[inline]
    fn consume(
        &self,
        (a, b): &mut Self::Local,
        _: &Cut<'_>,
        onto: Onto<Self::Output>,
        items: impl Iterator<Item = T>,
    ) -> Self::Output {
        let outputs = match onto {
            Onto::Start(start) => (self.0.start(a, start), self.1.start(b, start)),
            Onto::Earlier(outputs) => outputs,
        };
        items.fold(outputs, |outputs, item| {
            item.add_to(
                outputs,
                |all, item| self.0.add(a, all, item),
                |all, item| self.1.add(b, all, item),
            )
        })
    }

    #[inline]
    fn flush(&self, (a, b): &mut Self::Local, _: &Cut<'_>, outputs: Self::Output) -> Self::Output {
        let (left, right) = self;
        (left.sink.flush(a, &left.cut(), outputs.0), right.sink.flush(b, &right.cut(), outputs.1))
    }

    fn combine(&self, earlier: Self::Output, later: Self::Output) -> Self::Output {
        (self.0.sink.combine(earlier.0, later.0), self.1.sink.combine(earlier.1, later.1))
    }

    #[inline]
    fn has_halted(&self) -> bool {
        self.0.has_halted() && self.1.has_halted()
    }

    #[inline]
    fn room(&self) -> Option<usize> {
        self.0.sink.room().or(self.1.sink.room())
    }
}
