//! Who may borrow the index of a thread that waits for a call.
//!
//! Only the call's descendants may, since a stranger could block on a lock that the thread holds.
//! But a descendant may itself be *blocked*: it waits for something that does not descend from it,
//! and which may need that index. The thread then lends to anyone, as it would if nobody had stolen
//! that work and the wait were its own.

use std::ptr;

use super::indices::{BlockedWork, Holder, Loan};
use super::local::Local;
use super::registry::Registry;
use crate::scheduler::slot::ancestry::Ancestry;
use crate::shim::lock;

/// Whether the `top` holder of an index lends it to the work in `local`.
pub(crate) fn lends_to(top: Holder, local: Local<'_>) -> bool {
    let Some(Loan::ToDescendants(call)) = top.loan else { return top.loan.is_some() };
    // SAFETY: this thread is running the slot's work.
    let is_descendant = unsafe { local.slot().ancestry.get().descends_from(call) };
    is_descendant
        // SAFETY: blocked work cannot end before its thread has had the lock.
        || lock(&local.registry().blocked).iter().any(|it| unsafe { it.0.descends_from(call) })
}

/// Lists a slot's work as blocked, until it is dropped.
pub(crate) struct Blocked<'a>(&'a Registry, Ancestry);

/// Lists this thread's stolen work as blocked, but for that which the wait is part of. `is_within`
/// says whether the wait is for a call or for any index of that pool. The result must not leave the
/// calling function.
pub(crate) fn block<'a>(is_within: impl Fn(&Registry) -> bool) -> Vec<Blocked<'a>> {
    // SAFETY: the caller does not let the result leave.
    let Some(current) = (unsafe { Local::current() }) else { return Vec::new() };
    // SAFETY: this thread is running work of that ancestry.
    let mut links = unsafe { current.slot().ancestry.get().links() }.peekable();
    // Older slots have older links, so one pass serves all.
    let mut is_ancestor = |link| {
        while links.next_if(|&other| !ptr::eq(other, link)).is_some() {}
        links.peek().is_some()
    };
    let block = |local: Local<'a>| {
        let (registry, ancestry) = (local.registry(), local.slot().ancestry.get());
        let is_stolen = !ancestry.link.is_null();
        (is_stolen && !(is_within(registry) && is_ancestor(ancestry.link))).then(|| {
            lock(&registry.blocked).push(BlockedWork(ancestry));
            registry.indices.get().inspect(|indices| indices.waiters.notify_all());
            Blocked(registry, ancestry)
        })
    };
    let mut blocked = Vec::from_iter(current.and_previous().filter_map(block));
    // Each is then the last in its list when it is dropped.
    blocked.reverse();
    blocked
}

impl Drop for Blocked<'_> {
    fn drop(&mut self) {
        let Self(registry, ancestry) = *self;
        if !registry.is_inherited() {
            let mut blocked = lock(&registry.blocked);
            let at = blocked.iter().rposition(|it| it.0 == ancestry);
            blocked.swap_remove(at.expect("it has been listed"));
        }
    }
}
