//! Having a search from the end see all items, from the start.
//!
//! That is for items whose positions say nothing of their order, as a bridge's, and for a stage that
//! keeps or drops the first items that it sees.

use std::sync::atomic::AtomicUsize;

use super::{Cut, Halting, Nature, Onto, Sink};

/// `K` as it is, unless it halts in reverse.
pub(crate) struct Forward<'a, K>(pub(crate) &'a K);

impl<K> Forward<'_, K> {
    /// Calls `body` with a cut through which no match can stop other runs.
    #[inline]
    fn apart<T, R>(cut: &Cut<'_>, body: impl FnOnce(&Cut<'_>) -> R) -> R
    where
        K: Sink<T>,
    {
        let own = Cut { rank: 0, from: &AtomicUsize::new(usize::MAX), outer: None };
        body(if K::NATURE.halting.is_reverse() { &own } else { cut })
    }
}

impl<T, K: Sink<T>> Sink<T> for Forward<'_, K> {
    type Local = K::Local;
    type Output = K::Output;
    const CONSTANT: Option<K::Output> = K::CONSTANT;
    const NATURE: Nature = match K::NATURE.halting {
        Halting::InReverse => Nature { halting: Halting::Anywhere, ..K::NATURE },
        _ => K::NATURE,
    };

    #[inline]
    fn consume(
        &self,
        local: &mut K::Local,
        cut: &Cut<'_>,
        onto: Onto<K::Output>,
        items: impl Iterator<Item = T>,
    ) -> K::Output {
        Self::apart(cut, |cut| self.0.consume(local, cut, onto, items))
    }

    #[inline]
    fn flush(&self, local: &mut K::Local, cut: &Cut<'_>, output: K::Output) -> K::Output {
        Self::apart(cut, |cut| self.0.flush(local, cut, output))
    }

    #[inline]
    fn combine(&self, left: K::Output, right: K::Output) -> K::Output {
        self.0.combine(left, right)
    }

    #[inline]
    fn is_decisive(&self, output: &K::Output) -> bool {
        !K::NATURE.halting.is_reverse() && self.0.is_decisive(output)
    }

    #[inline]
    fn has_halted(&self) -> bool {
        self.0.has_halted()
    }

    #[inline]
    fn outer_cut(&self) -> Option<&Cut<'_>> {
        self.0.outer_cut()
    }

    #[inline]
    fn room(&self) -> Option<usize> {
        self.0.room()
    }
}
