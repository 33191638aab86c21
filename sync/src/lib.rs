#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod backoff;
mod event_count;
mod parker;
mod shim;

pub use backoff::Backoff;
pub use event_count::{EventCount, Prewait, Waiter};
pub use parker::Parker;
