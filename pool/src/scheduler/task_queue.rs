//! A scope's tasks, and the queues that hold them.
//!
//! Each scope has queues of its own. So its waiter can reach every one of its tasks, and finds no
//! other there.

use std::mem::MaybeUninit;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, OnceLock, TryLockError};

use crossbeam_deque::{Injector, Steal, Stealer, Worker};
use crossbeam_utils::CachePadded;

use super::backlog::Backlog;
use super::context::this_thread;
use super::table::Table;
use crate::tuning::{BACKLOG_BLOCK, BATCH_TASKS, INLINE_TASK_WORDS};

type Storage = MaybeUninit<[usize; INLINE_TASK_WORDS]>;

/// A closure with its type and lifetime erased, held inline if it is small.
///
/// It has no `Drop`: a scope runs every one of its tasks. The storage comes first, so that a copy
/// of it and a copy of the whole are cut alike. Otherwise each read of one waits for the other's
/// writes.
#[repr(C)]
pub(crate) struct Task {
    storage: Storage,
    call: unsafe fn(&Storage, *const ()),
}

impl Task {
    /// Wraps `closure`, which will get the `context` that is passed to `run`.
    #[inline]
    pub(crate) fn new<F: FnOnce(*const ()) + Send>(closure: F) -> Self {
        if Self::fits::<F>() { Self::inline(closure) } else { Self::inline(Box::new(closure)) }
    }

    const fn fits<F>() -> bool {
        size_of::<F>() <= size_of::<Storage>() && align_of::<F>() <= align_of::<Storage>()
    }

    #[inline]
    fn inline<F: FnOnce(*const ()) + Send>(closure: F) -> Self {
        /// # Safety
        ///
        /// `storage` must hold an `F`, which this moves out.
        unsafe fn call<F: FnOnce(*const ())>(storage: &Storage, context: *const ()) {
            // SAFETY: passed on to the caller.
            let closure = unsafe { storage.as_ptr().cast::<F>().read() };
            closure(context);
        }
        assert!(Self::fits::<F>());
        let mut storage = Storage::uninit();
        // SAFETY: the assertion shows that the storage is large and aligned enough.
        unsafe { storage.as_mut_ptr().cast::<F>().write(closure) };
        Self { call: call::<F>, storage }
    }

    /// # Safety
    ///
    /// What the closure borrows must still be alive, and `context` must be what it expects.
    #[inline]
    pub(crate) unsafe fn run(self, context: *const ()) {
        // SAFETY: `inline` paired this function with this storage, and `self` is consumed.
        unsafe { (self.call)(&self.storage, context) }
    }
}

/// A deque that one thread at a time may push to and pop from.
struct Deque {
    owner: Mutex<Worker<Task>>,
    stealer: Stealer<Task>,
}

impl Deque {
    fn new() -> Self {
        let owner = Worker::new_lifo();
        Self { stealer: owner.stealer(), owner: Mutex::new(owner) }
    }
}

/// Where a scope's body puts its tasks, once they have been enough to pay for a backlog.
pub(crate) struct BodyQueue {
    /// The `this_thread` of the body.
    owner: usize,
    /// `Relaxed`: only the owner touches it.
    passed_over: CachePadded<AtomicUsize>,
    backlog: OnceLock<Box<Backlog<Task>>>,
}

impl BodyQueue {
    pub(crate) fn of_this_thread() -> Self {
        Self { owner: this_thread(), passed_over: CachePadded::default(), backlog: OnceLock::new() }
    }

    pub(crate) fn is_in_use(&self) -> bool {
        self.backlog.get().is_some()
    }

    /// Queues `task` here, or else in `queue`.
    #[inline]
    pub(crate) fn push(&self, task: Task, queue: &TaskQueue) {
        match (self.owner == this_thread()).then(|| self.backlog()).flatten() {
            // SAFETY: only the owner gets here.
            Some(backlog) => unsafe { backlog.push(task) },
            None => queue.push(task),
        }
    }

    #[inline]
    fn backlog(&self) -> Option<&Backlog<Task>> {
        let passed_over = self.passed_over.load(Relaxed);
        if passed_over < BACKLOG_BLOCK {
            self.passed_over.store(passed_over + 1, Relaxed);
            return None;
        }
        Some(self.backlog.get_or_init(|| Box::new(Backlog::new(BACKLOG_BLOCK))))
    }
}

pub(crate) struct TaskQueue {
    /// The first tasks of the scope's body, and those of any other thread that has no lane.
    shared: Injector<Task>,
    deques: Table<Deque>,
}

impl TaskQueue {
    pub(super) fn new() -> Self {
        Self { shared: Injector::new(), deques: Table::new() }
    }

    #[inline]
    pub(crate) fn push(&self, task: Task) {
        self.shared.push(task);
    }

    /// A batch in mid-steal is in neither queue, so its thief invites afterwards, as a spawner
    /// does.
    pub(crate) fn is_empty(&self, from_body: &BodyQueue) -> bool {
        self.shared.is_empty()
            && from_body.backlog.get().is_none_or(|backlog| backlog.is_empty())
            && self.deques.iter().all(|deque| deque.stealer.is_empty())
    }

    /// Takes a deque that no other thread has. Tasks that are left in it stay within others' reach.
    pub(crate) fn lane(&self) -> Lane<'_> {
        let mut index = 0;
        loop {
            let own = match self.deques.get_or_make(index, Deque::new).owner.try_lock() {
                Ok(own) => own,
                Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
                Err(TryLockError::WouldBlock) => {
                    index += 1;
                    continue;
                }
            };
            return Lane { queue: self, own, index };
        }
    }
}

/// One thread's use of a queue. It runs its own newest task first, so recursion goes depth first.
pub(crate) struct Lane<'a> {
    queue: &'a TaskQueue,
    own: MutexGuard<'a, Worker<Task>>,
    index: usize,
}

impl Lane<'_> {
    pub(crate) fn belongs_to(&self, queue: &TaskQueue) -> bool {
        std::ptr::eq(self.queue, queue)
    }

    #[inline]
    pub(crate) fn push(&self, task: Task) {
        self.own.push(task);
    }

    #[inline]
    pub(crate) fn pop(&self) -> Option<Task> {
        self.own.pop()
    }

    pub(crate) fn len(&self) -> usize {
        self.own.len()
    }

    /// Takes a task from elsewhere, and perhaps moves a batch more into this lane.
    pub(crate) fn steal(&self, from_body: &BodyQueue) -> Option<Task> {
        let TaskQueue { shared, deques } = self.queue;
        let batch = || from_body.backlog.get()?.take(BATCH_TASKS, |task| self.push(task));
        loop {
            // Start after this lane, so that thieves spread over the victims.
            let others = deques.iter().skip(self.index + 1).chain(deques.iter().take(self.index));
            // A steal pins the epoch, so look first.
            let victims = others.filter(|deque| !deque.stealer.is_empty());
            let attempt = shared
                .steal_batch_and_pop(&self.own)
                .or_else(|| batch().map_or(Steal::Empty, Steal::Success))
                .or_else(|| victims.map(|deque| deque.stealer.steal()).collect());
            if !matches!(attempt, Steal::Retry) {
                return attempt.success();
            }
        }
    }
}
