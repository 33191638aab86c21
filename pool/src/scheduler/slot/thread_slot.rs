//! One thread's place in a pool, where it publishes work.
//!
//! Slots belong to the pool and never move. A worker owns one for life, and a caller for the length
//! of its call. Invariant: **a slot's open forks have its ancestry, and its regions have that but for
//! their own branch.** A thread takes a further slot for work that would break this, so nothing is
//! ever buried under work that its taker may not touch.
//!
//! A thief takes older work before newer, because newer work may wait for it: senders that got
//! every thread before their reader would fill its channel and stop. [`Slot::open_work`] puts one
//! slot's forks and regions in order, its [`Timeline`] places its tasks among them, and its [`Age`]
//! compares all that with the rest.

use std::cell::{Cell, RefCell};
use std::sync::OnceLock;
use std::time::Duration;
use std::{iter, ptr};

use crossbeam_utils::CachePadded;

use super::ancestry::{Ancestry, SharedAncestry};
use super::call::{Call, Concurrency};
use super::deferral::Due;
use super::region::{PartitionTable, Region};
use super::regions::Regions;
use crate::os::clock;
use crate::scheduler::queue::fork_deque::ForkDeque;
use crate::scheduler::queue::injector::LocalTasks;
use crate::scheduler::queue::job::Job;
use crate::scheduler::queue::latch::Sleeper;
use crate::scheduler::queue::timeline::{SharedStamp, Stamp, Timeline};
use crate::shim::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::shim::atomic::{AtomicBool, AtomicPtr, AtomicU16, AtomicUsize};
use crate::tuning::BRIEF_FORK;

/// Forks that a thread can have open before it allocates. Balanced recursion stays below.
const FORK_CAPACITY: usize = if cfg!(loom) { 2 } else { 64 };

/// The most outer slots that a thief looks at. Stale hints can form a cycle.
const MOST_OUTER: usize = 8;

pub(crate) struct Slot {
    pub(crate) forks: CachePadded<ForkDeque<Job, FORK_CAPACITY>>,
    pub(crate) oldest_fork: CachePadded<OldestFork>,
    pub(crate) regions: Regions,
    pub(crate) ancestry: CachePadded<SharedAncestry>,
    pub(crate) sleeper: CachePadded<Sleeper>,
    /// That of a call which enters the pool at this slot.
    pub(crate) call: Call,
    pub(crate) age: Age,
    pub(crate) timeline: CachePadded<Timeline>,
    /// What a worker that has owned the slot has spawned.
    pub(crate) tasks: OnceLock<Box<LocalTasks>>,
    pub(crate) number: usize,
    /// An outside caller writes these in each call, so they are apart from all that others read.
    ownership: CachePadded<(AtomicBool, Private)>,
}

// SAFETY: only the owner gets at the `Private` part, and ownership is passed on with a Release and
// an Acquire. The call's pointer to its pool is only read.
unsafe impl Sync for Slot {}
// SAFETY: as for `Sync`.
unsafe impl Send for Slot {}

/// Hints for thieves.
#[derive(Default)]
pub(crate) struct OldestFork {
    /// Changes whenever it is a new one that is not deferred.
    pub(crate) serial: AtomicU16,
    pub(crate) due: Due,
    /// Whether the last thief of a call's first fork found it too short to repay the steal.
    pub(crate) was_brief: AtomicBool,
}

impl OldestFork {
    /// Notes that the thief of a call's first fork has run it, from that reading of the clock.
    pub(crate) fn note_stolen_since(&self, started: u64) {
        let time = Duration::from_nanos(clock::now().abs_diff(started));
        self.was_brief.store(clock::EXISTS && time < BRIEF_FORK, Relaxed);
    }
}

/// Hints that the owner writes before it publishes the newer work, which releases them.
#[derive(Default)]
pub(crate) struct Age {
    /// The slot of the same pool in which the owner was working when it took this one, or null.
    pub(crate) outer: AtomicPtr<Slot>,
    /// The moment of the pool's injector at which the slot's work began.
    pub(crate) began: AtomicUsize,
    /// The number of the slot that has the tasks which the owner spawns, if it is a worker.
    pub(crate) home: AtomicUsize,
    /// The stamp of its oldest task in another slot's scope, tagged with that region. Whoever takes
    /// the task moves this on.
    pub(crate) task_elsewhere: SharedStamp,
}

/// What only a slot's owner touches.
pub(crate) struct Private {
    /// The thread's current slot when it took this one, in any pool, or null.
    pub(crate) previous: Cell<*const Slot>,
    /// Whether searchers look at the slot.
    pub(crate) is_listed: Cell<bool>,
    /// Whether the thread has been counted as one of the pool's callers for this slot.
    pub(crate) is_counted: Cell<bool>,
    /// Whether the thread has left the slot's call while it blocks.
    pub(crate) has_left_call: Cell<bool>,
    /// The thread index that the slot's work has taken, and has not lent out.
    pub(crate) index: Cell<Option<usize>>,
    /// Those that no loop is using. A loop moves one onto its stack, and a table is large.
    #[expect(clippy::vec_box)]
    pub(crate) partitions: RefCell<Vec<Box<PartitionTable>>>,
}

/// A slot's oldest fork, or one of its regions that invites. All of it is a hint.
#[derive(Clone, Copy)]
pub(crate) struct OpenWork<'a> {
    pub(crate) slot: &'a Slot,
    /// `None` for the fork.
    pub(crate) region: Option<&'a Region>,
}

