//! Keys to sort.

use fastrand::Rng;

/// A name, and the key at a place among so many.
pub type Pattern = (&'static str, fn(u64, u64, &mut Rng) -> u64);

pub const PATTERNS: [Pattern; 8] = [
    ("random", |_, _, rng| rng.u64(..)),
    ("sorted", |at, _, _| at),
    ("reversed", |at, len, _| len - at),
    ("nearly sorted", |at, len, rng| if rng.u8(..100) == 0 { rng.u64(..len) } else { at }),
    ("random last tenth", |at, len, rng| if at < len - len / 10 { at } else { rng.u64(..len) }),
    ("16 distinct keys", |_, _, rng| rng.u64(..16)),
    ("organ pipe", |at, len, _| at.min(len - at)),
    ("falling blocks", |at, len, _| (len - at / 1000 * 1000) + at % 1000),
];

pub fn keys(pattern: Pattern, len: usize, seed: u64) -> Vec<u64> {
    let mut rng = Rng::with_seed(seed);
    (0..len as u64).map(|at| pattern.1(at, len as u64, &mut rng)).collect()
}
