//! A *slot* is where one thread publishes its work in a pool.
//!
//! Slots belong to the pool and never move. A worker owns one for life, and a caller for the length
//! of its call. Invariant: **a slot's open forks have its ancestry, and its regions have that but
//! for their own branch.** A thread takes a further slot for work that would break this, so nothing
//! is ever buried under work that its thief may not touch.
//!
//! A thief takes older work before newer, because newer work may wait for it: senders that got
//! every thread before their reader would fill its channel and stop. A thread's slots in one pool
//! are nested, and the outermost, its *root*, has all its tasks. [`Slot::open_work`] puts one
//! slot's forks and regions in order, their sequence numbers place them among the tasks, and the
//! slot's [`Age`] compares all that with the rest.

use std::cell::{Cell, RefCell};
use std::ptr::NonNull;
use std::{iter, ptr};

use crossbeam_utils::CachePadded;

use super::age::{Age, Overtaken};
use super::ancestry::{Ancestry, SharedAncestry};
use super::call::{Call, Concurrency, Owner};
use super::deferral::Due;
use super::nest::{Nest, Nested};
use super::oldest_fork::OldestFork;
use super::region::{Body, PartitionTable, Region, RegionKind};
use super::regions::Regions;
use crate::scheduler::queue::fork_deque::ForkDeque;
use crate::scheduler::queue::injector::Fifo;
use crate::scheduler::queue::job::Job;
use crate::scheduler::queue::lanes::{Head, Seq};
use crate::scheduler::queue::latch::Sleeper;
use crate::scheduler::queue::queued::Queued;
use crate::scheduler::queue::ref_count::RefCount;
use crate::scheduler::queue::task_queue::{Scope, TaskQueue};
use crate::shim::atomic::AtomicBool;
use crate::shim::atomic::Ordering::{Acquire, Relaxed, Release};

/// Forks that a thread can have open before it allocates. Balanced recursion stays below.
const FORK_CAPACITY: usize = if cfg!(loom) { 2 } else { 64 };

pub(crate) struct Slot {
    pub(crate) forks: CachePadded<ForkDeque<Job, FORK_CAPACITY>>,
    pub(crate) oldest_fork: CachePadded<OldestFork>,
    pub(crate) regions: Regions,
    pub(crate) ancestry: CachePadded<SharedAncestry>,
    pub(crate) sleeper: CachePadded<Sleeper>,
    /// The state of a call which enters the pool at this slot.
    pub(crate) call: Call,
    pub(crate) age: Age,
    nest: Nest<Self>,
    /// The tasks that a thread has spawned while this was its root. They may still be here after
    /// the thread has given the slot up.
    pub(crate) tasks: TaskQueue<ScopeRef, Queued>,
    /// The thread's detached tasks that start oldest first. They have placeholders in `tasks`.
    pub(crate) fifo: Fifo,
    pub(crate) number: usize,
    /// Whether the slot is owned, and what only its owner touches. An outside caller writes these
    /// in each call, so they are apart from all that others read.
    ownership: CachePadded<(AtomicBool, Private)>,
}

// SAFETY: only the owner gets at the `Private` part, and ownership is passed on with a Release and
// an Acquire. The call's pointer to its pool is only read. The tasks are `Send`, and their scopes
// stand for shared references into the pool.
unsafe impl Sync for Slot {}
// SAFETY: as for `Sync`.
unsafe impl Send for Slot {}

pub(crate) type QueuedHead<'a> = Head<'a, ScopeRef, Queued>;

/// Names a scope by its region and the slot which has the region. Both last as long as their pool.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct ScopeRef(NonNull<Region>, NonNull<Slot>);

impl ScopeRef {
    /// # Safety
    ///
    /// The `region` must be one of that `slot`, and the result may be used only with slots of the
    /// same pool.
    #[inline]
    pub(crate) unsafe fn new(slot: &Slot, region: &Region) -> Self {
        Self(region.into(), slot.into())
    }

    #[inline]
    pub(crate) fn as_work(self, _in_the_pool: &Slot) -> OpenWork<'_> {
        // SAFETY: both last as long as the pool, and so as long as any other slot of that.
        unsafe { OpenWork { slot: self.1.as_ref(), region: Some(self.0.as_ref()) } }
    }

    #[inline]
    fn count(&self) -> &RefCount<Body> {
        // SAFETY: only a queue calls this, which is in a slot of the same pool.
        &unsafe { self.0.as_ref() }.count
    }
}

impl Scope for ScopeRef {
    #[inline]
    fn has_lanes(self) -> bool {
        self.count().is_inviting()
    }

    #[inline]
    fn add_lane(self) {
        self.count().add_lane();
    }

    #[inline]
    fn remove_lane(self) {
        self.count().remove_lane();
    }
}

