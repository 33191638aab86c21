//! What a loop's user, source and consumer ask of the engine.

use std::panic::Location;

use super::Schedule;
use crate::context::{ContextRef, Priority};

/// The settings of one loop. It is `pub` only to appear in the hidden methods of the iterators.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    pub(crate) schedule: Option<Schedule>,
    /// The fewest items in a chunk; never zero. It wins over `max_len`.
    pub(crate) min_len: usize,
    /// The most items in a chunk; never zero.
    pub(crate) max_len: usize,
    /// Whether either bound comes from further down the chain, and so is for all parts of a
    /// `chain`.
    pub(crate) has_later_bounds: bool,
    pub(crate) max_threads: usize,
    /// Whether something is kept for each finished run until its neighbours finish, so that the
    /// number of separate runs has to stay bounded.
    pub(crate) keeps_runs: bool,
    /// Whether the loop may end early, so that its history may be that of a few of its items.
    pub(crate) may_halt: bool,
    /// Whether chunks must start in ascending order, so that a thread may quit at a match and leave
    /// no earlier item unclaimed.
    pub(crate) ascending: bool,
    /// Whether one index can stand for any amount of work, so that no call says anything of the
    /// next.
    pub(crate) unpredictable: bool,
    /// Whether each run must be one of the `blocks`, whatever the threads and the schedule.
    pub(crate) reproducible: bool,
    /// Whether a thread makes state for its part, and again if it leaves and comes back.
    pub(crate) has_state: bool,
    /// Whether the chain has an iterator that only `plumbing` can drive, as another crate's is.
    pub(crate) is_foreign: bool,
    /// Whether one side of a `chain` is so short that a chunk of both could swallow it.
    pub(crate) has_short_side: bool,
    /// How many times the chain has `flat_map` or `flatten`.
    pub(crate) flattens: u8,
    pub(crate) builds: Builds,
    /// Whether the method was called outside the pool, and has entered it before this loop.
    pub(crate) has_entered: bool,
    /// The positions in each of the `leaves` of this very loop, or zero if it has none.
    pub(crate) leaf: usize,
    /// How often its range is halved into the longest run.
    pub(crate) run_halvings: u8,
    /// Whether chunks must be short even on one thread, since something is done between them.
    pub(crate) paced: bool,
    /// The line of the program that started the loop.
    pub(crate) location: Option<&'static Location<'static>>,
}

/// What each run builds up from its items. Only a value that needs dropping can grow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Builds {
    Nothing,
    /// An operand of a reduction, which may grow.
    Operand,
    /// That of a `fold`.
    Accumulator,
    GrowingAccumulator,
}

impl Options {
    pub(crate) const DEFAULT: Self = Self {
        schedule: None,
        min_len: 1,
        max_len: usize::MAX,
        has_later_bounds: false,
        max_threads: usize::MAX,
        keeps_runs: false,
        may_halt: false,
        ascending: false,
        unpredictable: false,
        reproducible: false,
        has_state: false,
        is_foreign: false,
        has_short_side: false,
        flattens: 0,
        builds: Builds::Nothing,
        has_entered: false,
        leaf: 0,
        run_halvings: 0,
        paced: false,
        location: None,
    };

    /// The defaults, for a loop that the calling line starts.
    #[inline]
    #[track_caller]
    pub(crate) fn at_caller() -> Self {
        Self { location: Some(Location::caller()), ..Self::DEFAULT }
    }

