//! Telling a deadlock from a busy machine.
//!
//! A process is deadlocked if, several times in a row, no item is asleep or has made progress, and
//! the system says that no other thread can run. A thread that only lacks a core can run, so load
//! does not look like this. Where there is no `/proc`, a deadlock runs into the time limit.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{fs, thread};

use check::outcome::Outcome;

const TICK: Duration = Duration::from_millis(20);
const STILL_TICKS: usize = 6;

static BEGUN: AtomicUsize = AtomicUsize::new(0);
static ENDED: AtomicUsize = AtomicUsize::new(0);

/// Runs something that counts as progress for as long as it takes.
pub fn excuse(action: impl FnOnce()) {
    BEGUN.fetch_add(1, Relaxed);
    action();
    ENDED.fetch_add(1, Relaxed);
}

pub fn note_progress() {
    excuse(|| ());
}

/// Returns when the program is deadlocked, or out of time.
pub fn watch(limit: Duration) -> Outcome {
    let (start, mut still_ticks) = (Instant::now(), 0);
    while start.elapsed() < limit {
        let ended = ENDED.load(Relaxed);
        thread::sleep(TICK);
        let is_still = BEGUN.load(Relaxed) == ended && threads_awake() == Some(1);
        still_ticks = if is_still { still_ticks + 1 } else { 0 };
        if still_ticks == STILL_TICKS {
            return Outcome::Deadlocked;
        }
    }
    Outcome::Overran
}

/// This thread is one of them.
fn threads_awake() -> Option<usize> {
    let mut awake = 0;
    for task in fs::read_dir("/proc/self/task").ok()? {
        let stat = fs::read_to_string(task.ok()?.path().join("stat")).ok()?;
        let (_name, state) = stat.rsplit_once(") ")?;
        awake += usize::from(!state.starts_with('S'));
    }
    Some(awake)
}
