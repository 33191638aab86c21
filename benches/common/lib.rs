//! The work that the speed benchmark times, and its rows. It depends on no pool, so that each
//! contestant's package can build it.

// Nothing here is published.
#![allow(missing_debug_implementations, missing_docs)]

pub mod contestant;
pub mod library;
pub mod markdown;
pub mod patterns;
pub mod request;
pub mod rows;
pub mod sample;
pub mod timing;
pub mod work;
