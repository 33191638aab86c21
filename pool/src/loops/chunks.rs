//! One thread's supply of chunks, grouped into contiguous runs.

use std::mem;
use std::ops::Range;

use super::cutter::Cutter;
use super::options::Options;

/// The ranges of indices that one thread is to run. Over all threads, no index comes twice, and
/// every index comes unless the loop panics or a thread stops drawing.
///
/// Call [`start_run`](Self::start_run), then iterate for that run's chunks, which are adjacent and
/// ascending. Repeat until `start_run` returns `None`.
pub(crate) struct Chunks<'a> {
    /// What the current run has covered.
    run: Range<usize>,
    /// Whether `run` is a first chunk that has not been yielded yet.
    fresh: bool,
    /// The first chunk of the next run, if `is_holding`.
    held: Range<usize>,
    is_holding: bool,
    supply: Option<&'a mut dyn Supply>,
    /// Boxed, since a recursion has these chunks on the stack at each level.
    cutter: Option<Box<Cutter>>,
    /// Whether the last chunk begins a run, even if it touches the one before.
    begins_run: bool,
    /// How many chunks the current run has had after its first, and the most that it may. The
    /// count wraps, so `u8::MAX` is no limit.
    further: (u8, u8),
}

/// Chunks, none of which is empty.
pub(super) trait Supply {
    /// The next chunk, or an empty range at the end. Unlike an `Option`, it comes back in
    /// registers.
    fn draw(&mut self) -> Range<usize>;
}

impl<I: Iterator<Item = Range<usize>>> Supply for I {
    fn draw(&mut self) -> Range<usize> {
        self.next().unwrap_or_default()
    }
}

impl<'a> Chunks<'a> {
    const NONE: Self = Self {
        run: 0..0,
        fresh: false,
        held: 0..0,
        is_holding: false,
        supply: None,
        cutter: None,
        begins_run: false,
        further: (0, u8::MAX),
    };

    /// All of `0..len` as one chunk, even if that is empty.
    #[inline]
    pub(crate) fn whole(len: usize) -> Self {
        Self::only(0..len)
    }

    #[inline]
    pub(super) fn only(chunk: Range<usize>) -> Self {
        Self::NONE.after(chunk)
    }

    /// The chunks of `supply`, in runs that are as long as they can be.
    #[inline]
    pub(super) fn from(supply: &'a mut dyn Supply) -> Self {
        Self { supply: Some(supply), ..Self::NONE }
    }

    /// Has `first` come before the supply's chunks.
    #[inline]
    pub(super) fn after(self, first: Range<usize>) -> Self {
        Self { held: first, is_holding: true, ..self }
    }

    /// Has each chunk be a run.
    pub(super) fn in_separate_runs(self) -> Self {
        Self { begins_run: true, ..self }
    }

    /// Has no run go on for more than so many `further` chunks.
    #[inline]
    pub(crate) fn limit_runs(&mut self, further: u8) {
        self.further.1 = further;
    }

    /// Has runs end where the leaves of a loop over `len` do. None may have begun.
    #[inline(never)]
    pub(super) fn cut_into_leaves(&mut self, len: usize, options: &Options) {
        let first = if mem::take(&mut self.is_holding) { self.held.clone() } else { 0..0 };
        self.cutter = Some(Box::new(Cutter::new(len, options, first)));
    }

    /// The next chunk, of whichever run.
    pub(crate) fn next_of_any_run(&mut self) -> Option<Range<usize>> {
        self.next().or_else(|| self.start_run().and_then(|_| self.next()))
    }

    /// Begins the next run, and returns its first index.
    #[inline]
    pub(crate) fn start_run(&mut self) -> Option<usize> {
        let is_holding = mem::take(&mut self.is_holding);
        self.run = if is_holding { self.held.clone() } else { self.fetch()? };
        (self.fresh, self.further.0) = (true, 0);
        Some(self.run.start)
    }

    /// Takes the first chunk of the run that has just begun, which is then over.
    pub(crate) fn end_run(&mut self) -> Range<usize> {
        self.fresh = false;
        self.run()
    }

    /// Draws the rest of the current run, for nobody to run.
    #[cold]
    #[inline(never)]
    pub(crate) fn skip_run(&mut self) {
        self.for_each(drop);
    }

    /// What the current run has covered so far.
    #[inline]
    pub(crate) fn run(&self) -> Range<usize> {
        self.run.clone()
    }

    #[inline]
    fn fetch(&mut self) -> Option<Range<usize>> {
        let chunk = if self.cutter.is_some() { self.cut_next() } else { draw(&mut self.supply) };
        (!chunk.is_empty()).then_some(chunk)
    }

    #[inline(never)]
    fn cut_next(&mut self) -> Range<usize> {
        let Self { supply, cutter, begins_run, .. } = self;
        let whole = || Some(draw(supply)).filter(|chunk| !chunk.is_empty());
        let piece;
        (piece, *begins_run) = cutter.as_mut().and_then(|it| it.next(whole)).unwrap_or_default();
        piece
    }
}

/// As `Supply::draw`, which is not called again after its end.
#[inline]
fn draw(supply: &mut Option<&mut dyn Supply>) -> Range<usize> {
    let chunk = supply.as_mut().map_or(0..0, |supply| supply.draw());
    if chunk.is_empty() {
        *supply = None;
    }
    chunk
}

impl Iterator for Chunks<'_> {
    type Item = Range<usize>;

    /// The next chunk of the current run.
    #[inline]
    fn next(&mut self) -> Option<Range<usize>> {
        if mem::take(&mut self.fresh) {
            return Some(self.run());
        }
        if self.is_holding {
            return None;
        }
        let chunk = self.fetch()?;
        self.further.0 = self.further.0.wrapping_add(1);
        if chunk.start == self.run.end && !self.begins_run && self.further.0 <= self.further.1 {
            self.run.end = chunk.end;
            return Some(chunk);
        }
        (self.held, self.is_holding) = (chunk, true);
        None
    }
}
