//! Carrying a loop's options across another crate's adaptor, which knows nothing of them.
//!
//! That adaptor calls back into ours on the same thread, before any item runs. So the options wait
//! in a thread-local, and whatever begins to split or to read the items takes them.

use std::cell::Cell;

use crate::loops::Options;

thread_local! {
    static WAITING: Cell<Option<Options>> = const { Cell::new(None) };
}

struct Restore(Option<Options>);

impl Drop for Restore {
    fn drop(&mut self) {
        WAITING.set(self.0);
    }
}

/// Calls `body` with `options` in the place of any that are waiting.
#[inline]
pub(crate) fn with_only<R>(options: Options, body: impl FnOnce() -> R) -> R {
    let _restore = Restore(WAITING.replace(Some(options)));
    body()
}

/// Calls `body` with `options` added to those that are waiting, which are from further down the
/// chain.
#[inline]
pub(crate) fn with<R>(options: Options, body: impl FnOnce() -> R) -> R {
    with_only(WAITING.get().map_or(options, |waiting| waiting.and(options)), body)
}

#[inline]
pub(crate) fn take() -> Options {
    WAITING.take().unwrap_or(Options::DEFAULT)
}

/// Calls `body` with the options that are waiting. They wait again afterwards, for an iterator that
/// drives several producers.
#[inline]
pub(crate) fn borrow<R>(body: impl FnOnce(Options) -> R) -> R {
    let restore = Restore(WAITING.take());
    body(restore.0.unwrap_or(Options::DEFAULT))
}
