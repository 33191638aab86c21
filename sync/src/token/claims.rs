//! Claiming one of a row of tokens, each on its own cache line.
//!
//! A token's word counts its acquisitions and releases, so it is odd while held and never goes
//! back. A search visits every token, and writes only to one that it has read as free.
//!
//! One pass can miss a free token that moves behind it. So a search fails only when two passes
//! find the same counts: every token was then held at one moment between them.

use std::cell::Cell;

use crate::shim::atomic::AtomicUsize;
use crate::shim::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

#[cfg(not(loom))]
thread_local! {
    /// Where this thread starts to search: at the token that it last released, whose data is likely
    /// in its cache. At first that is a place of its own.
    static HOME: Cell<usize> = {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        // Relaxed: it is only a hint.
        Cell::new(THREADS.fetch_add(1, Relaxed))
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
    pub(super) fn take(&self) -> Result<(), usize> {
        let if_free = |count: usize| (count & 1 == 0).then_some(count | 1);
        // Acquire: pairs with the Release in `Claim::drop`, for the last holder's writes. On
        // failure it pairs with the Release here: a holder that has moved is seen gone from where
        // it was. Loom cannot see the swap's own Acquire, which adds to the load's only if the
        // count wraps between the two.
        self.0.fetch_update(AcqRel, Acquire, if_free).map(drop)
    }
}

/// A held token. Dropping it releases the token, and notifies nobody.
pub(super) struct Claim<'a> {
    word: &'a Word,
    /// The thread's home from the release on.
    home: usize,
}

impl<'a> Claim<'a> {
    /// Takes this token if it is free, and leaves the thread's home as it is.
    pub(super) fn try_take(word: &'a Word) -> Option<Self> {
        word.take().ok().map(|()| Self { word, home: HOME.try_with(Cell::get).unwrap_or_default() })
    }

    /// Takes one of the tokens `word_at(0..len)`, and returns its index. If the one at this
    /// thread's home is held, `otherwise` must take one, or give up.
    #[inline]
    pub(super) fn at_home_or(
        len: usize,
        word_at: impl Fn(usize) -> &'a Word,
        otherwise: impl FnOnce(usize) -> Option<usize>,
    ) -> Option<(Self, usize)> {
        let home = HOME.try_with(Cell::get).unwrap_or_default();
        let start =
            home & usize::MAX.checked_shr(len.saturating_sub(1).leading_zeros()).unwrap_or(0);
        let start = if start < len { start } else { start - len };
        if let Some(word) = (len > 0).then(|| word_at(start)).filter(|word| word.take().is_ok()) {
            // A short row leaves the home as it is, for the longer rows that the thread uses.
            return Some((Self { word, home }, start));
        }
        otherwise(start).map(|index| (Self { word: word_at(index), home: index }, index))
    }
}

impl Drop for Claim<'_> {
    #[inline]
    fn drop(&mut self) {
        _ = HOME.try_with(|home| home.set(self.home));
        // Relaxed: nobody else writes a held token. Release: pairs with the Acquire in
        // `Word::take`.
        self.word.0.store(self.word.0.load(Relaxed).wrapping_add(1), Release);
    }
}

/// Takes one of the tokens `word_at(0..len)`, from `start` on, unless all are held.
#[cold]
pub(super) fn search<'a>(
    start: usize,
    len: usize,
    word_at: &dyn Fn(usize) -> &'a Word,
) -> Option<usize> {
    let mut last_total = None;
    loop {
        let mut total = 0_usize;
        for index in (start..len).chain(0..start) {
            match word_at(index).take() {
                Ok(()) => return Some(index),
                Err(count) => total = total.wrapping_add(count),
            }
        }
        if last_total.replace(total) == Some(total) {
            return None;
        }
    }
}
