//! Which calls a piece of work descends from: the basis of isolation.
//!
//! A call costs nothing here until another thread takes part of it. That thread then puts a
//! [`Link`] on its own stack, which names the call and points to the link under which the call was
//! made. So the links above some work name exactly the calls whose owners may be waiting for it.
//!
//! A link outlives all work below it, because calls do not return before their descendants end.
//! Hence whoever runs some work, or keeps it from ending, may walk its links.

use std::ptr;

use super::call::{Call, Concurrency};
use crate::context::ContextRef;
use crate::scheduler::queue::latch::{CallId, Sleeper};
use crate::shim::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::shim::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

/// Says that this thread is running part of another thread's call.
pub(crate) struct Link {
    pub(crate) call: CallId,
    /// Where the call's owner sleeps. It is in a slot that the owner holds, perhaps in another
    /// pool.
    pub(crate) owner: *const Sleeper,
    pub(crate) parent: *const Link,
}

/// Where a slot's work comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Ancestry {
    /// The innermost link, or null.
    pub(crate) link: *const Link,
    /// The call by which the work last entered this pool. It is in one of the pool's slots.
    pub(crate) call: *const Call,
    /// The flag of the enclosing scope in this pool that may be lending, or null.
    lender: *const AtomicBool,
    /// The address of the outermost call in any pool. Work of another origin is unrelated.
    pub(crate) origin: usize,
    /// Like a link, it outlives the work.
    pub(crate) context: ContextRef,
}

impl Ancestry {
    /// That of a `call` which enters a pool as a descendant of `outer`, or of nothing.
    #[inline]
    pub(crate) fn of(call: &Call, outer: Option<Self>, context: ContextRef) -> Self {
        let own = (ptr::null(), ptr::from_ref(call).addr());
        let (link, origin) = outer.map_or(own, |outer| (outer.link, outer.origin));
        Self { link, call, lender: ptr::null(), origin, context }
    }

    pub(crate) fn with(self, context: ContextRef) -> Self {
        Self { context, ..self }
    }

    /// That of work which is run under `link`.
    pub(crate) fn under(self, link: &Link) -> Self {
        Self { link, ..self }
    }

    /// That of the tasks of a scope which was opened here. Of two scopes that both lend, the outer
    /// is kept, since its body is likely to run for longer.
    ///
    /// # Safety
    ///
    /// As for `concurrency`.
    pub(crate) unsafe fn lent_by(self, lender: &AtomicBool) -> Self {
        // SAFETY: passed on to the caller.
        let takes_over = lender.load(Relaxed) && !unsafe { self.concurrency() }.is_lent();
        if takes_over { Self { lender, ..self } } else { self }
    }

    /// # Safety
    ///
    /// The ancestry must have been read from a slot that has been used, whose pool outlives `'a`.
    #[inline]
    pub(crate) unsafe fn concurrency<'a>(self) -> Concurrency<'a> {
        // SAFETY: both point into slots of that same pool, which live as long as it does, and the
        // Acquires in `SharedAncestry::get` have seen those slots made.
        unsafe { Concurrency { call: &*self.call, lender: self.lender.as_ref() } }
    }

    /// # Safety
    ///
    /// Work of this ancestry must stay unfinished during the call.
    pub(crate) unsafe fn descends_from(self, call: CallId) -> bool {
        // SAFETY: passed on to the caller.
        unsafe { self.links() }.any(|link| link.call == call)
    }

    /// Whether `older` descends from `call`, judged only by the links of this, which must too.
    /// `older` may have ended.
    ///
    /// # Safety
    ///
    /// As for `descends_from`.
    pub(crate) unsafe fn shares_descent(self, older: Self, call: CallId) -> bool {
        let is_shared = |link: &Link| ptr::eq(link, older.link);
        // SAFETY: passed on to the caller.
        unsafe { self.links() }
            .find(|link| is_shared(link) || link.call == call)
            .is_some_and(is_shared)
    }

    /// Whether the two differ only in their `SharedBranch`.
    pub(crate) fn has_root_of(self, other: Self) -> bool {
        Self { link: other.link, lender: other.lender, ..self } == other
    }

