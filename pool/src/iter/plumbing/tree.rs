//! Splitting a producer and a consumer in halves, which is right for any of them.
//!
//! A consumer cannot be split once it takes items, and a split or a folder may be costly. So there
//! are as few leaves as in rayon: up to two for each thread, four below a stolen half, and eight in
//! a call from outside the pool. A loop that has options is split beforehand, and its leaves are
//! the items of a loop on the engine.

use std::ops::Range;

use tussah_sync::Lock;

use super::{Consumer, Folder, Producer, Reducer, UnindexedConsumer, UnindexedProducer};
use crate::loops::{self, Chunks, Options, Schedule, block_of};
use crate::scheduler::{is_in_a_pool, with_registry};
use crate::task::join_context;
use crate::tuning::INTERLEAVED_ROUNDS;

/// A producer and its consumer.
pub(super) trait Piece: Send + Sized {
    type Result: Send;
    type Reducer: Reducer<Self::Result>;

    fn len(&self) -> Option<usize>;

    fn is_full(&self) -> bool;

    /// Splits it at `index`, or where it likes if it has no `len`. It may refuse.
    fn split(self, index: usize) -> Result<(Self, Self, Self::Reducer), Self>;

    fn finish(self) -> Self::Result;
}

pub(super) struct Counted<P, C> {
    pub(super) len: usize,
    pub(super) producer: P,
    pub(super) consumer: C,
}

impl<P: Producer, C: Consumer<P::Item>> Piece for Counted<P, C> {
    type Result = C::Result;
    type Reducer = C::Reducer;

    fn len(&self) -> Option<usize> {
        Some(self.len)
    }

    fn is_full(&self) -> bool {
        self.consumer.full()
    }

    fn split(self, index: usize) -> Result<(Self, Self, C::Reducer), Self> {
        let (producers, consumers) = (self.producer.split_at(index), self.consumer.split_at(index));
        let left = Self { len: index, producer: producers.0, consumer: consumers.0 };
        let right = Self { len: self.len - index, producer: producers.1, consumer: consumers.1 };
        Ok((left, right, consumers.2))
    }

    fn finish(self) -> C::Result {
        fold_unless_full(self.producer, self.consumer, P::fold_with)
    }
}

pub(super) struct Uncounted<P, C> {
    pub(super) producer: P,
    pub(super) consumer: C,
}

impl<P: UnindexedProducer, C: UnindexedConsumer<P::Item>> Piece for Uncounted<P, C> {
    type Result = C::Result;
    type Reducer = C::Reducer;

    fn len(&self) -> Option<usize> {
        None
    }

    fn is_full(&self) -> bool {
        self.consumer.full()
    }

    fn split(self, _: usize) -> Result<(Self, Self, C::Reducer), Self> {
        let ((producer, later), consumer) = (self.producer.split(), self.consumer);
        let Some(later) = later else { return Err(Self { producer, consumer }) };
        let left = Self { producer, consumer: consumer.split_off_left() };
        let reducer = consumer.to_reducer();
        Ok((left, Self { producer: later, consumer }, reducer))
    }

    fn finish(self) -> C::Result {
        fold_unless_full(self.producer, self.consumer, P::fold_with)
    }
}

#[inline(always)]
fn fold_unless_full<P, T, C: Consumer<T>>(
    producer: P,
    consumer: C,
    fold: impl FnOnce(P, C::Folder) -> C::Folder,
) -> C::Result {
    if consumer.full() {
        let folder = consumer.into_folder();
        drop(producer);
        folder.complete()
    } else {
        fold(producer, consumer.into_folder()).complete()
    }
}

/// Runs all of `piece` in the current pool.
pub(super) fn run<P: Piece>(piece: P, options: &Options) -> P::Result {
    if options.needs_engine() {
        return loops::in_a_pool(|threads| {
            run_leaves(piece, options, threads.min(options.max_threads))
        });
    }
    let threads = with_registry(|pool| pool.num_threads());
    let levels = loops::halvings(threads, is_in_a_pool());
    let Options { min_len, max_len, .. } = *options;
    let limits = &Limits { levels: loops::halvings(threads, true) + 1, min_len, max_len };
    if is_in_a_pool() || !loops::leaves_unsplit_outside(options) {
        return loops::in_a_pool(|_| run_halves(piece, levels, limits));
    }
    // Only a split shows whether it needs the pool.
    match halve(piece, 1, limits) {
        Err(leaf) => leaf.finish(),
        Ok((left, right, reducer)) => {
            let (left, right) = loops::in_a_pool(|_| run_both(left, right, levels, limits));
            reducer.reduce(left, right)
        }
    }
}

