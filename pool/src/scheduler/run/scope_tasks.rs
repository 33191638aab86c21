//! Queueing a scope's tasks, and finding the next one for a thread that has run one.
//!
//! A task goes in its spawner's queue. The scope's region counts its lanes, and the threads
//! other than its owner that run a task. So when it is closed, no task is left or running.

use std::{mem, ptr};

use super::open_region::OpenRegion;
use super::participant::{Participant, StolenTask};
use super::preempt::{Preemption, Target};
use super::thief::Thief;
use super::{on_top, search, wait};
use crate::scheduler::pool::local::Local;
use crate::scheduler::queue::fork_deque::Effort;
use crate::scheduler::queue::lanes::{Order, Seq};
use crate::scheduler::queue::queued::Queued;
use crate::scheduler::queue::task::Task;
use crate::scheduler::queue::task_queue::Choice;
use crate::scheduler::slot::nest::Nested;
use crate::scheduler::slot::thread_slot::{QueuedHead, ScopeRef, Slot};

/// Queues a task of the scope that has that `region`. This thread must be working for the scope.
#[inline(always)]
pub(crate) fn push(region: &OpenRegion<'_>, order: Order, task: Task) {
    // SAFETY: the slot stays within this call.
    let spawner = unsafe { Local::held_in(region.registry()) };
    let root = spawner.map_or_else(|| region.as_work().slot.root(), Local::publish);
    if region.registry().timestamps.are_on() && !root.tasks.has_scoped() {
        root.tasks.set_scoped_since(region.registry().timestamps.now());
    }
    if root.tasks.push(Some(region.as_scope()), order, || Queued::Scoped(task)) {
        region.announce_tasks();
    } else {
        // The lane's maker may have been held up, and thieves would then pass over this task.
        region.show();
    }
}

/// Takes this thread's next task of that scope. It must be the owner, or a participant.
#[inline(always)]
pub(crate) fn pop(scope: ScopeRef, root: &Slot) -> Option<Task> {
    root.tasks.take_next_of(scope).map(Queued::into_scoped)
}

/// Whether another thread with an external scope, whose body runs outside the pool, has tasks
/// queued. Their timestamps are too rough to tell in which order rayon would begin those and the
/// tasks of that scope.
pub(crate) fn has_other_external_scope(region: &OpenRegion<'_>) -> bool {
    let own = region.as_work().slot.root();
    let mut roots = region.registry().slots.roots();
    roots
        .any(|root| !ptr::eq(root, own) && root.call.has_external_scope() && !root.tasks.is_empty())
}

/// Points the `preemption` at any tasks of that scope which a worker has left behind. rayon would
/// run those before anything from outside.
pub(crate) fn put_left_tasks_first(region: &OpenRegion<'_>, preemption: &mut Preemption) {
    let has_some = |root: &&Slot| root.is_a_workers() && root.tasks.has_lane(region.as_scope());
    if let Some(root) = region.registry().slots.roots().find(has_some) {
        *preemption = Preemption { target: Target::Slot(root.number), timestamp: None };
    }
}

/// Runs work that descends from that scope, for an owner that may not work, until none is open.
pub(crate) fn stand_in(region: &OpenRegion<'_>) {
    let registry = region.registry();
    let thief = Thief::waiter(region.as_work().slot, region.call());
    let _loans = wait::lend_indices(Some((registry, region.call())));
    while let Some(stolen) = search::find(thief, || registry.slots.listed(), Effort::Thorough) {
        on_top::run_stolen(registry, stolen);
    }
}

/// Takes a participant's next tasks in a scope. It takes those that a search would give the thread
/// next, and the participation is over when a search would give other work.
pub(crate) struct ScopeStealer<'a> {
    scope: ScopeRef,
    own: &'a Slot,
    /// For a worker, the sequence number of the first task that it has spawned in this
    /// participation.
    own_since: Option<Seq>,
    /// Holds the task that is running.
    stolen_task: StolenTask<'a>,
    /// The sequence number of the last task that it has stolen.
    last: Seq,
    /// The victim has no fork with an earlier sequence number, unless that fork is older than the
    /// first stolen task.
    next_fork: Seq,
    has_begun: bool,
}

impl<'a> ScopeStealer<'a> {
    pub(crate) fn new(region: &OpenRegion<'_>, participant: &mut Participant<'a>) -> Self {
        let own = participant.root();
        let stolen_task = participant.take_stolen_task();
        let own_since = participant.is_worker().then(|| own.tasks.next_seq());
        participant.begin(|| stolen_task.left);
        let scope = region.as_scope();
        let last = stolen_task.seq;
        Self { scope, own, own_since, stolen_task, last, next_fork: 0, has_begun: false }
    }

    /// Whether the tasks that it steals are still from before that `timestamp`. It has the victim's
    /// sequence numbers catch up with the timestamp.
    pub(crate) fn is_before(&self, timestamp: u64) -> bool {
        let victim = &self.stolen_task.victim.tasks;
        if !victim.has_scoped() {
            return false;
        }
        victim.catch_up(timestamp);
        self.last < timestamp
    }

    /// The caller must run the task, since the next call overwrites it.
    #[inline(never)]
    pub(crate) fn next(&mut self) -> Option<&Task> {
        if mem::replace(&mut self.has_begun, true) {
            let has_choice = self.own_since.is_some() && self.own.tasks.has_several_lanes();
            self.stolen_task.task = if has_choice { None } else { pop(self.scope, self.own) };
            if self.stolen_task.task.is_none() {
                self.take_next();
            }
        }
        self.stolen_task.task.as_ref()
    }

    #[inline(never)]
    fn take_next(&mut self) {
        let mut has_other = false;
        if let Some(since) = self.own_since.filter(|_| !self.own.tasks.is_empty()) {
            let own = self.own.tasks.take_newest(|head| {
                has_other = head.scope != Some(self.scope) && head.seq >= since;
                self.choose(&head, has_other)
            });
            self.stolen_task.task = own.map(Queued::into_scoped);
        }
        if self.stolen_task.task.is_none() && !has_other {
            self.stolen_task.task = self.steal();
        }
    }

    /// Whatever is older than the first task of the participation has been found closed to this
    /// thread.
    #[inline]
    fn steal(&mut self) -> Option<Task> {
        let StolenTask { victim, seq: first, .. } = self.stolen_task;
        if ptr::eq(victim, self.own) || !victim.tasks.has_scoped() {
            return None;
        }
        let mut seq = first;
        let task = victim.tasks.take_oldest(|head| {
            seq = head.seq;
            if head.seq >= self.next_fork {
                let forks = victim.and_inner().filter_map(|slot| slot.forks.oldest_seq());
                let none = victim.tasks.next_seq();
                self.next_fork = forks.filter(|&fork| fork > first).fold(none, Seq::min);
            }
            let is_other = head.scope != Some(self.scope) && head.seq > first;
            // The victim may have passed over other work since this thread's search.
            let is_marked =
                victim.age.overtaken().is_some_and(|it| Some(it) != self.own.age.overtaken());
            self.choose(&head, is_other || is_marked || head.seq >= self.next_fork)
        })?;
        self.last = seq;
        // A fork that has been passed over hides those behind it.
        if let Some(overtaken) = self.stolen_task.overtaken_by(seq) {
            self.own.age.set_overtaken(Some(overtaken));
        }
        Some(task.into_scoped())
    }

    #[inline]
    fn choose(&self, head: &QueuedHead<'_>, must_leave: bool) -> Choice {
        if must_leave {
            Choice::Stop
        } else if head.scope == Some(self.scope) {
            Choice::Take
        } else {
            Choice::Skip
        }
    }
}
