//! Times chains that start or end in another crate's iterator, on rayon and on tussah. Both run
//! inside a pool of 2 threads, and take turns.

use std::hint::black_box;

use common::markdown::table;
use common::timing::{lead, time};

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

fn main() {
    let rayon = rayon::ThreadPoolBuilder::new().num_threads(2).build().expect("rayon starts");
    let tussah = tussah::ThreadPoolBuilder::new().num_threads(2).build().expect("tussah starts");
    let line = |((name, theirs), (_, ours)): (Chain, Chain)| {
        let cell = |len| {
            let theirs = || rayon.install(|| time(10, || theirs(black_box(len))));
            let ours = || tussah.install(|| time(10, || ours(black_box(len))));
            format!("{:.2}", lead(name, 21, theirs, ours))
        };
        [name.to_owned()].into_iter().chain(ours::chains::LENS.map(cell)).collect()
    };
    let lines = theirs::chains::CHAINS.into_iter().zip(ours::chains::CHAINS).map(line);
    println!("{}", table(&["times as fast as rayon", "1,000", "100,000", "4 million"], lines));
}
