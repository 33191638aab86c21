//! The sinks that the ends of a chain come down to.

use std::cell::Cell;
use std::iter::{self, Product, Sum};
use std::marker::PhantomData;
use std::mem::needs_drop;
use std::ops::ControlFlow::{Break, Continue};

use super::fallible::Try;
use super::protocol::{Cut, Halting, Nature, Onto, Sink, unlikely};

pub(crate) struct ForEach<OP>(pub(crate) OP);

impl<T, OP: Fn(T) + Sync> Sink<T> for ForEach<OP> {
    type Local = ();
    type Output = ();
    const CONSTANT: Option<()> = Some(());

    #[inline]
    fn consume(&self, (): &mut (), _: &Cut<'_>, _: Onto<()>, items: impl Iterator<Item = T>) {
        items.for_each(|item| self.0(item));
    }

    fn combine(&self, (): (), (): ()) {}
}

pub(crate) struct Reduce<ID, OP> {
    pub(crate) identity: ID,
    pub(crate) op: OP,
}

impl<T: Send, ID: Fn() -> T + Sync, OP: Fn(T, T) -> T + Sync> Sink<T> for Reduce<ID, OP> {
    type Local = ();
    /// `None` for a run that has no items, of which a text or a filter may have many.
    type Output = Option<T>;
    const NATURE: Nature = Nature::reducing::<T>();

    #[inline]
    fn consume(
        &self,
        (): &mut (),
        _: &Cut<'_>,
        onto: Onto<Option<T>>,
        mut items: impl Iterator<Item = T>,
    ) -> Option<T> {
        let Self { identity, op } = self;
        let start = match onto {
            Onto::Earlier(Some(earlier)) => earlier,
            // The first run stands for a loop that has no items.
            Onto::Start(0) => identity(),
            _ if const { !needs_drop::<T>() } => identity(),
            _ => items.next().map(|first| op(identity(), first))?,
        };
        #[expect(clippy::redundant_closure, reason = "`protocol` says why")]
        Some(items.fold(start, |a, b| op(a, b)))
    }

    fn combine(&self, left: Option<T>, right: Option<T>) -> Option<T> {
        match (left, right) {
            (Some(left), Some(right)) => Some((self.op)(left, right)),
            (only, None) | (None, only) => only,
        }
    }
}

pub(crate) struct ReduceWith<OP>(pub(crate) OP);

impl<T: Send, OP: Fn(T, T) -> T + Sync> Sink<T> for ReduceWith<OP> {
    type Local = ();
    type Output = Option<T>;
    const NATURE: Nature = Nature::reducing::<T>();

    #[inline]
    fn consume(
        &self,
        (): &mut (),
        _: &Cut<'_>,
        onto: Onto<Option<T>>,
        mut items: impl Iterator<Item = T>,
    ) -> Option<T> {
        let first = onto.earlier().flatten().or_else(|| items.next())?;
        Some(items.fold(first, |a, b| self.0(a, b)))
    }

    fn combine(&self, left: Option<T>, right: Option<T>) -> Option<T> {
        left.into_iter().chain(right).reduce(&self.0)
    }
}

/// As `cmp::max`. A loop over references cannot vectorise, and with a conditional move each of its
/// comparisons would wait for the one before. So values that look like those get a branch.
#[inline]
pub(super) fn max<T: Ord>(earlier: T, later: T) -> T {
    if const { size_of::<T>() != size_of::<usize>() || size_of::<Option<T>>() != size_of::<T>() } {
        return earlier.max(later);
    }
    let (kept, other) = if later < earlier {
        (earlier, later)
    } else {
        unlikely();
        (later, earlier)
    };
    drop(other);
    kept
}

pub(super) struct TryReduceWith<OP>(pub(super) OP);

impl<OP> TryReduceWith<OP> {
    #[inline]
    fn reduce<R: Try>(&self, earlier: Option<R>, mut items: impl Iterator<Item = R>) -> Option<R>
    where
        OP: Fn(R::Output, R::Output) -> R,
    {
        Some(self.fold(earlier.or_else(|| items.next())?, items))
    }

    #[inline]
    fn fold<R: Try>(&self, first: R, mut items: impl Iterator<Item = R>) -> R
    where
        OP: Fn(R::Output, R::Output) -> R,
    {
        let total = || {
            items.try_fold(first.branch()?, |total, item| self.0(total, item.branch()?).branch())
        };
        let total = match total() {
            Continue(total) => R::from_output(total),
            Break(failure) => failure,
        };
        // Rust leaks a value that is being returned if a local's drop panics.
        drop(items);
        total
    }
}

impl<R: Try + Send, OP: Fn(R::Output, R::Output) -> R + Sync> Sink<R> for TryReduceWith<OP> {
    type Local = ();
    type Output = Option<R>;
    const NATURE: Nature = Nature { halting: Halting::Anywhere, ..Nature::reducing::<R::Output>() };

    #[inline]
    fn consume(
        &self,
        (): &mut (),
        _: &Cut<'_>,
        onto: Onto<Option<R>>,
        items: impl Iterator<Item = R>,
    ) -> Option<R> {
        self.reduce(onto.earlier().flatten(), items)
    }

