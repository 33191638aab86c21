//! The untyped half of a scope: queueing its tasks, running them, and knowing when they are done.
//!
//! Nothing counts tasks. The gate invites whenever a task may be queued, and any thread but the
//! owner that runs one is inside the gate. Only the body and the tasks can spawn, so when the owner
//! is in neither and sees the gate quiet, the scope is complete.

use std::cell::Cell;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crate::ambient::AmbientRef;
use crate::ambient::trace::{self, Traced};
use crate::os::clock;
use crate::scheduler::open::Order;
use crate::scheduler::{
    AbortOnUnwind, FirstPanic, Guest, Help, Lane, Lookout, Offer, Payload, Reservation, Task,
    TaskQueue, Visit, catch, count_tasks,
};
use crate::tuning::{BATCH_NANOS, BATCH_TASKS};

thread_local! {
    /// The lane of the innermost scope whose tasks this thread is running, or null.
    static LANE: Cell<*const Lane<'static>> = const { Cell::new(ptr::null()) };
}

pub(super) struct ScopeCore<'a> {
    station: Reservation<'a>,
    tasks: TaskQueue,
    traced: Option<&'a Traced>,
    panic: FirstPanic,
    /// Whether the owner may be waiting for tasks that it will not run. The last visitor then
    /// stays, whatever other work there is: that work may be waiting for the owner. Both are
    /// `Relaxed`: they guard no data.
    is_owner_away: AtomicBool,
    visitors: AtomicUsize,
}

