//! Claiming one of a row of tokens, each on its own cache line.
//!
//! A token's word counts its acquisitions and releases, so it is odd while held and never goes
//! back. A search visits every token, and writes only to one that it has read as free.
//!
//! One pass can miss a free token that moves behind it. So a search fails only when two passes
//! find the same counts: every token was then held at one moment between them.

use std::cell::Cell;

use crate::shim::atomic::AtomicUsize;
use crate::shim::atomic::Ordering::{AcqRel, Acquire, Release};

#[cfg(not(loom))]
thread_local! {
    /// Where this thread starts to search: at the token that it last released, whose data is likely
    /// in its cache. At first that is a place of its own.
    static HOME: Cell<usize> = {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        // Relaxed: it is only a hint.
        Cell::new(THREADS.fetch_add(1, std::sync::atomic::Ordering::Relaxed))
    };
}

#[cfg(loom)]
loom::thread_local! {
    static HOME: Cell<usize> = Cell::new(0);
}

#[derive(Default)]
pub(super) struct Word(AtomicUsize);

impl Word {
    /// Takes the token, or returns the count at which it was held.
    #[inline]
    fn take(&self) -> Result<usize, usize> {
        let if_free = |count: usize| (count & 1 == 0).then_some(count | 1);
        // Acquire: pairs with the Release in `Claim::drop`, for the last holder's writes. On failure
        // it pairs with the Release here: a holder that has moved is seen gone from where it was.
        self.0.fetch_update(AcqRel, Acquire, if_free).map(|free| free | 1)
    }
}

/// A held token. Dropping it releases the token, and notifies nobody.
pub(super) struct Claim<'a> {
    word: &'a Word,
    count: usize,
    pub(super) index: usize,
    /// The thread's home from the release on.
    home: usize,
}

impl<'a> Claim<'a> {
    /// Takes one of the tokens `word_at(0..len)`, unless all are held.
    #[inline]
    pub(super) fn any(len: usize, word_at: impl Fn(usize) -> &'a Word) -> Option<Self> {
        let home = HOME.try_with(Cell::get).unwrap_or_default();
        // A smaller row leaves the home as it is, for the larger rows that the thread uses.
        let last = len.checked_sub(1)?;
        let start = home & usize::MAX.checked_shr(last.leading_zeros()).unwrap_or(0);
        let start = if start < len { start } else { start - len };
        match Self::at(start, word_at(start)) {
            Ok(mut claim) => {
                claim.home = home;
                Some(claim)
            }
            Err(_) => Self::search(start, len, &word_at),
        }
    }

    /// Takes the token numbered `index`, or returns the count at which it was held.
    #[inline]
    pub(super) fn at(index: usize, word: &'a Word) -> Result<Self, usize> {
        word.take().map(|count| Self { word, count, index, home: index })
    }

    #[cold]
    fn search(start: usize, len: usize, word_at: &dyn Fn(usize) -> &'a Word) -> Option<Self> {
        let mut last_total = None;
        loop {
            let mut total = 0_usize;
            for index in (start..len).chain(0..start) {
                match Self::at(index, word_at(index)) {
                    Ok(claim) => return Some(claim),
                    Err(count) => total = total.wrapping_add(count),
                }
            }
            if last_total.replace(total) == Some(total) {
                return None;
            }
        }
    }
}

impl Drop for Claim<'_> {
    #[inline]
    fn drop(&mut self) {
        _ = HOME.try_with(|home| home.set(self.home));
        // Release: pairs with the Acquire in `Word::take`.
        self.word.0.store(self.count.wrapping_add(1), Release);
    }
}
