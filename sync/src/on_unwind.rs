//! Making amends for a panic in a user's closure.

/// Calls `body`, and then `amends` if that unwinds.
#[inline]
pub(crate) fn on_unwind<R>(body: impl FnOnce() -> R, amends: impl FnOnce()) -> R {
    struct Guard<F: FnOnce()>(Option<F>);
    impl<F: FnOnce()> Drop for Guard<F> {
        fn drop(&mut self) {
            if let Some(amends) = self.0.take() {
                amends();
            }
        }
    }

    let mut guard = Guard(Some(amends));
    let result = body();
    guard.0 = None;
    result
}
