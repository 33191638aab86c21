//! The threads outside a pool that wait for it, oldest first.
//!
//! A [`Request`] is on its thread's stack. That thread does not return while the request is queued,
//! so whoever has the lock may read it, and the calls that it names.

use std::collections::VecDeque;
use std::ptr;

use tussah_sync::WaitSet;

use crate::context::Priority;
use crate::scheduler::queue::job::Job;
use crate::scheduler::queue::lanes::Seq;
use crate::scheduler::queue::latch::CallId;
use crate::scheduler::queue::queued::LogicalTime;
use crate::scheduler::slot::call::Call;
use crate::scheduler::slot::thread_slot::Slot;
use crate::shim::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::shim::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use crate::shim::{Mutex, MutexGuard, lock};

/// What a thread waits for.
#[derive(Clone, Copy)]
pub(crate) enum RequestKind<'a> {
    /// For its turn to work, since that `timestamp`. `grant` tells the thread that it has its turn,
    /// and another thread must call `grant` under the lock.
    Turn { grant: &'a (dyn Fn() + Sync), timestamp: u64 },
    /// For a worker to run its job, which has the ancestry of the slot where it sleeps on `call`.
    /// The `seq` is that of the next task in its queue.
    Worker { slot: &'a Slot, call: CallId, job: *const Job, seq: Seq },
    /// For a detached task to end. It sleeps on the set.
    Task(&'a WaitSet),
}

pub(crate) struct Request<'a> {
    pub(crate) kind: RequestKind<'a>,
    pub(crate) priority: Priority,
    /// The logical time of the pool's injector when the request came.
    pub(crate) injected: usize,
    /// Its number among the pool's calls. `Relaxed`: it is written under the lock.
    pub(crate) number: AtomicU64,
    /// The call in which the thread is working, in another pool, or null.
    pub(crate) outer: *const Call,
    /// Whether it must be served whatever the limit, and whether the pool may start a spare for it.
    /// `Relaxed`: they are written under the lock.
    pub(crate) is_urgent: AtomicBool,
    pub(crate) has_spare: AtomicBool,
    /// Whether it comes back to a worker that is held up in another wait. `Relaxed`: it is written
    /// under the lock.
    pub(crate) is_buried: AtomicBool,
}

impl Request<'_> {
    /// The calls that cannot end before this is served, innermost first.
    pub(crate) fn outer_calls(&self) -> impl Iterator<Item = &Call> {
        // SAFETY: the thread that made the request is working in that call.
        unsafe { Call::and_outer(self.outer) }
    }

    pub(crate) fn came_before(&self, arrivals: u64) -> bool {
        self.number.load(Relaxed) < arrivals
    }

    pub(crate) fn wants_turn(&self) -> bool {
        matches!(self.kind, RequestKind::Turn { .. })
    }

    pub(crate) fn wants_worker(&self) -> bool {
        matches!(self.kind, RequestKind::Worker { .. })
    }
}

struct Queued(*const Request<'static>);

// SAFETY: it stands for a shared reference, through which only atomics are written.
unsafe impl Send for Queued {}

/// The counts are written under the lock. `Relaxed`: a fence follows each rise.
#[derive(Default)]
pub(crate) struct EntryQueue {
    requests: Mutex<VecDeque<Queued>>,
    /// By priority, the requests for a turn and those for a worker.
    turns: [AtomicUsize; 2],
    jobs: [AtomicUsize; 2],
    /// How many requests there have been, and calls that have begun while a thread had detached
    /// tasks queued. It needs no lock.
    arrivals: AtomicU64,
    /// The jobs that come from another pool's work, and those of them that are urgent.
    nested_jobs: AtomicUsize,
    urgent_jobs: AtomicUsize,
}

impl EntryQueue {
    pub(crate) fn lock(&self) -> Requests<'_> {
        Requests { queue: self, requests: lock(&self.requests) }
    }

    /// Whether a thread waits for a turn to do work of at `least` that priority.
    pub(crate) fn has_callers(&self, least: Priority) -> bool {
        self.turns[least as usize..].iter().any(|count| count.load(Relaxed) > 0)
    }

    pub(crate) fn has_jobs(&self, least: Priority) -> bool {
        self.jobs[least as usize..].iter().any(|count| count.load(Relaxed) > 0)
    }

    pub(crate) fn has_nested_jobs(&self) -> bool {
        self.nested_jobs.load(Relaxed) > 0
    }

    /// The number of the next call.
    #[inline]
    pub(crate) fn arrivals(&self) -> u64 {
        // Acquire: pairs with the Release in `next_number`. Loom cannot see it, as there.
        self.arrivals.load(Acquire)
    }

    pub(crate) fn next_number(&self) -> u64 {
        // Release: pairs with the Acquire in `arrivals`, for the tasks that are older than the
        // call.
        // Loom cannot see it, since two calls and a thief are too large to model.
        self.arrivals.fetch_add(1, Release)
    }

    /// The number of the oldest job of at `least` that priority, and that of the next request.
    /// Whatever a thread had published when it made one that `came_before` is then in sight.
    #[inline]
    pub(crate) fn queued_jobs(&self, least: Priority) -> Option<(u64, u64)> {
        let requests = self.has_jobs(least).then(|| self.lock())?;
        let oldest = requests.iter().find(|it| it.wants_worker() && it.priority >= least)?;
        Some((oldest.number.load(Relaxed), self.arrivals()))
    }

    /// The logical time and the timestamp of the arrival of the caller whose turn is next.
    pub(crate) fn next_caller(&self) -> Option<(LogicalTime, u64)> {
        self.lock().iter().filter(|it| self.is_next_in_rank(it)).find_map(|it| {
            let RequestKind::Turn { timestamp, .. } = it.kind else { return None };
            Some((LogicalTime { tasks: it.injected, calls: it.number.load(Relaxed) }, timestamp))
        })
    }

    /// Whether no caller of a higher priority waits.
    pub(crate) fn is_next_in_rank(&self, request: &Request<'_>) -> bool {
        request.priority == Priority::Normal || !self.has_callers(Priority::Normal)
    }

    pub(crate) fn has_urgent_jobs(&self) -> bool {
        self.urgent_jobs.load(Relaxed) > 0
    }
}

