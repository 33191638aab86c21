//! Queueing open jobs, and taking them.

use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::fence;
use std::{iter, ptr};

use crossbeam_deque::{Injector, Steal};

use super::desk::Desks;
use super::lease::{Lease, lease_in};
use super::{at_desk, enter};
use crate::scheduler::context;
use crate::scheduler::registry::Registry;
use crate::scheduler::task_queue::Task;
use crate::scheduler::unwind::AbortOnUnwind;

/// The order in which a thread runs the jobs that it has queued itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Newest first.
    Lifo,
    /// Oldest first, among those of the same scope. Each still holds a place in the `Lifo` order.
    Fifo,
}

/// A queue for each desk. A job in one has a stand-in on the desk's deque, which runs the oldest.
pub(super) struct Fifos(Box<[Injector<Task>]>);

impl Fifos {
    pub(super) fn new(desks: usize) -> Self {
        Self((0..desks).map(|_| Injector::new()).collect())
    }
}

/// Runs a job, which needs no context and does not unwind.
///
/// # Safety
///
/// It must have been taken from the desks of the pool that this thread is doing open work in.
pub(super) unsafe fn run(job: Task) {
    // SAFETY: whoever queued it keeps what it borrows alive until it has run.
    AbortOnUnwind::around(|| unsafe { job.run(ptr::null()) });
}

/// Repeats `steal` until it has a job or has found none.
pub(super) fn settled(steal: impl FnMut() -> Steal<Task>) -> Option<Task> {
    iter::repeat_with(steal).find(|attempt| !attempt.is_retry())?.success()
}

impl Registry {
    /// Queues `job`: on this thread's desk if it has one, in the order of `fifos` if there are any.
    ///
    /// # Safety
    ///
    /// What the job borrows, and `fifos`, must stay alive until it has run.
    #[inline]
    pub(super) unsafe fn push_open(&self, job: Task, fifos: Option<&Fifos>) {
        let desks = self.desks();
        // SAFETY: the reference stays within this call.
        match (unsafe { lease_in(self) }, fifos) {
            (None, _) => desks.injected.push(job),
            (Some(lease), None) => lease.push(job),
            (Some(lease), Some(fifos)) => {
                let fifo = &fifos.0[lease.index];
                fifo.push(job);
                // The last job may end the scope that owns the queue, so this keeps no reference.
                let fifo = SendPointer(ptr::from_ref(fifo));
                lease.push(Task::new(move |_| {
                    // SAFETY: there are as many stand-ins as jobs, so one has yet to run.
                    let oldest = settled(|| unsafe { &*fifo.get() }.steal());
                    // SAFETY: it is run in place of the stand-in.
                    unsafe { run(oldest.expect("each stand-in has a job")) };
                }));
            }
        }
        // Pairs with the fences in `idle`, and with those of holders that are going to sleep.
        // Loom cannot see the job, which is in a crossbeam queue.
        fence(SeqCst);
        if self.idle.needs_wake(1) && desks.has_vacancy() {
            self.wake(1);
        }
        desks.wake_holders();
    }

    /// Queues a job that no call waits for, and that must not unwind.
    pub(crate) fn spawn_open(&self, job: impl FnOnce() + Send + 'static, order: Order) {
        // SAFETY: the reference stays within this call.
        let has_desk = unsafe { lease_in(self) }.is_some();
        if !self.try_hold() {
            // The workers are exiting, so nobody else would run it.
            return at_desk(self, job);
        }
        let job = Task::new(move |_| {
            job();
            enter::with_current_pool(Self::release);
        });
        let fifos = (order == Order::Fifo).then(|| &self.desks().fifos);
        // SAFETY: the job borrows nothing, and its hold keeps the pool from ending.
        unsafe { self.push_open(job, fifos) };
        if !has_desk && !self.has_a_taker() {
            at_desk(self, || ());
        }
    }
}

pub(super) struct SendPointer<T>(pub(super) *const T);

// SAFETY: it stands for a shared reference.
unsafe impl<T: Sync> Send for SendPointer<T> {}

impl<T> SendPointer<T> {
    /// A closure that named the field would capture only that, which is not `Send`.
    pub(super) fn get(&self) -> *const T {
        self.0
    }
}

impl Desks {
    /// Whether there is a job that any worker at top level could take.
    pub(in crate::scheduler) fn wants_any_worker(&self) -> bool {
        (self.has_injected() || self.has_holders_jobs()) && self.has_vacancy()
            || self.unattended().next().is_some()
    }

    pub(in crate::scheduler) fn has_holders_jobs(&self) -> bool {
        self.desks.iter().any(|desk| !desk.stealer.is_empty())
    }

    pub(in crate::scheduler) fn has_injected(&self) -> bool {
        !self.injected.is_empty()
    }

    /// As `wake_holders`, for a fork or an offer. Only a host may want one that is not open.
    #[inline]
    pub(in crate::scheduler) fn wake_holders_for(&self, is_open: bool) {
        if is_open || self.hosts.load(Relaxed) > 0 {
            self.wake_holders();
        }
    }

    /// Wakes the holders that sleep in open waits. A `SeqCst` fence must separate this from the
    /// publishing of the work. It wakes all, since one that finds its wait over takes nothing.
    #[inline]
    pub(in crate::scheduler) fn wake_holders(&self) {
        if self.sleepers.load(Relaxed) > 0 {
            for desk in &self.desks {
                // SAFETY: it is null or a slot of this pool.
                // Acquire: pairs with the Release in `take_until`, for the slot's making. Loom
                // cannot see it: a slot needs a whole pool, which is too large to model.
                if let Some(slot) = unsafe { desk.asleep_in.load(Acquire).as_ref() } {
                    slot.sleeper.nudge();
                }
            }
        }
    }
}

impl Lease<'_> {
    #[inline]
    fn push(&self, job: Task) {
        self.depth.set(self.depth.get().wrapping_add(1));
        if self.desk().own.is_empty() {
            // SAFETY: the reference stays within this call.
            unsafe { context::current_slot() }.inspect(|slot| slot.precede_jobs());
        }
        self.desk().own.push(job);
    }

    #[inline]
    pub(super) fn pop(&self) -> Option<Task> {
        self.desk().own.pop().inspect(|_| self.depth.set(self.depth.get().wrapping_sub(1)))
    }

    /// A job of this desk's own, or else a broadcast.
    #[inline]
    pub(super) fn take_local(&self) -> Option<Task> {
        self.pop().or_else(|| self.take_mail())
    }

    pub(super) fn steal(&self) -> Option<Task> {
        let (before, after) = self.registry.desks().desks.split_at(self.index);
        // A steal pins the epoch, so look first.
        let victims = || after[1..].iter().chain(before).filter(|desk| !desk.stealer.is_empty());
        settled(|| victims().map(|desk| desk.stealer.steal()).collect())
    }

    pub(super) fn take_injected(&self) -> Option<Task> {
        let injected = &self.registry.desks().injected;
        (!injected.is_empty()).then(|| settled(|| injected.steal()))?
    }
}
