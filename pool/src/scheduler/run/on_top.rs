//! Running stolen work in the middle of a thread's own, as a waiter or a yield does.

use std::{iter, ptr};

use super::detached;
use super::participant::{Found, Stolen};
use crate::scheduler::pool::local::{Local, SlotGuard};
use crate::scheduler::pool::registry::Registry;
use crate::scheduler::slot::age::Overtaken;
use crate::scheduler::slot::nest::Nested;
use crate::tuning::BALANCED_DEPTH;

/// Runs `found` in `local` if that can take it, and otherwise in a further slot.
#[inline(always)]
pub(super) fn run_in_or_above(local: Local<'_>, found: Found<'_>) {
    if can_reuse(local, &found) {
        local.renew_age();
        // SAFETY: just checked.
        unsafe { run_marked(local, found) };
    } else {
        run_in_new_slot(found);
    }
}

/// Whether `local` is the current slot, in the pool of `found`, and can take its ancestry.
fn can_reuse(local: Local<'_>, found: &Found<'_>) -> bool {
    // SAFETY: the result stays within this call.
    unsafe { Local::current() }.is_some_and(|current| ptr::eq(current.slot(), local.slot()))
        && local.is_in(Registry::of(found.source.slot))
        && local.slot().can_take(found.ancestry)
}

/// Runs work of `registry` in the middle of this thread's own.
pub(crate) fn run_stolen(registry: &Registry, stolen: Stolen<'_>) {
    match stolen {
        Stolen::Work(found) => run_in_new_slot(found),
        Stolen::Detached(task, ..) => detached::run_task_on_top(registry, None, task),
    }
}

#[inline(never)]
pub(super) fn run_in_new_slot(found: Found<'_>) {
    let guard = SlotGuard::take(Registry::of(found.source.slot));
    // SAFETY: a new slot has no open work, and `work` makes it the current one.
    guard.local().work(|local| unsafe { run_marked(local, found) });
}

/// Runs `found` in the middle of other work, and meanwhile shows thieves what it has passed over.
/// That is the `Overtaken` in this thread's root slot, its *mark*.
///
/// # Safety
///
/// As for `Found::run`.
#[inline(always)]
unsafe fn run_marked(local: Local<'_>, found: Found<'_>) {
    let root = local.slot().root();
    let own = root.age.overtaken();
    let seq = root.tasks.next_seq();
    // A mark that leads back here would cut thieves off from the one that it replaces, unless it
    // leads through that one.
    let leads_back = |mark: &Overtaken| {
        let next = |mark: &Overtaken| local.registry().slots.get(mark.root)?.age.overtaken();
        let chain = iter::successors(Some(*mark), next).take(BALANCED_DEPTH as usize);
        let mut before_own = chain.take_while(|&mark| Some(mark) != own);
        own.is_some() && before_own.any(|mark| mark.root == root.number)
    };
    root.age.set_overtaken(found.overtaken().filter(|mark| !leads_back(mark)).or(own));
    // SAFETY: passed on to the caller.
    unsafe { found.run(local) };
    // Tasks that the work has left here may wait for what it has passed over.
    if root.tasks.is_empty() || root.tasks.next_seq() == seq {
        root.age.set_overtaken(own);
    }
}
