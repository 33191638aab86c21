//! Catching panics, carrying them between threads, and getting rid of them.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, PoisonError};

pub(crate) type Payload = Box<dyn Any + Send>;

pub(crate) type Handler<T> = Option<Arc<dyn Fn(T) + Send + Sync>>;

/// Runs user code. Unwind safety is the user's concern, since the panic is resumed in their thread.
#[inline]
pub(crate) fn catch<R>(body: impl FnOnce() -> R) -> Result<R, Payload> {
    panic::catch_unwind(AssertUnwindSafe(body))
}

/// Drops a value that nobody will see, even if its drop panics, and that payload's drop too.
pub(crate) fn discard<T>(value: T) {
    if let Err(payload) = catch(|| drop(value)) {
        // A chain of payloads need not end, so the third link is leaked.
        std::mem::forget(catch(|| drop(payload)));
    }
}

/// Returns `value` beside the result of `body`. If `body` unwinds, `value` is discarded, since a
/// panic in its drop during the unwinding would abort the process.
#[inline(always)]
pub(crate) fn keep_during<T, R>(value: T, body: impl FnOnce() -> R) -> (T, R) {
    if !std::mem::needs_drop::<T>() {
        return (value, body());
    }
    match catch(body) {
        Ok(result) => (value, result),
        Err(payload) => {
            discard(value);
            panic::resume_unwind(payload)
        }
    }
}

/// Aborts the process if dropped. Other threads hold pointers into this thread's stack, so a panic
/// in the scheduler itself must not unwind.
pub(crate) struct AbortOnUnwind;

impl AbortOnUnwind {
    #[inline]
    pub(crate) fn around<R>(body: impl FnOnce() -> R) -> R {
        let guard = Self;
        let result = body();
        std::mem::forget(guard);
        result
    }
}

impl Drop for AbortOnUnwind {
    #[cold]
    fn drop(&mut self) {
        eprintln!("tussah: the scheduler itself panicked; aborting");
        std::process::abort();
    }
}

/// The first panic among the parts of one call. The box spares a recursion a word at each level.
#[derive(Default)]
pub(crate) struct FirstPanic(Mutex<Option<Box<Payload>>>);

impl FirstPanic {
    #[cold]
    pub(crate) fn record(&self, payload: Payload) {
        let mut first = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if first.is_none() {
            *first = Some(Box::new(payload));
        } else {
            drop(first);
            discard(payload);
        }
    }

    #[inline]
    pub(crate) fn take(&mut self) -> Option<Payload> {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner).take().map(|boxed| *boxed)
    }
}

/// Where a pool's panics go that have no caller: to its handler, if it has one.
pub(crate) struct PanicSink(pub(crate) Handler<Payload>);

impl PanicSink {
    pub(crate) fn take(&self, payload: Payload) {
        discard(catch(|| self.offer(payload)));
    }

    /// Calls the handler, which may unwind, or gives `payload` back if there is none.
    pub(crate) fn offer(&self, payload: Payload) -> Result<(), Payload> {
        match &self.0 {
            Some(handler) => {
                handler(payload);
                Ok(())
            }
            None => Err(payload),
        }
    }
}
