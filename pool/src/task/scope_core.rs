//! The untyped half of a scope: queueing its tasks, running them, and knowing when they are done.
//!
//! Nothing counts tasks. The region counts each queue that has some, and each thread but the owner
//! that runs one. Only the body and the tasks can spawn, so when the owner is in neither and sees
//! the region closed, the scope is complete.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};

use crate::context::trace::{self, Traced};
use crate::context::{ContextRef, check_cancelled};
use crate::scheduler::rayon::{broadcast, index};
use crate::scheduler::scope_tasks::{
    self, ScopeStealer, has_other_external_scope, put_left_tasks_first,
};
use crate::scheduler::{
    AbortOnUnwind, Entry, FirstPanic, Nested, OpenRegion, Order, Participant, Payload,
    PreemptPolicy, Preemption, RegionKind, RegionWork, Restriction, StackJob, Task, Ticker, catch,
    count_task, throttle,
};

/// It may share a cache line with the body's frame, so a thief reads it once, and not for each
/// task.
pub(super) struct ScopeCore<'a> {
    region: OpenRegion<'a>,
    order: Order,
    traced: Option<&'a Traced>,
    panic: FirstPanic,
    /// Whether the owner may be waiting for tasks that it will not run. Other work may be waiting
    /// for the owner, so the last participant then stays, unless rayon would begin that work. This
    /// and `participants` are `Relaxed`: they guard no data.
    is_owner_away: AtomicBool,
    participants: AtomicU32,
    /// Whether the body runs outside the pool, and whether the scope is one of rayon's.
    is_outside: bool,
    is_rayons: bool,
    /// If tasks are skipped once a token is cancelled, where to note that one was. `Relaxed`: the
    /// body stores it before it spawns.
    skipped: AtomicPtr<AtomicBool>,
}

