//! The primitives on real threads, with more of them than there are cores.
#![cfg(not(loom))]

mod barrier;
mod bins;
mod event_count;
mod lock;
mod notifying;
mod semaphore;
mod support;
mod token;
