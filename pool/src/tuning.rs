//! Every tuning constant, with the reason for its value. None affects correctness.
//!
//! What items cost is measured as a loop runs. The first few constants say what the machine's own
//! steps cost, and each rule that depends on one of those names it.

use std::time::Duration;

/// What it costs for work to change threads: the time in which a polling worker enters and leaves a
/// region, or takes a batch of tasks. Less work than this is not split, stolen or handed out.
pub(crate) const HANDOFF_NANOS: u64 = 1_500;

/// The time that a chunk should take: a hundred times the cost of claiming it, and short enough
/// that nobody waits long for the last one. A loop that is shorter than one chunk is not shared.
pub(crate) const CHUNK_NANOS: u64 = 4_000;

/// The most that sharing can make of a tiny loop's cost: it gets a thread for each half chunk that
/// it seems to have, and each thread adds a hand-off. A site that seems no longer is tried alone at
/// times.
pub(crate) const TRIAL_NANOS: u64 = CHUNK_NANOS * CHUNK_NANOS / (CHUNK_NANOS - 2 * HANDOFF_NANOS);

/// How long a sleeping worker takes to come. Waking it costs the caller half of this.
pub(crate) const WAKE_NANOS: u64 = 25_000;

/// The same for a worker whose CPU and caches have gone cold, or that has to be started.
pub(crate) const COLD_WAKE_NANOS: u64 = 125_000;

/// The time in which a worker goes cold. Waking this often costs a percent or two of a CPU.
pub(crate) const LONG_SLEEP: Duration = Duration::from_millis(1);

/// A second-level cache.
pub(crate) const CACHE_BYTES: usize = 256 << 10;

/// A loop of steps that are cheaper than the clock reads it after this many.
pub(crate) const UNTIMED_POLLS: u32 = 8;

/// How long a thread with nothing to do polls before it parks, by default. Parking and being woken
/// costs about as much, so polling at most doubles the price of a wrong guess.
pub(crate) const SPIN: Duration = Duration::from_nanos(2 * WAKE_NANOS);

/// How long a worker polls inside `keep_warm`. Past this, a wake-up is under 1% of the gap.
pub(crate) const WARM_SPIN: Duration = Duration::from_millis(10);

/// The most tasks or short chunks between two readings of the clock, which costs a quarter of an
/// empty one.
pub(crate) const UNTIMED_STEPS: u32 = 24;

/// How long background work naps at a time. Waking costs the work that it yields to about 1%.
pub(crate) const NAP: Duration = Duration::from_micros(400);

/// How long a team or a warm-up waits for the next worker to start, before it goes on without
/// those that are left. A thread starts in far less, unless a handler holds it back.
pub(crate) const START_PATIENCE: Duration = Duration::from_secs(1);

/// How long a thief leaves to their owner a fork, a queue's first tasks, or a loop that may be
/// shorter than this. A steal costs a few cache misses on each side, so work that ends sooner is
/// faster unstolen.
pub(crate) const GRACE: Duration = Duration::from_nanos(500);

/// The same for a call's first fork, if its owner's half in the last call took less than this.
/// Threads that share so short a recursion hand work over twice, and take longer than one alone.
pub(crate) const BRIEF_FORK: Duration = Duration::from_nanos(2 * HANDOFF_NANOS);

/// The oldest forks of a thread, which a thief can take without the heavy fence. With more, a tenth
/// of the joins in a tree of ten levels would have fences.
pub(crate) const PUBLIC_FORKS: usize = if cfg!(loom) { 1 } else { 2 };

/// The forks whose fences take about as long as the heavy fence does on a virtual machine. Checks
/// want to see that fence often.
pub(crate) const BARRIER_FORKS: usize = if cfg!(any(loom, tussah_races)) { 1 } else { 2048 };

/// The forks whose fences take about as long as a slow registration for the asymmetric fence.
pub(crate) const COSTLY_FORKS: usize = 1 << 20;

