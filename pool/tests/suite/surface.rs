//! What programs may count on of the public types: the traits that a change of a field could lose.

use std::error::Error;
use std::fmt::Debug;
use std::hash::Hash;

use tussah::sync::*;
use tussah::team::{Outcome, TeamSizeError};
use tussah::*;

macro_rules! implement {
    ($($bound:path),+ => $types:tt) => { $(implement!(@each $bound, $types);)+ };
    (@each $bound:path, [$($type:ty),+]) => {
        const _: () = {
            const fn holds<T: $bound>() {}
            $(holds::<$type>();)+
        };
    };
}

implement!(Send, Sync, Debug => [
    ThreadPool, Scope<'_>, ScopeFifo<'_>, TaskHandle<u8>, CancelToken, WorkerStats, Backoff,
    Barrier, Bins<u8>, EventCount, Lock<u8>, LocalSemaphores, Parker, RwSemaphore, Scratch<u8>,
    UniqueToken, WaitSet
]);
implement!(Send, Sync, Error => [
    BrokenBarrier, Cancelled, ParseScheduleError, ShutdownTimedOut, TaskError, TeamSizeError,
    ThreadPoolBuildError
]);
implement!(Send, Sync, Copy, Debug, Eq, Hash => [Outcome, Pin, Round, Schedule, Tier]);
implement!(Default => [
    CancelToken, Lock<u8>, Parker, Schedule, Scratch<u8>, ThreadPoolBuilder, WaitSet
]);

#[test]
fn errors_begin_in_lower_case_and_end_with_no_stop() {
    let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let errors: [&dyn Error; 6] = [
        &Cancelled,
        &BrokenBarrier::Poisoned,
        &"none".parse::<Schedule>().unwrap_err(),
        &pool.try_team(2, |_| ()).unwrap_err(),
        &pool.resize(usize::MAX).unwrap_err(),
        &pool.spawn_with_handle(|| crate::support::fail("no")).wait().unwrap_err(),
    ];
    for text in errors.map(ToString::to_string) {
        assert!(!text.starts_with(char::is_uppercase) && !text.ends_with('.'), "{text}");
    }
}
