//! Iterators as other crates write them, and chains over those. It is built once for each library.

use std::ops::Range;
use std::sync::LazyLock;

use super::library::iter::plumbing::*;
use super::library::prelude::*;
use super::library::slice::ChunksExact;

/// The items in each chain.
pub const LENS: [usize; 3] = [1000, 100_000, 4_000_000];

/// An indexed source, as ndarray's `axis_iter` is.
struct Rows(Range<usize>);

impl ParallelIterator for Rows {
    type Item = usize;

    fn drive_unindexed<C: UnindexedConsumer<usize>>(self, consumer: C) -> C::Result {
        bridge(self, consumer)
    }

    fn opt_len(&self) -> Option<usize> {
        Some(self.0.len())
    }
}

impl IndexedParallelIterator for Rows {
    fn len(&self) -> usize {
        self.0.len()
    }

    fn drive<C: Consumer<usize>>(self, consumer: C) -> C::Result {
        bridge(self, consumer)
    }

    fn with_producer<CB: ProducerCallback<usize>>(self, callback: CB) -> CB::Output {
        callback.callback(self)
    }
}

impl Producer for Rows {
    type Item = usize;
    type IntoIter = Range<usize>;

    fn into_iter(self) -> Range<usize> {
        self.0
    }

    fn split_at(self, index: usize) -> (Self, Self) {
        let middle = self.0.start + index;
        (Self(self.0.start..middle), Self(middle..self.0.end))
    }
}

/// A source that only wraps one of the library's, as image's pixels and indexmap's entries do.
struct Pixels<'a>(ChunksExact<'a, u8>);

impl<'a> ParallelIterator for Pixels<'a> {
    type Item = &'a [u8];

    fn drive_unindexed<C: UnindexedConsumer<&'a [u8]>>(self, consumer: C) -> C::Result {
        self.0.drive_unindexed(consumer)
    }
}

impl<'a> IndexedParallelIterator for Pixels<'a> {
    fn len(&self) -> usize {
        self.0.len()
    }

    fn drive<C: Consumer<&'a [u8]>>(self, consumer: C) -> C::Result {
        self.0.drive(consumer)
    }

    fn with_producer<CB: ProducerCallback<&'a [u8]>>(self, callback: CB) -> CB::Output {
        self.0.with_producer(callback)
    }
}

fn pixels(len: usize) -> Pixels<'static> {
    static BYTES: LazyLock<Vec<u8>> = LazyLock::new(|| vec![7; 4 * LENS[2]]);
    Pixels(BYTES[..4 * len].par_chunks_exact(4))
}

/// A source with no indices. It gives its items all at once, as a hash table does, or `SINGLY`, as
/// ndarray's `Zip` does.
struct Table<const SINGLY: bool>(Range<usize>);

impl<const SINGLY: bool> ParallelIterator for Table<SINGLY> {
    type Item = usize;

    fn drive_unindexed<C: UnindexedConsumer<usize>>(self, consumer: C) -> C::Result {
        bridge_unindexed(self, consumer)
    }
}

impl<const SINGLY: bool> UnindexedProducer for Table<SINGLY> {
    type Item = usize;

    fn split(self) -> (Self, Option<Self>) {
        let (Range { start, end }, middle) = (self.0.clone(), self.0.start + self.0.len() / 2);
        if self.0.len() < 2 { (self, None) } else { (Self(start..middle), Some(Self(middle..end))) }
    }

    fn fold_with<F: Folder<usize>>(self, mut folder: F) -> F {
        if !SINGLY {
            return folder.consume_iter(self.0);
        }
        for item in self.0 {
            folder = folder.consume(item);
            if folder.full() {
                break;
            }
        }
        folder
    }
}

/// A consumer, as indicatif's wrapper ends in: it adds up what it gets.
struct Total(usize);

impl Consumer<usize> for Total {
    type Folder = Self;
    type Reducer = Self;
    type Result = usize;

    fn split_at(self, _: usize) -> (Self, Self, Self) {
        (Self(0), Self(0), Self(0))
    }

    fn into_folder(self) -> Self {
        self
    }

    fn full(&self) -> bool {
        false
    }
}

impl UnindexedConsumer<usize> for Total {
    fn split_off_left(&self) -> Self {
        Self(0)
    }

    fn to_reducer(&self) -> Self {
        Self(0)
    }
}

impl Folder<usize> for Total {
    type Result = usize;

    fn consume(self, item: usize) -> Self {
        Self(self.0 + item)
    }

    fn complete(self) -> usize {
        self.0
    }

    fn full(&self) -> bool {
        false
    }
}

impl Reducer<usize> for Total {
    fn reduce(self, left: usize, right: usize) -> usize {
        left + right
    }
}

/// A few nanoseconds of work.
fn step(n: usize) -> usize {
    (0..4).fold(n as u32, |n, _| (n ^ n >> 15).wrapping_mul(0x9E37_79B9)) as usize >> 24
}

pub const CHAINS: [super::Chain; 12] = [
    ("indexed source: map, sum", |len| Rows(0..len).map(step).sum()),
    ("indexed source: map, collect", |len| Rows(0..len).map(step).collect::<Vec<_>>()[len / 2]),
    ("indexed source: enumerate, zip, sum", |len| {
        Rows(0..len).enumerate().zip(0..len).map(|((a, b), c)| step(a + b + c)).sum()
    }),
    ("indexed source: chunks", |len| Rows(0..len).chunks(16).map(|chunk| step(chunk[0])).sum()),
    ("indexed source: step_by", |len| Rows(0..len).step_by(3).map(step).sum()),
    ("wrapper of exact chunks: map, sum", |len| pixels(len).map(|it| usize::from(it[2])).sum()),
    ("wrapper of exact chunks: zip, sum", |len| {
        pixels(len).zip(pixels(len)).map(|(a, b)| usize::from(a[0] ^ b[2])).sum()
    }),
    ("unindexed source: map, sum", |len| Table::<false>(0..len).map(step).sum()),
    ("unindexed source: filter, collect", |len| {
        Table::<false>(0..len).filter(|&n| step(n) % 4 == 0).collect::<Vec<_>>().len()
    }),
    ("one item at a time: map, sum", |len| Table::<true>(0..len).map(step).sum()),
    ("one item at a time: map_with, max", |len| {
        Table::<true>(0..len).map_with(1, |by, n| step(n + *by) as u8).max().map_or(0, usize::from)
    }),
    ("consumer of a range and a map", |len| {
        (0..len).into_par_iter().map(step).drive_unindexed(Total(0))
    }),
];
