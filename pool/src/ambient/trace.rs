//! Carrying the caller's span and subscriber to other threads.
//!
//! Everything here but `is_on` calls the subscriber, which is user code: it may panic, and must not
//! run under a lock of the scheduler's.

use tracing::dispatcher::{self, DefaultGuard, Dispatch};
use tracing::level_filters::{LevelFilter, STATIC_MAX_LEVEL};
use tracing::span::{Entered, Span};
use tracing::subscriber::NoSubscriber;

/// Whether any subscriber in the process wants anything. It is one load.
#[inline]
pub(crate) fn is_on() -> bool {
    STATIC_MAX_LEVEL != LevelFilter::OFF && LevelFilter::current() != LevelFilter::OFF
}

/// A span, which may be none, and the subscriber that was current with it.
pub(crate) struct Traced {
    span: Span,
    dispatch: Dispatch,
}

/// A thread's stay in a `Traced`.
pub(crate) struct Inside<'a> {
    _span: Entered<'a>,
    _dispatch: DefaultGuard,
}

impl Traced {
    /// This thread's, unless it has no subscriber or is still in the span of `carried`.
    #[cold]
    pub(crate) fn current_unless(carried: Option<&Self>) -> Option<Self> {
        let dispatch = dispatcher::get_default(|dispatch| {
            let is_carried =
                |carried: &Self| carried.span.id().as_ref() == dispatch.current_span().id();
            // Setting a dispatcher ends tracing's fallback to `log`, which a real one has ended
            // already.
            (!dispatch.is::<NoSubscriber>() && !carried.is_some_and(is_carried))
                .then(|| dispatch.clone())
        })?;
        Some(Self { span: Span::current(), dispatch })
    }

    pub(crate) fn enter(&self) -> Inside<'_> {
        let _dispatch = dispatcher::set_default(&self.dispatch);
        Inside { _span: self.span.enter(), _dispatch }
    }
}