struct Limits {
    /// How often a stolen half is halved again.
    levels: u32,
    min_len: usize,
    max_len: usize,
}

/// Splits `piece` if it is to be halved for some `levels` more, or is too long.
#[inline]
fn halve<P: Piece>(piece: P, levels: u32, limits: &Limits) -> Result<(P, P, P::Reducer), P> {
    let splits = piece.len().map_or(levels > 0, |len| {
        len / 2 >= limits.min_len && (levels > 0 || len > limits.max_len)
    });
    let middle = piece.len().unwrap_or(0) / 2;
    if splits && !piece.is_full() { piece.split(middle) } else { Err(piece) }
}

fn run_halves<P: Piece>(piece: P, levels: u32, limits: &Limits) -> P::Result {
    match halve(piece, levels, limits) {
        Err(leaf) => leaf.finish(),
        Ok((left, right, reducer)) => {
            let (left, right) = run_both(left, right, levels, limits);
            reducer.reduce(left, right)
        }
    }
}

/// Runs the halves of a piece that had so many `levels`.
#[inline]
fn run_both<P: Piece>(left: P, right: P, levels: u32, limits: &Limits) -> (P::Result, P::Result) {
    let levels = levels.saturating_sub(1);
    join_context(
        move |_| run_halves(left, levels, limits),
        move |at| run_halves(right, if at.migrated() { limits.levels } else { levels }, limits),
    )
}

/// A piece until it is run, and then its result.
type Leaf<P> = Lock<(Option<P>, Option<<P as Piece>::Result>)>;

/// The reducers of a piece that has been split. They cannot be sent, so they stay with the caller.
enum Shape<R> {
    Leaf(usize),
    Fork(Box<(Self, Self, R)>),
}

#[cold]
fn run_leaves<P: Piece>(piece: P, options: &Options, threads: usize) -> P::Result {
    let (len, mut leaves) = (piece.len(), Vec::new());
    let count = leaf_count(len, options, threads);
    let start_of = |leaf| len.map_or(0, |len| block_of(0..len, leaf, count).start);
    let shape = split_into(piece, 0..count, &start_of, &mut leaves);
    let (schedule, max_threads) = (options.schedule, options.max_threads);
    let over_leaves = Options { schedule, max_threads, ..options.for_follow_up() };
    loops::run(leaves.len(), &over_leaves, &|chunks: &mut Chunks<'_>| {
        for leaf in std::iter::from_fn(|| chunks.next_of_any_run()).flatten() {
            let piece = leaves[leaf].lock().0.take();
            leaves[leaf].lock().1 = piece.map(P::finish);
        }
    });
    reduce(shape, &leaves)
}

/// Those of a reproducible loop follow from its length alone.
fn leaf_count(len: Option<usize>, options: &Options, threads: usize) -> usize {
    let Options { min_len, max_len, schedule, reproducible, .. } = *options;
    let wanted = match schedule {
        _ if reproducible => return len.unwrap_or(usize::MAX).clamp(1, REPRODUCIBLE_LEAVES),
        _ if threads == 1 => 1,
        Some(Schedule::Static) => threads,
        _ => threads * INTERLEAVED_ROUNDS,
    };
    len.map_or(wanted, |len| wanted.max(len.div_ceil(max_len)).min(len / min_len).max(1))
}

/// Changing it changes the bits of users' float results.
const REPRODUCIBLE_LEAVES: usize = 256;

/// Splits `piece` into the leaves numbered `wanted`, or into fewer if it refuses.
fn split_into<P: Piece>(
    piece: P,
    wanted: Range<usize>,
    start_of: &dyn Fn(usize) -> usize,
    leaves: &mut Vec<Leaf<P>>,
) -> Shape<P::Reducer> {
    let middle = wanted.start + wanted.len() / 2;
    let index = start_of(middle) - start_of(wanted.start);
    match if wanted.len() > 1 { piece.split(index) } else { Err(piece) } {
        Err(leaf) => {
            leaves.push(Lock::new((Some(leaf), None)));
            Shape::Leaf(leaves.len() - 1)
        }
        Ok((left, right, reducer)) => {
            let left = split_into(left, wanted.start..middle, start_of, leaves);
            let right = split_into(right, middle..wanted.end, start_of, leaves);
            Shape::Fork(Box::new((left, right, reducer)))
        }
    }
}

fn reduce<P: Piece>(shape: Shape<P::Reducer>, leaves: &[Leaf<P>]) -> P::Result {
    match shape {
        Shape::Leaf(leaf) => leaves[leaf].lock().1.take().expect("the loop has run each leaf"),
        Shape::Fork(fork) => {
            let (left, right, reducer) = *fork;
            reducer.reduce(reduce(left, leaves), reduce(right, leaves))
        }
    }
}