/// The alarms after which the timer lapses. Together they cost what waking a worker for the next
/// tiny loop does, and some more, since that delays the loop.
pub(crate) const TIMER_ALARMS: u32 = 4;

/// The most tasks in a block of a thread's queue. Thieves meet the spawner once for each, which
/// then costs a few percent of that many empty tasks. Checks want to see that often.
pub(crate) const TASK_BLOCK: usize = if cfg!(any(loom, tussah_races)) { 3 } else { 128 };

/// A lane with no more tasks than this is not worth moving to its queue's front and back.
pub(crate) const SHORT_LANE: usize = 1 + TASK_BLOCK / 16;

/// How long a worker takes detached tasks without a search, so that other work gets it as soon as
/// it would a woken one. Checks run slowly, and want to see long streaks.
pub(crate) const SEARCH_INTERVAL_NANOS: u64 =
    if cfg!(debug_assertions) { 40 } else { 1 } * WAKE_NANOS;

/// No balanced recursion has more levels. Tasks that go deeper are taken for ones that each spawn
/// the next, and a chain of steals has a summary after each so many.
pub(crate) const BALANCED_DEPTH: u32 = usize::BITS;

/// Yields nest this deep before a task has to ask twice. At `k` times the depth it asks `k³` times,
/// so tasks that each yield a thousand times take under a megabyte of stack.
pub(crate) const FREE_YIELDS: u64 = 32;

/// Deep regions are made this many at a time. They, and a thread's nested slots, are hidden from
/// searchers once this many are idle. Reading fewer costs a searcher less than hiding them would.
/// Checks want to see that often.
pub(crate) const REGION_PAGE: usize = if cfg!(any(loom, tussah_races)) { 1 } else { 16 };

/// A thread that has made state stays in its loop this many times as long as that took, so that
/// coming and going for other work costs it little.
pub(crate) const STATE_PAYBACK: u64 = 4;

/// A loop that is split on demand has chunks of at most this many items, whose work hides the claim
/// even if they are vectorised. A longer loop has `LAZY_CHUNKS` for each thread.
pub(crate) const LAZY_CHUNK: usize = 1024;
pub(crate) const LAZY_CHUNKS: usize = 16;

/// A wrong guess is guarded against with no more shares than this, unless the pool has more
/// threads. Claiming them, in halves, takes about as long as a hand-off.
pub(crate) const SHORT_SHARES: usize = 64;

/// The most shares of what is left near a loop's end. Each share costs a few more claims.
pub(crate) const TAIL_SHARES: usize = 16;

/// Claims there shrink until they take this long: about ten items that do next to nothing.
pub(crate) const LAST_CHUNK_NANOS: u64 = 4;

/// No processor has more cycles in a nanosecond, so a loop that runs more items in one is
/// vectorised.
pub(crate) const CYCLES_PER_NANO: u64 = 6;

/// A reduction whose operands may grow has this many leaves, times the square of its threads. That
/// is about how rayon's leaves grow in number, as its thieves split what they steal.
pub(crate) const LEAVES: usize = 4;

/// The fewest items in a leaf of a long loop. With fewer, a run's overhead would exceed what the
/// tree saves.
pub(crate) const LEAST_LEAF: usize = 4;

/// The chunks in a subtotal of a reduction. Few tiny loops have more, and for cheap items it is
/// about `LONGEST_TOTAL` of them.
pub(crate) const SUBTOTAL_CHUNKS: u8 = (5 * SHORT_SHARES / 2) as u8;

/// The most items that a lone thread reduces without subtotals. An `f32` has 24 bits, so a sum of
/// this many still counts each to a few percent at worst.
pub(crate) const LONGEST_TOTAL: usize = 1 << 19;

/// A `fold` starts again after this many leaves in a row whose items took `SLOWING` times as long
/// as the first's. One such leaf is more likely a reallocation, or an interrupt.
pub(crate) const SLOW_LEAVES: usize = 2;
pub(crate) const SLOWING: f32 = 2.0;

