//! Loops whose items the members share among them.

use std::ops::Range;

use super::constructs::{Construct, LoopKind};
use super::ordered::{Place, Turn, Turns};
use super::{Outcome, Team};
use crate::loops::{Options, RankedLoop, Schedule, block_of, bound_ranks, static_chunks};
use crate::scheduler::catch;

impl Team<'_> {
    /// Calls `body` once for each of `items`, on one member or another, and then waits at a
    /// [barrier](Self::barrier). Each member passes its own `body`, and the same `items` and
    /// `schedule`. [`share`](Self::share) has more settings.
    ///
    /// `Static` and `Interleaved` bind items to ranks, so a member gets the same ones in every loop
    /// with the same range and settings. If it has returned, the others run them at the barrier.
    ///
    /// # Panics
    ///
    /// As for a barrier, or if another member came to something else.
    ///
    /// ```
    /// let counts = tussah::team(4, |team| {
    ///     let mut count = 0;
    ///     team.for_each(0..100, tussah::Schedule::Dynamic, |_| count += 1);
    ///     count
    /// });
    /// assert_eq!(counts.iter().sum::<u32>(), 100);
    /// ```
    #[track_caller]
    pub fn for_each(
        &self,
        items: Range<usize>,
        schedule: Schedule,
        body: impl FnMut(usize),
    ) -> Outcome {
        self.share(items, schedule).for_each(body)
    }

    /// Describes a loop as [`for_each`](Self::for_each) runs it, so that it can be given chunk
    /// sizes, left without a barrier, or run with ordered sections.
    ///
    /// ```
    /// tussah::team(4, |team| {
    ///     team.share(0..100, tussah::Schedule::Guided).with_min_len(8).nowait().for_each(|_| ());
    /// });
    /// ```
    pub fn share(&self, items: Range<usize>, schedule: Schedule) -> WorkShare<'_> {
        let Options { min_len, max_len, .. } = Options::DEFAULT;
        let kind = LoopKind {
            items,
            schedule,
            min_len,
            max_len,
            nowait: false,
            ordered: false,
            bound_ranks: 0,
        };
        WorkShare { team: self, kind }
    }

    /// This member's block of `items`, as `Static` would give it. It is only arithmetic: it
    /// involves no other member, and nobody takes over the block of one that has returned.
    ///
    /// ```
    /// let values = [1; 100];
    /// let sums = tussah::team(4, |team| values[team.block(0..100)].iter().sum::<u32>());
    /// assert_eq!(sums.iter().sum::<u32>(), 100);
    /// ```
    pub fn block(&self, items: Range<usize>) -> Range<usize> {
        block_of(items, self.rank(), self.size())
    }
}

/// A loop of a team that has not run yet. From [`Team::share`]. All members must give it the same
/// settings.
///
/// ```
/// tussah::team(4, |team| {
///     let rows: tussah::team::WorkShare<'_> = team.share(0..10, tussah::Schedule::Static);
///     rows.for_each(|row| assert!(team.block(0..10).contains(&row)));
/// });
/// ```
#[derive(Debug)]
#[must_use = "a loop does nothing until `for_each` or `for_each_ordered` runs it"]
pub struct WorkShare<'a> {
    team: &'a Team<'a>,
    kind: LoopKind,
}

