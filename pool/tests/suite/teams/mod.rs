//! Teams.

mod constructs;
mod drafting;
mod loops;
mod misuse;
mod stopping;

use tussah::Schedule;

use crate::support::{Counter, each_pool};

/// As `each_pool`, for each schedule.
fn each_team_schedule(test: impl Fn(&tussah::ThreadPool, usize, Schedule)) {
    each_pool(|pool, size| {
        for &schedule in Schedule::ALL {
            println!("  {schedule}");
            test(pool, size, schedule);
        }
    });
}

fn counters(len: usize) -> Vec<Counter> {
    (0..len).map(|_| Counter::default()).collect()
}

fn all_are(counters: &[Counter], count: usize) -> bool {
    counters.iter().all(|counter| counter.get() == count)
}
