//! Where items come from. The crate's root gives these the paths that rayon has.

pub mod array;
pub(super) mod bridge;
mod collections;
pub(super) mod custom;
mod draining;
pub mod option;
mod pieces;
pub mod range;
pub mod slice;
mod slice_iters;
mod split;
pub mod str;
mod text;
pub(super) mod tuple;
pub mod vec;
mod words;
