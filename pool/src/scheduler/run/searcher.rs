//! What a worker at top level runs next.
//!
//! | It takes | Unless |
//! |---|---|
//! | 1. an urgent call, or a broadcast | |
//! | 2. the newest of its own tasks | it has left a region for other work, or gives way: then they come last |
//! | 3. another thread's oldest work | a task or a call has been queued for longer |
//! | 4. the oldest call or task in the pool's queues | |
//!
//! Once there has been background work, it goes through the last three for each priority in turn.
//! After a detached task, it may take the next without a search: see `streak`. After any
//! work, it gives its permit to a caller that waits for one, unless it finds a fork or a task that
//! is older.

use std::{iter, ptr};

use super::detached_stealer::DetachedStealer;
use super::oldest::Oldest;
use super::participant::{Found, Stolen, ThiefRole};
use super::preempt::{Preemption, Target, has_caller_to_admit};
use super::streak::Streak;
use super::thief::{StealFilter, Thief};
use super::ticker::{Ticker, check_interval};
use super::{detached, handed_over, search, task_picker};
use crate::context::Priority;
use crate::os::clock;
use crate::scheduler::base::races::race_point;
use crate::scheduler::pool::entry_queue::{Request, RequestKind};
use crate::scheduler::pool::local::Local;
use crate::scheduler::pool::registry::Registry;
use crate::scheduler::pool::{deadlock, wake};
use crate::scheduler::queue::fork_deque::Effort;
use crate::scheduler::queue::injector::DetachedTask;
use crate::scheduler::queue::lanes::Seq;
use crate::scheduler::queue::queued::{LogicalTime, Queued};
use crate::scheduler::sleep::capacity::Demand;
use crate::scheduler::sleep::spin::{LastWork, SpinHistory};
use crate::scheduler::slot::call::{Owner, Permit};
use crate::scheduler::slot::nest::Nested;
use crate::scheduler::slot::thread_slot::Slot;
use crate::scheduler::threads::worker_thread::WorkerThread;
use crate::shim::atomic::Ordering::Relaxed;

pub(super) struct Searcher<'a> {
    registry: &'a Registry,
    worker: &'a WorkerThread<'a>,
    /// The current slot. At top level it has no open work.
    local: Local<'a>,
    /// Where the next search begins.
    cursor: usize,
    /// What it has left a region for, and the timestamp until which that comes before the region.
    preemption: Option<(Preemption, u64)>,
    /// Whether a broadcast or another's task comes before its own tasks, for once.
    gives_way: bool,
    /// When the caller came that it keeps waiting for older work.
    next_caller: Option<LogicalTime>,
    pub(super) spin: SpinHistory,
    /// The last reading of the clock, unless the worker counts as busy. Reading it on the way to
    /// work would delay every call, so it is read while there is none.
    idle_at: Option<u64>,
}

/// What one search is for.
#[derive(Clone, Copy)]
struct Round {
    /// The priority of the injector's tasks that it takes.
    priority: Priority,
    filter: StealFilter,
    /// If calls were queued when the search began, the number of the next call. The search looks
    /// for the work that is older than those, and leaves later ones for the next search.
    arrivals: Option<u64>,
}

impl<'a> Searcher<'a> {
    pub(super) fn new(worker: &'a WorkerThread<'a>, local: Local<'a>) -> Self {
        Self {
            registry: local.registry(),
            worker,
            local,
            cursor: 0,
            preemption: None,
            gives_way: false,
            next_caller: None,
            spin: SpinHistory::default(),
            idle_at: Some(0),
        }
    }

    pub(super) fn note_idle(&mut self) -> u64 {
        let now = clock::exact();
        if self.idle_at.replace(now).is_none() {
            self.worker.state.end_busy(now);
        }
        now
    }

    #[inline]
    fn note_busy(&mut self) {
        if let Some(since) = self.idle_at.take() {
            self.worker.state.begin_busy(since);
        }
    }

    pub(super) fn has_broadcast(&self) -> bool {
        self.registry.next_broadcast(Some(self.worker.index)).is_some()
    }

    fn is_surplus(&self) -> bool {
        self.registry.worker_set.is_surplus(self.worker.index)
    }

