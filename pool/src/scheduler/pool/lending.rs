//! Who may borrow the index of a thread that waits for a call.
//!
//! Only the call's descendants may, since a stranger could block on a lock that the thread holds.
//! But a descendant may itself be *blocked*: it waits for something that does not descend from it,
//! and which may need that index. The thread then lends to anyone, as it would if nobody had stolen
//! that work and the wait were its own. The same goes if a stranger's work on top of its wait
//! blocks.

use std::ptr;

use super::indices::{BlockedWork, Holder, Loan, loans_so_far};
use super::local::Local;
use super::registry::{Registry, Undo};
use crate::scheduler::slot::ancestry::Ancestry;
use crate::shim::{lock, this_thread};

/// Whether the `top` holder of an index lends it to the work in `local`.
pub(crate) fn lends_to(top: Holder, local: Local<'_>) -> bool {
    let Some(Loan::ToDescendants(call)) = top.loan else { return top.loan.is_some() };
    // SAFETY: this thread is running the slot's work.
    let is_descendant = unsafe { local.slot().ancestry.get().descends_from(call) };
    let holds_up = |it: &BlockedWork| {
        it.thread == top.thread && top.earlier_loans < it.loans
            // SAFETY: blocked work cannot end before its thread has had the lock.
            || unsafe { it.ancestry.descends_from(call) }
    };
    is_descendant || lock(&local.registry().blocked).iter().any(holds_up)
}

/// Lists this thread's work as blocked, except for the work that the wait is part of, until the
/// result is dropped. `is_within` says whether the wait is for a call or for any index of that
/// pool. The result must not leave the calling function.
pub(crate) fn block<'a>(is_within: &dyn Fn(&Registry) -> bool) -> Vec<impl Drop + use<'a>> {
    // SAFETY: the caller does not let the result leave.
    let Some(current) = (unsafe { Local::current() }) else { return Vec::new() };
    // SAFETY: this thread is running work of that ancestry.
    let mut links = unsafe { current.slot().ancestry.get().links() }.peekable();
    // Older slots have older links, so one pass serves all.
    let mut is_ancestor = |link| {
        while links.next_if(|&other| !ptr::eq(other, link)).is_some() {}
        links.peek().is_some()
    };
    // Work stands for its ancestors too, so of a recursion only the newest level is listed.
    let mut last_in_pools = Vec::<(&Registry, Ancestry)>::new();
    let mut is_covered = |registry: &'a Registry, ancestry: Ancestry| {
        let at = last_in_pools.iter().position(|&(pool, _)| ptr::eq(pool, registry));
        let newer = at.map(|at| last_in_pools.swap_remove(at).1);
        last_in_pools.push((registry, ancestry));
        // SAFETY: this thread is running work of that ancestry.
        let descends =
            |newer: Ancestry| unsafe { newer.links() }.any(|it| ptr::eq(it, ancestry.link));
        newer.is_some_and(|newer| ancestry.link.is_null() || descends(newer))
    };
    let block = |local: Local<'a>| {
        let registry = local.registry();
        let ancestry = local.slot().ancestry.get();
        let is_within = is_within(registry);
        let work = BlockedWork {
            ancestry,
            thread: this_thread(),
            loans: if is_within { 0 } else { loans_so_far() },
        };
        let is_blocked = if ancestry.link.is_null() {
            work.loans > 0 && registry.indices.get().is_some()
        } else {
            !is_within || !is_ancestor(ancestry.link)
        };
        if !is_blocked || is_covered(registry, ancestry) {
            return None;
        }
        Some(list_as_blocked(registry, work))
    };
    let mut blocked = Vec::from_iter(current.and_previous().filter_map(block));
    // Each is then the last in its list when it is dropped.
    blocked.reverse();
    blocked
}

/// Lists `work` until the result is dropped, and wakes the threads that wait for an index.
fn list_as_blocked(registry: &Registry, work: BlockedWork) -> impl Drop {
    lock(&registry.blocked).push(work);
    if let Some(indices) = registry.indices.get() {
        indices.waiters.notify_all();
    }
    Undo(registry, move || {
        let mut blocked = lock(&registry.blocked);
        let at = blocked.iter().rposition(|&it| it == work);
        blocked.swap_remove(at.expect("it has been listed"));
    })
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::scheduler::queue::latch::CallId;
    use crate::scheduler::slot::ancestry::{Ancestor, Link};
    use crate::scheduler::{Config, Size, Threads, enter, run_on_top};

    /// Calls `body` as if this thread had stolen it in `local`.
    fn as_stolen(local: Local<'_>, body: &dyn Fn()) {
        let ancestry = &local.slot().ancestry;
        let owner = &*local.slot().sleeper;
        let own = ancestry.get();
        let ancestor = Ancestor { call: CallId::of(&own), owner, thread: 0 };
        // SAFETY: the work that has the parent encloses this call.
        let link = unsafe { Link::new(ancestor, own.link) };
        ancestry.set(own.under(&link));
        body();
        ancestry.set(own);
    }

    /// Steals work in each of the `pools` by turns, `depth` times, and calls `body` there.
    fn descend(pools: [&Registry; 2], depth: usize, body: &(dyn Fn() + Sync)) {
        let Some(deeper) = depth.checked_sub(1) else { return body() };
        let rest = || descend(pools, deeper, body);
        enter(pools[depth % 2], false, |local, _| as_stolen(local, &rest));
    }

    #[test]
    fn a_recursion_is_listed_once_in_each_pool_and_a_stranger_beside_it() {
        let pools = [1, 2].map(|threads| Size { threads, is_stated: false });
        let pools = pools.map(|size| Threads::new(size, Config::default()));
        let pools = pools.each_ref().map(Threads::registry);
        let listed = || {
            let _blocked = block(&|_| false);
            pools.map(|pool| lock(&pool.blocked).len())
        };
        descend(pools, 9, &|| {
            assert_eq!(listed(), [1, 1]);
            run_on_top(pools[0], |local| as_stolen(local, &|| assert_eq!(listed(), [2, 1])));
        });
    }
}
