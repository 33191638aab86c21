//! Running other work in the middle of one's own, which is the explicit way out of isolation.

use crate::scheduler::base::unwind::AbortOnUnwind;
use crate::scheduler::pool::local::{self, Local};
use crate::scheduler::pool::registry::Registry;
use crate::scheduler::queue::fork_deque::Effort;
use crate::scheduler::queue::latch::CallId;
use crate::scheduler::run::participant::{Part, Stolen};
use crate::scheduler::run::thief::Thief;
use crate::scheduler::run::{detached, handed_over, on_top, search, taker, wait};
use crate::scheduler::slot::nest::Nested;
use crate::scheduler::slot::thread_slot::Slot;

/// This thread's slots in `registry`, innermost first.
///
/// # Safety
///
/// They must not be used after the calling function returns.
unsafe fn own_slots(registry: &Registry) -> impl Iterator<Item = &Slot> {
    // SAFETY: passed on to the caller.
    let all = unsafe { Local::current() }.into_iter().flat_map(Local::and_previous);
    all.filter(|local| local.is_in(registry)).map(Local::slot)
}

/// Runs one piece of work, and says whether there was any. If it `is_local`, that is one which this
/// thread has spawned or forked, or a broadcast.
/// `None` means that the thread is not doing the work of `registry`.
pub(crate) fn yield_now(registry: &Registry, is_local: bool) -> Option<bool> {
    // SAFETY: the slots stay within this call.
    let own = || unsafe { own_slots(registry) };
    let (root, thief) = (own().next()?.root(), Thief::Yielder);
    let run = |stolen| on_top::run_stolen(registry, stolen);
    let run_own = || {
        let work = taker::take_own(thief, root, |_| true)
            .or_else(|| search::find(thief, own, Effort::Thorough));
        work.map(run).or_else(|| {
            let (index, task) = detached::take_broadcast(registry)?;
            detached::run_task_on_top(registry, Some(index), task);
            Some(())
        })
    };
    let run_any = || {
        // A call that is handed over is for the pool's own threads.
        let call = || handed_over::take_call(registry, Part::Yielder, |_| true).map(Stolen::Work);
        search::find(thief, || registry.slots.listed(), Effort::Thorough)
            .or_else(|| {
                detached::take_injected(registry).map(|task| Stolen::Detached(task, None, None))
            })
            .or_else(|| local::worker_index(registry).and_then(|_| call()))
            .map(run)
    };
    let _indices = wait::lend_indices(Some((registry, CallId::of(&root))));
    let run_one = || run_own().or_else(|| (!is_local).then(run_any)?).is_some();
    Some(AbortOnUnwind::around(run_one))
}

/// Whether this thread has published work that nobody has started. `None` as for `yield_now`.
pub(crate) fn has_pending(registry: &Registry) -> Option<bool> {
    // SAFETY: the slots stay within this call.
    let mut own = unsafe { own_slots(registry) }.peekable();
    Some(!own.peek()?.root().tasks.is_empty() || own.any(|it| it.open_work().next().is_some()))
}
