//! What the members of a team share, and the three ways in which one stops waiting for another.
//!
//! | A member | The others |
//! |---|---|
//! | returns | go on without it: it leaves each barrier that it belongs to |
//! | cancels | return from every wait, now or later |
//! | panics | unwind from every wait, now or later |
//!
//! Many teams never wait for each other. Until one does, a member that returns only sets a bit, and
//! the first member to wait leaves in its name.
//!
//! Only a member can stop the team, and it is at no barrier while it does. So no round of the
//! team's barrier can end between `stopped` and the breaking of that barrier.

use std::collections::BTreeMap;
use std::sync::Arc;

use crossbeam_utils::CachePadded;
use tussah_sync::{Backoff, Barrier, Lock, WaitSet};

use super::constructs::{OpenConstructs, Progress};
use super::named::Subset;
use crate::os::cache;
use crate::scheduler::{FirstPanic, Payload, catch, discard, wait_on};
use crate::shim::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::shim::atomic::{AtomicBool, AtomicU64};

/// The bit of `Common::left_early` that closes it, which the first member to wait sets.
const TRACKING: usize = 63;

pub(super) struct Common {
    pub(super) size: usize,
    pub(super) backoff: Backoff,
    pub(super) barrier: Barrier,
    /// Set by a cancel or a panic, for good.
    pub(super) stopped: AtomicBool,
    /// Set by a panic. `Relaxed`: `stopped` or a broken barrier carries it.
    failed: AtomicBool,
    /// A bit for each low rank that returned before any member could wait for it.
    left_early: AtomicU64,
    panic: FirstPanic,
    /// Members that wait at a barrier, or for their turn in an ordered loop.
    waiters: WaitSet,
    pub(super) inner: CachePadded<Lock<Inner>>,
}

/// The constructs that are in use. No member waits or runs the user's closures under its lock.
#[derive(Default)]
pub(super) struct Inner {
    pub(super) returned: Ranks,
    pub(super) constructs: OpenConstructs,
    pub(super) barriers: BTreeMap<Box<str>, Arc<Subset>>,
    pub(super) sections: BTreeMap<Box<str>, Arc<Section>>,
}

/// A set of ranks, which allocates only past the first 64.
#[derive(Default)]
pub(super) struct Ranks {
    low: u64,
    high: Vec<usize>,
}

/// A critical section. Its members wait in the scheduler, and not for the lock.
#[derive(Default)]
pub(super) struct Section {
    pub(super) lock: Lock<()>,
    pub(super) waiters: WaitSet,
}

impl Ranks {
    fn insert(&mut self, rank: usize) {
        if rank < 64 { self.low |= 1 << rank } else { self.high.push(rank) }
    }

    pub(super) fn len(&self) -> usize {
        self.low.count_ones() as usize + self.high.len()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = usize> {
        let rest = |&bits: &u64| Some(bits & bits.wrapping_sub(1));
        let low = std::iter::successors(Some(self.low), rest).take_while(|&bits| bits != 0);
        low.map(|bits| bits.trailing_zeros() as usize).chain(self.high.iter().copied())
    }
}

impl Common {
    pub(super) fn new(size: usize, backoff: Backoff) -> Self {
        Self {
            size,
            barrier: Barrier::new(size).with_backoff(backoff.clone()),
            stopped: AtomicBool::new(false),
            failed: AtomicBool::new(false),
            left_early: AtomicU64::new(0),
            panic: FirstPanic::default(),
            waiters: WaitSet::new(),
            inner: CachePadded::new(Lock::default().with_backoff(backoff.clone())),
            backoff,
        }
    }

    /// Starts to fetch the word that each member writes as it returns.
    #[inline]
    pub(super) fn prefetch_returns(&self) {
        cache::prefetch(&self.left_early);
    }

    pub(super) fn lock<T>(&self, value: T) -> Lock<T> {
        Lock::new(value).with_backoff(self.backoff.clone())
    }

    #[inline]
    pub(super) fn has_stopped(&self) -> bool {
        // Acquire: pairs with the Release in `stop`.
        self.stopped.load(Acquire)
    }

    /// Whether a team that has stopped did so for a panic.
    pub(super) fn has_failed(&self) -> bool {
        self.failed.load(Relaxed)
    }

    pub(super) fn stop(&self) {
        // Release: pairs with the Acquire in `has_stopped`.
        self.stopped.store(true, Release);
        self.barrier.cancel();
        // Whoever gets a named barrier after this sees `stopped`, and cancels it.
        for subset in self.inner.lock().barriers.values() {
            subset.barrier.cancel();
        }
        self.announce_turn();
    }

    /// Waits in the scheduler, where a worker still runs its broadcasts.
    #[inline]
    pub(super) fn wait_for_turn(&self, may_go: impl Fn() -> bool) {
        wait_on(&self.waiters, &self.backoff, &may_go);
    }

    /// This must follow the end of a turn, and of a barrier's round.
    pub(super) fn announce_turn(&self) {
        self.waiters.notify_all();
    }

    pub(super) fn fail(&self, payload: Payload) {
        self.panic.record(payload);
        self.failed.store(true, Relaxed);
        self.stop();
    }

    /// Each member must call this before it first waits for others, or looks at who has returned.
    pub(super) fn begin_tracking(&self) {
        // Acquire: pairs with the Release in `leave_early`. The barrier then carries that to the
        // rest.
        let before = self.left_early.fetch_or(1 << TRACKING, Acquire);
        if before >> TRACKING == 0 {
            for rank in (Ranks { low: before, high: Vec::new() }).iter() {
                if let Err(payload) = catch(|| self.leave(rank, Progress::default())) {
                    self.fail(payload);
                }
            }
        }
    }

    /// Notes the return of `rank`, which has not called `begin_tracking`.
    pub(super) fn leave_early(&self, rank: usize) {
        // Release: pairs with the Acquire in `begin_tracking`.
        if rank >= TRACKING || self.left_early.fetch_or(1 << rank, Release) >> TRACKING != 0 {
            self.leave(rank, Progress::default());
        }
    }

    /// Goes on without `rank`, which has returned `at` some point.
    pub(super) fn leave(&self, rank: usize, at: Progress) {
        if self.has_stopped() {
            return;
        }
        let mut inner = self.inner.lock();
        inner.returned.insert(rank);
        inner.constructs.stop_expecting(rank, at);
        for subset in inner.barriers.values() {
            subset.stop_expecting(rank);
        }
        drop(inner);
        self.barrier.leave();
        self.announce_turn();
    }

    pub(super) fn into_panic(mut self) -> Option<Payload> {
        let panic = self.panic.take();
        if panic.is_some() {
            // A reduction may have left values of the user's here.
            discard(self);
        }
        panic
    }
}