impl<'a> ScopeCore<'a> {
    /// Calls `body` with a new scope and waits for its tasks. Returns the first panic among them
    /// all. It shares its caller's frame, which spares a recursion one at each level.
    #[inline(always)]
    pub(super) fn run(
        entry: &'a Entry<'_>,
        order: Order,
        is_rayons: bool,
        body: impl FnOnce(&ScopeCore<'_>),
    ) -> Option<Payload> {
        // SAFETY: it is a local of this call.
        let mut core = unsafe { Self::new(entry, order, is_rayons) };
        // SAFETY: this thread is the owner. Both branches below end with the region closed,
        // and catch the panics of user code.
        unsafe { core.open() };
        core.catching(|| body(&core));
        if core.end_body(entry) {
            // SAFETY: the guard is a local of this block.
            let _current = unsafe { entry.local().make_current() };
            core.run_own_tasks();
            // SAFETY: this thread is the owner.
            unsafe { core.wait(true) };
        }
        core.panic.take()
    }

    /// # Safety
    ///
    /// As for `OpenRegion::new`.
    #[inline(never)]
    unsafe fn new(entry: &'a Entry<'_>, order: Order, is_rayons: bool) -> Self {
        // A thread that has no slot leaves its tasks in that root, behind its open forks.
        entry.local().publish();
        Self {
            // SAFETY: passed on to the caller.
            region: unsafe { OpenRegion::new(entry.local()) },
            order: entry.local().registry().config.order(order),
            // SAFETY: the context outlives the calling function.
            traced: unsafe { ContextRef::current().get() }.traced,
            panic: FirstPanic::default(),
            is_owner_away: AtomicBool::new(true),
            participants: AtomicU32::new(0),
            is_outside: entry.begin_scope(),
            is_rayons,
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
            if self.region.registry().is_restricted(Restriction::ToSize) {
                self.await_index(entry);
            }
            self.is_owner_away.store(false, Relaxed);
        }
        may_work
    }

    /// All workers may have come before the pool kept to its size. The owner then waits until one
    /// leaves, or an index is free. That is safe here, where a task might ask under a lock.
    #[cold]
    fn await_index(&self, entry: &Entry<'_>) {
        let size = self.region.registry().num_threads();
        let has_all = || self.participants.load(Relaxed) as usize >= size;
        if has_all() {
            entry.local().work(|local| index::find_or_take_while(local, &has_all));
        }
    }

    /// The wait of an owner that may not run the tasks. Returns `true` if it has got its turn to do
    /// so, and otherwise only once the scope is complete.
    #[inline(never)]
    fn wait_outside(&self, entry: &Entry<'_>) -> bool {
        let region = &self.region;
        let is_closed = || self.region.is_closed();
        let has_turn = entry.wait_for_turn(region.call(), &is_closed);
        region.set_lends(false);
        if entry.hands_over() && entry.is_nested() {
            // Only a request in the entry queue can show that two pools wait for each other.
            // SAFETY: this thread is the owner.
            while !unsafe { region.wait_while_others_work(false) } {
                let job =
                    StackJob::new(|_| AbortOnUnwind::around(|| scope_tasks::stand_in(region)));
                // SAFETY: the job borrows the core, and is over or taken back when this returns. It
                // has no result, and nothing to drop.
                unsafe { entry.hand_over(job.as_job(), region.call(), &is_closed) };
            }
        } else if !has_turn {
            // SAFETY: this thread is the owner.
            unsafe { self.wait(false) };
        }
        has_turn
    }

    /// Runs a task from `make` for each thread index. `make` must run no user code.
    ///
    /// # Safety
    ///
    /// As for `spawn`.
    pub(super) unsafe fn broadcast(&self, make: &dyn Fn() -> Task) {
        if !self.is_rayons {
            self.region.registry().restrict(Restriction::ToWorkers);
        }
        let make = || {
            let task = make();
            // SAFETY: the scope is not complete, and this is the context that `spawn` promises.
            move || self.catching(|| unsafe { task.run(self.context(self.skipped())) })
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

    #[inline]
    fn skipped(&self) -> Option<&AtomicBool> {
        // SAFETY: see `make_cancellable`.
        unsafe { self.skipped.load(Relaxed).as_ref() }
    }

    /// The context for the task that is about to run.
    #[inline]
    fn context(&self, skipped: Option<&AtomicBool>) -> *const () {
        #[cold]
        #[inline(never)]
        fn skips(skipped: &AtomicBool) -> bool {
            let is_cancelled = check_cancelled().is_err();
            if is_cancelled {
                // Relaxed: the owner reads it when it has seen the region closed.
                skipped.store(true, Relaxed);
            }
            is_cancelled
        }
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
        scope_tasks::push(&self.region, self.order, task);
    }

    /// Queues `task` to run in the current span, if that is not the scope's own.
    #[cold]
    #[inline(never)]
    fn queue_in_span(&self, task: Task) {
        // A task cannot be dropped, so it is queued even if the subscriber panics.
        let current = catch(|| Traced::current_unless(self.traced)).unwrap_or_else(|payload| {
            self.panic.record(payload);
            None
        });
        let Some(traced) = current else { return self.queue(task) };
        self.queue(Task::new(move |core| {
            let inside = catch(|| traced.enter());
            // SAFETY: this is run in the task's place, and so with what that may count on.
            unsafe { task.run(core) };
            drop(inside.unwrap_or_else(|payload| std::panic::resume_unwind(payload)));
        }));
    }

    /// Runs the tasks in the owner's queue. A recursion has this frame at each level, so it has one
    /// copy of a task, and leaves all else to other frames.
    fn run_own_tasks(&self) {
        let mut ticker = Ticker::new();
        let mut next = None;
        while let Some(task) = self.next_own_task(&mut ticker, &mut next) {
            // SAFETY: `next_own_task` overwrites the task, which has no `Drop`.
            unsafe { self.run_task(task, self.skipped()) };
        }
    }

    #[inline(never)]
    fn next_own_task<'t>(
        &self,
        ticker: &mut Ticker,
        next: &'t mut Option<Task>,
    ) -> Option<&'t Task> {
        if next.is_some() && ticker.is_due(self.region.registry()) {
            throttle(self.region.registry());
        }
        if !self.region.is_inviting() {
            return None;
        }
        *next = scope_tasks::pop(self.region.as_scope(), self.region.as_work().slot.root());
        let task = next.as_ref()?;
        count_task();
        Some(task)
    }

    /// # Safety
    ///
    /// The `task` must be one of this scope, and have not been run.
    #[inline]
    unsafe fn run_task(&self, task: &Task, skipped: Option<&AtomicBool>) {
        // SAFETY: the scope is not complete, and this is the context that `spawn` promised.
        self.catching(|| unsafe { task.run(self.context(skipped)) });
    }

    /// Waits until the scope is complete.
    ///
    /// # Safety
    ///
    /// Only the owner may call this.
    #[inline(never)]
    unsafe fn wait(&self, may_work: bool) {
        // SAFETY: passed on to the caller. The last to leave wakes the owner.
        unsafe { self.region.wait_until(may_work, &|| self.region.is_closed()) };
    }

    /// Whether `participant`, whose tasks `stealer` takes, must leave for other work. It is then
    /// counted off.
    #[cold]
    fn is_preempted(&self, participant: &Participant<'_>, stealer: &ScopeStealer<'_>) -> bool {
        let is_away = self.is_owner_away.load(Relaxed);
        // rayon queues the tasks of a body outside the pool with the calls, so those keep no worker
        // from older work.
        let has_external_scope = is_away && self.is_outside;
        let may_be_last =
            || !is_away || has_external_scope && !has_other_external_scope(&self.region);
        let in_order = |preemption: &mut Preemption| {
            if preemption.timestamp.is_some_and(|timestamp| stealer.is_before(timestamp)) {
                return false;
            }
            let Some(count) = self.count_off(may_be_last()) else { return false };
            if has_external_scope && count == 1 {
                put_left_tasks_first(&self.region, preemption);
            }
            true
        };
        let at_once = |_: &mut Preemption| self.count_off(!is_away).is_some();
        if !self.is_rayons && participant.is_preempted(PreemptPolicy::Fair, at_once) {
            return true;
        }
        (self.is_rayons || has_external_scope)
            && participant.is_preempted(PreemptPolicy::InOrder, in_order)
    }

    /// Counts a participant off, unless it is the last and not one that `may_be_last`. Returns how
    /// many there were.
    fn count_off(&self, may_be_last: bool) -> Option<u32> {
        let leave = |count: u32| (count > 1 || may_be_last).then(|| count - 1);
        let count = self.participants.fetch_update(Relaxed, Relaxed, leave).ok()?;
        let registry = self.region.registry();
        if count as usize >= registry.num_threads() {
            index::tell_waiters(registry);
        }
        Some(count)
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
        self.participants.fetch_add(1, Relaxed);
        let mut stealer = ScopeStealer::new(&self.region, participant);
        let is_worker = participant.is_worker();
        let mut ticker = if is_worker { Ticker::kept() } else { Ticker::new() };
        let registry = self.region.registry();
        let skipped = self.skipped();
        // A worker that leaves in order cannot while it has tasks, so it checks again after those.
        let has_tasks =
            || (self.is_rayons || self.is_outside) && participant.root().tasks.has_scoped();
        let mut is_check_owed = false;
        let mut is_let_go = false;
        while let Some(task) = stealer.next() {
            // SAFETY: it has just been taken from one of this scope's lanes.
            unsafe { self.run_task(task, skipped) };
            count_task();
            let is_due = ticker.is_due(registry);
            if participant.has_had_enough() {
                break;
            } else if is_due || is_check_owed && !has_tasks() {
                is_check_owed = has_tasks();
                is_let_go = self.is_preempted(participant, &stealer);
                if is_let_go {
                    break;
                }
                throttle(registry);
            }
        }
        if is_worker {
            ticker.keep();
        }
        if !is_let_go {
            self.count_off(true);
        }
    }
}
