//! Who gets which items: the partitions of a loop.
//!
//! A loop has one partition for each thread that may work on it, and the caller has partition 0. A
//! partition has one holder at a time, so no more threads than partitions run the body at once.
//! Under `Static` and `Interleaved` a partition stands for fixed items, and a thread that has
//! finished its own takes any that is still free. In a team, a member's partition is its rank, and
//! it takes no other.
//!
//! A *narrow* plan has only its first few partitions in play, until it is widened.

use std::ops::Range;

use crossbeam_utils::CachePadded;

use super::grid::Grid;
use super::pacer::{ChunkLimits, Pacer, aligned};
use super::partition::{self, FREE, LEFT, TAKEN};
use super::{Options, Schedule};
use crate::scheduler::{Partition, Table};
use crate::shim::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::shim::atomic::{AtomicBool, AtomicUsize};
use crate::tuning::INTERLEAVED_ROUNDS;

crate::shim::thread_cells! {
    /// The partition that this thread last took on entering a loop, whose items may be in its
    /// cache.
    static LAST_PARTITION: usize = 1;
}

pub(super) struct Plan<'a> {
    pub(super) options: Options,
    pub(super) grid: Grid,
    pub(super) threads: usize,
    /// The partitions that are in play from the start. They are fewer than `threads` only under
    /// `Auto`.
    first_partitions: usize,
    pub(super) limits: ChunkLimits,
    pub(super) partitions: Partitions<'a>,
    /// Whether a thread has panicked. `Relaxed`: seeing it late costs a chunk.
    pub(super) stopped: AtomicBool,
    pub(super) counters: CachePadded<Counters>,
}

pub(super) enum Partitions<'a> {
    /// In the pool's memory, for whoever comes.
    Open(&'a Table<CachePadded<Partition>>),
    /// The plan's own. A thread keeps to one of them. A recursion may have these at each level, so
    /// they get one cache line each and no more.
    Ranked(Box<[Partition]>),
}

impl Partitions<'_> {
    pub(super) fn new(count: usize) -> Self {
        Self::Ranked((0..count).map(|_| Partition::default()).collect())
    }
}

/// What any thread may write. They share a line, since a thread mostly needs them together.
#[derive(Default)]
pub(super) struct Counters {
    /// Partitions taken, apart from the caller's. `Relaxed`, like their flags: a partition hands
    /// over no data.
    placed: AtomicUsize,
    /// Whether a thread has set about widening the plan, and whether it is done.
    is_widening: AtomicBool,
    is_wide: AtomicBool,
    /// Under `Dynamic` and `Guided`, the next unit.
    pub(super) next: AtomicUsize,
    pub(super) steals: partition::Steals,
    /// Whether any partition has been left. `Relaxed`: the invitation that follows releases it.
    was_left: AtomicBool,
}

/// One thread's position in a plan.
pub(super) struct Cursor {
    pub(super) partition: usize,
    /// Under `Interleaved`, the round at which to look for a slower thread again.
    pub(super) round_limit: u64,
    /// The partition that was the slowest at the last look.
    pub(super) slowest: usize,
}

impl Cursor {
    pub(super) fn at(partition: usize) -> Self {
        Self { partition, round_limit: 0, slowest: 0 }
    }
}

impl<'a> Plan<'a> {
    /// Lays `items`, which are expected to take `estimate` nanoseconds, out over the first
    /// `first_partitions` of `threads` of `partitions`.
    #[inline]
    pub(super) fn new(
        items: Range<usize>,
        options: Options,
        (first_partitions, threads): (usize, usize),
        estimate: Option<u64>,
        partitions: Partitions<'a>,
    ) -> Self {
        let limits = ChunkLimits::new(items.len(), (first_partitions, threads), estimate);
        let grid = Self::grid(items, &options, threads);
        Self {
            options,
            grid,
            threads,
            first_partitions,
            limits,
            partitions,
            stopped: AtomicBool::new(false),
            counters: CachePadded::default(),
        }
    }

