//! Carrying the caller's span and subscriber to other threads.
//!
//! Everything here but `is_on` calls the subscriber, which is user code: it may panic, and must not
//! run under a lock of the scheduler's.

use std::fmt::{self, Write};
use std::mem;

use tracing::dispatcher::{self, DefaultGuard, Dispatch, WeakDispatch};
use tracing::level_filters::{LevelFilter, STATIC_MAX_LEVEL};
use tracing::span::{Entered, Span};

/// Whether any subscriber in the process wants anything. It is one load.
#[inline]
pub(crate) fn is_on() -> bool {
    STATIC_MAX_LEVEL != LevelFilter::OFF && LevelFilter::current() != LevelFilter::OFF
}

/// A span, which may be none, and the subscriber that was current with it.
pub(crate) struct Traced {
    span: Span,
    dispatch: Dispatch,
    identity: Identity,
}

/// A thread's stay in a `Traced`.
pub(crate) struct Inside<'a> {
    _span: Entered<'a>,
    _dispatch: DefaultGuard,
}

impl Traced {
    /// This thread's, unless no subscriber was ever set or the thread's are still those of
    /// `carried`. Having no subscriber is carried too, since another thread may have one.
    #[cold]
    pub(crate) fn current_unless(carried: Option<&Self>) -> Option<Self> {
        // Setting a dispatcher ends tracing's fallback to `log`, unless one has done so already.
        if !dispatcher::has_been_set() {
            return None;
        }
        let dispatch = dispatcher::get_default(|dispatch| {
            // Each subscriber numbers its own spans.
            let is_carried = |carried: &Self| {
                carried.span.id().as_ref() == dispatch.current_span().id()
                    && carried.identity.is_of(dispatch)
            };
            (!carried.is_some_and(is_carried)).then(|| dispatch.clone())
        })?;
        Some(Self { span: Span::current(), identity: Identity::of(&dispatch), dispatch })
    }

    pub(crate) fn enter(&self) -> Inside<'_> {
        let _dispatch = dispatcher::set_default(&self.dispatch);
        Inside { _span: self.span.enter(), _dispatch }
    }

    pub(crate) fn subscriber(&self) -> Subscriber {
        Subscriber(Some(self.dispatch.downgrade()))
    }
}

impl Drop for Traced {
    /// See `Subscriber`.
    fn drop(&mut self) {
        if !self.span.is_disabled() {
            let _dispatch = dispatcher::set_default(&self.dispatch);
            drop(mem::replace(&mut self.span, Span::none()));
        }
    }
}

/// The subscriber under which to drop what a task leaves behind, which may hold spans. When a span
/// closes, tracing-subscriber gives its parent's number to the subscriber of the dropping thread.
/// Under the wrong one, the parent stays open and a stranger closes.
///
/// It does not keep the subscriber alive. Any span of its does.
#[derive(Default)]
pub(crate) struct Subscriber(Option<WeakDispatch>);

impl Subscriber {
    pub(crate) fn around<R>(&self, body: impl FnOnce() -> R) -> R {
        match self.0.as_ref().and_then(WeakDispatch::upgrade) {
            Some(dispatch) => dispatcher::with_default(&dispatch, body),
            None => body(),
        }
    }
}

/// What tells a subscriber from all others that are alive: its address, which a `Dispatch` shows
/// only in its `Debug` text.
struct Identity(String);

impl Identity {
    fn of(dispatch: &Dispatch) -> Self {
        let mut text = String::with_capacity(128);
        _ = write!(text, "{dispatch:?}");
        Self(text)
    }

    fn is_of(&self, dispatch: &Dispatch) -> bool {
        struct Expected<'a>(&'a str);
        impl Write for Expected<'_> {
            fn write_str(&mut self, piece: &str) -> fmt::Result {
                self.0 = self.0.strip_prefix(piece).ok_or(fmt::Error)?;
                Ok(())
            }
        }
        let mut rest = Expected(&self.0);
        write!(rest, "{dispatch:?}").is_ok() && rest.0.is_empty()
    }
}
