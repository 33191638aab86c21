//! LeakSanitizer skips a thread whose ID an ended one has had, and reports all that it holds. So no
//! such thread may be left when the tests exit.

use std::ffi::c_int;
use std::sync::Once;
use std::time::Duration;
use std::{fs, thread};

unsafe extern "C" {
    safe fn atexit(callback: extern "C" fn()) -> c_int;
}

/// Starts the global pool's workers, which never end, before the tests have used up the IDs. At
/// exit, it lets the workers of dropped pools end, since rayon's drop does not wait for them.
pub fn prepare() {
    static AT_EXIT: Once = Once::new();
    tussah::global_pool().warm_up().unwrap();
    AT_EXIT.call_once(|| assert_eq!(atexit(await_ending_threads), 0));
}

/// A worker that is ending runs, or waits for one that does.
extern "C" fn await_ending_threads() {
    let states = || {
        let threads = fs::read_dir("/proc/self/task").unwrap().flatten();
        let statuses = threads.filter_map(|it| fs::read_to_string(it.path().join("status")).ok());
        Vec::from_iter(statuses.map(|status| status.contains("(sleeping)")))
    };
    loop {
        let before = states();
        thread::sleep(Duration::from_millis(10));
        // This thread is the one that is awake.
        if before.iter().filter(|&&is_asleep| !is_asleep).count() == 1 && states() == before {
            return;
        }
    }
}
