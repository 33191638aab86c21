//! rayon's thread indices: who has each, and the broadcasts that are queued for it.
//!
//! A piece of work takes an index when it first asks for one, and has it until it ends. Worker `i`
//! takes index `i`, so a program that uses only rayon sees fixed indices. With tussah's callers and
//! spares there can be more threads than indices. So a thread *lends* its index while it waits, and
//! each index has a stack of holders, of which only the top one can be running.
//!
//! A borrower may come to wait for its lender, as at a team's barrier. So a holder that wants to go on
//! does not wait for those above it to end: it moves to the top if the top one would lend to it.

use std::collections::VecDeque;

use crossbeam_utils::CachePadded;
use tussah_sync::WaitSet;

use crate::scheduler::queue::injector::DetachedTask;
use crate::scheduler::queue::latch::CallId;
use crate::scheduler::slot::ancestry::Ancestry;
use crate::shim::atomic::Ordering::Relaxed;
use crate::shim::atomic::{AtomicBool, AtomicUsize};
use crate::shim::{Mutex, MutexGuard, lock, this_thread};

/// Who may borrow an index, apart from its holder's own thread and a broadcast.
#[derive(Clone, Copy)]
pub(crate) enum Loan {
    /// `lending` says why, and when others may have it too.
    ToDescendants(CallId),
    ToAnyone,
}

#[derive(Clone, Copy)]
pub(crate) struct Holder {
    pub(crate) thread: usize,
    pub(super) loan: Option<Loan>,
}

/// The ancestry of stolen work that waits for something other than its descendants.
pub(crate) struct BlockedWork(pub(super) Ancestry);

// SAFETY: its links are never written, and other threads only read them.
unsafe impl Send for BlockedWork {}

#[derive(Default)]
struct Index {
    holders: Vec<Holder>,
    /// Each with the `this_thread` of a caller that may run it in place of a busy worker, or zero.
    broadcasts: VecDeque<(DetachedTask, usize)>,
}

impl Index {
    fn has_runnable_broadcast(&self) -> bool {
        !self.broadcasts.is_empty() && self.holders.last().is_none_or(|top| top.loan.is_some())
    }

    fn hold(&mut self) {
        self.holders.push(Holder { thread: this_thread(), loan: None });
    }
}

pub(crate) struct Indices {
    all: Box<[CachePadded<Mutex<Index>>]>,
    /// The broadcasts in all queues. `Relaxed`: a fence follows each rise.
    broadcasts: AtomicUsize,
    /// Whether any has been held, so that the program may keep things by index or by thread.
    /// `Relaxed`: it is a hint.
    are_used: AtomicBool,
    /// Keeps broadcasts in one order in all queues.
    posting: Mutex<()>,
    /// Threads that wait to take an index, or to get one back.
    pub(crate) waiters: WaitSet,
}

impl Indices {
    pub(crate) fn new(count: usize) -> Self {
        let (broadcasts, are_used, posting, waiters) = Default::default();
        let all = (0..count).map(|_| CachePadded::default()).collect();
        Self { all, broadcasts, are_used, posting, waiters }
    }

    pub(crate) fn len(&self) -> usize {
        self.all.len()
    }

    pub(crate) fn are_used(&self) -> bool {
        self.are_used.load(Relaxed)
    }

    fn get(&self, index: usize) -> MutexGuard<'_, Index> {
        if !self.are_used() {
            self.are_used.store(true, Relaxed);
        }
        lock(&self.all[index])
    }

    /// Whether this thread `may` have `index`, given its top holder. If so, and it `takes`, it
    /// does.
    pub(crate) fn offer(
        &self,
        index: usize,
        may: impl FnOnce(Option<Holder>) -> bool,
        takes: bool,
    ) -> bool {
        let mut index = self.get(index);
        let may = may(index.holders.last().copied());
        if may && takes {
            index.hold();
        }
        may
    }

    /// Only the top holder may call this, and it must then wake those who could use the index.
    pub(crate) fn release(&self, index: usize) {
        self.get(index).holders.pop();
    }

    /// As for `release`.
    pub(crate) fn lend(&self, index: usize, loan: Loan) {
        self.get(index).holders.last_mut().expect("this thread holds it").loan = Some(loan);
    }

    /// Whether this thread can have `index` back from its latest loan, given who `lends` to it. If
    /// so, and it `takes`, it does.
    pub(crate) fn recall(
        &self,
        index: usize,
        lends: impl FnOnce(Holder) -> bool,
        takes: bool,
    ) -> bool {
        let mut index = self.get(index);
        let own = index.holders.iter().rposition(|holder| holder.thread == this_thread());
        let own = own.expect("this thread has lent it");
        let may = index.holders[own + 1..].last().copied().is_none_or(lends);
        if may && takes {
            index.holders.remove(own);
            index.hold();
        }
        may
    }

    #[inline]
    pub(crate) fn has_broadcasts(&self) -> bool {
        self.broadcasts.load(Relaxed) > 0
    }

    /// Queues a task for each index. `make` must run no user code.
    pub(crate) fn post(&self, mut make: impl FnMut() -> DetachedTask, stand_in: usize) {
        let _in_order = lock(&self.posting);
        self.broadcasts.fetch_add(self.len(), Relaxed);
        (0..self.len()).for_each(|index| self.get(index).broadcasts.push_back((make(), stand_in)));
    }

    /// If a broadcast for `index` could begin, says whether this thread is a stand-in for any
    /// there.
    pub(crate) fn runnable_broadcast(&self, index: usize) -> Option<bool> {
        let index = self.get(index);
        let is_stand_in = || index.broadcasts.iter().any(|&(_, thread)| thread == this_thread());
        index.has_runnable_broadcast().then(is_stand_in)
    }

    /// Takes the oldest broadcast for `index`, and with it the index.
    pub(crate) fn take_broadcast(&self, index: usize) -> Option<DetachedTask> {
        let mut index = Some(self.get(index)).filter(|index| index.has_runnable_broadcast())?;
        index.hold();
        self.broadcasts.fetch_sub(1, Relaxed);
        Some(index.broadcasts.pop_front()?.0)
    }
}
