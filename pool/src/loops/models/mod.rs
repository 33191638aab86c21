//! Loom models of how a loop's threads share its items, on the shipped code.

mod claiming;
