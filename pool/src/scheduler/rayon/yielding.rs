//! Running other work in the middle of one's own, which is the explicit way out of isolation.

use crate::context::Priority;
use crate::scheduler::base::unwind::AbortOnUnwind;
use crate::scheduler::pool::deadlock;
use crate::scheduler::pool::local::{self, Local};
use crate::scheduler::pool::registry::Registry;
use crate::scheduler::queue::fork_deque::Effort;
use crate::scheduler::queue::lanes::Seq;
use crate::scheduler::run::participant::{Stolen, ThiefRole};
use crate::scheduler::run::thief::Thief;
use crate::scheduler::run::{detached, handed_over, on_top, search, task_picker, wait};
use crate::scheduler::slot::nest::Nested;
use crate::scheduler::slot::thread_slot::Slot;
use crate::shim::thread_cells;
use crate::tuning::FREE_YIELDS;

thread_cells! {
    static NESTING: Nesting = Nesting { depth: 0, since: 0, declined: 0 };
}

/// The yields that are beneath this thread's present work.
///
/// If each of many tasks yields, each runs the next on top of itself, at over a kilobyte of stack a
/// level. But one may be polling for what another does. So the deeper a task is, the more often it
/// must ask before it gets any work but its own tasks.
#[derive(Clone, Copy)]
struct Nesting {
    depth: u64,
    /// The stamp of the first task that the present work has spawned.
    since: Seq,
    /// Its yields that have run nothing for that reason.
    declined: u64,
}

impl Nesting {
    fn has_asked_too_seldom(self) -> bool {
        self.declined < (self.depth / FREE_YIELDS).saturating_pow(3)
    }

    /// Calls `run`, which must not unwind, a level further up.
    fn around<R>(self, root: &Slot, run: impl FnOnce() -> R) -> R {
        NESTING.set(Self { depth: self.depth + 1, since: root.tasks.next_seq(), declined: 0 });
        (run(), NESTING.set(self)).0
    }
}

/// This thread's slots in `registry`, innermost first, if its present work is that pool's.
///
/// # Safety
///
/// They must not be used after the calling function returns.
unsafe fn own_slots(registry: &Registry) -> impl Iterator<Item = &Slot> {
    // SAFETY: passed on to the caller.
    let current = unsafe { Local::current() }.filter(|local| local.is_in(registry));
    current
        .into_iter()
        .flat_map(Local::and_previous)
        .filter(|local| local.is_in(registry))
        .map(Local::slot)
}

/// Says whether there is work, and runs one piece unless it must ask again. If it `is_local`, that is
/// one which this thread has spawned or forked, or a broadcast. `None` means that the thread is not
/// doing the work of `registry`.
pub(crate) fn yield_now(registry: &Registry, is_local: bool) -> Option<bool> {
    // SAFETY: the slots stay within this call.
    let own = || unsafe { own_slots(registry) };
    let (root, thief, nesting) = (own().next()?.root(), Thief::Yielder, NESTING.get());
    let must_ask_again = nesting.has_asked_too_seldom()
        && (has_pending(registry) == Some(true)
            || !is_local && (registry.has_queued(Priority::Background) || registry.has_forks()));
    let has_spawned = || root.tasks.next_seq() > nesting.since;
    let take_spawned = || task_picker::take_own(thief, root, |head| head.seq >= nesting.since);
    let spawned = (must_ask_again && has_spawned()).then(take_spawned).flatten();
    if must_ask_again && spawned.is_none() {
        NESTING.set(Nesting { declined: nesting.declined + 1, ..nesting });
        return Some(true);
    }
    let run = |stolen| {
        let _covered = deadlock::cover(registry);
        on_top::run_stolen(registry, stolen)
    };
    let run_own = || {
        let work = task_picker::take_own(thief, root, |_| true)
            .or_else(|| search::find(thief, own, Effort::Thorough));
        work.map(run).or_else(|| {
            let (index, task) = detached::take_broadcast(registry)?;
            let _covered = deadlock::cover(registry);
            detached::run_task_on_top(registry, Some(index), task);
            Some(())
        })
    };
    let run_any = || {
        // A call that is handed over is for the pool's own threads.
        let call =
            || handed_over::take_call(registry, ThiefRole::Yielder, |_| true).map(Stolen::Work);
        search::find(thief, || registry.slots.listed(), Effort::Thorough)
            .or_else(|| {
                detached::take_injected(registry).map(|task| Stolen::Detached(task, None, None))
            })
            .or_else(|| local::worker_index(registry).and_then(|_| call()))
            .map(run)
    };
    let _indices = wait::lend_indices(None);
    let run_one = || spawned.map(run).or_else(run_own).or_else(|| (!is_local).then(run_any)?);
    Some(AbortOnUnwind::around(|| nesting.around(root, run_one)).is_some())
}

/// Whether this thread has published work that nobody has started. `None` as for `yield_now`.
pub(crate) fn has_pending(registry: &Registry) -> Option<bool> {
    // SAFETY: the slots stay within this call.
    let mut own = unsafe { own_slots(registry) }.peekable();
    Some(!own.peek()?.root().tasks.is_empty() || own.any(|it| it.open_work().next().is_some()))
}
