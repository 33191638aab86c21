//! Carrying a loop's options across another crate's adaptor, which knows nothing of them.
//!
//! That adaptor calls back into ours on the same thread, before any item runs. So the options wait
//! in a thread-local, and whatever begins to split or to read the items takes them. They are only
//! ever hints for how work is shared.

use std::cell::Cell;

use crate::loops::Options;

thread_local! {
    static WAITING: Cell<Option<Options>> = const { Cell::new(None) };
}

/// Calls `body` with `options` in the place of any that are waiting.
#[inline]
pub(crate) fn with_only<R>(options: Options, body: impl FnOnce() -> R) -> R {
    struct Restore(Option<Options>);

    impl Drop for Restore {
        fn drop(&mut self) {
            WAITING.set(self.0);
        }
    }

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
