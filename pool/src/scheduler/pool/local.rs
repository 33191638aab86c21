//! The slots that this thread owns, and the one that it is working in.

use std::marker::PhantomData;
use std::{iter, ptr};

use super::indices::Loan;
use super::registry::Registry;
use super::wake;
use crate::context::ContextRef;
use crate::scheduler::sleep::capacity::Role;
use crate::scheduler::slot::ancestry::Ancestry;
use crate::scheduler::slot::call::{Call, Owner};
use crate::scheduler::slot::nest::Nested;
use crate::scheduler::slot::region::PartitionTable;
use crate::scheduler::slot::thread_slot::{Private, Slot};
use crate::scheduler::threads::worker_thread::WorkerThread;
use crate::shim::thread_cells;

thread_cells! {
    /// The slot that this thread publishes to, or null outside any pool.
    static CURRENT: *const Slot = ptr::null();
    /// The slot that it has taken last. That is not current while the call in it waits outside, or
    /// runs the body of an `in_place_scope`.
    static HELD: *const Slot = ptr::null();
    /// How many of its slots have an index.
    static INDICES_HELD: usize = 0;
}

/// For the child of a `fork`, whose later calls are those of an outsider.
pub(crate) fn forget_slots() {
    CURRENT.set(ptr::null());
    HELD.set(ptr::null());
    INDICES_HELD.set(0);
}

#[inline]
pub(crate) fn is_in_a_pool() -> bool {
    !CURRENT.get().is_null()
}

/// The number of the current slot.
#[inline]
pub(crate) fn slot_number() -> Option<usize> {
    // SAFETY: the slot stays within this call.
    unsafe { Local::current() }.map(|local| local.slot.number)
}

/// Counts a task that this thread has run, if it is a worker.
#[inline]
pub(crate) fn count_task() {
    // SAFETY: the reference stays within this call.
    if let Some(worker) = unsafe { WorkerThread::current() } {
        worker.state.tasks.bump();
    }
}

/// The index of the worker of `registry` that this thread is.
#[inline]
pub(crate) fn worker_index(registry: &Registry) -> Option<usize> {
    // SAFETY: the reference stays within this call.
    let worker = unsafe { WorkerThread::current() }?;
    ptr::eq(Registry::of(worker.slot), registry).then_some(worker.index)
}

/// Whether this thread's work is part of a call in `registry`, or runs on top of one.
#[inline]
pub(crate) fn is_within(registry: &Registry) -> bool {
    // SAFETY: this thread is working in that call.
    unsafe { Call::and_outer(current_call()) }.any(|call| registry.has(call))
}

/// The call that this thread is working in, or null.
#[inline]
pub(crate) fn current_call() -> *const Call {
    // SAFETY: the result of `current` stays within this call.
    unsafe { Local::current() }.map_or(ptr::null(), |local| local.slot.ancestry.get().call)
}

/// A slot that this thread owns.
#[derive(Clone, Copy)]
pub(crate) struct Local<'a> {
    slot: &'a Slot,
    not_send: PhantomData<*const ()>,
}

impl<'a> Local<'a> {
    /// # Safety
    ///
    /// This thread must own `slot` for as long as the result is used.
    #[inline]
    pub(crate) unsafe fn new(slot: &'a Slot) -> Self {
        Self { slot, not_send: PhantomData }
    }

    /// # Safety
    ///
    /// The result must not be used after the calling function returns.
    #[inline]
    pub(crate) unsafe fn current() -> Option<Self> {
        // SAFETY: only `make_current` points it at a slot, for the rest of a call that owns the
        // slot and encloses this one.
        unsafe { CURRENT.get().as_ref().map(|slot| Self::new(slot)) }
    }

    /// The innermost of this thread's slots in `registry`.
    ///
    /// # Safety
    ///
    /// As for `current`.
    #[inline]
    pub(crate) unsafe fn held_in(registry: &Registry) -> Option<Self> {
        // SAFETY: passed on to the caller.
        unsafe { Self::held() }.find(|local| local.is_in(registry))
    }