impl WorkShare<'_> {
    /// Sets the fewest items in a chunk, but for the last. It wins over the most.
    ///
    /// ```
    /// let counts = tussah::team(4, |team| {
    ///     let mut count = 0;
    ///     team.share(0..10, tussah::Schedule::Static).with_min_len(10).for_each(|_| count += 1);
    ///     count
    /// });
    /// assert_eq!(counts[0], 10);
    /// ```
    pub fn with_min_len(mut self, min: usize) -> Self {
        self.kind.min_len = self.kind.min_len.max(min);
        self
    }

    /// Sets the most items in a chunk. Zero counts as one.
    ///
    /// ```
    /// tussah::team(4, |team| {
    ///     let one_each = team.share(0..1000, tussah::Schedule::Interleaved).with_max_len(1);
    ///     one_each.for_each(|index| assert_eq!(index % team.size(), team.rank()));
    /// });
    /// ```
    pub fn with_max_len(mut self, max: usize) -> Self {
        self.kind.max_len = self.kind.max_len.min(max.max(1));
        self
    }

    /// Leaves out the closing barrier, so a member goes on as soon as no item is left for it.
    ///
    /// Nobody can then take over the items that `Static` or `Interleaved` binds to a member that
    /// has returned. Rather than lose them, the team panics.
    ///
    /// ```
    /// use tussah::Schedule;
    ///
    /// tussah::team(4, |team| {
    ///     team.share(0..10, Schedule::Dynamic).nowait().for_each(|_| ());
    ///     team.share(0..20, Schedule::Dynamic).nowait().for_each(|_| ());
    ///     team.barrier(); // Both loops have ended.
    /// });
    /// ```
    pub fn nowait(mut self) -> Self {
        self.kind.nowait = true;
        self
    }

    /// Runs the loop, as [`Team::for_each`] does.
    ///
    /// ```
    /// tussah::team(4, |team| team.share(5..8, tussah::Schedule::Auto).for_each(|n| assert!(n > 4)));
    /// ```
    #[track_caller]
    pub fn for_each(self, mut body: impl FnMut(usize)) -> Outcome {
        let run_chunk = &mut |chunk: Range<usize>| chunk.for_each(&mut body);
        if self.kind.schedule == Schedule::Static {
            self.run_blocks(run_chunk)
        } else {
            self.run_shared(&mut |chunk, _| run_chunk(chunk))
        }
    }

    /// Runs the loop, and gives each item a [`Turn`] at a section that runs in the order of the
    /// items. The rest of `body` runs in parallel.
    ///
    /// The order needs ascending chunks, so `Auto` is `Dynamic` here. That and `Interleaved` deal
    /// one item at a time, or `min_len` with a shorter last chunk. Under `Static` and `Guided`, a
    /// member waits for the whole of each chunk before its own.
    ///
    /// # Panics
    ///
    /// As for [`Team::for_each`], or if the schedule binds items to a member that has returned.
    ///
    /// ```
    /// let squares = std::sync::Mutex::new(Vec::new());
    /// tussah::team(4, |team| {
    ///     team.share(0..6, tussah::Schedule::Dynamic).for_each_ordered(|n, turn| {
    ///         let square = n * n;
    ///         turn.ordered(|| squares.lock().unwrap().push(square));
    ///     });
    /// });
    /// assert_eq!(squares.into_inner().unwrap(), [0, 1, 4, 9, 16, 25]);
    /// ```
    #[track_caller]
    pub fn for_each_ordered(mut self, mut body: impl FnMut(usize, Turn<'_>)) -> Outcome {
        self.kind.ordered = true;
        let team = self.team;
        self.run_shared(&mut |chunk, turns| {
            let place = Place::new(team, turns, chunk.start);
            for index in chunk.clone() {
                body(index, place.turn(index));
            }
            place.pass_to(chunk.end);
        })
    }

    /// Each member works its block out for itself, so they share nothing but their agreement.
    #[track_caller]
    fn run_blocks(mut self, run_chunk: &mut dyn FnMut(Range<usize>)) -> Outcome {
        let team = self.team;
        let options = self.settle();
        if team.agree(Construct::Loop(self.kind.clone())).is_none() {
            return Outcome::Cancelled;
        }
        self.run(&mut |rank| {
            let items = self.kind.items.clone();
            for chunk in static_chunks(items, &options, (rank, team.size()), &team.common.stopped) {
                run_chunk(chunk);
            }
        })
    }

    #[track_caller]
    fn run_shared(mut self, run_chunk: &mut dyn FnMut(Range<usize>, &Turns)) -> Outcome {
        let options = self.settle();
        let Self { team, kind } = &self;
        let make = || {
            let shared = RankedLoop::new(kind.items.clone(), options, team.size());
            (shared, Turns::new(team.common, kind.items.start))
        };
        let Some(state) = team.reach(Construct::Loop(kind.clone()), make) else {
            return Outcome::Cancelled;
        };
        let (shared, turns) = &*state;
        self.run(&mut |rank| {
            for chunk in shared.chunks(rank, &team.common.stopped) {
                run_chunk(chunk, turns);
            }
        })
    }

    /// Completes what the members agree on, and returns the engine's options.
    fn settle(&mut self) -> Options {
        let options = engine_options(&self.kind);
        self.kind.bound_ranks = bound_ranks(self.kind.items.clone(), &options, self.team.size());
        options
    }

    /// Runs this member's items and meets the barrier. Those who are left then divide the ranks
    /// that have returned among them.
    #[track_caller]
    fn run(&self, run_items_of: &mut dyn FnMut(usize)) -> Outcome {
        let Self { team, kind } = self;
        let mut run_rank = |rank| {
            // Items are lost by a panic, so the team fails even if the member would catch it.
            if let Err(payload) = catch(|| team.apart("a loop", || run_items_of(rank))) {
                team.common.fail(payload);
            }
        };

        run_rank(team.rank());
        if kind.nowait {
            return if team.is_cancelled() { team.give_up() } else { Outcome::Complete };
        }
        let outcome = team.barrier();
        if outcome == Outcome::MemberReturned && kind.bound_ranks > 0 {
            // Nobody else returns before the next barrier, unless the team stops.
            let returned = Vec::from_iter(team.common.inner.lock().returned.iter());
            let rank_among_rest =
                team.rank() - returned.iter().filter(|&&rank| rank < team.rank()).count();
            let bound = returned.iter().copied().filter(|&rank| rank < kind.bound_ranks);
            for rank in bound.skip(rank_among_rest).step_by(team.size() - returned.len()) {
                run_rank(rank);
            }
            return team.barrier();
        }
        outcome
    }
}

fn engine_options(kind: &LoopKind) -> Options {
    let LoopKind { schedule, min_len, max_len, .. } = *kind;
    let (schedule, max_len) = match schedule {
        Schedule::Auto | Schedule::Dynamic if kind.ordered => (Schedule::Dynamic, 1),
        Schedule::Interleaved if kind.ordered => (schedule, 1),
        _ => (schedule, max_len),
    };
    // The engine ignores a `max_len` below `min_len`, and would then join a short last chunk to the
    // one before. OpenMP deals it to the next member.
    Options { schedule: Some(schedule), min_len, max_len: max_len.max(min_len), ..Options::DEFAULT }
}
