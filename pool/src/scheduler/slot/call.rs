//! A call that has entered a pool from outside, or a detached task: the root of all that it nests.
//!
//! A call has `n` *permits*: at most `n` threads work on it, its owner included, so that `n`
//! threads share `n` CPUs. But a scope's body may block on its tasks. So while the body runs, the
//! scope *lends* its thread's permit to its tasks and their descendants. It lends to nothing else:
//! the last worker could block in another body, and leave nobody to run the tasks of either.
//!
//! A thread that comes on that loan is an *extra*. It takes no free permit from the call's other
//! work, since its task may wait for some of that work. For the same reason, thieves take the work
//! that an extra has passed over before any that it publishes, or that its own thieves do.
//!
//! All accesses are `Relaxed`. The count guards no data, and the fences of `idle` order it. `began`
//! and `has_external_scope` are hints, and the other fields are written before the call publishes
//! anything.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::{iter, ptr};

use crossbeam_utils::CachePadded;

use super::blocked::Blocked;
use crate::shim::atomic::Ordering::Relaxed;
use crate::shim::atomic::{AtomicBool, AtomicIsize, AtomicPtr, AtomicU8, AtomicUsize};
use crate::shim::this_thread;

/// Who has made a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Owner {
    /// One of the pool's workers.
    Worker,
    /// Another thread, which works on its call.
    Caller,
    /// A thread that has handed its call over, and only waits.
    Waiting,
}

/// How a worker has joined a call. The value is what it adds to the count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Permit {
    Regular = 1,
    Extra = 1 << 16 | 1,
}

/// The threads and the extras among them that a `Call::joined` counts.
fn unpack(joined: isize) -> (isize, isize) {
    let threads = isize::from(joined as i16);
    (threads, (joined - threads) >> 16)
}

pub(crate) struct Call {
    /// The threads that have joined, less any that are in `blocking`, in the low 16 bits. Above
    /// them is how many are extras.
    joined: CachePadded<AtomicIsize>,
    pub(crate) blocked: Arc<Blocked>,
    /// The registry that holds this.
    pub(crate) pool: *const (),
    owner: AtomicU8,
    /// The timestamp at which the call began, if it has come from outside, and otherwise zero.
    began: AtomicU64,
    /// Whether its owner has opened a scope outside the pool. rayon queues the tasks of such a body
    /// with the calls.
    has_external_scope: std::sync::atomic::AtomicBool,
    /// The call in which the owner was working, or null.
    outer: AtomicPtr<Call>,
    /// The number of the slot in which the owner was working.
    outer_slot: AtomicUsize,
    /// How many outer calls it has.
    depth: AtomicUsize,
    /// Whether this is no part of `outer`, but only runs on top of it.
    is_detached: AtomicBool,
    /// The owner's `this_thread`, if there is an outer call.
    thread: AtomicUsize,
}

impl Call {
    pub(crate) fn new(pool: *const ()) -> Self {
        Self {
            joined: CachePadded::default(),
            blocked: Arc::default(),
            pool,
            owner: AtomicU8::new(0),
            began: AtomicU64::new(0),
            has_external_scope: std::sync::atomic::AtomicBool::new(false),
            outer: AtomicPtr::default(),
            outer_slot: AtomicUsize::new(0),
            depth: AtomicUsize::new(0),
            is_detached: AtomicBool::new(false),
            thread: AtomicUsize::new(0),
        }
    }

    /// Only the owner may call this, when no thread of the last call is left.
    #[inline]
    pub(crate) fn begin(&self, owner: Owner, outer: Option<(&Self, usize)>, is_detached: bool) {
        let (outer, outer_slot) = outer.unzip();
        self.set_external_scope(false);
        // Searchers keep this line cached for as long as it is not written. An outer call is always
        // stored: one at the old address may still be another object.
        let is_same = self.is_owned_by(owner) && self.outer().is_null() && outer.is_none();
        if !is_same {
            self.owner.store(owner as u8, Relaxed);
            self.outer.store(outer.map_or(ptr::null(), ptr::from_ref).cast_mut(), Relaxed);
            self.outer_slot.store(outer_slot.unwrap_or(0), Relaxed);
            self.depth.store(outer.map_or(0, |outer| outer.depth() + 1), Relaxed);
            self.is_detached.store(is_detached, Relaxed);
            self.thread.store(this_thread(), Relaxed);
        }
    }

    #[inline]
    pub(crate) fn began(&self) -> u64 {
        self.began.load(Relaxed)
    }

    #[inline]
    pub(crate) fn set_began(&self, clock: u64) {
        // As in `begin`.
        if self.began() != clock {
            self.began.store(clock, Relaxed);
        }
    }

