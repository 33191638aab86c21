//! The types that the modelled protocols are built from: std's, or loom's under `--cfg loom`.

#[cfg(loom)]
pub(crate) use loom::{
    cell::UnsafeCell,
    sync::{Condvar, Mutex, MutexGuard, RwLock, atomic},
    thread::yield_now,
};
#[cfg(not(loom))]
pub(crate) use std::{
    sync::{Condvar, Mutex, MutexGuard, RwLock, atomic},
    thread::yield_now,
};

/// std's `UnsafeCell` behind loom's interface, which lets a model see each access.
#[cfg(not(loom))]
pub(crate) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

#[cfg(not(loom))]
impl<T> UnsafeCell<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(std::cell::UnsafeCell::new(value))
    }

    #[inline]
    pub(crate) fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
        read(self.0.get())
    }

    #[inline]
    pub(crate) fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
        write(self.0.get())
    }
}

/// Declares thread-local cells. They are `const` and have no destructor, so they cost one load,
/// work inside other thread-locals' destructors, and leave nothing behind on a caller's thread.
macro_rules! thread_cells {
    ($($(#[$doc:meta])* static $name:ident: $type:ty = $init:expr;)+) => {$(
        #[cfg(not(loom))]
        thread_local! {
            $(#[$doc])*
            static $name: std::cell::Cell<$type> = const { std::cell::Cell::new($init) };
        }
        #[cfg(loom)]
        static $name: $crate::shim::ThreadCell<$type> = $crate::shim::ThreadCell(|| {
            loom::thread_local!(static CELL: std::cell::Cell<$type> = std::cell::Cell::new($init));
            &CELL
        });
    )+};
}
pub(crate) use thread_cells;

/// A model's threads share one real thread, so each has its cell from loom.
#[cfg(loom)]
pub(crate) struct ThreadCell<T: 'static>(
    pub(crate) fn() -> &'static loom::thread::LocalKey<std::cell::Cell<T>>,
);

#[cfg(loom)]
impl<T: Copy> ThreadCell<T> {
    pub(crate) fn with<R>(&self, body: impl FnOnce(&std::cell::Cell<T>) -> R) -> R {
        self.0().with(body)
    }

    pub(crate) fn get(&self) -> T {
        self.with(std::cell::Cell::get)
    }

    pub(crate) fn set(&self, value: T) {
        self.replace(value);
    }

    pub(crate) fn replace(&self, value: T) -> T {
        self.with(|cell| cell.replace(value))
    }
}

/// A number that is not zero, and that no other running thread has.
#[inline]
pub(crate) fn this_thread() -> usize {
    thread_cells! {
        static MARK: u8 = 0;
    }
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
}

/// Takes a lock under which no user code runs, and which therefore is not poisoned.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
