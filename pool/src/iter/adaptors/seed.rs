//! The values that threads start from: what a function makes, or clones of a prototype.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;
use std::{fmt, iter};

use tussah_sync::{Backoff, Lock, LockGuard};

use crate::scheduler::as_waiter;
use crate::tuning::WAKE_NANOS;

pub trait Seed: Send + Sync {
    type Value;

    fn make(&self) -> Self::Value;

    /// A way to make `count` values on this thread.
    #[inline]
    fn maker(&self, _count: usize) -> impl FnMut() -> Self::Value {
        || self.make()
    }
}

impl<T, F: Fn() -> T + Send + Sync> Seed for F {
    type Value = T;

    #[inline]
    fn make(&self) -> T {
        self()
    }
}

/// A value to clone. It need not be `Sync`, so the threads take turns.
///
/// A clone may be slow, as of a large table. So only one thread sleeps on the lock, and the others
/// wait for that one. Each that gets a clone then clones it for those who still wait, and `n`
/// threads have theirs in the time of about `log n`.
pub struct Prototype<T> {
    /// `None` once a lone item has it.
    original: Lock<Option<T>>,
    is_for_one: bool,
    /// Those who wait, while there is a thread that answers for them.
    waiting: Lock<Option<Vec<SyncSender<T>>>>,
}

impl<T> Prototype<T> {
    pub(crate) fn new(original: T) -> Self {
        Self::for_items(original, None)
    }

    /// For at most one value for each of `count` items. A lone one gets the original, as in rayon.
    pub(crate) fn for_items(original: T, count: Option<usize>) -> Self {
        let original = Lock::new(Some(original));
        Self { original, is_for_one: count == Some(1), waiting: Lock::new(None) }
    }
}

/// Has those who still wait try again, as they must after a clone has panicked.
struct Answering<'a, T>(&'a Prototype<T>);

impl<T> Drop for Answering<'_, T> {
    fn drop(&mut self) {
        self.0.waiting.lock().take();
    }
}

impl<T: Clone> Prototype<T> {
    #[inline]
    fn value_of(&self, mut original: LockGuard<'_, Option<T>>) -> T {
        let value = if self.is_for_one { original.take() } else { original.clone() };
        value.expect("an iterator has more items than its length")
    }

    #[cold]
    fn wait_for_clone(&self) -> T {
        let mut backoff = Backoff::new(Duration::from_nanos(WAKE_NANOS)).exponential(16);
        while backoff.snooze() {
            if let Some(original) = self.original.try_lock() {
                return self.value_of(original);
            }
        }
        loop {
            let (sender, receiver) = mpsc::sync_channel(1);
            let mut waiting = self.waiting.lock();
            let Some(others) = &mut *waiting else {
                *waiting = Some(Vec::new());
                drop(waiting);
                let _answering = Answering(self);
                let own = self.value_of(as_waiter(|| self.original.lock()));
                return self.pass_on(own);
            };
            others.push(sender);
            drop(waiting);
            if let Ok(own) = as_waiter(|| receiver.recv()) {
                return self.pass_on(own);
            }
        }
    }

    fn pass_on(&self, own: T) -> T {
        let waiters = iter::from_fn(|| self.waiting.lock().as_mut()?.pop());
        waiters.for_each(|waiter| _ = waiter.send(own.clone()));
        own
    }
}

impl<T: Clone + Send> Seed for Prototype<T> {
    type Value = T;

    /// Out of line, or a loop that might call it at any item would be too large to inline.
    #[inline(never)]
    fn make(&self) -> T {
        self.original.try_lock().map_or_else(|| self.wait_for_clone(), |it| self.value_of(it))
    }

    /// Only the first needs the original.
    #[inline]
    fn maker(&self, count: usize) -> impl FnMut() -> T {
        let mut values = (count > 0).then(|| iter::repeat_n(self.make(), count));
        move || values.as_mut().and_then(Iterator::next).expect("no more than `count` are made")
    }
}

impl<T: Clone> Clone for Prototype<T> {
    fn clone(&self) -> Self {
        Self {
            original: Lock::new(self.original.lock().clone()),
            waiting: Lock::new(None),
            ..*self
        }
    }
}

/// A panic leaves the original as it was.
impl<T> RefUnwindSafe for Prototype<T> {}
impl<T> UnwindSafe for Prototype<T> {}

impl<T> fmt::Debug for Prototype<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Prototype").finish_non_exhaustive()
    }
}
