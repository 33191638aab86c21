//! A priority queue of small distinct numbers, as a bitmap. Ready nodes have ranks that are close
//! together, so threads that share it pass far fewer cache lines around than with a heap.

const BITS: usize = usize::BITS as usize;

/// The count comes first, so that it shares a cache line with a lock around the set.
#[derive(Default)]
#[repr(C)]
pub(super) struct RankSet {
    len: usize,
    words: Vec<usize>,
    /// A bit for each of the `words` that is not zero.
    summary: Vec<usize>,
}

impl RankSet {
    /// Makes an empty set for the numbers below `end`.
    pub(super) fn new(end: usize) -> Self {
        let mut set = Self::default();
        set.reset(end);
        set
    }

    /// As `new`, in the memory that it has.
    pub(super) fn reset(&mut self, end: usize) {
        self.len = 0;
        for (bits, len) in [(&mut self.words, BITS), (&mut self.summary, BITS * BITS)] {
            bits.clear();
            bits.resize(end.div_ceil(len), 0);
        }
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// `rank` must not be in the set yet.
    #[inline]
    pub(super) fn insert(&mut self, rank: usize) {
        let word = rank / BITS;
        if self.words[word] == 0 {
            self.summary[word / BITS] |= 1 << (word % BITS);
        }
        self.words[word] |= 1 << (rank % BITS);
        self.len += 1;
    }

    #[inline]
    pub(super) fn pop_lowest(&mut self) -> Option<usize> {
        self.len = self.len.checked_sub(1)?;
        let group = self.summary.iter().position(|&bits| bits != 0)?;
        let word = group * BITS + self.summary[group].trailing_zeros() as usize;
        let rank = word * BITS + self.words[word].trailing_zeros() as usize;
        self.words[word] &= self.words[word] - 1;
        if self.words[word] == 0 {
            self.summary[group] &= self.summary[group] - 1;
        }
        Some(rank)
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn it_pops_what_an_ordered_set_does() {
        let mut set = RankSet::new(9000);
        let mut model = BTreeSet::new();
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..5000 {
            match rng.usize(..18_000) {
                rank @ ..9000 if model.insert(rank) => set.insert(rank),
                _ => assert_eq!(set.pop_lowest(), model.pop_first()),
            }
            assert_eq!(set.len(), model.len());
        }
    }
}
