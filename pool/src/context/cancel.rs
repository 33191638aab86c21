//! Cancellation tokens, and the list of those that enclose some work.

use std::error::Error;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fmt, io, iter};

use super::TaskContext;
use crate::shim::atomic::AtomicBool;
use crate::shim::atomic::Ordering::{Acquire, Relaxed, Release};

/// Asks work to stop, by hand or at a deadline. Clones are the same token.
///
/// [`run`](Self::run) puts a token over a closure and all the calls that it nests, on any thread
/// and in any pool. Only calls that can return [`Cancelled`] observe it: [`check_cancelled`], a
/// [`cancellable`](crate::iter::LoopOptions::cancellable) iterator or pipeline, a
/// [`cancellable_scope`](crate::cancellable_scope) and a [`Graph`](crate::flow::Graph). Every other
/// call finishes its work, so a partial result never passes for a whole one.
///
/// ```
/// use std::time::Duration;
/// use tussah::{CancelToken, prelude::*};
///
/// let token = CancelToken::with_timeout(Duration::from_millis(5));
/// let endless = (0..u64::MAX).into_par_iter().cancellable();
/// assert!(token.run(|| endless.for_each(|n| _ = std::hint::black_box(n))).is_err());
/// ```
#[derive(Clone, Debug, Default)]
pub struct CancelToken {
    cancelled: Arc<AtomicBool>,
    deadline: Option<Instant>,
}

impl CancelToken {
    /// Makes a token that has no deadline.
    ///
    /// ```
    /// assert!(!tussah::CancelToken::new().is_cancelled());
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes a token that counts as cancelled from `deadline` on. No timer runs: whoever looks at
    /// the token reads the clock.
    ///
    /// ```
    /// assert!(tussah::CancelToken::with_deadline(std::time::Instant::now()).is_cancelled());
    /// ```
    pub fn with_deadline(deadline: Instant) -> Self {
        Self { deadline: Some(deadline), ..Self::new() }
    }

    /// Makes a token whose deadline is `timeout` from now.
    ///
    /// ```
    /// assert!(!tussah::CancelToken::with_timeout(std::time::Duration::MAX).is_cancelled());
    /// ```
    pub fn with_timeout(timeout: Duration) -> Self {
        Self { deadline: Instant::now().checked_add(timeout), ..Self::new() }
    }

    /// Cancels the token for good. It does not wait for the work to stop.
    ///
    /// ```
    /// let token = tussah::CancelToken::new();
    /// token.cancel();
    /// assert!(token.run(tussah::check_cancelled).is_err());
    /// ```
    pub fn cancel(&self) {
        self.borrow().cancel();
    }

    /// Whether the token has been cancelled, or its deadline has come.
    ///
    /// ```
    /// let token = tussah::CancelToken::new();
    /// token.clone().cancel();
    /// assert!(token.is_cancelled());
    /// ```
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.borrow().is_cancelled()
    }

    #[inline]
    pub(crate) fn borrow(&self) -> Token<'_> {
        Token { cancelled: &self.cancelled, deadline: self.deadline.as_ref() }
    }
}

/// A borrowed token: a [`CancelToken`], or the flag of a task with a handle.
#[derive(Clone, Copy)]
pub(crate) struct Token<'a> {
    cancelled: &'a AtomicBool,
    deadline: Option<&'a Instant>,
}

impl<'a> Token<'a> {
    pub(crate) fn of(cancelled: &'a AtomicBool) -> Self {
        Self { cancelled, deadline: None }
    }

    pub(crate) fn cancel(self) {
        // Release: pairs with the Acquire in `is_cancelled`, for the user's reason.
        self.cancelled.store(true, Release);
    }

    #[inline]
    fn is_cancelled(self) -> bool {
        // Acquire: pairs with the Release in `cancel`.
        self.cancelled.load(Acquire) || self.deadline.is_some_and(|&end| Instant::now() >= end)
    }
}

/// The error of a call that a [`CancelToken`] has stopped.
///
/// ```
/// assert_eq!(tussah::Cancelled.to_string(), "the work was cancelled");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cancelled;

impl fmt::Display for Cancelled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the work was cancelled")
    }
}

impl Error for Cancelled {}

/// Its kind is `Other`, since std's loops try again after `Interrupted`.
impl From<Cancelled> for io::Error {
    fn from(cancelled: Cancelled) -> Self {
        Self::other(cancelled)
    }
}

/// Looks at every [`CancelToken`] that is over the running work.
///
/// # Errors
///
/// If any of them is cancelled.
///
/// ```
/// use tussah::{Cancelled, check_cancelled, join};
///
/// fn nodes(depth: u32) -> Result<u64, Cancelled> {
///     check_cancelled()?;
///     if depth == 0 {
///         return Ok(1);
///     }
///     let (left, right) = join(|| nodes(depth - 1), || nodes(depth - 1));
///     Ok(left? + right? + 1)
/// }
/// assert_eq!(nodes(3), Ok(15));
/// ```
#[inline]
pub fn check_cancelled() -> Result<(), Cancelled> {
    TaskContext::with_current(|context| context.tokens.check())
}

/// The tokens over some work, innermost first.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tokens<'a>(Option<(Token<'a>, &'a Tokens<'a>)>);

impl<'a> Tokens<'a> {
    pub(crate) fn and(&'a self, inner: Token<'a>) -> Self {
        Self(Some((inner, self)))
    }

    #[inline]
    fn iter(self) -> impl Iterator<Item = Token<'a>> {
        iter::successors(self.0, |(_, outer)| outer.0).map(|(token, _)| token)
    }

    pub(crate) fn has_deadline(self) -> bool {
        self.iter().any(|token| token.deadline.is_some())
    }

    /// As `check`, but it takes no notice of deadlines.
    #[inline]
    pub(crate) fn were_told_to_cancel(self) -> bool {
        // Relaxed: a `check` follows before the caller hears of it.
        self.iter().any(|token| token.cancelled.load(Relaxed))
    }

    #[inline]
    pub(crate) fn check(self) -> Result<(), Cancelled> {
        if self.iter().any(Token::is_cancelled) { Err(Cancelled) } else { Ok(()) }
    }
}
