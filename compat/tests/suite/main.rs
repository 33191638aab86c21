//! rayon on tussah's workers, alone and mixed with tussah's own calls. Tests prove behaviour with
//! counters and rendezvous, never with timings, and a watchdog turns a hang into a failure.
#![cfg(not(loom))]

mod broadcast;
mod common;
mod dropping;
mod global;
mod holders;
mod in_place;
mod index;
mod isolation;
mod join;
mod lending;
mod mixing;
mod nestings;
mod oldest_first;
mod order;
mod size;
#[path = "../../../pool/tests/support/mod.rs"]
mod support;
mod teams;
mod threads;
mod waiting;
mod yielding;
