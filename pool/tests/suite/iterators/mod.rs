//! Parallel iterators and sorts.

mod basics;
mod early_exit;
mod ownership;
mod sharing;
mod sorts;
mod twins;
