//! A scan in place, in one pass over memory, in which no thread waits for another.
//!
//! Sharing a scan takes up to twice the operations, so the caller begins alone, and goes on so while
//! the rest seems short. What it has scanned by then is the first block.
//!
//! Blocks go out in ascending order. A block whose *carry*, the total of all before it in its
//! segment, is known is scanned from that. Any other is scanned from nothing, and its total lets
//! the carries move past it. Its thread adds the carry in once that is known, which is mostly while
//! the block is still in its cache. What is left at the end gets a second loop.

use std::mem;

use tussah_sync::{Lock, Scratch};

use super::Segments;
use crate::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator, Tuned};
use crate::loops::{self, Options, Schedule};
use crate::os::clock;
use crate::scheduler::with_registry;
use crate::slice::ParallelSliceMut;
use crate::tuning::{CACHE_BYTES, COLD_WAKE_NANOS, GRACE, LAZY_CHUNK};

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
    let kernel = Kernel { segments, identity: identity.as_ref(), op: &op };
    let options = options.and(Options::at_caller());
    loops::in_a_pool(|threads| {
        let (mut lead, mut carry) = (0, None);
        if options.schedule.unwrap_or_default() == Schedule::Auto && !options.reproducible {
            (lead, carry) = kernel.begin_alone(items, options.max_threads.min(threads));
        }
        if lead == items.len() { carry } else { share(kernel, items, (lead, carry), options) }
    })
}

/// Scans the `items` after the first `lead`, whose total is `carry`.
#[inline(never)]
fn share<T: Clone + Send>(
    kernel: Kernel<'_, impl Fn() -> T + Sync, impl Fn(T, T) -> T + Sync>,
    items: &mut [T],
    (lead, carry): (usize, Option<T>),
    options: Options,
) -> Option<T> {
    let (side, items) = (items.len().isqrt(), &mut items[lead..]);
    // Two blocks fit the cache, for the second pass.
    let mut block_len = (4 * side).min(CACHE_BYTES / 2 / size_of::<T>().max(1)).max(1);
    // In a reproducible scan it must follow from the length alone.
    if !options.reproducible {
        let even = items.len() / with_registry(|pool| 8 * pool.num_threads());
        block_len = options.bound(block_len.min(even.max(side.div_ceil(2))));
    }
    let after = Vec::from_iter(carry);
    let first = after.len();
    let totals = (0..first + items.len().div_ceil(block_len)).map(|_| None).collect();
    let scan = Scan { kernel, carries: Lock::new(Carries { after, totals }) };

    let Options { schedule, reproducible, .. } = options;
    let in_blocks = Options { schedule, ..options.for_follow_up() };
    let mut waiting = Scratch::new(Vec::new);
    let blocks = items.par_chunks_mut(block_len).enumerate();
    Tuned::new(blocks, Options { ascending: true, ..in_blocks }).for_each(|(index, block)| {
        let mut waiting = waiting.acquire();
        waiting.extend(scan.first_pass(
            first + index,
            lead + index * block_len,
            block,
            reproducible,
        ));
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

/// What to scan with.
struct Kernel<'a, ID, OP> {
    segments: Segments<'a>,
    identity: Option<ID>,
    op: OP,
}

struct Scan<'a, T, ID, OP> {
    kernel: Kernel<'a, ID, OP>,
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

impl<T: Clone, ID: Fn() -> T, OP: Fn(T, T) -> T> Kernel<'_, ID, OP> {
    /// Scans `items` from the front until the rest seems worth waking others for. Returns how many
    /// it has scanned, and their total.
    #[inline]
    fn begin_alone(&self, items: &mut [T], threads: usize) -> (usize, Option<T>) {
        let (mut done, mut carry, mut chunk, mut began) = (0, None, 2, clock::now());
        while done < items.len() {
            let end = items.len().min(done + chunk);
            let (Total::Whole(total) | Total::Partial(total)) =
                self.scan_block(done, &mut items[done..end], || carry.take()).0;
            (done, carry) = (end, Some(total));
            if done < items.len() {
                let nanos = mem::replace(&mut began, clock::now()).abs_diff(began);
                let rest = nanos.saturating_mul((items.len() - done) as u64) / chunk as u64;
                // One thread knows its carries, and the others make two passes.
                let saving = || rest / (threads as u64 + 1) * (threads as u64 - 1);
                // A shorter reading is mostly the clock's own time.
                if !clock::EXISTS
                    || nanos > GRACE.as_nanos() as u64 && saving() > 2 * COLD_WAKE_NANOS
                {
                    break;
                }
                chunk = (32 * chunk).min(16 * LAZY_CHUNK);
            }
        }
        (done, carry)
    }

    /// Scans a `block` that begins at `start`, and is not empty. If a segment runs into it, it asks
    /// for the `carry`. Returns its total, and the part of it that lacks a carry, if any does.
    #[inline]
    fn scan_block<'b>(
        &self,
        start: usize,
        block: &'b mut [T],
        carry: impl FnOnce() -> Option<T>,
    ) -> (Total<T>, Option<&'b mut [T]>) {
        let len = block.len();
        let mut ends = self.segments.ends_from(start).map(|end| end - start);
        let first_len = if start == 0 { 0 } else { ends.next().map_or(len, |end| end.min(len)) };
        let (first, mut rest) = block.split_at_mut(first_len);

        let carry = (first_len > 0).then(carry).flatten();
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
        (total.expect("the block has items"), lacks_carry.then_some(first))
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
}

impl<T: Clone, ID: Fn() -> T, OP: Fn(T, T) -> T> Scan<'_, T, ID, OP> {
    /// Scans the block numbered `index`. Returns the part of it that lacks a carry, if any does.
    fn first_pass<'b>(
        &self,
        index: usize,
        start: usize,
        block: &'b mut [T],
        reproducible: bool,
    ) -> Option<(usize, &'b mut [T])> {
        // Whether the carry is known by now is chance, which must not decide how values are
        // grouped.
        let carry = || (!reproducible).then(|| self.carry_into(index))?;
        let (total, lacking) = self.kernel.scan_block(start, block, carry);
        self.publish(index, total);
        Some((index, lacking?))
    }

    fn publish(&self, index: usize, total: Total<T>) {
        let mut carries = self.carries.lock();
        carries.totals[index] = Some(total);
        loop {
            let Carries { after, totals } = &mut *carries;
            let Some(total) = totals.get_mut(after.len()).and_then(Option::take) else { return };
            let carry = match (total, after.last()) {
                // `op` may wait for other threads. None passes this block, whose total is taken.
                (Total::Partial(total), Some(before)) => {
                    let before = before.clone();
                    drop(carries);
                    let carry = (self.kernel.op)(before, total);
                    carries = self.carries.lock();
                    carry
                }
                (Total::Whole(total) | Total::Partial(total), _) => total,
            };
            carries.after.push(carry);
        }
    }

    /// The carry into the block numbered `index`, which is not the first, if it is known.
    fn carry_into(&self, index: usize) -> Option<T> {
        self.carries.lock().after.get(index - 1).cloned()
    }

    fn add_carry(&self, items: &mut [T], carry: &T) {
        for item in items {
            *item = (self.kernel.op)(carry.clone(), item.clone());
        }
    }
}
