//! Which pool and slot the current thread is in, and how it gets into one.
//!
//! The thread-locals are `const` and have no destructor. So they cost one load, work inside other
//! thread-locals' destructors, and leave nothing behind on a caller's thread.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ptr;

use super::counters::Counters;
use super::global::{self, global};
use super::inherit::CallersSpan;
use super::job::StackJob;
use super::lineage::Lineage;
use super::open;
use super::places::Head;
use super::registry::Registry;
use super::slot::Slot;
use crate::ambient::AmbientRef;

thread_local! {
    /// The slot that this thread owns and publishes to, or null outside any pool.
    static CURRENT: Cell<*const Slot> = const { Cell::new(ptr::null()) };
    /// The worker that this thread is, or null.
    static HOME: Cell<*const Home<'static>> = const { Cell::new(ptr::null()) };
    /// The pool that started this thread, or null. Unlike `HOME`, it is still set while the
    /// thread's other thread-locals are dropped, and is only compared.
    static STARTER: Cell<*const Registry> = const { Cell::new(ptr::null()) };
    /// The index of the slot that this thread last owned, which is likely free and in its cache.
    static LAST_SLOT: Cell<usize> = const { Cell::new(0) };
}

/// A worker, as its own thread knows it.
pub(super) struct Home<'a> {
    pub(super) registry: &'a Registry,
    pub(super) index: usize,
    /// No other worker of the process has had it, and it is not zero.
    pub(super) serial: usize,
    pub(super) counters: &'a Counters,
    /// Whether it has asked for a spare.
    pub(super) is_blocking: Cell<bool>,
}

/// Runs in the child of a `fork`, on the thread that forked. Its later calls are those of an
/// outsider.
pub(super) extern "C" fn leave_parents_pools() {
    CURRENT.set(ptr::null());
    HOME.set(ptr::null());
    // It may be on the stack of a thread that is gone, which a new thread will reuse.
    AmbientRef::forget();
    global::forget_registry();
    open::forget_leases();
}

/// A number that is not zero, and that no other running thread has.
#[inline]
pub(crate) fn this_thread() -> usize {
    CURRENT.with(|current| ptr::from_ref(current).addr())
}

pub(super) fn set_starter(registry: &Registry) {
    STARTER.set(registry);
}

/// The slot that this thread owns and is working in.
///
/// # Safety
///
/// The reference must not be used after the calling function returns.
#[inline]
pub(crate) unsafe fn current_slot<'a>() -> Option<&'a Slot> {
    // SAFETY: only `Guest::begin_work` points it at a slot, for the rest of a call that owns the
    // slot and encloses this one. `Guest::stay_open` does so for ever.
    unsafe { CURRENT.get().as_ref() }
}

/// The worker that this thread is.
///
/// # Safety
///
/// The reference must not be used after the calling function returns.
#[inline]
pub(super) unsafe fn home<'a>() -> Option<&'a Home<'a>> {
    // SAFETY: only `as_worker` sets the pointer, for a call that borrows the value and encloses
    // this.
    unsafe { HOME.get().as_ref() }
}

/// Counts `tasks` that this thread has run, if it is a worker.
#[inline]
pub(crate) fn count_tasks(tasks: u32) {
    // SAFETY: the reference stays within this call.
    if let Some(home) = unsafe { home() } {
        home.counters.tasks.add(tasks.into());
    }
}

#[inline]
pub(super) fn worker_index_in(registry: &Registry) -> Option<usize> {
    // SAFETY: the reference stays within this call.
    unsafe { home() }.filter(|home| ptr::eq(home.registry, registry)).map(|home| home.index)
}

#[inline]
fn is_worker_of(registry: &Registry) -> bool {
    worker_index_in(registry).is_some()
}

/// Whether this thread is one of the pool's, or runs what one of its tasks is waiting for.
pub(super) fn is_working_for(registry: &Registry) -> bool {
    // SAFETY: the reference stays within this call.
    let lineage = unsafe { current_slot() }.map(|slot| slot.lineage.get());
    is_worker_of(registry)
        || ptr::eq(STARTER.get(), registry)
        || lineage.is_some_and(|lineage| registry.is_origin_of(lineage))
}

