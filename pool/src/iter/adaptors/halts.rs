//! The stages whose threads share a count or a flag. All accesses are `Relaxed`: they carry no
//! data, and seeing one late costs an item.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use super::pipe::{Pipe, Stage, Staged};
use crate::iter::ParallelIterator;
use crate::iter::protocol::{Forward, Sink};
use crate::loops::Options;

/// The `drive` of a stage whose result depends on which of its `$item`s it sees first.
macro_rules! drive_forward {
    ($item:ty) => {
        #[inline]
        fn drive<I, K>(&self, base: I, options: &mut Options, sink: &K) -> K::Output
        where
            I: ParallelIterator<Item = $item>,
            K: Sink<T>,
        {
            base.drive_into(options, &Staged { stage: self, sink: &Forward(sink) })
        }
    };
}

/// It is raised only while its iterator is consumed, so a clone has it lowered.
#[derive(Debug, Default)]
pub struct Flag(AtomicBool);

impl Clone for Flag {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Flag {
    #[inline]
    fn is_raised(&self) -> bool {
        self.0.load(Relaxed)
    }

    /// Returns `holds`, and raises the flag unless it does.
    #[inline]
    fn raise_unless(&self, holds: bool) -> bool {
        if !holds {
            self.0.store(true, Relaxed);
        }
        holds
    }
}

alias! {
    WhileSome<I> = Pipe<I, Halt>,
    ParallelIterator::while_some,
    "[Some(1), Some(2)].into_par_iter().while_some()", 2
}

#[derive(Clone, Debug, Default)]
pub struct Halt(Flag);

impl<T> Stage<Option<T>> for Halt {
    type Out = T;
    type Local = ();
    const HALTS: bool = true;

    drive_forward!(Option<T>);

    #[inline]
    fn apply(
        &self,
        (): &mut (),
        items: impl Iterator<Item = Option<T>>,
    ) -> impl Iterator<Item = T> {
        // Another crate's folder may ask again after the end.
        items
            .map_while(|item| {
                self.0.raise_unless(item.is_some());
                item
            })
            .fuse()
    }

    #[inline]
    fn has_halted(&self) -> bool {
        self.0.is_raised()
    }
}

alias! {
    TakeAnyWhile<I, P> = Pipe<I, Gated<P, true>>,
    ParallelIterator::take_any_while,
    "(0..3).into_par_iter().take_any_while(|_| true)", 3
}

alias! {
    SkipAnyWhile<I, P> = Pipe<I, Gated<P, false>>,
    ParallelIterator::skip_any_while,
    "(0..3).into_par_iter().skip_any_while(|_| false)", 3
}

/// Passes on the items until the predicate first fails if it `TAKES`, or else all from then on.
#[derive(Clone, Debug)]
pub struct Gated<P, const TAKES: bool>(pub(crate) P, pub(crate) Flag);

impl<T, P: Fn(&T) -> bool + Send + Sync, const TAKES: bool> Stage<T> for Gated<P, TAKES> {
    type Out = T;
    type Local = ();
    const HALTS: bool = TAKES;

    drive_forward!(T);

    #[inline]
    fn apply(&self, (): &mut (), items: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
        let Self(predicate, failed) = self;
        items.filter(move |item| {
            (!failed.is_raised() && failed.raise_unless(predicate(item))) == TAKES
        })
    }

    #[inline]
    fn has_halted(&self) -> bool {
        TAKES && self.1.is_raised()
    }
}

alias! {
    TakeAny<I> = Pipe<I, Quota<true>>,
    ParallelIterator::take_any,
    "(0..9).into_par_iter().take_any(3)", 3
}

alias! {
    SkipAny<I> = Pipe<I, Quota<false>>,
    ParallelIterator::skip_any,
    "(0..9).into_par_iter().skip_any(6)", 3
}

/// Passes on this many items if it `TAKES`, or else all but so many.
#[derive(Debug)]
pub struct Quota<const TAKES: bool>(pub(crate) AtomicUsize);

impl<const TAKES: bool> Clone for Quota<TAKES> {
    fn clone(&self) -> Self {
        Self(self.0.load(Relaxed).into())
    }
}

impl<T, const TAKES: bool> Stage<T> for Quota<TAKES> {
    type Out = T;
    type Local = ();
    const HALTS: bool = TAKES;

    drive_forward!(T);

    #[inline]
    fn apply(&self, (): &mut (), items: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
        let draw = || self.0.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1));
        items.filter(move |_| draw().is_ok() == TAKES)
    }

    #[inline]
    fn has_halted(&self) -> bool {
        TAKES && self.0.load(Relaxed) == 0
    }
}
