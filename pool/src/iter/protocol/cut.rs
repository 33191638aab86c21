//! Telling a run that its items no longer matter.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicUsize, fence};

use super::unlikely;

/// A run's place among those that can make it pointless.
#[derive(Clone, Copy, Debug)]
pub struct Cut<'a> {
    pub(crate) rank: usize,
    /// The runs of this rank or a later one are cut. `Relaxed`: seeing it late costs an item.
    pub(crate) from: &'a AtomicUsize,
    /// That of the run or the part that its whole loop is within.
    pub(crate) outer: Option<&'a Cut<'a>>,
}

impl<'a> Cut<'a> {
    #[inline]
    pub(crate) fn is_cut(&self) -> bool {
        let is_own_cut = |cut: &Cut<'_>| cut.rank >= cut.from.load(Relaxed);
        let is_any_cut =
            |cut| std::iter::successors(cut, |cut: &&Cut<'_>| cut.outer).any(is_own_cut);
        // The first turn of that loop is apart, so that an item of one `flat_map` does not enter it.
        is_own_cut(self) || self.outer.is_some_and(|it| is_own_cut(it) || is_any_cut(it.outer))
    }

    /// The `from` of the outermost loop that it is within, or its own.
    #[inline]
    pub(super) fn outermost(&self) -> &'a AtomicUsize {
        std::iter::successors(self.outer, |cut| cut.outer).last().map_or(self.from, |cut| cut.from)
    }

    /// As `is_cut`, in two loads however deep the loop is. It sees each `decide`, since that
    /// reaches the `outermost` loop. A panic in a loop between the two is seen by `take_run`, after
    /// a chunk.
    #[inline]
    pub(super) fn is_cut_at_either_end(&self, outermost: &AtomicUsize) -> bool {
        let outer = if self.outer.is_some() { outermost.load(Relaxed) } else { usize::MAX };
        if self.from.load(Relaxed) & outer == usize::MAX {
            return false;
        }
        unlikely();
        self.is_cut()
    }

    /// As `is_cut`, but the outer loops do not count once the `other` loop in them is decided.
    pub(super) fn is_cut_apart_from(&self, other: &AtomicUsize) -> bool {
        let is_other_open = || {
            // Pairs with the Release in `decide`. Loom cannot see it, as there.
            fence(Acquire);
            other.load(Relaxed) == usize::MAX
        };
        Cut { outer: None, ..*self }.is_cut() || self.is_cut() && is_other_open()
    }

    /// Cuts this run and the later ones of its loop, for a reduction that has its answer.
    #[inline]
    pub(crate) fn stop_here(&self) {
        self.from.fetch_min(self.rank, Relaxed);
    }

    /// Cuts all runs of its loop, after a panic.
    pub(crate) fn stop_all(&self) {
        self.from.store(0, Relaxed);
    }

    /// Cuts what a decisive output has made pointless, which if the search `is_ordered` is the
    /// ranks `from` that one on. That goes for the outer loops too, which get the output only when
    /// this one's slowest item has ended.
    #[cold]
    pub(crate) fn decide(&self, is_ordered: bool, from: usize) {
        let cut = |cut: &Cut<'_>, from| {
            // Release: pairs with the fence in `is_cut_apart_from`. Loom cannot see it, since no
            // model has an iterator.
            cut.from.fetch_min(if is_ordered { from } else { 0 }, Release);
        };
        cut(self, from);
        // An outer run may have earlier items in this loop, so it goes on.
        std::iter::successors(self.outer, |cut| cut.outer).for_each(|it| cut(it, it.rank + 1));
    }
}

/// Stops the other threads when they next ask whether they are cut.
pub(super) struct CutAll<'a>(pub(super) Option<&'a AtomicUsize>);

impl CutAll<'_> {
    /// Does so if `body` unwinds.
    #[inline]
    pub(super) fn around<R>(cut_from: &AtomicUsize, body: impl FnOnce() -> R) -> R {
        let on_unwind = CutAll(Some(cut_from));
        let result = body();
        std::mem::forget(on_unwind);
        result
    }
}

impl Drop for CutAll<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(cut_from) = self.0 {
            cut_from.store(0, Relaxed);
        }
    }
}
