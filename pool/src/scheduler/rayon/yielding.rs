//! Running other work in the middle of one's own, which is the explicit way out of isolation.

use crate::context::Priority;
use crate::scheduler::base::unwind::AbortOnUnwind;
use crate::scheduler::pool::local::{self, Local};
use crate::scheduler::pool::registry::Registry;
use crate::scheduler::queue::fork_deque::Effort;
use crate::scheduler::queue::latch::CallId;
use crate::scheduler::run::participant::Part;
use crate::scheduler::run::search::{self, Thief};
use crate::scheduler::run::{detached, wait};
use crate::scheduler::slot::thread_slot::Slot;

/// This thread's slots in `registry`, innermost first. `None` if it has none.
///
/// # Safety
///
/// They must not be used after the calling function returns.
unsafe fn own_slots(registry: &Registry) -> Option<Vec<&Slot>> {
    // SAFETY: passed on to the caller.
    let all = unsafe { Local::current() }?.and_previous();
    let slots = Vec::from_iter(all.filter(|local| local.is_in(registry)).map(Local::slot));
    Some(slots).filter(|slots| !slots.is_empty())
}

/// Runs one piece of work, and says whether there was any. If it `is_local`, that is one which this
/// thread has spawned or forked, a broadcast, or a task of a scope in the same outermost call.
/// `None` means that the thread is not doing the work of `registry`.
pub(crate) fn yield_now(registry: &Registry, is_local: bool) -> Option<bool> {
    // SAFETY: the slots stay within this call.
    let own = unsafe { own_slots(registry) }?;
    let home = own.last().copied().filter(|_| local::worker_index(registry).is_some());
    let (anything, origin) = (Thief::Yielder { origin: None }, Some(own[0].ancestry.get().origin));
    let run_task = |index, task| detached::run_task_on_top(registry, index, task);
    let run_own = || {
        (home.and_then(|home| home.tasks.get()?.pop()).map(|task| run_task(None, task)))
            .or_else(|| {
                anything.find(own.iter().copied(), Effort::Thorough).map(wait::run_in_new_slot)
            })
            .or_else(|| {
                Thief::Yielder { origin }
                    .find(registry.slots.listed(), Effort::Thorough)
                    .map(wait::run_in_new_slot)
            })
            .or_else(|| {
                detached::take_broadcast(registry).map(|(index, task)| run_task(Some(index), task))
            })
    };
    let run_any = || {
        let task =
            Priority::DESCENDING.into_iter().find_map(|at| detached::take(registry, home, at));
        task.map(|task| run_task(None, task)).or_else(|| {
            // A call that is handed over is for the pool's own threads.
            let call = || home.and_then(|_| search::take_call(registry, Part::Yielder, |_| true));
            anything
                .find(registry.slots.listed(), Effort::Thorough)
                .or_else(call)
                .map(wait::run_in_new_slot)
        })
    };
    let _indices = wait::lend_indices(Some((registry, CallId::of(&own))));
    let run_one = || run_own().or_else(|| (!is_local).then(run_any)?).is_some();
    Some(AbortOnUnwind::around(run_one))
}

/// Whether this thread has published work that nobody has started. `None` as for `yield_now`.
pub(crate) fn has_pending(registry: &Registry) -> Option<bool> {
    // SAFETY: the slots stay within this call.
    let own = unsafe { own_slots(registry) }?;
    Some(own.into_iter().any(|slot| slot.has_tasks() || slot.open_work().next().is_some()))
}
