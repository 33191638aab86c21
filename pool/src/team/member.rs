//! One member's view of its team: who it is, the barrier, and cancellation.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::{fmt, panic, thread};

use tussah_sync::Barrier;

use super::Outcome;
use super::common::{Common, Inner, Section};
use super::constructs::{Construct, Progress, State};

/// One member's handle on its [team](crate::team()).
///
/// All members must come to the same barriers, loops, `single`s and reductions, in the same order.
/// So none of those may stand inside another, or inside a section that only some members run; that
/// panics. A member that returns early drops out, and the others go on without it.
///
/// A member may call `join`, loops and the rest of the pool as any code may. It runs no other work
/// while it waits for the team.
///
/// ```
/// let greetings = tussah::team(2, |team: &tussah::Team<'_>| {
///     format!("{} of {}", team.rank(), team.size())
/// });
/// assert!(greetings[0].starts_with("0 of "));
/// ```
///
/// The handle stands for its own thread, so it cannot go into a closure that another may run. Copy
/// the rank out first.
///
/// ```compile_fail,E0277
/// tussah::team(2, |team| tussah::join(|| team.barrier(), || ()));
/// ```
pub struct Team<'team> {
    pub(super) common: &'team Common,
    rank: usize,
    /// `None` until this member has called `begin_tracking`.
    progress: Cell<Option<Progress>>,
    /// Whether the thread is unwinding for a reason outside the team, and for no other.
    began_unwinding: Cell<bool>,
    inside: Cell<Inside>,
    /// The critical sections that this member is in, outermost first.
    pub(super) held: RefCell<Vec<Arc<Section>>>,
}

/// The innermost of what a member is in, by name, where waiting for others would hang.
#[derive(Clone, Copy, Default)]
struct Inside {
    /// Code that the members do not run in step.
    apart: Option<&'static str>,
    /// Code that other members may be waiting to enter.
    exclusive: Option<&'static str>,
}

impl<'team> Team<'team> {
    pub(super) fn new(common: &'team Common, rank: usize) -> Self {
        Self {
            common,
            rank,
            progress: Cell::default(),
            began_unwinding: Cell::new(thread::panicking()),
            inside: Cell::default(),
            held: RefCell::default(),
        }
    }

    /// This member's number, below [`size`](Self::size). The team's caller is 0.
    ///
    /// ```
    /// let ranks = tussah::team(4, |team| team.rank());
    /// assert!(ranks.iter().copied().eq(0..ranks.len()));
    /// ```
    #[inline]
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The number of members, which may be less than was asked for. It never changes.
    ///
    /// ```
    /// let sizes = tussah::team(4, |team| team.size());
    /// assert_eq!(sizes[0], sizes.len());
    /// ```
    #[inline]
    pub fn size(&self) -> usize {
        self.common.size
    }

    /// Waits until every member has come here or returned, or the team is cancelled. Unless it is
    /// cancelled, all that the others wrote before is visible afterwards.
    ///
    /// # Panics
    ///
    /// Inside another construct of the team. It also unwinds if another member has panicked.
    ///
    /// ```
    /// let steps = std::sync::Mutex::new(Vec::new());
    /// tussah::team(4, |team| {
    ///     for step in 0..3 {
    ///         steps.lock().unwrap().push(step);
    ///         team.barrier();
    ///     }
    /// });
    /// assert!(steps.into_inner().unwrap().is_sorted());
    /// ```
    #[inline]
    #[track_caller]
    pub fn barrier(&self) -> Outcome {
        self.assert_in_step("a barrier");
        let at = self.begin_tracking();
        self.progress.set(Some(Progress { barriers: at.barriers + 1, ..at }));
        self.meet(&self.common.barrier)
    }

    /// Cancels the team, for good. Barriers return [`Outcome::Cancelled`] at once, loops start no
    /// further chunk, and `single`, ordered sections and reductions are skipped. No member is
    /// interrupted: each returns when it chooses to.
    ///
    /// ```
    /// use tussah::Schedule;
    ///
    /// let found = tussah::team(4, |team| {
    ///     let mut found = None;
    ///     team.for_each(0..usize::MAX, Schedule::Dynamic, |n| {
    ///         if n == 1234 {
    ///             found = Some(n);
    ///             team.cancel();
    ///         }
    ///     });
    ///     found
    /// });
    /// assert!(found.contains(&Some(1234)));
    /// ```
    pub fn cancel(&self) {
        self.common.stop();
    }

