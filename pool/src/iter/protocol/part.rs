//! Sharing one sink among several loops, or among the leaves of a tree.

use std::sync::atomic::AtomicUsize;

use super::cut::CutAll;
use super::{Cut, Nature, Onto, Sink, as_inner_sink};

/// The sink of some consecutive items.
///
/// A part has a range of *ranks*, which its halves divide. An ordered search prefers a match of a
/// lower rank. Two halves that must share one rank do not cut each other.
pub struct Part<'a, K> {
    pub(crate) sink: &'a K,
    /// It has the first of its ranks.
    pub(crate) cut: Cut<'a>,
    ranks_end: usize,
    /// The index of its first item, if all splits have been at indices.
    start: usize,
    /// Its share of the sink's `room`, if that has any.
    len: usize,
}

impl<K> Clone for Part<'_, K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K> Copy for Part<'_, K> {}

impl<'a, K> Part<'a, K> {
    /// Calls `body` with all of `sink`.
    #[inline]
    pub(crate) fn of<T, R>(sink: &K, body: impl FnOnce(Part<'_, K>) -> R) -> R
    where
        K: Sink<T>,
    {
        let cut = Cut { rank: 0, from: &AtomicUsize::new(usize::MAX), outer: sink.outer_cut() };
        // A cut from just after the last rank must differ from no cut.
        body(Part { sink, cut, ranks_end: usize::MAX - 1, start: 0, len: sink.room().unwrap_or(0) })
    }

    /// The first `index` items, and the others. With no index, the number of the first is unknown.
    pub(crate) fn split<T>(self, index: Option<usize>) -> (Self, Self)
    where
        K: Sink<T>,
    {
        assert!(
            self.sink.room().is_none() || index.is_some_and(|index| index <= self.len),
            "an iterator that gives its length must split its consumer at indices within that"
        );
        let (len, first, end) = (index.unwrap_or(0), self.cut.rank, self.ranks_end);
        let mut left = Self { len, ..self };
        let (start, len) = (self.start.saturating_add(len), self.len.saturating_sub(len));
        let mut right = Self { start, len, ..self };
        if let count @ 2.. = end - first {
            let own = index.filter(|&index| index < count).unwrap_or(count / 2).max(1);
            if K::NATURE.halting.is_reverse() {
                (right.ranks_end, left.cut.rank) = (end - own, end - own);
            } else {
                (left.ranks_end, right.cut.rank) = (first + own, first + own);
            }
        }
        (left, right)
    }

    /// Cuts the parts that `output`, which is this one's, has made pointless.
    #[inline]
    pub(crate) fn report<T>(&self, output: &K::Output)
    where
        K: Sink<T>,
    {
        if self.sink.is_decisive(output) {
            self.cut.decide(K::NATURE.halting.is_ordered(), self.ranks_end);
        }
    }

    /// Has `body` make this part's output, and reports that. If it unwinds, all parts are cut.
    #[inline]
    pub(crate) fn run<T>(&self, body: impl FnOnce() -> K::Output) -> K::Output
    where
        K: Sink<T>,
    {
        let output = CutAll::around(self.cut.from, body);
        self.report(&output);
        output
    }

    /// Has `body` add to one run of this part, with the cut that it is given, and reports the
    /// output. A sum that fails cuts its own rank, which must not stop an earlier part that may
    /// share that.
    #[inline(always)]
    pub(crate) fn step<T>(&self, body: impl FnOnce(&Cut<'_>) -> K::Output) -> K::Output
    where
        K: Sink<T>,
    {
        let apart = Cut { rank: 0, from: &AtomicUsize::new(usize::MAX), outer: Some(&self.cut) };
        let is_apart = const { K::NATURE.may_stop() } && self.ranks_end - self.cut.rank < 2;
        let output = body(if is_apart { &apart } else { &self.cut });
        if const { K::NATURE.halting.is_possible() } {
            self.report(&output);
        }
        output
    }

    /// Whether its items no longer matter.
    #[inline]
    pub(crate) fn is_over<T>(&self) -> bool
    where
        K: Sink<T>,
    {
        self.cut.is_cut() || self.sink.has_halted()
    }
}

impl<T, K: Sink<T>> Sink<T> for Part<'_, K> {
    type Local = K::Local;
    const NATURE: Nature = Nature { is_part: true, ..K::NATURE };

    as_inner_sink!(K: flush, has_halted);

    #[inline]
    fn consume(
        &self,
        local: &mut K::Local,
        cut: &Cut<'_>,
        onto: Onto<K::Output>,
        items: impl Iterator<Item = T>,
    ) -> K::Output {
        let onto = match onto {
            Onto::Start(start) => Onto::Start(self.start.saturating_add(start)),
            earlier => earlier,
        };
        self.sink.consume(local, cut, onto, items)
    }

    #[inline]
    fn outer_cut(&self) -> Option<&Cut<'_>> {
        Some(&self.cut)
    }

    #[inline]
    fn room(&self) -> Option<usize> {
        self.sink.room().map(|_| self.len)
    }
}
