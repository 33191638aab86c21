//! Barriers for some of a team's members.

use std::fmt;
use std::sync::Arc;

use tussah_sync::Barrier;

use super::{Outcome, Team};

pub(super) struct Subset {
    name: Box<str>,
    /// Ascending, and distinct.
    ranks: Vec<usize>,
    pub(super) barrier: Barrier,
}

impl Subset {
    fn has(&self, rank: usize) -> bool {
        self.ranks.binary_search(&rank).is_ok()
    }

    /// Goes on without `rank`, which has returned.
    pub(super) fn stop_expecting(&self, rank: usize) {
        if self.has(rank) {
            self.barrier.leave();
        }
    }
}

impl Team<'_> {
    /// The barrier called `name`, at which the members with `ranks` wait for each other. Keep the
    /// result for repeated waits. Any member may ask for it.
    ///
    /// # Panics
    ///
    /// If `ranks` is empty, has one that the team does not, or is not what `name` was first given.
    ///
    /// ```
    /// tussah::team(4, |team| {
    ///     let side = team.rank() % 2;
    ///     let ranks = (side..team.size()).step_by(2);
    ///     let barrier = team.named_barrier(["even", "odd"][side], ranks);
    ///     for _ in 0..10 * side {
    ///         barrier.wait(); // The other side does not notice.
    ///     }
    /// });
    /// ```
    #[track_caller]
    pub fn named_barrier(
        &self,
        name: &str,
        ranks: impl IntoIterator<Item = usize>,
    ) -> NamedBarrier<'_> {
        let mut listed = Vec::new();
        for rank in ranks {
            self.assert_has_rank(rank);
            listed.push(rank);
        }
        listed.sort_unstable();
        listed.dedup();
        assert!(!listed.is_empty(), "the barrier {name:?} needs at least 1 rank, but has none");
        let subset = self.find_subset(name, &listed);
        assert!(
            subset.ranks == listed,
            "the barrier {name:?} is for the ranks {:?}, and not for {listed:?}",
            subset.ranks,
        );
        NamedBarrier { team: self, subset }
    }

    fn find_subset(&self, name: &str, ranks: &[usize]) -> Arc<Subset> {
        self.begin_tracking();
        let mut inner = self.common.inner.lock();
        if let Some(subset) = inner.barriers.get(name) {
            return Arc::clone(subset);
        }
        let barrier = Barrier::new(ranks.len()).with_backoff(self.common.backoff.clone());
        let subset = Arc::new(Subset { name: name.into(), ranks: ranks.to_vec(), barrier });
        for rank in inner.returned.iter() {
            subset.stop_expecting(rank);
        }
        inner.barriers.insert(name.into(), Arc::clone(&subset));
        subset
    }
}

/// One member's handle on a barrier for part of its team. From [`Team::named_barrier`].
///
/// ```
/// tussah::team(4, |team| {
///     let alone: tussah::team::NamedBarrier<'_> = team.named_barrier("first", [0]);
///     team.master(|| alone.wait());
/// });
/// ```
pub struct NamedBarrier<'a> {
    team: &'a Team<'a>,
    subset: Arc<Subset>,
}

impl NamedBarrier<'_> {
    /// As [`Team::barrier`], among this barrier's ranks. It may stand inside a construct that holds
    /// no other member up.
    ///
    /// # Panics
    ///
    /// If this member is not among the ranks, or is in a critical or ordered section.
    ///
    /// ```
    /// use tussah::team::Outcome;
    ///
    /// tussah::team(4, |team| {
    ///     let pair = 0..team.size().min(2);
    ///     if pair.contains(&team.rank()) {
    ///         assert_eq!(team.named_barrier("pair", pair).wait(), Outcome::Complete);
    ///     }
    /// });
    /// ```
    #[track_caller]
    pub fn wait(&self) -> Outcome {
        let rank = self.team.rank();
        let Subset { name, ranks, barrier } = &*self.subset;
        assert!(
            self.subset.has(rank),
            "too many waiters: rank {rank} came to the barrier {name:?}, which is for {ranks:?}",
        );
        self.team.assert_holds_nobody_up("a named barrier");
        if self.team.is_cancelled() {
            // The member that stopped the team may not have got to this barrier yet.
            barrier.cancel();
        }
        self.team.meet(barrier)
    }
}

impl fmt::Debug for NamedBarrier<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NamedBarrier")
            .field("name", &self.subset.name)
            .field("ranks", &self.subset.ranks)
            .finish_non_exhaustive()
    }
}
