//! The three traits that every parallel iterator is made of, and the loop that joins them.
//!
//! | Trait | Is | Made by |
//! |---|---|---|
//! | [`Feed`] | positions that stand for any number of items each | every parallel iterator |
//! | [`Source`] | positions that stand for exactly one | an indexed one, for `zip` and its kin |
//! | [`Consumer`] | what turns the items of a run into an output, and combines outputs | the end of a chain |
//!
//! A whole chain is one loop over its feed's positions, with rare exceptions. For each contiguous
//! run, the feed makes a std iterator and hands it to the consumer, so the work on items is that of
//! std's adaptors, and vectorises as a sequential loop does. State that belongs to one thread is a
//! `Local`, which need not be `Send`.
//!
//! The traits are `pub` in a private module: they appear in the hidden methods of the public ones,
//! and so seal them.

mod consumer;
mod drive;
mod feed;
mod runs;
mod source;

pub(crate) use consumer::{Consumer, Halting};
pub(crate) use drive::{drive, run};
pub(crate) use feed::{Feed, IsCut, Len, Run, consume_chunks};
pub(crate) use runs::{Merging, Runs};
pub(crate) use source::{Exact, Feeding, Items, Source, fed_by_source};
