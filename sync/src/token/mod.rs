//! Integers that no two holders have at once, after Kokkos's `UniqueToken`.
//!
//! `claims` is the search for a free token. This file adds waiting to a fixed row of them, and
//! `scratch` adds values to a row that grows.

mod claims;
mod scratch;
mod shelves;

use std::fmt;

use crossbeam_utils::CachePadded;

use self::claims::{Claim, Word, search};
pub use self::scratch::{BoxedScratch, Scratch, ScratchGuard};
use crate::cpus::cpus;
use crate::global::Global;
use crate::{Backoff, WaitSet};

/// Hands out integers in `0..size` that no other holder has, to index what they share.
///
/// What one holder of an integer wrote is visible to the next. A thread tends to get the integer
/// that it had last. For values that holders may change in safe code, and a supply that never runs
/// out, use [`Scratch`].
///
/// ```
/// use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
///
/// let tokens = tussah_sync::UniqueToken::new(2);
/// let busy = [AtomicBool::new(false), AtomicBool::new(false)];
/// std::thread::scope(|threads| {
///     for _ in 0..8 {
///         threads.spawn(|| {
///             let token = tokens.acquire();
///             assert!(!busy[token.index()].swap(true, Relaxed));
///             busy[token.index()].store(false, Relaxed);
///         });
///     }
/// });
/// ```
pub struct UniqueToken {
    words: Box<[CachePadded<Word>]>,
    waiters: WaitSet,
    backoff: Backoff,
}

impl UniqueToken {
    /// The most tokens in one set: 2²⁴. Each takes a cache line.
    ///
    /// ```
    /// assert_eq!(tussah_sync::UniqueToken::MAX_SIZE, 16_777_216);
    /// ```
    pub const MAX_SIZE: usize = 1 << 24;

    /// Makes a set of its own, with `size` tokens.
    ///
    /// # Panics
    ///
    /// If `size` is zero, or more than [`MAX_SIZE`](Self::MAX_SIZE).
    ///
    /// ```
    /// assert_eq!(tussah_sync::UniqueToken::new(1).acquire().index(), 0);
    /// ```
    #[track_caller]
    pub fn new(size: usize) -> Self {
        assert!(
            (1..=Self::MAX_SIZE).contains(&size),
            "a UniqueToken takes a size of 1 to {}, but {size} was asked for",
            Self::MAX_SIZE,
        );
        let words = (0..size).map(|_| CachePadded::default()).collect();
        Self { words, waiters: WaitSet::new(), backoff: Backoff::COMPETING }
    }

    /// The one set that the whole process shares. It has a token for each CPU that the process may
    /// use.
    ///
    /// ```
    /// let tokens = tussah_sync::UniqueToken::global();
    /// assert!(tokens.acquire().index() < tokens.size());
    /// ```
    pub fn global() -> &'static Self {
        static GLOBAL: Global<UniqueToken> = Global::new();
        GLOBAL.get_or_make(|| Self::new(cpus()))
    }

    /// Sets how a thread polls before it parks. By default it backs off exponentially for 50 µs.
    ///
    /// ```
    /// # use {std::time::Duration, tussah_sync::{Backoff, UniqueToken}};
    /// let parks_at_once = UniqueToken::new(4).with_backoff(Backoff::new(Duration::ZERO));
    /// ```
    #[must_use]
    pub fn with_backoff(self, backoff: Backoff) -> Self {
        Self { backoff, ..self }
    }

    /// The number of tokens.
    ///
    /// ```
    /// assert_eq!(tussah_sync::UniqueToken::new(3).size(), 3);
    /// ```
    #[inline]
    pub fn size(&self) -> usize {
        self.words.len()
    }

    /// Takes a token, and waits if all are held. Waiters are served in no fixed order.
    ///
    /// Threads that each hold a token and wait for a second can deadlock, as with any lock.
    ///
    /// ```
    /// let tokens = tussah_sync::UniqueToken::new(2);
    /// let (a, b) = (tokens.acquire(), tokens.acquire());
    /// assert_eq!(a.index() + b.index(), 1);
    /// ```
    #[inline]
    pub fn acquire(&self) -> Token<'_> {
        self.at_home_or(|start| self.wait(start)).expect("the wait ends with a token")
    }

    /// Takes a token, or returns `None` if at some moment of the call all were held.
    ///
    /// ```
    /// let tokens = tussah_sync::UniqueToken::new(1);
    /// let only = tokens.try_acquire();
    /// assert!(only.is_some() && tokens.try_acquire().is_none());
    /// ```
    #[inline]
    pub fn try_acquire(&self) -> Option<Token<'_>> {
        self.at_home_or(|start| self.search(start))
    }

    #[inline]
    fn at_home_or(&self, otherwise: impl FnOnce(usize) -> Option<usize>) -> Option<Token<'_>> {
        let (claim, index) = Claim::at_home_or(self.size(), |at| &self.words[at], otherwise)?;
        Some(Token { _claim: claim, index, _notice: NotifyOnDrop(&self.waiters) })
    }

    fn search(&self, start: usize) -> Option<usize> {
        search(start, self.size(), &|at| &self.words[at])
    }

    #[cold]
    fn wait(&self, start: usize) -> Option<usize> {
        let mut index = None;
        self.waiters.wait_until(self.backoff.fresh(), || {
            index = self.search(start);
            index.is_some()
        });
        index
    }
}

impl fmt::Debug for UniqueToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UniqueToken").field("size", &self.size()).finish_non_exhaustive()
    }
}

/// One integer of a [`UniqueToken`], held until this is dropped, by a panic too.
///
/// ```
/// let tokens = tussah_sync::UniqueToken::new(1);
/// let token: tussah_sync::Token<'_> = tokens.acquire();
/// drop(token);
/// assert!(tokens.try_acquire().is_some());
/// ```
#[must_use = "dropping the token releases it"]
pub struct Token<'a> {
    _claim: Claim<'a>,
    index: usize,
    /// It comes last, so that it is dropped when the token is free.
    _notice: NotifyOnDrop<'a>,
}

impl Token<'_> {
    /// The integer, which is below the set's size.
    ///
    /// ```
    /// assert!(tussah_sync::UniqueToken::new(5).acquire().index() < 5);
    /// ```
    #[inline]
    pub fn index(&self) -> usize {
        self.index
    }
}

impl fmt::Debug for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Token").field(&self.index()).finish()
    }
}

struct NotifyOnDrop<'a>(&'a WaitSet);

impl Drop for NotifyOnDrop<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.notify_one();
    }
}
