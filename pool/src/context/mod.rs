//! What a call passes down to all that it nests, on any thread: its priority, its cancellation
//! tokens and its span.
//!
//! A [`TaskContext`] is on the stack of the call that set it. The scheduler carries one pointer to
//! it with a slot's ancestry, so a fork copies nothing.

mod cancel;
pub(crate) mod trace;

use std::ptr;

pub use cancel::{CancelToken, Cancelled, check_cancelled};
pub(crate) use cancel::{Token, Tokens};
use trace::Traced;

crate::shim::thread_cells! {
    static CURRENT: ContextRef = ContextRef::NONE;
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
pub(crate) struct TaskContext<'a> {
    pub(crate) priority: Priority,
    pub(crate) tokens: Tokens<'a>,
    pub(crate) traced: Option<&'a Traced>,
}

impl TaskContext<'_> {
    /// Calls `body` with the context of what this thread is running.
    #[inline]
    pub(crate) fn with_current<R>(body: impl FnOnce(TaskContext<'_>) -> R) -> R {
        // SAFETY: whoever installed it keeps it alive for a call that encloses this one.
        body(unsafe { ContextRef::current().get() })
    }
}

/// A pointer to a task context, or null for the default. Its lowest bit says that the priority is
/// `Background`, which a searcher may thus read from a pointer that it must not follow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct ContextRef(pub(crate) *const ());

impl ContextRef {
    pub(crate) const NONE: Self = Self(ptr::null());

    pub(crate) fn to(context: &TaskContext<'_>) -> Self {
        let tag = usize::from(context.priority == Priority::Background);
        Self(ptr::from_ref(context).map_addr(|address| address | tag).cast())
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
    /// The context, and all that it borrows, must stay alive for `'a`.
    #[inline]
    pub(crate) unsafe fn get<'a>(self) -> TaskContext<'a> {
        let context = self.0.map_addr(|address| address & !1).cast::<TaskContext<'a>>();
        // SAFETY: passed on to the caller.
        unsafe { context.as_ref() }.copied().unwrap_or_default()
    }

    /// Makes this the thread's context, until the result is dropped.
    ///
    /// # Safety
    ///
    /// The calling function must drop the result, before any earlier one, and while the context and
    /// all that it borrows are alive.
    #[inline]
    pub(crate) unsafe fn install(self) -> Installed {
        Installed(CURRENT.replace(self))
    }
}

/// Puts a thread's earlier context back.
pub(crate) struct Installed(ContextRef);

impl Drop for Installed {
    #[inline]
    fn drop(&mut self) {
        CURRENT.set(self.0);
    }
}
