//! Parallel iterators. Each chain is compiled with each end, so both lists are short, and an item's
//! work is one function for all of them.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use check::program::{Chain, Cost, End};
use rayon::prelude::*;

use super::work::{self, Run, Total, mix, then};

/// The value of an item that ends a search.
const FOUND: u64 = u64::MAX;

/// The items of a product that fill one word of it.
const ITEMS_PER_WORD: usize = 5;

/// Makes one call of a loop.
pub fn run(chain: Chain, len: usize, cost: Cost, end: End, inner: Inner) -> u64 {
    let skipped = if let Chain::Skip { count } = chain { count } else { 0 };
    let items = Items { len, cost, end, inner, skipped, heavy_begun: AtomicUsize::new(0) };
    let (item, range) = (|index| items.run(index), (0..len).into_par_iter());
    let ending = Ending { end, is_ordered: chain != Chain::Bridge };
    match chain {
        Chain::Range => ending.consume(range.map(item)),
        Chain::Lengths { min, max } => {
            let max = if max == 0 { usize::MAX } else { max };
            ending.consume(range.with_min_len(min).with_max_len(max).map(item))
        }
        Chain::Skip { count } => ending.consume(range.map(item).skip(count)),
        Chain::Zip => {
            let pairs = Vec::from_iter(0..len + 1).into_par_iter().rev().zip(0..len + 2);
            let pairs = pairs.take(len).enumerate();
            ending.consume(pairs.map(|(index, (down, up))| item(index + down + up - len)))
        }
        Chain::Chunks { size } => {
            let indices = Vec::from_iter(0..len);
            ending.consume(indices.par_chunks(size).flat_map_iter(|c| c.iter().copied()).map(item))
        }
        Chain::Filter { split } => {
            let split = split.min(len);
            let both = (0..split).into_par_iter().chain(split..len);
            ending.consume(both.filter(|index| index % 7 != 6).map(item))
        }
        Chain::FlatMap { outer } => {
            let part = |number| len * number / outer..len * (number + 1) / outer;
            ending.consume((0..outer).into_par_iter().flat_map(part).map(item))
        }
        Chain::Bridge => ending.consume((0..len).par_bridge().map(item)),
    }
}

type Inner<'a> = &'a (dyn Fn() -> u64 + Sync);

struct Items<'a> {
    len: usize,
    cost: Cost,
    end: End,
    inner: Inner<'a>,
    /// The items before this index never reach the end, so they cannot stop the loop.
    skipped: usize,
    heavy_begun: AtomicUsize,
}

impl Items<'_> {
    #[inline(never)]
    fn run(&self, index: usize) -> u64 {
        let value = match self.cost.micros(index, self.len) {
            Some(micros) => self.run_heavy(index, micros),
            None => mix(index as u64) >> 1,
        };
        match self.end {
            End::FindFirst { from } if index >= from => FOUND - index as u64,
            _ => value,
        }
    }

    #[cold]
    fn run_heavy(&self, index: usize, micros: usize) -> u64 {
        match self.end {
            End::TryForEach { stop }
            | End::CollectResult { stop }
            | End::SumResult { stop }
            | End::Panic { stop }
            | End::FindAny { stop } => {
                if index >= self.skipped && self.heavy_begun.fetch_add(1, Relaxed) == stop {
                    return FOUND;
                }
                work::sleep(micros);
                index as u64
            }
            End::FindFirst { .. } => {
                work::sleep(micros);
                index as u64
            }
            _ => {
                work::sleep(micros);
                then(index as u64, (self.inner)())
            }
        }
    }
}

struct Ending {
    end: End,
    is_ordered: bool,
}

