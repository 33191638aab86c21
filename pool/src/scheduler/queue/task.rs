//! A task of a scope.

use std::mem::MaybeUninit;

/// With its function pointer, a task is 48 bytes on 64-bit targets.
type Storage = MaybeUninit<[usize; 5]>;

/// A closure with its type and lifetime erased, held inline if it is small.
///
/// It has no `Drop`: a scope runs every one of its tasks. The storage comes first, so that a copy
/// of it and a copy of the whole are cut alike. Otherwise each read of one waits for the other's
/// writes.
#[repr(C)]
pub(crate) struct Task {
    storage: Storage,
    call: unsafe fn(&Storage, *const ()),
}

impl Task {
    /// Wraps `closure`, which will get the `context` that is passed to `run`.
    #[inline]
    pub(crate) fn new<F: FnOnce(*const ()) + Send>(closure: F) -> Self {
        if Self::fits::<F>() { Self::inline(closure) } else { Self::inline(Box::new(closure)) }
    }

    const fn fits<F>() -> bool {
        size_of::<F>() <= size_of::<Storage>() && align_of::<F>() <= align_of::<Storage>()
    }

    #[inline]
    fn inline<F: FnOnce(*const ()) + Send>(closure: F) -> Self {
        /// # Safety
        ///
        /// `storage` must hold an `F`, which this moves out.
        unsafe fn call<F: FnOnce(*const ())>(storage: &Storage, context: *const ()) {
            // SAFETY: passed on to the caller.
            let closure = unsafe { storage.as_ptr().cast::<F>().read() };
            closure(context);
        }
        assert!(Self::fits::<F>());
        let mut storage = Storage::uninit();
        // SAFETY: the assertion shows that the storage is large and aligned enough.
        unsafe { storage.as_mut_ptr().cast::<F>().write(closure) };
        Self { call: call::<F>, storage }
    }

    /// # Safety
    ///
    /// What the closure borrows must still be alive, and `context` must be what it expects. This
    /// moves the closure out, so it may be called only once.
    #[inline]
    pub(crate) unsafe fn run(&self, context: *const ()) {
        // SAFETY: `inline` paired this function with this storage, which still has the closure.
        unsafe { (self.call)(&self.storage, context) }
    }
}
