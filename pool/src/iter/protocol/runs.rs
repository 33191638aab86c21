//! The values of a loop's finished runs, merged in index order as soon as they may be.

use std::cell::UnsafeCell;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use crate::loops::Options;

/// Between two values here lies a gap that some thread still has to run, or a level of a tree, so
/// their number follows the threads and not the chunks.
pub(crate) struct Runs<T> {
    len: usize,
    merging: Merging,
    /// The value of a run of all of `0..len`, so that a loop in one run takes no lock and does not
    /// allocate.
    whole: UnsafeCell<Option<T>>,
    parts: Mutex<Vec<(Range<usize>, T)>>,
}

// SAFETY: `whole` is written by one thread at most, and is read only through `&mut`.
unsafe impl<T: Send> Sync for Runs<T> {}

/// Which two values may merge.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Merging {
    /// All runs but the last have one length, and values merge only as siblings in one binary tree
    /// over them. The order in which they finish then makes no difference.
    Siblings,
    /// As in a binary tree over leaves of one length, so that a large value is not merged with one
    /// small one after another. Its upper levels are the loop's first `halvings`. Runs may end
    /// anywhere.
    ByLeaves { leaf: usize, halvings: u8 },
    /// Any two, adjacent or not, since positions say nothing of the items' order. Threads that end
    /// together then pair up, and make a tree.
    Unordered,
}

impl Merging {
    /// Any two that are adjacent, since there is one leaf.
    pub(crate) const ANY: Self = Self::ByLeaves { leaf: usize::MAX, halvings: 0 };

    #[inline]
    pub(super) fn of(options: &Options) -> Self {
        match options.leaf {
            0 if options.reproducible => Self::Siblings,
            0 => Self::ANY,
            leaf => Self::ByLeaves { leaf, halvings: options.run_halvings },
        }
    }
}

/// One thread's latest runs and their values, adjacent and in order. It is one word, since a
/// recursion has it at each level.
pub(crate) type Held<T> = Option<Box<Vec<(Range<usize>, T)>>>;

impl<T> Runs<T> {
    #[inline]
    pub(crate) fn new(len: usize, merging: Merging) -> Self {
        Self { len, merging, whole: UnsafeCell::new(None), parts: Mutex::default() }
    }

    /// Adds the `value` of `run`. `combine` is user code, so it is called with the lock released.
    fn add(&self, mut run: Range<usize>, mut value: T, combine: &dyn Fn(T, T) -> T) {
        loop {
            let mut parts = self.parts.lock().unwrap_or_else(PoisonError::into_inner);
            let touches =
                |part: &Range<usize>| self.may_merge(part, &run) || self.may_merge(&run, part);
            let Some(at) = parts.iter().position(|(part, _)| touches(part)) else {
                // A recursion may have one part at each level.
                if parts.is_empty() {
                    parts.reserve_exact(1);
                }
                parts.push((run, value));
                return;
            };
            let (part, other) = parts.swap_remove(at);
            drop(parts);
            let end = run.end.max(part.end);
            (run, value) = if part.start < run.start {
                (part.start..end, combine(other, value))
            } else {
                (run.start..end, combine(value, other))
            };
        }
    }

    /// As `add`, but in a tree the value may stay in `held` until `release`. A thread then takes
    /// the lock a few times for each stretch of adjacent runs, and not twice for each run.
    ///
    /// # Safety
    ///
    /// If `run` is all of `0..len`, there must be no other call.
    #[inline]
    pub(crate) unsafe fn add_or_hold(
        &self,
        held: &mut Held<T>,
        run: Range<usize>,
        value: T,
        combine: &dyn Fn(T, T) -> T,
    ) {
        if run.len() == self.len {
            // SAFETY: this is the only call.
            unsafe { *self.whole.get() = Some(value) };
        } else if !matches!(self.merging, Merging::ANY | Merging::Unordered) {
            self.hold(held, run, value, combine)
        } else {
            self.add(run, value, combine)
        }
    }

    #[cold]
    fn hold(
        &self,
        held: &mut Held<T>,
        mut run: Range<usize>,
        mut value: T,
        combine: &dyn Fn(T, T) -> T,
    ) {
        let held = held.get_or_insert_default();
        if held.last().is_some_and(|(last, _)| last.end != run.start) {
            self.add_all(held, combine);
        }
        while held.last().is_some_and(|(last, _)| self.may_merge(last, &run)) {
            let (last, other) = held.pop().expect("it has just been seen");
            (run, value) = (last.start..run.end, combine(other, value));
        }
        held.push((run, value));
    }