    /// Wakes every thread that sleeps on a call that the work descends from.
    ///
    /// # Safety
    ///
    /// As for `descends_from`.
    pub(crate) unsafe fn wake_ancestors(self) {
        // SAFETY: passed on to the caller.
        for link in unsafe { self.links() } {
            // SAFETY: the link's call is in progress, so its owner keeps that slot's pool alive.
            unsafe { &*link.owner }.wake(link.call);
        }
    }

    /// # Safety
    ///
    /// Work of this ancestry must stay unfinished for `'a`.
    pub(crate) unsafe fn links<'a>(self) -> impl Iterator<Item = &'a Link> {
        // SAFETY: each link outlives the work below it, and is never written after it is made.
        let follow = |link: *const Link| unsafe { link.as_ref() };
        std::iter::successors(follow(self.link), move |link| follow(link.parent))
    }
}

/// The part of an ancestry that a steal changes. Each region has its own, so its owner can help with
/// descendants in the same slot.
#[derive(Default)]
pub(crate) struct SharedBranch {
    link: AtomicPtr<Link>,
    lender: AtomicPtr<AtomicBool>,
}

impl SharedBranch {
    /// The ancestry that has this branch, and the rest of `root`.
    #[inline]
    pub(crate) fn on(&self, root: Ancestry) -> Ancestry {
        // Acquire: pairs with the Release in `set`. A hint may point into a slot that is newer than
        // the work that led this thread here.
        Ancestry { link: self.link.load(Relaxed), lender: self.lender.load(Acquire), ..root }
    }

    #[inline]
    pub(crate) fn set(&self, ancestry: Ancestry) {
        self.link.store(ancestry.link.cast_mut(), Relaxed);
        // Release: pairs with the Acquire in `on`.
        self.lender.store(ancestry.lender.cast_mut(), Release);
    }
}

/// A slot's ancestry. Its owner changes the branch only while the slot has no open fork, and the rest
/// only while it has no region either.
///
/// Publishing a fork or an invitation releases it, so a thread that has pinned a fork reads the true
/// ancestry, and one in a region all but the branch. Any other may read a mixture of several. It
/// may then use the parts that point into the pool as hints, and must not follow `link` or
/// `context`.
#[derive(Default)]
pub(crate) struct SharedAncestry {
    branch: SharedBranch,
    call: AtomicPtr<Call>,
    origin: AtomicUsize,
    context: AtomicPtr<()>,
}

impl SharedAncestry {
    #[inline]
    pub(crate) fn get(&self) -> Ancestry {
        self.branch.on(Ancestry {
            link: ptr::null(),
            // Acquire: pairs with the Release in `set`, as for the branch's lender.
            call: self.call.load(Acquire),
            lender: ptr::null(),
            origin: self.origin.load(Relaxed),
            context: ContextRef(self.context.load(Relaxed)),
        })
    }

    #[inline]
    pub(crate) fn set(&self, ancestry: Ancestry) {
        // An outside caller's next call has the same ancestry, and searchers have this line cached.
        // A link or a context is always stored: one at the old address is still another object.
        let is_plain = ancestry.link.is_null() && ancestry.context == ContextRef::NONE;
        if !is_plain || ancestry != self.get() {
            self.branch.set(ancestry);
            // A new slot gets its first ancestry back after stolen work. A searcher that saw that
            // work may be about to follow this hint, so it never turns null again.
            if !ancestry.call.is_null() {
                // Release: pairs with the Acquire in `get`.
                self.call.store(ancestry.call.cast_mut(), Release);
            }
            self.origin.store(ancestry.origin, Relaxed);
            self.context.store(ancestry.context.0.cast_mut(), Relaxed);
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_slot_that_has_been_used_always_points_to_a_call() {
        let (shared, call) = (SharedAncestry::default(), Call::new(ptr::null()));
        let unused = shared.get();
        shared.set(Ancestry::of(&call, None, ContextRef::NONE));
        shared.set(unused);
        assert!(!shared.get().call.is_null());
    }
}