impl ScopeCore<'_> {
    /// Calls `body` with a new scope and waits for its tasks. Returns the first panic among them
    /// all.
    pub(super) fn run(
        guest: &Guest<'_>,
        order: Order,
        body: &mut dyn FnMut(&ScopeCore<'_>),
    ) -> Option<Payload> {
        let slot = guest.slot();
        // SAFETY: a guest owns its slot, and the reservation is a local of this call.
        let station = unsafe { Reservation::new(slot) };
        // SAFETY: the ambient outlives this call.
        let traced = unsafe { AmbientRef::current().get() }.traced;
        let mut core = ScopeCore {
            station,
            tasks: TaskQueue::new(order == Order::Fifo),
            traced,
            panic: FirstPanic::default(),
            is_owner_away: AtomicBool::new(true),
            visitors: AtomicUsize::new(0),
        };
        // SAFETY: this thread reserved the station. Both branches below end with the gate quiet,
        // and catch the panics of user code.
        unsafe { core.station.set_offer(&core) };
        core.station.lend_place(|| core.catching(|| body(&core)));

        if guest.may_work() {
            core.set_owner_away(false);
            // SAFETY: this thread reserved the station.
            while !unsafe { core.station.wait_while_others_work() } {
                // crossbeam's deques may run another crate's deferred code, which may panic.
                guest.work(|_| AbortOnUnwind::around(|| core.run_tasks(None)));
            }
        } else {
            // SAFETY: this thread reserved the station.
            unsafe { core.station.wait_until_quiet(Help::AtHomeOnly) };
        }
        core.panic.take()
    }

    pub(super) fn set_owner_away(&self, is_away: bool) {
        self.is_owner_away.store(is_away, Relaxed);
    }

    pub(super) fn station(&self) -> &Reservation<'_> {
        &self.station
    }

    /// Queues `task`, which will get a pointer to this scope as its context.
    ///
    /// # Safety
    ///
    /// What the task borrows must outlive the scope.
    pub(super) unsafe fn spawn(&self, task: Task) {
        if trace::is_on() { self.queue_in_span(task) } else { self.queue(task) }
    }

    #[inline(always)]
    fn queue(&self, task: Task) {
        // SAFETY: only `run_tasks` sets the pointer, to a lane of this thread's that outlives the
        // tasks it runs.
        self.tasks.push(task, unsafe { LANE.get().as_ref() });
        self.station.invite_for_new_work();
    }

    /// Queues `task` to run in the current span, if that is not the scope's own.
    #[cold]
    #[inline(never)]
    fn queue_in_span(&self, task: Task) {
        // A task cannot be dropped, so it is queued even if the subscriber panics.
        let current = catch(|| Traced::current_unless(self.traced));
        let Some(traced) = current.map_err(|payload| self.panic.record(payload)).ok().flatten()
        else {
            return self.queue(task);
        };
        self.queue(Task::new(move |core| {
            let inside = catch(|| traced.enter());
            // SAFETY: this is run in the task's place, and so with what that may count on.
            unsafe { task.run(core) };
            drop(inside.unwrap_or_else(|payload| std::panic::resume_unwind(payload)));
        }));
    }

    /// Runs tasks until none is queued, or until `visit` is no longer needed.
    fn run_tasks(&self, mut visit: Option<&mut Visit<'_>>) {
        let mut is_counted = visit.is_some();
        if is_counted {
            self.visitors.fetch_add(1, Relaxed);
        }
        let lane = self.tasks.lane();
        let outer = LANE.replace(ptr::from_ref(&lane).cast());
        let (registry, mut lookout) = (self.station.registry(), Lookout::new());
        let (mut uncounted, mut has_begun) = (0, false);
        let mut stolen_at = None;
        loop {
            // A recursion has this frame at each level, so it has room for few copies of a task.
            let mut next = lane.pop();
            if next.is_none() {
                self.steal_at_pace(&lane, &mut stolen_at, &mut next);
            }
            let Some(task) = next else { break };
            if !std::mem::replace(&mut has_begun, true) {
                self.begin(&lane, visit.as_deref_mut());
            }
            uncounted += 1;
            // SAFETY: the scope is not complete, and this is the context that `spawn` promised.
            self.catching(|| unsafe { task.run(ptr::from_ref(self).cast()) });
            if visit.as_ref().is_some_and(|visit| visit.is_surplus()) {
                break;
            }
            if lookout.is_due(registry) {
                count_tasks(std::mem::take(&mut uncounted));
                // The gate invites for as long as tasks are queued, so the way back needs no
                // ticket.
                if visit.as_ref().is_some_and(|visit| visit.look_up(true, || self.let_go())) {
                    is_counted = false;
                    break;
                }
                registry.stand_aside();
            }
        }
        LANE.set(outer);
        count_tasks(uncounted);
        if is_counted {
            self.visitors.fetch_sub(1, Relaxed);
        }
    }

    /// Comes before a thread's first task. If that was the only one, the invitation ends, or a
    /// worker would come to find that out.
    #[inline(never)]
    fn begin(&self, lane: &Lane<'_>, visit: Option<&mut Visit<'_>>) {
        let queued = self.tasks.len();
        if queued == 0 {
            self.station.retract_unless(|| self.tasks.len() > 0);
        }
        visit.into_iter().for_each(|visit| visit.begin(|| queued.max(lane.len())));
    }

    /// Takes a visitor off the count, unless the scope cannot do without it.
    fn let_go(&self) -> bool {
        let fewest = usize::from(self.is_owner_away.load(Relaxed));
        let leave = |visitors: usize| (visitors > fewest).then(|| visitors - 1);
        self.visitors.fetch_update(Relaxed, Relaxed, leave).is_ok()
    }

    /// As `steal`, but after a small batch of a backlog, it lets tasks gather while the body runs.
    #[inline(never)]
    fn steal_at_pace(&self, lane: &Lane<'_>, stolen_at: &mut Option<u64>, task: &mut Option<Task>) {
        let has_body_ended = || !self.is_owner_away.load(Relaxed);
        if let Some(last) = stolen_at.take() {
            clock::linger(last, BATCH_NANOS, has_body_ended);
        }
        *task = self.steal(lane);
        let keeps_up = self.tasks.has_backlog() && lane.len() < BATCH_TASKS / 2;
        *stolen_at = (keeps_up && !has_body_ended()).then(clock::now);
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
            if !self.station.retract_unless(|| self.tasks.len() > 0) {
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
