//! Open jobs that a call waits for: a scope, a broadcast, or a call that is handed over.

use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicUsize, fence};

use crossbeam_utils::CachePadded;

use super::enter::{Standing, open_slot};
use super::queues::{Fifos, Order, SendPointer};
use crate::scheduler::context::Guest;
use crate::scheduler::latch::CallId;
use crate::scheduler::registry::Registry;
use crate::scheduler::slot::Slot;
use crate::scheduler::task_queue::Task;
use crate::scheduler::unwind::{FirstPanic, Payload, catch};
use crate::scheduler::wait::{self, Help};

pub(crate) struct GroupCore<'a> {
    registry: &'a Registry,
    fifos: Option<Fifos>,
    /// Where the owner waits.
    slot: &'a Slot,
    unfinished: CachePadded<AtomicUsize>,
    panic: FirstPanic,
}

impl GroupCore<'_> {
    /// Calls `body` on this thread with a new group in `registry`, and waits for its jobs. Returns
    /// the first panic among them all.
    pub(crate) fn run(
        registry: &Registry,
        order: Order,
        body: &mut dyn FnMut(&GroupCore<'_>),
    ) -> Option<Payload> {
        let mut run_in = |slot: &Slot, help| {
            let fifos = (order == Order::Fifo).then(|| Fifos::new(registry.num_desks()));
            let (unfinished, panic) = (CachePadded::default(), FirstPanic::default());
            let mut group = GroupCore { registry, fifos, slot, unfinished, panic };
            group.catching(|| body(&group));
            // Acquire: pairs with the Release in `finish`, for all that the jobs did.
            wait::until(slot, CallId::of(&group), help, &|| group.unfinished.load(Acquire) == 0);
            group.panic.take()
        };
        // SAFETY: the references stay within this call.
        let mut run_here = || match unsafe { open_slot() } {
            // A thread of another pool goes on serving that.
            Some(slot) => run_in(slot, Help::Open),
            None => run_in(Guest::in_new_slot(registry).slot(), Help::AtHomeOnly),
        };
        if registry.standing() == Standing::Beside { registry.mix_in(run_here) } else { run_here() }
    }

    /// Queues `job`, which gets a pointer to this group.
    ///
    /// # Safety
    ///
    /// What the job borrows must outlive the group.
    #[inline]
    pub(crate) unsafe fn spawn(&self, job: impl FnOnce(*const ()) + Send) {
        // Relaxed: the queue carries this to the job's end, and the spawner's own end comes later.
        self.unfinished.fetch_add(1, Relaxed);
        // SAFETY: the group waits for the job, and the caller answers for what that borrows.
        unsafe { self.registry.push_open(self.counted(job), self.fifos.as_ref()) };
    }

    /// Has each desk call `job`, with a pointer to this group.
    ///
    /// # Safety
    ///
    /// As for `spawn`.
    pub(crate) unsafe fn broadcast(&self, job: impl Fn(*const ()) + Send + Sync) {
        let job = Arc::new(job);
        // Relaxed: as in `spawn`.
        self.unfinished.fetch_add(self.registry.num_desks(), Relaxed);
        let make = || {
            let job = Arc::clone(&job);
            self.counted(move |group| job(group))
        };
        // SAFETY: as in `spawn`.
        unsafe { self.registry.post(make) };
    }

    /// Wraps a `job` that has been counted.
    #[inline]
    fn counted(&self, job: impl FnOnce(*const ()) + Send) -> Task {
        let group = SendPointer(ptr::from_ref(self));
        Task::new(move |_| {
            // SAFETY: the group waits until `finish` below.
            unsafe { &*group.get() }.catching(|| job(group.get().cast()));
            // SAFETY: this job is counted, and ends once.
            unsafe { Self::finish(group.get()) };
        })
    }

    /// It takes a pointer, since the owner may free the group before this returns.
    ///
    /// # Safety
    ///
    /// The group must count a job that has ended, for which this has not been called.
    unsafe fn finish(group: *const Self) {
        // SAFETY: the group is alive until the count below.
        let (slot, registry) = unsafe { ((*group).slot, (*group).registry) };
        // This thread keeps the group's pool alive, but nothing else would keep the owner's.
        let _owners_pool = (!ptr::eq(slot.registry(), registry)).then(|| slot.registry().share());
        // SAFETY: the group is not touched after this.
        // Release: pairs with the Acquire in `run`.
        if unsafe { (*group).unfinished.fetch_sub(1, Release) } == 1 {
            // Pairs with the fence in `Sleeper::sleep_unless`.
            fence(SeqCst);
            slot.sleeper.wake(CallId::of(group));
        }
    }

    #[inline]
    fn catching(&self, body: impl FnOnce()) {
        if let Err(payload) = catch(body) {
            self.panic.record(payload);
        }
    }
}