    /// The tighter of each pair of bounds, and this one's schedule and location if it has them.
    #[inline]
    pub(crate) fn and(self, other: Self) -> Self {
        Self {
            schedule: self.schedule.or(other.schedule),
            min_len: self.min_len.max(other.min_len),
            max_len: self.max_len.min(other.max_len),
            has_later_bounds: self.has_later_bounds || other.has_later_bounds,
            max_threads: self.max_threads.min(other.max_threads),
            keeps_runs: self.keeps_runs || other.keeps_runs,
            may_halt: self.may_halt || other.may_halt,
            ascending: self.ascending || other.ascending,
            unpredictable: self.unpredictable || other.unpredictable,
            reproducible: self.reproducible || other.reproducible,
            has_state: self.has_state || other.has_state,
            is_foreign: self.is_foreign || other.is_foreign,
            has_short_side: self.has_short_side || other.has_short_side,
            flattens: self.flattens.max(other.flattens),
            builds: self.builds.max(other.builds),
            has_entered: self.has_entered || other.has_entered,
            leaf: 0,
            run_halvings: 0,
            paced: self.paced || other.paced,
            location: self.location.or(other.location),
        }
    }

    /// Whether they set either bound on chunks.
    #[inline]
    pub(crate) fn has_bounds(&self) -> bool {
        self.min_len > 1 || self.max_len < usize::MAX
    }

    /// These settings, for a loop in which each thread also has a `Local`.
    #[inline]
    pub(crate) fn with_local<Local>(self) -> Self {
        Self { has_state: self.has_state || size_of::<Local>() > 0, ..self }
    }

    /// Whether a loop that has one thread may be one chunk.
    #[inline]
    pub(super) fn may_be_whole(&self) -> bool {
        !self.paced && ContextRef::current().priority() == Priority::Normal
    }

    #[inline]
    pub(crate) fn is_auto(&self) -> bool {
        self.schedule.unwrap_or_default() == Schedule::Auto
    }

    /// Whether the loop may go to fewer threads because it is expected to be short.
    #[inline]
    pub(super) fn trusts_history(&self) -> bool {
        self.is_auto() && !self.unpredictable
    }

    /// The settings of a further loop that the same call runs, over other items.
    #[inline]
    pub(crate) fn for_follow_up(&self) -> Self {
        Self { max_threads: self.max_threads, location: self.location, ..Self::DEFAULT }
    }

    /// The settings that a loop within a chain takes from the chain's. Threads that came for it
    /// could be more than the chain may have.
    #[inline]
    pub(crate) fn for_inner_loop(&self) -> Self {
        let max_threads = if self.max_threads == usize::MAX { usize::MAX } else { 1 };
        Self { max_threads, ..self.for_follow_up() }
    }

    /// These settings, for a loop each of whose items stands for `size` of this one's.
    pub(crate) fn for_groups_of(self, size: usize) -> Self {
        Self { min_len: self.min_len.div_ceil(size), max_len: self.max_len.div_ceil(size), ..self }
    }

    /// Whether the user has asked for something that a tree of joins cannot give.
    pub(crate) fn needs_engine(&self) -> bool {
        self.schedule.is_some() || self.max_threads != usize::MAX || self.reproducible
    }

    /// These settings, with the schedule by which the loop is shared if it is.
    #[inline]
    pub(super) fn once_shared(mut self) -> Self {
        if self.ascending && self.schedule != Some(Schedule::Guided) {
            self.schedule = Some(Schedule::Dynamic);
        }
        self
    }

    /// The allowed chunk length that is nearest to `len`.
    #[inline]
    pub(crate) fn bound(&self, len: usize) -> usize {
        len.min(self.max_len).max(self.min_len)
    }

    /// Whether `max_len` is less than a loop over `len` could otherwise put in one run.
    pub(super) fn bounds_runs(&self, len: usize) -> bool {
        self.max_len < len
    }

    /// The most positions in a run of a loop over `len`, unless `min_len` is more.
    pub(super) fn longest_run(&self, len: usize) -> usize {
        len.div_ceil(1 << self.run_halvings)
    }

    /// Whether `len` items make more than one chunk.
    #[inline]
    pub(crate) fn can_split(&self, len: usize) -> bool {
        len / 2 >= self.min_len
    }

    /// How many threads `len` items can use, in a pool of `num_threads`.
    #[inline]
    pub(super) fn threads_for(&self, len: usize, num_threads: usize) -> usize {
        let chunks = if self.min_len == 1 { len } else { len / self.min_len };
        num_threads.min(self.max_threads).min(chunks)
    }
}