    fn root(&self) -> &'a Slot {
        self.local.slot().root()
    }

    /// Returns whether it has run anything.
    pub(super) fn run_one(&mut self, effort: Effort) -> bool {
        let preemption = self.preemption.take().map(|(preemption, until)| {
            let lasts = matches!(preemption.target, Target::Queued(_)) && clock::now() < until;
            self.preemption = lasts.then_some((preemption, until));
            preemption
        });
        let ran = self.run_urgent()
            || if self.registry.has_background.load(Relaxed) {
                Priority::DESCENDING.into_iter().any(|at| self.run_at(at, at, preemption, effort))
            } else {
                self.run_at(Priority::Normal, Priority::Background, preemption, effort)
            };
        if ran {
            self.pass_turn_on();
        } else {
            self.worker.state.failed_steals.bump();
            Ticker::new().keep();
        }
        ran
    }

    fn pass_turn_on(&mut self) {
        let registry = self.registry;
        while registry.capacity().counts().has_waiting() {
            let must_stop = matches!(
                self.preemption,
                Some((Preemption { target: Target::StopWorking, timestamp: None }, _))
            );
            let may_go_on = !must_stop && !self.is_surplus();
            if !(may_go_on && (self.run_urgent() || self.run_before_next_caller())) {
                wake::admit_caller(registry, &mut registry.entry.lock());
                return;
            }
        }
    }

    /// Runs a fork or a task that the next caller may block on. rayon would begin it first.
    #[cold]
    fn run_before_next_caller(&mut self) -> bool {
        let registry = self.registry;
        let own = self.root();
        if !has_caller_to_admit(registry, Priority::Background) {
            return false;
        }
        let Some((came, timestamp)) = registry.entry.next_caller() else { return false };
        let oldest = Oldest::look(own, Some(came.calls));
        let thief = Thief::Worker(StealFilter {
            least: Priority::Normal,
            loops: None,
            oldest: Some(oldest),
        });
        let is_older = |task: &Queued| task.logical_time().is_some_and(|it| !came.is_before(it));
        let holder = || oldest.holder_by(registry, came).into_iter();
        self.next_caller = Some(came);
        let ran = self.run(task_picker::take_own(thief, own, |head| is_older(head.task)))
            || self.run(search::find_older(thief, registry, timestamp))
            || self.run(search::find(thief, holder, Effort::Patient))
            || registry.injector.has_tasks_from_before(came.tasks)
                && self.run_injected(Priority::Normal, came);
        self.next_caller = None;
        ran
    }

    /// Runs something that no limit holds back. A broadcast comes after the worker's detached
    /// tasks.
    fn run_urgent(&mut self) -> bool {
        if self.registry.entry.has_urgent_jobs() && self.run_call(|it| it.is_urgent.load(Relaxed)) {
            return true;
        }
        if !self.has_broadcast() {
            return false;
        }
        if !self.gives_way && self.run_own_detached() {
            return true;
        }
        self.run_broadcast()
    }

    fn run_broadcast(&mut self) -> bool {
        let registry = self.registry;
        let local = self.local;
        let ran = self.try_detached(Demand::Urgent, || {
            let (index, task) = detached::take_broadcast(registry)?;
            local.set_index(index);
            Some(task)
        });
        if ran {
            self.spin.begins(LastWork::Broadcast, registry.spin());
        }
        ran
    }

    fn run_own_detached(&mut self) -> bool {
        let thief =
            Thief::Worker(StealFilter { least: Priority::Normal, loops: None, oldest: None });
        self.run(task_picker::take_own(thief, self.root(), |head| head.scope.is_none()))
    }

    /// Runs a task of `priority`, or part of a call of at `least` that.
    fn run_at(
        &mut self,
        priority: Priority,
        least: Priority,
        preemption: Option<Preemption>,
        effort: Effort,
    ) -> bool {
        let registry = self.registry;
        let own = self.root();
        let target = preemption.map(|it| it.target);
        let timestamp = preemption.and_then(|it| it.timestamp);
        let chosen = if let Some(Target::Slot(number)) = target { Some(number) } else { None };
        // A worker that has left its work for a call that is short of threads keeps its permit.
        let loops = Some(if chosen.is_some() { Demand::Task } else { Demand::Loop });
        let filter = StealFilter { least, loops, oldest: None };
        let take_own = || task_picker::take_own(Thief::Worker(filter), own, |_| true);
        let is_own_first = !self.gives_way && matches!(target, None | Some(Target::StopWorking));
        if is_own_first && self.run(take_own()) {
            return true;
        }
        let calls = registry.entry.queued_jobs(least);
        let (call, arrivals) = calls.filter(|_| registry.has_worker_for(Demand::Task)).unzip();
        let oldest = Oldest::look(own, call);
        let filter = StealFilter { oldest: chosen.is_none().then_some(oldest), ..filter };
        let round = Round { priority, filter, arrivals };
        let older = |timestamp| {
            search::find_older(Thief::Worker(filter).without_loops(), registry, timestamp)
        };
        if self.run(timestamp.filter(|_| priority == Priority::Normal).and_then(older)) {
            return true;
        }
        if let Some(Target::Queued(by)) = target {
            if self.run_preempting_work(round, oldest, by) {
                return true;
            }
        }
        let has_tasks = registry.injector.has(priority);
        let start = chosen.unwrap_or(self.cursor);
        race_point();
        // A glance might give up on older work, and leave this worker to take a newer task or call.
        // A call that has come back through another pool may wait even for work that looks brief.
        let effort = match arrivals {
            _ if has_tasks => Effort::Thorough,
            Some(_) if registry.entry.has_nested_jobs() => Effort::Thorough,
            Some(_) => effort.max(Effort::Patient),
            None => effort,
        };
        let others = || {
            let roots = registry.slots.roots_from(start);
            roots.filter(|&root| !ptr::eq(root, own)).flat_map(Slot::and_inner)
        };
        if self.run(search::find(Thief::Worker(filter), others, effort)) {
            return true;
        }
        if (has_tasks || arrivals.is_some()) && self.run_queued(round, oldest.limit()) {
            return true;
        }
        !is_own_first && self.run(take_own())
    }

    /// Runs the oldest of the calls and the detached tasks, or first what its thread had published
    /// before that, since the newer work may wait for the older. A task that is behind a scope's
    /// comes last. In the pool's queues it takes only what had come `by` that logical time, if one
    /// is given.
    fn run_preempting_work(
        &mut self,
        round: Round,
        oldest: Oldest,
        by: Option<LogicalTime>,
    ) -> bool {
        let registry = self.registry;
        let own = self.root();
        let thief = Thief::Worker(StealFilter { loops: None, ..round.filter });
        let is_oldest = |root: &Slot, task: &Queued| {
            task.logical_time().is_some_and(|time| !oldest.precedes_task(root, time))
        };
        let others = || {
            registry.slots.roots().filter(|&slot| slot.tasks.has_detached() && !ptr::eq(slot, own))
        };
        let has_oldest =
            |slot: &&Slot| slot.tasks.peek_oldest(|task| Some(is_oldest(slot, task))) == Some(true);
        let (limit, spawned) = oldest_call(registry, round).unzip();
        let limit = limit.unwrap_or(registry.now());
        let limit = by.filter(|by| by.is_before(limit)).unwrap_or(limit);
        let cross_pool = cross_pool_slots(registry);
        let cross_pool =
            || cross_pool.iter().flat_map(|&slot| iter::once(slot).chain(slot.outer_slots()));
        let first = || cross_pool().chain(others().filter(has_oldest));
        self.run(task_picker::take_own(thief, own, |head| is_oldest(own, head.task)))
            || self.run(search::find(thief, first, Effort::Thorough))
            || self.run(spawned.and_then(|(root, end)| search::find_before(thief, root, end)))
            || self.run_queued(round, limit)
            || self.run_own_detached()
            || self.run(search::find(thief, others, Effort::Thorough))
    }

    /// Runs a handed-over call or one of the injector's tasks, whichever was queued first, if that
    /// was before `limit`.
    fn run_queued(&mut self, round: Round, limit: LogicalTime) -> bool {
        let registry = self.registry;
        let Round { priority, filter, arrivals } = round;
        let is_next = |request: &Request<'_>| {
            request.priority >= filter.least
                && arrivals.is_some_and(|it| request.came_before(it.min(limit.calls)))
                && !registry.injector.has_tasks_from_before(request.injected)
        };
        if is_outranked(registry, priority) {
            return false;
        }
        if arrivals.is_some() && self.run_call(is_next) {
            return true;
        }
        registry.injector.has(priority) && self.run_injected(priority, limit)
    }

    fn run_call(&mut self, is_wanted: impl Fn(&Request<'_>) -> bool) -> bool {
        let found =
            handed_over::take_call(self.registry, ThiefRole::Worker(Permit::Regular), is_wanted);
        self.run(found.map(Stolen::Work))
    }

    fn run_injected(&mut self, priority: Priority, limit: LogicalTime) -> bool {
        let registry = self.registry;
        if !self.may_take_injected(priority) {
            return false;
        }
        self.try_detached(registry.demand_of_tasks(), || {
            if is_outranked(registry, priority) {
                return None;
            }
            registry.injector.pop(priority, limit.tasks)
        })
    }

    /// Whether this worker may begin one of the injector's tasks of that `priority`.
    fn may_take_injected(&self, priority: Priority) -> bool {
        let registry = self.registry;
        if priority == Priority::Normal {
            return true;
        }
        if !registry.has_tasks(priority) {
            return false;
        }
        if self.worker.index < registry.num_threads() {
            return true;
        }
        // A spare that stands in for napping background work must start no more of that. A nap
        // encloses its spare's time, and both ends of that take the lock.
        let _workers = registry.workers();
        !self.is_surplus() && registry.has_tasks(priority)
    }

    /// Returns whether there was anything to run.
    #[inline]
    fn run(&mut self, stolen: Option<Stolen<'_>>) -> bool {
        match stolen {
            Some(Stolen::Work(found)) => self.run_found(found),
            Some(Stolen::Detached(task, victim, overtaken)) => {
                self.root().age.set_overtaken(overtaken);
                let began = victim.map_or_else(|| self.registry.timestamp_for_queued(), |_| 0);
                self.root().call.set_began(began);
                if let Some(victim) = victim {
                    self.move_on_from(victim);
                }
                let stealer = DetachedStealer::new(self.root(), victim, self.next_caller);
                wake::begin_work(self.registry, self.worker);
                self.note_busy();
                let work = victim.map_or(LastWork::HandedOver, |_| LastWork::Other);
                self.spin.begins(work, self.registry.spin());
                self.gives_way = Streak::new(self.worker, self.local, stealer).run(task);
            }
            None => return false,
        }
        true
    }

    fn run_found(&mut self, found: Found<'_>) {
        self.note_busy();
        let victim = found.victim().root();
        let call = found.source.concurrency().call;
        self.root().age.set_overtaken(found.overtaken());
        let is_handed_over = call.is_owned_by(Owner::Waiting);
        let work = if is_handed_over { LastWork::HandedOver } else { LastWork::Other };
        self.spin.begins(work, self.registry.spin());
        // SAFETY: see the field `local`.
        if let Some(preemption) = unsafe { found.run(self.local) } {
            self.preemption = Some((preemption, clock::now() + check_interval(self.registry)));
            preemption.settle(self.registry);
        }
        self.move_on_from(victim);
        self.gives_way = false;
    }

    /// The next search begins at the next thread, so that none starves. But a scope's body may be
    /// waiting for tasks in the `victim`, a root, and a stranger's work may wait for that body.
    fn move_on_from(&mut self, victim: &Slot) {
        if !ptr::eq(victim, self.root()) {
            self.cursor = victim.number + usize::from(!victim.tasks.has_scoped());
        }
    }

    /// Runs the task that `take` gets, if any.
    fn try_detached(
        &mut self,
        demand: Demand,
        take: impl FnOnce() -> Option<DetachedTask>,
    ) -> bool {
        let registry = self.registry;
        let capacity = registry.capacity();
        if !capacity.try_begin_tentatively(demand, registry.num_threads()) {
            return false;
        }
        race_point();
        let Some(task) = take() else {
            wake::pass_turn_on(registry, capacity.withdraw());
            return false;
        };
        capacity.confirm();
        self.run(Some(Stolen::Detached(task, None, None)))
    }
}

