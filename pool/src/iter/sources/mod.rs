//! Where items come from. The crate's root gives these the paths that rayon has.

pub mod array;
pub(super) mod bridge;
pub mod collections;
pub(super) mod custom;
mod deque;
pub(super) mod drain;
mod draining;
mod heap;
pub mod option;
mod pieces;
pub mod range;
pub(super) mod repeat;
mod seams;
pub mod slice;
mod slice_iters;
mod split;
pub(super) mod splitter;
pub mod str;
pub mod string;
mod text;
pub(super) mod tuple;
pub mod vec;
pub(super) mod walk;
mod windows;
mod words;