    #[inline]
    pub(crate) fn has_external_scope(&self) -> bool {
        self.has_external_scope.load(Relaxed)
    }

    #[inline]
    pub(crate) fn set_external_scope(&self, has_external_scope: bool) {
        // As in `begin`.
        if self.has_external_scope() != has_external_scope {
            self.has_external_scope.store(has_external_scope, Relaxed);
        }
    }

    #[inline]
    pub(crate) fn is_owned_by(&self, owner: Owner) -> bool {
        self.owner.load(Relaxed) == owner as u8
    }

    #[inline]
    pub(crate) fn outer(&self) -> *const Self {
        self.outer.load(Relaxed)
    }

    /// That `call`, which may be null, and those around it, innermost first.
    ///
    /// # Safety
    ///
    /// The call must stay unfinished for `'a`.
    #[inline]
    pub(crate) unsafe fn and_outer<'a>(call: *const Self) -> impl Iterator<Item = &'a Self> {
        // SAFETY: a call does not end before those that were made within it.
        let follow = |call: *const Self| unsafe { call.as_ref() };
        iter::successors(follow(call), move |call| follow(call.outer()))
    }

    pub(crate) fn outer_slot(&self) -> usize {
        self.outer_slot.load(Relaxed)
    }

    pub(crate) fn depth(&self) -> usize {
        self.depth.load(Relaxed)
    }

    /// Whether this thread has made the call from within another call.
    pub(crate) fn is_nested_by_this_thread(&self) -> bool {
        !self.outer().is_null() && self.thread.load(Relaxed) == this_thread()
    }

    /// Whether the call only runs on top of its outer call. It means nothing if there is none.
    pub(crate) fn is_detached(&self) -> bool {
        self.is_detached.load(Relaxed)
    }
}

/// How many threads are on the call that some work belongs to, and whether more may join that work.
#[derive(Clone, Copy)]
pub(crate) struct Concurrency<'a> {
    pub(crate) call: &'a Call,
    /// Whether the body of an enclosing scope is still running.
    pub(crate) lender: Option<&'a AtomicBool>,
}

impl Concurrency<'_> {
    #[inline]
    pub(crate) fn is_lent(self) -> bool {
        self.lender.is_some_and(|lender| lender.load(Relaxed))
    }

    pub(crate) fn is_same_call(self, other: Self) -> bool {
        ptr::eq(self.call, other.call)
    }

    #[inline]
    pub(crate) fn threads(self) -> isize {
        let joined = self.call.joined.load(Relaxed);
        let (_, extras) = unpack(joined);
        self.taken(joined) + extras
    }

    /// How many permits are taken when the call's count is `joined`.
    #[inline]
    fn taken(self, joined: isize) -> isize {
        let (threads, extras) = unpack(joined);
        threads - extras + isize::from(!self.call.is_owned_by(Owner::Waiting))
    }

    /// How many more workers may join, in a pool of `size`.
    pub(crate) fn free_permits(self, size: usize) -> usize {
        let taken = self.taken(self.call.joined.load(Relaxed));
        if self.is_lent() { usize::MAX } else { (size as isize - taken).max(0) as usize }
    }

    /// A worker that `overtakes` older work for lent work is an extra even if a permit is free.
    pub(crate) fn try_join(self, size: usize, overtakes: bool) -> Option<Permit> {
        let is_lent = self.is_lent();
        let mut permit = Permit::Regular;
        let join = |joined| {
            let is_full = self.taken(joined) >= size as isize;
            permit =
                if is_lent && (is_full || overtakes) { Permit::Extra } else { Permit::Regular };
            (is_lent || !is_full).then(|| joined + permit as isize)
        };
        self.call.joined.fetch_update(Relaxed, Relaxed, join).is_ok().then_some(permit)
    }

    /// Joins even if no permit is free.
    pub(crate) fn join(self, permit: Permit) {
        self.call.joined.fetch_add(permit as isize, Relaxed);
    }

    /// Releases the `permit`. Work that was passed over for lack of a free permit is now this
    /// thread's to find, or to wake a worker for.
    pub(crate) fn leave(self, permit: Permit) {
        self.call.joined.fetch_sub(permit as isize, Relaxed);
    }

    /// Whether the worker with that `permit` must leave, as its lender has gone back to work.
    #[inline]
    pub(crate) fn is_exceeded(self, size: usize, permit: Permit) -> bool {
        let is_over = || self.taken(self.call.joined.load(Relaxed)) > size as isize;
        (permit == Permit::Extra || is_over()) && !self.is_lent()
    }
}
