//! What each worker counts, and the table from which a snapshot reads it.

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::Duration;

use crossbeam_epoch::{Atomic, Collector, Owned};
use crossbeam_utils::CachePadded;

use crate::os::clock;
use crate::scheduler::sleep::idle::SleepState;

/// What one worker has done, as read by [`ThreadPool::stats`](crate::ThreadPool::stats). The counts
/// only grow, so the difference of two snapshots is what happened between them.
///
/// ```
/// let pool = tussah::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
/// for (index, worker) in pool.stats().iter().enumerate() {
///     println!("{index}: {} tasks in {:?}", worker.tasks, worker.busy);
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WorkerStats {
    /// Whether the worker has a thread just now.
    pub running: bool,
    /// Whether that thread is kept to one CPU.
    pub pin: Pin,
    /// The pieces of work that it has had: detached and scoped tasks, stolen halves of joins,
    /// shares of loops, and ranks of teams.
    pub tasks: u64,
    /// The times that it has taken part in another thread's call.
    pub steals: u64,
    /// The times that it has looked through the pool for work and got none.
    pub failed_steals: u64,
    /// The times that it has gone to sleep for lack of work.
    pub parks: u64,
    /// The times that it has been woken. It is one less than `parks` while the worker sleeps.
    pub wakes: u64,
    /// The times that it has woken another worker for some work.
    pub wakes_sent: u64,
    /// The wall time that it has spent on work, any waits within that work included. Up to a
    /// microsecond of polling before and after a piece of work counts too.
    pub busy: Duration,
}

/// What has come of [pinning](crate::ThreadPoolBuilder::pin_threads) a worker.
///
/// ```
/// let pool = tussah::ThreadPoolBuilder::new().pin_to([usize::MAX]).build().unwrap();
/// pool.warm_up().unwrap();
/// assert_eq!(pool.stats()[0].pin, tussah::Pin::Failed);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Pin {
    /// It was not asked for, or the worker has not started.
    Off,
    /// The worker is kept to the CPU with this number.
    Cpu(usize),
    /// The CPU is not one that the pool may use, or the system refused. The worker runs unpinned.
    Failed,
}

/// A count that one thread at a time writes. `Relaxed`: it guards no data.
#[derive(Default)]
pub(crate) struct Count(AtomicU64);

impl Count {
    #[inline]
    pub(crate) fn bump(&self) {
        self.0.store(self.0.load(Relaxed) + 1, Relaxed);
    }

    fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

/// What is known of the worker with one index, whichever thread that is at the time.
#[derive(Default)]
pub(crate) struct WorkerState {
    pub(crate) running: AtomicBool,
    pub(crate) sleep: SleepState,
    /// Whether the capacity counts it as at work. `Relaxed`: to other threads it is a hint.
    pub(crate) is_at_work: AtomicBool,
    /// 0 for `Off`, 1 for `Failed`, or else the CPU's number plus 2.
    pin: AtomicUsize,
    pub(crate) tasks: Count,
    pub(crate) steals: Count,
    pub(crate) failed_steals: Count,
    pub(crate) parks: Count,
    pub(crate) wakes: Count,
    pub(crate) wakes_sent: Count,
    /// Twice the busy nanoseconds. During work it is odd, and less twice the clock at the start, so
    /// that one load tells a reader the time so far.
    busy: AtomicU64,
    /// The most busy time that a snapshot has reported. A reader's clock may run past the work's
    /// end.
    busy_reported: AtomicU64,
}

impl WorkerState {
    pub(crate) fn set_pin(&self, pin: Pin) {
        let word = match pin {
            Pin::Off => 0,
            Pin::Failed => 1,
            Pin::Cpu(cpu) => cpu + 2,
        };
        self.pin.store(word, Relaxed);
    }

    /// Counts the time from `since` on as busy. The worker must not count as busy already.
    #[inline]
    pub(crate) fn begin_busy(&self, since: u64) {
        self.busy.store(self.busy.load(Relaxed).wrapping_sub(2 * since) | 1, Relaxed);
    }

    pub(crate) fn end_busy(&self, now: u64) {
        self.busy.store((self.busy.load(Relaxed) & !1).wrapping_add(2 * now), Relaxed);
    }

    fn snapshot(&self) -> WorkerStats {
        // Acquire: pairs with nothing, and only keeps the clock from being read first. Loom cannot
        // see that, since it has no clock.
        let word = self.busy.load(Acquire);
        let twice = if word & 1 == 0 { word } else { word.wrapping_add(2 * clock::exact()) };
        let busy = (twice as i64).max(0) as u64 / 2;
        let wakes = self.wakes.get();
        WorkerStats {
            running: self.running.load(Relaxed),
            pin: match self.pin.load(Relaxed) {
                0 => Pin::Off,
                1 => Pin::Failed,
                word => Pin::Cpu(word - 2),
            },
            tasks: self.tasks.get(),
            steals: self.steals.get(),
            failed_steals: self.failed_steals.get(),
            parks: self.parks.get().max(wakes),
            wakes,
            wakes_sent: self.wakes_sent.get(),
            busy: Duration::from_nanos(self.busy_reported.fetch_max(busy, Relaxed).max(busy)),
        }
    }
}

pub(crate) type SharedState = Arc<CachePadded<WorkerState>>;

/// The table of workers. A resize replaces it, and an epoch keeps the old one for its readers, so a
/// snapshot waits for no lock.
pub(crate) struct WorkerTable {
    /// It is never null.
    workers: Atomic<Vec<SharedState>>,
    /// The global collector would run other crates' destructors under the worker set's lock, and
    /// leave a thread-local destructor on each thread that pins.
    collector: Collector,
}

impl WorkerTable {
    pub(crate) fn new(workers: Vec<SharedState>) -> Self {
        Self { workers: Atomic::new(workers), collector: Collector::new() }
    }

    pub(crate) fn replace(&self, workers: Vec<SharedState>) {
        let guard = self.collector.register().pin();
        // AcqRel: pairs with the Acquire in `snapshot`, and with the swap that put the old one
        // here. Loom cannot see crossbeam's atomics.
        let old = self.workers.swap(Owned::new(workers), AcqRel, &guard);
        // SAFETY: only readers that are pinned already can have the old table, and the swap gave it
        // to this thread alone. It is `Send`.
        unsafe { guard.defer_destroy(old) };
    }

    pub(crate) fn snapshot(&self) -> Vec<WorkerStats> {
        let guard = self.collector.register().pin();
        // SAFETY: it is not null, and is destroyed only after every guard that could have loaded
        // it.
        // Acquire: pairs with the swap in `replace`. Loom cannot see crossbeam's atomics.
        let workers = unsafe { self.workers.load(Acquire, &guard).deref() };
        workers.iter().map(|worker| worker.snapshot()).collect()
    }
}

impl Drop for WorkerTable {
    fn drop(&mut self) {
        // SAFETY: it is not null, and every reader borrowed `self`.
        drop(unsafe { std::mem::take(&mut self.workers).into_owned() });
    }
}