/// The queue, under its lock. No user code runs meanwhile.
pub(crate) struct Requests<'a> {
    queue: &'a EntryQueue,
    requests: MutexGuard<'a, VecDeque<Queued>>,
}

impl Requests<'_> {
    /// # Safety
    ///
    /// `request` must stay where it is until it has been removed.
    pub(crate) unsafe fn push(&mut self, request: &Request<'_>) {
        request.number.store(self.queue.next_number(), Relaxed);
        self.count(request, 1);
        self.requests.push_back(Queued(ptr::from_ref(request).cast()));
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Request<'_>> {
        // SAFETY: a request is alive while it is queued.
        self.requests.iter().map(|queued| unsafe { &*queued.0 })
    }

    /// Removes the oldest request that `is_wanted`, if it `is_admitted`, and returns its kind. Each
    /// closure is asked once about a request, so the answers may rest on what changes outside the
    /// lock.
    ///
    /// # Safety
    ///
    /// Unless the request is this thread's, the caller must grant it, and then not use the result.
    pub(crate) unsafe fn take<'w>(
        &mut self,
        is_wanted: impl Fn(&Request<'_>) -> bool,
        is_admitted: impl FnOnce(&Request<'_>) -> bool,
    ) -> Option<RequestKind<'w>> {
        let oldest = self.iter().enumerate().find(|(_, request)| is_wanted(request));
        let (at, _) = oldest.filter(|(_, request)| is_admitted(request))?;
        // SAFETY: its thread waits until the request is granted, or until it has had the lock.
        let request = unsafe { &*self.requests.remove(at)?.0 };
        self.count(request, usize::MAX);
        Some(request.kind)
    }

    /// Takes this thread's `request` back. Returns `false` if another thread has taken it.
    pub(crate) fn cancel(&mut self, request: &Request<'_>) -> bool {
        // SAFETY: the request is this thread's.
        unsafe { self.take(|queued| ptr::addr_eq(queued, request), |_| true) }.is_some()
    }

    /// Marks a `request` of this queue as urgent, and returns whether it was not urgent before.
    pub(crate) fn make_urgent(&self, request: &Request<'_>) -> bool {
        self.count(request, usize::MAX);
        let was_urgent = request.is_urgent.swap(true, Relaxed);
        self.count(request, 1);
        !was_urgent
    }

    /// Adds `step`, which may wrap, to each count that `request` is in.
    fn count(&self, request: &Request<'_>, step: usize) {
        let add =
            |count: &AtomicUsize| count.store(count.load(Relaxed).wrapping_add(step), Relaxed);
        if request.wants_turn() {
            add(&self.queue.turns[request.priority as usize]);
        } else if request.wants_worker() {
            add(&self.queue.jobs[request.priority as usize]);
            if !request.outer.is_null() {
                add(&self.queue.nested_jobs);
            }
            if request.is_urgent.load(Relaxed) {
                add(&self.queue.urgent_jobs);
            }
        }
    }
}
