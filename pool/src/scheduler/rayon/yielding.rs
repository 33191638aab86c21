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
    /// The sequence number of the first task that the present work has spawned.
    since: Seq,
    /// The present work's yields that have run nothing, because it had not asked often enough.
    declined: u64,
}

impl Nesting {
    fn has_asked_too_seldom(self) -> bool {
        self.declined < (self.depth / FREE_YIELDS).saturating_pow(3)
    }

    /// Calls `run`, which must not unwind, a level further up.
    fn around<R>(self, root: &Slot, run: impl FnOnce() -> R) -> R {
        NESTING.set(Self { depth: self.depth + 1, since: root.tasks.next_seq(), declined: 0 });
        let result = run();
        NESTING.set(self);
        result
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

/// Says whether there is work, and runs one piece unless it must ask again. If the yield
/// `is_local`, the piece is one which this thread has spawned or forked, or a broadcast. `None`
/// means that the thread is not doing the work of `registry`.
pub(crate) fn yield_now(registry: &Registry, is_local: bool) -> Option<bool> {
    // SAFETY: the slots stay within this call.
    let root = unsafe { own_slots(registry) }.next()?.root();
    let nesting = NESTING.get();
    let must_ask_again = nesting.has_asked_too_seldom()
        && (has_pending(registry) == Some(true)
            || !is_local && (registry.has_queued(Priority::Background) || registry.has_forks()));
    let spawned = if must_ask_again && root.tasks.next_seq() > nesting.since {
        task_picker::take_own(Thief::Yielder, root, |head| head.seq >= nesting.since)
    } else {
        None
    };
    if must_ask_again && spawned.is_none() {
        NESTING.set(Nesting { declined: nesting.declined + 1, ..nesting });
        return Some(true);
    }
    let _indices = wait::lend_indices(None);
    let run_one = || {
        if let Some(stolen) = spawned {
            run_covering(registry, stolen);
            return true;
        }
        run_own(registry, root) || !is_local && run_any(registry)
    };
    Some(AbortOnUnwind::around(|| nesting.around(root, run_one)))
}

/// Runs one of this thread's tasks or forks, or else a broadcast. Returns whether there was one.
fn run_own(registry: &Registry, root: &Slot) -> bool {
    // SAFETY: the slots stay within this call.
    let own = || unsafe { own_slots(registry) };
    let stolen = task_picker::take_own(Thief::Yielder, root, |_| true)
        .or_else(|| search::find(Thief::Yielder, own, Effort::Thorough));
    if let Some(stolen) = stolen {
        run_covering(registry, stolen);
        return true;
    }
    let Some((index, task)) = detached::take_broadcast(registry) else { return false };
    let _covered = deadlock::cover(registry);
    detached::run_task_on_top(registry, Some(index), task);
    true
}

/// Runs any thread's work, an injected task or a handed-over call. Returns whether there was one.
fn run_any(registry: &Registry) -> bool {
    let take_injected =
        || detached::take_injected(registry).map(|task| Stolen::Detached(task, None, None));
    let take_call = || {
        // A call that is handed over is for the pool's own threads.
        local::worker_index(registry)?;
        handed_over::take_call(registry, ThiefRole::Yielder, |_| true).map(Stolen::Work)
    };
    let stolen = search::find(Thief::Yielder, || registry.slots.listed(), Effort::Thorough)
        .or_else(take_injected)
        .or_else(take_call);
    let Some(stolen) = stolen else { return false };
    run_covering(registry, stolen);
    true
}

/// Runs `stolen` on top of this thread's work, which it covers meanwhile.
fn run_covering(registry: &Registry, stolen: Stolen<'_>) {
    let _covered = deadlock::cover(registry);
    on_top::run_stolen(registry, stolen);
}

/// Whether this thread has published work that nobody has started. `None` as for `yield_now`.
pub(crate) fn has_pending(registry: &Registry) -> Option<bool> {
    // SAFETY: the slots stay within this call.
    let mut own = unsafe { own_slots(registry) }.peekable();
    Some(!own.peek()?.root().tasks.is_empty() || own.any(|it| it.open_work().next().is_some()))
}
