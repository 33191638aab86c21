//! Letting an inner loop go on with what its thread has from the outer one.
//!
//! The thread that starts an inner loop uses the `_init` state that it has already, and appends to
//! the output that it has so far. So a million short inner loops make no state and no list of their
//! own. A thread that comes to help makes its own state.

use std::cell::Cell;

use crate::iter::protocol::{Cut, Nature, Onto, Sink, as_inner_sink};
use crate::shim::this_thread;

pub(super) struct Resumed<'a, K, Local, Output> {
    sink: &'a K,
    /// That of the outer loop's run.
    cut: &'a Cut<'a>,
    /// The only thread that may touch the cells.
    thread: usize,
    /// Empty while it is in use.
    local: Cell<Option<&'a mut Local>>,
    earlier: Cell<Option<Output>>,
    /// Whether a start of zero means the inner loop's first item.
    has_indices: bool,
}

// SAFETY: other threads use only the sink and the cut, which are `Sync`, and the two plain values.
unsafe impl<K: Sync, Local, Output> Sync for Resumed<'_, K, Local, Output> {}

impl<'a, K, Local, Output> Resumed<'a, K, Local, Output> {
    /// The result must stay on this thread. A sink that folds must not lend its `local`.
    #[inline]
    pub(super) fn new(
        sink: &'a K,
        cut: &'a Cut<'a>,
        local: Option<&'a mut Local>,
        earlier: Option<Output>,
        has_indices: bool,
    ) -> Self {
        let (local, earlier) = (Cell::new(local), Cell::new(earlier));
        Self { sink, cut, thread: this_thread(), local, earlier, has_indices }
    }

    /// Puts the earlier output before the inner loop's, unless it is in that already.
    #[inline]
    pub(super) fn finish<T>(self, output: Output) -> Output
    where
        K: Sink<T, Output = Output>,
    {
        match self.earlier.into_inner() {
            Some(earlier) => self.sink.combine(earlier, output),
            None => output,
        }
    }
}

impl<T, K: Sink<T>> Sink<T> for Resumed<'_, K, K::Local, K::Output> {
    type Local = K::Local;
    const NATURE: Nature = Nature { is_inner: true, appends: false, ..K::NATURE };

    as_inner_sink!(K: flush, has_halted);

    #[inline]
    fn outer_cut(&self) -> Option<&Cut<'_>> {
        Some(self.cut)
    }

    #[inline]
    fn consume(
        &self,
        local: &mut K::Local,
        cut: &Cut<'_>,
        mut onto: Onto<K::Output>,
        items: impl Iterator<Item = T>,
    ) -> K::Output {
        let is_own = self.thread == this_thread();
        if K::NATURE.appends && is_own && self.has_indices && matches!(onto, Onto::Start(0)) {
            onto = self.earlier.take().map_or(onto, Onto::Earlier);
        }
        let mut lent = is_own.then(|| self.local.take()).flatten();
        let output = self.sink.consume(lent.as_deref_mut().unwrap_or(local), cut, onto, items);
        if lent.is_some() {
            self.local.set(lent);
        }
        output
    }
}
