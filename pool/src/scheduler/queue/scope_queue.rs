//! The queues that hold a scope's tasks.
//!
//! Each scope has queues of its own. So its waiter can reach every one of its tasks, and finds no
//! other there. Most scopes have few tasks and may nest deeply, so those go in a short list, and
//! the queues that are made for many come only when they are needed.

use std::cell::{Cell, OnceCell};
use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU16};
use std::sync::{MutexGuard, OnceLock, PoisonError};

use crossbeam_deque::{Injector, Steal, Worker};

use super::backlog::Backlog;
use super::deque::Deque;
use super::task::Task;
use super::timeline::{Stamp, Tagged};
use crate::scheduler::base::table::Table;
use crate::shim::{self, Mutex, this_thread};
use crate::tuning::{BATCH_TASKS, EARLY_TASKS, LONG_QUEUE, TASK_BLOCK};

/// The flags and the count are `Relaxed`: the lock of `first`, or an invitation, carries them.
pub(crate) struct ScopeQueue {
    /// The `this_thread` of the scope's body.
    body: usize,
    /// Whether tasks must start in the order of their spawning.
    is_fifo: bool,
    /// The first tasks, oldest first. Only these have stamps. A thread with a local queue puts just
    /// its oldest few here.
    first: Mutex<First>,
    /// How many more that may take, and whether it has given out its last.
    first_room: AtomicU16,
    is_first_spent: AtomicBool,
    later: OnceLock<Box<Later>>,
}

type First = VecDeque<(Task, Option<Tagged>)>;

/// Keeps the hints that place a queue's first tasks among their spawners' other work. A task's stamp
/// is tagged with the slot of its spawner, which `is_body` or not.
pub(crate) trait Stamps {
    /// The tag of this thread's tasks.
    fn own_tag(&self, is_body: bool) -> Option<u32>;

    /// Stamps a task that this thread is about to queue.
    fn stamp(&self, is_body: bool) -> Option<Tagged>;

    /// Shows which task a thief would get.
    fn set_next(&self, next: Option<Tagged>);

    /// Says that a task is gone. `later` finds the oldest that is left from the same slot.
    fn note_taken(&self, task: Tagged, later: impl FnOnce() -> Option<Stamp>);
}

struct Later {
    /// The body's further tasks.
    backlog: OnceLock<Backlog<Task>>,
    /// Those of any other thread that has no local queue, and all of a FIFO scope.
    shared: OnceLock<Injector<Task>>,
    deques: Table<Deque<Task>>,
    /// Whether a local queue may have outgrown large buffers.
    has_garbage: AtomicBool,
}

impl ScopeQueue {
    /// Makes the queue of a scope whose body runs on this thread.
    #[inline]
    pub(crate) fn new(is_fifo: bool) -> Self {
        Self {
            body: this_thread(),
            is_fifo,
            first: Mutex::default(),
            first_room: AtomicU16::new(TASK_BLOCK),
            is_first_spent: AtomicBool::new(false),
            later: OnceLock::new(),
        }
    }

    fn first(&self) -> shim::MutexGuard<'_, First> {
        self.first.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    fn later(&self) -> &Later {
        self.later.get_or_init(Later::new)
    }

    /// Queues `task` for a thread that may have a `local` queue in this or another queue.
    #[inline(always)]
    pub(crate) fn push(&self, task: Task, local: Option<&LocalQueue<'_>>, stamps: &impl Stamps) {
        let local = local.filter(|local| std::ptr::eq(local.queue, self) && !self.is_fifo);
        match local {
            Some(local) if local.early.get() >= EARLY_TASKS => local.push(task),
            Some(local) => local.push_early(task, stamps),
            None => match self.own_backlog() {
                // SAFETY: this is the body's thread.
                Some(backlog) => unsafe { backlog.push(task) },
                None => self.push_elsewhere(task, stamps),
            },
        }
    }

    /// The backlog, if there is one and this is the body's thread.
    #[inline]
    fn own_backlog(&self) -> Option<&Backlog<Task>> {
        self.later.get()?.backlog.get().filter(|_| self.body == this_thread())
    }

