//! The order among the work of different threads.
//!
//! rayon begins a call only when every earlier task and fork has begun. Here a caller begins at
//! once, and may then wait for those. So before a worker helps a call, it tries the slots that have
//! had forks or scopes' tasks ever since before the call began.
//!
//! Earlier detached tasks may be in any thread's queue. So before it searches, a worker notes the
//! oldest of those, and leaves the work of later calls until they have begun.
//!
//! A worker leaves work only for something that it could take: an injected task, a queued call, or
//! the oldest work of the thread that has the oldest task. So no search refuses everything for
//! long.

use crate::scheduler::pool::registry::Registry;
use crate::scheduler::queue::queued::{LogicalTime, Queued};
use crate::scheduler::slot::thread_slot::Slot;

/// The oldest queued call and detached tasks that a worker has seen before a search.
#[derive(Clone, Copy)]
pub(crate) struct Oldest {
    /// The number of the oldest call that the worker could take from the entry queue.
    call: Option<u64>,
    /// The logical times of the two oldest detached tasks, one to a thread, in other threads'
    /// queues. For one that is missing it is the logical time of the look, which has seen nothing
    /// later.
    tasks: [LogicalTime; 2],
    /// The number of the slot that has the older of the two.
    holder: Option<usize>,
}

impl Oldest {
    pub(crate) fn look(own: &Slot, call: Option<u64>) -> Self {
        let registry = Registry::of(own);
        let mut oldest = Self { call, tasks: [registry.now(); 2], holder: None };
        let others = registry.slots.roots().filter(|slot| slot.number != own.number);
        for slot in others.filter(|slot| slot.tasks.has_detached()) {
            if let Some(time) = slot.tasks.peek_oldest(Queued::logical_time) {
                oldest.note(slot, time);
            }
        }
        oldest
    }

    fn note(&mut self, slot: &Slot, time: LogicalTime) {
        if time.is_before(self.tasks[0]) {
            self.tasks = [time, self.tasks[0]];
            self.holder = Some(slot.number);
        } else if time.is_before(self.tasks[1]) {
            self.tasks[1] = time;
        }
    }

    /// The slot that has the oldest task, unless that came after `time`.
    pub(crate) fn holder_by(self, registry: &Registry, time: LogicalTime) -> Option<&Slot> {
        registry.slots.get(self.holder.filter(|_| !time.is_before(self.limit()))?)
    }

    pub(crate) fn is_in(self, root: &Slot) -> bool {
        self.holder == Some(root.number)
    }

    /// What has come to the pool's own queues since this logical time has to wait for a thread's
    /// task.
    pub(crate) fn limit(self) -> LogicalTime {
        self.tasks[0]
    }

    /// Whether a detached task outside `root` is older than a call that has begun at `time`.
    pub(crate) fn precedes_call(self, root: &Slot, time: LogicalTime) -> bool {
        let injector = &Registry::of(root).injector;
        if self.is_in(root) {
            // Later ones wait for this thread's task, which may be behind the call's work.
            let tasks = [time.tasks, self.limit().tasks];
            return tasks.into_iter().all(|it| injector.has_tasks_from_before(it));
        }
        injector.has_tasks_from_before(time.tasks) || self.limit().calls < time.calls
    }

    /// Whether a task or a queued call is older than the task that `root` got at `time`.
    pub(crate) fn precedes_task(self, root: &Slot, time: LogicalTime) -> bool {
        let other = self.tasks[usize::from(self.is_in(root))];
        Registry::of(root).injector.has_tasks_from_before(time.tasks)
            || other.calls < time.calls
            || self.call.is_some_and(|call| call < time.calls)
    }
}
