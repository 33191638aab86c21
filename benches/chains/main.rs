//! Times each of many starts of a chain with each of many ends, on rayon and on tussah. Items cost
//! next to nothing, so a cell shows how well that chain compiles. Both run inside a pool of 2.

use std::collections::{HashMap, VecDeque};
use std::hint::black_box;

use common::markdown::table;
use common::timing::{lead, median, time};

const LEN: u32 = 200_000;

/// The same number of items, in each form.
struct Data {
    len: u32,
    values: Vec<u32>,
    rows: Vec<Vec<u32>>,
    deque: VecDeque<u32>,
    map: HashMap<u32, u32>,
    text: String,
}

/// A name, and a chain that gives a number.
type Chain = (&'static str, fn(&Data) -> u64);

#[path = "."]
mod theirs {
    use rayon as library;
    pub mod parts;
}

#[path = "."]
#[expect(clippy::duplicate_mod, reason = "one source is built against both libraries")]
mod ours {
    use tussah as library;
    pub mod parts;
}

fn main() {
    let mut rng = fastrand::Rng::with_seed(1);
    let values = Vec::from_iter((0..LEN).map(|_| rng.u32(..1 << 24)));
    let data = &Data {
        len: LEN,
        rows: values.chunks(500).map(<[u32]>::to_vec).collect(),
        deque: values.iter().copied().collect(),
        map: values.iter().copied().zip(0..).collect(),
        text: "silk worms of a tree\n".repeat(LEN as usize / 21),
        values,
    };
    // glibc then keeps large blocks, so that no side pays for fresh pages by chance.
    drop(black_box(vec![1_u8; 30 << 20]));

    let rayon = rayon::ThreadPoolBuilder::new().num_threads(2).build().expect("rayon starts");
    let tussah = tussah::ThreadPoolBuilder::new().num_threads(2).build().expect("tussah starts");
    let (mut ends, mut lines, mut leads) = (Vec::new(), Vec::new(), Vec::new());
    for ((start, theirs), (_, ours)) in theirs::parts::all().into_iter().zip(ours::parts::all()) {
        ends = Vec::from_iter(ours.iter().map(|(end, _)| *end));
        let cells = theirs.iter().zip(&ours).map(|((end, theirs), (_, ours))| {
            let theirs = || rayon.install(|| time(3, || theirs(black_box(data))));
            let ours = || tussah.install(|| time(3, || ours(black_box(data))));
            let lead = lead(&format!("{start}, {end}"), 9, theirs, ours);
            leads.push(lead);
            format!("{lead:.2}")
        });
        lines.push([start.to_owned()].into_iter().chain(cells).collect());
    }
    println!("{}", table(&[&["times as fast as rayon"], &ends[..]].concat(), lines));
    let count = |holds: fn(f64) -> bool| leads.iter().filter(|&&lead| holds(lead)).count();
    let (ahead, behind) = (count(|lead| lead > 1.5), count(|lead| lead < 1.0 / 1.5));
    let (all, median) = (leads.len(), median(leads));
    println!(
        "Of {all}, the median is {median:.2}. {ahead} lead by half, and in {behind} rayon does."
    );
}
