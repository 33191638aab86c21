//! Sections of a loop that run in the order of its items.
//!
//! An item has *passed* once its section has run, or it has ended without one. A section may run
//! when all earlier items have passed. A member reports its items in stretches, and one that is
//! ahead of the turn is kept until the turn reaches it. So an item that skips its section waits for
//! nobody.
//!
//! Every member gets its chunks in ascending order, so the lowest item that has not passed is one
//! that a member is running, or will run without waiting.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use tussah_sync::Lock;

use super::Team;
use super::common::Common;
use crate::shim::atomic::AtomicUsize;
use crate::shim::atomic::Ordering::{Acquire, Relaxed, Release};

pub(super) struct Turns {
    /// The lowest item that has not passed. It is written under `ahead`.
    next: AtomicUsize,
    /// The later stretches that have passed, as start and end. No two are adjacent.
    ahead: Lock<BTreeMap<usize, usize>>,
}

impl Turns {
    pub(super) fn new(common: &Common, first: usize) -> Self {
        Self { next: AtomicUsize::new(first), ahead: common.lock(BTreeMap::new()) }
    }

    /// Notes that `items` have passed. Returns whether that moved the turn.
    pub(super) fn pass(&self, items: Range<usize>) -> bool {
        let mut ahead = self.ahead.lock();
        let end = ahead.remove(&items.end).unwrap_or(items.end);
        let has_turn = self.next.load(Relaxed) == items.start;
        if has_turn {
            // Release: pairs with the Acquire in `has_reached`. The lock has brought in the rest.
            self.next.store(end, Release);
        } else {
            let before = ahead.range(..items.start).next_back();
            let start = before.filter(|(_, end)| **end == items.start).map(|(start, _)| *start);
            ahead.insert(start.unwrap_or(items.start), end);
        }
        has_turn
    }

    pub(super) fn has_reached(&self, index: usize) -> bool {
        // Acquire: pairs with the Release in `pass`, for the earlier sections.
        self.next.load(Acquire) == index
    }
}

/// One member's way through a chunk.
pub(super) struct Place<'a> {
    team: &'a Team<'a>,
    turns: &'a Turns,
    /// The first item of the chunk that has not been reported as passed.
    reported: Cell<usize>,
}

impl<'a> Place<'a> {
    pub(super) fn new(team: &'a Team<'a>, turns: &'a Turns, start: usize) -> Self {
        Self { team, turns, reported: Cell::new(start) }
    }

    pub(super) fn turn(&self, index: usize) -> Turn<'_> {
        Turn { place: self, index }
    }

    /// Reports that the chunk's items before `end` have passed.
    pub(super) fn pass_to(&self, end: usize) {
        let start = self.reported.replace(end);
        if start < end && self.turns.pass(start..end) {
            self.team.common.announce_turn();
        }
    }
}

/// One item's right to an ordered section. An item that has no need of one just drops it.
///
/// ```
/// let evens = std::sync::Mutex::new(Vec::new());
/// tussah::team(4, |team| {
///     let items = team.share(0..7, tussah::Schedule::Interleaved);
///     items.for_each_ordered(|n, turn: tussah::team::Turn<'_>| {
///         if n % 2 == 0 {
///             turn.ordered(|| evens.lock().unwrap().push(n));
///         }
///     });
/// });
/// assert_eq!(evens.into_inner().unwrap(), [0, 2, 4, 6]);
/// ```
pub struct Turn<'a> {
    place: &'a Place<'a>,
    index: usize,
}

impl Turn<'_> {
    /// Waits until every earlier item has run its section or ended, and then runs `body`. In a team
    /// that is cancelled it returns `None` instead.
    ///
    /// # Panics
    ///
    /// Inside a critical section. It also unwinds if another member has panicked.
    ///
    /// ```
    /// tussah::team(4, |team| {
    ///     team.share(0..3, tussah::Schedule::Dynamic).for_each_ordered(|line, turn| {
    ///         turn.ordered(|| println!("line {line}"));
    ///     });
    /// });
    /// ```
    #[track_caller]
    pub fn ordered<R>(self, body: impl FnOnce() -> R) -> Option<R> {
        let Place { team, turns, .. } = self.place;
        let common = team.common;
        team.assert_holds_nobody_up("an ordered section");
        self.place.pass_to(self.index);
        common.wait_for_turn(|| turns.has_reached(self.index) || common.has_stopped());
        if team.is_cancelled() {
            team.give_up();
            return None;
        }
        let result = team.exclusively("an ordered section", body);
        self.place.pass_to(self.index + 1);
        Some(result)
    }
}

impl fmt::Debug for Turn<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Turn").field("index", &self.index).finish_non_exhaustive()
    }
}
