//! The untyped half of a scope: queueing its tasks, running them, and knowing when they are done.
//!
//! Nothing counts tasks. The region invites whenever a task may be queued, and any thread but the
//! owner that runs one is inside the region. Only the body and the tasks can spawn, so when the
//! owner is in neither and sees the region closed, the scope is complete.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};

use crate::context::trace::{self, Traced};
use crate::context::{ContextRef, check_cancelled};
use crate::scheduler::Order;
use crate::scheduler::rayon::broadcast;
use crate::scheduler::{
    AbortOnUnwind, Entry, FirstPanic, LocalQueue, OpenRegion, Participant, Payload, RegionKind,
    RegionWork, ScopeQueue, StackJob, Task, Ticker, catch, count_tasks, throttle,
};
use crate::shim::thread_cells;

thread_cells! {
    /// The local queue of the innermost scope whose tasks this thread is running, or null.
    static LOCAL_QUEUE: *const LocalQueue<'static> = ptr::null();
}

pub(super) struct ScopeCore<'a> {
    region: OpenRegion<'a>,
    tasks: ScopeQueue,
    traced: Option<&'a Traced>,
    panic: FirstPanic,
    /// Whether the owner may be waiting for tasks that it will not run. The last participant then
    /// stays, whatever other work there is: that work may be waiting for the owner. Both are
    /// `Relaxed`: they guard no data.
    is_owner_away: AtomicBool,
    participants: AtomicU32,
    /// If tasks are skipped once a token is cancelled, where to note that one was. `Relaxed`: the
    /// body stores it before it spawns.
    skipped: AtomicPtr<AtomicBool>,
}

/// One thread's run of a scope's tasks.
struct Stay<'a, 'p> {
    /// `None` for the owner.
    participant: Option<&'a mut Participant<'p>>,
    /// Whether it is among the scope's `participants`.
    is_counted: bool,
    has_begun: bool,
    /// The tasks that are not in the worker's counters yet.
    uncounted: u32,
    ticker: Ticker,
}

