//! Folds and histograms that give up the order of the items, to keep one value for each thread.

use std::mem;

use tussah_sync::{Bins, Scratch};

use crate::iter::ends::ForEach;
use crate::iter::protocol::{Cut, Onto, Sink};
use crate::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator, Tuned};
use crate::loops::Options;
use crate::scheduler::with_registry;
use crate::tuning::{SMALL_TABLE, TABLE_BYTES};

/// Folds each run into an accumulator that no other thread has just then. Returns them all.
pub(super) fn accumulate<I: ParallelIterator, T: Send>(
    iter: I,
    mut options: Options,
    identity: impl Fn() -> T + Sync,
    fold_op: impl Fn(T, I::Item) -> T + Sync,
) -> impl Iterator<Item = T> {
    let sink = Accumulating { values: Scratch::default(), identity, fold_op };
    iter.drive_into(&mut options, &sink);
    sink.values.into_iter().flatten()
}

struct Accumulating<T, ID, F> {
    values: Scratch<Option<T>>,
    identity: ID,
    fold_op: F,
}

impl<Item, T: Send, ID: Fn() -> T + Sync, F: Fn(T, Item) -> T + Sync> Sink<Item>
    for Accumulating<T, ID, F>
{
    type Local = ();
    type Output = ();
    const CONSTANT: Option<()> = Some(());

    #[inline]
    fn consume(&self, (): &mut (), _: &Cut<'_>, _: Onto<()>, items: impl Iterator<Item = Item>) {
        let mut value = self.values.acquire();
        *value = Some(
            items.fold(value.take().unwrap_or_else(&self.identity), |a, b| (self.fold_op)(a, b)),
        );
    }

    fn combine(&self, (): (), (): ()) {}
}

/// Combines each value of `iter` into the bin at its index: with `op` in a table of the thread's
/// own, or with `update` in bins that all share.
pub(super) fn histogram<T: Send>(
    iter: impl ParallelIterator<Item = (usize, T)>,
    mut options: Options,
    bins: usize,
    identity: impl Fn() -> T + Sync,
    op: impl Fn(T, T) -> T + Sync,
    update: impl Fn(&Bins<T>, usize, T) + Sync,
) -> Vec<T> {
    if mem::take(&mut options.reproducible) {
        // A table for each of the fixed runs would cost more than the threads gain.
        options.max_threads = 1;
    }
    let has_tables = tables_pay_for(&iter, bins, size_of::<T>(), options.max_threads);
    let table = || std::iter::repeat_with(&identity).take(bins).collect::<Vec<_>>();

    if !has_tables {
        let shared = Bins::from(table());
        iter.drive_into(&mut options, &ForEach(|(index, value)| update(&shared, index, value)));
        return shared.into_vec();
    }
    let add = |bin: &mut T, value| *bin = op(mem::replace(bin, identity()), value);
    let mut tables = accumulate(iter, options, table, |mut table, (index, value)| {
        add(bin_of(&mut table, index), value);
        table
    });
    let mut total = tables.next().unwrap_or_else(table);
    for table in tables {
        Tuned::new(total.as_mut_slice().into_par_iter().zip(table), options.for_follow_up())
            .for_each(|(bin, value)| add(bin, value));
    }
    total
}

pub(super) fn tables_pay_for(
    iter: &impl ParallelIterator,
    bins: usize,
    bin_bytes: usize,
    max_threads: usize,
) -> bool {
    let items = iter.opt_len().unwrap_or(usize::MAX);
    tables_pay(bins, bin_bytes, items, max_threads.min(with_registry(|pool| pool.num_threads())))
}

/// Whether a table for each of `threads` costs less than sharing one. Making and merging a bin is
/// about as dear as the atomic update that an item saves.
fn tables_pay(bins: usize, bin_bytes: usize, items: usize, threads: usize) -> bool {
    let further_bins = bins.saturating_mul(threads - 1);
    (bins <= SMALL_TABLE || further_bins <= items)
        && further_bins.saturating_mul(bin_bytes) <= TABLE_BYTES
}

/// It says what `Bins` does of an index that is out of range.
#[inline]
pub(super) fn bin_of<T>(table: &mut [T], index: usize) -> &mut T {
    #[cold]
    #[inline(never)]
    fn out_of_range(index: usize, bins: usize) -> ! {
        panic!("bin {index} is out of range for {bins} bins");
    }
    let bins = table.len();
    table.get_mut(index).unwrap_or_else(|| out_of_range(index, bins))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bins_are_shared_if_tables_would_outnumber_the_items_or_fill_memory() {
        assert!(tables_pay(256, 8, 10, 64) && tables_pay(4 << 20, 8, 16 << 20, 2));
        assert!(tables_pay(usize::MAX, 8, 0, 1));
        assert!(!tables_pay(4 << 20, 8, 1 << 20, 2) && !tables_pay(4 << 20, 8, usize::MAX, 64));
    }
}
