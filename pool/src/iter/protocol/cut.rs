//! Telling a run that its items no longer matter.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// A run's place among those that can make it pointless.
#[derive(Clone, Copy, Debug)]
pub struct Cut<'a> {
    pub(crate) rank: usize,
    /// The runs of this rank or a later one are cut. `Relaxed`: seeing it late costs an item.
    pub(crate) from: &'a AtomicUsize,
    /// That of the run or the part that its whole loop is within.
    pub(crate) outer: Option<&'a Cut<'a>>,
}

impl Cut<'_> {
    #[inline]
    pub(crate) fn is_cut(&self) -> bool {
        let is_own_cut = |cut: &Cut<'_>| cut.rank >= cut.from.load(Relaxed);
        is_own_cut(self) || std::iter::successors(self.outer, |cut| cut.outer).any(is_own_cut)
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
        self.0.inspect(|cut_from| cut_from.store(0, Relaxed));
    }
}
