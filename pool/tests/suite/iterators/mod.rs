//! Parallel iterators and sorts.

mod basics;
mod early_exit;
mod foreign;
mod ownership;
mod pairs;
mod plumbing;
mod rarer;
mod sharing;
mod sorts;
mod twins;
