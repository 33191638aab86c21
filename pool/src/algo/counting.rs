//! The histogram that only counts.

use tussah_sync::Bins;
use tussah_sync::op::Add;

use super::commutative::{self, accumulate, bin_of, tables_pay_for};
use crate::iter::{IntoParallelIterator, ParallelIterator, Tuned};
use crate::loops::Options;
use crate::tuning::CACHE_BYTES;

pub(super) fn histogram(indices: impl ParallelIterator<Item = usize>, bins: usize) -> Vec<usize> {
    // Counts are exact in any order.
    let options = Options { reproducible: false, ..indices.loop_options() };
    let words_fit = bins <= CACHE_BYTES / size_of::<usize>();
    if !words_fit && tables_pay_for(&indices, bins, size_of::<u8>(), options.max_threads) {
        return in_bytes(indices, bins, options);
    }
    let add = |shared: &Bins<usize>, index, count| shared.update(index, Add, count);
    commutative::histogram(indices.map(|index| (index, 1)), options, bins, || 0, |a, b| a + b, add)
}

/// One thread's counts. A table of bytes stays in a cache where one of words would not.
struct Tally {
    low_bytes: Vec<u8>,
    /// The index of a bin, for each time that its byte has wrapped.
    carries: Vec<usize>,
}

fn in_bytes(
    indices: impl ParallelIterator<Item = usize>,
    bins: usize,
    options: Options,
) -> Vec<usize> {
    // In a box, it passes from item to item in one register.
    let empty = || Box::new(Tally { low_bytes: vec![0; bins], carries: Vec::new() });
    let count = |mut tally: Box<Tally>, index| {
        let byte = bin_of(&mut tally.low_bytes, index);
        *byte = byte.wrapping_add(1);
        if *byte == 0 {
            tally.carries.push(index);
        }
        tally
    };
    let tallies: Vec<_> = accumulate(indices, options, empty, count).collect();

    let sum = |bin: usize| tallies.iter().map(|tally| usize::from(tally.low_bytes[bin])).sum();
    let mut counts: Vec<usize> =
        Tuned::new((0..bins).into_par_iter(), options.for_follow_up()).map(sum).collect();
    for &index in tallies.iter().flat_map(|tally| &tally.carries) {
        counts[index] += 1 << u8::BITS;
    }
    counts
}
