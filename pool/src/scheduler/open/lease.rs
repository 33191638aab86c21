//! A thread's hold on a desk, and the list of those that it has.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::{iter, ptr};

use super::desk::Desk;
use crate::scheduler::registry::Registry;

thread_local! {
    /// The innermost lease that this thread is working under, or null.
    static LEASE: Cell<*const Lease<'static>> = const { Cell::new(ptr::null()) };
}

/// Dropping it releases the desk.
pub(in crate::scheduler) struct Lease<'a> {
    pub(super) registry: &'a Registry,
    pub(super) index: usize,
    /// The jobs that have been pushed on the desk under this lease, less those popped. It wraps.
    pub(super) depth: Cell<isize>,
    outer: *const Lease<'static>,
}

impl<'a> Lease<'a> {
    /// # Safety
    ///
    /// This thread must have just taken hold of that desk. The lease must not leave the calling
    /// function.
    pub(in crate::scheduler) unsafe fn new(registry: &'a Registry, index: usize) -> Self {
        Self { registry, index, depth: Cell::new(0), outer: LEASE.get() }
    }

    #[inline]
    pub(super) fn desk(&self) -> &'a Desk {
        &self.registry.desks().desks[self.index]
    }

    /// Calls `body` with this as the innermost lease.
    #[inline]
    pub(in crate::scheduler) fn work<R>(&self, body: impl FnOnce() -> R) -> R {
        struct Restore(*const Lease<'static>);
        impl Drop for Restore {
            fn drop(&mut self) {
                LEASE.set(self.0);
            }
        }
        let _restore = Restore(LEASE.replace(ptr::from_ref(self).cast()));
        body()
    }

    /// As `work`, for a lease that is at work already, perhaps outside others.
    pub(super) fn resume<R>(&self, body: impl FnOnce() -> R) -> R {
        // SAFETY: this thread holds the desk, and the copy is a local that does not release it.
        ManuallyDrop::new(unsafe { Lease::new(self.registry, self.index) }).work(body)
    }

    /// Has this thread keep the desk for good.
    pub(super) fn keep(self: Box<Self>)
    where
        'a: 'static,
    {
        LEASE.set(Box::into_raw(self).cast());
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        if !self.registry.is_inherited() {
            self.registry.desks().release(self.registry, self.index);
        }
    }
}

/// This thread's leases, innermost first.
///
/// # Safety
///
/// The references must not be used after the calling function returns.
#[inline]
pub(super) unsafe fn leases<'a>() -> impl Iterator<Item = &'a Lease<'a>> {
    // SAFETY: each is kept for good, or is at work in a call that encloses this one.
    let follow = |lease: *const Lease<'static>| unsafe { lease.as_ref() };
    iter::successors(follow(LEASE.get()), move |lease| follow(lease.outer))
}

/// This thread's innermost lease in `registry`.
///
/// # Safety
///
/// As for `leases`.
#[inline]
pub(super) unsafe fn lease_in<'a>(registry: &Registry) -> Option<&'a Lease<'a>> {
    // SAFETY: passed on to the caller.
    unsafe { leases() }.find(|lease| ptr::eq(lease.registry, registry))
}

/// The index of the desk that this thread holds in `registry`.
#[inline]
pub(crate) fn held_desk(registry: &Registry) -> Option<usize> {
    // SAFETY: the reference stays within this call.
    unsafe { lease_in(registry) }.map(|lease| lease.index)
}

/// Whether this thread holds a desk of any pool.
#[inline]
pub(crate) fn holds_a_desk() -> bool {
    !LEASE.get().is_null()
}

/// For the child of a `fork`.
pub(in crate::scheduler) fn forget_leases() {
    LEASE.set(ptr::null());
}
