//! Seeded settings and data for the property tests.

use fastrand::Rng;
use tussah::Schedule;
use tussah::prelude::*;

use crate::support::each_schedule;

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub schedule: Schedule,
    min_len: usize,
    max_len: usize,
    max_threads: usize,
}

impl Case {
    /// The settings that an iterator without indices can take.
    pub fn on_any<I: ParallelIterator>(self, iter: I) -> impl ParallelIterator<Item = I::Item> {
        iter.with_schedule(self.schedule).with_max_threads(self.max_threads)
    }

    pub fn on<I: IndexedParallelIterator>(
        self,
        iter: I,
    ) -> impl IndexedParallelIterator<Item = I::Item> {
        iter.with_schedule(self.schedule)
            .with_min_len(self.min_len)
            .with_max_len(self.max_len)
            .with_max_threads(self.max_threads)
    }
}

/// Calls `test` in each pool and schedule, with seeded bounds and up to 512 seeded values below
/// 1000.
pub fn each_case(test: impl Fn(Case, Vec<u64>, &mut Rng) + Sync) {
    each_schedule(|schedule, size| {
        for round in 0..8 {
            let mut rng = Rng::with_seed((size * 100 + round) as u64 * 5 + schedule as u64);
            let mut either = |usual, most| if rng.bool() { usual } else { rng.usize(1..most) };
            let (min_len, max_len) = (either(1, 40), either(usize::MAX, 60));
            let case = Case { schedule, min_len, max_len, max_threads: either(usize::MAX, 5) };
            let len = rng.usize(..=4 << round);
            println!("    {case:?}, {len} items");
            test(case, (0..len).map(|_| rng.u64(..1000)).collect(), &mut rng);
        }
    });
}
