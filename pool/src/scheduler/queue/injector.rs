//! The queues of detached tasks, which no call waits for.
//!
//! What a worker spawns goes in its own [`LocalTasks`]. It takes the newest `spawn`, so recursion
//! goes depth first, and the oldest `spawn_fifo`. All other tasks go in the pool's [`Injector`], and
//! start oldest first.
//!
//! Tasks that each spawn the next would keep their worker for ever. So it counts its [`Laps`], and
//! gives way to other work after more of them than a balanced recursion has levels.

use std::cell::Cell;
use std::iter;
use std::sync::Arc;

use crossbeam_deque::Steal;
use crossbeam_utils::CachePadded;

use super::deque::Deque;
use super::timeline::Position;
use crate::context::Priority;
use crate::shim::atomic::AtomicUsize;
use crate::shim::atomic::Ordering::Relaxed;
use crate::tuning::BALANCED_DEPTH;

/// Once all its user code has run, it may call the argument, which has its worker seen as idle.
pub(crate) type TaskBody = Box<dyn FnOnce(&dyn Fn()) + Send>;

pub(crate) enum DetachedTask {
    Boxed {
        body: TaskBody,
        /// Whether whoever runs it must then release the pool. If not, the body sees to that.
        keeps_pool: bool,
    },
    Shared(Arc<dyn SharedTask>),
}

/// A task that can be taken from outside the queue too. It keeps and releases its pool itself.
pub(crate) trait SharedTask: Send + Sync {
    /// Runs it, unless it has been taken. `idle` is the argument of a `TaskBody`.
    fn run(&self, idle: &dyn Fn());
}

/// The order in which a thread runs the tasks that it has spawned itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Newest first.
    Lifo,
    /// Oldest first.
    Fifo,
}

/// Repeats `steal` until it has an item or has found none.
fn settled<T>(steal: impl FnMut() -> Steal<T>) -> Option<T> {
    iter::repeat_with(steal).find(|attempt| !attempt.is_retry())?.success()
}

#[derive(Default)]
pub(crate) struct Injector {
    /// By priority.
    queues: [crossbeam_deque::Injector<DetachedTask>; 2],
    /// How many tasks of normal priority have entered and left. `Relaxed`: they are hints.
    entered: CachePadded<AtomicUsize>,
    left: CachePadded<AtomicUsize>,
}

impl Injector {
    pub(crate) fn has(&self, priority: Priority) -> bool {
        !self.queues[priority as usize].is_empty()
    }

    /// Marks this moment, for `has_tasks_from_before`.
    #[inline]
    pub(crate) fn now(&self) -> usize {
        self.entered.load(Relaxed)
    }

    /// Whether a task of normal priority is left that was queued before `moment`.
    pub(crate) fn has_tasks_from_before(&self, moment: usize) -> bool {
        self.has(Priority::Normal) && self.left.load(Relaxed).wrapping_sub(moment) > usize::MAX / 2
    }

    /// That of the oldest task of normal priority, or of the next if there is none.
    pub(crate) fn front(&self) -> Position {
        Position::Injector(self.left.load(Relaxed))
    }

    /// First calls `stamp` with the task's position, if it is of normal priority.
    pub(crate) fn push(&self, task: DetachedTask, priority: Priority, stamp: impl Fn(Position)) {
        if priority == Priority::Normal {
            stamp(Position::Injector(self.entered.fetch_add(1, Relaxed)));
        }
        self.queues[priority as usize].push(task);
    }

    pub(crate) fn pop(&self, priority: Priority) -> Option<DetachedTask> {
        let task = settled(|| self.queues[priority as usize].steal())?;
        if priority == Priority::Normal {
            self.left.fetch_add(1, Relaxed);
        }
        Some(task)
    }
}

/// What a worker does after a task.
pub(crate) enum Next {
    Run(DetachedTask),
    Search,
    /// It searches, and takes other work before its own tasks.
    GiveWay,
}