    /// Gives the `task` back if there is no room.
    #[inline]
    fn push_first(&self, task: Task, stamps: &impl Stamps) -> Option<Task> {
        if self.first_room.load(Relaxed) > 0 {
            let mut first = self.first();
            if let Some(room) = self.first_room.load(Relaxed).checked_sub(1) {
                self.first_room.store(room, Relaxed);
                if first.capacity() == 0 {
                    first.reserve_exact(2);
                }
                let stamp = stamps.stamp(self.body == this_thread());
                first.is_empty().then(|| stamps.set_next(stamp));
                first.push_back((task, stamp));
                return None;
            }
        }
        Some(task)
    }

    #[inline(never)]
    fn push_elsewhere(&self, task: Task, stamps: &impl Stamps) {
        let Some(task) = self.push_first(task, stamps) else { return };
        let later = self.later();
        if self.body == this_thread() && !self.is_fifo {
            // SAFETY: only the body's thread gets here.
            unsafe { later.backlog.get_or_init(|| Backlog::new(TASK_BLOCK.into())).push(task) };
        } else {
            later.shared.get_or_init(Injector::new).push(task);
        }
    }

    /// At least one if any task is queued, and about how many more threads could have one.
    ///
    /// A batch in mid-steal is in no queue, so its thief invites afterwards, as a spawner does.
    pub(crate) fn len(&self) -> usize {
        let first = if self.is_first_spent.load(Relaxed) { 0 } else { self.first().len() };
        first + self.later.get().map_or(0, |later| later.len())
    }

    #[inline]
    pub(crate) fn local(&self) -> LocalQueue<'_> {
        let has_early = Cell::new(self.body == this_thread() && !self.is_fifo);
        let (own, pushes, early, checked) = Default::default();
        LocalQueue { queue: self, own, pushes, early, has_early, checked }
    }
}

impl Later {
    #[cold]
    #[inline(never)]
    fn new() -> Box<Self> {
        let (backlog, shared) = (OnceLock::new(), OnceLock::new());
        Box::new(Self {
            backlog,
            shared,
            deques: Table::new(),
            has_garbage: AtomicBool::new(false),
        })
    }

    fn len(&self) -> usize {
        let has_backlog = self.backlog.get().is_some_and(|backlog| !backlog.is_empty());
        self.shared.get().map_or(0, Injector::len)
            + usize::from(has_backlog)
            + usize::from(self.deques.iter().any(|local| !local.is_empty()))
    }
}

impl Drop for Later {
    fn drop(&mut self) {
        if *self.has_garbage.get_mut() {
            // A buffer is freed two epochs after it was outgrown, which may never come otherwise.
            (0..3).for_each(|_| crossbeam_epoch::pin().flush());
        }
    }
}

/// One thread's use of a queue. It runs its own newest task first, so recursion goes depth first.
pub(crate) struct LocalQueue<'a> {
    queue: &'a ScopeQueue,
    /// A deque that no other thread has, and its index. Tasks that are left in it stay within
    /// others' reach.
    own: OnceCell<(MutexGuard<'a, Worker<Task>>, usize)>,
    pushes: Cell<usize>,
    /// How many tasks it has offered to the queue's first since it took another thread's from there.
    early: Cell<u8>,
    /// Whether any there may be its own. Those are older than the deque's.
    has_early: Cell<bool>,
    /// The stamp of the last task that it has taken from another thread.
    checked: Cell<Option<Tagged>>,
}

impl<'a> LocalQueue<'a> {
    #[inline]
    fn own(&self) -> &Worker<Task> {
        &self.own.get_or_init(|| self.take_deque()).0
    }

    #[cold]
    fn take_deque(&self) -> (MutexGuard<'a, Worker<Task>>, usize) {
        let deques = &self.queue.later().deques;
        let own = |index| Some((deques.get_or_make(index, Deque::new).try_own()?, index));
        (0..).find_map(own).expect("there are fewer threads than deques can be")
    }

    #[inline]
    fn push(&self, task: Task) {
        self.pushes.set(self.pushes.get().wrapping_add(1));
        self.own().push(task);
    }

    #[inline(never)]
    fn push_early(&self, task: Task, stamps: &impl Stamps) {
        self.early.set(self.early.get() + 1);
        self.queue
            .push_first(task, stamps)
            .map_or_else(|| self.has_early.set(true), |it| self.push(it));
    }

