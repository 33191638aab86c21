//! Random choices that are the same on every platform.

pub(super) struct Dice(fastrand::Rng);

impl Dice {
    pub(super) fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    /// Both ends count. It gives `low` if `high` is less.
    pub(super) fn between(&mut self, low: usize, high: usize) -> usize {
        self.0.u64(low as u64..=high.max(low) as u64) as usize
    }

    /// As `between`, but each power of two is as likely as another.
    pub(super) fn scale(&mut self, low: usize, high: usize) -> usize {
        let high = high.max(low);
        let power = 1 << self.between(low.max(1).ilog2() as usize, high.max(1).ilog2() as usize);
        self.between(low.max(power), high.min(2 * power - 1))
    }

    pub(super) fn one_in(&mut self, count: usize) -> bool {
        self.between(1, count) == 1
    }

    pub(super) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.between(0, choices.len() - 1)].clone()
    }
}