/// The most that a chunk may grow over the one before. A cheap first item says little of the rest.
pub(crate) const CHUNK_GROWTH: usize = 8;

/// A thread claims at most one part in this many of what it has left, so chunks shrink toward the
/// end and a heavy tail is shared. A nested loop's chunks are this much shorter while workers are
/// idle.
pub(crate) const TAPER: usize = 4;

/// Chunks are cut to a multiple of the largest of these that fits, so that a vectorised body has no
/// remainder. They are the items in one unrolled step over 32-bit values with AVX and with SSE.
pub(crate) const CHUNK_MULTIPLES: [usize; 2] = [32, 8];

/// Call sites that a thread remembers. A power of two; 4 KiB in all.
pub(crate) const HISTORY_SITES: usize = 256;

/// A site's remembered cost loses one part in this many with each cheaper call. One that was heavy
/// lately keeps waking workers, and one stray interrupt is forgotten within a few calls.
pub(crate) const HISTORY_FADE: u64 = 4;

/// Chunks that `Interleaved` deals to each thread by default. A cost that ramps with the index is
/// then shared to within 2%.
pub(crate) const INTERLEAVED_ROUNDS: usize = 64;

/// Rounds by which a thread may lead the slowest one in an `Interleaved` loop that keeps results in
/// order. Each round of lead holds one more partial result.
pub(crate) const INTERLEAVED_LEAD: u64 = 8;

/// The fewest items that a sort gives a thread: about 10 µs of integers.
pub(crate) const SORT_LEAF: usize = 1024;

/// The most items that a sorting network takes. With 16, a stable sort of random integers takes 5%
/// longer. With 32 it gains 1%, for more comparisons.
pub(crate) const SORT_NETWORK: usize = 24;

/// The fewest items for which a sort looks at more than three to choose a pivot or to find a slope.
/// Looking then costs a few percent of the partition.
pub(crate) const SORT_SAMPLED: usize = 384;

/// The most seams between runs that a sort closes by rotations: a few items added to a sorted list.
/// An item that is added at random moves half of the list.
pub(crate) const SORT_SEAMS: usize = 8;

/// The items in a row that a merge takes from one run before it searches for the end of the streak.
/// Random runs do that once in 30,000 tries.
pub(crate) const SORT_STREAK: usize = 16;

/// The most bytes in an item that a sort would rather move than refer to: one vector register.
pub(crate) const SORT_NARROW_ITEM: usize = 16;

/// The fewest items that threads share when they only move those, or check that they are in order.
pub(crate) const RUN_LEAF: usize = 16 * SORT_LEAF;

/// A sort forks until its parts are this many for each thread, so that all end at about one time.
pub(crate) const SORT_FORKS: usize = 32;

/// The fewest items that a thread gets of a partition that is shared. With fewer, the sample and
/// the overlap cost more than the threads save.
pub(crate) const SHARED_PARTITION: usize = 8 * SORT_LEAF;

/// A `collect` into a B-tree inserts one part in this many of its items to see whether keys repeat,
/// which costs distinct keys that part of rayon's time. It goes on until the tree has twice as many.
pub(crate) const TREE_SAMPLE: usize = 32;

/// The most bytes of a text that are searched for a separator before its loop, which a lone piece
/// does not need. That takes about as long as starting one.
pub(crate) const SHORT_TEXT: usize = 256;

/// A histogram has a table for each thread if that has at most this many bins, whatever the items.
pub(crate) const SMALL_TABLE: usize = 4096;

/// The most bytes that the tables of a histogram's further threads may take together.
pub(crate) const TABLE_BYTES: usize = 256 << 20;

/// The most bytes in one piece of a `collect` whose length is not known. The allocator reuses
/// blocks of this size, where it would map and unmap larger ones.
pub(crate) const PIECE_BYTES: usize = 32 << 10;