impl Ending {
    #[inline(never)]
    fn consume(&self, values: impl ParallelIterator<Item = u64>) -> u64 {
        let checked = |value| if value == FOUND { Err(()) } else { Ok(value) };
        match self.end {
            End::Sum => values.map(|value| value >> 32).sum(),
            End::ForEachWith => {
                let total = Total::new();
                values.for_each_with(Subtotal(0, &total), Subtotal::add);
                total.get()
            }
            End::MapInit => self.hash(values.map_init(|| 1, |one, value| value ^ *one).collect()),
            End::Collect => self.hash(values.collect()),
            End::Partition => {
                let (even, odd) = values.partition(|value| value % 2 == 0);
                then(self.hash(even), self.hash(odd))
            }
            End::PerThread => {
                let cells = PerThread::new();
                values.for_each(|value| cells.add(value));
                cells.total()
            }
            End::Fold => {
                let runs = values.fold(|| Run::EMPTY, |run, value| run.append(self.single(value)));
                runs.reduce(|| Run::EMPTY, Run::append).hash
            }
            End::Merge { nanos } => {
                let runs = values.map(|value| self.single(value));
                runs.reduce_with(|a, b| merge(a, b, nanos)).map_or(0, |run| run.hash)
            }
            End::Multiply { nanos } => {
                let step = |run, value| multiply(run, self.single(value), nanos);
                let runs = values.fold_with(Run::EMPTY, step);
                runs.reduce(|| Run::EMPTY, |a, b| multiply(a, b, nanos)).hash
            }
            End::TryForEach { .. } => values.try_for_each(|v| checked(v).map(drop)).is_ok().into(),
            End::CollectResult { .. } => {
                values.map(checked).collect::<Result<_, ()>>().map_or(1, |all| self.hash(all))
            }
            End::SumResult { .. } => {
                values.map(|v| Ok(checked(v)? >> 32)).sum::<Result<u64, ()>>().unwrap_or(1)
            }
            End::Panic { .. } => {
                // This kind of panic does not call the hook, which would end the process.
                let item = |value| _ = checked(value).map_err(|()| resume_unwind(Box::new(())));
                catch_unwind(AssertUnwindSafe(|| values.for_each(item))).is_ok().into()
            }
            End::FindAny { .. } => values.find_any(|&value| value == FOUND).unwrap_or(0),
            End::FindFirst { .. } => {
                let first = values.find_first(|&value| value > FOUND / 2);
                first.map_or(0, |value| if self.is_ordered { value } else { 1 })
            }
        }
    }

    fn single(&self, value: u64) -> Run {
        Run::of(value, if self.is_ordered { 0x1_0000_01B3 } else { 1 })
    }

    fn hash(&self, values: Vec<u64>) -> u64 {
        values.into_iter().map(|value| self.single(value)).fold(Run::EMPTY, Run::append).hash
    }
}

fn merge(a: Run, b: Run, nanos: usize) -> Run {
    work::spend((a.len + b.len) * nanos);
    a.append(b)
}

fn multiply(a: Run, b: Run, nanos: usize) -> Run {
    work::spend(a.len.div_ceil(ITEMS_PER_WORD) * b.len.div_ceil(ITEMS_PER_WORD) * nanos);
    a.append(b)
}

/// State that adds its sum to the total when it is dropped. A clone starts from zero.
struct Subtotal<'a>(u64, &'a Total);

impl Subtotal<'_> {
    fn add(&mut self, value: u64) {
        self.0 = self.0.wrapping_add(value);
    }
}

impl Clone for Subtotal<'_> {
    fn clone(&self) -> Self {
        Self(0, self.1)
    }
}

impl Drop for Subtotal<'_> {
    fn drop(&mut self) {
        self.1.add(self.0);
    }
}

/// A sum with a part for each thread index. It panics if two threads have one index at once.
struct PerThread(Vec<Mutex<u64>>);

impl PerThread {
    fn new() -> Self {
        Self((0..rayon::current_num_threads()).map(|_| Mutex::new(0)).collect())
    }

    #[inline(never)]
    fn add(&self, value: u64) {
        let index = rayon::current_thread_index().expect("an item has an index");
        let mut part = self.0[index].try_lock().expect("no other thread has this index");
        *part = part.wrapping_add(value);
    }

    fn total(self) -> u64 {
        self.0.into_iter().map(|part| part.into_inner().unwrap()).fold(0, u64::wrapping_add)
    }
}