impl<'a> ScopeCore<'a> {
    /// Calls `body` with a new scope and waits for its tasks. Returns the first panic among them
    /// all. It shares its caller's frame, which spares a recursion one at each level.
    #[inline(always)]
    pub(super) fn run(
        entry: &'a Entry<'_>,
        order: Order,
        body: impl FnOnce(&ScopeCore<'_>),
    ) -> Option<Payload> {
        // SAFETY: it is a local of this call.
        let mut core = unsafe { Self::new(entry, order) };
        // SAFETY: this thread is the owner. Both branches below end with the region closed,
        // and catch the panics of user code.
        unsafe { core.open() };
        core.catching(|| body(&core));
        if core.end_body(entry) {
            // SAFETY: the guard is a local of this block.
            let _current = unsafe { entry.local().make_current() };
            // SAFETY: this thread is the owner.
            while !unsafe { core.region.wait_while_others_work(true) } {
                // crossbeam's deques may run another crate's deferred code, which may panic.
                AbortOnUnwind::around(|| core.run_tasks(None));
            }
        }
        core.panic.take()
    }

    /// # Safety
    ///
    /// As for `OpenRegion::new`.
    #[inline(never)]
    unsafe fn new(entry: &'a Entry<'_>, order: Order) -> Self {
        entry.local().list();
        Self {
            // SAFETY: passed on to the caller.
            region: unsafe { OpenRegion::new(entry.local()) },
            tasks: ScopeQueue::new(entry.local().registry().config.order(order) == Order::Fifo),
            // SAFETY: the context outlives the calling function.
            traced: unsafe { ContextRef::current().get() }.traced,
            panic: FirstPanic::default(),
            is_owner_away: AtomicBool::new(true),
            participants: AtomicU32::new(0),
            skipped: AtomicPtr::default(),
        }
    }

    /// # Safety
    ///
    /// As for `OpenRegion::set_body`.
    unsafe fn open(&self) {
        // SAFETY: passed on to the caller.
        unsafe { self.region.set_body(self) };
        self.region.set_lends(true);
    }

    /// Returns `true` if the owner is now to run the tasks, and otherwise only once the scope is
    /// complete.
    fn end_body(&self, entry: &Entry<'_>) -> bool {
        let may_work = entry.may_work() || self.wait_outside(entry);
        if may_work {
            self.region.set_lends(false);
            self.is_owner_away.store(false, Relaxed);
        }
        may_work
    }

    /// The wait of an owner that may not run the tasks. Returns `true` if it has got its turn to do
    /// so, and otherwise only once the scope is complete.
    #[inline(never)]
    fn wait_outside(&self, entry: &Entry<'_>) -> bool {
        let (region, is_closed) = (&self.region, || self.region.is_closed());
        let has_turn = !entry.hands_over() && entry.wait_for_turn(region.call(), &is_closed);
        region.set_lends(false);
        if entry.hands_over() && entry.is_nested() {
            // Only a request in the entry queue can show that two pools wait for each other.
            // SAFETY: this thread is the owner. The job borrows the core, and is over or taken back
            // when `hand_over` returns. It has no result, and nothing to drop.
            while !unsafe { region.wait_while_others_work(false) } {
                let job = StackJob::new(|_| AbortOnUnwind::around(|| self.run_tasks(None)));
                // SAFETY: as above.
                unsafe { entry.hand_over(job.as_job(), region.call(), &is_closed) };
            }
        } else if !has_turn {
            // SAFETY: this thread is the owner.
            unsafe { region.wait_until(false, &is_closed) };
        }
        has_turn
    }

    /// Has what `make` makes run once for each thread index. It must run no user code.
    ///
    /// # Safety
    ///
    /// As for `spawn`.
    pub(super) unsafe fn broadcast(&self, make: &dyn Fn() -> Task) {
        let make = || {
            let task = make();
            // SAFETY: the scope is not complete, and this is the context that `spawn` promises.
            move || self.catching(|| unsafe { task.run(self.context()) })
        };
        // SAFETY: only the body and the tasks get at a scope, which lives until it is closed.
        unsafe { broadcast::spawn_in(&self.region, make) };
    }

    /// Has tasks skipped once a token is cancelled, and `skipped` set if one is.
    ///
    /// # Safety
    ///
    /// `skipped` must outlive the scope.
    pub(super) unsafe fn make_cancellable(&self, skipped: &AtomicBool) {
        self.skipped.store(ptr::from_ref(skipped).cast_mut(), Relaxed);
    }

    /// The context for the task that is about to run.
    #[inline]
    fn context(&self) -> *const () {
        #[cold]
        #[inline(never)]
        fn skips(skipped: &AtomicBool) -> bool {
            // Relaxed: the owner reads it when it has seen the region closed.
            check_cancelled().inspect_err(|_| skipped.store(true, Relaxed)).is_err()
        }
        // SAFETY: see `make_cancellable`.
        let skipped = unsafe { self.skipped.load(Relaxed).as_ref() };
        if skipped.is_some_and(skips) { ptr::null() } else { ptr::from_ref(self).cast() }
    }

    /// Queues `task`. Its context will be a pointer to this scope, or null if it is to be skipped.
    ///
    /// # Safety
    ///
    /// What the task borrows must outlive the scope.
    pub(super) unsafe fn spawn(&self, task: Task) {
        if trace::is_on() { self.queue_in_span(task) } else { self.queue(task) }
    }

    #[inline(always)]
    fn queue(&self, task: Task) {
        // SAFETY: only `run_tasks` sets the pointer, to a local queue of this thread's that
        // outlives the tasks it runs.
        self.tasks.push(task, unsafe { LOCAL_QUEUE.get().as_ref() }, &self.region);
        self.region.invite_for_new_work();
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

    /// Runs tasks until none is queued, or until `participant` is no longer needed. A recursion has
    /// this frame at each level, so it has one copy of a task, and leaves all else to other frames.
    fn run_tasks(&self, participant: Option<&mut Participant<'_>>) {
        let is_counted = participant.is_some();
        if is_counted {
            self.participants.fetch_add(1, Relaxed);
        }
        let ticker = Ticker::new();
        let mut stay = Stay { participant, is_counted, has_begun: false, uncounted: 0, ticker };
        let (queue, mut next) = (self.tasks.local(), None);
        let outer = LOCAL_QUEUE.replace(ptr::from_ref(&queue).cast());
        while let Some(task) = self.next_task(&queue, &mut stay, &mut next) {
            // SAFETY: the scope is not complete, and this is the context that `spawn` promised.
            // `next_task` overwrites the task, which has no `Drop`.
            self.catching(|| unsafe { task.run(self.context()) });
        }
        LOCAL_QUEUE.set(outer);
        count_tasks(stay.uncounted);
        if stay.is_counted {
            self.participants.fetch_sub(1, Relaxed);
        }
    }

    /// Puts this thread's next task in `next`, unless its stay is over.
    #[inline(never)]
    fn next_task<'t>(
        &self,
        queue: &LocalQueue<'_>,
        stay: &mut Stay<'_, '_>,
        next: &'t mut Option<Task>,
    ) -> Option<&'t Task> {
        if stay.has_begun && self.must_leave(stay) {
            return None;
        }
        *next = queue.pop();
        if next.is_none() {
            self.steal(queue, stay, next);
        }
        let task = next.as_ref()?;
        if !std::mem::replace(&mut stay.has_begun, true) {
            self.begin(queue, stay.participant.as_deref_mut());
        }
        stay.uncounted += 1;
        Some(task)
    }

