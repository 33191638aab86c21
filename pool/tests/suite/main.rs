//! The pool through its public API. Tests prove behaviour with counters and rendezvous, never with
//! timings, and a watchdog turns a hang into a failure.
#![cfg(not(loom))]

mod algorithms;
mod builder;
mod cases;
mod drops;
mod edges;
mod fifo;
mod flows;
mod iterators;
mod process;
mod promises;
mod schedules;
mod scratch;
#[path = "../support/mod.rs"]
mod support;
mod surface;
mod teams;
mod threads;