    /// All of this thread's slots, from the last that it has taken.
    ///
    /// # Safety
    ///
    /// As for `current`.
    #[inline]
    pub(crate) unsafe fn held() -> impl Iterator<Item = Self> {
        // SAFETY: it is null, or a slot that a call around this one owns.
        let last = unsafe { HELD.get().as_ref().map(|slot| Self::new(slot)) };
        iter::successors(last, |local| local.held_before())
    }

    /// The slot that the thread had taken last before this one, in any pool.
    #[inline]
    pub(crate) fn held_before(self) -> Option<Self> {
        // SAFETY: the thread is still in the call that owns the earlier slot.
        unsafe { Some(Self::new(self.private().held_before.get().as_ref()?)) }
    }

    /// Has the slot that this thread has just taken count as its first, since it never gives it up.
    pub(crate) fn hold_for_ever(self) {
        HELD.set(self.private().held_before.replace(ptr::null()));
        // SAFETY: the result stays within this call.
        match unsafe { Self::held() }.last() {
            Some(first) => first.private().held_before.set(self.slot),
            None => HELD.set(self.slot),
        }
    }

    /// Has this thread's open forks count as older than its next task. Returns the root that takes
    /// that task, and is listed.
    #[inline]
    pub(crate) fn publish(self) -> &'a Slot {
        let root = self.list();
        // SAFETY: this thread is the owner.
        unsafe { self.slot.forks.number_new(|| root.tasks.next_seq()) };
        if root.tasks.is_empty()
            && self.registry().timestamps.are_on()
            && root.call.has_external_scope()
        {
            // Such tasks are like calls, which begin when they are queued.
            let timestamp = self.registry().timestamps.now();
            self.slot.call.set_began(timestamp);
            root.call.set_began(timestamp);
        }
        root
    }

    #[inline]
    pub(crate) fn slot(self) -> &'a Slot {
        self.slot
    }

    #[inline]
    pub(crate) fn registry(self) -> &'a Registry {
        Registry::of(self.slot)
    }

    #[inline]
    pub(crate) fn is_in(self, registry: &Registry) -> bool {
        ptr::eq(self.registry(), registry)
    }

    #[inline]
    pub(crate) fn private(self) -> &'a Private {
        // SAFETY: this thread is the owner.
        unsafe { self.slot.private() }
    }

    /// This slot, and those in which the thread was working before it, in any pool.
    pub(crate) fn and_previous(self) -> impl Iterator<Item = Self> {
        // SAFETY: the thread is still in the call that owns the earlier slot.
        let previous =
            |local: &Self| unsafe { Some(Self::new(local.private().previous.get().as_ref()?)) };
        iter::successors(Some(self), previous)
    }

    /// Has searchers look at the slot. This must come before the slot has any work. Returns its
    /// root.
    #[inline]
    pub(crate) fn list(self) -> &'a Slot {
        let root = self.slot.root();
        // SAFETY: this thread owns its root.
        unsafe { self.registry().slots.list(root) };
        root
    }

    /// Makes a new slot the root of a call. The call descends from what this thread is running,
    /// unless it `is_detached`.
    #[inline]
    pub(crate) fn begin_call(self, owner: Owner, is_detached: bool) {
        // SAFETY: the result stays within this call.
        let current = unsafe { Self::current() }.map(Self::slot);
        let outer = current.map(|outer| outer.ancestry.get());
        // SAFETY: this thread is working in that call.
        let call = unsafe { current_call().as_ref() };
        self.slot.call.begin(owner, call.zip(current.map(|slot| slot.number)), is_detached);
        let timestamp = if owner == Owner::Worker {
            0
        } else {
            let registry = self.registry();
            registry.timestamps.for_caller(|| registry.capacity().counts().workers() == 0)
        };
        self.slot.call.set_began(timestamp);
        let context = if is_detached { ContextRef::NONE } else { ContextRef::current() };
        self.slot.ancestry.set(Ancestry::of(
            &self.slot.call,
            outer.filter(|_| !is_detached),
            context,
        ));
    }

    /// Calls `body` with the slot as the current one.
    #[inline]
    pub(crate) fn work<R>(self, body: impl FnOnce(Local<'_>) -> R) -> R {
        // SAFETY: the guard is a local of this call.
        let _current = unsafe { self.make_current() };
        body(self)
    }

    /// # Safety
    ///
    /// The result must be dropped before the slot is given up, and before any earlier one is.
    #[inline]
    pub(crate) unsafe fn make_current(self) -> Current {
        self.list();
        Current(CURRENT.replace(self.slot))
    }

    /// Has the slot's next work count as newer than every task that is queued.
    #[inline]
    pub(crate) fn renew_age(self) {
        self.slot.age.begin(self.registry().now());
    }

    /// Calls `body` with partitions that no other loop is using, as an earlier one has left them.
    #[inline]
    pub(crate) fn with_partitions<R>(self, body: impl FnOnce(&PartitionTable) -> R) -> R {
        let spare = &self.private().partitions;
        let table = spare.borrow_mut().pop().unwrap_or_else(new_partitions);
        let result = body(&table);
        spare.borrow_mut().push(table);
        result
    }

    /// Gives the slot's work the `index`, of which this thread is the top holder.
    pub(crate) fn set_index(self, index: usize) {
        self.private().index.set(Some(index));
        INDICES_HELD.set(INDICES_HELD.get() + 1);
    }

    /// This slot and the previous ones, if they have an index, each with its index.
    pub(crate) fn indices(self) -> impl Iterator<Item = (Self, usize)> {
        let with_index = |local: Self| Some((local, local.private().index.get()?));
        self.and_previous().filter_map(with_index).take(INDICES_HELD.get())
    }

    /// Lends the slot's `index` out.
    pub(crate) fn lend_index(self, index: usize, loan: Loan) {
        self.let_index_go(self.registry().indices().lend(index, loan));
    }

    /// Gives up the slot's index, if it has one. Each piece of work ends with this.
    #[inline]
    pub(crate) fn release_index(self) {
        if let Some(index) = self.private().index.get() {
            self.release(index);
        }
    }

    #[cold]
    fn release(self, index: usize) {
        if !self.registry().is_inherited() {
            self.let_index_go(self.registry().indices().release(index));
        }
    }

    fn let_index_go(self, has_broadcast: bool) {
        self.private().index.set(None);
        INDICES_HELD.set(INDICES_HELD.get() - 1);
        self.registry().indices().waiters.notify_all();
        if has_broadcast {
            wake::announce_urgent(self.registry());
        }
    }

    /// Gives up the slot, with all that the thread has taken for it.
    ///
    /// # Safety
    ///
    /// It must be the last that the thread has taken, and no copy of this may be used afterwards.
    #[inline]
    pub(crate) unsafe fn give_up(self) {
        self.release_index();
        let is_counted = self.private().is_counted.replace(false);
        HELD.set(self.private().held_before.get());
        // In the child of a `fork`, a thread that is gone may have the nest's lock.
        let is_live = || !self.registry().is_inherited();
        if !ptr::eq(self.slot.root(), self.slot) && is_live() {
            self.slot.unnest();
        }
        // SAFETY: this thread is the owner.
        unsafe { self.slot.disown() };
        if is_counted && is_live() {
            wake::stop_work(self.registry(), Role::Caller);
        }
    }
}