    /// Adds what is `held`. Out of line, so that loops with one type of value share its code.
    #[inline(never)]
    pub(crate) fn release(&self, held: Held<T>, combine: &dyn Fn(T, T) -> T) {
        if let Some(mut held) = held {
            self.add_all(&mut held, combine);
        }
    }

    fn add_all(&self, held: &mut Vec<(Range<usize>, T)>, combine: &dyn Fn(T, T) -> T) {
        while let Some((run, value)) = held.pop() {
            self.add(run, value, combine);
        }
    }

    fn may_merge(&self, left: &Range<usize>, right: &Range<usize>) -> bool {
        match self.merging {
            Merging::Unordered => true,
            _ if left.end != right.start => false,
            Merging::Siblings => left.len() == right.len() && left.start / left.len() % 2 == 0,
            Merging::ByLeaves { leaf, .. } if left.end < leaf => true,
            Merging::ByLeaves { leaf, halvings } => {
                let part = self.len.div_ceil(1 << halvings);
                // How far up the tree the two sides of a position meet.
                let height = |at: usize| match at {
                    _ if at == self.len => u32::MAX,
                    _ if at % part == 0 => 1 + usize::BITS + (at / part).trailing_zeros(),
                    _ if at % leaf == 0 => 1 + (at / leaf).trailing_zeros(),
                    _ => 0,
                };
                height(left.end) <= height(left.start).min(height(right.end))
            }
        }
    }

    /// The values combined in order, across any gaps that a halt has left.
    #[inline]
    pub(crate) fn take_merged(&mut self, combine: &dyn Fn(T, T) -> T) -> Option<T> {
        let parts = self.parts.get_mut().unwrap_or_else(PoisonError::into_inner);
        self.whole.get_mut().take().or_else(|| merge(parts, combine))
    }

    /// The ranges that no run has covered, in ascending order. Some may be empty.
    pub(crate) fn gaps(&mut self) -> impl Iterator<Item = Range<usize>> {
        let parts = self.parts.get_mut().unwrap_or_else(PoisonError::into_inner);
        parts.sort_unstable_by_key(|(part, _)| part.start);
        let first = if self.whole.get_mut().is_some() { self.len } else { 0 };
        let starts = [first].into_iter().chain(parts.iter().map(|(part, _)| part.end));
        let ends = parts.iter().map(|(part, _)| part.start).chain([self.len]);
        starts.zip(ends).map(|(start, end)| start..end)
    }
}

#[cold]
#[inline(never)]
fn merge<T>(parts: &mut Vec<(Range<usize>, T)>, combine: &dyn Fn(T, T) -> T) -> Option<T> {
    parts.sort_unstable_by_key(|(part, _)| part.start);
    parts.drain(..).map(|(_, value)| value).reduce(combine)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The tree that two threads build from seven runs, each of which goes to the one in `takers`.
    fn tree(takers: u8) -> String {
        let combine = |left, right| format!("({left} {right})");
        let (mut runs, mut held) = (Runs::new(7, Merging::Siblings), [None, None]);
        for at in 0..7 {
            let held = &mut held[usize::from(takers >> at & 1)];
            // SAFETY: no run is the whole.
            unsafe { runs.add_or_hold(held, at..at + 1, at.to_string(), &combine) };
            assert!(held.as_ref().unwrap().windows(2).all(|pair| pair[0].0.end == pair[1].0.start));
        }
        held.into_iter().for_each(|held| runs.release(held, &combine));
        runs.take_merged(&combine).unwrap()
    }

    #[test]
    fn holding_values_back_does_not_change_the_tree() {
        (0..128).for_each(|takers| assert_eq!(tree(takers), "((((0 1) (2 3)) (4 5)) 6)"));
    }

    #[test]
    fn parts_of_a_leaf_merge_before_leaves_do_in_any_order() {
        let parts = [0..2, 2..4, 4..5, 5..6, 6..8, 8..9];
        for first in 0..parts.len() {
            let mut runs = Runs::new(9, Merging::ByLeaves { leaf: 2, halvings: 0 });
            let combine = |left, right| format!("({left} {right})");
            for part in parts.iter().cycle().skip(first).take(parts.len()) {
                runs.add(part.clone(), part.start.to_string(), &combine);
            }
            assert_eq!(runs.take_merged(&combine).unwrap(), "(((0 2) ((4 5) 6)) 8)");
        }
    }

    #[test]
    fn adjacent_runs_merge_without_the_lock() {
        let (runs, mut held) = (Runs::new(9, Merging::Siblings), None);
        // SAFETY: no run is the whole.
        (0..8).for_each(|at| unsafe { runs.add_or_hold(&mut held, at..at + 1, at, &|a, b| a + b) });
        assert_eq!(*held.unwrap(), [(0..8, 28)]);
    }
}