    #[inline]
    pub(crate) fn pop(&self) -> Option<Task> {
        self.own.get()?.0.pop()
    }

    pub(crate) fn len(&self) -> usize {
        self.own.get().map_or(0, |(own, _)| own.len())
    }

    /// Takes this thread's newest of the `first` tasks, or else the oldest of all, unless it
    /// `gives_way` at the stamp of that.
    fn take_first(
        &self,
        first: &mut First,
        stamps: &impl Stamps,
        gives_way: impl FnOnce(Tagged) -> bool,
    ) -> Option<Task> {
        let from = |tag, entry: &(Task, Option<Tagged>)| entry.1.filter(|stamp| stamp.0 == tag);
        let own_tag = || stamps.own_tag(self.queue.body == this_thread());
        let newest =
            || own_tag().and_then(|own| first.iter().rposition(|it| from(own, it).is_some()));
        let own = self.has_early.get().then(newest).flatten();
        self.has_early.set(own.is_some());
        if own.is_none() {
            // Nothing came between two tasks that share a stamp.
            let next = first.front()?.1;
            let is_new =
                |next: &Tagged| Some(*next) != self.checked.get() && Some(next.0) != own_tag();
            if next.filter(is_new).is_some_and(gives_way) {
                return None;
            }
            self.checked.set(next);
            self.early.set(0);
        }
        let (task, stamp) = match own {
            Some(at) if at + 1 == first.len() => first.pop_back(),
            Some(at) => first.remove(at),
            None => first.pop_front(),
        }?;
        if let Some(stamp) = stamp {
            stamps.note_taken(stamp, || Some(first.iter().find_map(|it| from(stamp.0, it))?.1));
        }
        let next = first.front().and_then(|entry| entry.1);
        (next != stamp && own.is_none_or(|at| at == 0)).then(|| stamps.set_next(next));
        if first.is_empty() {
            // The task may recurse, and each level would keep its list.
            first.shrink_to_fit();
        }
        Some(task)
    }

    /// Takes a task from elsewhere, and perhaps moves a batch more into this local queue. Of a
    /// thread's tasks, that thread takes the newest, and any other the oldest. It takes none if it
    /// `gives_way`.
    pub(crate) fn steal(
        &self,
        stamps: &impl Stamps,
        gives_way: impl FnOnce(Tagged) -> bool,
    ) -> Option<Task> {
        let queue = self.queue;
        let keep = |task| self.own().push(task);
        // SAFETY: `own_backlog` gives it only to the body's thread.
        let newest = |backlog: &Backlog<Task>| unsafe { backlog.take_newest(BATCH_TASKS, keep) };
        if let Some(task) = queue.own_backlog().and_then(newest) {
            return Some(task);
        }
        let mut is_first_spent = queue.is_first_spent.load(Relaxed);
        if !is_first_spent {
            let mut first = queue.first();
            if !first.is_empty() {
                return self.take_first(&mut first, stamps, gives_way);
            }
            is_first_spent = queue.first_room.load(Relaxed) == 0;
            queue.is_first_spent.store(is_first_spent, Relaxed);
        }
        let Later { backlog, shared, deques, .. } = &**queue.later.get()?;
        // Whatever `first` gets before it is full is older than these.
        let shared = shared.get().filter(|shared| is_first_spent && !shared.is_empty());
        let from_shared = |shared: &Injector<Task>| {
            // A task that waits in a batch would start after later ones.
            if queue.is_fifo { shared.steal() } else { shared.steal_batch_and_pop(self.own()) }
        };
        let batch = || backlog.get()?.take(BATCH_TASKS, keep);
        // Start after this local queue, so that thieves spread over the victims.
        let next = self.own.get().map_or(0, |(_, index)| index + 1);
        let others = || deques.iter().skip(next).chain(deques.iter().take(next));
        loop {
            let attempt = shared
                .map_or(Steal::Empty, from_shared)
                .or_else(|| batch().map_or(Steal::Empty, Steal::Success))
                .or_else(|| others().map(Deque::steal).collect());
            if !attempt.is_retry() {
                return attempt.success();
            }
        }
    }
}

impl Drop for LocalQueue<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.pushes.get() > LONG_QUEUE {
            self.queue.later().has_garbage.store(true, Relaxed);
        }
    }
}