/// As what this thread would head a call in `registry`. With no worker to be had, it works.
#[inline]
fn head_for(registry: &Registry) -> Head {
    if is_worker_of(registry) {
        Head::Worker
    } else if registry.config.hands_over && registry.has_a_worker() {
        Head::HandsOver
    } else {
        Head::Caller
    }
}

pub(super) fn may_work_for(registry: &Registry) -> bool {
    head_for(registry) != Head::HandsOver
}

/// Calls `body` with the slot that this thread owns in the current pool, entering the global pool
/// if it is in none.
#[inline]
pub(crate) fn with_slot<R: Send>(body: impl FnOnce(&Slot) -> R + Send) -> R {
    // SAFETY: the reference stays within this call.
    match unsafe { current_slot() } {
        Some(slot) => body(slot),
        None => enter_global(body),
    }
}

/// Out of line, so that calls which nest do not each have its locals on the stack.
#[inline(never)]
fn enter_global<R: Send>(body: impl FnOnce(&Slot) -> R + Send) -> R {
    enter(global(), body)
}

/// Calls `body` with the current pool, or else the global one.
pub(crate) fn with_registry<R>(body: impl FnOnce(&Registry) -> R) -> R {
    // SAFETY: the reference stays within this call.
    body(unsafe { current_slot() }.map_or_else(global, Slot::registry))
}

/// As `with_registry`, if this thread may work for that pool. `None` means that the call has to be
/// handed over.
#[inline]
pub(crate) fn with_own_registry<R>(body: impl FnOnce(&Registry) -> R) -> Option<R> {
    // SAFETY: the reference stays within this call.
    let slot = unsafe { current_slot() };
    let registry = slot.map_or_else(global, Slot::registry);
    (slot.is_some() || !registry.config.hands_over).then(|| body(registry))
}

/// Calls `body` inside `registry`, with a slot that the thread it runs on owns. That is this
/// thread, unless the pool wants its callers to hand over.
#[inline]
pub(crate) fn enter<R: Send>(registry: &Registry, body: impl FnOnce(&Slot) -> R + Send) -> R {
    // SAFETY: it is a local of this call.
    let _span = unsafe { CallersSpan::carry() };
    let guest = Guest::arrive(registry);
    if guest.may_work() { guest.work(body) } else { hand_over(&guest, body) }
}

#[cold]
fn hand_over<R: Send>(guest: &Guest<'_>, body: impl FnOnce(&Slot) -> R + Send) -> R {
    // SAFETY: the reference stays within the closure.
    let job = StackJob::new(|_| body(unsafe { current_slot() }.expect("a thief has a slot")));
    // SAFETY: a `Guest` is proof that this thread owns its slot.
    unsafe { job.hand_over(guest.slot) }
}

/// Calls `body` on this thread in a slot of `registry`, as work that descends from nothing.
pub(super) fn detach<R>(registry: &Registry, body: impl FnOnce() -> R) -> R {
    Guest::in_new_slot(registry).work_detached(false, body)
}

/// As `detach`, for open work. This thread must hold a desk of `registry`.
pub(super) fn detach_open<R>(registry: &Registry, body: impl FnOnce() -> R) -> R {
    Guest::in_new_slot(registry).work_detached(true, body)
}

/// Calls `body`, which must not unwind, with this thread as the worker `home`, in a slot of its
/// own.
pub(super) fn as_worker(home: &Home<'_>, body: impl FnOnce(&Slot)) {
    // A spawn handler may run a worker on a thread that is inside another pool.
    let outer = HOME.replace(ptr::from_ref(home).cast());
    // SAFETY: the reference stays within the closure.
    detach(home.registry, || body(unsafe { current_slot() }.expect("`detach` takes a slot")));
    HOME.set(outer);
}

/// Proof that this thread owns a slot.
pub(crate) struct Guest<'a> {
    slot: &'a Slot,
    /// Whether the slot was taken for this guest, rather than owned already.
    took_slot: bool,
    may_work: bool,
    not_send: PhantomData<*const ()>,
}

