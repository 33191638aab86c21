//! Which calls a piece of work descends from: the basis of isolation.
//!
//! A call costs nothing here until another thread takes part of it. That thread then puts a
//! [`Link`] on its own stack, which names the call and points to the link under which the call was
//! made. So the links above some work name exactly the calls whose owners may be waiting for it.
//!
//! A link outlives all work below it, because calls do not return before their descendants end.
//! Hence whoever runs some work, or keeps it from ending, may walk its links.

use std::{iter, ptr};

use super::call::{Call, Concurrency};
use crate::context::ContextRef;
use crate::scheduler::queue::latch::{CallId, Sleeper};
use crate::shim::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::shim::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use crate::tuning::BALANCED_DEPTH;

/// Says that this thread is running part of another thread's call.
pub(crate) struct Link {
    pub(crate) ancestor: Ancestor,
    parent: *const Link,
    /// How many links there are between this and the nearest that has a summary, or the top.
    since_summary: u32,
    /// In a long chain of steals, it stands for the links above when ancestors are woken. It has
    /// each thread's innermost call, since a thread cannot sleep on one that is further out.
    summary: Option<Box<[Ancestor]>>,
}

/// A call that some work descends from.
#[derive(Clone, Copy)]
pub(crate) struct Ancestor {
    pub(crate) call: CallId,
    /// Where the call's owner sleeps. It is in a slot that the owner holds, perhaps in another
    /// pool.
    pub(crate) owner: *const Sleeper,
    /// The address of the owner's root slot in that pool.
    pub(crate) thread: usize,
}

impl Link {
    /// For part of a call that was made under `parent`, which may be null.
    ///
    /// # Safety
    ///
    /// The call must stay unfinished for as long as the result is used.
    #[inline]
    pub(crate) unsafe fn new(ancestor: Ancestor, parent: *const Self) -> Self {
        // SAFETY: a link outlives the calls that are made under it.
        let above = unsafe { parent.as_ref() };
        let count = above.map_or(0, |above| above.since_summary + 1);
        let summary = above.filter(|_| count == BALANCED_DEPTH).map(Self::summarise);
        Self { ancestor, parent, since_summary: count % BALANCED_DEPTH, summary }
    }

    #[cold]
    fn summarise(&self) -> Box<[Ancestor]> {
        let mut all = Vec::new();
        self.for_each_possible_sleeper(|ancestor| all.push(*ancestor));
        // The sort is stable, so the innermost are kept.
        all.sort_by_key(|ancestor| ancestor.thread);
        all.dedup_by_key(|ancestor| ancestor.thread);
        all.into()
    }

    /// Visits at least each thread's innermost call from here up. A thread's innermost call comes
    /// before any other of that thread.
    fn for_each_possible_sleeper(&self, mut visit: impl FnMut(&Ancestor)) {
        for link in self.and_parents() {
            visit(&link.ancestor);
            if let Some(summary) = &link.summary {
                for ancestor in summary {
                    visit(ancestor);
                }
                return;
            }
        }
    }

    fn and_parents(&self) -> impl Iterator<Item = &Self> {
        // SAFETY: the terms of `new` keep the parent alive, and a link is never written.
        iter::successors(Some(self), |link| unsafe { link.parent.as_ref() })
    }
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
    /// The ancestry of a `call` which enters a pool as a descendant of `outer`, or of nothing.
    #[inline]
    pub(crate) fn of(call: &Call, outer: Option<Self>, context: ContextRef) -> Self {
        let own = (ptr::null(), ptr::from_ref(call).addr());
        let (link, origin) = outer.map_or(own, |outer| (outer.link, outer.origin));
        Self { link, call, lender: ptr::null(), origin, context }
    }

    pub(crate) fn with(self, context: ContextRef) -> Self {
        Self { context, ..self }
    }

    /// The ancestry of work which is run under `link`.
    pub(crate) fn under(self, link: &Link) -> Self {
        Self { link, ..self }
    }

    /// The ancestry of the tasks of a scope which was opened here. Of two scopes that both lend,
    /// the outer is kept, since its body is likely to run for longer.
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
        unsafe { self.links() }.any(|link| link.ancestor.call == call)
    }

    /// Whether `older` descends from `call`, judged only by the links of `self`, which must descend
    /// from `call` too. The work of `older` may have ended.
    ///
    /// # Safety
    ///
    /// As for `descends_from`.
    pub(crate) unsafe fn shares_descent(self, older: Self, call: CallId) -> bool {
        let is_shared = |link: &Link| ptr::eq(link, older.link);
        // SAFETY: passed on to the caller.
        unsafe { self.links() }
            .find(|link| is_shared(link) || link.ancestor.call == call)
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
        let Some(innermost) = (unsafe { self.link.as_ref() }) else { return };
        // SAFETY: the call is in progress, so its owner keeps that slot's pool alive.
        innermost.for_each_possible_sleeper(|it| unsafe { &*it.owner }.wake(it.call));
    }

    /// # Safety
    ///
    /// Work of this ancestry must stay unfinished for `'a`.
    pub(crate) unsafe fn links<'a>(self) -> impl Iterator<Item = &'a Link> {
        // SAFETY: a link outlives the work below it.
        unsafe { self.link.as_ref() }.into_iter().flat_map(Link::and_parents)
    }
}

/// The part of an ancestry that a steal changes. Each region has its own, so its owner can help
/// with descendants in the same slot.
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

/// A slot's ancestry. Its owner changes the branch only while the slot has no open fork, and the
/// rest only while it has no region either.
///
/// Publishing a fork or an invitation releases it. So a thread that has pinned a fork reads the
/// true ancestry, and a thread in a region reads all but the branch truly. Any other thread may
/// read a mixture of several ancestries. It may then use the parts that point into the pool as
/// hints, and must not follow `link` or `context`.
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
    fn a_wake_reads_few_of_a_long_chains_links_and_each_threads_innermost() {
        // Threads 1 to 3 take turns, below one call of thread 0.
        let ancestor = |level: usize| Ancestor {
            call: CallId::of(ptr::without_provenance::<u8>(level)),
            owner: ptr::null(),
            thread: if level == 0 { 0 } else { 1 + level % 3 },
        };
        let mut chain = Vec::<Link>::with_capacity(1000);
        for level in 0..1000 {
            // SAFETY: the vector outlives each use, and has room, so its links do not move.
            chain.push(unsafe {
                Link::new(ancestor(level), chain.last().map_or(ptr::null(), |it| it))
            });
            let mut calls = Vec::new();
            chain[level].for_each_possible_sleeper(|ancestor| calls.push(ancestor.call));
            assert!(calls.len() <= BALANCED_DEPTH as usize + 4, "{} at {level}", calls.len());
            let mut innermost = (level.saturating_sub(2)..=level).chain([0]);
            assert!(innermost.all(|level| calls.contains(&ancestor(level).call)), "at {level}");
        }
    }

    #[test]
    fn a_slot_that_has_been_used_always_points_to_a_call() {
        let shared = SharedAncestry::default();
        let call = Call::new(ptr::null());
        let unused = shared.get();
        shared.set(Ancestry::of(&call, None, ContextRef::NONE));
        shared.set(unused);
        assert!(!shared.get().call.is_null());
    }
}
