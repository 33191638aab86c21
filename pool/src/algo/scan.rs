//! A scan in place, in one pass over memory, in which no thread waits for another.
//!
//! Blocks go out in ascending order. A block whose *carry*, the total of all before it in its
//! segment, is known is scanned from that. Any other is scanned from nothing, and its total lets
//! the carries move past it. Its thread adds the carry in once that is known, which is mostly while
//! the block is still in its cache. What is left at the end gets a second loop.

use std::mem;

use tussah_sync::{Lock, Scratch};

use super::Segments;
use crate::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator, Tuned};
use crate::loops::Options;
use crate::slice::ParallelSliceMut;
use crate::tuning::CACHE_BYTES;

/// Scans each segment of `items` with `op`. With an `identity`, the scan is exclusive. Returns the
/// total of the last segment that has items.
#[track_caller]
pub(super) fn scan<T: Clone + Send>(
    items: &mut [T],
    segments: Segments<'_>,
    options: Options,
    identity: Option<impl Fn() -> T + Sync>,
    op: impl Fn(T, T) -> T + Sync,
) -> Option<T> {
    segments.count(items.len());
    // Two blocks fit the cache, for the second pass.
    let block_len = (4 * items.len().isqrt()).min(CACHE_BYTES / 2 / size_of::<T>().max(1)).max(1);
    // In a reproducible scan it must follow from the length alone.
    let block_len = if options.reproducible { block_len } else { options.bound(block_len) };
    let totals = (0..items.len().div_ceil(block_len)).map(|_| None).collect();
    let carries = Lock::new(Carries { after: Vec::new(), totals });
    let scan = Scan { segments, block_len, identity, op, carries };

    let Options { schedule, max_threads, reproducible, .. } = options;
    let in_blocks = Options { schedule, max_threads, ..Options::at_caller() };
    let mut waiting = Scratch::new(Vec::new);
    let blocks = items.par_chunks_mut(block_len).enumerate();
    Tuned::new(blocks, Options { ascending: true, ..in_blocks }).for_each(|(index, block)| {
        let mut waiting = waiting.acquire();
        waiting.extend(scan.first_pass(index, block, reproducible));
        // Carries become known in order, so the oldest block is the first to have one.
        while let Some(carry) = waiting.first().and_then(|(index, _)| scan.carry_into(*index)) {
            scan.add_carry(waiting.remove(0).1, &carry);
        }
    });
    let late: Vec<_> = waiting.drain().flatten().collect();
    Tuned::new(late.into_par_iter(), in_blocks).for_each(|(index, block)| {
        scan.add_carry(block, &scan.carry_into(index).expect("every block has its total"));
    });
    scan.carries.into_inner().after.pop()
}

struct Scan<'a, T, ID, OP> {
    segments: Segments<'a>,
    block_len: usize,
    identity: Option<ID>,
    op: OP,
    carries: Lock<Carries<T>>,
}

struct Carries<T> {
    /// The carry out of each of the first blocks.
    after: Vec<T>,
    /// For the later blocks that have been scanned.
    totals: Vec<Option<Total<T>>>,
}

/// What a block has of its last segment.
enum Total<T> {
    /// All of it so far: this is the carry.
    Whole(T),
    /// All but the carry into the block.
    Partial(T),
}

impl<T: Clone, ID: Fn() -> T, OP: Fn(T, T) -> T> Scan<'_, T, ID, OP> {
    /// Scans the block numbered `index`. Returns the part of it that lacks a carry, if any does.
    fn first_pass<'b>(
        &self,
        index: usize,
        block: &'b mut [T],
        reproducible: bool,
    ) -> Option<(usize, &'b mut [T])> {
        let (start, len) = (index * self.block_len, block.len());
        let mut ends = self.segments.ends_from(start).map(|end| end - start);
        let first_len = if index == 0 { 0 } else { ends.next().map_or(len, |end| end.min(len)) };
        let (first, mut rest) = block.split_at_mut(first_len);

        // Whether the carry is known by now is chance, which must not decide how values are
        // grouped.
        let carry = (first_len > 0 && !reproducible).then(|| self.carry_into(index)).flatten();
        let lacks_carry = first_len > 0 && carry.is_none();
        let kind = if lacks_carry { Total::Partial } else { Total::Whole };
        let mut total = self.scan_from(carry, first).map(kind);
        while !rest.is_empty() {
            let segment;
            let (done, left) = (len - rest.len(), rest.len());
            (segment, rest) =
                rest.split_at_mut(ends.next().map_or(left, |end| left.min(end - done)));
            total = self.scan_from(None, segment).map(Total::Whole).or(total);
        }
        self.publish(index, total);
        lacks_carry.then_some((index, first))
    }

    /// Scans `items`, which are of one segment, and returns their total with the carry, if there
    /// are any.
    #[inline]
    fn scan_from(&self, carry: Option<T>, items: &mut [T]) -> Option<T> {
        let (first, rest) = items.split_first_mut()?;
        let mut total = match carry.clone() {
            Some(carry) => (self.op)(carry, first.clone()),
            None => first.clone(),
        };
        if let Some(identity) = &self.identity {
            *first = carry.unwrap_or_else(identity);
            for item in rest {
                total = (self.op)(total.clone(), mem::replace(item, total));
            }
        } else {
            first.clone_from(&total);
            for item in rest {
                total = (self.op)(total, item.clone());
                item.clone_from(&total);
            }
        }
        Some(total)
    }

    fn publish(&self, index: usize, total: Option<Total<T>>) {
        let Carries { after, totals } = &mut *self.carries.lock();
        totals[index] = total;
        while let Some(total) = totals.get_mut(after.len()).and_then(Option::take) {
            after.push(match (total, after.last()) {
                (Total::Partial(total), Some(carry)) => (self.op)(carry.clone(), total),
                (Total::Whole(total) | Total::Partial(total), _) => total,
            });
        }
    }

    /// The carry into the block numbered `index`, which is not the first, if it is known.
    fn carry_into(&self, index: usize) -> Option<T> {
        self.carries.lock().after.get(index - 1).cloned()
    }

    fn add_carry(&self, items: &mut [T], carry: &T) {
        for item in items {
            *item = (self.op)(carry.clone(), item.clone());
        }
    }
}
