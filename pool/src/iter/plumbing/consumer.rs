//! What becomes of a loop's items.

/// Whether a consumer may end its loop early.
#[derive(Clone, Copy, Debug)]
pub enum Halting {
    Never,
    /// Once one output is decisive, no other matters.
    Anywhere,
    /// Once one output is decisive, only those before it matter.
    InOrder,
}

impl Halting {
    pub(crate) const fn is_possible(self) -> bool {
        !matches!(self, Self::Never)
    }
}

pub trait Consumer<T>: Sync {
    /// References to the state that the stages before the end have on this thread. With the
    /// default, which refers to none, each call of `consume` makes its own.
    type Local: Copy + Default;
    type Output: Send;

    /// Whether `combine` runs an operator of the user's on values that may grow.
    const REDUCES_GROWING_VALUES: bool = false;

    /// Whether `consume_onto` is cheaper than its default, and gives the same output.
    const APPENDS: bool = false;

    /// The output, if it is always the same. The loop then keeps and combines nothing.
    const CONSTANT: Option<Self::Output> = None;

    const HALTING: Halting = Halting::Never;

    /// Consumes items that follow each other. Unless the iterator's `Len` is unknown, they are
    /// those from index `start` on, and no other call has any of them.
    fn consume(
        &self,
        local: Self::Local,
        start: usize,
        items: impl Iterator<Item = T>,
    ) -> Self::Output;

    /// As `consume`, for items that may be left over. Their drop comes before the return, because
    /// Rust leaks a value that is being returned if a local's drop panics.
    #[inline]
    fn consume_some(
        &self,
        local: Self::Local,
        start: usize,
        mut items: impl Iterator<Item = T>,
    ) -> Self::Output {
        let output = self.consume(local, start, &mut items);
        drop(items);
        output
    }

    /// Combines `earlier` with the output of items that follow it, and whose indices are not known.
    #[inline]
    fn consume_onto(
        &self,
        local: Self::Local,
        earlier: Self::Output,
        items: impl Iterator<Item = T>,
    ) -> Self::Output {
        self.combine(earlier, self.consume(local, 0, items))
    }

    /// Combines two outputs, in order. They are adjacent unless the loop has halted.
    fn combine(&self, left: Self::Output, right: Self::Output) -> Self::Output;

    /// Whether `output` halts the loop.
    #[inline]
    fn is_decisive(&self, _output: &Self::Output) -> bool {
        false
    }

    /// Whether the items that are being fed no longer matter. Once true, it stays so. It is asked
    /// before each item, since any may be slow.
    #[inline]
    fn is_cut(&self) -> bool {
        false
    }
}
