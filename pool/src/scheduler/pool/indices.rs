//! rayon's thread indices: who has each, and the broadcasts that are queued for it.
//!
//! A piece of work takes an index when it first asks for one, and has it until it ends, or the
//! `blocking` in which it asked does. Worker `i` takes index `i`, so a program that uses only rayon
//! sees fixed indices. With tussah's callers and spares there can be more threads than indices. So
//! a thread *lends* its index while it waits, and each index has a stack of holders, of which only
//! the top one can be running.
//!
//! A borrower may come to wait for its lender, as at a team's barrier. So a holder that wants to go
//! on does not wait for those above it to end: it moves to the top if the top one would lend to it.

use std::collections::VecDeque;

use crossbeam_utils::CachePadded;
use tussah_sync::WaitSet;

use crate::scheduler::queue::injector::DetachedTask;
use crate::scheduler::queue::latch::CallId;
use crate::scheduler::slot::ancestry::Ancestry;
use crate::shim::atomic::Ordering::Relaxed;
use crate::shim::atomic::{AtomicBool, AtomicUsize};
use crate::shim::{Mutex, MutexGuard, lock, this_thread, thread_cells};

thread_cells! {
    /// How many loans this thread has made, in any pool.
    static LOANS: u64 = 0;
}

pub(super) fn loans_so_far() -> u64 {
    LOANS.get()
}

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
    /// How many loans its thread had made before that one.
    pub(super) earlier_loans: u64,
}

/// Work that waits for something other than its descendants.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct BlockedWork {
    pub(super) ancestry: Ancestry,
    pub(super) thread: usize,
    /// How many of that thread's loans it holds up: those so far, unless it waits within the pool.
    pub(super) loans: u64,
}

// SAFETY: its links are never written, and other threads only read them.
unsafe impl Send for BlockedWork {}

#[derive(Default)]
struct Index {
    holders: Vec<Holder>,
    broadcasts: VecDeque<DetachedTask>,
    /// The `this_thread` of each caller that may run the broadcasts in place of a busy worker, and
    /// how many are queued up to the last that this caller has posted.
    stand_ins: Vec<(usize, usize)>,
}

impl Index {
    fn has_runnable_broadcast(&self) -> bool {
        !self.broadcasts.is_empty() && self.holders.last().is_none_or(|top| top.loan.is_some())
    }

    fn pop_broadcast(&mut self) -> Option<DetachedTask> {
        for (_, left) in &mut self.stand_ins {
            *left -= 1;
        }
        self.stand_ins.retain(|&(_, left)| left > 0);
        self.broadcasts.pop_front()
    }

    fn hold(&mut self) {
        self.holders.push(Holder { thread: this_thread(), loan: None, earlier_loans: 0 });
    }
}

pub(crate) struct Indices {
    all: Box<[CachePadded<Mutex<Index>>]>,
    /// The broadcasts in all queues. `Relaxed`: a fence follows each rise that is news, and the
    /// lock of an index orders any other before its announcement.
    broadcasts: AtomicUsize,
    /// Whether any index has been held, so that the program may keep things by index or by thread.
    /// `Relaxed`: it is a hint.
    are_used: AtomicBool,
    /// Keeps broadcasts in one order in all queues.
    posting: Mutex<()>,
    /// Threads that wait to take an index, or to get one back.
    pub(crate) waiters: WaitSet,
}