    /// A plan that is ready, with a partition of its own for each of `threads`.
    pub(super) fn with_own_partitions(
        items: Range<usize>,
        options: Options,
        threads: usize,
    ) -> Self {
        let plan = Self::new(items, options, (threads, threads), None, Partitions::new(threads));
        plan.prepare_partitions();
        plan
    }

    pub(super) fn stop(&self) {
        self.stopped.store(true, Relaxed);
    }

    /// Cuts `items` into the units that the schedule hands out.
    #[inline]
    pub(super) fn grid(items: Range<usize>, options: &Options, threads: usize) -> Grid {
        let least = options.min_len.max(items.len().div_ceil(partition::MAX_UNITS));
        let unit = match options.schedule.unwrap_or_default() {
            // Leaves end at multiples of `min_len`, and a unit must not span two.
            Schedule::Auto if options.leaf > 0 || least == 1 => least,
            Schedule::Auto => return Grid::even(items, least, options.max_len, threads),
            Schedule::Static => 1,
            Schedule::Interleaved => options.bound(items.len() / (threads * INTERLEAVED_ROUNDS)),
            Schedule::Dynamic | Schedule::Guided => options.min_len,
        };
        Grid::new(items, unit, options.max_len)
    }

    pub(super) fn add_busy(&self, partition: usize, nanos: u64) {
        // Relaxed: the region carries it.
        self.partition(partition).busy.fetch_add(nanos, Relaxed);
    }

    /// The nanoseconds that threads have spent in chunks.
    pub(super) fn busy(&self) -> u64 {
        (0..self.partitions_in_play())
            .map(|partition| self.partition(partition).busy.load(Relaxed))
            .sum()
    }

    /// Clears the partitions of their last loop. Nobody else may be using them.
    pub(super) fn prepare_partitions(&self) {
        for index in 0..self.first_partitions {
            let word = match self.options.schedule.unwrap_or_default() {
                Schedule::Auto if self.options.may_halt => {
                    partition::pack(self.grid.halved_block(index, self.first_partitions))
                }
                Schedule::Auto => partition::pack(self.grid.block(index, self.first_partitions)),
                _ => 0,
            };
            self.prepare_partition(index, word);
        }
    }

    fn prepare_partition(&self, index: usize, word: u64) {
        // Relaxed: the invitation releases these, or else `is_wide` does.
        let partition = self.partition(index);
        partition.word.store(word, Relaxed);
        partition.state.store(if index == 0 { TAKEN } else { FREE }, Relaxed);
        partition.busy.store(0, Relaxed);
    }

    #[inline]
    pub(super) fn partitions_in_play(&self) -> usize {
        // Acquire: pairs with the Release in `widen`, for the further partitions.
        let is_wide = self.first_partitions == self.threads || self.counters.is_wide.load(Acquire);
        if is_wide { self.threads } else { self.first_partitions }
    }

    /// Brings every partition into play. Returns `false` if that is another thread's doing, or
    /// needless.
    pub(super) fn widen(&self) -> bool {
        // Relaxed: it only elects a thread.
        let widens = self.partitions_in_play() < self.threads
            && !self.counters.is_widening.swap(true, Relaxed);
        if widens {
            (self.first_partitions..self.threads)
                .for_each(|index| self.prepare_partition(index, 0));
            // Release: pairs with the Acquire in `partitions_in_play`.
            self.counters.is_wide.store(true, Release);
        }
        widens
    }

    #[inline]
    pub(super) fn partition(&self, index: usize) -> &Partition {
        match &self.partitions {
            Partitions::Open(table) => table.get_or_make(index, CachePadded::default),
            Partitions::Ranked(partitions) => &partitions[index],
        }
    }

    /// Gives a thread that has just entered one of the partitions `in_play`, and says how many of
    /// those are still free.
    pub(super) fn place_newcomer(&self, in_play: usize) -> Option<(usize, usize)> {
        let preferred = if self.options.may_halt {
            // The middle, the quarters and so on: a search has soon begun in all parts of its
            // range.
            let turn = self.counters.placed.load(Relaxed) as u16 + 1;
            (usize::from(turn.reverse_bits()) * in_play).div_ceil(1 << u16::BITS)
        } else {
            LAST_PARTITION.get()
        };
        self.take_partition(preferred, in_play)
            .inspect(|&(partition, _)| LAST_PARTITION.set(partition))
    }