    /// Comes after each task.
    #[inline]
    fn must_leave(&self, stay: &mut Stay<'_, '_>) -> bool {
        let (participant, registry) = (stay.participant.as_deref(), self.region.registry());
        if participant.is_some_and(Participant::has_had_enough) {
            return true;
        }
        if stay.ticker.is_due(registry) {
            count_tasks(std::mem::take(&mut stay.uncounted));
            if participant.is_some_and(|it| it.is_preempted(true, || self.let_go())) {
                stay.is_counted = false;
                return true;
            }
            throttle(registry);
        }
        false
    }

    /// Comes before a thread's first task. If that was the only one, the invitation ends, or a
    /// worker would come to find that out.
    #[inline(never)]
    fn begin(&self, queue: &LocalQueue<'_>, participant: Option<&mut Participant<'_>>) {
        let queued = self.tasks.len();
        if queued == 0 {
            self.region.retract_unless(|| self.tasks.len() > 0);
        }
        participant
            .into_iter()
            .for_each(|participant| participant.begin(|| queued.max(queue.len())));
    }

    /// Takes a participant off the count, unless the scope cannot do without it.
    fn let_go(&self) -> bool {
        let fewest = u32::from(self.is_owner_away.load(Relaxed));
        let leave = |participants: u32| (participants > fewest).then(|| participants - 1);
        self.participants.fetch_update(Relaxed, Relaxed, leave).is_ok()
    }

    /// Takes a `task` from outside the local `queue`, or retracts the invitation if there is none.
    ///
    /// Older work of the task's spawner comes first. A participant leaves for that if it is let go,
    /// and the owner runs it here.
    #[inline(never)]
    fn steal(&self, queue: &LocalQueue<'_>, stay: &mut Stay<'_, '_>, task: &mut Option<Task>) {
        let mut may_help = true;
        loop {
            let (mut leaves, mut older) = (false, None);
            *task = queue.steal(&self.region, |stamp| {
                match &stay.participant {
                    Some(participant) => {
                        leaves = participant.sees_older_work(stamp) && self.let_go()
                    }
                    None => older = may_help.then(|| self.region.before_task(stamp)).flatten(),
                }
                leaves || older.is_some()
            });
            stay.is_counted &= !leaves;
            if let Some(older) = older {
                may_help = self.region.help_with(older);
            } else if task.is_some()
                || leaves
                || !self.region.retract_unless(|| self.tasks.len() > 0)
            {
                break;
            }
        }
        if queue.len() > 0 {
            // Another thread may have missed the batch on its way here, and retracted.
            self.region.invite_for_new_work();
        }
    }

    #[inline]
    fn catching(&self, body: impl FnOnce()) {
        if let Err(payload) = catch(body) {
            self.panic.record(payload);
        }
    }
}

impl RegionWork for ScopeCore<'_> {
    const KIND: RegionKind = RegionKind::Scope;

    fn work(&self, participant: &mut Participant<'_>) {
        self.run_tasks(Some(participant));
    }
}
