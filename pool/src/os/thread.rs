//! Starting and joining threads, from wherever a pool may be called: beside a `fork`, or in a
//! thread-local's destructor.

use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, PoisonError};
use std::thread::{Builder, JoinHandle};
use std::time::Duration;

use super::clock;
use super::fork::{self, NoFork};
use crate::shim::{Condvar, Mutex, MutexGuard};

type Spawned = io::Result<JoinHandle<()>>;

/// Starts a thread with the builder and the body from `describe`, which may be called twice. The
/// body must not unwind.
pub(crate) fn spawn<F>(describe: impl Fn() -> (Builder, F) + Sync) -> Spawned
where
    F: FnOnce() + Send + 'static,
{
    let attempt = |no_fork: Arc<NoFork>| {
        let (builder, body) = describe();
        let body = move || {
            drop(no_fork);
            body();
            fork::hold_until_exit();
        };
        panic::catch_unwind(AssertUnwindSafe(|| builder.spawn(body))).ok()
    };
    // Rust 1.85 panics here if this thread has dropped a thread-local of std's, as it may have in
    // the destructor of another. A new thread has all of its own.
    let no_fork = Arc::new(NoFork::begin());
    attempt(Arc::clone(&no_fork))
        .or_else(|| on_a_bare_thread(&|| attempt(Arc::clone(&no_fork))))
        .unwrap_or_else(|| Err(io::Error::other("an exiting thread cannot start another")))
}

/// Calls `body`, which must not unwind, on a thread that is started without std, and waits for it.
#[cfg(unix)]
fn on_a_bare_thread(body: &(dyn Fn() -> Option<Spawned> + Sync)) -> Option<Spawned> {
    use std::ffi::c_void;
    use std::mem::MaybeUninit;
    use std::ptr;

    extern "C" fn main(run: *mut c_void) -> *mut c_void {
        // SAFETY: it points to `run` below, whose owner does nothing but wait for this thread.
        (unsafe { &mut *run.cast::<&mut (dyn FnMut() + Send)>() })();
        ptr::null_mut()
    }

    let (mut result, mut thread) = (None, MaybeUninit::uninit());
    let mut run: &mut (dyn FnMut() + Send) = &mut || result = body();
    let run = (&raw mut run).cast();
    // SAFETY: the first argument is a place for the id, and `run` outlives the join.
    if unsafe { libc::pthread_create(thread.as_mut_ptr(), ptr::null(), main, run) } == 0 {
        // SAFETY: the id has been written, and nobody else has it.
        unsafe { libc::pthread_join(thread.assume_init(), ptr::null_mut()) };
    }
    result
}

/// Windows starts no thread while another drops its thread-locals.
#[cfg(not(unix))]
fn on_a_bare_thread(_: &(dyn Fn() -> Option<Spawned> + Sync)) -> Option<Spawned> {
    None
}

/// Waits until a thread from `spawn` has exited, which is after its thread-locals are dropped.
/// Returns whether it has.
pub(crate) fn join(thread: JoinHandle<()>, deadline: Deadline) -> bool {
    if deadline.left().is_none() {
        thread.join().expect("the pool's threads abort rather than unwind");
        return true;
    }
    // std cannot join with a timeout. So a further thread joins, which has no thread-locals that
    // could hold it up.
    struct Joining {
        thread: Mutex<Option<JoinHandle<()>>>,
        has_exited: Mutex<bool>,
        changed: Condvar,
    }
    let (thread, has_exited) = (Mutex::new(Some(thread)), Mutex::new(false));
    let shared = Arc::new(Joining { thread, has_exited, changed: Condvar::new() });
    let joiner = spawn(|| {
        let shared = Arc::clone(&shared);
        (Builder::new(), move || {
            let thread = lock(&shared.thread).take();
            let has_exited = thread.is_some_and(|thread| join(thread, Deadline::NEVER));
            *lock(&shared.has_exited) = has_exited;
            shared.changed.notify_one();
        })
    });
    joiner.is_ok_and(|joiner| {
        let has_exited =
            deadline.wait_while(&shared.changed, lock(&shared.has_exited), |has| !has).1;
        has_exited && join(joiner, Deadline::NEVER)
    })
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// When a wait ends, as a reading of `clock::exact`. Where there is no clock, each notification
/// starts the time anew.
#[derive(Clone, Copy)]
pub(crate) struct Deadline(Option<u64>);

impl Deadline {
    pub(crate) const NEVER: Self = Self(None);

    pub(crate) fn after(time: Duration) -> Self {
        Self(u64::try_from(time.as_nanos()).ok().and_then(|time| clock::exact().checked_add(time)))
    }

    fn left(self) -> Option<Duration> {
        self.0.map(|end| Duration::from_nanos(end.saturating_sub(clock::exact())))
    }

    /// Waits while `is_pending`, and says whether that has ended in time. std's
    /// `wait_timeout_while` would read the clock where there is none.
    pub(crate) fn wait_while<'a, T>(
        self,
        changed: &Condvar,
        mut guard: MutexGuard<'a, T>,
        is_pending: impl Fn(&T) -> bool,
    ) -> (MutexGuard<'a, T>, bool) {
        let mut has_timed_out = false;
        while is_pending(&guard) {
            guard = match self.left() {
                None => changed.wait(guard).unwrap_or_else(PoisonError::into_inner),
                Some(left) if left.is_zero() || has_timed_out => return (guard, false),
                Some(left) => {
                    let waited = changed.wait_timeout(guard, left);
                    let (guard, wait) = waited.unwrap_or_else(PoisonError::into_inner);
                    has_timed_out = wait.timed_out() && !clock::EXISTS;
                    guard
                }
            };
        }
        (guard, true)
    }
}

/// Whether waiting for another thread to start or exit would hang. On Windows both need the loader
/// lock, under which `DllMain` and the destructors of thread-locals run. And by the time that the
/// process runs its last ones, it has killed all other threads.
#[cfg(windows)]
pub(crate) fn is_holding_others_up() -> bool {
    use std::ffi::c_void;

    #[link(name = "ntdll")]
    unsafe extern "system" {
        safe fn RtlDllShutdownInProgress() -> u8;
        safe fn RtlGetCurrentPeb() -> *const u8;
        fn RtlIsCriticalSectionLockedByThread(section: *mut c_void) -> u32;
    }

    /// Of the field `LoaderLock` in the process environment block, as Windows's symbols have it.
    const OFFSET: usize = if cfg!(target_pointer_width = "64") { 0x110 } else { 0xA0 };
    // SAFETY: the block has a pointer there, which is set before any of the program's code runs.
    let loader_lock = unsafe { RtlGetCurrentPeb().add(OFFSET).cast::<*mut c_void>().read() };
    // SAFETY: that is a critical section which lives as long as the process.
    let is_held = unsafe { RtlIsCriticalSectionLockedByThread(loader_lock) } != 0;
    is_held || RtlDllShutdownInProgress() != 0
}

#[cfg(not(windows))]
pub(crate) fn is_holding_others_up() -> bool {
    false
}