    pub(super) fn take_partition(
        &self,
        preferred: usize,
        in_play: usize,
    ) -> Option<(usize, usize)> {
        let preferred = preferred.min(in_play);
        let partition = (preferred..in_play).chain(1..preferred).find(|&index| {
            let state = &self.partition(index).state;
            // A read would fetch the line twice, where the partition is likely to be free.
            (index == preferred || state.load(Relaxed) == FREE)
                && state.compare_exchange(FREE, TAKEN, Relaxed, Relaxed).is_ok()
        })?;
        let earlier = if self.threads > 2 { self.counters.placed.fetch_add(1, Relaxed) } else { 0 };
        Some((partition, (in_play - 2).saturating_sub(earlier)))
    }

    /// Gives `partition` up, with the items that this thread has claimed and not run. It must then
    /// invite.
    pub(super) fn leave_partition(&self, partition: usize, unrun: Range<usize>) {
        let partition = self.partition(partition);
        partition.unrun[0].store(unrun.start, Relaxed);
        partition.unrun[1].store(unrun.end, Relaxed);
        // Release: pairs with the Acquire in `take_left_partition`.
        partition.state.store(LEFT, Release);
        self.counters.was_left.store(true, Relaxed);
    }

    /// The partitions that have been left. After a `SeqCst` fence it misses none that was invited
    /// for.
    #[inline]
    pub(super) fn left_partitions(&self) -> impl Iterator<Item = usize> {
        let end = if self.counters.was_left.load(Relaxed) { self.partitions_in_play() } else { 0 };
        (1..end).filter(|&partition| self.partition(partition).state.load(Relaxed) == LEFT)
    }

    /// Takes a partition that has been left, and returns it with its claimed items.
    #[inline]
    pub(super) fn take_left_partition(&self) -> Option<(usize, Range<usize>)> {
        self.left_partitions().find_map(|index| {
            let Partition { state, unrun: [start, end], .. } = self.partition(index);
            // Acquire: pairs with the Release in `leave_partition`.
            state.compare_exchange(LEFT, TAKEN, Acquire, Relaxed).ok()?;
            Some((index, start.load(Relaxed)..end.load(Relaxed)))
        })
    }

    /// How many of the partitions `in_play` have never been taken, once one has been.
    pub(super) fn free_partitions(&self, in_play: usize) -> usize {
        (in_play - 1).saturating_sub(self.counters.placed.load(Relaxed).max(1))
    }

    /// How many of the units `left`, which `sharers` threads draw on, to claim at the pacer's pace.
    #[inline]
    pub(super) fn units_to_claim(
        &self,
        left: Range<usize>,
        sharers: usize,
        pacer: &Pacer,
    ) -> Option<usize> {
        self.fit(left, |items| {
            let len =
                pacer.share_of(if sharers == 1 { items.len() } else { items.len() / sharers });
            let len = len.min(self.limits.tail.longest(self.grid.end() - items.start));
            if len.min(self.options.max_len) <= 1 {
                return 1;
            }
            let end = self.limits.next_split(items.start, self.grid.end()).min(items.end);
            // Aligning a claim that reaches a split would leave a few items before it.
            if len < end - items.start { aligned(items.start, len) } else { end - items.start }
        })
    }

    /// How many of the units `left` make a chunk of about `wanted(items left)`, if any are left.
    #[inline]
    pub(super) fn fit(
        &self,
        left: Range<usize>,
        wanted: impl FnOnce(Range<usize>) -> usize,
    ) -> Option<usize> {
        (!left.is_empty()).then(|| {
            let len = self.options.bound(wanted(self.grid.items(left.clone())));
            self.grid.units_in(len).min(left.len())
        })
    }
}