impl<'a> Guest<'a> {
    /// Gets a slot in `registry` for a call that descends from whatever this thread is running. The
    /// guest may share the current slot, so it must not leave the calling function.
    #[inline]
    pub(crate) fn arrive(registry: &'a Registry) -> Self {
        // SAFETY: it is kept only if it is a slot of `registry`, which outlives the guest.
        let current = unsafe { current_slot() };
        if let Some(slot) = current.filter(|slot| ptr::eq(slot.registry(), registry)) {
            return Self { slot, took_slot: false, may_work: true, not_send: PhantomData };
        }
        let head = head_for(registry);
        let mut guest = Self::in_new_slot(registry);
        guest.may_work = head != Head::HandsOver;
        guest.head_call(head, current.map(|outer| outer.lineage.get()), AmbientRef::current());
        guest
    }

    /// Makes a new slot that of a call which enters its pool, from `outer` or from nothing.
    #[inline]
    fn head_call(&self, head: Head, outer: Option<Lineage>, ambient: AmbientRef) {
        self.slot.open_places(head);
        self.slot.lineage.set(Lineage::entering(&self.slot.places, outer, ambient));
    }

    /// Calls `body` in a new slot, as work that descends from nothing. If it `is_open`, this thread
    /// must hold a desk of the slot's pool.
    pub(super) fn work_detached<R>(&self, is_open: bool, body: impl FnOnce() -> R) -> R {
        // SAFETY: the guard is a local of this call, and `NONE` borrows nothing.
        let _ambient = unsafe { AmbientRef::NONE.install() };
        let head = if is_worker_of(self.slot.registry()) { Head::Worker } else { Head::Caller };
        self.slot.open_places(head);
        let lineage = Lineage::entering(&self.slot.places, None, AmbientRef::NONE);
        self.slot.lineage.set(lineage.opened(is_open));
        self.work(|_| body())
    }

    /// Makes an open slot of `registry` the current one for good. This thread must have none, and
    /// must hold a desk there for good.
    pub(super) fn stay_open(registry: &'static Registry) {
        let guest = std::mem::ManuallyDrop::new(Guest::in_new_slot(registry));
        guest.head_call(Head::Worker, None, AmbientRef::NONE);
        guest.slot.lineage.set(guest.slot.lineage.get().opened(true));
        CURRENT.set(guest.slot);
    }

    /// Gets a further slot in `registry`. The caller sets its lineage.
    #[inline]
    pub(super) fn in_new_slot(registry: &'a Registry) -> Self {
        let (index, slot) = registry.own_slot(LAST_SLOT.get());
        LAST_SLOT.set(index);
        // SAFETY: the reference stays within this call.
        slot.begin_age(unsafe { current_slot() });
        Self { slot, took_slot: true, may_work: true, not_send: PhantomData }
    }

    #[inline]
    pub(crate) fn slot(&self) -> &'a Slot {
        self.slot
    }

    /// Whether this thread may run the pool's work.
    #[inline]
    pub(crate) fn may_work(&self) -> bool {
        self.may_work
    }

    /// Calls `body` with the slot as the current one.
    #[inline]
    pub(crate) fn work<R>(&self, body: impl FnOnce(&Slot) -> R) -> R {
        // SAFETY: the guard is a local of this call.
        let _working = unsafe { self.begin_work() };
        body(self.slot)
    }

    /// Makes the slot the current one, until the result is dropped.
    ///
    /// # Safety
    ///
    /// The calling function must drop the result, before the guest and before any earlier one.
    #[inline]
    pub(super) unsafe fn begin_work(&self) -> Working {
        Working(CURRENT.replace(self.slot))
    }
}

/// Puts a thread's earlier current slot back.
pub(super) struct Working(*const Slot);

impl Drop for Working {
    #[inline]
    fn drop(&mut self) {
        CURRENT.set(self.0);
    }
}

impl Drop for Guest<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.took_slot {
            self.slot.disown();
        }
    }
}