/// What only a slot's owner touches.
pub(crate) struct Private {
    /// The thread's current slot when it took this one, in any pool, or null.
    pub(crate) previous: Cell<*const Slot>,
    /// The slot that it had taken last, whether or not that was current.
    pub(crate) held_before: Cell<*const Slot>,
    /// Whether its bit is set in the bitmap of roots.
    pub(crate) is_listed: Cell<bool>,
    /// Whether the thread has been counted as one of the pool's callers for this slot.
    pub(crate) is_counted: Cell<bool>,
    /// The request with which it waits for its turn here, or null.
    pub(crate) request: Cell<*const ()>,
    /// Whether the thread has left the slot's call while it blocks.
    pub(crate) has_left_call: Cell<bool>,
    /// The thread index that the slot's work has taken, and has not lent out.
    pub(crate) index: Cell<Option<usize>>,
    /// The tables that no loop is using. They are boxed because a loop moves one onto its stack,
    /// and a table is large.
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
    pub(crate) fn is_a(self, kind: RegionKind) -> bool {
        self.region.is_some_and(|region| region.is(kind))
    }

    pub(crate) fn due(self) -> &'a Due {
        self.region.map_or(&self.slot.oldest_fork.due, |region| &region.due)
    }

    /// The work's ancestry. It is the true one if it is read while the work is pinned.
    pub(crate) fn ancestry(self) -> Ancestry {
        let ancestry = self.slot.ancestry.get();
        // SAFETY: a slot that has had open work has been used, and this one is borrowed.
        self.region.map_or(ancestry, |it| unsafe { it.branch.on(ancestry).lent_by(&it.lends) })
    }

    pub(crate) fn concurrency(self) -> Concurrency<'a> {
        // SAFETY: as in `ancestry`.
        unsafe { self.ancestry().concurrency() }
    }

    /// The work's sequence number. It is no later than that of any task which the thread has
    /// spawned since. A fork that no task has followed has none.
    pub(crate) fn seq(self) -> Option<Seq> {
        match self.region {
            Some(region) => Some(region.seq.load(Relaxed)),
            None => self.slot.forks.oldest_seq(),
        }
    }

    pub(crate) fn is(self, other: Self) -> bool {
        self.region.map(ptr::from_ref) == other.region.map(ptr::from_ref)
    }
}

impl Slot {
    /// Makes the slot with that `number` in `pool`, which must be at its final address.
    pub(crate) fn new(pool: *const (), number: usize) -> Self {
        let private = Private {
            previous: Cell::new(ptr::null()),
            held_before: Cell::new(ptr::null()),
            is_listed: Cell::new(false),
            is_counted: Cell::new(false),
            request: Cell::new(ptr::null()),
            has_left_call: Cell::new(false),
            index: Cell::new(None),
            partitions: RefCell::default(),
        };
        Self {
            forks: CachePadded::new(ForkDeque::new()),
            oldest_fork: CachePadded::default(),
            regions: Regions::new(),
            ancestry: CachePadded::default(),
            sleeper: CachePadded::default(),
            call: Call::new(pool),
            age: Age::default(),
            nest: Nest::new(),
            tasks: TaskQueue::new(),
            fifo: Fifo::default(),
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

    /// As `try_own`. Searchers look for tasks only in a root, so any other slot must have none.
    #[inline]
    pub(crate) fn try_own_as(&self, is_root: bool) -> bool {
        let is_owner = self.try_own();
        if is_owner && !is_root && !self.tasks.is_empty() {
            // SAFETY: this thread has just become the owner.
            unsafe { self.disown() };
            return false;
        }
        is_owner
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

    /// Whether a root is that of one of the pool's workers. It is a hint.
    pub(crate) fn is_a_workers(&self) -> bool {
        self.call.is_owned_by(Owner::Worker)
    }

    /// To any thread but the owner it is a hint.
    pub(crate) fn has_no_open_work(&self) -> bool {
        self.forks.is_empty() && self.regions.none_reserved()
    }

    /// For a root, all that its thread has published before its task with the number `seq`.
    pub(crate) fn work_before(&self, seq: Seq) -> Overtaken {
        Overtaken { root: self.number, end: seq + 1 }
    }

    /// Whether the owner may give this slot that `ancestry`.
    pub(crate) fn can_take(&self, ancestry: Ancestry) -> bool {
        self.forks.is_empty()
            && (self.regions.none_reserved() || ancestry.has_root_of(self.ancestry.get()))
    }

    /// The forks and regions that a thief could take, oldest first. After a `SeqCst` fence it
    /// misses nothing that has been announced.
    pub(crate) fn open_work(&self) -> impl Iterator<Item = OpenWork<'_>> {
        let mut has_fork = self.forks.is_open();
        let mut regions = self.regions.inviting().peekable();
        iter::from_fn(move || {
            let region = regions.next_if(|region| {
                !has_fork
                    || region.forks_before.load(Relaxed) as usize <= self.forks.oldest_position()
            });
            (region.is_some() || std::mem::take(&mut has_fork))
                .then_some(OpenWork { slot: self, region })
        })
    }
}

impl Nested for Slot {
    #[inline]
    fn nest(&self) -> &Nest<Self> {
        &self.nest
    }

    fn is_idle(&self) -> bool {
        self.forks.is_empty() && self.regions.inviting().next().is_none()
    }
}
