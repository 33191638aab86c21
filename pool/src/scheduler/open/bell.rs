//! Sleeping while holding desks, whose urgent mail nobody else can run.
//!
//! A holder may sleep in any pool, or on a `WaitSet`, where no poster would find it. So it leaves a
//! way to wake it in the *bell* of each desk that it holds, and only then looks for mail. A poster
//! rings the bells after it has posted. A bell's lock orders the two, so one sees the other.
//!
//! Invariant: **a holder that waits for a call, a task's handle or a desk sleeps through this
//! module.** One that waits for a lock, or for a pool to shut down, does not, and runs no mail.

use std::ptr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tussah_sync::{Backoff, WaitSet};

use super::lease::leases;
use super::mail::{has_own_mail, serve_own_mail};
use super::queues::SendPointer;
use crate::scheduler::latch::CallId;
use crate::scheduler::slot::Slot;

/// Wakes a holder. It runs under a bell's lock, so it must run no user code and ring no bell.
type Wake<'a> = &'a (dyn Fn() + Sync);

/// Points into the stack of the desk's holder, while that is about to sleep.
#[derive(Default)]
pub(super) struct Bell(Mutex<Option<SendPointer<Wake<'static>>>>);

impl Bell {
    fn lock(&self) -> MutexGuard<'_, Option<SendPointer<Wake<'static>>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A `SeqCst` fence must separate this from the posting.
    pub(super) fn ring(&self) {
        let wire = self.lock();
        if let Some(wake) = &*wire {
            // SAFETY: `with_bells` borrows it until it has cleared the pointer, under this lock.
            unsafe { (*wake.get())() };
        }
    }
}

/// Calls `sleep`, and has urgent mail for any desk of this thread's call `wake` meanwhile.
fn with_bells<R>(wake: Wake<'_>, sleep: impl FnOnce() -> R) -> R {
    fn connect(wake: Option<*const Wake<'static>>) {
        // SAFETY: the references stay within this call.
        unsafe { leases() }.for_each(|lease| *lease.desk().bell.lock() = wake.map(SendPointer));
    }
    struct Disconnect;
    impl Drop for Disconnect {
        fn drop(&mut self) {
            connect(None);
        }
    }

    let _disconnect = Disconnect;
    connect(Some(ptr::from_ref(&wake).cast()));
    sleep()
}

/// Sleeps in `slot`, which this thread must own, unless `call` is `done`, there is mail for
/// `serve_own_mail`, or `find` finds something. May return `None` for no reason.
pub(in crate::scheduler) fn sleep_in<T>(
    slot: &Slot,
    call: CallId,
    done: &dyn Fn() -> bool,
    find: impl FnOnce() -> Option<T>,
) -> Option<T> {
    let look = || if done() || has_own_mail() { Some(None) } else { find().map(Some) };
    with_bells(&|| slot.sleeper.nudge(), || slot.sleeper.sleep_unless(call, look)).flatten()
}

/// As `WaitSet::wait_until`, and runs this thread's urgent mail meanwhile.
#[cold]
pub(crate) fn wait_on(set: &WaitSet, backoff: &Backoff, ready: &dyn Fn() -> bool) {
    while !ready() {
        serve_own_mail();
        let wait = || set.wait_until(backoff.clone(), || ready() || has_own_mail());
        with_bells(&|| set.notify_all(), wait);
    }
}
