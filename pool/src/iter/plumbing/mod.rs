//! The traits with which another crate writes a parallel iterator, an adaptor or a consumer. They
//! are rayon's, so code that was written for those works here.
//!
//! A *producer* is a piece of input that can be split in two, or else read in order. A *consumer*
//! is split along with it. Each of its pieces becomes a *folder* that takes the items, and a
//! *reducer* combines the results of two halves. [`bridge`] and its kin do the splitting.
//!
//! ```
//! use tussah::iter::plumbing::{Folder, UnindexedConsumer, UnindexedProducer, bridge_unindexed};
//! use tussah::prelude::*;
//!
//! /// The indices of the set bits of a word.
//! struct Ones(u64);
//!
//! impl UnindexedProducer for Ones {
//!     type Item = u32;
//!
//!     fn split(self) -> (Self, Option<Self>) {
//!         let lowest = self.0 & self.0.wrapping_neg();
//!         (Self(lowest), (lowest != self.0).then(|| Self(self.0 - lowest)))
//!     }
//!
//!     fn fold_with<F: Folder<u32>>(self, folder: F) -> F {
//!         folder.consume_iter((0..64).filter(|bit| self.0 >> bit & 1 == 1))
//!     }
//! }
//!
//! impl ParallelIterator for Ones {
//!     type Item = u32;
//!
//!     fn drive_unindexed<C: UnindexedConsumer<u32>>(self, consumer: C) -> C::Result {
//!         bridge_unindexed(self, consumer)
//!     }
//! }
//!
//! assert_eq!(Ones(0b10110).map(|bit| 10 * bit).collect::<Vec<_>>(), [10, 20, 40]);
//! ```
//!
//! A collection that can be read by position is simpler to write as an
//! [`IndexedSource`](super::IndexedSource) or an [`UnindexedSource`](super::UnindexedSource), and
//! then runs on the loop engine.
//!
//! # How such a chain runs
//!
//! | The chain has | It runs as |
//! |---|---|
//! | a type that only passes its consumer on to one of our iterators | a loop like any other |
//! | another crate's producer or consumer | a tree of joins, with a few leaves for each thread, and more where work is stolen |
//! | an indexed producer, and a [schedule or another option](super::LoopOptions) | a loop that splits each chunk off the producer |
//! | any other producer or consumer, and such an option | a loop over leaves that were split beforehand |
//!
//! In a tree and over leaves, `map_init` and `fold` start again for each leaf, as in rayon.

// The `from_` modules turn one side of this protocol into one of `protocol`'s, or the reverse.
pub(crate) mod bridge;
mod consumer;
pub(crate) mod crossing;
mod endless;
mod lent;
mod producer;
mod tree;

pub(crate) mod from_feed;
pub(crate) mod from_producer;
pub(crate) mod from_sink;
pub(crate) mod from_source;

pub use bridge::{bridge, bridge_producer_consumer, bridge_unindexed};
pub(crate) use consumer::one_by_one;
pub use consumer::{Consumer, Folder, Reducer, UnindexedConsumer};
pub(crate) use endless::bridge_endless;
pub use producer::{Producer, ProducerCallback, UnindexedProducer};
