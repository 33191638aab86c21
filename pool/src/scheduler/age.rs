//! Which work is oldest.
//!
//! A thief takes older work before newer, because newer work may wait for it: senders that got every
//! thread before their reader would fill its channel and stop. One thread's work is in several
//! places, and these hints put it in order:
//!
//! | Work | Is older than | By |
//! |---|---|---|
//! | a fork | the loops and scopes that began while it was open | `Station::is_behind_a_fork` |
//! | a slot's | that of the further slots which its thread took | `outer` |
//! | a task in the pool's queue | the calls that began later, and its spawner's | `tasks_before` |
//! | a fork | the open jobs that its thread queued later | `forks_before_jobs` |
//!
//! Only the slot's owner writes them, before it publishes the newer work, and that releases them.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::{iter, ptr};

use super::open::Desks;
use super::slot::Slot;
use crate::ambient::Priority;

/// The most outer slots that a thief looks at. Stale hints can form a cycle.
const MOST_OUTER: usize = 8;

#[derive(Default)]
pub(super) struct Age {
    /// The slot of the same pool in which the owner was working when it took this one, or null.
    outer: AtomicPtr<Slot>,
    /// How many tasks had been put in the pool's queue before the slot's work.
    tasks_before: AtomicUsize,
    /// How many forks were open when the owner last queued a job on an empty desk.
    forks_before_jobs: AtomicUsize,
}

impl Slot {
    /// Starts the hints of a slot that this thread has taken while it works in `outer`.
    #[inline]
    pub(super) fn begin_age(&self, outer: Option<&Self>) {
        let outer = outer.filter(|outer| ptr::eq(outer.registry(), self.registry()));
        let outer = outer.map_or(ptr::null(), ptr::from_ref).cast_mut();
        // Searchers keep this line cached for as long as it is not written.
        if self.age.outer.load(Relaxed) != outer {
            // Release: pairs with the Acquire in `outer_slots`, for the slot's making. Loom cannot
            // see it: a slot needs a whole pool, which is too large to model.
            self.age.outer.store(outer, Release);
        }
        self.follow_queued_tasks();
    }

    /// Makes the slot's work newer than every task that has been put in the pool's queue.
    #[inline]
    pub(super) fn follow_queued_tasks(&self) {
        let queued = self.registry().detached.ever_queued();
        if self.age.tasks_before.load(Relaxed) != queued {
            self.age.tasks_before.store(queued, Relaxed);
        }
    }

    /// Makes the open forks older than the jobs on the owner's desk, and all later ones newer.
    #[inline]
    pub(super) fn precede_jobs(&self) {
        self.age.forks_before_jobs.store(self.forks.next_place(), Relaxed);
    }

    /// The slots whose work is older than this one's, from the newest.
    pub(super) fn outer_slots(&self) -> impl Iterator<Item = &Self> {
        // SAFETY: it is null or a slot of the same pool, and so lives as long as this one.
        // Acquire: pairs with the Release in `begin_age`. Loom cannot see it, as there.
        let outer = |slot: &Self| unsafe { slot.age.outer.load(Acquire).as_ref() };
        iter::successors(outer(self), move |slot| outer(slot)).take(MOST_OUTER)
    }

    /// Whether the slot's work is older than every task of normal priority, and every open job, that
    /// a free worker could take.
    pub(super) fn precedes_queued(&self) -> bool {
        let registry = self.registry();
        let detached = &registry.detached;
        let has_jobs = |desks: &Desks| desks.has_holders_jobs() && desks.has_vacancy();
        // Only a call from outside is known not to follow what a worker has queued for itself.
        let precedes_own = || {
            !detached.has_workers_tasks()
                && (!registry.desks.get().is_some_and(has_jobs) || self.precedes_jobs())
        };
        (!registry.offers_detached(Priority::Normal)
            || detached.has_given_out(self.age.tasks_before.load(Relaxed)))
            && (precedes_own() || self.hands_over())
    }

    /// Whether the oldest fork is older than the jobs on the owner's desk.
    pub(super) fn precedes_jobs(&self) -> bool {
        !self.forks.is_empty()
            && self.forks.oldest_place() < self.age.forks_before_jobs.load(Relaxed)
    }
}
