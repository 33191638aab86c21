//! Which pool and slot the current thread is in, and how it gets into one.
//!
//! The thread-locals are `const` and have no destructor. So they cost one load, work inside other
//! thread-locals' destructors, and leave nothing behind on a caller's thread.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ptr;

use super::global::global;
use super::job::StackJob;
use super::lineage::Lineage;
use super::registry::Registry;
use super::slot::Slot;

thread_local! {
    /// The slot that this thread owns and publishes to, or null outside any pool.
    static CURRENT: Cell<*const Slot> = const { Cell::new(ptr::null()) };
    /// The pool whose worker this thread is, or null.
    static HOME: Cell<*const Registry> = const { Cell::new(ptr::null()) };
    /// The index of the slot that this thread last owned, which is likely free and in its cache.
    static LAST_SLOT: Cell<usize> = const { Cell::new(0) };
}

/// The slot that this thread owns and is working in.
///
/// # Safety
///
/// The reference must not be used after the calling function returns.
#[inline]
pub(crate) unsafe fn current_slot<'a>() -> Option<&'a Slot> {
    // SAFETY: only `Guest::work` and `Caller::arrive_late` point it at a slot, each for the rest of a
    // call that owns the slot and encloses this one.
    unsafe { CURRENT.get().as_ref() }
}

/// The pool that this thread is a worker of.
///
/// # Safety
///
/// The reference must not be used after the calling function returns.
pub(super) unsafe fn home<'a>() -> Option<&'a Registry> {
    // SAFETY: only `as_worker` sets the pointer, for a call that borrows the pool and encloses this.
    unsafe { HOME.get().as_ref() }
}

/// Calls `body` with the slot that this thread owns in the current pool, entering the global pool
/// if it is in none.
#[inline]
pub(crate) fn with_slot<R: Send>(body: impl FnOnce(&Slot) -> R + Send) -> R {
    // SAFETY: the reference stays within this call.
    match unsafe { current_slot() } {
        Some(slot) => body(slot),
        None => enter(global(), body),
    }
}

/// Calls `body` with the current pool, or else the global one.
pub(crate) fn with_registry<R>(body: impl FnOnce(&Registry) -> R) -> R {
    // SAFETY: the reference stays within this call.
    body(unsafe { current_slot() }.map_or_else(global, Slot::registry))
}

/// Calls `body` if this thread may work for the current pool, or else the global one. Unlike
/// `with_slot`, it takes no slot. `None` means that the call has to be handed over.
#[inline]
pub(crate) fn with_caller<R>(body: impl FnOnce(&Caller<'_>) -> R) -> Option<R> {
    // SAFETY: the reference stays within this call.
    let slot = unsafe { current_slot() };
    let registry = slot.map_or_else(global, Slot::registry);
    let may_work = slot.is_some() || registry.config.caller_works;
    may_work.then(|| body(&Caller { registry, lineage: slot.map(|slot| slot.lineage.get()) }))
}

/// Where a call was made.
pub(crate) struct Caller<'a> {
    registry: &'a Registry,
    /// That of the current slot at the time, if there was one. It is copied then because the slot
    /// may later be running other work, in a frame that ends before the call does.
    lineage: Option<Lineage>,
}

impl<'a> Caller<'a> {
    #[inline]
    pub(crate) fn registry(&self) -> &'a Registry {
        self.registry
    }

    /// Takes a new slot for the call, part of the way through it. If the thread is in no pool, the
    /// slot becomes the current one, so that the calls nested in this one share its places.
    ///
    /// # Safety
    ///
    /// The result must be dropped by the function that `with_caller` called, before it returns.
    pub(crate) unsafe fn arrive_late(&self) -> LateGuest<'a> {
        let guest = Guest::in_new_slot(self.registry);
        let slot = guest.slot;
        slot.lineage.set(self.lineage.unwrap_or_else(|| Lineage::entering(&slot.places, None)));
        let made_current = CURRENT.get().is_null();
        if made_current {
            CURRENT.set(slot);
        }
        LateGuest { guest, made_current }
    }
}

/// The guest of `Caller::arrive_late`.
pub(crate) struct LateGuest<'a> {
    guest: Guest<'a>,
    made_current: bool,
}

impl<'a> LateGuest<'a> {
    pub(crate) fn slot(&self) -> &'a Slot {
        self.guest.slot
    }
}

impl Drop for LateGuest<'_> {
    fn drop(&mut self) {
        if self.made_current {
            CURRENT.set(ptr::null());
        }
    }
}

/// Calls `body` inside `registry`, with a slot that the thread it runs on owns. That is this
/// thread, unless the pool wants its callers to hand over.
#[inline]
pub(crate) fn enter<R: Send>(registry: &Registry, body: impl FnOnce(&Slot) -> R + Send) -> R {
    let guest = Guest::arrive(registry);
    if guest.may_work() { guest.work(body) } else { hand_over(&guest, body) }
}

#[cold]
fn hand_over<R: Send>(guest: &Guest<'_>, body: impl FnOnce(&Slot) -> R + Send) -> R {
    // SAFETY: the reference stays within the closure.
    let job = StackJob::new(|| body(unsafe { current_slot() }.expect("a thief has a slot")));
    // SAFETY: a `Guest` is proof that this thread owns its slot.
    unsafe { job.hand_over(guest.slot) }
}

/// Calls `body` with `registry` as this thread's home.
pub(super) fn as_worker(registry: &Registry, body: impl FnOnce()) {
    // A spawn handler may run a worker on a thread that is inside another pool.
    let outer = (HOME.replace(registry), CURRENT.replace(ptr::null()));
    body();
    HOME.set(outer.0);
    CURRENT.set(outer.1);
}

/// Proof that this thread owns a slot.
pub(crate) struct Guest<'a> {
    slot: &'a Slot,
    /// Whether the slot was taken for this guest, rather than owned already.
    took_slot: bool,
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
            return Self { slot, took_slot: false, not_send: PhantomData };
        }
        let guest = Self::in_new_slot(registry);
        let outer = current.map(|outer| outer.lineage.get());
        guest.slot.lineage.set(Lineage::entering(&guest.slot.places, outer));
        guest
    }

    /// Gets a further slot in `registry`. The caller sets its lineage.
    #[inline]
    pub(super) fn in_new_slot(registry: &'a Registry) -> Self {
        let (index, slot) = registry.own_slot(LAST_SLOT.get());
        LAST_SLOT.set(index);
        Self { slot, took_slot: true, not_send: PhantomData }
    }

    #[inline]
    pub(crate) fn slot(&self) -> &'a Slot {
        self.slot
    }

    /// Whether this thread may run the pool's work.
    #[inline]
    pub(crate) fn may_work(&self) -> bool {
        let registry = self.slot.registry();
        registry.config.caller_works || ptr::eq(HOME.get(), registry)
    }

    /// Calls `body` with the slot as the current one.
    #[inline]
    pub(crate) fn work<R>(&self, body: impl FnOnce(&Slot) -> R) -> R {
        struct Restore(*const Slot);
        impl Drop for Restore {
            #[inline]
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }
        let _restore = Restore(CURRENT.replace(self.slot));
        body(self.slot)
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