/// Whether normal work is queued that a worker with a permit for work of that `priority` could
/// begin. There may have been no free permit for it when the worker looked.
fn is_outranked(registry: &Registry, priority: Priority) -> bool {
    let has_call =
        || registry.entry.has_jobs(Priority::Normal) && registry.demand_of_tasks() == Demand::Task;
    priority == Priority::Background && (registry.has_tasks(Priority::Normal) || has_call())
}

/// The slots from which threads have made calls to other pools that have come back to `registry`.
fn cross_pool_slots(registry: &Registry) -> Vec<&Slot> {
    if !registry.entry.has_nested_jobs() {
        return Vec::new();
    }
    let left_from = |request: &Request<'_>| deadlock::left_from(request, registry);
    Vec::from_iter(registry.entry.lock().iter().filter_map(left_from))
}

/// The logical time just after the oldest call that is handed over. With it comes its thread's
/// root, and the sequence number that the root had reached, for the tasks of any in-place scope.
fn oldest_call(registry: &Registry, round: Round) -> Option<(LogicalTime, (&Slot, Seq))> {
    let requests = round.arrivals.map(|_| registry.entry.lock())?;
    requests.iter().filter(|it| it.priority >= round.filter.least).find_map(|request| {
        let RequestKind::Worker { slot, seq, .. } = request.kind else { return None };
        let time = LogicalTime { tasks: request.injected, calls: request.number.load(Relaxed) + 1 };
        Some((time, (registry.slots.get(slot.root().number)?, seq)))
    })
}
