//! Open jobs that a call waits for: a scope, a broadcast, or a call that is handed over.

use std::mem::MaybeUninit;
use std::ptr;
use std::sync::Arc;

use super::enter::{Standing, at_desk_unless, open_slot};
use super::lease::held_desk;
use super::queues::{Fifos, Order, SendPointer};
use super::{mail, waiting};
use crate::scheduler::context::{self, Guest};
use crate::scheduler::latch::{CallId, Countdown};
use crate::scheduler::registry::Registry;
use crate::scheduler::slot::Slot;
use crate::scheduler::task_queue::Task;
use crate::scheduler::unwind::{AbortOnUnwind, FirstPanic, Payload, catch};
use crate::scheduler::wait::{self, Help};

/// What a group is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Scope(Order),
    /// One broadcast, and nothing else.
    Broadcast,
}

pub(crate) struct GroupCore<'a> {
    registry: &'a Registry,
    fifos: Option<Fifos>,
    /// Where the owner waits.
    slot: &'a Slot,
    unfinished: Countdown,
    panic: FirstPanic,
}

impl GroupCore<'_> {
    /// Calls `body` on this thread with a new group in `registry`, and waits for its jobs. Returns
    /// the first panic among them all.
    pub(crate) fn run(
        registry: &Registry,
        kind: Kind,
        body: &mut dyn FnMut(&GroupCore<'_>),
    ) -> Option<Payload> {
        // SAFETY: the references stay within this call.
        let (open, home) = unsafe { (open_slot(), context::home()) };
        // The pool in which this thread must turn to open work for its wait. It does so no sooner,
        // or a body that blocks could have the desk that its jobs need.
        let host = match registry.standing() {
            Standing::Beside => Some(registry),
            _ => home.filter(|_| open.is_none()).map(|home| home.registry),
        };
        let guest = host.or(open.is_none().then_some(registry)).map(Guest::in_new_slot);
        let slot = guest.as_ref().map(Guest::slot).or(open).expect("a thread with none is a guest");
        let fifos = (kind == Kind::Scope(Order::Fifo)).then(|| Fifos::new(registry.num_desks()));
        let (unfinished, panic) = (Countdown::default(), FirstPanic::default());
        let mut group = GroupCore { registry, fifos, slot, unfinished, panic };
        group.catching(|| body(&group));

        let (call, done) = (CallId::of(&group.unfinished), || group.unfinished.is_zero());
        match (&guest, host) {
            (None, _) if ptr::eq(slot.registry(), registry) => {
                wait::until(slot, call, Help::Open, &done);
            }
            // A thread of another pool goes on serving that.
            (None, _) => waiting::help_at_home_until(slot, call, &done),
            (Some(_), None) => wait::until(slot, call, Help::AtHomeOnly, &done),
            (Some(guest), Some(_)) => Self::wait_beside(guest, registry, kind, call, &done),
        }
        group.panic.take()
    }

    /// The wait of a thread that is working for the `guest`'s pool, but not in open work.
    #[inline(never)]
    fn wait_beside(
        guest: &Guest<'_>,
        registry: &Registry,
        kind: Kind,
        call: CallId,
        done: &dyn Fn() -> bool,
    ) {
        let (slot, host) = (guest.slot(), guest.slot().registry());
        let is_own = ptr::eq(host, registry);
        let help = if is_own { waiting::help_until } else { waiting::help_at_home_until };
        host.desks().mix();
        AbortOnUnwind::around(|| {
            if is_own && kind == Kind::Broadcast && held_desk(host).is_none() {
                mail::stand_in_until(slot, call, done);
            } else if !done() {
                at_desk_unless(guest, call, done, || help(slot, call, done));
            }
        });
    }

    /// Queues `job`, which gets a pointer to this group.
    ///
    /// # Safety
    ///
    /// What the job borrows must outlive the group.
    #[inline]
    pub(crate) unsafe fn spawn(&self, job: impl FnOnce(*const ()) + Send) {
        self.unfinished.add(1);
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
        self.unfinished.add(self.registry.num_desks());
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
        // What the job borrows may be freed before the task returns, so the task must not hold it
        // as a reference.
        let job = MaybeUninit::new(job);
        Task::new(move |_| {
            // SAFETY: it was made just above, and is taken once.
            let run = || unsafe { job.assume_init()(group.get().cast()) };
            // SAFETY: the group waits until `finish` below.
            unsafe { &*group.get() }.catching(run);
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
        // SAFETY: it counts this job, and the group is not touched after this.
        unsafe { Countdown::count_off(&raw const (*group).unfinished, &slot.sleeper) };
    }

    #[inline]
    fn catching(&self, body: impl FnOnce()) {
        if let Err(payload) = catch(body) {
            self.panic.record(payload);
        }
    }
}