    fn combine(&self, left: Option<R>, right: Option<R>) -> Option<R> {
        self.reduce(left, right.into_iter())
    }

    #[inline]
    fn is_decisive(&self, output: &Option<R>) -> bool {
        output.as_ref().is_some_and(R::is_failure)
    }
}

pub(super) struct TryReduce<ID, OP>(pub(super) ID, pub(super) TryReduceWith<OP>);

impl<R, ID, OP> Sink<R> for TryReduce<ID, OP>
where
    R: Try + Send,
    ID: Fn() -> R::Output + Sync,
    OP: Fn(R::Output, R::Output) -> R + Sync,
{
    type Local = ();
    type Output = R;
    const NATURE: Nature = <TryReduceWith<OP> as Sink<R>>::NATURE;

    #[inline]
    fn consume(
        &self,
        (): &mut (),
        _: &Cut<'_>,
        onto: Onto<R>,
        items: impl Iterator<Item = R>,
    ) -> R {
        self.1.fold(onto.earlier().unwrap_or_else(|| R::from_output(self.0())), items)
    }

    fn combine(&self, left: R, right: R) -> R {
        self.1.fold(left, iter::once(right))
    }

    #[inline]
    fn is_decisive(&self, output: &R) -> bool {
        output.is_failure()
    }
}

/// Takes one item. `WHICH` is one of the three constants below.
pub(super) struct Pick<const WHICH: u8>;

pub(super) const ANY: u8 = 0;
pub(super) const FIRST: u8 = 1;
pub(super) const LAST: u8 = 2;

impl<T: Send, const WHICH: u8> Sink<T> for Pick<WHICH> {
    type Local = ();
    type Output = Option<T>;
    const NATURE: Nature = Nature {
        halting: [Halting::Anywhere, Halting::InOrder, Halting::InReverse][WHICH as usize],
        ..Nature::PLAIN
    };

    #[inline]
    fn consume(
        &self,
        (): &mut (),
        _: &Cut<'_>,
        onto: Onto<Option<T>>,
        mut items: impl Iterator<Item = T>,
    ) -> Option<T> {
        let earlier = onto.earlier().flatten();
        if const { WHICH == LAST } {
            self.combine(earlier, items.last())
        } else {
            let picked = earlier.or_else(|| items.next());
            // Rust leaks a value that is being returned if a local's drop panics.
            drop(items);
            picked
        }
    }

    fn combine(&self, left: Option<T>, right: Option<T>) -> Option<T> {
        let picks_left = if WHICH == LAST { right.is_none() } else { left.is_some() };
        let (picked, other) = if picks_left { (left, right) } else { (right, left) };
        drop(other);
        picked
    }

    #[inline]
    fn is_decisive(&self, output: &Option<T>) -> bool {
        output.is_some()
    }
}

/// Notes if it is dropped before its end. A sum of `Result`s or `Option`s that leaves
/// items has failed, and needs no later ones.
struct Watched<'a, I> {
    items: I,
    stop: Stop<'a>,
}

struct Stop<'a>(Option<&'a Cell<bool>>);

impl Drop for Stop<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(has_stopped) = self.0 {
            has_stopped.set(true);
        }
    }
}

impl<I: Iterator> Iterator for Watched<'_, I> {
    type Item = I::Item;

    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        self.items.next().or_else(|| self.stop.0.take().and(None))
    }

    #[inline]
    fn fold<B, F: FnMut(B, I::Item) -> B>(self, state: B, step: F) -> B {
        std::mem::forget(self.stop);
        self.items.fold(state, step)
    }
}

macro_rules! arithmetic {
    ($($sink:ident: $trait:ident::$method:ident,)*) => {$(
        pub(super) struct $sink<S>(pub(super) PhantomData<fn() -> S>);

        impl<T, S: Send + $trait<T> + $trait<S>> Sink<T> for $sink<S> {
            type Local = ();
            type Output = S;
            const NATURE: Nature = Nature::reducing::<S>();

            #[inline]
            fn consume(&self, (): &mut (), cut: &Cut<'_>, onto: Onto<S>, items: impl Iterator<Item = T>) -> S {
                let onto = match onto {
                    // A folder's step for one item has to be small enough to inline. After a
                    // failure it leaves the item unread, and so the folder is full.
                    Onto::Earlier(earlier) if items.size_hint() == (0, Some(1)) => {
                        let own = items.map(|item| iter::once(item).$method());
                        return iter::once(earlier).chain(own).$method();
                    }
                    onto => onto,
                };
                let has_stopped = Cell::new(false);
                let own = Watched { items, stop: Stop(Some(&has_stopped)) }.$method();
                if has_stopped.get() {
                    cut.stop_here();
                }
                match onto {
                    Onto::Start(_) => own,
                    Onto::Earlier(earlier) => Sink::<T>::combine(self, earlier, own),
                }
            }

            #[inline]
            fn combine(&self, left: S, right: S) -> S {
                iter::once(left).chain(iter::once(right)).$method()
            }
        }
    )*};
}

arithmetic! {
    Summing: Sum::sum,
    Multiplying: Product::product,
}
