//! What becomes of a loop's items.

use std::mem::needs_drop;

use super::Cut;

/// Whether a sink may end its loop early, once one of its outputs is *decisive*.
#[derive(Clone, Copy, Debug)]
pub enum Halting {
    Never,
    /// No other output matters then.
    Anywhere,
    /// Only those before it matter.
    InOrder,
    /// Only those after it matter.
    InReverse,
}

impl Halting {
    pub(crate) const fn is_possible(self) -> bool {
        !matches!(self, Self::Never)
    }

    pub(crate) const fn is_reverse(self) -> bool {
        matches!(self, Self::InReverse)
    }

    pub(crate) const fn is_ordered(self) -> bool {
        matches!(self, Self::InOrder | Self::InReverse)
    }
}

/// What a loop has to know of its sink.
#[derive(Clone, Copy, Debug)]
pub struct Nature {
    pub(crate) halting: Halting,
    /// Whether its halt also stops the items before its own, which a `skip` leaves out.
    pub(crate) cancels: bool,
    /// Whether it halts for nothing but a token.
    pub(crate) only_cancels: bool,
    /// Whether `combine` runs an operator of the user's on values that may grow.
    pub(crate) grows: bool,
    /// Whether it runs one on values of a fixed size, which may be rounded. A float that is added
    /// to a far larger one is lost, so its runs are then kept short.
    pub(crate) rounds: bool,
    /// Whether adding to an earlier run's output is cheaper than `combine`, and gives the same.
    pub(crate) appends: bool,
    /// Whether it is far faster with items whose number it knows, as it does that of one chunk.
    pub(crate) wants_len: bool,
    /// Whether it holds something back until `flush`.
    pub(crate) folds: bool,
    /// Whether that may make it halt.
    pub(crate) searches_folds: bool,
    /// Whether it does more with each item than to reduce it: it calls a closure on it, or keeps it
    /// for a later loop.
    pub(crate) visits: bool,
    /// Whether it does so on accumulators that may grow, and so be the more work the longer they
    /// do.
    pub(crate) visits_folds: bool,
    /// Whether its loop is one of the many within a `flat_map`.
    pub(crate) is_inner: bool,
    /// Whether other loops share it, whose panic must stop this one.
    pub(crate) is_part: bool,
}

impl Nature {
    pub(crate) const PLAIN: Self = Self {
        halting: Halting::Never,
        cancels: false,
        only_cancels: false,
        grows: false,
        rounds: false,
        appends: false,
        wants_len: false,
        folds: false,
        searches_folds: false,
        visits: true,
        visits_folds: false,
        is_inner: false,
        is_part: false,
    };

    /// Whether it may be a sum that fails, and so calls `Cut::stop_here`.
    pub(crate) const fn may_stop(self) -> bool {
        (self.grows || self.rounds || self.folds) && !self.halting.is_ordered()
    }

    /// Whether an item may make it halt.
    pub(crate) const fn searches(self) -> bool {
        self.halting.is_possible() && !self.only_cancels
    }

    /// That of a reduction to a `T`.
    pub(crate) const fn reducing<T>() -> Self {
        Self { grows: needs_drop::<T>(), rounds: !needs_drop::<T>(), visits: false, ..Self::PLAIN }
    }
}

/// What items are added to.
#[derive(Debug)]
pub enum Onto<O> {
    /// Nothing: they begin a run, at this position.
    Start(usize),
    /// The output of the items just before them.
    Earlier(O),
}

impl<O> Onto<O> {
    #[inline]
    pub(crate) fn earlier(self) -> Option<O> {
        match self {
            Self::Start(_) => None,
            Self::Earlier(output) => Some(output),
        }
    }
}

pub trait Sink<T>: Sync {
    /// One thread's state.
    type Local: Default;
    type Output: Send;

    const NATURE: Nature = Nature::PLAIN;

    /// The output, if it is always the same. The loop then keeps and combines nothing.
    const CONSTANT: Option<Self::Output> = None;

    /// Consumes items that follow each other. A run is any number of these calls with one `local`,
    /// and then `flush`.
    fn consume(
        &self,
        local: &mut Self::Local,
        cut: &Cut<'_>,
        onto: Onto<Self::Output>,
        items: impl Iterator<Item = T>,
    ) -> Self::Output;

    /// Ends a run. It is needed only if the sink `folds`.
    #[inline]
    fn flush(
        &self,
        _local: &mut Self::Local,
        _cut: &Cut<'_>,
        output: Self::Output,
    ) -> Self::Output {
        output
    }

    /// Combines two outputs, in order. They are adjacent unless the loop has halted.
    fn combine(&self, left: Self::Output, right: Self::Output) -> Self::Output;

    /// Whether `output` halts the loop.
    #[inline]
    fn is_decisive(&self, _output: &Self::Output) -> bool {
        false
    }

    /// Whether it wants no more items. Once true, it stays so.
    #[inline]
    fn has_halted(&self) -> bool {
        false
    }

    /// Whether the items of the run that has `cut` no longer matter. If the sink can halt, this is
    /// asked before each item, since any may be slow.
    #[inline]
    fn is_cut(&self, cut: &Cut<'_>) -> bool {
        Self::NATURE.halting.is_possible() && (cut.is_cut() || self.has_halted())
    }

    /// What cuts a whole loop into this sink.
    #[inline]
    fn outer_cut(&self) -> Option<&Cut<'_>> {
        None
    }

    /// The number of items, if the sink writes each to its own place. Memory safety then rests on
    /// this: each run starts at the index of its first item, and no run reaches another or the end.
    /// So an adaptor that has an `exact_len` must pass on one item for each that it gets, or else
    /// give each run its true start.
    #[inline]
    fn room(&self) -> Option<usize> {
        None
    }
}

/// The parts of a sink that are those of its field `sink`, of type `$K`.
macro_rules! as_inner_sink {
    ($K:ident: $($part:ident),*) => {
        type Output = $K::Output;
        const CONSTANT: Option<$K::Output> = $K::CONSTANT;

        #[inline]
        fn combine(&self, left: $K::Output, right: $K::Output) -> $K::Output {
            self.sink.combine(left, right)
        }

        #[inline]
        fn is_decisive(&self, output: &$K::Output) -> bool {
            self.sink.is_decisive(output)
        }

        $(as_inner_sink!(@$part $K);)*
    };
    (@flush $K:ident) => {
        #[inline]
        fn flush(&self, local: &mut $K::Local, cut: &Cut<'_>, output: $K::Output) -> $K::Output {
            self.sink.flush(local, cut, output)
        }
    };
    (@has_halted $K:ident) => {
        #[inline]
        fn has_halted(&self) -> bool {
            self.sink.has_halted()
        }
    };
    (@outer_cut $K:ident) => {
        #[inline]
        fn outer_cut(&self) -> Option<&Cut<'_>> {
            self.sink.outer_cut()
        }
    };
    (@room $K:ident) => {
        #[inline]
        fn room(&self) -> Option<usize> {
            self.sink.room()
        }
    };
}
pub(crate) use as_inner_sink;
