//! The barrier's protocol: arriving, ending a round, and breaking.
//!
//! An arrival is one compare-and-swap, and the last one also opens the next round. So a round has
//! either ended or been broken, the same for all its parties, and more threads than parties simply
//! fall into later rounds.

use super::state::State;
use super::{BrokenBarrier, Round};
use crate::shim::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use crate::shim::atomic::{AtomicU64, AtomicUsize};
use crate::{Backoff, WaitSet};

#[derive(Debug)]
pub(super) struct Rounds {
    state: AtomicU64,
    /// Those who have not left. `Relaxed`: a leaver arrives next, which carries it to the leader.
    parties: AtomicUsize,
    initial_parties: usize,
    waiters: WaitSet,
}

impl Rounds {
    pub(super) fn new(parties: usize) -> Self {
        let state = State { generation: 0, short: false, broken: None, missing: parties };
        Self {
            state: AtomicU64::new(state.pack()),
            parties: AtomicUsize::new(parties),
            initial_parties: parties,
            waiters: WaitSet::new(),
        }
    }

    /// Counts an arrival, unless the barrier is broken. Returns the state that it found.
    #[inline]
    #[track_caller]
    pub(super) fn arrive(&self) -> State {
        let before = self.transition(|state| match state.missing {
            0 => None,
            1 => {
                let missing = self.parties.load(Relaxed);
                let generation = state.generation.wrapping_add(1);
                Some(State { generation, short: missing < self.initial_parties, missing, ..state })
            }
            missing => Some(State { missing: missing - 1, ..state }),
        });
        let is_in_use = before.missing > 0 || before.broken.is_some();
        assert!(is_in_use, "too many waiters: every party has left this Barrier");
        if before.missing == 1 {
            self.waiters.notify_all();
        }
        before
    }

    #[track_caller]
    pub(super) fn leave(&self) {
        let left = self.parties.fetch_update(Relaxed, Relaxed, |parties| parties.checked_sub(1));
        assert!(left.is_ok(), "more threads left this Barrier than it has parties");
        self.arrive();
    }

    /// How the round has ended for the arrival that found `arrived`, if it has.
    #[inline]
    pub(super) fn outcome(&self, arrived: State) -> Option<Result<Round, BrokenBarrier>> {
        let now = self.state();
        // A round that ended before the barrier broke still counts.
        if now.generation == arrived.generation {
            return now.broken.map(Err);
        }
        let (generation, leader) = (arrived.generation, arrived.missing == 1);
        Some(Ok(Round { generation, leader, short: now.short }))
    }

    #[inline]
    pub(super) fn wait(&self, arrived: State, backoff: Backoff) -> Result<Round, BrokenBarrier> {
        let mut outcome = None;
        self.waiters.wait_until(backoff, || {
            outcome = self.outcome(arrived);
            outcome.is_some()
        });
        outcome.expect("the wait ends with an outcome")
    }

    pub(super) fn break_with(&self, reason: BrokenBarrier) {
        self.transition(|state| Some(State { broken: Some(reason), ..state }));
        self.waiters.notify_all();
    }

    #[inline]
    pub(super) fn state(&self) -> State {
        // Acquire: pairs with every `transition`, so departure sees what came before each arrival.
        State::unpack(self.state.load(Acquire))
    }

    /// Applies `step` atomically, unless it returns `None` or the barrier is broken. Returns the
    /// state that it was applied to.
    #[inline]
    fn transition(&self, step: impl Fn(State) -> Option<State>) -> State {
        let unless_broken = |word| {
            let state = Some(State::unpack(word)).filter(|state| state.broken.is_none())?;
            step(state).map(State::pack)
        };
        // Release: pairs with the Acquire in `state`. Acquire: pairs with the arrival of a leaver.
        // Loom cannot see the swap's own Acquire, which adds to the load's only if the generation
        // wraps between the two.
        let (Ok(word) | Err(word)) = self.state.fetch_update(AcqRel, Acquire, unless_broken);
        State::unpack(word)
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn the_generation_wraps() {
        let rounds = Rounds::new(2);
        rounds.transition(|state| Some(State { generation: u32::MAX, ..state }));
        let first = rounds.arrive();
        assert_eq!(rounds.outcome(first), None);
        rounds.arrive();
        assert_eq!(rounds.outcome(first).unwrap().unwrap().generation(), u32::MAX);
        assert_eq!(rounds.state(), Rounds::new(2).state());
    }
}