impl<'a> OpenWork<'a> {
    pub(crate) fn due(self) -> &'a Due {
        self.region.map_or(&self.slot.oldest_fork.due, |region| &region.due)
    }

    /// It is the true one if it is read while the work is pinned.
    pub(crate) fn ancestry(self) -> Ancestry {
        let ancestry = self.slot.ancestry.get();
        // SAFETY: a slot that has had open work has been used, and this one is borrowed.
        self.region.map_or(ancestry, |it| unsafe { it.branch.on(ancestry).lent_by(&it.lends) })
    }

    pub(crate) fn concurrency(self) -> Concurrency<'a> {
        // SAFETY: as in `ancestry`.
        unsafe { self.ancestry().concurrency() }
    }

    /// That of the fork or the next task, on this slot's timeline. A loop has none, since it promises
    /// no order among its items. Nor has a fork that is newer than every task.
    pub(crate) fn stamp(self) -> Option<Stamp> {
        let (Slot { forks, timeline, .. }, place) = (self.slot, || self.slot.forks.oldest_place());
        let of_fork = || timeline.of_fork(Some(place()).filter(|&place| forks.is_marked(place))?);
        let own = |(spawner, stamp)| (spawner as usize == self.slot.number).then_some(stamp);
        self.region.map_or_else(of_fork, |region| region.next_task.get().and_then(own))
    }

    /// Whether this is known to have been published before `other`, of the same slot.
    pub(crate) fn precedes(self, other: Self) -> bool {
        other.stamp().is_some_and(|other| self.stamp().is_some_and(|own| own.precedes(other)))
    }

    pub(crate) fn is(self, other: Self) -> bool {
        self.region.map(ptr::from_ref) == other.region.map(ptr::from_ref)
    }
}

impl Slot {
    /// Makes the slot with that `number` in `pool`, which must be at its final address.
    pub(crate) fn new(pool: *const (), number: usize) -> Self {
        let (oldest_fork, ancestry, sleeper, age, tasks) = Default::default();
        let (is_listed, is_counted, has_left_call, index, partitions) = Default::default();
        let private = Private {
            previous: Cell::new(ptr::null()),
            is_listed,
            is_counted,
            has_left_call,
            index,
            partitions,
        };
        Self {
            forks: CachePadded::new(ForkDeque::new()),
            oldest_fork,
            regions: Regions::new(),
            ancestry,
            sleeper,
            call: Call::new(pool),
            age,
            timeline: CachePadded::new(Timeline::new()),
            tasks,
            number,
            ownership: CachePadded::new((AtomicBool::new(false), private)),
        }
    }

    /// To any thread but the owner it is a hint.
    #[inline]
    pub(crate) fn is_owned(&self) -> bool {
        self.ownership.0.load(Relaxed)
    }

    #[inline]
    pub(crate) fn try_own(&self) -> bool {
        // Acquire: pairs with the Release in `disown`, for the state that only an owner touches.
        !self.is_owned() && self.ownership.0.compare_exchange(false, true, Acquire, Relaxed).is_ok()
    }

    /// # Safety
    ///
    /// Only the owner may call this.
    #[inline]
    pub(crate) unsafe fn disown(&self) {
        // Release: pairs with the Acquire in `try_own`.
        self.ownership.0.store(false, Release);
    }

    /// # Safety
    ///
    /// Only the owner may call this, and it may use the result only while it is the owner.
    #[inline]
    pub(crate) unsafe fn private(&self) -> &Private {
        &self.ownership.1
    }

    /// To any thread but the owner it is a hint.
    pub(crate) fn has_no_open_work(&self) -> bool {
        self.forks.is_empty() && self.regions.none_reserved()
    }

    /// Whether the owner may give this slot that `ancestry`.
    pub(crate) fn can_take(&self, ancestry: Ancestry) -> bool {
        self.forks.is_empty()
            && (self.regions.none_reserved() || ancestry.has_root_of(self.ancestry.get()))
    }

    /// The timeline, brought up to date for a task or a call. Only the owner may call this.
    #[inline]
    pub(crate) fn stamp_forks(&self) -> &Timeline {
        self.forks.mark_new(|place| self.timeline.stamp_fork(place));
        &self.timeline
    }

    pub(crate) fn has_tasks(&self) -> bool {
        self.tasks.get().is_some_and(|tasks| !tasks.is_empty())
    }

    /// All that a thief could take here, oldest first. After a `SeqCst` fence it misses nothing that
    /// has been announced.
    pub(crate) fn open_work(&self) -> impl Iterator<Item = OpenWork<'_>> {
        let (mut has_fork, mut regions) =
            (self.forks.is_open(), self.regions.inviting().peekable());
        iter::from_fn(move || {
            let region = regions.next_if(|region| {
                !has_fork || region.forks_before.load(Relaxed) as usize <= self.forks.oldest_place()
            });
            (region.is_some() || std::mem::take(&mut has_fork))
                .then_some(OpenWork { slot: self, region })
        })
    }

    /// The same thread's slots whose work is older than this one's, from the newest.
    pub(crate) fn outer_slots(&self) -> impl Iterator<Item = &Self> {
        // SAFETY: it is null or a slot of the same pool, and so lives as long as this one.
        // Acquire: pairs with the Release in `SlotGuard::take`, for the slot's making. Loom cannot
        // see it, since slots are made under a `OnceLock`.
        let outer = |slot: &Self| unsafe { slot.age.outer.load(Acquire).as_ref() };
        iter::successors(outer(self), move |slot| outer(slot)).take(MOST_OUTER)
    }
}
