//! Where items come from. The crate's root gives these the paths that rayon has.

pub mod range;
pub mod slice;
mod split;
pub mod vec;
