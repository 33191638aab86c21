//! What a loop is to the engine: a length, options and a body.

use super::Options;
use super::chunks::Chunks;

crate::shim::thread_cells! {
    static IS_IN_A_LOOP: bool = false;
}

/// One thread's part in a loop. It draws on its chunks until there are no more. If it stops sooner,
/// items may be lost, so every thread must then stop.
pub(crate) trait Body: Sync {
    fn run(&self, chunks: &mut Chunks<'_>);

    /// The address of the code of `run`.
    fn code(&self) -> usize;
}

impl<F: Fn(&mut Chunks<'_>) + Sync> Body for F {
    fn run(&self, chunks: &mut Chunks<'_>) {
        self(chunks);
    }

    fn code(&self) -> usize {
        Self::run as fn(&Self, &mut Chunks<'_>) as usize
    }
}

/// What the user asked for.
#[derive(Clone, Copy)]
pub(super) struct Loop<'a> {
    pub(super) len: usize,
    pub(super) options: &'a Options,
    pub(super) body: &'a dyn Body,
}

/// How a loop was run.
#[derive(Clone, Copy)]
pub(super) enum Way {
    /// On its caller, with nobody invited.
    Inline,
    Shared,
}

impl Way {
    /// That of a lazy loop whose plan took `nanos`.
    #[inline]
    pub(super) fn after(nanos: u64) -> Self {
        if nanos == 0 { Self::Inline } else { Self::Shared }
    }
}

/// Says that the loops which this thread starts are nested, until it is dropped.
pub(super) struct InALoop(bool);

impl InALoop {
    #[inline]
    pub(super) fn enter() -> Self {
        Self(IS_IN_A_LOOP.replace(true))
    }

    #[inline]
    pub(super) fn is_this_thread() -> bool {
        IS_IN_A_LOOP.get()
    }
}

impl Drop for InALoop {
    #[inline]
    fn drop(&mut self) {
        IS_IN_A_LOOP.set(self.0);
    }
}
