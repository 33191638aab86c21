//! Telling a deadlock from a busy machine.
//!
//! A process is deadlocked if, several times in a row, no item is asleep or has made progress, and
//! the system says that no other thread can run or has run. A thread that only lacks a core can
//! run, so load does not look like this. Where there is no `/proc`, or a thread spins or polls, a
//! hang runs into the time limit.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{fs, process, thread};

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

/// Returns when the program is deadlocked, or out of time. It must run on the main thread.
pub fn watch(limit: Duration) -> Outcome {
    let (start, mut still_ticks, mut switches) = (Instant::now(), 0, None);
    while start.elapsed() < limit {
        let ended = ENDED.load(Relaxed);
        thread::sleep(TICK);
        let before = switches;
        switches = if BEGUN.load(Relaxed) == ended { switches_if_all_blocked() } else { None };
        let is_still = switches.is_some() && switches == before;
        still_ticks = if is_still { still_ticks + 1 } else { 0 };
        if still_ticks == STILL_TICKS {
            return Outcome::Deadlocked;
        }
    }
    Outcome::Overran
}

/// How often the threads other than the main one have blocked, if each is blocked now.
///
/// They are read one by one, so two that wake each other in turn can both seem blocked. Their count
/// then differs from the last.
fn switches_if_all_blocked() -> Option<u64> {
    let (main, mut switches) = (process::id().to_string(), 0);
    for task in fs::read_dir("/proc/self/task").ok()? {
        let task = task.ok()?;
        if task.file_name() == *main {
            continue;
        }
        let status = fs::read_to_string(task.path().join("status")).ok()?;
        let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        if !field("State:")?.starts_with('S') {
            return None;
        }
        switches += field("voluntary_ctxt_switches:")?.parse::<u64>().ok()?;
    }
    Some(switches)
}