    /// Whether a member has cancelled the team, or has panicked. It is one load.
    ///
    /// ```
    /// tussah::team(4, |team| {
    ///     team.master(|| team.cancel());
    ///     while !team.is_cancelled() {
    ///         std::thread::yield_now();
    ///     }
    /// });
    /// ```
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.common.has_stopped()
    }

    /// Waits at `barrier`, which is the team's or one of its named ones.
    #[inline]
    pub(super) fn meet(&self, barrier: &Barrier) -> Outcome {
        let arrival = barrier.arrive();
        if arrival.is_ready() {
            self.common.announce_turn();
        } else {
            self.common.wait_for_turn(|| arrival.is_ready());
        }
        match arrival.wait() {
            Ok(round) if round.is_short() => Outcome::MemberReturned,
            Ok(_) => Outcome::Complete,
            Err(_) => self.give_up(),
        }
    }

    /// Ends a wait in a team that has stopped. After a panic it unwinds, so that no code runs past
    /// a barrier that was not met, whether or not it looks at the outcome. Only a member that is
    /// unwinding already, where that would abort, is told of a cancel instead.
    #[cold]
    pub(super) fn give_up(&self) -> Outcome {
        if self.common.has_failed() && (!thread::panicking() || self.began_unwinding.take()) {
            // The panic that the caller will get is on record, so this one is discarded.
            panic::resume_unwind(Box::new("another member of the team panicked"));
        }
        Outcome::Cancelled
    }

    /// Prepares this member to wait for others, and returns how far it has come.
    #[inline]
    pub(super) fn begin_tracking(&self) -> Progress {
        if self.progress.get().is_none() {
            self.progress.set(Some(Progress::default()));
            self.common.begin_tracking();
        }
        self.progress.get().unwrap_or_default()
    }

    pub(super) fn leave(&self) {
        match self.progress.get() {
            Some(at) => self.common.leave(self.rank, at),
            None => self.common.leave_early(self.rank),
        }
    }

    /// The state that the members share for their next `construct`, which the first of them makes.
    /// `None` means that the team is cancelled.
    #[track_caller]
    pub(super) fn reach<S: Any + Send + Sync>(
        &self,
        construct: Construct,
        mut make: impl FnMut() -> S,
    ) -> Option<Arc<S>> {
        let state = self.reach_untyped(construct, &mut || Some(Arc::new(make())))?;
        let state = state.and_then(|state| state.downcast().ok());
        Some(state.expect("equal constructs have state of one type"))
    }

    /// As `reach`, for a construct that needs no shared state. Returns whether this member is the
    /// first to come.
    #[track_caller]
    pub(super) fn agree(&self, construct: Construct) -> Option<bool> {
        let mut is_first = false;
        self.reach_untyped(construct, &mut || {
            is_first = true;
            None
        })?;
        Some(is_first)
    }

    #[track_caller]
    fn reach_untyped(
        &self,
        construct: Construct,
        make: &mut dyn FnMut() -> State,
    ) -> Option<State> {
        self.assert_in_step(&construct);
        if self.is_cancelled() {
            self.give_up();
            return None;
        }
        let at = self.begin_tracking();
        self.progress.set(Some(Progress { constructs: at.constructs + 1, ..at }));
        let Inner { constructs, returned, .. } = &mut *self.common.inner.lock();
        Some(constructs.reach(at, construct, self.size(), returned, make))
    }

    /// Runs `body`, which is part of `what` and which the members do not run in step.
    #[inline]
    pub(super) fn apart<R>(&self, what: &'static str, body: impl FnOnce() -> R) -> R {
        self.run_inside(Inside { apart: Some(what), ..self.inside.get() }, body)
    }

    /// Runs `body`, which is part of `what` and which other members may be waiting to enter.
    #[inline]
    pub(super) fn exclusively<R>(&self, what: &'static str, body: impl FnOnce() -> R) -> R {
        self.run_inside(Inside { apart: Some(what), exclusive: Some(what) }, body)
    }

    #[inline]
    fn run_inside<R>(&self, inside: Inside, body: impl FnOnce() -> R) -> R {
        struct Restore<'a>(&'a Cell<Inside>, Inside);
        impl Drop for Restore<'_> {
            fn drop(&mut self) {
                self.0.set(self.1);
            }
        }
        let _restore = Restore(&self.inside, self.inside.replace(inside));
        body()
    }

    #[inline]
    #[track_caller]
    fn assert_in_step(&self, what: impl fmt::Display) {
        if let Some(outer) = self.inside.get().apart {
            panic!("{what} needs the whole team, so it cannot stand inside {outer}");
        }
    }

    #[track_caller]
    pub(super) fn assert_holds_nobody_up(&self, what: &str) {
        if let Some(outer) = self.inside.get().exclusive {
            panic!("{what} waits for other members, so it cannot stand inside {outer}");
        }
    }

    #[track_caller]
    pub(super) fn assert_has_rank(&self, rank: usize) {
        assert!(rank < self.size(), "rank {rank} is out of range for a team of {}", self.size());
    }
}

impl fmt::Debug for Team<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Team")
            .field("rank", &self.rank)
            .field("size", &self.size())
            .finish_non_exhaustive()
    }
}
