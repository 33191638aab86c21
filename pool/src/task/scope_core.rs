//! The untyped half of a scope: queueing its tasks, running them, and knowing when they are done.
//!
//! Nothing counts tasks. The gate invites whenever a task may be queued, and any thread but the
//! owner that runs one is inside the gate. Only the body and the tasks can spawn, so when the owner
//! is in neither and sees the gate quiet, the scope is complete.

use std::cell::Cell;
use std::ptr;

use crate::scheduler::{
    FirstPanic, Guest, Help, Lane, Offer, Payload, Reservation, Task, TaskQueue, Visit, catch,
};

thread_local! {
    /// The lane of the innermost scope whose tasks this thread is running, or null.
    static LANE: Cell<*const Lane<'static>> = const { Cell::new(ptr::null()) };
}

pub(super) struct ScopeCore<'a> {
    station: Reservation<'a>,
    tasks: &'a TaskQueue,
    panic: FirstPanic,
}

impl ScopeCore<'_> {
    /// Calls `body` with a new scope and waits for its tasks. Returns the first panic among them all.
    pub(super) fn run(guest: &Guest<'_>, body: &mut dyn FnMut(&ScopeCore<'_>)) -> Option<Payload> {
        let slot = guest.slot();
        // SAFETY: a guest owns its slot, and the reservation is a local of this call.
        let station = unsafe { Reservation::new(slot) };
        let mut core = ScopeCore { tasks: station.tasks(), station, panic: FirstPanic::default() };
        // SAFETY: this thread reserved the station. Both branches below end with the gate quiet, and
        // catch the panics of user code.
        unsafe { core.station.set_offer(&core) };
        core.station.lend_place(|| core.catching(|| body(&core)));

        if guest.may_work() {
            // SAFETY: this thread reserved the station.
            while !unsafe { core.station.wait_while_others_work() } {
                guest.work(|_| core.run_tasks(None));
            }
        } else {
            // SAFETY: this thread reserved the station.
            unsafe { core.station.wait_until_quiet(Help::AtHomeOnly) };
        }
        core.panic.take()
    }

    /// Queues `task`, which will get a pointer to this scope as its context.
    ///
    /// # Safety
    ///
    /// What the task borrows must outlive the scope.
    pub(super) unsafe fn spawn(&self, task: Task) {
        // SAFETY: only `run_tasks` sets the pointer, to a lane of this thread's that outlives the
        // tasks it runs.
        match unsafe { LANE.get().as_ref() }.filter(|lane| lane.belongs_to(self.tasks)) {
            Some(lane) => lane.push(task),
            None => self.tasks.push(task),
        }
        self.station.invite_for_new_work();
    }

    /// Runs tasks until none is queued, or until `visit` is no longer needed.
    fn run_tasks(&self, mut visit: Option<&mut Visit<'_>>) {
        let lane = self.tasks.lane();
        let outer = LANE.replace(ptr::from_ref(&lane).cast());
        while let Some(task) = lane.pop().or_else(|| self.steal(&lane)) {
            if let Some(visit) = &mut visit {
                visit.begin(|| lane.len());
            }
            // SAFETY: the scope is not complete, and this is the context that `spawn` promised.
            self.catching(|| unsafe { task.run(ptr::from_ref(self).cast()) });
            if visit.as_ref().is_some_and(|visit| visit.is_surplus()) {
                break;
            }
        }
        LANE.set(outer);
    }

    /// Takes a task from outside `lane`, or retracts the invitation if there is none.
    fn steal(&self, lane: &Lane<'_>) -> Option<Task> {
        loop {
            if let Some(task) = lane.steal() {
                if lane.len() > 0 {
                    // Another thread may have missed the batch on its way here, and retracted.
                    self.station.invite_for_new_work();
                }
                return Some(task);
            }
            if !self.station.retract_unless(|| !self.tasks.is_empty()) {
                return None;
            }
        }
    }

    #[inline]
    fn catching(&self, body: impl FnOnce()) {
        if let Err(payload) = catch(body) {
            self.panic.record(payload);
        }
    }
}

impl Offer for ScopeCore<'_> {
    fn work(&self, visit: &mut Visit<'_>) {
        self.run_tasks(Some(visit));
    }
}