#[cold]
#[inline(never)]
fn new_partitions() -> Box<PartitionTable> {
    Box::new(PartitionTable::new())
}

/// Puts a thread's earlier current slot back.
pub(crate) struct Current(*const Slot);

impl Drop for Current {
    #[inline]
    fn drop(&mut self) {
        CURRENT.set(self.0);
    }
}

/// Owns a slot until it is dropped.
pub(crate) struct SlotGuard<'a>(Local<'a>);

impl<'a> SlotGuard<'a> {
    /// Takes a slot whose work is newer than all that this thread has published. The caller sets
    /// its ancestry. The guard must not leave the function that takes it.
    #[inline]
    pub(crate) fn take(registry: &'a Registry) -> Self {
        Self::take_if(registry, true)
    }

    /// As `take`, for a worker. It would run a caller's tasks newest first if they were left there.
    pub(crate) fn take_empty(registry: &'a Registry) -> Self {
        Self::take_if(registry, false)
    }

    #[inline]
    fn take_if(registry: &'a Registry, may_have_tasks: bool) -> Self {
        // SAFETY: the result stays within this call.
        let outer = unsafe { Local::held_in(registry) };
        if let Some(outer) = outer {
            outer.publish();
        } else {
            registry.note_new_call();
        }
        // SAFETY: this thread has just become the owner, and stays so until the guard is dropped.
        let local = unsafe { Local::new(registry.claim_slot(may_have_tasks && outer.is_none())) };
        local.private().previous.set(CURRENT.get());
        local.private().held_before.set(HELD.replace(local.slot));
        if let Some(outer) = outer {
            // SAFETY: this thread owns both, which are of one pool. The new one has no work yet.
            unsafe {
                registry.slots.unlist(local.slot);
                local.slot.nest_in(outer.slot);
            }
        }
        local.renew_age();
        // The mark of an earlier call stays only for the tasks that it has left.
        if local.slot.age.overtaken().is_some() && local.slot.tasks.is_empty() {
            local.slot.age.set_overtaken(None);
        }
        Self(local)
    }

