//! One thread's supply of chunks, grouped into contiguous runs.

use std::ops::Range;

use super::Options;
use super::engine::Loop;
use super::pacer::{items_in, vectorisable};
use super::shared::{Part, SharedLoop};
use crate::ambient::trace;
use crate::os::clock;
use crate::scheduler::with_caller;
use crate::tuning::{HALTING_STEP, PROBE_NANOS, PROBE_SHARE};

/// The ranges of indices that one thread is to run. Over all threads, no index comes twice, and
/// every index comes unless the loop panics or a thread quits.
///
/// Call [`start_run`](Self::start_run), then iterate for that run's chunks, which are adjacent and
/// ascending. Repeat until `start_run` returns `None`.
pub(crate) struct Chunks<'a> {
    /// What the current run has covered.
    run: Range<usize>,
    /// Whether `run` is a first chunk that has not been yielded yet.
    fresh: bool,
    /// The first chunk of the next run.
    held: Option<Range<usize>>,
    supply: Supply<'a>,
}

enum Supply<'a> {
    Spent,
    Alone(Alone<'a>),
    Shared(Part<'a>),
    /// Another supply's chunks, in the same runs.
    Relayed(&'a mut dyn Iterator<Item = Range<usize>>),
    /// Chunks that are each a run, even where they touch.
    Blocks(&'a mut dyn Iterator<Item = Range<usize>>),
}

/// Shares a loop's items from an index on, given the nanoseconds that the earlier ones took, unless
/// too few are left.
type ShareFrom<'a> = &'a dyn Fn(usize, u64) -> Option<&'a SharedLoop<'a>>;

/// A caller that expects its loop to be tiny, and has invited nobody so far.
struct Alone<'a> {
    share_from: ShareFrom<'a>,
    len: usize,
    done: usize,
    /// The items in each chunk after the first.
    stride: usize,
    started: u64,
    /// The nanoseconds after which the loop has proved not to be tiny.
    allowance: u64,
}

impl<'a> Chunks<'a> {
    /// All of `0..len` as one chunk, even if that is empty.
    #[inline]
    pub(super) fn whole(len: usize) -> Self {
        Self { held: Some(0..len), ..Self::from(Supply::Spent) }
    }

    /// All of `0..len` as a run that has begun, if the current pool would leave it to this thread.
    /// That saves the engine's work, where it would be a large part of a small loop.
    #[inline]
    pub(crate) fn if_single_threaded(len: usize, options: &Options) -> Option<Self> {
        let is_alone = with_caller(|caller| caller.registry().num_threads() == 1)?;
        (is_alone && !options.reproducible && options.may_be_whole() && !trace::is_on())
            .then(|| Self { run: 0..len, fresh: true, ..Self::from(Supply::Spent) })
    }

    /// The caller's chunks, in a loop that is expected to take `estimate` nanoseconds from
    /// `started`, and is shared only if it takes more than `allowance`. It must have items for two
    /// chunks.
    #[inline]
    pub(super) fn alone(
        job: &Loop<'_>,
        share_from: ShareFrom<'a>,
        started: u64,
        estimate: u64,
        allowance: u64,
    ) -> Self {
        let most = if job.options.may_halt { HALTING_STEP } else { usize::MAX };
        let chunk = |len: usize| job.options.bound(vectorisable(len.min(most)));
        let done = chunk(job.len / PROBE_SHARE);
        let stride = if estimate <= PROBE_NANOS {
            job.options.bound(job.len.min(most))
        } else {
            chunk(items_in(PROBE_NANOS, job.len, estimate))
        };
        let alone = Alone { share_from, len: job.len, done, stride, started, allowance };
        Self { held: Some(0..done), ..Self::from(Supply::Alone(alone)) }
    }

    pub(super) fn shared(part: Part<'a>) -> Self {
        Self::from(Supply::Shared(part))
    }

    /// The `chunks` that another supply gives, none of which may be empty.
    pub(super) fn relayed(chunks: &'a mut dyn Iterator<Item = Range<usize>>) -> Self {
        Self::from(Supply::Relayed(chunks))
    }

    /// The next chunk, of whichever run.
    pub(super) fn next_of_any_run(&mut self) -> Option<Range<usize>> {
        self.next().or_else(|| self.start_run().and_then(|_| self.next()))
    }

    /// The chunks of `blocks`, each as a run of its own.
    pub(super) fn apart(blocks: &'a mut dyn Iterator<Item = Range<usize>>) -> Self {
        Self::from(Supply::Blocks(blocks))
    }

    /// Says that this thread will draw no more. Unless every thread does so, items may be lost.
    pub(crate) fn quit(&mut self) {
        if let Supply::Shared(share) = &mut self.supply {
            share.quit();
        }
        (self.held, self.supply) = (None, Supply::Spent);
    }

    #[inline]
    fn from(supply: Supply<'a>) -> Self {
        Self { run: 0..0, fresh: false, held: None, supply }
    }

    /// Begins the next run, and returns its first index.
    #[inline]
    pub(crate) fn start_run(&mut self) -> Option<usize> {
        self.run = self.held.take().or_else(|| self.fetch())?;
        self.fresh = true;
        Some(self.run.start)
    }

    /// What the current run has covered so far.
    #[inline]
    pub(crate) fn run(&self) -> Range<usize> {
        self.run.clone()
    }

    #[inline]
    fn fetch(&mut self) -> Option<Range<usize>> {
        let chunk = if matches!(self.supply, Supply::Spent) { 0..0 } else { self.draw() };
        (chunk.start < chunk.end).then_some(chunk)
    }

    /// The next chunk, or an empty range at the end. Unlike an `Option`, it comes back in
    /// registers.
    fn draw(&mut self) -> Range<usize> {
        let (chunk, is_last) = match &mut self.supply {
            Supply::Spent => (0..0, true),
            Supply::Shared(shared) => shared.next().map_or((0..0, true), |chunk| (chunk, false)),
            Supply::Relayed(chunks) | Supply::Blocks(chunks) => {
                chunks.next().map_or((0..0, true), |chunk| (chunk, false))
            }
            Supply::Alone(alone) => match alone.look_up() {
                None => (alone.next(), alone.done == alone.len),
                Some(job) => return self.go_on_shared(job),
            },
        };
        if is_last {
            self.supply = Supply::Spent;
        }
        chunk
    }

    #[cold]
    fn go_on_shared(&mut self, job: &'a SharedLoop<'a>) -> Range<usize> {
        self.supply = Supply::Shared(job.owners_part());
        self.draw()
    }
}

impl Iterator for Chunks<'_> {
    type Item = Range<usize>;

    /// The next chunk of the current run.
    #[inline]
    fn next(&mut self) -> Option<Range<usize>> {
        if std::mem::take(&mut self.fresh) {
            return Some(self.run());
        }
        if self.held.is_some() {
            return None;
        }
        let chunk = self.fetch()?;
        if chunk.start == self.run.end && !matches!(self.supply, Supply::Blocks(_)) {
            self.run.end = chunk.end;
            return Some(chunk);
        }
        self.held = Some(chunk);
        None
    }
}

impl<'a> Alone<'a> {
    /// Looks at the clock between two chunks. Returns the loop if it has had to be shared.
    #[inline]
    fn look_up(&self) -> Option<&'a SharedLoop<'a>> {
        let spent = clock::now().saturating_sub(self.started);
        if spent > self.allowance { (self.share_from)(self.done, spent) } else { None }
    }

    #[inline]
    fn next(&mut self) -> Range<usize> {
        let start = self.done;
        self.done += self.stride.min(self.len - start);
        start..self.done
    }
}
