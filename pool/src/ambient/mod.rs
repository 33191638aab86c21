//! What a call passes down to all that it nests, on any thread: its priority, its cancellation
//! tokens and its span.
//!
//! An [`Ambient`] is on the stack of the call that set it. The scheduler carries one pointer to it
//! with a slot's lineage, so a fork copies nothing.

mod cancel;
pub(crate) mod trace;

use std::cell::Cell;
use std::ptr;

pub(crate) use cancel::Tokens;
pub use cancel::{CancelToken, Cancelled, check_cancelled};
use trace::Traced;

thread_local! {
    static CURRENT: Cell<AmbientRef> = const { Cell::new(AmbientRef::NONE) };
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Priority {
    Background,
    #[default]
    Normal,
}

impl Priority {
    pub(crate) const DESCENDING: [Self; 2] = [Self::Normal, Self::Background];
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Ambient<'a> {
    pub(crate) priority: Priority,
    pub(crate) tokens: Tokens<'a>,
    pub(crate) traced: Option<&'a Traced>,
}

impl Ambient<'_> {
    /// Calls `body` with the ambient of what this thread is running.
    #[inline]
    pub(crate) fn with_current<R>(body: impl FnOnce(Ambient<'_>) -> R) -> R {
        // SAFETY: whoever installed it keeps it alive for a call that encloses this one.
        body(unsafe { AmbientRef::current().get() })
    }
}

/// A pointer to an ambient, or null for the default. Its lowest bit says that the priority is
/// `Background`, which a searcher may thus read from a pointer that it must not follow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct AmbientRef(pub(crate) *const ());

impl AmbientRef {
    pub(crate) const NONE: Self = Self(ptr::null());

    pub(crate) fn to(ambient: &Ambient<'_>) -> Self {
        let tag = usize::from(ambient.priority == Priority::Background);
        Self(ptr::from_ref(ambient).map_addr(|address| address | tag).cast())
    }

    #[inline]
    pub(crate) fn current() -> Self {
        CURRENT.get()
    }

    /// Leaves this thread with the default.
    pub(crate) fn forget() {
        CURRENT.set(Self::NONE);
    }

    #[inline]
    pub(crate) fn priority(self) -> Priority {
        if self.0.addr() & 1 == 0 { Priority::Normal } else { Priority::Background }
    }

    /// # Safety
    ///
    /// The ambient, and all that it borrows, must stay alive for `'a`.
    #[inline]
    pub(crate) unsafe fn get<'a>(self) -> Ambient<'a> {
        let ambient = self.0.map_addr(|address| address & !1).cast::<Ambient<'a>>();
        // SAFETY: passed on to the caller.
        unsafe { ambient.as_ref() }.copied().unwrap_or_default()
    }

    /// Makes this the thread's ambient, until the result is dropped.
    ///
    /// # Safety
    ///
    /// The calling function must drop the result, before any earlier one, and while the ambient and
    /// all that it borrows are alive.
    #[inline]
    pub(crate) unsafe fn install(self) -> Installed {
        Installed(CURRENT.replace(self))
    }
}

/// Puts a thread's earlier ambient back.
pub(crate) struct Installed(AmbientRef);

impl Drop for Installed {
    #[inline]
    fn drop(&mut self) {
        CURRENT.set(self.0);
    }
}
