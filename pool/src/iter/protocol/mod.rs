//! The three traits that our own iterators are made of, and the loop that joins them.
//!
//! | Trait | Is | Made by |
//! |---|---|---|
//! | [`Feed`] | positions that stand for any number of items each | the start of a chain |
//! | [`Source`] | positions that stand for exactly one | an indexed iterator, for `zip` and its kin |
//! | [`Sink`] | what turns the items of a run into an output, and combines outputs | the rest of a chain |
//!
//! Each adaptor wraps the sink that it is given, and passes it to its base. The start of the chain
//! then runs one loop over its positions. For each contiguous run, it makes a std iterator and
//! hands that to the sink. So the work on items is that of std's adaptors, and vectorises as a
//! sequential loop does. State that belongs to one thread is a `Local`, which need not be `Send`.
//!
//! A function goes to std's adaptors in a closure of ours, and not by reference. std's `FnMut` for
//! a reference is compiled in another codegen unit, which keeps a large function out of the loop.
//!
//! The traits are `pub` in a private module. They appear in hidden methods of the public traits,
//! which other crates therefore cannot override. `plumbing` has the defaults of those methods.

mod cut;
mod drive;
mod feed;
mod forward;
mod origin;
mod part;
mod runs;
mod sink;
mod source;

pub(crate) use cut::Cut;
pub(crate) use drive::{ToLoop, drive, in_order, run, stays_outside};
pub(crate) use feed::{Feed, FeedCallback, IsCut, Run, consume_chunks};
pub(crate) use forward::Forward;
pub(crate) use origin::{Foreign, Origin, Own};
pub(crate) use part::Part;
pub(crate) use runs::{Merging, Runs};
pub(crate) use sink::{Halting, Nature, Onto, Sink, as_inner_sink};
pub(crate) use source::{
    AsFeed, Exact, Feeding, Items, PairCallback, Source, SourceCallback, with_both,
};

/// Tells the compiler that this branch is seldom taken.
#[cold]
#[inline]
pub(crate) fn unlikely() {}
