//! The types that the protocols are built from: std's, or loom's under `--cfg loom`.

#[cfg(loom)]
pub(crate) use loom::sync::{Condvar, Mutex, atomic};
#[cfg(not(loom))]
pub(crate) use std::sync::{Condvar, Mutex, atomic};

/// Defines a `const fn`, or a plain one for loom, whose types cannot be made in a constant.
macro_rules! const_unless_loom {
    ($(#[$attribute:meta])* $visibility:vis fn $($rest:tt)*) => {
        #[cfg(not(loom))]
        $(#[$attribute])* $visibility const fn $($rest)*
        #[cfg(loom)]
        $(#[$attribute])* $visibility fn $($rest)*
    };
}
pub(crate) use const_unless_loom;

#[cfg(loom)]
use loom::cell;
#[cfg(not(loom))]
use std::cell;

/// An `UnsafeCell` in which a model takes each call of `get` for a write.
pub(crate) struct UnsafeCell<T>(cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    const_unless_loom! {
        pub(crate) fn new(value: T) -> Self {
            Self(cell::UnsafeCell::new(value))
        }
    }

    #[inline]
    pub(crate) fn get(&self) -> *mut T {
        #[cfg(loom)]
        return self.0.with_mut(|pointer| pointer);
        #[cfg(not(loom))]
        self.0.get()
    }

    pub(crate) fn get_mut(&mut self) -> &mut T {
        // SAFETY: the cell is borrowed exclusively.
        unsafe { &mut *self.get() }
    }

    pub(crate) fn into_inner(self) -> T {
        self.0.into_inner()
    }
}