    #[inline]
    pub(crate) fn local(&self) -> Local<'_> {
        self.0
    }

    /// Leaves it to the caller to give the slot up.
    #[inline]
    pub(crate) fn keep(self) -> Local<'a> {
        std::mem::ManuallyDrop::new(self).0
    }
}

impl Drop for SlotGuard<'_> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: every copy borrows the guard.
        unsafe { self.0.give_up() };
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::sync::{Arc, Barrier, RwLock};
    use std::thread;
    use std::time::{Duration, Instant};

    use super::Slot;
    use crate::context::Priority;

    use crate::scheduler::{Config, Order, Size, Threads, enter, run_on_top, spawn};

    #[test]
    fn a_search_reads_no_slot_of_a_past_burst_of_callers() {
        let pool = Threads::new(Size { threads: 1, is_stated: false }, Config::default());
        let registry = pool.registry();
        let all = &Barrier::new(100);
        let call = || {
            enter(registry, false, |_, _| {
                all.wait();
                let listed = registry.slots.listed().count();
                all.wait();
                listed
            })
        };
        let listed = thread::scope(|threads| {
            [(); 100].map(|()| threads.spawn(call)).map(|it| it.join().unwrap())
        });
        assert!(listed.iter().all(|&listed| listed >= 100));
        // The worker clears them when it goes to sleep after this.
        spawn(registry, Box::new(|_| ()), Priority::Normal, Order::Lifo);
        let started = Instant::now();
        while registry.slots.listed().count() > 0 {
            assert!(started.elapsed() < Duration::from_secs(60), "slots stay listed");
            thread::yield_now();
        }
    }

    #[test]
    fn what_a_call_has_passed_over_is_forgotten_by_the_next() {
        let pool = Threads::new(Size { threads: 1, is_stated: false }, Config::default());
        let call = |_| {
            run_on_top(pool.registry(), |local| {
                let slot = local.slot();
                let found = (slot.number, slot.age.overtaken().is_some());
                slot.age.set_overtaken(Some(slot.work_before(0)));
                found
            })
        };
        let [first, second] = [0, 1].map(call);
        assert_eq!(second, (first.0, false));
    }

    #[test]
    fn tasks_that_are_left_in_slots_do_not_make_each_call_take_a_new_one() {
        let pool = Threads::new(Size { threads: 1, is_stated: false }, Config::default());
        let registry = pool.registry();
        let gate = Arc::new(RwLock::new(()));
        let call = || {
            let gate = Arc::clone(&gate);
            let task = Box::new(move |_: &dyn Fn()| drop(gate.read()));
            enter(registry, false, |_, _| {
                spawn(registry, task, Priority::Normal, Order::Lifo);
                run_on_top(registry, |nested| nested.slot().number)
            })
        };
        // A new thread tries the first slot first, so the worker must have that.
        assert!(registry.has_a_worker());
        while !registry.slots.get(0).is_some_and(Slot::is_owned) {
            thread::yield_now();
        }
        let _closed = gate.write();
        for _ in 0..50 {
            let numbers = [call(), thread::scope(|other| other.spawn(call).join().unwrap())];
            assert!(numbers.iter().all(|&number| number < 8), "slots {numbers:?}");
        }
    }
}
