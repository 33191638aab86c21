//! Times programs whose tasks or items do next to nothing, on rayon and on tussah. So it shows what
//! each library itself costs, in shapes that the speed benchmark lacks. The two take turns.

use std::thread;
use std::time::{Duration, Instant};

use common::markdown::table;

mod tally;

#[path = "."]
mod theirs {
    use rayon as library;

    pub mod programs;
}

#[path = "."]
#[expect(clippy::duplicate_mod, reason = "one source is built against both libraries")]
mod ours {
    use tussah as library;

    pub mod programs;
}

const THREADS: [usize; 3] = [1, 2, 8];
const ROUNDS: usize = 15;

/// The seconds of `program`, once the other pool's workers have gone to sleep.
fn time(program: impl FnOnce()) -> f64 {
    thread::sleep(Duration::from_millis(1));
    let start = Instant::now();
    program();
    start.elapsed().as_secs_f64()
}

fn main() {
    // Each program has new pools, since a broadcast has all later callers hand over.
    let pools = |threads| {
        let rayon = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        let tussah = tussah::ThreadPoolBuilder::new().num_threads(threads).build();
        (rayon.expect("rayon starts"), tussah.expect("tussah starts"))
    };
    let programs = theirs::programs::PROGRAMS.iter().zip(ours::programs::PROGRAMS);
    let lines = programs.map(|(&(name, theirs), &(_, ours))| {
        let cells = THREADS.into_iter().map(pools).map(|(rayon, tussah)| {
            let mut leads = [(); ROUNDS].map(|()| time(|| theirs(&rayon)) / time(|| ours(&tussah)));
            leads.sort_by(f64::total_cmp);
            format!("{:.2}", leads[ROUNDS / 2])
        });
        [name.to_owned()].into_iter().chain(cells).collect()
    });
    println!("{}", table(&["times as fast as rayon", "1 thread", "2", "8"], lines));
}