impl Indices {
    pub(crate) fn new(count: usize) -> Self {
        Self {
            broadcasts: AtomicUsize::new(0),
            are_used: AtomicBool::new(false),
            posting: Mutex::default(),
            waiters: WaitSet::default(),
            all: (0..count).map(|_| CachePadded::default()).collect(),
        }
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

    /// Whether this thread `may` have `index`, given its top holder. If it may and `takes` is set,
    /// it becomes the top holder.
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

    /// Gives `index` up. Only the top holder may call this, and it must then wake those who could
    /// use the index. Returns whether a broadcast could use it.
    pub(crate) fn release(&self, index: usize) -> bool {
        let mut index = self.get(index);
        index.holders.pop();
        index.has_runnable_broadcast()
    }

    /// Lends `index` out. The caller's duties and the result are as for `release`.
    pub(crate) fn lend(&self, index: usize, loan: Loan) -> bool {
        let mut index = self.get(index);
        let own = index.holders.last_mut().expect("this thread holds it");
        own.earlier_loans = LOANS.replace(LOANS.get() + 1);
        own.loan = Some(loan);
        index.has_runnable_broadcast()
    }

    /// Whether this thread can have `index` back from its latest loan, given who `lends` to it. If
    /// it can and `takes` is set, it becomes the top holder again.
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

    /// Queues a task for each index. `make` must run no user code. Returns whether the caller must
    /// announce them. One that is behind another is announced when the earlier one lets the index
    /// go.
    pub(crate) fn post(&self, mut make: impl FnMut() -> DetachedTask, stands_in: bool) -> bool {
        let _in_order = lock(&self.posting);
        self.broadcasts.fetch_add(self.len(), Relaxed);
        let mut is_news = false;
        for index in 0..self.len() {
            let task = make();
            let Index { broadcasts, stand_ins, .. } = &mut *self.get(index);
            is_news |= broadcasts.is_empty();
            broadcasts.push_back(task);
            if stands_in {
                stand_ins.retain(|&(thread, _)| thread != this_thread());
                stand_ins.push((this_thread(), broadcasts.len()));
            }
        }
        is_news
    }

    /// If a broadcast for `index` could begin, says whether this thread is a stand-in for any
    /// that is queued for that index.
    pub(crate) fn runnable_broadcast(&self, index: usize) -> Option<bool> {
        let index = self.get(index);
        let is_stand_in = || index.stand_ins.iter().any(|&(thread, _)| thread == this_thread());
        index.has_runnable_broadcast().then(is_stand_in)
    }

    /// Takes the oldest broadcast for `index`, and with it the index.
    pub(crate) fn take_broadcast(&self, index: usize) -> Option<DetachedTask> {
        let mut index = self.get(index);
        if !index.has_runnable_broadcast() {
            return None;
        }
        index.hold();
        self.broadcasts.fetch_sub(1, Relaxed);
        index.pop_broadcast()
    }

    /// As `take_broadcast`, for a thread that has the index, and whose work is over. It leaves the
    /// broadcast if a lender may want the index back.
    pub(crate) fn take_further_broadcast(&self, index: usize) -> Option<DetachedTask> {
        let mut index = self.get(index);
        if index.holders.len() != 1 {
            return None;
        }
        let task = index.pop_broadcast()?;
        self.broadcasts.fetch_sub(1, Relaxed);
        Some(task)
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    fn post(indices: &Indices, stands_in: bool) -> bool {
        indices.post(|| DetachedTask::Plain(Box::new(|_| ())), stands_in)
    }

    #[test]
    fn a_caller_stands_in_up_to_its_last_broadcast_and_has_one_entry_for_all() {
        let indices = Indices::new(1);
        for stands_in in [false, true, false, true, false] {
            post(&indices, stands_in);
        }
        assert_eq!(indices.get(0).stand_ins.len(), 1);
        let next = |_| {
            let stands_in = indices.runnable_broadcast(0);
            if indices.take_broadcast(0).is_some() {
                indices.release(0);
            }
            stands_in
        };
        let (yes, no) = (Some(true), Some(false));
        assert_eq!(Vec::from_iter((0..6).map(next)), [yes, yes, yes, yes, no, None]);
    }

    #[test]
    fn a_broadcast_is_announced_by_its_post_or_when_the_index_is_let_go() {
        let indices = Indices::new(2);
        assert_eq!([post(&indices, false), post(&indices, false)], [true, false]);
        assert!(indices.take_broadcast(1).is_some() && indices.lend(1, Loan::ToAnyone));
        assert!(indices.take_broadcast(1).is_some() && post(&indices, false));
        assert!(indices.take_further_broadcast(1).is_none(), "the lender is kept waiting");
        assert!(indices.release(1) && indices.recall(1, |_| false, true));
        assert!(indices.take_further_broadcast(1).is_some() && !indices.release(1));
    }
}