/// The tasks that one worker has spawned.
pub(crate) struct LocalTasks {
    /// `None` stands for the oldest of `fifo`.
    deque: Deque<Option<DetachedTask>>,
    fifo: crossbeam_deque::Injector<DetachedTask>,
    /// The positions of the deque's ends. `Relaxed`: they are hints.
    front: AtomicUsize,
    back: AtomicUsize,
}

impl LocalTasks {
    pub(crate) fn new() -> Box<Self> {
        let (fifo, front, back) = Default::default();
        Box::new(Self { deque: Deque::new(), fifo, front, back })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.deque.is_empty()
    }

    /// That of the oldest task, or of the next if there is none.
    pub(crate) fn front(&self) -> Position {
        Position::Local(self.front.load(Relaxed))
    }

    /// Only the worker may call this. Returns where the back was.
    fn move_back(&self, step: isize) -> Position {
        let back = self.back.load(Relaxed);
        self.back.store(back.wrapping_add_signed(step), Relaxed);
        Position::Local(back)
    }

    /// First calls `stamp` with the task's position.
    pub(crate) fn push(&self, task: DetachedTask, order: Order, stamp: impl Fn(Position)) {
        stamp(self.move_back(1));
        let entry = match order {
            Order::Lifo => Some(task),
            Order::Fifo => {
                self.fifo.push(task);
                None
            }
        };
        self.deque.own().push(entry);
    }

    /// The worker's next task.
    pub(crate) fn pop(&self) -> Option<DetachedTask> {
        let entry = (!self.is_empty()).then(|| self.deque.own())?.pop()?;
        self.move_back(-1);
        self.resolve(entry)
    }

    /// As `pop`, unless the worker has had its `laps`. A `spawn` then goes to the back of the
    /// `injector`. A `spawn_fifo` has to keep its place, so the worker gives way instead.
    pub(crate) fn pop_in_turn(&self, laps: &Laps, injector: &Injector) -> Next {
        let Some(own) = (!self.is_empty()).then(|| self.deque.own()) else { return Next::Search };
        let (len, Some(entry)) = (own.len(), own.pop()) else { return Next::Search };
        self.move_back(-1);
        laps.count(if entry.is_some() { Order::Lifo } else { Order::Fifo }, len);
        match entry {
            _ if !laps.are_over() => self.resolve(entry).map_or(Next::Search, Next::Run),
            Some(task) => {
                injector.push(task, Priority::Normal, drop);
                Next::Search
            }
            None => {
                self.move_back(1);
                own.push(None);
                Next::GiveWay
            }
        }
    }

    pub(crate) fn steal(&self) -> Option<DetachedTask> {
        let entry = settled(|| self.deque.steal())?;
        self.front.fetch_add(1, Relaxed);
        self.resolve(entry)
    }

    fn resolve(&self, entry: Option<DetachedTask>) -> Option<DetachedTask> {
        entry.or_else(|| settled(|| self.fifo.steal()))
    }
}

/// How often a worker has run its own tasks and found others in their place.
#[derive(Default)]
pub(crate) struct Laps {
    laps: Cell<f64>,
    tasks: Cell<usize>,
    /// The fewest tasks that there have lately been. Those below a chain of `spawn`s never run.
    fewest: Cell<usize>,
}

impl Laps {
    /// Counts a task that is taken in that `order` out of `len`.
    fn count(&self, order: Order, len: usize) {
        let Self { laps, tasks, fewest } = self;
        tasks.set(tasks.get().wrapping_add(1));
        if order == Order::Fifo {
            laps.set(laps.get() + 1.0 / len as f64);
        } else if len < fewest.get() || tasks.get().is_power_of_two() {
            fewest.set(len);
            laps.set(0.0);
        } else if len == fewest.get() {
            laps.set(laps.get() + 1.0);
        }
    }

    fn are_over(&self) -> bool {
        self.laps.get() > f64::from(BALANCED_DEPTH)
    }
}
