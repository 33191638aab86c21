//! One thread's supply of chunks, grouped into contiguous runs.

use std::ops::Range;

use super::clock;
use super::engine::Loop;
use super::pacer::{Pacer, vectorisable};
use super::plan::{Cursor, Plan};
use crate::tuning::{CHUNK_GROWTH, PROBE_NANOS, PROBE_SHARE};

/// The ranges of indices that one thread is to run. Over all threads, no index comes twice, and
/// every index comes unless the loop panics.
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
    Shared(Shared<'a>),
}

/// A caller that expects its loop to be tiny, and has invited nobody so far.
struct Alone<'a> {
    job: &'a Loop<'a>,
    done: usize,
    started: u64,
    /// The nanoseconds after which the loop has proved not to be tiny.
    allowance: u64,
}

struct Shared<'a> {
    job: &'a Loop<'a>,
    plan: Plan<'a>,
    cursor: Cursor,
    pacer: Pacer,
    /// Items that are claimed but not yet handed out. A long claim is run as many chunks, so that a
    /// panic elsewhere is seen.
    claimed: Range<usize>,
}

impl<'a> Chunks<'a> {
    /// All of `0..len` as one chunk, even if that is empty.
    #[inline]
    pub(super) fn whole(len: usize) -> Self {
        Self { held: Some(0..len), ..Self::from(Supply::Spent) }
    }

    /// The caller's chunks, in a loop that it shares only if `allowance` nanoseconds prove too few.
    #[inline]
    pub(super) fn alone(job: &'a Loop<'a>, started: u64, allowance: u64) -> Self {
        Self::from(Supply::Alone(Alone { job, done: 0, started, allowance }))
    }

    /// The chunks of a thread that has a seat in `plan`.
    pub(super) fn shared(job: &'a Loop<'a>, plan: Plan<'a>, cursor: Cursor) -> Self {
        Self::from(Supply::Shared(Shared::new(job, plan, cursor)))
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
        if matches!(self.supply, Supply::Spent) { None } else { self.draw() }
    }

    fn draw(&mut self) -> Option<Range<usize>> {
        let chunk = match &mut self.supply {
            Supply::Spent => None,
            Supply::Shared(shared) => shared.next(),
            Supply::Alone(alone) => match alone.next() {
                Ok(chunk) => chunk,
                Err(shared) => {
                    self.supply = Supply::Shared(shared);
                    return self.draw();
                }
            },
        };
        if chunk.is_none() {
            self.supply = Supply::Spent;
        }
        chunk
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
        if chunk.start == self.run.end {
            self.run.end = chunk.end;
            return Some(chunk);
        }
        self.held = Some(chunk);
        None
    }
}

impl<'a> Alone<'a> {
    /// The next chunk, or the supply to go on with if the loop has had to be shared.
    #[inline]
    fn next(&mut self) -> Result<Option<Range<usize>>, Shared<'a>> {
        let Self { job, done, .. } = *self;
        let left = job.len - done;
        let wanted = if done == 0 {
            job.len / PROBE_SHARE
        } else {
            let now = clock::now();
            let spent = now.saturating_sub(self.started);
            if left == 0 {
                job.site.record(job.len, spent, now);
                return Ok(None);
            }
            if spent > self.allowance {
                if let Some(plan) = job.share(done, None) {
                    job.add_busy(spent);
                    return Err(Shared::new(job, plan, Cursor::at(0)));
                }
            }
            let at_this_pace = done as f32 * PROBE_NANOS as f32 / spent.max(1) as f32;
            (at_this_pace as usize).min(done.saturating_mul(CHUNK_GROWTH))
        };
        self.done += job.options.bound(vectorisable(wanted)).min(left);
        Ok(Some(done..self.done))
    }
}

impl<'a> Shared<'a> {
    fn new(job: &'a Loop<'a>, plan: Plan<'a>, cursor: Cursor) -> Self {
        Self { job, plan, cursor, pacer: Pacer::new(plan.floor), claimed: 0..0 }
    }

    #[inline]
    fn next(&mut self) -> Option<Range<usize>> {
        self.pacer.end_chunk();
        if self.job.has_stopped() {
            return None;
        }
        if self.claimed.is_empty() {
            let Some(claimed) = self.plan.claim(&mut self.cursor, &mut self.pacer) else {
                self.job.add_busy(self.pacer.busy());
                return None;
            };
            self.claimed = claimed;
        }
        let len = self.plan.options.bound(self.pacer.step()).min(self.claimed.len());
        self.pacer.start_chunk(len);
        self.claimed.start += len;
        Some(self.claimed.start - len..self.claimed.start)
    }
}
