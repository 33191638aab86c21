//! Detached tasks, which no call waits for, and the pool's queue of them.
//!
//! The [`Injector`] has those that come from outside the pool, and all those of background
//! priority. They start oldest first. The others are in their spawners' own queues.

use std::iter;
use std::sync::{Arc, OnceLock};

use crossbeam_utils::CachePadded;

use crate::context::Priority;
use crate::shim::atomic::AtomicUsize;
use crate::shim::atomic::Ordering::Relaxed;

/// A detached task's closure. Once all its user code has run, it may call its argument, after which
/// its worker is seen as idle.
pub(crate) type TaskBody = Box<dyn FnOnce(&dyn Fn()) + Send>;

/// Its variants hold only words. With a flag in one, each move would copy the rest from an odd
/// address, and wait for the stores that had written it.
pub(crate) enum DetachedTask {
    /// Whoever runs it must then release the pool.
    Keeping(TaskBody),
    /// It does not keep the pool, or its own body releases the pool.
    Plain(TaskBody),
    Shared(Arc<dyn SharedTask>),
}

/// A task that can be taken from outside the queue too. It keeps and releases its pool itself.
pub(crate) trait SharedTask: Send + Sync {
    /// Runs it, unless it has been taken. `idle` is the argument of a `TaskBody`.
    fn run(&self, idle: &dyn Fn());
}

/// Tasks that start oldest first.
#[derive(Default)]
pub(crate) struct Fifo(OnceLock<Box<crossbeam_deque::Injector<DetachedTask>>>);

impl Fifo {
    pub(crate) fn len(&self) -> usize {
        self.0.get().map_or(0, |tasks| tasks.len())
    }

    fn is_empty(&self) -> bool {
        self.0.get().is_none_or(|tasks| tasks.is_empty())
    }

    pub(crate) fn push(&self, task: DetachedTask) {
        self.0.get_or_init(Box::default).push(task);
    }

    pub(crate) fn pop(&self) -> Option<DetachedTask> {
        let tasks = self.0.get()?;
        iter::repeat_with(|| tasks.steal()).find(|attempt| !attempt.is_retry())?.success()
    }
}

#[derive(Default)]
pub(crate) struct Injector {
    /// By priority.
    queues: [Fifo; 2],
    /// How many tasks of normal priority have ever been queued, and how many have been claimed.
    /// `Relaxed`: the queue carries the tasks, and a fence follows each push.
    entered: CachePadded<AtomicUsize>,
    left: CachePadded<AtomicUsize>,
}

impl Injector {
    pub(crate) fn has(&self, priority: Priority) -> bool {
        match priority {
            Priority::Normal => comes_before(self.left.load(Relaxed), self.now()),
            Priority::Background => !self.queues[priority as usize].is_empty(),
        }
    }

    /// The injector's logical time, for `has_tasks_from_before`.
    #[inline]
    pub(crate) fn now(&self) -> usize {
        self.entered.load(Relaxed)
    }

    /// Whether a task of normal priority is left that was queued before `time`. The count may have
    /// wrapped since then, and the answer must still be `false` if there is no task.
    pub(crate) fn has_tasks_from_before(&self, time: usize) -> bool {
        self.has(Priority::Normal) && comes_before(self.left.load(Relaxed), time)
    }

    pub(crate) fn push(&self, task: DetachedTask, priority: Priority) {
        self.queues[priority as usize].push(task);
        if priority == Priority::Normal {
            self.entered.fetch_add(1, Relaxed);
        }
    }

    /// Takes the oldest task, which at normal priority must be from before `time`.
    pub(crate) fn pop(&self, priority: Priority, time: usize) -> Option<DetachedTask> {
        let queue = &self.queues[priority as usize];
        if priority == Priority::Background {
            return queue.pop();
        }
        let claim = |left| comes_before(left, time).then(|| left.wrapping_add(1));
        self.left.fetch_update(Relaxed, Relaxed, claim).ok()?;
        iter::repeat_with(|| queue.pop()).flatten().next()
    }
}

/// Compares two readings of a count that wraps.
pub(crate) fn comes_before(count: usize, other: usize) -> bool {
    count.wrapping_sub(other) > usize::MAX / 2
}
