//! Carrying the caller's span and subscriber to other threads.
//!
//! Everything here but `is_on` calls the subscriber, which is user code: it may panic, and must not
//! run under a lock of the scheduler's.

use std::fmt::{self, Write};
use std::hash::{DefaultHasher, Hasher};
use std::sync::OnceLock;

use tracing::dispatcher::{self, DefaultGuard, Dispatch, WeakDispatch};
use tracing::level_filters::{LevelFilter, STATIC_MAX_LEVEL};
use tracing::span::Id;
use tracing::subscriber::NoSubscriber;

/// Whether any subscriber in the process wants anything. It is one load.
#[inline]
pub(crate) fn is_on() -> bool {
    STATIC_MAX_LEVEL != LevelFilter::OFF && LevelFilter::current() != LevelFilter::OFF
}

/// A span, which may be none, and the subscriber that was current with it.
pub(crate) struct Traced {
    span: Option<Id>,
    /// Whether it keeps the span open. If not, the thread that has entered the span does.
    is_kept: bool,
    dispatch: Dispatch,
    /// That of `dispatch`, once it has been asked for.
    identity: OnceLock<u64>,
}

/// A thread's stay in a `Traced`.
pub(crate) struct Inside<'a> {
    traced: &'a Traced,
    _dispatch: Option<DefaultGuard>,
}

impl Traced {
    /// This thread's, unless no subscriber was ever set or the thread's are still those of
    /// `carried`. Having no subscriber is carried too, since another thread may have one.
    #[cold]
    pub(crate) fn current_unless(carried: Option<&Self>) -> Option<Self> {
        let mut traced = Self::borrow_current_unless(carried)?;
        traced.span = traced.span.as_ref().map(|span| traced.dispatch.clone_span(span));
        traced.is_kept = true;
        Some(traced)
    }

    /// As `current_unless`, for a thread that stays in its span for as long as the result is used.
    #[inline]
    pub(crate) fn borrow_current_unless(carried: Option<&Self>) -> Option<Self> {
        // Setting a dispatcher ends tracing's fallback to `log`, unless one has done so already.
        if !dispatcher::has_been_set() {
            return None;
        }
        dispatcher::get_default(|dispatch| {
            let span = dispatch.current_span().id().cloned();
            // Each subscriber numbers its own spans.
            let is_carried = carried.is_some_and(|it| it.span == span && it.is_of(dispatch));
            let identity = OnceLock::new();
            (!is_carried).then(|| Self {
                span,
                is_kept: false,
                dispatch: dispatch.clone(),
                identity,
            })
        })
    }

    fn is_of(&self, dispatch: &Dispatch) -> bool {
        *self.identity.get_or_init(|| identity(&self.dispatch)) == identity(dispatch)
    }

    /// Makes its subscriber this thread's, unless it is that already. While any thread has one set,
    /// tracing is slower on all.
    fn set_default(&self) -> Option<DefaultGuard> {
        let is_set = dispatcher::get_default(|dispatch| self.is_of(dispatch));
        (!is_set).then(|| dispatcher::set_default(&self.dispatch))
    }

    pub(crate) fn enter(&self) -> Inside<'_> {
        let _dispatch = self.set_default();
        self.span.iter().for_each(|span| self.dispatch.enter(span));
        Inside { traced: self, _dispatch }
    }

    pub(crate) fn subscriber(&self) -> Subscriber {
        Subscriber(Some(Box::new(self.dispatch.downgrade())))
    }
}

impl Drop for Traced {
    /// See `Subscriber`.
    fn drop(&mut self) {
        if let Some(span) = self.span.take().filter(|_| self.is_kept) {
            let _dispatch = self.set_default();
            self.dispatch.try_close(span);
        }
    }
}

impl Drop for Inside<'_> {
    fn drop(&mut self) {
        self.traced.span.iter().for_each(|span| self.traced.dispatch.exit(span));
    }
}

/// The subscriber under which to drop what a task leaves behind, which may hold spans. When a span
/// closes, tracing-subscriber gives its parent's number to the subscriber of the dropping thread.
/// Under the wrong one, the parent stays open and a stranger closes.
///
/// It does not keep the subscriber alive. Any span of its does.
#[derive(Default)]
pub(crate) struct Subscriber(Option<Box<WeakDispatch>>);

impl Subscriber {
    pub(crate) fn around<R>(&self, body: impl FnOnce() -> R) -> R {
        match self.0.as_deref().and_then(WeakDispatch::upgrade) {
            Some(dispatch) => dispatcher::with_default(&dispatch, body),
            None => body(),
        }
    }
}

/// What tells a subscriber from all others that are alive: its address, which a `Dispatch` shows
/// only in its `Debug` text.
fn identity(dispatch: &Dispatch) -> u64 {
    struct Hashing(DefaultHasher);
    impl Write for Hashing {
        fn write_str(&mut self, piece: &str) -> fmt::Result {
            // Only the global subscriber and none at all begin so. Formatting the rest is slow.
            if piece == "Dispatch::Global" {
                return Err(fmt::Error);
            }
            self.0.write(piece.as_bytes());
            Ok(())
        }
    }
    let mut text = Hashing(DefaultHasher::new());
    match write!(text, "{dispatch:?}") {
        Ok(()) => text.0.finish(),
        // The global one may have a `NoSubscriber` too, as its base.
        Err(fmt::Error) => dispatch
            .downcast_ref::<NoSubscriber>()
            .map_or(0, |none| std::ptr::from_ref(none).addr() as u64),
    }
}
