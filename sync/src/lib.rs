#![doc = include_str!("../README.md")]

mod backoff;
mod barrier;
mod bins;
mod cpus;
mod event_count;
mod global;
mod increment;
mod lock;
#[cfg(all(test, loom))]
mod models;
mod on_unwind;
mod parker;
mod semaphore;
mod shim;
mod token;
mod wait_set;

pub use backoff::Backoff;
pub use barrier::{Arrival, Barrier, BrokenBarrier, PoisonGuard, Round};
pub use bins::{Bins, Tier, op};
pub use event_count::{EventCount, Prewait, Waiter};
pub use increment::wrapping_increment;
pub use lock::{Lock, LockGuard};
pub use parker::Parker;
pub use semaphore::{LocalSemaphores, ReadPermit, RwSemaphore, WritePermit};
pub use token::{BoxedScratch, Scratch, ScratchGuard, Token, UniqueToken};
pub use wait_set::WaitSet;
