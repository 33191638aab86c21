//! Times chains that start or end in another crate's iterator, on rayon and on tussah. Both run
//! inside a pool of 2 threads, and take turns.

use std::hint::black_box;
use std::time::Instant;

use common::markdown::table;

/// A name, and the work for so many items.
type Chain = (&'static str, fn(usize) -> usize);

#[path = "."]
mod theirs {
    use rayon as library;

    use super::Chain;
    pub mod chains;
}

#[path = "."]
#[expect(clippy::duplicate_mod, reason = "one source is built against both libraries")]
mod ours {
    use tussah as library;

    use super::Chain;
    pub mod chains;
}

/// The seconds of a call, over 10 ms of them, and its result.
fn time(work: fn(usize) -> usize, len: usize) -> (f64, usize) {
    let (result, start, mut calls) = (work(len), Instant::now(), 0.0);
    while start.elapsed().as_millis() < 10 {
        black_box(work(black_box(len)));
        calls += 1.0;
    }
    (start.elapsed().as_secs_f64() / calls, result)
}

fn main() {
    let rayon = rayon::ThreadPoolBuilder::new().num_threads(2).build().expect("rayon starts");
    let tussah = tussah::ThreadPoolBuilder::new().num_threads(2).build().expect("tussah starts");
    let line = |((name, theirs), (_, ours)): (Chain, Chain)| {
        let cell = |len| {
            let mut leads = [(); 21].map(|()| {
                let both =
                    (rayon.install(|| time(theirs, len)), tussah.install(|| time(ours, len)));
                assert_eq!(both.0.1, both.1.1, "the results of `{name}` differ");
                both.0.0 / both.1.0
            });
            leads.sort_by(f64::total_cmp);
            format!("{:.2}", leads[leads.len() / 2])
        };
        [name.to_owned()].into_iter().chain(ours::chains::LENS.map(cell)).collect()
    };
    let lines = theirs::chains::CHAINS.into_iter().zip(ours::chains::CHAINS).map(line);
    println!("{}", table(&["times as fast as rayon", "1,000", "100,000", "4 million"], lines));
}
