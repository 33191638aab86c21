//! Matching up the members' calls of loops, `single` and `reduce`.
//!
//! Each member counts those that it has met, and all must meet the same ones in the same order. The
//! first to reach one makes its shared state, which stays open until all have had it. So a
//! member may run any distance ahead through constructs that have no barrier.
//!
//! Barriers are not listed here, which keeps them cheap. A member that takes a construct's
//! closing barrier for a plain one is found out by its count of them, at its next construct or its
//! return.

use std::any::{Any, TypeId};
use std::collections::VecDeque;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::common::Ranks;
use crate::loops::{Options, Schedule};

/// What the members share for a construct, if it needs anything.
pub(super) type State = Option<Arc<dyn Any + Send + Sync>>;

/// All that the members must agree on.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Construct {
    Single { nowait: bool },
    Reduce { of: TypeId, name: &'static str },
    Loop(LoopKind),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct LoopKind {
    pub(super) items: Range<usize>,
    pub(super) schedule: Schedule,
    pub(super) min_len: usize,
    pub(super) max_len: usize,
    pub(super) nowait: bool,
    pub(super) ordered: bool,
    /// The ranks below this have items that are bound to them.
    pub(super) bound_ranks: usize,
}

/// How far one member has come.
#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    pub(super) constructs: u64,
    pub(super) barriers: u64,
}

impl Construct {
    /// Panics if the team cannot do this without `rank`. The others take over the items that are
    /// bound to a rank at the closing barrier, which is too late for an ordered loop.
    fn assert_can_spare(&self, rank: usize) {
        if let Self::Loop(kind) = self {
            assert!(
                !(rank < kind.bound_ranks && (kind.nowait || kind.ordered)),
                "rank {rank} returned without running its items of {self}",
            );
        }
    }
}

impl fmt::Display for Construct {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Single { nowait: false } => f.write_str("`single`"),
            Self::Single { nowait: true } => f.write_str("`single_nowait`"),
            Self::Reduce { name, .. } => write!(f, "a reduction of `{name}`"),
            Self::Loop(LoopKind { items, schedule, min_len, max_len, nowait, ordered, .. }) => {
                write!(f, "the loop over {items:?} ({schedule}")?;
                if *min_len != Options::DEFAULT.min_len {
                    write!(f, ", min_len {min_len}")?;
                }
                if *max_len != Options::DEFAULT.max_len {
                    write!(f, ", max_len {max_len}")?;
                }
                let flag = |set: &bool, name| if *set { name } else { "" };
                write!(f, "{}{})", flag(ordered, ", ordered"), flag(nowait, ", nowait"))
            }
        }
    }
}

#[derive(Default)]
pub(super) struct OpenConstructs {
    /// The constructs that all members have had, and that are no longer in `open`.
    closed: u64,
    open: VecDeque<Entry>,
}

struct Entry {
    construct: Construct,
    /// The barriers that come before it.
    barriers: u64,
    state: State,
    /// The members that have neither had it nor returned.
    expected: usize,
}

impl Entry {
    #[track_caller]
    fn disagree(&self, other: impl fmt::Display) -> ! {
        panic!(
            "the members of a team must meet the same constructs in the same order, but one came \
             to {} where another came to {other}",
            self.construct,
        );
    }
}

impl OpenConstructs {
    /// The state of the construct that a member meets `at` some point, in a team of `size`. The
    /// first member to come calls `make`.
    ///
    /// # Panics
    ///
    /// If it is not the construct that the first member met, or needs one that has `returned`.
    #[track_caller]
    pub(super) fn reach(
        &mut self,
        at: Progress,
        construct: Construct,
        size: usize,
        returned: &Ranks,
        make: &mut dyn FnMut() -> State,
    ) -> State {
        let index = (at.constructs - self.closed) as usize;
        let is_first = index == self.open.len();
        if is_first {
            let construct = construct.clone();
            let expected = size - returned.len();
            self.open.push_back(Entry {
                construct,
                barriers: at.barriers,
                state: make(),
                expected,
            });
        }
        let entry = &mut self.open[index];
        entry.expected -= 1;
        if entry.barriers != at.barriers {
            entry.disagree("a barrier");
        } else if entry.construct != construct {
            entry.disagree(construct);
        } else if is_first {
            for rank in returned.iter() {
                construct.assert_can_spare(rank);
            }
        }
        let state = entry.state.clone();
        while self.open.front().is_some_and(|entry| entry.expected == 0) {
            self.closed += 1;
            self.open.pop_front();
        }
        state
    }

    /// Expects `rank`, which has returned `at` some point, at no later construct.
    ///
    /// # Panics
    ///
    /// If one of those constructs needs the member, or the member has gone past one.
    pub(super) fn stop_expecting(&mut self, rank: usize, at: Progress) {
        for entry in self.open.iter_mut().skip((at.constructs - self.closed) as usize) {
            entry.expected -= 1;
            if entry.barriers < at.barriers {
                entry.disagree("a barrier");
            }
            entry.construct.assert_can_spare(rank);
        }
    }
}
