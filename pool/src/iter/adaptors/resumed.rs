//! Letting an inner loop go on with what its thread has from the outer one.
//!
//! The thread that starts an inner loop uses the `_init` state that it has already, and appends to
//! the output that it has so far. So a million short inner loops make no state and no list of their
//! own. A thread that comes to help makes state for each of its runs.

use std::cell::Cell;

use crate::iter::plumbing::{Consumer, Halting};
use crate::shim::this_thread;

pub(super) struct Resumed<'a, C, Local, Output> {
    consumer: &'a C,
    /// The only thread that may touch the cells.
    thread: usize,
    /// Empty while it is in use.
    local: Cell<Option<Local>>,
    earlier: Cell<Option<Output>>,
    /// Whether a `start` of zero means the inner loop's first item.
    has_indices: bool,
}

// SAFETY: other threads use only the consumer, which is `Sync`, and the two plain values.
unsafe impl<C: Sync, Local, Output> Sync for Resumed<'_, C, Local, Output> {}

impl<'a, C, Local, Output> Resumed<'a, C, Local, Output> {
    /// The result must stay on this thread.
    #[inline]
    pub(super) fn new(
        consumer: &'a C,
        local: Local,
        earlier: Option<Output>,
        has_indices: bool,
    ) -> Self {
        let (local, earlier) = (Cell::new(Some(local)), Cell::new(earlier));
        Self { consumer, thread: this_thread(), local, earlier, has_indices }
    }

    /// Puts the earlier output before the inner loop's, unless it is in that already.
    #[inline]
    pub(super) fn finish<T>(self, output: Output) -> Output
    where
        C: Consumer<T, Output = Output>,
    {
        match self.earlier.into_inner() {
            Some(earlier) => self.consumer.combine(earlier, output),
            None => output,
        }
    }
}

impl<T, C: Consumer<T>> Consumer<T> for Resumed<'_, C, C::Local, C::Output> {
    type Local = ();
    type Output = C::Output;
    const CONSTANT: Option<C::Output> = C::CONSTANT;
    const REDUCES_GROWING_VALUES: bool = C::REDUCES_GROWING_VALUES;
    const HALTING: Halting = C::HALTING;

    #[inline]
    fn consume(&self, (): (), start: usize, items: impl Iterator<Item = T>) -> C::Output {
        let is_own = self.thread == this_thread();
        let own = is_own.then(|| self.local.take()).flatten();
        let is_first = C::APPENDS && is_own && self.has_indices && start == 0;
        let output = match is_first.then(|| self.earlier.take()).flatten() {
            Some(earlier) if C::APPENDS => {
                self.consumer.consume_onto(own.unwrap_or_default(), earlier, items)
            }
            _ => self.consumer.consume(own.unwrap_or_default(), start, items),
        };
        if own.is_some() {
            self.local.set(own);
        }
        output
    }

    #[inline]
    fn combine(&self, left: C::Output, right: C::Output) -> C::Output {
        self.consumer.combine(left, right)
    }

    #[inline]
    fn is_decisive(&self, output: &C::Output) -> bool {
        self.consumer.is_decisive(output)
    }

    #[inline]
    fn is_cut(&self) -> bool {
        self.consumer.is_cut()
    }
}
